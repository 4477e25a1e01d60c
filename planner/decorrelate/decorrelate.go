// Package decorrelate replaces subqueries and LATERAL with joins, so that none runs once per row.
//
// It works from the outside in. A subquery's Outer values are all gone before those nested in it
// are looked at, so each step deals with one level of correlation. There are two ways to be rid of
// them: pull.go lifts the correlated conditions up into the join, and where that cannot be done
// domain.go evaluates the subquery for all distinct arguments at once.
package decorrelate

import (
	"slices"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
)

// Plan rewrites a plan and those that it uses.
func Plan(plan *logical.Plan) error {
	var r rewriter
	r.plan(plan)
	return r.err
}

// Wholly is Plan for a push query, which has no constant of the execution: it leaves no subquery.
func Wholly(plan *logical.Plan) error {
	r := rewriter{wholly: true}
	r.plan(plan)
	return r.err
}

// askForJoins marks a node's subqueries that have no arguments. A single join finds a second row
// by itself, so their limit of two rows goes.
func askForJoins(node logical.Node) {
	logical.HasExpr(node, func(e *logical.Expr) bool {
		return e.Find(func(part *logical.Expr) bool {
			if part.Op == logical.OpSubquery && !part.NeedsJoin() {
				part.Subquery.Joined = true
				if limit, ok := part.Subquery.Plan.Root.(*logical.Limit); ok && limit.Count.Equal(logical.Int64(2)) {
					part.Subquery.Plan.Root = limit.Input
				}
			}
			return false
		}) != nil
	})
}

// rewriter keeps its first error, after which the plan is of no use.
type rewriter struct {
	wholly bool
	done   []*logical.Plan
	// joined has the subqueries whose trees are in use. A tree can be in only one place.
	joined []*logical.Subquery
	err    error
}

func (r *rewriter) refuse(what string) {
	if r.err == nil {
		r.err = sqlerr.Unsupported("%s", what)
	}
}

func (r *rewriter) plan(plan *logical.Plan) {
	if !slices.Contains(r.done, plan) {
		r.done = append(r.done, plan)
		r.tree(&plan.Root)
	}
}

func (r *rewriter) tree(place *logical.Node) {
	for r.err == nil && r.isDependent(*place) {
		*place = r.node(*place)
	}
	if r.err != nil {
		return
	}
	logical.EachPart(*place, r.plan)
	for _, input := range (*place).Inputs() {
		r.tree(input)
	}
}

func (r *rewriter) isDependent(node logical.Node) bool {
	if r.wholly {
		askForJoins(node)
	}
	_, lateral := node.(*logical.Lateral)
	return lateral || logical.HasExpr(node, needsJoin)
}

func needsJoin(e *logical.Expr) bool { return e.Find((*logical.Expr).NeedsJoin) != nil }

func (r *rewriter) node(node logical.Node) logical.Node {
	switch node := node.(type) {
	case *logical.Lateral:
		return r.newDependent(node.Input, node.Args, nil).lateral(node.Kind, withoutOuterCells(node.Right))
	case *logical.Filter:
		return r.filter(node)
	case *logical.Compute:
		node.Input = r.hoistInOrder(node.Input, node.Exprs())
	case *logical.Join:
		return r.join(node)
	case *logical.Values:
		return computeCells(node, needsJoin)
	default:
		r.refuse("a correlated subquery, IN or ANY in a value that must be the same for every row")
	}
	return node
}

// hoistInOrder is hoist for a select list, which is computed after ORDER BY. A join keeps no order,
// so the rows are sorted after it.
func (r *rewriter) hoistInOrder(input logical.Node, places []**logical.Expr) logical.Node {
	sorted := input
	if limit, ok := input.(*logical.Limit); ok {
		sorted = limit.Input
	}
	sort, ok := sorted.(*logical.Sort)
	if !ok {
		return r.hoist(input, places)
	}
	if sorted == input {
		input = sort.Input
	}
	return &logical.Sort{Unary: logical.Unary{Input: r.hoist(input, places)}, Keys: sort.Keys}
}

