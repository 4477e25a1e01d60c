package vector

import "freshet/internal/types"

// Batch is some rows, a vector per column. It may have rows and no columns.
type Batch struct {
	Len  int
	Cols []*Vector
}

// BatchRows is the number of rows that keeps a few columns in cache together. Producers aim
// for it; consumers take any size.
const BatchRows = 4096

// NewBatch returns a batch of no rows, with a flat vector of each type.
func NewBatch(columnTypes []types.Type) *Batch {
	rows := &Batch{Cols: make([]*Vector, len(columnTypes))}
	for i, t := range columnTypes {
		rows.Cols[i] = New(t)
	}
	return rows
}

// NewBatchKeeping is NewBatch with nil for the columns that are not flagged.
func NewBatchKeeping(columnTypes []types.Type, keep []bool) Batch {
	rows := Batch{Cols: make([]*Vector, len(columnTypes))}
	for i, t := range columnTypes {
		if keep[i] {
			rows.Cols[i] = New(t)
		}
	}
	return rows
}

// NewBatchOf is NewBatch for some fields.
func NewBatchOf(fields []types.Field) *Batch {
	rows := &Batch{Cols: make([]*Vector, len(fields))}
	for i, field := range fields {
		rows.Cols[i] = New(field.Type)
	}
	return rows
}

// Reset empties a batch of flat vectors, keeping their buffers.
func (b *Batch) Reset() {
	for _, column := range b.Cols {
		if column != nil {
			column.Reset(column.Type)
		}
	}
	b.Len = 0
}

// AppendRange adds rows [lo, hi) of some columns to those of b that are not nil. A batch whose Cols
// is nil first gets a flat vector for each of them that is not nil.
func (b *Batch) AppendRange(cols []*Vector, lo, hi int) {
	for i, column := range b.columnsFor(cols) {
		if column != nil {
			column.AppendRange(cols[i], lo, hi)
		}
	}
	b.Len += hi - lo
}

// AppendRows is AppendRange for the listed rows.
func (b *Batch) AppendRows(cols []*Vector, rows []uint32) {
	for i, column := range b.columnsFor(cols) {
		if column != nil {
			column.AppendRows(cols[i], rows)
		}
	}
	b.Len += len(rows)
}

func (b *Batch) columnsFor(cols []*Vector) []*Vector {
	if b.Cols == nil {
		b.Cols = make([]*Vector, len(cols))
		for i, column := range cols {
			if column != nil {
				b.Cols[i] = New(column.Type)
			}
		}
	}
	return b.Cols
}

// Picked returns a copy of the listed rows. A column that is nil stays so.
func (b *Batch) Picked(rows []uint32) *Batch {
	picked := new(Batch)
	picked.AppendRows(b.Cols, rows)
	return picked
}

// Only returns a view that has nil for the columns that are not flagged.
func (b *Batch) Only(columns []bool) *Batch {
	view := &Batch{Len: b.Len, Cols: make([]*Vector, len(columns))}
	for i, needed := range columns {
		if needed {
			view.Cols[i] = b.Cols[i]
		}
	}
	return view
}

// Slice returns a view of rows [lo, hi). No column may be nil.
func (b *Batch) Slice(lo, hi int) *Batch {
	view := &Batch{Len: hi - lo, Cols: make([]*Vector, len(b.Cols))}
	for i, column := range b.Cols {
		view.Cols[i] = new(column.Slice(lo, hi))
	}
	return view
}

// Pick returns the listed columns, or their types, in out's memory.
func Pick[T any](out, all []T, columns []int) []T {
	out = Sized(out, len(columns))
	for i, column := range columns {
		out[i] = all[column]
	}
	return out
}

// Footprint is the memory that some vectors take. Nil ones take none.
func Footprint(cols []*Vector) (bytes int64) {
	for _, col := range cols {
		if col != nil {
			bytes += col.Footprint()
		}
	}
	return bytes
}
