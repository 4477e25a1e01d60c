package continuous

import (
	"slices"

	"freshet/planner/logical"
	"freshet/planner/statement"
)

// MarkLookups finds the joins of events with tables, and leaves the tables on their right. A join
// that keeps the tables' unmatched rows is no lookup, since a later event must take those back.
func MarkLookups(plan *logical.Plan) {
	looksUp := func(left, right logical.Node) bool {
		return logical.FeedingOf(left) == logical.Events && logical.FeedingOf(right) == logical.Tables
	}
	mark := func(join *logical.Binary) {
		if !looksUp(join.Left, join.Right) {
			return
		}
		if arrival := arrivalOf(&join.Left); arrival != nil {
			join.Right = &logical.Lookup{Unary: logical.Unary{Input: join.Right}, Arrival: arrival}
		}
	}
	walk(plan, func(place *logical.Node) {
		switch join := (*place).(type) {
		case *logical.Join:
			if looksUp(join.Right, join.Left) && logical.FeedingOf(join) == logical.Events {
				join.Mirror()
			}
			if join.Kind.FollowsLeft() {
				mark(&join.Binary)
			}
		case *logical.AsofJoin:
			mark(&join.Binary)
		}
	})
}

// arrivalOf makes a tree give the column that tells when each of its rows arrived. It returns nil
// if some do not come from stored rows.
func arrivalOf(place *logical.Node) *logical.Column {
	switch node := (*place).(type) {
	case *logical.Scan:
		if statement.HasNoStorage(node.Table) {
			return nil
		}
		node.Output = including(node.Output, node.Seq())
		return node.Seq()
	case *logical.Reference:
		return referencedArrival(node)
	case *logical.Union:
		arrivals := make([]*logical.Column, len(node.Branches))
		for i := range node.Branches {
			arrivals[i] = arrivalOf(&node.Branches[i].Input)
		}
		return unite(node, arrivals)
	case *logical.Join, *logical.AsofJoin:
		return joinedArrival(place)
	case *logical.Filter, *logical.Compute, *logical.Expand, *logical.Sort, *logical.Admission, *logical.Gate, *logical.Clocked:
		return arrivalOf(node.Inputs()[0])
	}
	return nil
}

func including(columns []*logical.Column, column *logical.Column) []*logical.Column {
	if slices.Contains(columns, column) {
		return columns
	}
	return append(slices.Clip(columns), column)
}

func referencedArrival(reference *logical.Reference) *logical.Column {
	source := arrivalOf(&reference.Plan.Root)
	if source == nil {
		return nil
	}
	if reference.Plan.Output = including(reference.Plan.Output, source); !slices.Contains(reference.Source, source) {
		reference.Source, reference.Output = including(reference.Source, source), slices.Concat(reference.Output, logical.Like([]*logical.Column{source}))
	}
	return reference.Output[slices.Index(reference.Source, source)]
}

// joinedArrival is the later of those of the events that a row shows.
func joinedArrival(place *logical.Node) *logical.Column {
	join := *place
	var shown []*logical.Expr
	for _, side := range join.Inputs() {
		if logical.FeedingOf(*side) != logical.Events {
			continue
		}
		arrival := arrivalOf(side)
		if arrival == nil {
			return nil
		}
		if slices.Contains(join.Columns(), arrival) {
			shown = append(shown, logical.Ref(arrival))
		}
	}
	if len(shown) == 0 {
		return nil
	}
	if len(shown) == 1 {
		return shown[0].Column
	}
	var later logical.Compute
	arrival := later.Column(logical.Builtin("greatest", shown...))
	*place = later.Over(join)
	return arrival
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
