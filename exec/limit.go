package exec

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/op"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func (b *builder) fetch(rel *pb.FetchRel) (relation, error) {
	if rel.GetOffsetMode() != nil && rel.GetOffsetExpr() == nil || rel.GetCountMode() != nil && rel.GetCountExpr() == nil {
		return relation{}, sqlerr.Unsupported("a Substrait fetch whose offset or count is not an expression")
	}
	offset, err := b.rowCount(rel.GetOffsetExpr(), "OFFSET", 0)
	if err != nil {
		return relation{}, err
	}
	count, err := b.rowCount(rel.GetCountExpr(), "LIMIT", allRows)
	if err != nil {
		return relation{}, err
	}
	end := offset + min(count, allRows-offset)
	if b.flow != nil {
		return b.incrementalFetch(rel.GetInput(), offset, end)
	}
	input, err := b.rel(rel.GetInput(), end)
	switch {
	case err != nil:
		return relation{}, err
	case count == 0:
		return b.measured(op.NewValues(vector.NewBatch(input.Types())), "No rows"), nil
	}
	return b.measured(&limit{input: input.Operator, offset: offset, count: count}, "Limit", input), nil
}

func (b *builder) rowCount(e *pb.Expression, clause string, ifNone int64) (int64, error) {
	if e == nil {
		return ifNone, nil
	}
	count, err := b.integer(e, clause, ifNone)
	if count < 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must not be negative", clause)
	}
	return count, err
}

// limit skips offset rows and returns the next count. Its stream is one morsel, and is also
// that morsel's one cursor.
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
