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

// Add puts in every key of a flat vector.
func (b Bloom) Add(keys *vector.Vector) {
	for i := range keys.Len {
		word, mask := b.locate(HashKey(keys.Bytes(i)))
		*word |= mask
	}
}

// MayHave is false only for a key that was never added.
func (b Bloom) MayHave(hash uint64) bool {
	word, mask := b.locate(hash)
	return *word&mask == mask
}

// locate picks the word by the hash's high bits, and five bits in it by the low thirty.
func (b Bloom) locate(hash uint64) (word *uint64, mask uint64) {
	at, _ := bits.Mul64(hash, uint64(len(b)))
	for shift := 0; shift < 30; shift += 6 {
		mask |= 1 << (hash >> shift % 64)
	}
	return &b[at], mask
}
