package kernel

import "freshet/internal/vector"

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
	present = rows[:0]
	for _, row := range rows {
		if v.IsNull(int(row)) {
			null = append(null, row)
		} else {
			present = append(present, row)
		}
	}
	return present, null
}

// Without removes from rows, in place, some of its rows. Both lists ascend.
func Without(rows, removed []uint32) []uint32 {
	kept, next := 0, 0
	for i, row := range rows {
		if next == len(removed) {
			return rows[:kept+copy(rows[kept:], rows[i:])]
		}
		rows[kept] = row
		hit := 0
		if row == removed[next] {
			hit = 1
		}
		kept, next = kept+1-hit, next+hit
	}
	return rows[:kept]
}

// AppendFlags appends n booleans to out, of which the listed ones are true.
func AppendFlags(out *vector.Vector, n int, set []uint32) {
	flags := vector.Extend[bool](out, n)
	clear(flags)
	for _, row := range set {
		flags[row] = true
	}
}
