//go:build goexperiment.simd

package simd

import (
	"simd/archsimd"
	"unsafe"
)

// Eight fields take exactly width bytes, so every group of eight is moved by the same shifts and
// permutations. A vector shift by the lane's whole width gives zero, which spares the fields that
// lie within one word a case of their own.

// groupsAt checks once that a vector fits at the start of each of n groups, and returns the first.
// Slicing for each group instead would cost as much as moving it.
func groupsAt(packed []byte, n, width int) unsafe.Pointer {
	_ = packed[(n-1)*width+vectorBytes-1]
	return unsafe.Pointer(&packed[0])
}

// packVector stores a whole vector for each group, and the next group overwrites the excess.
func packVector(out []byte, values []int64, base int64, width int) int {
	if active < avx512 || len(values) < 16 {
		return 0
	}
	// The fields that start in one word do not overlap, so the word is their sum: the difference of
	// the running sums at its last field and at the last field before it. That one also gives the
	// bits that spill into the word.
	var lastOfWord [8]uint64
	for word := range lastOfWord {
		lastOfWord[word] = uint64(min(7, uint32(64*word+63)/uint32(width)))
	}
	var zeros archsimd.Uint64x8
	upOne, upTwo, upFour := countFrom(7), countFrom(6), countFrom(4)
	last := archsimd.LoadUint64x8(&lastOfWord)
	lastBefore := zeros.ConcatPermute(last.Add(archsimd.BroadcastUint64x8(8)), upOne)
	shifts := countFrom(0).Mul(archsimd.BroadcastUint64x8(uint64(width))).And(archsimd.BroadcastUint64x8(63))
	spillShifts := archsimd.BroadcastUint64x8(64).Sub(shifts)
	bases, mask := archsimd.BroadcastUint64x8(uint64(base)), archsimd.BroadcastUint64x8(lowBits(width))

	in := viewAs[[8]uint64](values)
	first := groupsAt(out, len(in), width)
	for i := range in {
		fields := archsimd.LoadUint64x8(&in[i]).Sub(bases).And(mask)
		sums := runningSums(fields.ShiftLeft(shifts), upOne, upTwo, upFour)
		carried := zeros.ConcatPermute(fields.ShiftRight(spillShifts).Sub(sums), lastBefore)
		sums.Permute(last).Add(carried).AsUint8x64().Store((*[64]byte)(unsafe.Add(first, i*width)))
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(in)
}

func unpackVector(dst []int64, packed []byte, base int64, width int) int {
	if active == portable || active == avx2 && width > 32 || len(dst) < 16 {
		return 0
	}
	out := viewAs[[8]int64](dst)
	// Each group is read by loading a whole vector, so the last ones come from a padded copy.
	inPlace := 0
	if width > 0 && len(packed) >= vectorBytes {
		inPlace = min(len(out), (len(packed)-vectorBytes)/width+1)
		unpackGroups(out[:inPlace], packed, base, width)
	}
	if inPlace < len(out) {
		var padded [2 * vectorBytes]byte
		copy(padded[:], packed[inPlace*width:len(out)*width])
		unpackGroups(out[inPlace:], padded[:], base, width)
	}
	return 8 * len(out)
}

func unpackGroups(out [][8]int64, packed []byte, base int64, width int) {
	if active == avx512 {
		unpackAVX512(out, packed, base, width)
	} else {
		unpackAVX2(out, packed, base, width)
	}
}

func unpackAVX512(out [][8]int64, packed []byte, base int64, width int) {
	starts := countFrom(0).Mul(archsimd.BroadcastUint64x8(uint64(width)))
	word, shifts := starts.ShiftAllRight(6), starts.And(archsimd.BroadcastUint64x8(63))
	nextWord, nextShifts := word.Add(archsimd.BroadcastUint64x8(1)), archsimd.BroadcastUint64x8(64).Sub(shifts)
	bases, mask := archsimd.BroadcastInt64x8(base), archsimd.BroadcastUint64x8(lowBits(width))
	first := groupsAt(packed, len(out), width)
	for i := range out {
		words := archsimd.LoadUint8x64((*[64]byte)(unsafe.Add(first, i*width))).AsUint64x8()
		fields := words.Permute(word).ShiftRight(shifts).Or(words.Permute(nextWord).ShiftLeft(nextShifts))
		fields.And(mask).AsInt64x8().Add(bases).Store(&out[i])
	}
	archsimd.ClearAVXUpperBits()
}

// unpackAVX2 is unpackAVX512 on words of 32 bits, the widest that AVX2 permutes freely.
func unpackAVX2(out [][8]int64, packed []byte, base int64, width int) {
	starts := archsimd.LoadUint32x8((*[8]uint32)(rowNumbers[:])).Mul(archsimd.BroadcastUint32x8(uint32(width)))
	word, shifts := starts.ShiftAllRight(5), starts.And(archsimd.BroadcastUint32x8(31))
	nextWord, nextShifts := word.Add(archsimd.BroadcastUint32x8(1)), archsimd.BroadcastUint32x8(32).Sub(shifts)
	bases, mask := archsimd.BroadcastInt64x4(base), archsimd.BroadcastUint32x8(uint32(lowBits(width)))
	first := groupsAt(packed, len(out), width)
	for i := range out {
		words := archsimd.LoadUint8x32((*[32]byte)(unsafe.Add(first, i*width))).AsUint32x8()
		fields := words.Permute(word).ShiftRight(shifts).Or(words.Permute(nextWord).ShiftLeft(nextShifts)).And(mask)
		fields.GetLo().ExtendToUint64().AsInt64x4().Add(bases).Store((*[4]int64)(out[i][:4]))
		fields.GetHi().ExtendToUint64().AsInt64x4().Add(bases).Store((*[4]int64)(out[i][4:]))
	}
	archsimd.ClearAVXUpperBits()
}
