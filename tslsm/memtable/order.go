package memtable

import (
	"cmp"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/simd"
	"freshet/internal/vector"
	"freshet/tslsm/part"
)

// Every sort here is stable, so rows that tie stay in _seq order.

func orderByKey(keys *vector.Vector) []uint32 {
	order := vector.Iota(nil, 0, keys.Len)
	new(compare.Sorter).Sort(order, []*vector.Vector{keys}, []compare.Direction{{}})
	return order
}

func orderBySeries(ids *vector.Vector, times []int64) ([]uint32, *part.Directory) {
	order, series := groupBySeries(ids), vector.Values[uint32](ids)
	inOrder := slices.IsSorted(times)
	directory := new(part.Directory)
	var stragglers []uint32
	for lo := 0; lo < len(order); {
		id, hi := series[order[lo]], lo+1
		for hi < len(order) && series[order[hi]] == id {
			hi++
		}
		if !inOrder {
			stragglers = sortByTime(order[lo:hi], times, stragglers[:0])
		}
		directory.Add(id, uint32(hi), times[order[lo]], times[order[hi-1]])
		lo = hi
	}
	return order, directory
}

// groupBySeries counts, unless the table of counts would dwarf the rows.
func groupBySeries(ids *vector.Vector) []uint32 {
	series := vector.Values[int32](ids)
	lowest, highest := simd.MinMax(series)
	if int(highest-lowest) > 4*len(series) {
		return orderByKey(ids)
	}
	next := make([]uint32, highest-lowest+2)
	for _, id := range series {
		next[id-lowest+1]++
	}
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	order := make([]uint32, len(series))
	for row, id := range series {
		order[next[id-lowest]] = uint32(row)
		next[id-lowest]++
	}
	return order
}

// sortByTime is linear when few rows are late: it sorts only those, and merges them back. A late
// row was written after every punctual row of the same time, so it goes behind them.
func sortByTime(rows []uint32, times []int64, late []uint32) []uint32 {
	punctual, newest := 0, times[rows[0]]
	for _, row := range rows {
		if times[row] < newest {
			late = append(late, row)
			continue
		}
		rows[punctual], newest = row, times[row]
		punctual++
	}
	slices.SortFunc(late, func(a, b uint32) int { return cmp.Or(cmp.Compare(times[a], times[b]), cmp.Compare(a, b)) })
	for left := len(late); left > 0; {
		to := punctual + left - 1
		if punctual > 0 && times[rows[punctual-1]] > times[late[left-1]] {
			punctual--
			rows[to] = rows[punctual]
		} else {
			left--
			rows[to] = late[left]
		}
	}
	return late
}
