package optimize

import "freshet/planner/logical"

// foldConstants computes now what no row and no execution can change.
func foldConstants(plan *logical.Plan, env Env) {
	logical.Walk(&plan.Root, func(place *logical.Node) {
		for _, e := range (*place).Exprs() {
			*e = (*e).Fold(env.Zone)
		}
	})
}
