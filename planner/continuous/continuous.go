// Package continuous turns the logical plan of a query into that of a push query or a view.
//
// Whatever makes such a plan differ from a batch query's is a node of it: lookups, the dropping of
// late rows, the holding of windows, and comparisons with the clock. So a stored plan needs no
// settings beside it, and EXPLAIN prints what the executor obeys.
//
// Every function here takes a plan that has no subqueries left.
package continuous

import (
	"slices"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/statement"
)

// walk visits the nodes of a plan and of those that it uses, inputs first.
func walk(plan *logical.Plan, visit func(place *logical.Node)) {
	for _, part := range plan.Parts() {
		logical.Walk(&part.Root, visit)
	}
}

// maxNodes bounds a plan with each shared part counted once for each use, as a step reads it.
const maxNodes = 20_000

// CheckSize refuses a plan whose steps would take time out of all proportion to its text.
func CheckSize(plan *logical.Plan) error {
	sizes := map[*logical.Plan]int{}
	for _, part := range plan.Parts() {
		logical.Walk(&part.Root, func(place *logical.Node) {
			sizes[part]++
			if reference, ok := (*place).(*logical.Reference); ok {
				sizes[part] += sizes[reference.Plan]
			}
		})
		if sizes[part] > maxNodes {
			return sqlerr.New(sqlerr.TooComplex, "a push query or a materialized view may have at most %d operators, counting a WITH query for each use", maxNodes)
		}
	}
	return nil
}

// StartsNow reports whether a push query skips the present result unless it is told otherwise.
func StartsNow(plan *logical.Plan) bool {
	windowed := false
	walk(plan, func(place *logical.Node) {
		_, is := (*place).(*logical.EventWindow)
		windowed = windowed || is
	})
	return windowed || listsEvents(plan.Root)
}

// listsEvents reports whether a node has rows for single events of a stream.
func listsEvents(node logical.Node) bool {
	inputs := node.Inputs()
	switch node := node.(type) {
	case *logical.Scan:
		return node.Table.Stream
	case *logical.Reference:
		return listsEvents(node.Plan.Root)
	case *logical.Aggregate, *logical.GroupingSets, *logical.Limit:
		return false
	case *logical.Window:
		if node.DistinctOn {
			return false
		}
	case *logical.Join:
		if keepsLeftRows(node.Kind) {
			inputs = inputs[:1]
		}
	}
	return slices.ContainsFunc(inputs, func(input *logical.Node) bool { return listsEvents(*input) })
}

// CheckResumable fails unless a feed can go on from a cursor, with no state but the table's.
func CheckResumable(plan *logical.Plan) error {
	node := plan.Root
	for !logical.HasExpr(node, readsClock) {
		switch n := node.(type) {
		case *logical.Filter, *logical.Compute:
			node = *n.Inputs()[0]
			continue
		case *logical.Scan:
			if statement.IsUnstored(n.Table.Schema) {
				return sqlerr.Unsupported("resuming a push query on a system table from a cursor").WithHint("subscribe FROM START")
			}
			if key := storedKey(n); key != nil && !logical.Covers(plan.Output, key) {
				return sqlerr.New(sqlerr.InvalidColumnRef, "a feed of %q that resumes from a cursor must select its whole key", n.Table.Name)
			}
			return nil
		}
		break
	}
	return sqlerr.Unsupported("resuming from a cursor a push query that does more than filter and project one table").
		WithHint("store the result with CREATE MATERIALIZED VIEW or CREATE STREAM ... AS, and subscribe to that")
}
