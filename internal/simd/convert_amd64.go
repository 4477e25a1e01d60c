//go:build goexperiment.simd

package simd

import (
	"simd/archsimd"
	"unsafe"

	"freshet/internal/types"
)

// Only integers of 32 bits, such as dates and dictionary codes, are common enough for vector forms.

func narrowVector[T any](dst []T, values []int64) int {
	if unsafe.Sizeof(dst[0]) != 4 || active < avx512 || len(dst) < 8 {
		return 0
	}
	out := viewAs[[8]int32](dst)
	in := viewAs[[8]int64](values)[:len(out)]
	for i := range out {
		archsimd.LoadInt64x8(&in[i]).TruncateToInt32().Store(&out[i])
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(out)
}

func widenVector[T any](dst []int64, values []T) int {
	if unsafe.Sizeof(values[0]) != 4 || active < avx512 || len(dst) < 8 {
		return 0
	}
	out := viewAs[[8]int64](dst)
	in := viewAs[[8]int32](values)[:len(out)]
	for i := range out {
		archsimd.LoadInt32x8(&in[i]).ExtendToInt64().Store(&out[i])
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(out)
}

// interleaving takes lanes from two vectors in turn: the low halves, and then the high.
var interleaving = [2][8]uint64{{0, 8, 1, 9, 2, 10, 3, 11}, {4, 12, 5, 13, 6, 14, 7, 15}}

// multiplyWideVector stops before the first vector with a product that may not fit 64 bits, which
// the product of the factors as floats tells.
func multiplyWideVector(dst []types.Int128, a, b []int64) int {
	if active < avx512 || len(dst) < 8 {
		return 0
	}
	out := viewAs[[2][8]int64](dst)
	left, right := viewAs[[8]int64](a)[:len(out)], viewAs[[8]int64](b)[:len(out)]
	lows, highs := archsimd.LoadUint64x8(&interleaving[0]), archsimd.LoadUint64x8(&interleaving[1])
	above, below := archsimd.BroadcastFloat64x8(1<<62), archsimd.BroadcastFloat64x8(-(1 << 62))
	i := 0
	for ; i < len(out); i++ {
		x, y := archsimd.LoadInt64x8(&left[i]), archsimd.LoadInt64x8(&right[i])
		if rough := x.ConvertToFloat64().Mul(y.ConvertToFloat64()); rough.Greater(above).ToBits()|rough.Less(below).ToBits() != 0 {
			break
		}
		product := x.Mul(y)
		sign := product.ShiftAllRight(63)
		product.ConcatPermute(sign, lows).Store(&out[i][0])
		product.ConcatPermute(sign, highs).Store(&out[i][1])
	}
	archsimd.ClearAVXUpperBits()
	return 8 * i
}
