package keymap

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/simd"
	"freshet/internal/types"
)

// packedTable holds keys that fit two words, such as a pair of ids or a short text. A key lies in
// its slot, so a lookup compares no bytes and misses the cache at most once.
type packedTable struct {
	parts []packedPart
	texts []textPart
	count int
	seed  uint64
	// slots is probed linearly from the top bits of a hash.
	slots []packedSlot
	shift int
}

// packedPart says where one ordinal of one column lies in a key.
type packedPart struct {
	column, ordinal int
	word, shift     int
	mask            uint64
}

type packedSlot struct {
	// words has zeros for the columns that are flagged in nulls.
	words     [2]uint64
	nulls     uint32
	idPlusOne uint32
}

// newPackedTable returns nil if the keys would not fit, however short their texts.
func newPackedTable(keyTypes []types.Type) *packedTable {
	t := &packedTable{seed: rand.Uint64()}
	var used [2]int
	for column, keyType := range keyTypes {
		size := 8 * min(keyType.Width(), 8)
		if size == 0 {
			t.texts = append(t.texts, textPart{column: column})
		}
		for ordinal := range compare.Words(keyType) {
			word := int(bit(used[0]+size > 64))
			if used[word]+size > 64 {
				return nil
			}
			t.parts = append(t.parts, packedPart{column, ordinal, word, used[word], ^uint64(0) >> (64 - size)})
			used[word] += size
		}
	}
	if !placeTexts(t.texts, int(bit(used[0] > 0)+bit(used[1] > 0))) {
		return nil
	}
	t.grow(new(halt.Watch))
	return t
}

func (t *packedTable) len() int { return t.count }
func (t *packedTable) footprint() int64 {
	return int64(len(t.slots)) * int64(unsafe.Sizeof(packedSlot{}))
}

func (t *packedTable) reset() {
	clear(t.slots)
	t.count = 0
}

// canTake reports whether the keys of a call, which has so many rows, all fit.
func (t *packedTable) canTake(c *call, rows int) bool {
	return !slices.ContainsFunc(t.texts, func(text textPart) bool { return !text.fits(c.keys[text.column], c.sel, rows) })
}

func (t *packedTable) resolve(c *call, ids []uint32) { c.resolveOnce(ids, t.resolveChunk) }

func (t *packedTable) resolveChunk(c *call, rows, ids []uint32) {
	keys, hashes := c.packed[:len(rows)], c.hashes[:len(rows)]
	t.pack(c, rows, keys)
	for i := range keys {
		hashes[i] = t.hash(&keys[i])
	}
	if t.footprint() > touchedBytes {
		homes := c.places[:len(hashes)]
		for i, hash := range hashes {
			homes[i] = hash >> (t.shift & 31)
		}
		simd.Prefetch(t.slots, homes)
	}
	for i, hash := range hashes {
		slot := t.slotOf(hash, &keys[i])
		if ids[i] = slot.idPlusOne - 1; slot.idPlusOne != 0 || !c.insert {
			continue
		}
		ids[i], c.added = uint32(t.count), append(c.added, rows[i])
		t.count++
		*slot = keys[i]
		if slot.idPlusOne = uint32(t.count); t.count > roomIn(len(t.slots)) {
			t.grow(c.watch)
		}
	}
}

func (t *packedTable) pack(c *call, rows []uint32, keys []packedSlot) {
	clear(keys)
	for _, text := range t.texts {
		if column := c.keys[text.column]; column.Dict != nil && 2*column.Dict.Len <= len(rows) {
			text.packCoded(c, column, rows, keys)
		} else {
			text.pack(column, rows, c.places[:len(rows)], keys)
		}
	}
	for _, part := range t.parts {
		column := c.keys[part.column]
		c.words = compare.Ordinals(c.words, column, rows, part.ordinal)
		ordinals := c.words[:len(keys)]
		if column.MayHaveNulls() {
			for i, row := range rows {
				if column.IsNull(int(row)) {
					ordinals[i] = 0
					keys[i].nulls |= 1 << part.column
				}
			}
		}
		for i, ordinal := range ordinals {
			keys[i].words[part.word&1] |= uint64(ordinal) & part.mask << (part.shift & 63)
		}
	}
}

func (t *packedTable) hash(key *packedSlot) uint32 {
	hi, lo := bits.Mul64(key.words[0]^t.seed, golden)
	hi, lo = bits.Mul64(hi^lo^key.words[1], golden)
	return uint32((hi ^ lo ^ uint64(key.nulls)) * golden >> 32)
}

// slotOf returns the slot that holds a key, or the empty one where it belongs.
func (t *packedTable) slotOf(hash uint32, key *packedSlot) *packedSlot {
	for at := int(hash >> (t.shift & 31)); ; at = (at + 1) & (len(t.slots) - 1) {
		slot := &t.slots[at]
		if (slot.words[0]^key.words[0])|(slot.words[1]^key.words[1])|uint64(slot.nulls^key.nulls) == 0 || slot.idPlusOne == 0 {
			return slot
		}
	}
}

func (t *packedTable) grow(watch *halt.Watch) {
	old := t.slots
	t.slots = newSlots[packedSlot](watch, slotsFor(t.count))
	t.shift = 32 - bits.Len(uint(len(t.slots)-1))
	for i := range old {
		watch.Spend(1)
		if slot := &old[i]; slot.idPlusOne != 0 {
			*t.slotOf(t.hash(slot), slot) = *slot
		}
	}
}
