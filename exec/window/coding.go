package window

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// coding is the form in which a window's rows go to disk. A series column goes as its codes, so
// that it comes back as the dictionary that the stream promised.
type coding struct {
	types []types.Type
	// tags has the dictionary of each column that has one.
	tags []*vector.Vector
}

// codingOf returns the coding of the rows of a stream's buffer.
func codingOf(rows *op.Buffer, columnTypes []types.Type) coding {
	c := coding{types: slices.Clone(columnTypes), tags: make([]*vector.Vector, len(columnTypes))}
	for i, col := range rows.Cols {
		if col != nil && col.Dict != nil {
			c.types[i], c.tags[i] = types.Int32, col.Dict
		}
	}
	return c
}

// encode returns views of the rows [lo, hi).
func (c coding) encode(cols []*vector.Vector, lo, hi int) *vector.Batch {
	out := &vector.Batch{Len: hi - lo, Cols: make([]*vector.Vector, len(c.tags))}
	for i, tags := range c.tags {
		if tags != nil {
			out.Cols[i] = vector.Of(types.Int32, cols[i].Codes[lo:hi]...)
		} else if cols[i] != nil {
			out.Cols[i] = new(cols[i].Slice(lo, hi))
		}
	}
	return out
}

// decode returns views of flat vectors, in out's memory.
func (c coding) decode(out, cols []*vector.Vector) []*vector.Vector {
	out = append(out[:0], cols[:len(c.tags)]...)
	for i, tags := range c.tags {
		if tags != nil {
			out[i] = &vector.Vector{Type: tags.Type, Len: cols[i].Len, Dict: tags, Codes: vector.Values[uint32](cols[i])}
		}
	}
	return out
}
