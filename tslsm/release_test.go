package tslsm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs/faultfs"
	"freshet/proto/catalogpb"
)

func numberedRows(count int) []exectest.Row {
	rows := make([]exectest.Row, count)
	for i := range rows {
		rows[i] = exectest.Row{int64(i), "a", int64(i), int64(i), int64(i)}
	}
	return rows
}

func drop(t *testing.T, s *Store, def *catalogpb.Table) {
	t.Helper()
	require.NoError(t, write(s, func(tx *Tx) error {
		tx.Drop(def)
		return nil
	}))
}

func TestDroppingATableThatWasNeverSealedLetsGoOfItsLog(t *testing.T) {
	s := open(t, testOptions(faultfs.New(1)))
	defer s.Close()
	def := create(t, s, newDef())
	require.NoError(t, insert(s, def, numberedRows(100)...))
	drop(t, s, def)
	require.NoError(t, s.sealDue(ctx))

	manifest, err := s.disk.openManifest()
	require.NoError(t, err)
	require.Equal(t, s.log.End(), manifest.LogPosition)
}

func TestASnapshotKeepsOnlyTheDroppedTablesThatItHas(t *testing.T) {
	options := testOptions(faultfs.New(1))
	s := open(t, options)
	seen := create(t, s, newDef())
	require.NoError(t, insert(s, seen, numberedRows(3)...))
	stalled := s.Snapshot()
	drop(t, s, seen)
	for range 5 {
		drop(t, s, create(t, s, newDef()))
	}
	require.NoError(t, s.tidy(ctx))
	require.Len(t, s.dropped, 1)
	rows, err := scanRows(stalled.Source(seen.Id), scan.Request{Columns: columnIDs(seen)})
	require.NoError(t, err)
	require.Equal(t, numberedRows(3), rows)
	stalled.Release()
	require.NoError(t, s.Close())

	s = open(t, options)
	defer s.Close()
	require.Empty(t, s.dropped, "recovery frees each table as it replays the drop")
}

func TestDeletionsGiveBackTheirMemoryWithNoFurtherWrite(t *testing.T) {
	const stored, deleted = 20000, 3000
	options := testOptions(faultfs.New(1))
	options.MemtableBytes = 64 << 10
	s := open(t, options)
	defer s.Close()
	def := create(t, s, newDef())
	require.NoError(t, insert(s, def, numberedRows(stored)...))
	require.NoError(t, s.Compact(ctx, def.Id))
	reader := s.Snapshot()
	require.NoError(t, write(s, func(tx *Tx) error {
		return deleteWhere(tx, def, scan.Where(idColumn, compare.Less, vector.Of(types.Int64, int64(deleted))))
	}))
	require.NoError(t, s.sealDue(ctx))
	require.NoError(t, s.compactDue(ctx))
	rows, err := scanRows(reader.Source(def.Id), scan.Request{Columns: []uint32{idColumn}})
	require.NoError(t, err)
	require.Len(t, rows, stored)

	reader.Release()
	require.NoError(t, s.compactDue(ctx))
	require.Less(t, s.usage.dead.Load(), int64(deleted))
	require.Len(t, mustRows(t, s, def.Id), stored-deleted)
}

func TestWriteOrderHoldsFewerRowsWhenTheyAreWide(t *testing.T) {
	const count, width = 20000, 4 << 10
	s := open(t, testOptions(faultfs.New(1)))
	defer s.Close()
	def := newDef()
	def.Columns[valueColumn-1] = column(valueColumn, "v", types.Text)
	def = create(t, s, def)
	rows, text := numberedRows(count), strings.Repeat("x", width)
	for i, row := range rows {
		row[0], row[valueColumn-1] = int64(-i), text
	}
	require.NoError(t, insert(s, def, rows...))

	snapshot := s.Snapshot()
	defer snapshot.Release()
	opened, err := snapshot.Source(def.Id).Scan(ctx, scan.Request{Columns: []uint32{idColumn, valueColumn}, Order: scan.WriteOrder})
	require.NoError(t, err)
	defer opened.Close()
	next, firstRead := int64(0), int64(0)
	require.NoError(t, scan.Each(opened, func(batch *scan.Batch) error {
		if next == 0 {
			firstRead = opened.Counters().Read
		}
		for row, id := range vector.Values[int64](batch.Cols[0]) {
			require.Equal(t, next, id)
			require.Len(t, batch.Cols[1].Bytes(row), width)
			next++
		}
		return nil
	}))
	require.EqualValues(t, count, next)
	require.Greater(t, opened.Counters().Read, firstRead, "the rows came in one window")
}
