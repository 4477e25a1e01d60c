package simd

import (
	"math"
	"math/bits"
)

// The arithmetic in this file wraps, so each transform is undone exactly for every int64.

// Deltas sets dst[i] to values[i+1]-values[i]; values is one longer than dst.
func Deltas(dst, values []int64) {
	values = values[:len(dst)+1]
	for i := deltasVector(dst, values); i < len(dst); i++ {
		dst[i] = values[i+1] - values[i]
	}
}

// PrefixSum replaces each value by the sum of start and the values up to and including it.
func PrefixSum(values []int64, start int64) {
	done := prefixSumVector(values, start)
	if done > 0 {
		start = values[done-1]
	}
	for i := done; i < len(values); i++ {
		start += values[i]
		values[i] = start
	}
}

// DivideExactly sets dst[i] to the unsigned values[i]-base over a divisor above zero. It stops at
// the first value that leaves a remainder and returns its index, or else len(values).
func DivideExactly(dst, values []int64, base int64, divisor uint64) int {
	// Multiplying by the inverse of the divisor's odd part modulo 2^64, and rotating its twos away,
	// maps the multiples to their quotients and every other number above the largest quotient.
	twos := bits.TrailingZeros64(divisor)
	odd := divisor >> twos
	inverse := odd // right in 3 bits; each of Newton's steps doubles that
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	limit := math.MaxUint64 / divisor
	for i := divideVector(dst, values, base, inverse, twos, limit); i < len(values); i++ {
		quotient := bits.RotateLeft64(uint64(values[i]-base)*inverse, -twos)
		if quotient > limit {
			return i
		}
		dst[i] = int64(quotient)
	}
	return len(values)
}

// MultiplyAdd replaces each value v by base+v*factor.
func MultiplyAdd(values []int64, factor, base int64) {
	for i := multiplyAddVector(values, factor, base); i < len(values); i++ {
		values[i] = base + values[i]*factor
	}
}
