package push

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// rebuildStale computes the stale groups again from the rows present.
func (g *grouping) rebuildStale(ctx *op.Context) error {
	var groups []uint32
	for _, id := range g.touched {
		if g.marks[id] == stale {
			groups = append(groups, id)
		}
	}
	if len(groups) == 0 {
		return nil
	}
	g.table.Clear(groups)
	if groups = slices.DeleteFunc(groups, func(id uint32) bool { return g.sizes[id] == 0 }); len(groups) == 0 {
		return nil
	}
	// The rows are counted again too, since some may have expired.
	for _, id := range groups {
		g.sizes[id] = 0
	}
	g.live -= len(groups)
	if stored := g.input.Stored(); stored != nil {
		g.need.Filters = g.narrowing(stored, groups)
		defer func() { g.need.Filters = nil }()
	}
	var wanted op.Batch
	return g.read(ctx, present, func(b *op.Batch, ids []uint32) error {
		g.listed = g.listed[:0]
		for i, id := range ids {
			if g.marks[id] == stale {
				ids[len(g.listed)] = id
				g.listed = append(g.listed, uint32(b.Row(i)))
			}
		}
		if wanted.Narrow(b, g.listed) != nil {
			g.add(&wanted, ids[:len(g.listed)])
		}
		return nil
	})
}

// narrowing returns filters that every row of some groups passes, so that storage can skip most
// of the others.
func (g *grouping) narrowing(stored *op.Stored, groups []uint32) (filters []scan.Filter) {
	for i, key := range g.table.Keys() {
		origin := stored.Columns[g.keys[i]]
		if origin.Role == op.Computed || origin.Role == op.Period {
			continue
		}
		values := vector.New(key.Type)
		values.AppendRows(key, groups)
		if slices.Contains(values.Nulls, true) {
			continue
		}
		if origin.Role != op.Bucket {
			filters = append(filters, scan.Filter{Column: origin.ID, Predicate: compare.OneOf(values)})
			continue
		}
		timeType, starts := stored.Source.Table().Column(origin.ID).ValueType(), vector.Values[int64](values)
		filters = append(filters, scan.Where(origin.ID, compare.GreaterEqual, vector.Of(timeType, slices.Min(starts))))
		if last := slices.Max(starts); last <= math.MaxInt64-origin.Width {
			filters = append(filters, scan.Where(origin.ID, compare.Less, vector.Of(timeType, last+origin.Width)))
		}
	}
	return filters
}
