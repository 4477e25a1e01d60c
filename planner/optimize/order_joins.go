package optimize

import (
	"cmp"
	"slices"

	"freshet/planner/logical"
)

// orderJoins reorders each cluster of inner joins. The largest input streams past the others,
// which are held in memory; and no input is paired with every row while an equality could bring
// in another first.
func orderJoins(plan *logical.Plan, env Env) { reorder(&plan.Root, env) }

type joinInput struct {
	node logical.Node
	rows float64
}

// cluster is the inputs and conditions of adjacent inner joins.
type cluster struct {
	inputs     []joinInput
	conditions []*logical.Expr
}

func reorder(place *logical.Node, env Env) {
	if !isReorderable(*place) {
		for _, input := range (*place).Inputs() {
			reorder(input, env)
		}
		return
	}
	var c cluster
	c.gather(*place, env)
	slices.SortStableFunc(c.inputs, func(a, b joinInput) int { return cmp.Compare(b.rows, a.rows) })
	joined, waiting := c.inputs[0].node, c.inputs[1:]
	for len(waiting) > 0 {
		next := c.pick(joined, waiting)
		join := &logical.Join{Binary: logical.Binary{Left: joined, Right: waiting[next].node}}
		join.Conditions = take(&c.conditions, join.Columns())
		joined, waiting = join, slices.Delete(waiting, next, next+1)
	}
	*place = joined
}

func isReorderable(node logical.Node) bool {
	join, ok := node.(*logical.Join)
	return ok && join.Kind == logical.InnerJoin && !slices.ContainsFunc(join.Conditions, (*logical.Expr).IsVolatile)
}

func (c *cluster) gather(node logical.Node, env Env) {
	if !isReorderable(node) {
		reorder(&node, env)
		c.inputs = append(c.inputs, joinInput{node, estimate(node, env)})
		return
	}
	join := node.(*logical.Join)
	c.gather(join.Left, env)
	c.gather(join.Right, env)
	c.conditions = append(c.conditions, join.Conditions...)
}

// pick returns the smallest waiting input that an equality ties to what is joined, or else the smallest.
func (c *cluster) pick(joined logical.Node, waiting []joinInput) int {
	joinedColumns := joined.Columns()
	for i, input := range slices.Backward(waiting) {
		columns := input.node.Columns()
		if slices.ContainsFunc(c.conditions, func(condition *logical.Expr) bool {
			_, _, _, ok := condition.Sides(joinedColumns, columns)
			return ok && condition.Calls("equal")
		}) {
			return i
		}
	}
	return len(waiting) - 1
}
