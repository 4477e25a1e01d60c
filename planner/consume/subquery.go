package consume

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/plan"
	"freshet/planner/logical"
)

// subquery is the boundary between a query and the expression that holds it.
type subquery struct {
	// outside has the fields of the relation whose expression it is.
	outside []*logical.Column
	args    logical.Arguments
}

// comparisons gives each operator, and the one that is true where it is false.
var comparisons = map[pb.Expression_Subquery_SetComparison_ComparisonOp][2]string{
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_EQ: {"equal", "not_equal"},
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_NE: {"not_equal", "equal"},
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_LT: {"lt", "gte"},
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_GT: {"gt", "lte"},
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_LE: {"lte", "gt"},
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_GE: {"gte", "lt"},
}

func (r *reader) subquery(e *pb.Expression_Subquery, in scope) *logical.Expr {
	switch e := e.SubqueryType.(type) {
	case *pb.Expression_Subquery_Scalar_:
		rows, args := r.enclosed(e.Scalar.Input, in)
		if len(rows.Output) != 1 {
			return r.malformed("a scalar subquery has %d fields", len(rows.Output))
		}
		return logical.Scalar(rows, args)
	case *pb.Expression_Subquery_SetPredicate_:
		if e.SetPredicate.PredicateOp != pb.Expression_Subquery_SetPredicate_PREDICATE_OP_EXISTS {
			return r.refuse("the Substrait predicate %s", e.SetPredicate.PredicateOp)
		}
		return logical.Exists(r.enclosed(e.SetPredicate.Tuples, in))
	case *pb.Expression_Subquery_InPredicate_:
		return r.anyRow("equal", r.exprs(e.InPredicate.Needles, in), e.InPredicate.Haystack, in)
	case *pb.Expression_Subquery_SetComparison_:
		return r.setComparison(e.SetComparison, in)
	}
	return r.fail(plan.Refuse(e, "subquery_type", "subquery"))
}

func (r *reader) setComparison(e *pb.Expression_Subquery_SetComparison, in scope) *logical.Expr {
	names, known := comparisons[e.ComparisonOp]
	left := []*logical.Expr{r.expr(e.Left, in)}
	switch {
	case known && e.ReductionOp == pb.Expression_Subquery_SetComparison_REDUCTION_OP_ANY:
		return r.anyRow(names[0], left, e.Right, in)
	case known && e.ReductionOp == pb.Expression_Subquery_SetComparison_REDUCTION_OP_ALL:
		return r.apply("not", r.anyRow(names[1], left, e.Right, in))
	}
	return r.malformed("a comparison with a subquery lacks its operator or its reduction")
}

func (r *reader) anyRow(comparison string, needles []*logical.Expr, haystack *pb.Rel, in scope) *logical.Expr {
	rows, args := r.enclosed(haystack, in)
	for i, needle := range needles {
		if needle.Op != logical.OpConstant {
			needles[i] = args.Pass(needle)
		}
	}
	fields := make([]*logical.Expr, len(rows.Output))
	for i, column := range rows.Output {
		fields[i] = logical.Ref(column)
	}
	return logical.Any(rows, r.compareRows(comparison, needles, fields), args)
}

// enclosed reads a subquery's relation, and returns the values that it takes from outside.
func (r *reader) enclosed(rel *pb.Rel, in scope) (*logical.Plan, logical.Arguments) {
	boundary, recursions := &subquery{outside: in.fields}, r.recursions
	r.enclosing, r.recursions = append(r.enclosing, boundary), nil
	rows := r.rel(rel).plan()
	r.enclosing, r.recursions = r.enclosing[:len(r.enclosing)-1], recursions
	return rows, boundary.args
}

// outerField passes a field in through each boundary that lies between.
func (r *reader) outerField(steps int, field int32) *logical.Expr {
	if steps < 1 || steps > len(r.enclosing) {
		return r.malformed("a reference steps out of %d subqueries, from within %d", steps, len(r.enclosing))
	}
	crossed := r.enclosing[len(r.enclosing)-steps:]
	value := logical.Ref(picked(r, crossed[0].outside, field)[0])
	for _, boundary := range crossed {
		value = boundary.args.Pass(value)
	}
	return value
}
