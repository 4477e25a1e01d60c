package op

import (
	"slices"

	"freshet/internal/halt"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Buffer gathers rows into vectors of its own, charged to the execution's account.
type Buffer struct {
	// Batch has nil for the columns that are not kept.
	vector.Batch
	held  Reservation
	watch halt.Watch
	// room is the rows for which MakeRoom last sized it.
	room int
}

// NewBuffer returns an empty buffer that keeps the flagged columns, flat.
func NewBuffer(ctx *Context, columnTypes []types.Type, keep []bool) *Buffer {
	buffer := &Buffer{held: ctx.Reserve(), watch: ctx.Watch()}
	buffer.Cols = make([]*vector.Vector, len(columnTypes))
	for i, t := range columnTypes {
		if keep[i] {
			buffer.Cols[i] = vector.New(t)
		}
	}
	return buffer
}

// NewStreamBuffer is NewBuffer for the batches of one stream. It keeps Series columns as the
// dictionaries that they are, so it must not outlive the stream.
func NewStreamBuffer(ctx *Context, stream Stream, columnTypes []types.Type, keep []bool) *Buffer {
	buffer := NewBuffer(ctx, columnTypes, keep)
	for i, col := range buffer.Cols {
		if col != nil {
			col.Dict = Tags(stream, i)
		}
	}
	return buffer
}

// Append adds the rows of b that count.
func (f *Buffer) Append(b *Batch) error {
	f.growAhead()
	for i, col := range f.Cols {
		switch {
		case col == nil:
		case col.Dict == nil:
			b.AppendColumn(col, i)
		case b.Sel == nil:
			col.Codes = append(col.Codes, b.Cols[i].Codes[:b.Len]...)
			col.Len += b.Len
		default:
			col.Codes = slices.Grow(col.Codes, len(b.Sel))[:col.Len+len(b.Sel)]
			vector.Gather(col.Codes[col.Len:], b.Cols[i].Codes, b.Sel)
			col.Len += len(b.Sel)
		}
	}
	return f.Extended(b.Count())
}

// Reserve makes room for n more rows, not counting the bytes of text. The next append charges it.
func (f *Buffer) Reserve(n int) {
	for _, col := range f.Cols {
		switch {
		case col == nil:
		case col.Dict == nil:
			col.Reserve(n)
		default:
			col.Codes = slices.Grow(col.Codes, n)
		}
	}
}

func (f *Buffer) growAhead() {
	for _, col := range f.Cols {
		if col != nil {
			col.GrowAhead(&f.watch)
		}
	}
}

// Extended counts and charges rows that the caller has appended to every column itself.
func (f *Buffer) Extended(rows int) error {
	f.Len += rows
	return f.held.Resize(vector.Footprint(f.Cols))
}

// AppendRange adds rows [lo, hi) of a buffer that was made alike.
func (f *Buffer) AppendRange(from *Buffer, lo, hi int) error {
	f.growAhead()
	for i, col := range f.Cols {
		switch {
		case col == nil:
		case col.Dict == nil:
			col.AppendRange(from.Cols[i], lo, hi)
		default:
			col.Codes = append(col.Codes, from.Cols[i].Codes[lo:hi]...)
			col.Len += hi - lo
		}
	}
	return f.Extended(hi - lo)
}

// Size is the bytes that the rows take, without the room for more.
func (f *Buffer) Size() (bytes int64) {
	for _, col := range f.Cols {
		if col != nil {
			bytes += int64(len(col.Data) + len(col.Nulls) + 4*len(col.Offsets) + 4*len(col.Codes))
		}
	}
	return bytes
}

// Full reports whether the rows make a batch.
func (f *Buffer) Full(ctx *Context) bool {
	return f.Len >= ctx.BatchRows || f.Size() >= vector.BatchBytes
}

// HasTags reports whether some column is kept as a dictionary over its stream's tags.
func (f *Buffer) HasTags() bool {
	return slices.ContainsFunc(f.Cols, func(col *vector.Vector) bool { return col != nil && col.Dict != nil })
}

// Reset empties the buffer and keeps its memory.
func (f *Buffer) Reset() {
	for _, col := range f.Cols {
		switch {
		case col == nil:
		case col.Dict == nil:
			col.Reuse(col.Type)
		default:
			col.Codes, col.Len = col.Codes[:0], 0
		}
	}
	f.Len = 0
}

// Keep leaves only the listed rows, which ascend.
func (f *Buffer) Keep(rows []uint32) {
	var kept vector.Vector
	for _, col := range f.Cols {
		switch {
		case col == nil:
		case col.Dict == nil:
			kept.Reset(col.Type)
			kept.AppendRows(col, rows)
			col.Reset(col.Type)
			col.AppendRange(&kept, 0, kept.Len)
		default:
			vector.Gather(col.Codes, col.Codes, rows)
			col.Codes, col.Len = col.Codes[:len(rows)], len(rows)
		}
	}
	f.Len = len(rows)
}

// Discard empties the buffer and lets its memory go.
func (f *Buffer) Discard() {
	for _, col := range f.Cols {
		if col != nil {
			*col = vector.Vector{Type: col.Type, Dict: col.Dict}
		}
	}
	f.Reset()
	f.Release()
}

// Release gives the buffer's memory back to the account.
func (f *Buffer) Release() { f.held.Release() }

// AppendAll opens an operator and adds the needed columns of all its rows, in order.
func (f *Buffer) AppendAll(ctx *Context, input Operator, need Need) error {
	stream, err := input.Open(ctx, need)
	if err != nil {
		return err
	}
	defer stream.Close()
	return Deliver(ctx, stream, input.Types(), need.Columns, f.Append)
}

// Collect returns a new buffer with the needed columns of all an operator's rows, in order.
func Collect(ctx *Context, input Operator, need Need) (*Buffer, error) {
	all := NewBuffer(ctx, input.Types(), need.Columns)
	if err := all.AppendAll(ctx, input, need); err != nil {
		all.Release()
		return nil, err
	}
	return all, nil
}
