package window_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/exectest"
	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

type row = exectest.Row

// modelCall is a call beside its definition for row i of an ordered partition.
type modelCall struct {
	name  string
	call  window.Call
	value func(p partition, i int) any
}

type partition struct {
	rows  []row
	order []op.SortKey
	// groups numbers each row's peers.
	groups []int
}

func compareRows(order []op.SortKey, a, b row) int {
	for _, key := range order {
		x, y := a[key.Column], b[key.Column]
		result := exectest.Compare(x, y)
		if x == nil || y == nil {
			if key.NullsFirst {
				result = -result
			}
		} else if key.Descending {
			result = -result
		}
		if result != 0 {
			return result
		}
	}
	return 0
}

func (p partition) peers(i int) (lo, hi int) {
	for lo = i; lo > 0 && compareRows(p.order, p.rows[lo-1], p.rows[i]) == 0; {
		lo--
	}
	for hi = i; hi < len(p.rows) && compareRows(p.order, p.rows[hi], p.rows[i]) == 0; {
		hi++
	}
	return lo, hi
}

func expected(rows []row, spec window.Spec, calls []modelCall) (out []row) {
	partitions := map[string][]row{}
	for _, r := range rows {
		key := exectest.Key(vector.Pick(nil, r, spec.Partition)...)
		partitions[key] = append(partitions[key], r)
	}
	for _, rows := range partitions {
		slices.SortStableFunc(rows, func(a, b row) int { return compareRows(spec.Order, a, b) })
		groups := make([]int, len(rows))
		for i := 1; i < len(rows); i++ {
			groups[i] = groups[i-1] + min(1, compareRows(spec.Order, rows[i], rows[i-1]))
		}
		for i, r := range rows {
			r = slices.Clone(r)
			for _, c := range calls {
				r = append(r, c.value(partition{rows, spec.Order, groups}, i))
			}
			out = append(out, r)
		}
	}
	return out
}

var (
	rowNumber = modelCall{"row_number", window.RowNumber(), func(_ partition, i int) any { return int64(i + 1) }}
	rank      = modelCall{"rank", window.Rank(), func(p partition, i int) any {
		lo, _ := p.peers(i)
		return int64(lo + 1)
	}}
	denseRank = modelCall{"dense_rank", window.DenseRank(), func(p partition, i int) any {
		return int64(len(slices.CompactFunc(slices.Clone(p.rows[:i+1]), func(a, b row) bool { return compareRows(p.order, a, b) == 0 })))
	}}
	percentRank = modelCall{"percent_rank", window.PercentRank(), func(p partition, i int) any {
		if lo, _ := p.peers(i); lo > 0 {
			return float64(lo) / float64(len(p.rows)-1)
		}
		return 0.0
	}}
	cumeDist = modelCall{"cume_dist", window.CumeDist(), func(p partition, i int) any {
		_, hi := p.peers(i)
		return float64(hi) / float64(len(p.rows))
	}}
)

func ntile(tiles int) modelCall {
	return modelCall{fmt.Sprint("ntile ", tiles), window.Ntile(int64(tiles)), func(p partition, i int) any {
		dealt := make([]int64, len(p.rows))
		for at := range dealt {
			dealt[at] = int64(at%tiles + 1)
		}
		slices.Sort(dealt)
		return dealt[i]
	}}
}

func randomShift(rng *rand.Rand) modelCall {
	column, fallback := []int{colInt, colText, colTag}[rng.IntN(3)], window.NoDefault
	if rng.IntN(2) == 0 {
		fallback = map[int]int{colInt: colSeq, colText: colTag, colTag: colText}[column]
	}
	rows := []int{-2, 0, 1, 1, 3, 20, 1 << 62}[rng.IntN(7)]
	call, shift := window.Lag(column, columnTypes[column], int64(rows), fallback), -rows
	if rng.IntN(2) == 0 {
		call, shift = window.Lead(column, columnTypes[column], int64(rows), fallback), rows
	}
	return modelCall{fmt.Sprint("shift ", column, shift, fallback), call, func(p partition, i int) any {
		switch at := i + shift; {
		case at >= 0 && at < len(p.rows):
			return p.rows[at][column]
		case fallback != window.NoDefault:
			return p.rows[i][fallback]
		}
		return nil
	}}
}

type modelFrame struct {
	frame window.Frame
	// holds reports whether the frame of row i has row at.
	holds func(p partition, i, at int) bool
}

func (f modelFrame) rows(p partition, i int) (rows []row) {
	for at, r := range p.rows {
		if f.holds(p, i, at) {
			rows = append(rows, r)
		}
	}
	return rows
}

func rowsFrame(start, end int) modelFrame {
	return modelFrame{window.Rows(int64(start), int64(end)), func(_ partition, i, at int) bool { return at-i >= start && at-i <= end }}
}

