package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/op"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
)

func (b *builder) union(rel *pb.SetRel, limit int64) (_ relation, err error) {
	if rel.GetOp() != pb.SetRel_SET_OP_UNION_ALL {
		return relation{}, sqlerr.Unsupported("the Substrait set operation %s", rel.GetOp())
	}
	if len(rel.GetInputs()) == 0 {
		return relation{}, plan.Malformed("a union of nothing")
	}
	inputs, operators := make([]relation, len(rel.GetInputs())), make([]op.Operator, len(rel.GetInputs()))
	for i, input := range rel.GetInputs() {
		if inputs[i], err = b.rel(input, limit); err != nil {
			return relation{}, err
		}
		if operators[i] = inputs[i].Operator; !slices.Equal(inputs[i].Types(), inputs[0].Types()) {
			return relation{}, plan.Malformed("the inputs of a union differ in their types")
		}
	}
	return b.measured(op.NewUnion(operators...), "Union", inputs...), nil
}
