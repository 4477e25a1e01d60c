package compare

import (
	"bytes"
	"math/bits"

	"freshet/internal/int128"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Rows returns -1, 0 or 1 as a[i] is below, equal to or above b[j]. The vectors have one type and
// any forms. NULLs come last and equal each other.
func Rows(a *vector.Vector, i int, b *vector.Vector, j int) int {
	return Direction{}.Rows(a, i, b, j)
}

// Direction is how one column orders rows.
type Direction struct{ Descending, NullsFirst bool }

func directionAt(directions []Direction, column int) Direction {
	if directions == nil {
		return Direction{}
	}
	return directions[column]
}

// Rows returns -1, 0 or 1 as a[i] comes before, with or after b[j].
func (d Direction) Rows(a *vector.Vector, i int, b *vector.Vector, j int) int {
	a, i = a.Locate(i)
	b, j = b.Locate(j)
	aNull, bNull := len(a.Nulls) > 0 && a.Nulls[i], len(b.Nulls) > 0 && b.Nulls[j]
	switch {
	case (aNull || bNull) && d.NullsFirst:
		return bit(bNull) - bit(aNull)
	case aNull || bNull:
		return bit(aNull) - bit(bNull)
	case d.Descending:
		return orderOf(a.Type)(b, j, a, i)
	}
	return orderOf(a.Type)(a, i, b, j)
}

// storedOrder compares two stored values, whatever their null flags say.
type storedOrder func(a *vector.Vector, i int, b *vector.Vector, j int) int

func orderOf(t types.Type) storedOrder {
	if Collated(t) {
		return storedCollated
	}
	return storedOrders[t.Physical()]
}

var storedOrders = [...]storedOrder{
	types.PhysBool: func(a *vector.Vector, i int, b *vector.Vector, j int) int {
		return bit(a.Data[i] != 0) - bit(b.Data[j] != 0)
	},
	types.PhysInt16:   storedNumbers[int16],
	types.PhysInt32:   storedNumbers[int32],
	types.PhysInt64:   storedNumbers[int64],
	types.PhysFloat32: storedNumbers[float32],
	types.PhysFloat64: storedNumbers[float64],
	types.PhysInt128: func(a *vector.Vector, i int, b *vector.Vector, j int) int {
		return int128.Compare(vector.Values[types.Int128](a)[i], vector.Values[types.Int128](b)[j])
	},
	types.PhysInterval: func(a *vector.Vector, i int, b *vector.Vector, j int) int {
		return int128.Compare(micros(vector.Values[types.IntervalValue](a)[i]), micros(vector.Values[types.IntervalValue](b)[j]))
	},
	types.PhysBytes: func(a *vector.Vector, i int, b *vector.Vector, j int) int {
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	},
}

func storedNumbers[T types.Number](a *vector.Vector, i int, b *vector.Vector, j int) int {
	return Numbers(vector.Values[T](a)[i], vector.Values[T](b)[j])
}

// Numbers returns -1, 0 or 1 as a is below, equal to or above b, without a branch.
func Numbers[T types.Number](a, b T) int {
	return bit(a > b) - bit(a < b) + bit(a != a) - bit(b != b) //nolint:gocritic // Only NaN differs from itself.
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// micros is the length by which an interval compares.
func micros(v types.IntervalValue) types.Int128 {
	const microsPerDay = 86_400e6
	total, _ := int128.Add(int128.Mul64(30*int64(v.Months)+int64(v.Days), microsPerDay), int128.FromInt64(v.Micros))
	return total
}

// Bounds returns the first rows with the least and the greatest value among rows [lo, hi) of a
// flat vector, or -1 twice if all are NULL.
func Bounds(v *vector.Vector, lo, hi int) (minRow, maxRow int) {
	if lo < hi && (len(v.Nulls) == 0 || bytes.IndexByte(vector.Cast[byte](v.Nulls[lo:hi]), 1) < 0) {
		switch v.Type.Physical() {
		case types.PhysInt16:
			return numberBounds[int16](v, lo, hi)
		case types.PhysInt32:
			return numberBounds[int32](v, lo, hi)
		case types.PhysInt64:
			return numberBounds[int64](v, lo, hi)
		case types.PhysFloat32:
			return numberBounds[float32](v, lo, hi)
		case types.PhysFloat64:
			return numberBounds[float64](v, lo, hi)
		}
	}
	minRow, maxRow = -1, -1
	order := orderOf(v.Type)
	for row := lo; row < hi; row++ {
		switch {
		case len(v.Nulls) > 0 && v.Nulls[row]:
		case minRow < 0:
			minRow, maxRow = row, row
		case order(v, row, v, maxRow) > 0:
			maxRow = row
		case order(v, row, v, minRow) < 0:
			minRow = row
		}
	}
	return minRow, maxRow
}

func numberBounds[T types.Number](v *vector.Vector, lo, hi int) (minRow, maxRow int) {
	values := vector.Values[T](v)[lo:hi]
	least, greatest := simd.MinMax(values)
	return lo + indexOf(values, least), lo + indexOf(values, greatest)
}

// indexOf finds the first of the values that equal one of them.
func indexOf[T types.Number](values []T, value T) int {
	var words [4]uint64
	for at := 0; ; at += 64 * len(words) {
		part := values[at:min(at+64*len(words), len(values))]
		mask := words[:simd.MaskWords(len(part))]
		maskNumbers(mask, part, Equal, value)
		for i, word := range mask {
			if word != 0 {
				return at + 64*i + bits.TrailingZeros64(word)
			}
		}
	}
}
