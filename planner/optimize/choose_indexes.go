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

// pinned scores a column that must equal given values. A range scores 1 for each of its ends.
const pinned = 3

func (l limit) score() (score int) {
	if l.equal {
		return pinned
	}
	for _, bounded := range []bool{l.lower, l.upper} {
		if bounded {
			score++
		}
	}
	return score
}

// narrowing adds up the scores of an index's leading columns. A poor choice costs little, as
// storage gives up on an index that finds too many rows.
func narrowing(table *catalogpb.Table, index *catalogpb.Index, limits map[uint32]limit) int {
	total, helps := 0, table.Layout == catalogpb.Layout_LAYOUT_KEY
	for _, id := range index.Columns {
		score := limits[id].score()
		total += score
		// The time layout finds series and times by its own order.
		helps = helps || score > 0 && id != table.TimeColumn && !table.IsSeries(id)
		if score < pinned {
			break
		}
	}
	switch {
	case !helps:
		return 0
	case index.Unique && total == pinned*len(index.Columns):
		return math.MaxInt
	}
	return total
}
