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

// Picked returns a copy of the listed rows. A column that is nil stays so.
func (b *Batch) Picked(rows []uint32) *Batch {
	picked := &Batch{Len: len(rows), Cols: make([]*Vector, len(b.Cols))}
	for i, column := range b.Cols {
		if column != nil {
			picked.Cols[i] = New(column.Type)
			picked.Cols[i].AppendRows(column, rows)
		}
	}
	return picked
}

// NewBatchOf is NewBatch for some fields.
func NewBatchOf(fields []types.Field) *Batch {
	rows := &Batch{Cols: make([]*Vector, len(fields))}
	for i, field := range fields {
		rows.Cols[i] = New(field.Type)
	}
	return rows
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
