package order

import (
	"freshet/exec/op"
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
	rows := op.NewSequence(ctx, input, l.Types(), need.Columns)
	if l.count <= int64(ctx.BatchRows)-l.offset {
		rows.Hesitate()
	}
	return &limitStream{input: input, rows: rows, skip: l.offset, left: l.count}, nil
}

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
