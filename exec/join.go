package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/join"
	"freshet/exec/op"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

// sides builds the inputs of a join. lookup is nil unless a push query looks up the right.
func (b *builder) sides(leftRel, rightRel *pb.Rel) (left, right relation, lookup *planpb.Lookup, err error) {
	if left, err = b.rel(leftRel, allRows); err != nil {
		return left, right, nil, err
	}
	marked := new(planpb.Lookup)
	if inner, ok := unwrap(rightRel, marked); ok {
		misplaced := func(a *planpb.Lookup_Arrival) bool {
			return int(a.Column) >= len(left.Types()) || left.Types()[a.Column] != types.Int64
		}
		if len(marked.Arrivals) == 0 || slices.ContainsFunc(marked.Arrivals, misplaced) {
			return left, right, nil, plan.Malformed("the arrival of a lookup's events is not one of their BIGINT columns")
		}
		if rightRel = inner; b.flow != nil {
			lookup = marked
			defer b.lookUp()()
		}
	}
	right, err = b.rel(rightRel, allRows)
	return left, right, lookup, err
}

// lookUp marks the tables that are read until done is called. So a subtree is shared among the
// readings that are looked up, and among the others, but not between the two.
func (b *builder) lookUp() (done func()) {
	marked, others := b.flow.LookUp(), b.shared
	b.shared = b.lookedUp
	return func() {
		marked()
		b.shared = others
	}
}

func (b *builder) hashJoin(left, right relation, spec join.Hash, lookup *planpb.Lookup) op.Operator {
	if b.flow != nil {
		return b.flow.Join(left.Operator, right.Operator, spec, lookup)
	}
	return join.NewHash(left.Operator, right.Operator, spec)
}

func (b *builder) cross(rel *pb.CrossRel) (relation, error) {
	left, right, lookup, err := b.sides(rel.GetLeft(), rel.GetRight())
	if err != nil {
		return relation{}, err
	}
	return b.measured(b.hashJoin(left, right, join.Hash{Kind: join.Inner}, lookup), "Cross join", left, right), nil
}

var joinKinds = map[pb.JoinRel_JoinType]join.Kind{
	pb.JoinRel_JOIN_TYPE_INNER:       join.Inner,
	pb.JoinRel_JOIN_TYPE_LEFT:        join.Left,
	pb.JoinRel_JOIN_TYPE_RIGHT:       join.Right,
	pb.JoinRel_JOIN_TYPE_OUTER:       join.Full,
	pb.JoinRel_JOIN_TYPE_LEFT_SINGLE: join.Single,
	pb.JoinRel_JOIN_TYPE_LEFT_SEMI:   join.Semi,
	pb.JoinRel_JOIN_TYPE_LEFT_ANTI:   join.Anti,
	pb.JoinRel_JOIN_TYPE_RIGHT_SEMI:  join.RightSemi,
	pb.JoinRel_JOIN_TYPE_RIGHT_ANTI:  join.RightAnti,
	pb.JoinRel_JOIN_TYPE_LEFT_MARK:   join.Mark,
}

func (b *builder) join(rel *pb.JoinRel) (relation, error) {
	kind, built := joinKinds[rel.GetType()]
	if !built {
		return relation{}, sqlerr.Unsupported("the Substrait join type %s", rel.GetType())
	}
	left, right, lookup, err := b.sides(rel.GetLeft(), rel.GetRight())
	if err != nil {
		return relation{}, err
	}
	condition := joinCondition{builder: b, joined: slices.Concat(left.Types(), right.Types()), leftWidth: len(left.Types())}
	spec, err := condition.read(kind, rel.GetExpression())
	if err != nil {
		return relation{}, err
	}
	joined := b.measured(b.hashJoin(left, right, spec, lookup), joinMethod(spec), left, right)
	after, err := b.conditions(rel.GetPostJoinFilter(), joined.Types())
	if err != nil {
		return relation{}, err
	}
	return b.keepWhere(joined, after), nil
}

func joinMethod(spec join.Hash) string {
	switch {
	case len(spec.Keys)+len(spec.TestPairs) > 0:
		return "Hash join"
	case spec.AtMost != nil || spec.AtLeast != nil:
		return "Range join"
	}
	return "Nested-loop join"
}

func (b *builder) asofJoin(rel *pb.ExtensionMultiRel) (relation, error) {
	spec := new(planpb.AsofJoin)
	if err := rel.GetDetail().UnmarshalTo(spec); err != nil {
		return relation{}, plan.Malformed("unreadable ASOF join: %v", err)
	}
	if len(rel.GetInputs()) != 2 {
		return relation{}, plan.Malformed("an ASOF join has %d inputs", len(rel.GetInputs()))
	}
	left, right, lookup, err := b.sides(rel.GetInputs()[0], rel.GetInputs()[1])
	if err != nil {
		return relation{}, err
	}
	if err := checkAsof(spec, left.Types(), right.Types()); err != nil {
		return relation{}, err
	}
	if b.flow != nil {
		return b.measured(b.flow.Asof(left.Operator, right.Operator, spec, lookup), ""), nil
	}
	return b.measured(join.NewAsof(left.Operator, right.Operator, spec), "ASOF join", left, right), nil
}

func checkAsof(spec *planpb.AsofJoin, left, right []types.Type) error {
	lefts, rights := append([]uint32{spec.LeftTime}, spec.LeftKeys...), append([]uint32{spec.RightTime}, spec.RightKeys...)
	if spec.Furthest != nil {
		lefts, rights = append(lefts, *spec.Furthest), append(rights, spec.RightTime)
	}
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
