package consume

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/substrait"
)

// mirrored has the kinds of join that the logical plan has only with the sides swapped.
var mirrored = map[pb.JoinRel_JoinType]logical.JoinKind{
	pb.JoinRel_JOIN_TYPE_RIGHT_SINGLE: logical.SingleJoin,
	pb.JoinRel_JOIN_TYPE_RIGHT_MARK:   logical.MarkJoin,
}

func (r *reader) cross(rel *pb.CrossRel) relation {
	return r.join(&pb.JoinRel{Left: rel.Left, Right: rel.Right, Type: pb.JoinRel_JOIN_TYPE_INNER})
}

func (r *reader) join(rel *pb.JoinRel) relation {
	left, right := r.rel(rel.Left), r.rel(rel.Right)
	out := relation{fields: slices.Concat(left.fields, right.fields)}
	join := new(logical.Join)
	if rel.Expression != nil {
		join.Conditions = r.condition(rel.Expression, scope{fields: out.fields}).Conjuncts(nil)
	}
	var known bool
	if join.Kind, known = mirrored[rel.Type]; known {
		left, right = right, left
	} else if join.Kind, known = substrait.JoinKind(rel.Type); !known {
		r.malformed("a join has no type")
	}
	if r.err != nil {
		return failed()
	}
	out.node, join.Left, join.Right = join, left.node, right.node
	switch join.Kind {
	case logical.SemiJoin, logical.AntiJoin:
		out.fields = left.fields
	case logical.RightSemiJoin, logical.RightAntiJoin:
		out.fields = right.fields
	case logical.MarkJoin:
		join.Mark = &logical.Column{Name: "mark", Type: types.Bool}
		out.fields = append(slices.Clip(left.fields), join.Mark)
		// DataFusion's mark is that of EXISTS, and so never NULL.
		if !r.fromDataFusion() {
			join.Conditions, join.Test = nil, logical.And(join.Conditions...)
		}
	}
	return r.where(out, rel.PostJoinFilter)
}
