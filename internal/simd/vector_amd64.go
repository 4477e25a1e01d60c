//go:build goexperiment.simd

package simd

import (
	"simd/archsimd"
	"unsafe"
)

// Every vector form ends with ClearAVXUpperBits. The compiler does not add it, and without it the
// scalar float code that follows runs several times slower.

func supportedLevel() level {
	switch {
	case archsimd.X86.AVX512():
		return avx512
	case archsimd.X86.AVX2():
		return avx2
	}
	return portable
}

// minReduced is the fewest values that repay adding up the lanes. It is also two of the longest
// vectors, which the minimum and maximum kernels need.
const minReduced = 64

// viewAs views the memory of values as all the whole Gs that fit. Loops over such groups load
// vectors without a bounds check.
func viewAs[G, T any](values []T) []G {
	var group G
	var value T
	n := uintptr(len(values)) * unsafe.Sizeof(value) / unsafe.Sizeof(group)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*G)(unsafe.Pointer(unsafe.SliceData(values))), n)
}

func total[T int64 | float64](lanes []T) (sum T) {
	for _, lane := range lanes {
		sum += lane
	}
	return sum
}

// laneNumbers is read at different starts, for vectors that count up from a number.
var laneNumbers = [16]uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

func countFrom(first int) archsimd.Uint64x8 {
	return archsimd.LoadUint64x8((*[8]uint64)(laneNumbers[first:]))
}
