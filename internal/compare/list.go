package compare

import (
	"hash/maphash"
	"math/bits"
	"sync"

	"freshet/internal/vector"
)

// list finds values among the operands of a long In, by hash. It is filled when first searched,
// since many predicates only ever meet the bounds of blocks.
type list struct {
	filled sync.Once
	// slots is probed linearly from the top bits of a hash, and is at most a quarter full.
	slots []listSlot
	shift int
}

type listSlot struct {
	hash uint64
	// operand counts from 1, and is 0 in an empty slot.
	operand int
}

func (l *list) fill(s *scratch, operands *vector.Vector) {
	width := bits.Len(uint(4 * operands.Len))
	l.slots, l.shift = make([]listSlot, 1<<width), 64-width
	for i, hash := range s.hashesOf(operands) {
		at := int(hash >> l.shift)
		for l.slots[at].operand != 0 {
			at = (at + 1) & (len(l.slots) - 1)
		}
		l.slots[at] = listSlot{hash, i + 1}
	}
}

// mask sets the bits of the values that are among the operands. Their type is not Collated.
func (l *list) mask(mask []uint64, s *scratch, v, operands *vector.Vector) {
	l.filled.Do(func() { l.fill(s, operands) })
	clear(mask)
	slots, shift, exact, order := l.slots, l.shift&63, Words(v.Type) == 1, orderOf(v.Type)
	for i, hash := range s.hashesOf(v) {
		for at := int(hash >> shift); slots[at].operand != 0; at = (at + 1) & (len(slots) - 1) {
			if slots[at].hash == hash && (exact || order(v, i, operands, slots[at].operand-1) == 0) {
				mask[i/64] |= 1 << (i & 63)
				break
			}
		}
	}
}

var listSeed = maphash.MakeSeed()

// hashesOf hashes the values of a flat vector. No two values of one word have the same hash.
func (s *scratch) hashesOf(v *vector.Vector) []uint64 {
	// golden is odd, so that multiplying by it loses nothing.
	const golden = 0x9e3779b97f4a7c15
	s.hashes = vector.Sized(s.hashes, v.Len)
	hashes := s.hashes
	if Words(v.Type) == 0 {
		for i := range hashes {
			hashes[i] = maphash.Bytes(listSeed, v.Bytes(i))
		}
		return hashes
	}
	clear(hashes)
	for word := range Words(v.Type) {
		s.ordinals = Ordinals(s.ordinals, v, nil, word)
		for i, ordinal := range s.ordinals[:len(hashes)] {
			mixed := (hashes[i] ^ uint64(ordinal)) * golden
			hashes[i] = (mixed ^ mixed>>32) * golden
		}
	}
	return hashes
}
