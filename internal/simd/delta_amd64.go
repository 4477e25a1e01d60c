//go:build goexperiment.simd

package simd

import "simd/archsimd"

func deltasVector(dst, values []int64) int {
	if active < avx512 || len(dst) < 8 {
		return 0
	}
	out := viewAs[[8]int64](dst)
	these, next := viewAs[[8]int64](values)[:len(out)], viewAs[[8]int64](values[1:])[:len(out)]
	for i := range out {
		archsimd.LoadInt64x8(&next[i]).Sub(archsimd.LoadInt64x8(&these[i])).Store(&out[i])
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(out)
}

// runningSums gives each lane the sum of the lanes up to it. With the indices countFrom(8-n), a
// permutation of zeros and x moves x up by n lanes.
func runningSums(x, upOne, upTwo, upFour archsimd.Uint64x8) archsimd.Uint64x8 {
	var zeros archsimd.Uint64x8
	x = x.Add(zeros.ConcatPermute(x, upOne))
	x = x.Add(zeros.ConcatPermute(x, upTwo))
	return x.Add(zeros.ConcatPermute(x, upFour))
}

func prefixSumVector(values []int64, start int64) int {
	if active < avx512 || len(values) < 8 {
		return 0
	}
	groups := viewAs[[8]uint64](values)
	upOne, upTwo, upFour := countFrom(7), countFrom(6), countFrom(4)
	carried, lastLane := archsimd.BroadcastUint64x8(uint64(start)), archsimd.BroadcastUint64x8(7)
	for i := range groups {
		sums := runningSums(archsimd.LoadUint64x8(&groups[i]), upOne, upTwo, upFour)
		sums.Add(carried).Store(&groups[i])
		carried = carried.Add(sums.Permute(lastLane))
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(groups)
}

// divideVector stops before the first vector that holds a value with a remainder.
func divideVector(dst, values []int64, base int64, inverse uint64, twos int, limit uint64) int {
	if active < avx512 || len(values) < 8 {
		return 0
	}
	in := viewAs[[8]uint64](values)
	out := viewAs[[8]uint64](dst)[:len(in)]
	bases, inverses := archsimd.BroadcastUint64x8(uint64(base)), archsimd.BroadcastUint64x8(inverse)
	rotation, limits := archsimd.BroadcastUint64x8(uint64(twos)), archsimd.BroadcastUint64x8(limit)
	i := 0
	for ; i < len(in); i++ {
		quotients := archsimd.LoadUint64x8(&in[i]).Sub(bases).Mul(inverses).RotateRight(rotation)
		if quotients.Greater(limits).ToBits() != 0 {
			break
		}
		quotients.Store(&out[i])
	}
	archsimd.ClearAVXUpperBits()
	return 8 * i
}

func multiplyAddVector(values []int64, factor, base int64) int {
	if active < avx512 || len(values) < 8 {
		return 0
	}
	groups := viewAs[[8]int64](values)
	factors, bases := archsimd.BroadcastInt64x8(factor), archsimd.BroadcastInt64x8(base)
	for i := range groups {
		archsimd.LoadInt64x8(&groups[i]).Mul(factors).Add(bases).Store(&groups[i])
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(groups)
}