func randomRowsFrame(rng *rand.Rand) modelFrame {
	starts := []int{-window.Unbounded, -window.Unbounded, -30, -5, -2, -1, 0, 1, 4}
	ends := []int{window.Unbounded, 25, 3, 1, 0, 0, 0, -1, -3}
	return rowsFrame(starts[rng.IntN(len(starts))], ends[rng.IntN(len(ends))])
}

func randomRangeFrame(rng *rand.Rand) modelFrame {
	return groupsFrame([]int{-window.Unbounded, -window.Unbounded, 0}[rng.IntN(3)], []int{window.Unbounded, 0, 0}[rng.IntN(3)])
}

func groupsFrame(start, end int) modelFrame {
	return modelFrame{window.Groups(int64(start), int64(end)), func(p partition, i, at int) bool {
		return p.groups[at]-p.groups[i] >= start && p.groups[at]-p.groups[i] <= end
	}}
}

// randomDistanceFrame needs one sort key, of integers, times or floats.
func randomDistanceFrame(t testing.TB, rng *rand.Rand, key op.SortKey) modelFrame {
	var distances [2]*window.Distance
	var offsets [2]int64
	for i, side := range []plan.Side{plan.Preceding, plan.Following} {
		if offsets[i] = []int64{0, 1, 2, 7, 30, math.MaxInt64}[rng.IntN(6)]; rng.IntN(4) == 0 {
			side = -side
		}
		offset := vector.Of(types.Int64, offsets[i])
		if key.Column == colTime {
			offset = vector.Of(types.Interval, types.IntervalValue{Micros: offsets[i]})
		}
		var err error
		distances[i], err = window.NewDistance(key, columnTypes[key.Column], offset, side, i == 1, time.UTC)
		require.NoError(t, err)
		offsets[i] *= int64(side)
	}
	// past compares a value with the row's own, moved along the order.
	past := func(value, own any, offset int64) int {
		if value == nil || own == nil {
			return compareRows([]op.SortKey{{Descending: key.Descending, NullsFirst: key.NullsFirst}}, row{value}, row{own})
		}
		apart := new(big.Rat).Sub(rational(value), rational(own))
		if key.Descending {
			apart.Neg(apart)
		}
		return apart.Cmp(rational(offset))
	}
	return modelFrame{window.Groups(0, 0).Range(distances[0], distances[1]), func(p partition, i, at int) bool {
		value, own := p.rows[at][key.Column], p.rows[i][key.Column]
		return past(value, own, offsets[0]) >= 0 && past(value, own, offsets[1]) <= 0
	}}
}

func rational(number any) *big.Rat {
	if float, ok := number.(float64); ok {
		return new(big.Rat).SetFloat64(float)
	}
	return big.NewRat(number.(int64), 1)
}

func excluding(f modelFrame, exclusion plan.Exclusion) modelFrame {
	return modelFrame{f.frame.Excluding(exclusion), func(p partition, i, at int) bool {
		peer := p.groups[at] == p.groups[i]
		return f.holds(p, i, at) && ![...]bool{false, at == i, peer, peer && at != i}[exclusion]
	}}
}

func randomFrameValue(rng *rand.Rand, f modelFrame) modelCall {
	n := rng.IntN(4)
	call := window.LastValue(colText, types.Text, f.frame)
	if n > 0 {
		call = window.NthValue(colText, types.Text, int64(n), f.frame)
	}
	return modelCall{fmt.Sprint("value ", n, f.frame), call, func(p partition, i int) any {
		switch rows := f.rows(p, i); {
		case len(rows) < max(1, n):
			return nil
		case n == 0:
			return rows[len(rows)-1][colText]
		default:
			return rows[n-1][colText]
		}
	}}
}

func aggregateCall(t testing.TB, name string, f modelFrame, columns ...int) modelCall {
	function, err := aggregate.Resolve(name, vector.Pick(nil, columnTypes, columns))
	require.NoError(t, err)
	return modelCall{fmt.Sprint(name, columns, f.frame), window.Aggregate(function, columns, window.NoFilter, f.frame), func(p partition, i int) any {
		return exectest.Aggregate(name, f.rows(p, i), columns...)
	}}
}

func randomAggregate(t testing.TB, rng *rand.Rand, f modelFrame) modelCall {
	choices := []struct {
		name    string
		columns []int
	}{
		{"count", nil}, {"count", []int{colText}}, {"sum", []int{colSmall}}, {"avg", []int{colFloat}}, {"sum", []int{colFloat}},
		{"median", []int{colFloat}},
		{"min", []int{colInt}}, {"max", []int{colText}}, {"max", []int{colTag}}, {"last", []int{colText, colTime, colSeq}},
	}
	choice := choices[rng.IntN(len(choices))]
	return aggregateCall(t, choice.name, f, choice.columns...)
}
