package memtable

import (
	"math/bits"
	"sync"

	"freshet/internal/vector"
)

// Steady ingest turns over the memtables' whole size every second or so. Fresh memory has to be
// faulted in, cleared and later collected, which costs more than sorting the rows, so the buffers
// of sealed segments go to new tails. spares[i] has buffers of at least 1<<i bytes.
var spares [bits.UintSize]sync.Pool

// minSpareBytes is the size below which the allocator is as good.
const minSpareBytes = 32 << 10

// reserve makes room for some rows in an empty column.
func reserve(col *vector.Vector, rows int) {
	if size := rows * col.Type.Width(); size >= minSpareBytes {
		if spare, ok := spares[bits.Len(uint(size-1))].Get().(*[]byte); ok {
			col.Data = (*spare)[:0]
		}
	}
	col.Reserve(rows)
}

// recycle takes the values of a column that nobody will read again.
func recycle(col *vector.Vector) {
	if data := col.Data; cap(data) >= minSpareBytes && col.Type.Width() > 0 {
		spares[bits.Len(uint(cap(data)))-1].Put(&data)
	}
	*col = vector.Vector{Type: col.Type}
}

var scratches = sync.Pool{New: func() any { return new(vector.Vector) }}

// reorder sorts a column in its own memory. Copying it out first is no waste: that reads it in
// order, and leaves it in the cache for the gather, which does not.
func reorder(col *vector.Vector, order []uint32) {
	scratch := scratches.Get().(*vector.Vector)
	defer scratches.Put(scratch)
	scratch.Reset(col.Type)
	scratch.AppendRange(col, 0, col.Len)
	col.Reset(col.Type)
	col.AppendRows(scratch, order)
}
