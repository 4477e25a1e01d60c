package simd

import (
	"math/bits"

	"freshet/internal/types"
)

// SumFloat adds values in double precision. The order of the additions, and so the rounding of
// the last digits, depends on the instructions in use.
func SumFloat[T types.Float](values []T) float64 {
	a, done := sumFloatVector(values)
	var b, c, d float64
	for values = values[done:]; len(values) >= 4; values = values[4:] {
		a += float64(values[0])
		b += float64(values[1])
		c += float64(values[2])
		d += float64(values[3])
	}
	for _, v := range values {
		a += float64(v)
	}
	return (a + b) + (c + d)
}

// SumInt adds fewer than 2^32 values exactly.
func SumInt[T types.Integer](values []T) types.Int128 {
	// The two halves of the values are added apart, so that neither sum can overflow.
	low, high, done := sumIntVector(values)
	for _, v := range values[done:] {
		low += uint64(uint32(int64(v)))
		high += int64(v) >> 32
	}
	lo, carry := bits.Add64(low, uint64(high)<<32, 0)
	return types.Int128{Lo: lo, Hi: high>>32 + int64(carry)}
}

// MinMax returns the least and greatest of one or more values in SQL's order, where NaN is above
// every number: hi is NaN if any value is, and lo only if all are. The two zeros are equal, and
// either may be returned.
func MinMax[T types.Number](values []T) (lo, hi T) {
	lo, hi, done := minMaxVector(values)
	if done == 0 {
		lo, hi = values[0], values[0]
	}
	return widen(lo, hi, values[done:])
}

func widen[T types.Number](lo, hi T, values []T) (T, T) {
	for _, v := range values {
		if v < lo || types.IsNaN(lo) {
			lo = v
		}
		if v > hi || types.IsNaN(v) {
			hi = v
		}
	}
	return lo, hi
}

// Min returns MinMax's lo.
func Min[T types.Number](values []T) T {
	lo, _ := MinMax(values)
	return lo
}

// Max returns MinMax's hi.
func Max[T types.Number](values []T) T {
	_, hi := MinMax(values)
	return hi
}
