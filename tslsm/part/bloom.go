package part

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"freshet/internal/vector"
)

// Bloom is a filter of keys that answers with one word, so a lookup is one cache miss. With a
// word for every four keys it lets through about 1 absent key in 200.
type Bloom []uint64

// NewBloom returns an empty filter with room for some keys.
func NewBloom(keys int) Bloom { return make(Bloom, keys/4+1) }

// HashKey is the hash that filters take. It is part of the SSTable format.
func HashKey(key []byte) uint64 { return xxh3.Hash(key) }

// Probe is a key's hash, and the five bits that its low thirty pick in a filter's word.
type Probe struct{ hash, mask uint64 }

// ProbeOf returns the probe of a key.
func ProbeOf(key []byte) Probe {
	h := HashKey(key)
	return Probe{h, 1<<(h%64) | 1<<(h>>6%64) | 1<<(h>>12%64) | 1<<(h>>18%64) | 1<<(h>>24%64)}
}

// Add puts in every key of a flat vector.
func (b Bloom) Add(keys *vector.Vector) {
	for i := range keys.Len {
		probe := ProbeOf(keys.Bytes(i))
		*b.word(probe) |= probe.mask
	}
}

// MayHave is false only for a key that was never added.
func (b Bloom) MayHave(key Probe) bool { return *b.word(key)&key.mask == key.mask }

func (b Bloom) selected(keys []Probe, sel, out []uint32) []uint32 {
	n := 0
	for _, i := range sel {
		if out[n] = i; b.MayHave(keys[i]) {
			n++
		}
	}
	return out[:n]
}

// word picks by the hash's high bits.
func (b Bloom) word(key Probe) *uint64 {
	at, _ := bits.Mul64(key.hash, uint64(len(b)))
	return &b[at]
}
