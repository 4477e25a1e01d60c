//go:build goexperiment.simd

package simd

import (
	"simd/archsimd"
	"unsafe"

	"freshet/internal/types"
)

// The branches on the size of T are decided when the kernels are compiled.

func scaleVector[T types.Float](scaled, corrections []int64, values []T, factor float64) (done int, inexact bool) {
	if active < avx512 || len(values) < 8 {
		return 0, false
	}
	in := viewAs[[8]T](values)
	integers, corrected := viewAs[[8]int64](scaled)[:len(in)], viewAs[[8]int64](corrections)[:len(in)]
	factors := archsimd.BroadcastFloat64x8(factor)
	above, below := archsimd.BroadcastFloat64x8(scaledLimit), archsimd.BroadcastFloat64x8(-scaledLimit)
	var zeros archsimd.Int64x8
	var missed uint8
	for i := range in {
		var wide archsimd.Float64x8
		var own archsimd.Int64x8
		if unsafe.Sizeof(values[0]) == 4 {
			narrow := archsimd.LoadFloat32x8((*[8]float32)(unsafe.Pointer(&in[i])))
			wide, own = narrow.ConvertToFloat64(), narrow.AsInt32x8().ExtendToInt64()
		} else {
			wide = archsimd.LoadFloat64x8((*[8]float64)(unsafe.Pointer(&in[i])))
			own = wide.AsInt64x8()
		}
		rounded := wide.Mul(factors).RoundToEvenScaled(0)
		// Masked would be a call here, around which every register is saved.
		integer := rounded.ConvertToInt64().And(rounded.Less(above).And(rounded.Greater(below)).ToInt64x8())
		quotient := integer.ConvertToFloat64().Div(factors)
		correction := own.Sub(quotient.AsInt64x8())
		if unsafe.Sizeof(values[0]) == 4 {
			correction = own.Sub(quotient.ConvertToFloat32().AsInt32x8().ExtendToInt64())
		}
		integer.Store(&integers[i])
		correction.Store(&corrected[i])
		missed |= correction.NotEqual(zeros).ToBits()
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(in), missed != 0
}

func unscaleVector[T types.Float](dst []T, scaled []int64, factor float64) int {
	if active < avx512 || len(dst) < 8 {
		return 0
	}
	out := viewAs[[8]T](dst)
	in := viewAs[[8]int64](scaled)[:len(out)]
	factors := archsimd.BroadcastFloat64x8(factor)
	for i := range out {
		quotient := archsimd.LoadInt64x8(&in[i]).ConvertToFloat64().Div(factors)
		if unsafe.Sizeof(dst[0]) == 4 {
			quotient.ConvertToFloat32().Store((*[8]float32)(unsafe.Pointer(&out[i])))
		} else {
			quotient.Store((*[8]float64)(unsafe.Pointer(&out[i])))
		}
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(out)
}
