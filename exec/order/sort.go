// Package order has the operators that put rows in order: a full sort, and top-N. Both are
// stable: rows that tie stay in the order of their input.
package order

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// New returns the operator that sorts its input in memory.
func New(input op.Operator, keys []op.SortKey) op.Operator { return &sort{input: input, keys: keys} }

type sort struct {
	input op.Operator
	keys  []op.SortKey
}

func (s *sort) Types() []types.Type { return s.input.Types() }
func (s *sort) Stored() *op.Stored  { return nil }

// Open moves no value but into the buffer: readers gather the sorted rows, in parallel. The
// input stays open meanwhile, so that its series columns can be held as codes.
func (s *sort) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	read := s.inputNeed(need)
	input, err := s.input.Open(ctx, read)
	if err != nil {
		return nil, err
	}
	all, held := op.NewStreamBuffer(ctx, input, s.Types(), read.Columns), ctx.Reserve()
	release := func() {
		all.Release()
		held.Release()
		input.Close()
	}
	var sorted []uint32
	if err = op.Deliver(ctx, input, s.Types(), read.Columns, all.Append); err == nil {
		err = held.Resize(4 * int64(all.Len))
	}
	if err == nil {
		sorted, err = Rows(ctx, s.keyColumns(all.Cols), s.directions(), all.Len)
	}
	if err != nil {
		release()
		return nil, err
	}
	return op.StreamOf(ctx, s.output(&all.Batch, need), sorted, release), nil
}

func (s *sort) inputNeed(need op.Need) op.Need {
	read := op.Need{Columns: slices.Clone(need.Columns)}
	for _, key := range s.keys {
		read.Add(key.Column)
	}
	return read
}

// output leaves out the columns that were read only to sort by.
func (s *sort) output(rows *vector.Batch, need op.Need) *vector.Batch {
	out := &vector.Batch{Len: rows.Len, Cols: make([]*vector.Vector, len(need.Columns))}
	for i, needed := range need.Columns {
		if needed {
			out.Cols[i] = rows.Cols[i]
		}
	}
	return out
}

func (s *sort) keyColumns(cols []*vector.Vector) []*vector.Vector {
	keys := make([]*vector.Vector, len(s.keys))
	for i, key := range s.keys {
		keys[i] = cols[key.Column]
	}
	return keys
}

func (s *sort) directions() []compare.Direction {
	directions := make([]compare.Direction, len(s.keys))
	for i, key := range s.keys {
		directions[i] = compare.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	return directions
}
