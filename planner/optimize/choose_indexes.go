package optimize

import (
	"math"

	"freshet/planner/logical"
	"freshet/proto/catalogpb"
)

// chooseIndexes gives each scan the index that its conditions narrow most.
func chooseIndexes(plan *logical.Plan, _ Env) {
	logical.Walk(&plan.Root, func(place *logical.Node) {
		scan, ok := (*place).(*logical.Scan)
		if !ok || len(scan.Table.Indexes) == 0 {
			return
		}
		limits, best := limitsOf(scan.Conditions), 0
		for _, index := range scan.Table.Indexes {
			if score := narrowing(scan.Table, index, limits); score > best {
				scan.Index, best = index, score
			}
		}
	})
}

// limit is what the conditions say of one column.
type limit struct{ equal, lower, upper bool }

func limitsOf(conditions []*logical.Expr) map[uint32]limit {
	limits := map[uint32]limit{}
	for _, condition := range conditions {
		column := restricted(condition)
		if column == nil {
			continue
		}
		lower, upper := condition.Calls("gt", "gte"), condition.Calls("lt", "lte")
		if condition.Args[0].IsFixed() {
			lower, upper = upper, lower
		}
		known := limits[column.Def.Id]
		limits[column.Def.Id] = limit{known.equal || isEquality(condition), known.lower || lower, known.upper || upper}
	}
	return limits
}

// narrowing scores an index: 2 for each leading column that is pinned, and 1 for a range on the
// next. A range open at one end may well hold most of the table, so it does not count.
func narrowing(table *catalogpb.Table, index *catalogpb.Index, limits map[uint32]limit) int {
	score, helps := 0, table.Layout == catalogpb.Layout_LAYOUT_KEY
	for _, id := range index.Columns {
		limit := limits[id]
		if !limit.equal && (!limit.lower || !limit.upper) {
			break
		}
		// The time layout finds series and times by its own order.
		helps = helps || id != table.TimeColumn && !table.IsSeries(id)
		if !limit.equal {
			score++
			break
		}
		score += 2
	}
	switch {
	case !helps:
		return 0
	case index.Unique && score == 2*len(index.Columns):
		return math.MaxInt
	}
	return score
}
