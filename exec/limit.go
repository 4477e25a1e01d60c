package exec

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/sqlerr"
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
	if top, ok := input.rowMaker().(*order.Top); ok && top.Skip(offset, end) {
		offset = 0
	}
	return b.measured(order.NewLimit(input.Operator, offset, count), "Limit", input), nil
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
