// Package optimize rewrites a logical plan into a faster one that gives the same rows.
//
// Each rule lives in the file of its name, leaves a valid plan, and may be left out. No rule
// enables an earlier one, so they run once each, in order.
package optimize

import (
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/planner/logical"
	"freshet/proto/catalogpb"
)

// Env is what rules know besides the plan.
type Env struct {
	Zone *time.Location
	// EstimateRows gives the rough size of a table.
	EstimateRows func(*catalogpb.Table) int64
	// Sample may be nil. Neither is asked of a plan without a join.
	Sample func(*catalogpb.Table) Sample
	// Lookups says that a join of events with tables will be a lookup, so no rule may make or unmake one.
	Lookups bool
	// continuous is that of the whole plan, of which a rule sees one part.
	continuous bool
}

// Sample is what is known of a table's values.
type Sample interface {
	// Distinct guesses how many values the column with an id has.
	Distinct(column uint32) float64
	// Share guesses, if it can, the share of rows that meet a condition on the table's columns and _seq.
	Share(condition *pb.Expression, functions map[uint32]string, zone *time.Location) (share float64, ok bool)
}

// Rule is one rewrite, which changes the plan in place.
type Rule struct {
	Name  string
	Apply func(*logical.Plan, Env)
}

// Rules lists the rules in the order in which they run.
var Rules = []Rule{
	{"fold_constants", foldConstants},
	{"factor_disjunctions", factorDisjunctions},
	{"push_filters", pushFilters},
	{"pick_first_elements", pickFirstElements},
	{"prune_columns", pruneColumns},
	{"sink_semi_joins", sinkSemiJoins},
	{"order_joins", orderJoins},
	{"choose_held_sides", chooseHeldSides},
	{"hash_disjunctions", hashDisjunctions},
	{"compute_join_keys", computeJoinKeys},
	{"choose_indexes", chooseIndexes},
}

// Optimize applies every rule to each part of a plan.
func Optimize(plan *logical.Plan, env Env) {
	env.continuous = plan.Continuous
	for _, part := range plan.Parts() {
		for _, rule := range Rules {
			rule.Apply(part, env)
		}
	}
	pruneShared(plan, env)
}
