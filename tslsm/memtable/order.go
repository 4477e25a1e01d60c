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

// orderBySeries returns a directory without times.
func orderBySeries(ids *vector.Vector, times []int64) ([]uint32, *part.Directory) {
	order, directory := groupBySeries(ids)
	if !slices.IsSorted(times) {
		var stragglers []uint32
		for entry, end := range directory.Ends {
			stragglers = sortByTime(order[directory.Start(entry):end], times, stragglers[:0])
		}
	}
	return order, directory
}

// groupBySeries counts, unless the table of counts would dwarf the rows.
func groupBySeries(ids *vector.Vector) ([]uint32, *part.Directory) {
	series, directory := vector.Values[int32](ids), new(part.Directory)
	lowest, highest := simd.MinMax(series)
	if int(highest-lowest) > 4*len(series) {
		order := orderByKey(ids)
		for i, row := range order {
			directory.Add(uint32(series[row]), uint32(i+1), 0, 0)
		}
		return order, directory
	}
	next, present := make([]uint32, highest-lowest+1), 0
	for _, id := range series {
		next[id-lowest]++
	}
	for _, count := range next {
		present += int(min(count, 1))
	}
	directory.IDs, directory.Ends = make([]uint32, 0, present), make([]uint32, 0, present)
	end := uint32(0)
	for i, count := range next {
		if next[i] = end; count > 0 {
			end += count
			directory.IDs, directory.Ends = append(directory.IDs, uint32(lowest)+uint32(i)), append(directory.Ends, end)
		}
	}
	order := make([]uint32, len(series))
	for row, id := range series {
		order[next[id-lowest]] = uint32(row)
		next[id-lowest]++
	}
	return order, directory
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
