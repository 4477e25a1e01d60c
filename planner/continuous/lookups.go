package continuous

import "freshet/planner/logical"

// MarkLookups finds the joins of events with tables, and leaves the tables on their right. A join
// that keeps the tables' unmatched rows is no lookup, since a later event must take those back.
func MarkLookups(plan *logical.Plan) {
	var sides []*logical.Node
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
				sides = append(sides, &join.Right)
			}
		case *logical.AsofJoin:
			if looksUp(join.Left, join.Right) {
				sides = append(sides, &join.Right)
			}
		}
	})
	for _, side := range sides {
		*side = &logical.Lookup{Unary: logical.Unary{Input: *side}}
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
