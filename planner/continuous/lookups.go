package continuous

import (
	"maps"

	"freshet/planner/logical"
)

// MarkLookups finds the joins of events with tables, and leaves the tables on their right. A join
// that keeps the tables' unmatched rows is no lookup, since a later event must take those back.
// Nor is one whose old rows something reads again: they would meet the table of a later time, and
// differ from those that were sent.
func MarkLookups(plan *logical.Plan) {
	sides, reread := map[logical.Node]*logical.Node{}, map[logical.Node]bool{}
	looksUp := func(left, right logical.Node) bool {
		return logical.FeedingOf(left) == logical.Events && logical.FeedingOf(right) == logical.Tables
	}
	walk(plan, func(place *logical.Node) {
		switch join := (*place).(type) {
		case *logical.Join:
			if looksUp(join.Right, join.Left) && logical.FeedingOf(join) == logical.Events {
				join.Mirror()
			}
			if join.Kind.FollowsLeft() && looksUp(join.Left, join.Right) {
				sides[join] = &join.Right
			}
		case *logical.AsofJoin:
			if looksUp(join.Left, join.Right) {
				sides[join] = &join.Right
			}
		}
		if sides[*place] == nil && revisesOldRows(*place) {
			noteReread(*place, reread)
		}
	})
	maps.DeleteFunc(sides, func(join logical.Node, _ *logical.Node) bool { return reread[join] })
	for _, side := range sides {
		*side = &logical.Lookup{Unary: logical.Unary{Input: *side}}
	}
}

// revisesOldRows reports whether new rows can make a node take back what it gave for old ones.
func revisesOldRows(node logical.Node) bool {
	switch node := node.(type) {
	case *logical.Window, *logical.Limit, *logical.GapFill, *logical.AsofJoin, *logical.Clocked:
		return true
	case *logical.Join:
		return node.Kind != logical.InnerJoin && logical.FeedingOf(node.Right) != logical.Constants
	}
	return false
}

// noteReread marks a node and those that its rows come through. An aggregate keeps its own.
func noteReread(node logical.Node, reread map[logical.Node]bool) {
	if _, keeps := node.(*logical.Aggregate); keeps || reread[node] {
		return
	}
	reread[node] = true
	if reference, ok := node.(*logical.Reference); ok {
		noteReread(reference.Plan.Root, reread)
	}
	for _, input := range node.Inputs() {
		noteReread(*input, reread)
	}
}

// RelaxSingleJoins makes a left join of each single join whose right side cannot have two rows.
// The optimizer can then move conditions on a scalar subquery's value into the join.
func RelaxSingleJoins(plan *logical.Plan) {
	walk(plan, func(place *logical.Node) {
		if join, ok := (*place).(*logical.Join); ok && join.Kind == logical.SingleJoin {
			for _, k := range keysOf(join.Right) {
				if len(k) == 0 {
					join.Kind = logical.LeftJoin
				}
			}
		}
	})
}
