package memtable

import (
	"sync"

	"freshet/internal/vector"
	"freshet/tslsm/part"
)

// room is the size of some rows, for which a new segment is made ready.
type room struct {
	rows int
	// bytes has the size of each column's values.
	bytes []int
}

func roomOf(rows part.Rows) room {
	r := room{rows: rows.Len()}
	for _, col := range rows.Cols {
		r.bytes = append(r.bytes, len(col.Data))
	}
	return r
}

// newRows makes the room only if it was measured on as many columns.
func newRows(shape *part.Shape, r room) part.Rows {
	rows := part.NewRows(shape)
	if len(r.bytes) == len(rows.Cols) {
		for i, col := range rows.Cols {
			col.ReserveBytes(r.rows, r.bytes[i])
		}
	}
	return rows
}

var scratches = sync.Pool{New: func() any { return new(vector.Vector) }}

// reorder sorts a column in its own memory. Copying it out first is no waste: that reads it in
// order, and leaves it in the cache for the gather, which does not.
func reorder(col *vector.Vector, order []uint32) {
	scratch := scratches.Get().(*vector.Vector)
	defer scratches.Put(scratch)
	scratch.Reuse(col.Type)
	scratch.AppendRange(col, 0, col.Len)
	col.Reset(col.Type)
	col.AppendRows(scratch, order)
}
