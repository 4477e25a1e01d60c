package substrait

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/planner/logical"
	"freshet/proto/planpb"
)

var joinTypes = [...]pb.JoinRel_JoinType{
	logical.InnerJoin:     pb.JoinRel_JOIN_TYPE_INNER,
	logical.LeftJoin:      pb.JoinRel_JOIN_TYPE_LEFT,
	logical.RightJoin:     pb.JoinRel_JOIN_TYPE_RIGHT,
	logical.FullJoin:      pb.JoinRel_JOIN_TYPE_OUTER,
	logical.SingleJoin:    pb.JoinRel_JOIN_TYPE_LEFT_SINGLE,
	logical.SemiJoin:      pb.JoinRel_JOIN_TYPE_LEFT_SEMI,
	logical.AntiJoin:      pb.JoinRel_JOIN_TYPE_LEFT_ANTI,
	logical.RightSemiJoin: pb.JoinRel_JOIN_TYPE_RIGHT_SEMI,
	logical.RightAntiJoin: pb.JoinRel_JOIN_TYPE_RIGHT_ANTI,
	logical.MarkJoin:      pb.JoinRel_JOIN_TYPE_LEFT_MARK,
}

// JoinKind returns the kind of join that is written as a type, if there is one.
func JoinKind(t pb.JoinRel_JoinType) (logical.JoinKind, bool) {
	at := slices.Index(joinTypes[:], t)
	return logical.JoinKind(at), at >= 0
}

func (w *Writer) sides(join logical.Binary) (left, right *pb.Rel) {
	if lookup, ok := join.Right.(*logical.Lookup); ok {
		detail := new(planpb.Lookup)
		for _, arrival := range lookup.Arrivals {
			detail.Arrivals = append(detail.Arrivals, &planpb.Lookup_Arrival{Column: fieldOf(arrival.Column, join.Left), TableId: arrival.Table.Id})
		}
		return w.rel(join.Left), w.extended(lookup.Input, detail)
	}
	return w.rel(join.Left), w.rel(join.Right)
}

func (w *Writer) join(join *logical.Join) *pb.Rel {
	left, right := w.sides(join.Binary)
	if join.Kind == logical.InnerJoin && len(join.Conditions) == 0 {
		return &pb.Rel{RelType: &pb.Rel_Cross{Cross: &pb.CrossRel{Left: left, Right: right}}}
	}
	condition := w.Expr(joinCondition(join), join.Binary.Columns())
	return &pb.Rel{RelType: &pb.Rel_Join{Join: &pb.JoinRel{Left: left, Right: right, Type: joinTypes[join.Kind], Expression: condition}}}
}

// joinCondition is a join's one expression. Substrait makes a mark NULL wherever that is NULL, so
// all but the test are kept from being so.
func joinCondition(join *logical.Join) *logical.Expr {
	if join.Kind != logical.MarkJoin {
		return logical.And(join.Conditions...)
	}
	var parts []*logical.Expr
	for _, condition := range join.Conditions {
		parts = append(parts, logical.Builtin("coalesce", condition, logical.Bool(false)))
	}
	if join.Test != nil {
		parts = append(parts, join.Test)
	}
	return logical.And(parts...)
}

func (w *Writer) asofJoin(join *logical.AsofJoin) *pb.ExtensionMultiRel {
	left, right := join.Left.Columns(), join.Right.Columns()
	detail := &planpb.AsofJoin{
		LeftKeys: positions[uint32](join.LeftKeys, left), RightKeys: positions[uint32](join.RightKeys, right),
		LeftTime: uint32(position(join.LeftTime, left)), RightTime: uint32(position(join.RightTime, right)),
		Comparison: join.Comparison, KeepUnmatched: join.Kind == logical.LeftJoin,
	}
	if join.RightSeq != nil {
		detail.RightSeq = new(uint32(position(join.RightSeq, right)))
	}
	if join.Furthest != nil {
		detail.Furthest = new(uint32(position(join.Furthest, left)))
	}
	probes, matches := w.sides(join.Binary)
	return &pb.ExtensionMultiRel{Inputs: []*pb.Rel{probes, matches}, Detail: pack(detail)}
}
