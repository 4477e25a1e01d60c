package optimize

import "freshet/planner/logical"

// trivialRows is a size of input that is held at no cost worth avoiding.
const trivialRows = 1024

// chooseHeldSides mirrors each outer, semi or anti join whose right side is the larger.
func chooseHeldSides(plan *logical.Plan, env Env) {
	e := newEstimator(env)
	logical.Walk(&plan.Root, func(place *logical.Node) {
		if join, ok := (*place).(*logical.Join); ok && join.Kind != logical.InnerJoin && e.rows(join.Right) > max(trivialRows, e.rows(join.Left)) {
			join.Mirror()
		}
	})
}
