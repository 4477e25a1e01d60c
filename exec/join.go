package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/join"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

func (b *builder) sides(leftRel, rightRel *pb.Rel) (left, right relation, err error) {
	if left, err = b.rel(leftRel, allRows); err == nil {
		right, err = b.rel(rightRel, allRows)
	}
	return left, right, err
}

func (b *builder) cross(rel *pb.CrossRel) (relation, error) {
	left, right, err := b.sides(rel.GetLeft(), rel.GetRight())
	if err != nil {
		return relation{}, err
	}
	return b.measured(join.NewHash(left.Operator, right.Operator, join.Hash{Kind: join.Inner}), "Cross join", left, right), nil
}

var joinKinds = map[pb.JoinRel_JoinType]join.Kind{
	pb.JoinRel_JOIN_TYPE_INNER: join.Inner,
	pb.JoinRel_JOIN_TYPE_LEFT:  join.Left,
}

func (b *builder) join(rel *pb.JoinRel) (relation, error) {
	kind, built := joinKinds[rel.GetType()]
	if !built {
		return relation{}, sqlerr.Unsupported("the Substrait join type %s", rel.GetType())
	}
	left, right, err := b.sides(rel.GetLeft(), rel.GetRight())
	if err != nil {
		return relation{}, err
	}
	spec, joined := join.Hash{Kind: kind}, slices.Concat(left.Types(), right.Types())
	if residual := b.takeKeys(&spec, rel.GetExpression(), joined, len(left.Types())); residual != nil {
		if spec.Residual, err = expr.Compile(residual, joined, &b.exprs); err != nil {
			return relation{}, err
		}
	}
	label := "Hash join"
	if len(spec.LeftKeys) == 0 {
		label = "Nested-loop join"
	}
	after, err := b.conditions(rel.GetPostJoinFilter(), joined)
	if err != nil {
		return relation{}, err
	}
	return b.keepWhere(b.measured(join.NewHash(left.Operator, right.Operator, spec), label, left, right), after), nil
}

// takeKeys adds to spec the conjuncts of a condition that equate a left and a right column of one
// type, and returns the rest of the condition, or nil.
func (b *builder) takeKeys(spec *join.Hash, condition *pb.Expression, joined []types.Type, leftWidth int) *pb.Expression {
	call := condition.GetScalarFunction()
	if call == nil {
		return condition
	}
	switch args := call.GetArguments(); b.exprs.Functions[call.GetFunctionReference()] {
	case "equal":
		if len(args) != 2 {
			return condition
		}
		x, xIsField := plan.ParseField(args[0].GetValue())
		y, yIsField := plan.ParseField(args[1].GetValue())
		left, right := min(x, y), max(x, y)
		if !xIsField || !yIsField || left >= leftWidth || right < leftWidth || right >= len(joined) || joined[left] != joined[right] {
			return condition
		}
		spec.LeftKeys, spec.RightKeys = append(spec.LeftKeys, left), append(spec.RightKeys, right-leftWidth)
		return nil
	case "and":
		rest := &pb.Expression_ScalarFunction{FunctionReference: call.GetFunctionReference(), OutputType: call.GetOutputType()}
		for _, argument := range args {
			if kept := b.takeKeys(spec, argument.GetValue(), joined, leftWidth); kept != nil {
				rest.Arguments = append(rest.Arguments, &pb.FunctionArgument{ArgType: &pb.FunctionArgument_Value{Value: kept}})
			}
		}
		switch len(rest.Arguments) {
		case 0:
			return nil
		case 1:
			return rest.Arguments[0].GetValue()
		}
		return &pb.Expression{RexType: &pb.Expression_ScalarFunction_{ScalarFunction: rest}}
	}
	return condition
}

func (b *builder) asofJoin(rel *pb.ExtensionMultiRel) (relation, error) {
	spec := new(planpb.AsofJoin)
	if !rel.GetDetail().MessageIs(spec) {
		return relation{}, sqlerr.Unsupported("the Substrait extension relation %q", rel.GetDetail().GetTypeUrl())
	}
	if err := rel.GetDetail().UnmarshalTo(spec); err != nil {
		return relation{}, plan.Malformed("unreadable ASOF join: %v", err)
	}
	if len(rel.GetInputs()) != 2 {
		return relation{}, plan.Malformed("an ASOF join has %d inputs", len(rel.GetInputs()))
	}
	left, right, err := b.sides(rel.GetInputs()[0], rel.GetInputs()[1])
	if err != nil {
		return relation{}, err
	}
	if err := checkAsof(spec, left.Types(), right.Types()); err != nil {
		return relation{}, err
	}
	return b.measured(join.NewAsof(left.Operator, right.Operator, spec), "ASOF join", left, right), nil
}

func checkAsof(spec *planpb.AsofJoin, left, right []types.Type) error {
	lefts, rights := append([]uint32{spec.LeftTime}, spec.LeftKeys...), append([]uint32{spec.RightTime}, spec.RightKeys...)
	alike := slices.EqualFunc(lefts, rights, func(l, r uint32) bool {
		return int(l) < len(left) && int(r) < len(right) && left[l] == right[r]
	})
	if !alike {
		return plan.Malformed("the keys and times of an ASOF join are not pairs of columns of one type")
	}
	if spec.RightSeq != nil {
		return checkColumn(int(*spec.RightSeq), len(right))
	}
	return nil
}
