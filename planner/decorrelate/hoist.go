package decorrelate

import (
	"slices"

	"freshet/planner/logical"
)

// hoist joins to input the subqueries in some expressions, and makes those read the results.
func (r *rewriter) hoist(input logical.Node, places []**logical.Expr) logical.Node {
	return r.hoistWithin(input, places, input.Columns())
}

// hoistWithin is hoist for the subqueries that need no more than some columns of input.
func (r *rewriter) hoistWithin(input logical.Node, places []**logical.Expr, columns []*logical.Column) logical.Node {
	h := hoister{rewriter: r, input: input, columns: columns, uses: map[*logical.Subquery]int{}, values: map[*logical.Subquery]*logical.Expr{}}
	for _, place := range places {
		(*place).Find(func(part *logical.Expr) bool {
			h.uses[part.Subquery]++
			return false
		})
	}
	for _, place := range places {
		*place = h.expr(*place, nil)
	}
	return h.input
}

type hoister struct {
	*rewriter
	input   logical.Node
	columns []*logical.Column
	// A subquery comes more than once as the subject of BETWEEN or CASE.
	uses   map[*logical.Subquery]int
	values map[*logical.Subquery]*logical.Expr
}

// expr rewrites an expression that is evaluated only where every guard is true. A subquery in a
// branch that a row does not take must raise no error for that row.
func (h *hoister) expr(e *logical.Expr, guards []*logical.Expr) *logical.Expr {
	if value, ok := h.values[e.Subquery]; ok {
		return value
	}
	inner, position := slices.Clip(guards), -1
	rewritten := e.MapArgs(func(arg *logical.Expr) *logical.Expr {
		position++
		arg = h.expr(arg, inner)
		switch {
		case e.Calls("coalesce"):
			inner = append(inner, logical.Builtin("is_null", arg))
		case e.Op != logical.OpCase || position == len(e.Args)-1:
		case position%2 == 0:
			inner = append(inner, arg)
		default:
			inner[len(inner)-1] = logical.Builtin("is_not_true", inner[len(inner)-1])
		}
		return arg
	})
	if !e.NeedsJoin() || !e.Within(h.columns) || h.err != nil {
		return rewritten
	}
	h.claim(e.Subquery)
	d := h.newDependent(h.input, rewritten.Args, h.guard(e.Subquery, guards))
	if e.Subquery.Kind == logical.ScalarSubquery {
		h.input, h.values[e.Subquery] = d.scalar(e.Subquery.Plan)
	} else {
		join := d.match(logical.MarkJoin, e.Subquery)
		h.input, h.values[e.Subquery] = join, logical.Ref(join.Mark)
	}
	return h.values[e.Subquery]
}

// guard returns a condition that holds wherever a subquery's value is needed, or nil.
func (h *hoister) guard(subquery *logical.Subquery, guards []*logical.Expr) *logical.Expr {
	if len(guards) == 0 || h.uses[subquery] > 1 {
		return nil
	}
	// CASE, unlike AND, spares a later guard from the rows where an earlier one is NULL.
	var clauses []*logical.Expr
	for _, guard := range guards {
		clauses = append(clauses, logical.Builtin("is_not_true", guard), logical.Bool(false))
	}
	all := logical.Case(append(clauses, logical.Bool(true))...)
	if all.IsVolatile() || needsJoin(all) || !all.Within(h.input.Columns()) {
		return nil
	}
	return all
}
