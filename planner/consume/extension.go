package consume

import (
	"maps"
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/proto/planpb"
)

// extension reads one of the relations that Freshet adds to Substrait.
func (r *reader) extension(packed *anypb.Any, inputs ...*pb.Rel) relation {
	if detail, err := packed.UnmarshalNew(); err == nil {
		switch detail := detail.(type) {
		case *planpb.AsofJoin:
			if len(inputs) == 2 {
				return r.asofJoin(detail, r.rel(inputs[0]), r.rel(inputs[1]))
			}
		case *planpb.Expand:
			if len(inputs) == 1 {
				return r.expand(detail, r.rel(inputs[0]))
			}
		case *planpb.Recursion:
			if len(inputs) == 2 {
				return r.recursion(detail, r.rel(inputs[0]), inputs[1])
			}
		case *planpb.GapFill:
			if len(inputs) == 2 {
				return r.gapFill(detail, r.rel(inputs[0]), r.rel(inputs[1]))
			}
		case *planpb.EventWindow:
			if len(inputs) == 1 {
				return r.eventWindow(detail, r.rel(inputs[0]))
			}
		case *planpb.Working:
			if len(inputs) == 0 {
				return r.working(detail)
			}
		}
	}
	r.refuse("the Substrait extension relation %q with %d inputs", packed.GetTypeUrl(), len(inputs))
	return failed()
}

func sameTypes(a, b []*logical.Column) bool {
	return slices.EqualFunc(a, b, func(x, y *logical.Column) bool { return x.Type == y.Type })
}

func (r *reader) asofJoin(detail *planpb.AsofJoin, left, right relation) relation {
	leftSide := picked(r, left.fields, append(detail.LeftKeys, detail.LeftTime)...)
	rightSide := picked(r, right.fields, append(detail.RightKeys, detail.RightTime)...)
	if !sameTypes(leftSide, rightSide) || planpb.AsofJoin_Comparison_name[int32(detail.Comparison)] == "" {
		r.malformed("an ASOF join does not compare fields of equal types")
		return failed()
	}
	keys := len(detail.LeftKeys)
	join := &logical.AsofJoin{
		Binary:   logical.Binary{Left: left.node, Right: right.node},
		LeftKeys: leftSide[:keys:keys], RightKeys: rightSide[:keys:keys], LeftTime: leftSide[keys], RightTime: rightSide[keys],
		Comparison: detail.Comparison,
	}
	if detail.KeepUnmatched {
		join.Kind = logical.LeftJoin
	}
	if detail.RightSeq != nil {
		if join.RightSeq = picked(r, right.fields, *detail.RightSeq)[0]; join.RightSeq.Type != types.Int64 {
			r.malformed("an ASOF join settles ties by a field of the type %s", join.RightSeq.Type)
		}
	}
	if detail.Furthest != nil {
		if join.Furthest = picked(r, left.fields, *detail.Furthest)[0]; join.Furthest.Type != join.RightTime.Type {
			r.malformed("an ASOF join bounds its times by a field of the type %s", join.Furthest.Type)
		}
	}
	return relation{join, slices.Concat(left.fields, right.fields)}
}

func (r *reader) expand(detail *planpb.Expand, in relation) relation {
	if !r.fits(len(detail.Calls), "table functions") {
		return failed()
	}
	calls := make([]*logical.Expr, len(detail.Calls))
	for i, call := range detail.Calls {
		switch args := picked(r, in.fields, call.Args...); {
		case len(args) == 1 && args[0].Type.IsArray():
			calls[i] = logical.Unnest(logical.Ref(args[0]))
		case len(args) == 3:
			calls[i] = logical.Series(logical.Ref(args[0]), logical.Ref(args[1]), logical.Ref(args[2]))
		default:
			r.malformed("a table function takes neither an array nor the bounds and step of a series")
			return failed()
		}
	}
	node := logical.NewExpand(in.node, calls)
	if detail.Ordinal {
		node.Ordinal = &logical.Column{Type: types.Int64}
	}
	return relation{node, slices.Concat(in.fields, node.Columns()[len(node.Input.Columns()):])}
}

func (r *reader) recursion(detail *planpb.Recursion, start relation, rel *pb.Rel) relation {
	node := &logical.Recursion{Union: logical.Union{Output: logical.Like(start.fields)}, Distinct: detail.Distinct}
	outer := r.recursions
	r.recursions = map[uint32]*logical.Recursion{}
	maps.Copy(r.recursions, outer)
	r.recursions[detail.Id] = node
	step := r.rel(rel)
	r.recursions = outer
	if !sameTypes(start.fields, step.fields) {
		r.malformed("the inputs of a recursion have different types")
	}
	node.Branches = []logical.Branch{{Input: start.node, Source: slices.Clone(start.fields)}, {Input: step.node, Source: slices.Clone(step.fields)}}
	return relation{node, slices.Clone(node.Output)}
}

func (r *reader) working(detail *planpb.Working) relation {
	recursion := r.recursions[detail.Recursion]
	if recursion == nil {
		r.malformed("the working rows of recursion %d are read outside its second input", detail.Recursion)
		return failed()
	}
	node := &logical.Working{Of: recursion, Output: logical.Like(recursion.Output)}
	return relation{node, slices.Clone(node.Output)}
}
