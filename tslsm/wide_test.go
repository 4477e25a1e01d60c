package tslsm

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/compare"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
)

const bodyColumn = idColumn + 1

// bodies is a table whose row k has a body of a length and contents that follow from k.
type bodies struct {
	*testing.T
	store  *Store
	def    *catalogpb.Table
	length func(k int64) int
	rows   int64
}

const bodySeries = 16

func newBodies(t *testing.T, def *catalogpb.Table, length func(k int64) int) *bodies {
	options := testOptions(vfs.OS)
	options.Dir, options.Budget = t.TempDir(), memory.NewBudget(256<<20)
	s := open(t, options)
	t.Cleanup(func() { s.Close() })
	def.Columns = append(def.Columns, column(bodyColumn, "body", types.Bytes))
	return &bodies{T: t, store: s, def: create(t, s, def), length: length}
}

func (b *bodies) body(k int64) []byte {
	return bytes.Repeat(binary.LittleEndian.AppendUint64(nil, uint64(k)), b.length(k)/8)
}

func (b *bodies) add(rows int64) {
	batch := batchOf(b.def, nil)
	for k := b.rows; k < b.rows+rows; k++ {
		for _, id := range []uint32{tsColumn, keyColumn, valueColumn, idColumn} {
			vector.Append(batch.Cols[b.def.Position(id)], k)
		}
		batch.Cols[b.def.Position(tagColumn)].AppendBytes([]byte{'a' + byte(k%bodySeries)})
		batch.Cols[b.def.Position(bodyColumn)].AppendBytes(b.body(k))
	}
	batch.Len, b.rows = int(rows), b.rows+rows
	require.NoError(b, write(b.store, func(tx *Tx) error { return tx.Append(ctx, b.def, batch) }))
}

// read checks each batch's size and bodies, and returns the keys in the order in which they came.
func (b *bodies) read(request scan.Request, visit func()) (keys []int64) {
	snapshot := b.store.Snapshot()
	defer snapshot.Release()
	request.Columns = []uint32{keyColumn, bodyColumn}
	_, err := eachBatch(snapshot.Source(b.def.Id), request, func(batch *scan.Batch) {
		require.True(b, batch.Len == 1 || vector.FlatBytes(batch.Cols, 0, batch.Len) <= 2*vector.BatchBytes)
		for row, k := range vector.Values[int64](batch.Cols[0]) {
			stored, at := batch.Cols[1].Locate(row)
			if keys = append(keys, k); !bytes.Equal(b.body(k), stored.Bytes(at)) {
				b.Fatalf("row %d has another's body", k)
			}
		}
		visit()
	})
	require.NoError(b, err)
	return keys
}

func (b *bodies) requireAllOrders() {
	written, bySeries := make([]int64, b.rows), []int64{}
	for k := range b.rows {
		written[k] = k
	}
	for first := range int64(bodySeries) {
		for k := first; k < b.rows; k += bodySeries {
			bySeries = append(bySeries, k)
		}
	}
	nothing := func() {}
	require.Len(b, b.read(scan.Request{}, nothing), len(written))
	require.Equal(b, written, b.read(scan.Request{Order: scan.WriteOrder}, nothing))
	require.Equal(b, written[7:8], b.read(scan.Request{Filters: []scan.Filter{equals(keyColumn, 7)}}, nothing))
	if b.def.Layout == catalogpb.Layout_LAYOUT_KEY {
		return
	}
	require.Equal(b, bySeries, b.read(scan.Request{Order: scan.SeriesOrder}, nothing))
	notEmpty := scan.Where(bodyColumn, compare.IsNotNull, nil)
	for _, filters := range [][]scan.Filter{nil, {notEmpty}} {
		require.ElementsMatch(b, written[b.rows-bodySeries:], b.read(scan.Request{Order: scan.SeriesOrder, Edge: scan.LastRow, Filters: filters}, nothing))
	}
}

func TestLongValuesComeInSmallBatches(t *testing.T) {
	for name, c := range map[string]struct {
		def    *catalogpb.Table
		rows   int64
		length func(k int64) int
	}{
		"4 KiB":          {newDef(), 1500, func(int64) int { return 4 << 10 }},
		"200 KB":         {newDef(), 30, func(int64) int { return 200_000 }},
		"200 KB by key":  {keyed(false), 30, func(int64) int { return 200_000 }},
		"a few of 3 MiB": {newDef(), 3000, func(k int64) int { return 8 + (3<<20)*bit(k%1500 == 1499) }},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBodies(t, c.def, c.length)
			for range 3 {
				b.add(c.rows)
				require.NoError(t, b.store.Seal(ctx, b.def.Id))
			}
			b.add(c.rows)
			b.requireAllOrders()
			require.NoError(t, b.store.Compact(ctx, b.def.Id))
			require.Len(t, describe(t, b.store, b.def.Id).Files, 1)
			b.requireAllOrders()
		})
	}
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAScanHoldsBlocksOfFewOfItsFiles(t *testing.T) {
	const files = 48
	b := newBodies(t, newDef(), func(int64) int { return 60 << 10 })
	for range files {
		b.add(bodySeries)
		require.NoError(t, b.store.Seal(ctx, b.def.Id))
	}
	for order, allowed := range map[scan.Order]int64{scan.AnyOrder: 16 << 20, scan.SeriesOrder: 44 << 20, scan.WriteOrder: 56 << 20} {
		liveBytes() // The pools take two collections to empty.
		before, batches := liveBytes(), 0
		keys := b.read(scan.Request{Order: order}, func() {
			if batches++; batches%8 == 0 {
				require.Less(t, liveBytes()-before, allowed, "order %d", order)
			}
		})
		require.Len(t, keys, files*bodySeries)
	}
}
