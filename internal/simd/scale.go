package simd

import (
	"math"
	"unsafe"

	"freshet/internal/types"
)

// scaledLimit bounds the integers that Scale makes: every one below it is a float64.
const scaledLimit = 1 << 53

// Scale splits each float into the integer nearest to value*factor and a correction, which is
// what must be added to the bits of Unscale's result to give the value's own bits. The integer
// is 0 for a NaN or a value too large. Scale reports whether every correction is zero.
func Scale[T types.Float](scaled, corrections []int64, values []T, factor float64) (exact bool) {
	done, inexact := scaleVector(scaled, corrections, values, factor)
	for i := done; i < len(values); i++ {
		scaled[i], corrections[i] = scaleOne(values[i], factor)
		inexact = inexact || corrections[i] != 0
	}
	return !inexact
}

// scaleOne is Scale for one value.
func scaleOne[T types.Float](value T, factor float64) (scaled, correction int64) {
	if rounded := math.RoundToEven(float64(value) * factor); math.Abs(rounded) < scaledLimit {
		scaled = int64(rounded)
	}
	return scaled, floatBits(value) - floatBits(T(float64(scaled)/factor))
}

func floatBits[T types.Float](value T) int64 {
	if unsafe.Sizeof(value) == 4 {
		return int64(*(*int32)(unsafe.Pointer(&value)))
	}
	return *(*int64)(unsafe.Pointer(&value))
}

// Unscale sets dst[i] to scaled[i]/factor. It divides because a product with the reciprocal
// misses about one in eight two-decimal values.
func Unscale[T types.Float](dst []T, scaled []int64, factor float64) {
	for i := unscaleVector(dst, scaled, factor); i < len(dst); i++ {
		dst[i] = T(float64(scaled[i]) / factor)
	}
}
