// Package optimize rewrites a logical plan into a faster one that gives the same rows.
//
// Each rule lives in the file of its name, leaves a valid plan, and may be left out. No rule
// enables an earlier one, so they run once each, in order.
package optimize

import (
	"time"

	"freshet/planner/logical"
	"freshet/proto/catalogpb"
)

// Env is what rules know besides the plan.
type Env struct {
	Zone *time.Location
	// EstimateRows gives the rough size of a table.
	EstimateRows func(*catalogpb.Table) int64
}

// Rule is one rewrite, which changes the plan in place.
type Rule struct {
	Name  string
	Apply func(*logical.Plan, Env)
}

// Rules lists the rules in the order in which they run.
var Rules = []Rule{
	{"fold_constants", foldConstants},
	{"push_filters", pushFilters},
	{"order_joins", orderJoins},
	{"compute_join_keys", computeJoinKeys},
	{"choose_indexes", chooseIndexes},
	{"prune_columns", pruneColumns},
}

// Optimize applies every rule to each part of a plan.
func Optimize(plan *logical.Plan, env Env) {
	for _, part := range plan.Parts() {
		for _, rule := range Rules {
			rule.Apply(part, env)
		}
	}
	pruneShared(plan, env)
}
