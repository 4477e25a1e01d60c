package kernel

import (
	"slices"

	"freshet/internal/halt"
	"freshet/internal/vector"
)

// Selection lists the rows that sel selects, in buffer's memory. The list is never nil.
func Selection(buffer, sel []uint32, rows int) []uint32 {
	if sel == nil {
		return vector.Iota(NoRows(buffer), 0, rows)
	}
	return append(NoRows(buffer), sel...)
}

// NoRows empties a list without making it nil, which would select every row.
func NoRows(buffer []uint32) []uint32 {
	if buffer == nil {
		return []uint32{}
	}
	return buffer[:0]
}

// SplitNulls keeps in rows those where v has a value, and appends the others to null.
func SplitNulls(v *vector.Vector, rows, null []uint32) (present, absent []uint32) {
	if !v.MayHaveNulls() {
		return rows, null
	}
	kept, nulls := 0, len(null)
	null = slices.Grow(null, len(rows))[:nulls+len(rows)]
	if v.IsFlat() {
		flags := vector.Cast[uint8](v.Nulls)
		for i, row := range rows {
			rows[kept], null[nulls+i-kept] = row, row
			kept += int(flags[row] ^ 1)
		}
		return rows[:kept], null[:len(null)-kept]
	}
	for _, row := range rows {
		rows[kept], null[nulls] = row, row
		step := 0
		if v.IsNull(int(row)) {
			step = 1
		}
		kept, nulls = kept+1-step, nulls+step
	}
	return rows[:kept], null[:nulls]
}

// Without removes from rows, in place, some of its rows. Both lists ascend.
//
// It flags a stretch of rows at a time, since each step of a merge would wait for the one before.
func Without(rows, removed []uint32) []uint32 {
	const stretch = vector.BatchRows
	kept, next := 0, 0
	for len(removed) > 0 {
		var gone [stretch]uint8
		base := rows[next]
		for ; len(removed) > 0 && removed[0]-base < stretch; removed = removed[1:] {
			gone[removed[0]-base] = 1
		}
		for ; next < len(rows) && rows[next]-base < stretch; next++ {
			row := rows[next]
			rows[kept] = row
			kept += 1 - int(gone[(row-base)%stretch])
		}
	}
	return rows[:kept+copy(rows[kept:], rows[next:])]
}

// SortByID is a stable counting sort of some rows, or of 0, 1, 2 and so on if rows is nil, by their
// ids, which are below count. Those of id i become sorted[starts[i]:starts[i+1]]. It returns both
// lists in the memory that it is given for them.
func SortByID(sorted, starts, rows, ids []uint32, count int, watch halt.Watch) (_, _ []uint32) {
	sorted, starts = vector.Sized(sorted, len(ids)), vector.Sized(starts, count+2)
	clear(starts)
	// Id i is counted two places up, so that placing its rows leaves their end at i+1.
	for lo, hi := range watch.Steps(len(ids)) {
		for _, id := range ids[lo:hi] {
			starts[id+2]++
		}
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for lo, hi := range watch.Steps(len(ids)) {
		for i, id := range ids[lo:hi] {
			row := uint32(lo + i)
			if rows != nil {
				row = rows[row]
			}
			sorted[starts[id+1]] = row
			starts[id+1]++
		}
	}
	return sorted, starts[:count+1]
}

// AppendFlags appends n booleans to out, of which the listed ones are true.
func AppendFlags(out *vector.Vector, n int, set []uint32) {
	flags := vector.Extend[bool](out, n)
	clear(flags)
	for _, row := range set {
		flags[row] = true
	}
}
