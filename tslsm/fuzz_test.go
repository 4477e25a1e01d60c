package tslsm

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"freshet/exec/exectest"
	"freshet/internal/compare"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/wal"
)

// fuzzedStore returns a store with a table that has an index, rows and two series.
func fuzzedStore(t testing.TB) (*Store, Options, *catalogpb.Table) {
	options := Options{FS: faultfs.New(1), Dir: "/data", Budget: memory.NewBudget(1 << 30)}
	s, err := Open(options)
	require.NoError(t, err)
	def := newDef(keyColumn)
	require.NoError(t, write(s, func(tx *Tx) error {
		def = tx.Create(def)
		return tx.Append(ctx, def, batchOf(def, []exectest.Row{{day, "a", int64(1), int64(1), int64(1)}, {day, "b", int64(2), nil, int64(2)}}))
	}))
	return s, options, def
}

// FuzzChange logs any change to a table's rows, under a checksum that holds. Recovery must refuse
// it as damage, or leave a table that can be read and sealed.
func FuzzChange(f *testing.F) {
	s, _, def := fuzzedStore(f)
	from := s.log.End()
	require.NoError(f, insert(s, def, exectest.Row{2 * day, "c", int64(3), int64(3), int64(3)}, exectest.Row{nil, "a", int64(4), nil, int64(4)}))
	require.NoError(f, write(s, func(tx *Tx) error {
		tx.Expire(def.Id, hour)
		tx.Produce(def.Id, "producer", nil, 7)
		return deleteWhere(tx, def, scan.Where(keyColumn, compare.Equal, vector.Of(types.Int64, int64(1))))
	}))
	add := func(change *storepb.Change) {
		encoded, err := proto.Marshal(change)
		require.NoError(f, err)
		f.Add(encoded)
	}
	require.NoError(f, s.log.Read(from, s.log.End(), func(_ wal.Position, record []byte) error {
		_, commit, err := decodeCommit(record)
		add(commit.Changes[0])
		add(&storepb.Change{Batches: commit.Changes[0].Batches})
		return err
	}))
	require.NoError(f, s.Close())
	add(&storepb.Change{ErasesSeries: true})
	add(&storepb.Change{LoadedRows: 1<<64 - 1})
	add(&storepb.Change{Files: []*storepb.File{{Number: 1, Tree: 99}}})
	add(&storepb.Change{Deleted: []*storepb.Columns{new(packer).pack(0, 2, vector.Of[int64](types.Int64, -1, 99))}})
	add(&storepb.Change{Batches: []*storepb.Columns{{Rows: 1<<32 - 1, Blocks: slices.Repeat([][]byte{{0, 0, 0, 0}}, 5)}}})

	f.Fuzz(func(t *testing.T, encoded []byte) {
		change := new(storepb.Change)
		// Definitions are the planner's to judge. Many rows of one value take few bytes, and only time.
		isSlow := func(c *storepb.Columns) bool { return c.Rows > 1<<12 && c.Rows <= maxPackedRows }
		if proto.Unmarshal(encoded, change) != nil || change.Definition != nil || slices.ContainsFunc(slices.Concat(change.Batches, change.Deleted, change.Series), isSlow) {
			return
		}
		s, options, def := fuzzedStore(t)
		change.Table = def.Id
		record, err := proto.MarshalOptions{}.MarshalAppend(binary.LittleEndian.AppendUint64(nil, s.applied+1), &storepb.Commit{Changes: []*storepb.Change{change}})
		require.NoError(t, err)
		_, _, err = s.log.Append(record)
		require.NoError(t, err)
		require.NoError(t, s.Close())

		if s, err = Open(options); err != nil {
			require.True(t, vfs.IsDamage(err), "%s: %v", sqlerr.CodeOf(err), err)
			return
		}
		defer s.Close()
		if change.Drop {
			return
		}
		read := func() []exectest.Row {
			snapshot := s.Snapshot()
			defer snapshot.Release()
			rows, err := scanRows(snapshot.Source(def.Id), scan.Request{Columns: []uint32{catalogpb.SeqColumn, tsColumn, tagColumn, keyColumn, valueColumn}})
			require.NoError(t, err)
			return rows
		}
		replayed := read()
		require.NoError(t, s.Seal(ctx, def.Id))
		require.ElementsMatch(t, replayed, read())
	})
}
