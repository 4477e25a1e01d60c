package continuous

import (
	"slices"

	"freshet/internal/types"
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
		if arrivals := arrivalsOf(&join.Left); arrivals != nil {
			join.Right = &logical.Lookup{Unary: logical.Unary{Input: join.Right}, Arrivals: arrivals}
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

// arrivalsOf makes a tree give the columns that tell when each of its rows arrived. It returns nil
// if some do not come from stored rows.
func arrivalsOf(place *logical.Node) []logical.Arrival {
	switch node := (*place).(type) {
	case *logical.Scan:
		if statement.HasNoStorage(node.Table) {
			return nil
		}
		node.Output = including(node.Output, node.Seq())
		return []logical.Arrival{{Column: node.Seq(), Table: node.Table}}
	case *logical.Reference:
		return referencedArrivals(node)
	case *logical.Union:
		return unitedArrivals(node)
	case *logical.Join, *logical.AsofJoin:
		return joinedArrivals(place)
	case *logical.Filter, *logical.Compute, *logical.Expand, *logical.Sort, *logical.Admission, *logical.Gate, *logical.Clocked:
		return arrivalsOf(node.Inputs()[0])
	}
	return nil
}

// inStepWith returns the test for the arrivals that can be compared with one. A stored result is
// read at a commit of its own, so its rows may be seen before others that have a lower _seq.
func inStepWith(a logical.Arrival) func(logical.Arrival) bool {
	return func(b logical.Arrival) bool {
		return a.Table.Id == b.Table.Id || a.Table.Derivation == nil && b.Table.Derivation == nil
	}
}

func including(columns []*logical.Column, column *logical.Column) []*logical.Column {
	if slices.Contains(columns, column) {
		return columns
	}
	return append(slices.Clip(columns), column)
}

func referencedArrivals(reference *logical.Reference) []logical.Arrival {
	arrivals := arrivalsOf(&reference.Plan.Root)
	for i, arrival := range arrivals {
		source := arrival.Column
		if reference.Plan.Output = including(reference.Plan.Output, source); !slices.Contains(reference.Source, source) {
			reference.Source, reference.Output = including(reference.Source, source), slices.Concat(reference.Output, logical.Like([]*logical.Column{source}))
		}
		arrivals[i].Column = reference.Output[slices.Index(reference.Source, source)]
	}
	return arrivals
}

// unitedArrivals are NULL in the rows of a branch that does not read their tables.
func unitedArrivals(union *logical.Union) (united []logical.Arrival) {
	branches := make([][]logical.Arrival, len(union.Branches))
	for i := range branches {
		if branches[i] = arrivalsOf(&union.Branches[i].Input); branches[i] == nil {
			return nil
		}
	}
	for _, arrival := range slices.Concat(branches...) {
		if slices.ContainsFunc(united, inStepWith(arrival)) {
			continue
		}
		sources := make([]*logical.Column, len(branches))
		for i, own := range branches {
			if at := slices.IndexFunc(own, inStepWith(arrival)); at >= 0 {
				sources[i] = own[at].Column
			} else {
				sources[i] = computeOver(&union.Branches[i].Input, logical.Null(types.Int64))
			}
		}
		united = append(united, logical.Arrival{Column: unite(union, sources), Table: arrival.Table})
	}
	return united
}

// joinedArrivals are the later of those of the events that a row shows.
func joinedArrivals(place *logical.Node) (shown []logical.Arrival) {
	join := *place
	for _, side := range join.Inputs() {
		if logical.FeedingOf(*side) != logical.Events {
			continue
		}
		arrivals := arrivalsOf(side)
		if arrivals == nil {
			return nil
		}
		for _, arrival := range arrivals {
			switch at := slices.IndexFunc(shown, inStepWith(arrival)); {
			case !slices.Contains(join.Columns(), arrival.Column):
			case at < 0:
				shown = append(shown, arrival)
			default:
				shown[at].Column = computeOver(place, logical.Builtin("greatest", logical.Ref(shown[at].Column), logical.Ref(arrival.Column)))
			}
		}
	}
	return shown
}

// computeOver makes a tree give one more column.
func computeOver(place *logical.Node, value *logical.Expr) *logical.Column {
	var compute logical.Compute
	column := compute.Column(value)
	*place = compute.Over(*place)
	return column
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
