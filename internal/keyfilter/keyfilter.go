// Package keyfilter tests values against a large set in a nanosecond or two. It never rejects a
// member, and may accept a few values that are not.
package keyfilter

import (
	"math/bits"

	"freshet/internal/compare"
	"freshet/internal/simd"
	"freshet/internal/vector"
)

// A set is kept exactly, with a bit for each value in its range, while that takes at most so many
// bits for each member, plus some that fit the cache anyway. Otherwise it is a Bloom filter.
const (
	exactBitsPerValue = 64
	spareBits         = 1 << 23
	bloomBitsPerValue = 16
)

// Filter stands for a set of values, by their ordinals. It is safe for concurrent use.
type Filter struct {
	words []uint64
	// An exact filter has bit i set for the value least + i. Bit span is clear, and stands for all
	// values out of range. A Bloom filter has no span.
	least int64
	span  uint64
}

// New takes one or more values that have one ordinal each, and are not NULL.
func New(values *vector.Vector) *Filter {
	ordinals := compare.ViewOrdinals(new([]int64), values, nil)
	least, greatest := simd.MinMax(ordinals)
	if last := uint64(greatest - least); last < uint64(exactBitsPerValue*len(ordinals)+spareBits) {
		f := &Filter{words: make([]uint64, (last+1)/64+1), least: least, span: last + 1}
		for _, ordinal := range ordinals {
			at := uint64(ordinal - least)
			f.words[at/64] |= 1 << (at % 64)
		}
		return f
	}
	f := &Filter{words: make([]uint64, len(ordinals)*bloomBitsPerValue/64+1)}
	for _, ordinal := range ordinals {
		word, mask := place(ordinal, len(f.words))
		f.words[word] |= mask
	}
	return f
}

// IsExact reports whether the filter accepts only members.
func (f *Filter) IsExact() bool { return f.span > 0 }

// place gives a value three bits of one word, so that a test misses the cache at most once.
func place(ordinal int64, words int) (word, mask uint64) {
	const golden = 0x9e3779b97f4a7c15
	hi, lo := bits.Mul64(uint64(ordinal)^golden, golden)
	hash := (hi ^ lo) * golden
	word, _ = bits.Mul64(hash, uint64(words))
	return word, 1<<(hash>>14&63) | 1<<(hash>>20&63) | 1<<(hash>>26&63)
}

// Select returns each rows[i] for which ordinals[i] may be in the set. It writes them to out,
// which has room for all and may be rows itself.
func (f *Filter) Select(ordinals []int64, rows, out []uint32) []uint32 {
	words, least, span, kept := f.words, f.least, f.span, 0
	rows, out = rows[:len(ordinals)], out[:len(ordinals)]
	if span > 0 {
		for i, ordinal := range ordinals {
			at := min(uint64(ordinal-least), span)
			out[kept] = rows[i]
			kept += int(words[at/64] >> (at % 64) & 1)
		}
		return out[:kept]
	}
	for i, ordinal := range ordinals {
		word, mask := place(ordinal, len(words))
		out[kept] = rows[i]
		if words[word]&mask == mask {
			kept++
		}
	}
	return out[:kept]
}
