package exec

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/sqlerr"
)

func (b *builder) sort(rel *pb.SortRel, limit int64) (relation, error) {
	skipped := b.skipped
	b.skipped = 0
	input, err := b.rel(rel.GetInput(), allRows)
	if err != nil {
		return relation{}, err
	}
	keys, err := sortKeys(rel.GetSorts(), input)
	switch {
	case err != nil:
		return relation{}, err
	case b.flow != nil:
		return b.incrementalTop(input, keys, skipped, limit)
	case limit == allRows:
		return b.measured(order.New(input.Operator, keys), "Sort", input), nil
	}
	if len(keys) > 0 {
		maker, column := input.maker(keys[0].Column)
		if groups, ok := maker.(*bucketedGroups); ok {
			groups.keepFirst(column, keys[0].Descending, limit)
		}
	}
	return b.measured(order.NewTop(input.Operator, keys, limit), "Top-N", input), nil
}

func sortKeys(sorts []*pb.SortField, input op.Operator) (keys []op.SortKey, err error) {
	keys = make([]op.SortKey, len(sorts))
	for i, sort := range sorts {
		key := &keys[i]
		if key.Column, err = field(sort.GetExpr(), input); err != nil {
			return nil, err
		}
		switch sort.GetDirection() {
		case pb.SortField_SORT_DIRECTION_ASC_NULLS_LAST:
		case pb.SortField_SORT_DIRECTION_ASC_NULLS_FIRST:
			key.NullsFirst = true
		case pb.SortField_SORT_DIRECTION_DESC_NULLS_LAST:
			key.Descending = true
		case pb.SortField_SORT_DIRECTION_DESC_NULLS_FIRST:
			key.Descending, key.NullsFirst = true, true
		default:
			return nil, sqlerr.Unsupported("the Substrait sort order %s", sort.GetDirection())
		}
	}
	return keys, nil
}
