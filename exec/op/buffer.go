package op

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Buffer gathers rows into flat vectors, charged to the execution's account.
type Buffer struct {
	// Batch has nil for the columns that are not kept.
	vector.Batch
	held Reservation
}

// NewBuffer returns an empty buffer that keeps the flagged columns.
func NewBuffer(ctx *Context, columnTypes []types.Type, keep []bool) *Buffer {
	buffer := &Buffer{held: ctx.Reserve()}
	buffer.Cols = make([]*vector.Vector, len(columnTypes))
	for i, t := range columnTypes {
		if keep[i] {
			buffer.Cols[i] = vector.New(t)
		}
	}
	return buffer
}

// Append adds the rows of b that count.
func (f *Buffer) Append(b *Batch) error {
	for i, col := range f.Cols {
		if col != nil {
			b.AppendColumn(col, i)
		}
	}
	f.Len += b.Count()
	return f.held.Resize(Footprint(f.Cols))
}

// Reset empties the buffer and keeps its memory.
func (f *Buffer) Reset() {
	for _, col := range f.Cols {
		if col != nil {
			col.Reset(col.Type)
		}
	}
	f.Len = 0
}

// Release gives the buffer's memory back to the account.
func (f *Buffer) Release() { f.held.Release() }

// Collect opens an operator and returns the needed columns of all its rows, in order.
func Collect(ctx *Context, input Operator, need Need) (*Buffer, error) {
	stream, err := input.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	all := NewBuffer(ctx, input.Types(), need.Columns)
	if err := Deliver(ctx, stream, input.Types(), need.Columns, all.Append); err != nil {
		all.Release()
		return nil, err
	}
	return all, nil
}
