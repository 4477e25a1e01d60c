package order

import (
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
)

// sliceGrowth is how many times wider each slice of time is than the one before, and how many
// times the limit the first is expected to hold.
const sliceGrowth = 8

// timeSlices returns filters that divide an input into parts, each wholly before the next in
// key's order. If key is a table's time the first parts are thin, so that the newest or oldest
// rows are found without reading the others; otherwise the one part is the whole input. The
// estimate only places the borders: the parts cover every row whatever it says.
func timeSlices(stored *op.Stored, key op.SortKey, limit int) [][]scan.Filter {
	borders := timeBorders(stored, key, limit)
	switch {
	case len(borders) == 0:
		return [][]scan.Filter{nil}
	case key.Descending:
		return stored.Slices(borders, compare.GreaterEqual, compare.Less)
	}
	return stored.Slices(borders, compare.LessEqual, compare.Greater)
}

func timeBorders(stored *op.Stored, key op.SortKey, limit int) (borders []int64) {
	if stored == nil || stored.Columns[key.Column].Role != op.Time || stored.MayLackTime() {
		return nil
	}
	estimate, times := stored.Source.Estimate(), stored.Times()
	if estimate.Rows == 0 || times.Max <= times.Min {
		return nil
	}
	ticksPerRow := estimate.Times.Ticks() / float64(estimate.Rows)
	for width := sliceGrowth * float64(max(limit, 1)) * ticksPerRow; width < times.Ticks()/2; width *= sliceGrowth {
		if key.Descending {
			borders = append(borders, times.Max-int64(width))
		} else {
			borders = append(borders, times.Min+int64(width))
		}
	}
	return borders
}
