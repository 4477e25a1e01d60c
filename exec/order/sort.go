// Package order has the operators that put rows in order: a full sort, and top-N. Both are
// stable: rows that tie stay in the order of their input. Both spill when they must. A limit takes
// a stretch of any order.
package order

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
)

// New returns the operator that sorts its input.
func New(input op.Operator, keys []op.SortKey) op.Operator {
	return &fullSort{input: input, keys: keys}
}

type fullSort struct {
	input op.Operator
	keys  []op.SortKey
	// filters narrow a stored input.
	filters []scan.Filter
}

func (s *fullSort) Types() []types.Type { return s.input.Types() }
func (s *fullSort) Stored() *op.Stored  { return nil }

// Open keeps a stored input open, so that its series columns can be held as codes. Any other is
// closed once it is read, and its memory is then free for the merge and the operators above.
func (s *fullSort) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	read := s.inputNeed(need)
	input, err := s.input.Open(ctx, read)
	if err != nil {
		return nil, err
	}
	rows := op.NewStreamBuffer(ctx, input, s.Types(), read.Columns)
	pile, out := NewPile(ctx, rows, s.Types(), s.keys), new(sorted)
	out.onClose.Add(pile.Release)
	err = op.Deliver(ctx, input, s.Types(), read.Columns, pile.Append)
	if rows.HasTags() {
		out.onClose.Add(input.Close)
	} else {
		input.Close()
	}
	if err == nil {
		out.Stream, err = pile.Sorted(need.Columns)
	}
	if err != nil {
		out.onClose.Run()
		return nil, err
	}
	return out, nil
}

// sorted is the stream of a pile, which it releases when it is closed.
type sorted struct {
	op.Stream
	onClose op.Releases
}

func (s *sorted) Close() {
	s.Stream.Close()
	s.onClose.Run()
}

// stored is the input's, with the filters.
func (s *fullSort) stored() *op.Stored {
	stored := s.input.Stored()
	if len(s.filters) > 0 {
		stored = new(*stored)
		stored.Filters = slices.Concat(stored.Filters, s.filters)
	}
	return stored
}

func (s *fullSort) inputNeed(need op.Need) op.Need {
	read := op.Need{Columns: slices.Clone(need.Columns), Filters: s.filters}
	for _, key := range s.keys {
		read.Add(key.Column)
	}
	return read
}
