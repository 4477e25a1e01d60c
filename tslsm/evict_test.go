package tslsm

import (
	"sort"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs/faultfs"
)

func TestNothingIsEvictedToALakeWithOtherRows(t *testing.T) {
	h := newHistory(t, 1, faultfs.New(1), 10)
	require.NoError(t, h.open())
	defer h.store.Close()
	def := create(t, h.store, newDef())
	rows := []exectest.Row{{hour, "a", int64(1), int64(1), int64(1)}, {day, "b", int64(2), int64(2), int64(2)}}
	require.NoError(t, insert(h.store, def, rows...))
	h.model.def = def
	require.NoError(t, h.export())

	contents := h.lake.contents
	sound := contents.Files[0].Deleted
	contents.Files[0].Deleted = positions([]int64{0})
	require.Equal(t, sqlerr.Corrupt, sqlerr.CodeOf(h.store.Evict(ctx, def.Id, contents, contents.Seq)))
	require.Zero(t, describe(t, h.store, def.Id).EvictedRows)
	require.Empty(t, h.store.LakeFiles())

	contents.Files[0].Deleted = sound
	require.NoError(t, h.store.Evict(ctx, def.Id, contents, contents.Seq))
	require.Empty(t, describe(t, h.store, def.Id).Files)
	require.Equal(t, rows, mustRows(t, h.store, def.Id))
}

func TestAgesStayFewAndNeverOverstate(t *testing.T) {
	const commits, apart = 200_000, 60 * second
	var marks ages
	for seq := range uint64(commits) {
		marks = marks.with(seq, int64(seq)*apart)
		require.LessOrEqual(t, len(marks), maxMarks)
	}
	for seq := uint64(0); seq < commits; seq += 97 {
		mark := marks[sort.Search(len(marks), func(i int) bool { return marks[i].seq >= seq })]
		written := int64(seq) * apart
		require.GreaterOrEqual(t, mark.micros, written)
		require.LessOrEqual(t, mark.micros-written, (commits*apart-written)/ageSlack)
	}
}
