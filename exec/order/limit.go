package order

import (
	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// NewLimit returns the operator that skips offset rows and gives the next count.
func NewLimit(input op.Operator, offset, count int64) op.Operator {
	return &limit{input: input, offset: offset, count: count}
}

// limit's stream is one morsel, and is also that morsel's one cursor.
type limit struct {
	input         op.Operator
	offset, count int64
}

func (l *limit) Types() []types.Type { return l.input.Types() }
func (l *limit) Stored() *op.Stored  { return nil }

func (l *limit) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	input, err := l.input.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	rest, skip, reach := &laterMorsels{Stream: input}, l.offset, int64(ctx.BatchRows)
	for ; rest.Morsels() > 0; rest.first++ {
		size, known := scan.RowsIn(input, rest.first)
		if !known || int64(size) > skip {
			reach = max(reach, int64(size))
			break
		}
		skip -= int64(size)
	}
	rows := op.NewSequence(ctx, rest, l.Types(), need.Columns)
	if l.count <= reach-skip {
		rows.Hesitate()
	}
	return &limitStream{input: input, rows: rows, skip: skip, left: l.count}, nil
}

// laterMorsels is a stream without the morsels before first.
type laterMorsels struct {
	op.Stream
	first int
}

func (s *laterMorsels) Morsels() int                   { return s.Stream.Morsels() - s.first }
func (s *laterMorsels) Tags(column int) *vector.Vector { return op.Tags(s.Stream, column) }
func (s *laterMorsels) NewCursor() op.Cursor           { return laterCursor{s.Stream.NewCursor(), s.first} }

type laterCursor struct {
	op.Cursor
	first int
}

func (c laterCursor) Open(morsel int) { c.Cursor.Open(c.first + morsel) }

type limitStream struct {
	input      op.Stream
	rows       *op.Sequence
	skip, left int64
	sel        []uint32
	out        op.Batch
}

func (s *limitStream) Morsels() int         { return 1 }
func (s *limitStream) NewCursor() op.Cursor { return s }
func (s *limitStream) Open(int)             {}

func (s *limitStream) Close() {
	s.rows.Close()
	s.input.Close()
}

func (s *limitStream) Next() (*op.Batch, error) {
	for s.left > 0 {
		b, err := s.rows.Next()
		if b == nil || err != nil {
			return nil, err
		}
		count := int64(b.Count())
		lo := min(s.skip, count)
		hi := lo + min(s.left, count-lo)
		s.skip, s.left = s.skip-lo, s.left-(hi-lo)
		if lo == hi {
			continue
		}
		s.out.Len, s.out.Cols, s.out.Sel = b.Len, b.Cols, b.Sel
		if b.Sel != nil {
			s.out.Sel = b.Sel[lo:hi]
		} else if hi-lo < count {
			s.sel = vector.Iota(s.sel, int(lo), int(hi))
			s.out.Sel = s.sel
		}
		return &s.out, nil
	}
	return nil, nil
}