// filter applies the conditions that need no join first, so that the others see fewer rows.
func (r *rewriter) filter(node *logical.Filter) logical.Node {
	var plain, dependent, rest []*logical.Expr
	for _, condition := range logical.And(node.Conditions...).Conjuncts(nil) {
		if needsJoin(condition) {
			dependent = append(dependent, condition)
		} else {
			plain = append(plain, condition)
		}
	}
	input := logical.Where(node.Input, plain)
	for _, condition := range dependent {
		kind, subquery := logical.SemiJoin, condition
		if condition.Calls("not") && condition.Args[0].Op == logical.OpSubquery && condition.Args[0].Subquery.Kind == logical.ExistsSubquery {
			kind, subquery = logical.AntiJoin, condition.Args[0]
		}
		if subquery.Op != logical.OpSubquery || subquery.Subquery.Kind == logical.ScalarSubquery || slices.ContainsFunc(subquery.Args, needsJoin) {
			rest = append(rest, condition)
			continue
		}
		r.claim(subquery.Subquery)
		input = r.newDependent(input, subquery.Args, nil).match(kind, subquery.Subquery)
	}
	filter := &logical.Filter{Conditions: rest}
	return logical.Where(r.hoist(input, filter.Exprs()), filter.Conditions)
}

// join deals with subqueries in ON.
func (r *rewriter) join(join *logical.Join) logical.Node {
	if join.Kind == logical.InnerJoin {
		filter := logical.Where(join, join.Conditions)
		join.Conditions = nil
		return filter
	}
	for _, side := range join.Inputs() {
		*side = r.hoistWithin(*side, join.Exprs(), (*side).Columns())
	}
	if !logical.HasExpr(join, needsJoin) {
		return join
	}
	if join.Kind == logical.RightJoin {
		join.Mirror()
	}
	if join.Kind != logical.LeftJoin {
		r.refuse("a subquery that reads both sides of a FULL JOIN in its ON")
	}
	return logical.NewLateral(join, nil)
}

func (r *rewriter) claim(subquery *logical.Subquery) {
	if slices.Contains(r.joined, subquery) {
		r.refuse("using one subquery's value in several clauses")
	}
	r.joined = append(r.joined, subquery)
}

// withoutOuterCells moves the Outer values in VALUES lists to where a join can supply them.
func withoutOuterCells(root logical.Node) logical.Node {
	logical.Walk(&root, func(place *logical.Node) {
		if values, ok := (*place).(*logical.Values); ok && logical.ReadsOuter(values) {
			*place = computeCells(values, isCorrelated)
		}
	})
	return root
}

// computeCells restates a VALUES list with the chosen cells computed above it, by row number.
func computeCells(values *logical.Values, chosen func(*logical.Expr) bool) logical.Node {
	if values.Rows == 1 {
		return &logical.Compute{Unary: logical.Unary{Input: &logical.Values{Rows: 1}}, Added: values.Output, Values: values.Cells}
	}
	number := &logical.Column{Name: "row", Type: types.Int64}
	plain := &logical.Values{Output: append(logical.Like(values.Output), number), Rows: values.Rows}
	choices := make([][]*logical.Expr, len(values.Output))
	for at, cell := range values.Cells {
		row, column := logical.Int64(int64(at/len(choices))), at%len(choices)
		if chosen(cell) {
			choices[column] = append(choices[column], logical.Builtin("equal", logical.Ref(number), row), cell)
			cell = logical.Null(cell.Type)
		}
		if plain.Cells = append(plain.Cells, cell); column == len(choices)-1 {
			plain.Cells = append(plain.Cells, row)
		}
	}
	compute := &logical.Compute{Unary: logical.Unary{Input: plain}, Added: values.Output}
	for column, choice := range choices {
		value := logical.Ref(plain.Output[column])
		if len(choice) > 0 {
			value = logical.Case(append(choice, value)...)
		}
		compute.Values = append(compute.Values, value)
	}
	return compute
}
