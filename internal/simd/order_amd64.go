//go:build goexperiment.simd

package simd

import "simd/archsimd"

func orderFloatsVector(dst, values []int64, magnitudeBits, infinity int64) int {
	if active == portable || len(dst) < 8 {
		return 0
	}
	out := viewAs[[4]int64](dst)
	in := viewAs[[4]int64](values)[:len(out)]
	var zeros archsimd.Int64x4
	mask, infinities, nans := archsimd.BroadcastInt64x4(magnitudeBits), archsimd.BroadcastInt64x4(infinity), archsimd.BroadcastInt64x4(infinity+1)
	for i := range out {
		value := archsimd.LoadInt64x4(&in[i])
		sign, magnitude := zeros.Greater(value).ToInt64x4(), value.And(mask)
		nans.Merge(magnitude.Xor(sign).Sub(sign), magnitude.Greater(infinities)).Store(&out[i])
	}
	archsimd.ClearAVXUpperBits()
	return 4 * len(out)
}
