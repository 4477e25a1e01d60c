package consume

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/planner/logical"
)

type setOperation struct {
	kind logical.SetKind
	all  bool
}

// setOperations gives the operation that joins the primary input to the others, and the one that
// joins those to each other first.
var setOperations = map[pb.SetRel_SetOp]struct{ primary, others setOperation }{
	pb.SetRel_SET_OP_UNION_ALL:                 {unionAll, unionAll},
	pb.SetRel_SET_OP_UNION_DISTINCT:            {setOperation{kind: logical.SetUnion}, unionAll},
	pb.SetRel_SET_OP_MINUS_PRIMARY:             {setOperation{kind: logical.SetExcept}, unionAll},
	pb.SetRel_SET_OP_MINUS_PRIMARY_ALL:         {setOperation{logical.SetExcept, true}, unionAll},
	pb.SetRel_SET_OP_INTERSECTION_PRIMARY:      {intersect, unionAll},
	pb.SetRel_SET_OP_INTERSECTION_MULTISET:     {intersect, intersect},
	pb.SetRel_SET_OP_INTERSECTION_MULTISET_ALL: {intersectAll, intersectAll},
}

var (
	unionAll     = setOperation{logical.SetUnion, true}
	intersect    = setOperation{kind: logical.SetIntersect}
	intersectAll = setOperation{logical.SetIntersect, true}
)

func (r *reader) set(rel *pb.SetRel) relation {
	operation, known := setOperations[rel.Op]
	if !known {
		r.refuse("the Substrait set operation %s", rel.Op)
	}
	if len(rel.Inputs) < 2 {
		r.malformed("a set operation has fewer than two inputs")
	}
	inputs := make([]relation, len(rel.Inputs))
	for i, input := range rel.Inputs {
		if inputs[i] = r.rel(input); len(inputs[i].fields) != len(inputs[0].fields) {
			r.malformed("the inputs of a set operation have %d and %d fields", len(inputs[0].fields), len(inputs[i].fields))
		}
	}
	if r.err != nil {
		return failed()
	}
	plans := r.aligned(inputs)
	if r.err != nil {
		return failed()
	}
	others := plans[1]
	for _, next := range plans[2:] {
		others = logical.SetOperation(operation.others.kind, operation.others.all, others, next)
	}
	result := logical.SetOperation(operation.primary.kind, operation.primary.all, plans[0], others)
	return relation{result.Root, result.Output}
}

// aligned gives the same types to some inputs of one width. Substrait asks that they have them,
// but a type derived here may be wider than the producer's.
func (r *reader) aligned(inputs []relation) []*logical.Plan {
	rows := make([][]*logical.Expr, len(inputs))
	for at := range inputs[0].fields {
		column := make([]*logical.Expr, len(inputs))
		for i, in := range inputs {
			column[i] = logical.Ref(in.fields[at])
		}
		for i, value := range r.unify(column) {
			rows[i] = append(rows[i], value)
		}
	}
	plans := make([]*logical.Plan, len(inputs))
	for i, in := range inputs {
		in.fields = r.columnsFor(&in, rows[i])
		plans[i] = in.plan()
	}
	return plans
}

// reference reads another of the plan's relations, which is evaluated once and sees no outer row.
func (r *reader) reference(ordinal int32) relation {
	part, seen := r.parts[ordinal]
	switch {
	case ordinal < 0 || int(ordinal) >= len(r.plan.Relations):
		r.malformed("a reference names relation %d of %d", ordinal, len(r.plan.Relations))
	case seen && part == nil:
		r.malformed("relation %d refers to itself", ordinal)
	case !seen:
		enclosing := r.enclosing
		r.enclosing, r.parts[ordinal] = nil, nil
		part = r.rel(r.plan.Relations[ordinal].GetRel()).plan()
		r.enclosing, r.parts[ordinal] = enclosing, part
	}
	if r.err != nil {
		return failed()
	}
	node := logical.NewReference(part)
	return relation{node, slices.Clone(node.Output)}
}
