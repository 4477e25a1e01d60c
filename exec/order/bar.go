package order

import (
	"slices"

	"freshet/internal/compare"
	"freshet/internal/vector"
)

// bar is a place in the order of one column.
type bar struct {
	value     *vector.Vector
	direction compare.Direction
}

// newBar copies a row's value, so the bar outlives its batch.
func newBar(v *vector.Vector, row int, direction compare.Direction) bar {
	return bar{value: valueAt(v, row), direction: direction}
}

func valueAt(v *vector.Vector, row int) *vector.Vector { return new(v.Slice(row, row+1)).Clone() }

// ahead is Predicate.Select for the rows that come before the bar, and those level with it if
// ties are wanted.
func (b bar) ahead(v *vector.Vector, sel, out []uint32, ties bool) []uint32 {
	var nulls []uint32
	nullsFirst, barIsNull := b.direction.NullsFirst, b.value.IsNull(0)
	if v.MayHaveNulls() && (barIsNull && ties || !barIsNull && nullsFirst) {
		nulls = compare.Predicate{Op: compare.IsNull}.Select(v, sel, nil)
	}
	switch {
	case !barIsNull:
		comparison := compare.Less
		if ties {
			comparison = compare.LessEqual
		}
		if b.direction.Descending {
			comparison = comparison.Mirror()
		}
		out = compare.Predicate{Op: comparison, Operands: b.value}.Select(v, sel, out)
	case nullsFirst:
		out = []uint32{}
	default:
		out = compare.Predicate{Op: compare.IsNotNull}.Select(v, sel, out)
	}
	return union(out, nulls)
}

// union merges ascending rows into others, from the back so that it needs no room but theirs.
func union(rows, more []uint32) []uint32 {
	i, j := len(rows), len(more)
	rows = slices.Grow(rows, j)[:i+j]
	for j > 0 {
		if i > 0 && rows[i-1] > more[j-1] {
			rows[i+j-1], i = rows[i-1], i-1
		} else {
			rows[i+j-1], j = more[j-1], j-1
		}
	}
	return rows
}
