package optimize

import (
	"slices"

	"freshet/planner/logical"
)

// hasLookups reports whether some inputs of a join are events and others tables.
func (g *joinGraph) hasLookups() bool {
	has := func(feeding logical.Feeding) bool {
		return slices.ContainsFunc(g.inputs, func(input logical.Node) bool { return logical.FeedingOf(input) == feeding })
	}
	return g.Lookups && has(logical.Events) && has(logical.Tables)
}

// fromEvents joins one input at a time to the first that has events. Which joins are lookups is
// part of a push query's meaning, so it goes by the written order and by no estimate: an input
// waits only until there is a key to join it by.
func (g *joinGraph) fromEvents(trees []*joinTree) *joinTree {
	at := slices.IndexFunc(trees, func(t *joinTree) bool { return logical.FeedingOf(t.input) == logical.Events })
	joined := trees[at]
	for trees = slices.Delete(trees, at, at+1); len(trees) > 0; trees = slices.Delete(trees, at, at+1) {
		at = max(0, slices.IndexFunc(trees, func(t *joinTree) bool { return g.hashes(joined.inputs, t.inputs) }))
		joined = g.counted(joinTree{left: joined, right: trees[at], inputs: joined.inputs.with(trees[at].inputs)})
	}
	return joined
}
