package optimize

import (
	"slices"

	"freshet/planner/logical"
)

// sinkGrowth is how many times more rows a semi join may have to test for coming before other joins.
const sinkGrowth = 1.5

// sinkSemiJoins moves a semi or anti join down to the one input that its conditions read, unless
// the joins in between leave it fewer rows to test where it is.
func sinkSemiJoins(plan *logical.Plan, env Env) {
	e := newEstimator(env)
	logical.Walk(&plan.Root, func(place *logical.Node) {
		join, ok := (*place).(*logical.Join)
		if !ok || join.Kind != logical.SemiJoin && join.Kind != logical.AntiJoin || env.Lookups && logical.FeedingOf(join) >= logical.Events {
			return
		}
		target := &join.Left
		for next := target; next != nil; next = sideFor(join, *next) {
			target = next
		}
		if target != &join.Left && e.rows(*target) <= sinkGrowth*e.rows(join.Left) {
			*place, join.Left, *target = join.Left, *target, join
			logical.Walk(place, func(place *logical.Node) {
				if len((*place).Inputs()) > 0 {
					delete(e.known, *place)
				}
			})
		}
	})
}

// sideFor returns the side of below, if that is a join, to which a semi join could move.
func sideFor(semi *logical.Join, below logical.Node) *logical.Node {
	join, ok := below.(*logical.Join)
	if !ok {
		return nil
	}
	sides := join.Inputs()
	switch join.Kind {
	case logical.InnerJoin:
	case logical.LeftJoin, logical.SingleJoin, logical.SemiJoin, logical.AntiJoin, logical.MarkJoin:
		sides = sides[:1]
	default:
		return nil
	}
	for _, side := range sides {
		columns := slices.Concat((*side).Columns(), semi.Right.Columns())
		if !slices.ContainsFunc(semi.Conditions, func(condition *logical.Expr) bool { return !movable(condition, columns) }) {
			return side
		}
	}
	return nil
}
