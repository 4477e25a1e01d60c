//go:build goexperiment.simd

package simd

import (
	"math/bits"
	"simd/archsimd"
)

func outsideVector(mask []uint64, values []int64, base int64, limit uint64) int {
	if active == portable || len(values) < 64 {
		return 0
	}
	out := viewAs[uint8](mask[:len(values)/64])
	if active == avx512 {
		outsideAVX512(out, values, base, limit)
	} else {
		outsideAVX2(out, values, base, limit)
	}
	return 8 * len(out)
}

func outsideAVX512(out []uint8, values []int64, base int64, limit uint64) {
	in := viewAs[[8]uint64](values)[:len(out)]
	bases, limits := archsimd.BroadcastUint64x8(uint64(base)), archsimd.BroadcastUint64x8(limit)
	for i := range out {
		out[i] = archsimd.LoadUint64x8(&in[i]).Sub(bases).Greater(limits).ToBits()
	}
	archsimd.ClearAVXUpperBits()
}

func outsideAVX2(out []uint8, values []int64, base int64, limit uint64) {
	// AVX2 compares only signed numbers; flipping the sign of both sides gives the unsigned order.
	const sign = -1 << 63
	in := viewAs[[2][4]int64](values)[:len(out)]
	bases, limits := archsimd.BroadcastInt64x4(base^sign), archsimd.BroadcastInt64x4(int64(limit)^sign)
	for i := range out {
		out[i] = archsimd.LoadInt64x4(&in[i][0]).Sub(bases).Greater(limits).ToBits() |
			archsimd.LoadInt64x4(&in[i][1]).Sub(bases).Greater(limits).ToBits()<<4
	}
	archsimd.ClearAVXUpperBits()
}

// selectVector stores whole vectors, so it stops where a word's worth might not fit in rows.
func selectVector(rows []uint32, mask []uint64) (words, filled int) {
	switch {
	case active == portable || len(rows) < 64 || len(rows) < 2*len(mask): // a scalar loop wins on sparse masks
		return 0, 0
	case active == avx512:
		return selectAVX512(rows, mask)
	}
	return selectAVX2(rows, mask)
}

var rowNumbers = [16]uint32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

func selectAVX512(rows []uint32, mask []uint64) (words, filled int) {
	numbers, step := archsimd.LoadUint32x16(&rowNumbers), archsimd.BroadcastUint32x16(16)
	for ; words < len(mask) && filled+64 <= len(rows); words++ {
		word := mask[words]
		for range 4 {
			numbers.Compress(archsimd.Mask32x16FromBits(uint16(word))).Store((*[16]uint32)(rows[filled:]))
			filled += bits.OnesCount16(uint16(word))
			numbers, word = numbers.Add(step), word>>16
		}
	}
	archsimd.ClearAVXUpperBits()
	return words, filled
}

// setBitsOf lists the set bits of each byte.
var setBitsOf = func() (lists [256][8]uint32) {
	for b := range lists {
		selectWord(lists[b][:], 0, uint64(b), 0)
	}
	return lists
}()

func selectAVX2(rows []uint32, mask []uint64) (words, filled int) {
	var first archsimd.Uint32x8
	step := archsimd.BroadcastUint32x8(8)
	for ; words < len(mask) && filled+64 <= len(rows); words++ {
		word := mask[words]
		for range 8 {
			archsimd.LoadUint32x8(&setBitsOf[uint8(word)]).Add(first).Store((*[8]uint32)(rows[filled:]))
			filled += bits.OnesCount8(uint8(word))
			first, word = first.Add(step), word>>8
		}
	}
	archsimd.ClearAVXUpperBits()
	return words, filled
}

func differVector(mask []uint64, a, b []int64, belowBits, aboveBits uint8) int {
	if active == portable || len(a) < 64 {
		return 0
	}
	out := viewAs[uint8](mask[:len(a)/64])
	left, right := viewAs[[2][4]int64](a)[:len(out)], viewAs[[2][4]int64](b)[:len(out)]
	for i := range out {
		a0, a1 := archsimd.LoadInt64x4(&left[i][0]), archsimd.LoadInt64x4(&left[i][1])
		b0, b1 := archsimd.LoadInt64x4(&right[i][0]), archsimd.LoadInt64x4(&right[i][1])
		below, above := b0.Greater(a0).ToBits()|b1.Greater(a1).ToBits()<<4, a0.Greater(b0).ToBits()|a1.Greater(b1).ToBits()<<4
		out[i] = below&belowBits | above&aboveBits
	}
	archsimd.ClearAVXUpperBits()
	return 8 * len(out)
}

func eitherVector(mask []uint64, text []byte, a, b byte) int {
	if active == portable || len(text) < 64 {
		return 0
	}
	out := viewAs[uint32](mask[:len(text)/64])
	in := viewAs[[32]uint8](text)[:len(out)]
	as, bs := archsimd.BroadcastUint8x32(a), archsimd.BroadcastUint8x32(b)
	for i := range out {
		bytes := archsimd.LoadUint8x32(&in[i])
		out[i] = bytes.Equal(as).Or(bytes.Equal(bs)).ToBits()
	}
	archsimd.ClearAVXUpperBits()
	return 32 * len(out)
}
