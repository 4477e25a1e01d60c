package simd

import (
	"math/bits"
	"slices"

	"freshet/internal/types"
)

// Op is a comparison. Floats compare as in IEEE 754: only NotEqual holds for a NaN.
type Op uint8

// The comparisons.
const (
	Equal Op = iota
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual
)

// MaskWords is the length of a mask with a bit for each of n values.
func MaskWords(n int) int { return (n + 63) / 64 }

// Compare sets bit i of mask to whether values[i] op constant. It writes MaskWords(len(values))
// words, and the bits past the last value are zero.
func Compare[T types.Number](mask []uint64, values []T, op Op, constant T) {
	done := compareVector(mask, values, op, constant)
	for ; done < len(values); done += 64 {
		mask[done/64] = compareWord(values[done:min(done+64, len(values))], op, constant)
	}
}

func compareWord[T types.Number](values []T, op Op, constant T) (word uint64) {
	switch op {
	case Equal:
		for _, v := range values {
			word = word<<1 | bit(v == constant)
		}
	case NotEqual:
		for _, v := range values {
			word = word<<1 | bit(v != constant)
		}
	case Less:
		for _, v := range values {
			word = word<<1 | bit(v < constant)
		}
	case LessEqual:
		for _, v := range values {
			word = word<<1 | bit(v <= constant)
		}
	case Greater:
		for _, v := range values {
			word = word<<1 | bit(v > constant)
		}
	case GreaterEqual:
		for _, v := range values {
			word = word<<1 | bit(v >= constant)
		}
	}
	return bits.Reverse64(word) >> (64 - len(values))
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// Outside sets bit i of mask, as Compare does, to whether values[i]-base needs more than width
// bits as an unsigned number.
func Outside(mask []uint64, values []int64, base int64, width int) {
	limit := lowBits(width)
	for done := outsideVector(mask, values, base, limit); done < len(values); done += 64 {
		var word uint64
		for i, v := range values[done:min(done+64, len(values))] {
			word |= bit(uint64(v-base) > limit) << (i & 63)
		}
		mask[done/64] = word
	}
}

// Differ sets bit i of mask, as Compare does, to whether a[i] is below b[i], if below is set, or
// above it, if above is.
func Differ(mask []uint64, a, b []int64, below, above bool) {
	for done := differVector(mask, a, b, -uint8(bit(below)), -uint8(bit(above))); done < len(a); done += 64 {
		var word uint64
		for i, v := range a[done:min(done+64, len(a))] {
			word |= (bit(v < b[done+i])&bit(below) | bit(v > b[done+i])&bit(above)) << (i & 63)
		}
		mask[done/64] = word
	}
}

// Either sets bit i of mask, as Compare does, to whether text[i] is a or b.
func Either(mask []uint64, text []byte, a, b byte) {
	for done := eitherVector(mask, text, a, b); done < len(text); done += 64 {
		var word uint64
		for i, c := range text[done:min(done+64, len(text))] {
			word |= (bit(c == a) | bit(c == b)) << (i & 63)
		}
		mask[done/64] = word
	}
}

// Count returns the number of set bits.
func Count(mask []uint64) (count int) {
	for _, word := range mask {
		count += bits.OnesCount64(word)
	}
	return count
}

// Select returns the numbers of mask's set bits in rising order, in rows' memory if it has room.
func Select(rows []uint32, mask []uint64) []uint32 {
	count := Count(mask)
	rows = slices.Grow(rows[:0], count)[:count]
	words, filled := selectVector(rows, mask)
	for i := words; i < len(mask); i++ {
		filled = selectWord(rows, filled, mask[i], uint32(i*64))
	}
	return rows
}

func selectWord(rows []uint32, filled int, word uint64, first uint32) int {
	for ; word != 0; word &= word - 1 {
		rows[filled] = first + uint32(bits.TrailingZeros64(word))
		filled++
	}
	return filled
}
