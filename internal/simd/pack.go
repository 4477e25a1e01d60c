package simd

import (
	"encoding/binary"
	"slices"
)

// Packed values follow one another with no gaps, lowest bit first, so any eight of them that
// start at a multiple of eight take exactly width bytes. The last byte is padded with zeros.

// PackedSize is the bytes that n values of width bits take.
func PackedSize(n, width int) int { return (n*width + 7) / 8 }

// vectorBytes is the size of the widest register, and so the most that a store may overrun.
const vectorBytes = 64

func lowBits(width int) uint64 { return 1<<width - 1 }

// Pack appends the low width bits, 0 to 64, of each values[i]-base. It may overwrite dst's spare
// capacity.
func Pack(dst []byte, values []int64, base int64, width int) []byte {
	if width == 0 {
		return dst
	}
	start, size := len(dst), PackedSize(len(values), width)
	dst = slices.Grow(dst, size+vectorBytes)
	out := dst[start : start+size+vectorBytes]
	done := packVector(out, values, base, width)
	packWords(out[done/8*width:], values[done:], base, width)
	return dst[:start+size]
}

func packWords(out []byte, values []int64, base int64, width int) {
	var word uint64
	mask, filled, at := lowBits(width), 0, 0
	for _, v := range values {
		field := uint64(v-base) & mask
		word |= field << (filled & 63)
		if filled += width; filled >= 64 {
			binary.LittleEndian.PutUint64(out[at:], word)
			at += 8
			filled -= 64
			word = field >> 1 >> ((width - filled - 1) & 63)
		}
	}
	binary.LittleEndian.PutUint64(out[at:], word)
}

// Unpack sets each dst[i] to base plus the i-th field of packed, which holds at least
// PackedSize(len(dst), width) bytes.
func Unpack(dst []int64, packed []byte, base int64, width int) {
	done := unpackVector(dst, packed, base, width)
	dst, packed = dst[done:], packed[done/8*width:]
	var word uint64
	mask, left := lowBits(width), 0
	for i := range dst {
		field := word
		if left < width {
			word, packed = nextWord(packed)
			field |= word << (left & 63)
			word = word >> 1 >> ((width - left - 1) & 63)
			left += 64
		} else {
			word >>= width & 63
		}
		left -= width
		dst[i] = base + int64(field&mask)
	}
}

func nextWord(packed []byte) (uint64, []byte) {
	if len(packed) >= 8 {
		return binary.LittleEndian.Uint64(packed), packed[8:]
	}
	var last [8]byte
	copy(last[:], packed)
	return binary.LittleEndian.Uint64(last[:]), nil
}
