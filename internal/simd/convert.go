package simd

import (
	"freshet/internal/int128"
	"freshet/internal/types"
)

// Narrow sets dst[i] to the low bits of values[i].
func Narrow[T types.Integer | uint8 | uint32](dst []T, values []int64) {
	values = values[:len(dst)]
	for i := narrowVector(dst, values); i < len(dst); i++ {
		dst[i] = T(values[i])
	}
}

// Widen sets dst[i] to values[i].
func Widen[T types.Integer | uint8](dst []int64, values []T) {
	values = values[:len(dst)]
	for i := widenVector(dst, values); i < len(dst); i++ {
		dst[i] = int64(values[i])
	}
}

// MultiplyWide sets dst[i] to a[i]*b[i].
func MultiplyWide(dst []types.Int128, a, b []int64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := multiplyWideVector(dst, a, b); i < len(dst); i++ {
		dst[i] = int128.Mul64(a[i], b[i])
	}
}
