package keymap

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"freshet/internal/compare"
	"freshet/internal/vector"
)

// Keys are indexed directly while they span at most this many places each, plus a few.
const (
	placesPerKey = 4
	sparePlaces  = 2048
)

// wordTable holds keys of one column that fit a word. Keys that lie close together, as most ids
// do, index an array; others are hashed. Exactly one of direct and slots is in use.
type wordTable struct {
	count  int
	nullID uint32
	// least and greatest cover the keys that are not NULL.
	least, greatest int64

	direct []uint32
	base   int64

	// slots is probed linearly. The key lies in its slot, so a lookup misses the cache once.
	slots []wordSlot
	shift int
	seed  uint64
	room  int
}

type wordSlot struct {
	key       int64
	idPlusOne uint32
}

func newWordTable() *wordTable {
	return &wordTable{nullID: Missing, least: math.MaxInt64, greatest: math.MinInt64, seed: rand.Uint64()}
}

func (t *wordTable) len() int         { return t.count }
func (t *wordTable) footprint() int64 { return int64(4*len(t.direct) + 16*len(t.slots)) }

func (t *wordTable) resolve(c *call, ids []uint32) {
	key := c.keys[0]
	words := compare.ViewOrdinals(&c.words, key, c.sel)[:len(ids)]
	if t.slots == nil {
		t.findDirect(words, ids)
	} else {
		t.findHashed(c, words, ids)
	}
	nullable := key.MayHaveNulls()
	isNull := func(i int) bool { return nullable && key.IsNull(int(rowAt(c.sel, i))) }
	if nullable {
		for i := range ids {
			if isNull(i) {
				ids[i] = t.nullID
			}
		}
	}
	if !c.insert {
		return
	}
	absent := c.placesOf(Missing, ids)
	for _, i := range absent {
		if !isNull(int(i)) {
			t.least, t.greatest = min(t.least, words[i]), max(t.greatest, words[i])
		}
	}
	if t.least <= t.greatest && !t.fits(len(absent)) {
		t.rebuild(len(absent))
	}
	for _, i := range absent {
		if isNull(int(i)) {
			t.nullID = min(t.nullID, uint32(t.count))
			ids[i] = t.nullID
		} else {
			ids[i] = t.put(words[i], uint32(t.count))
		}
		if ids[i] == uint32(t.count) {
			c.added = append(c.added, rowAt(c.sel, int(i)))
			if t.count++; t.slots != nil && t.count > t.room {
				t.rebuild(0)
			}
		}
	}
}

// placesOf lists the places in ids that hold a mark.
func (c *call) placesOf(mark uint32, ids []uint32) []uint32 {
	c.pending = vector.Sized(c.pending, len(ids))
	places, n := c.pending, uint32(0)
	for i, id := range ids {
		places[n] = uint32(i)
		n += bit(id == mark)
	}
	return places[:n]
}

func (t *wordTable) findDirect(words []int64, ids []uint32) {
	direct, base := t.direct, t.base
	for i, word := range words[:len(ids)] {
		var idPlusOne uint32
		if at := uint64(word - base); at < uint64(len(direct)) {
			idPlusOne = direct[at]
		}
		ids[i] = idPlusOne - 1
	}
}

// findHashed looks at every key's first slot without a branch, so that the cache misses overlap,
// and then follows up the keys that met another there.
func (t *wordTable) findHashed(c *call, words []int64, ids []uint32) {
	const collided = Missing - 1
	slots, seed, shift := t.slots, t.seed, t.shift
	for i, word := range words[:len(ids)] {
		slot := slots[home(word, seed, shift)]
		other := -(bit(slot.key != word) & bit(slot.idPlusOne != 0))
		ids[i] = (slot.idPlusOne | other) - 1
	}
	for _, i := range c.placesOf(collided, ids) {
		ids[i] = t.slotOf(words[i]).idPlusOne - 1
	}
}

func home(word int64, seed uint64, shift int) uint64 {
	const golden = 0x9e3779b97f4a7c15
	hi, lo := bits.Mul64(uint64(word)^seed, golden)
	return (hi ^ lo) * golden >> (shift & 63)
}

// slotOf returns the slot that holds a key, or the empty one where it belongs.
func (t *wordTable) slotOf(word int64) *wordSlot {
	for at := home(word, t.seed, t.shift); ; at = (at + 1) & uint64(len(t.slots)-1) {
		if slot := &t.slots[at]; slot.key == word || slot.idPlusOne == 0 {
			return slot
		}
	}
}

// put gives a key an id unless it has one, and returns the one that it then has.
func (t *wordTable) put(word int64, id uint32) uint32 {
	var idPlusOne *uint32
	if t.slots == nil {
		idPlusOne = &t.direct[word-t.base]
	} else {
		slot := t.slotOf(word)
		slot.key, idPlusOne = word, &slot.idPlusOne
	}
	if *idPlusOne == 0 {
		*idPlusOne = id + 1
	}
	return *idPlusOne - 1
}

// fits reports whether the present form will do for some more keys within the known range.
func (t *wordTable) fits(more int) bool {
	if t.slots != nil {
		return t.count+more <= t.room || !t.isDense(more)
	}
	first, last := uint64(t.least-t.base), uint64(t.greatest-t.base)
	return first <= last && last < uint64(len(t.direct))
}

func (t *wordTable) isDense(more int) bool {
	return uint64(t.greatest-t.least) < uint64(placesPerKey*(t.count+more)+sparePlaces)
}

// rebuild chooses the form afresh, expecting up to some more keys. Either form leaves room to
// grow by a constant factor, so the work is linear in all.
func (t *wordTable) rebuild(more int) {
	old := *t
	if t.isDense(more) {
		span := t.greatest - t.least + 1
		t.slots, t.direct, t.base = nil, make([]uint32, 2*span), t.least-span/2
	} else {
		slots := slotsFor(t.count + 1)
		t.direct, t.slots, t.shift = nil, make([]wordSlot, slots), 64-bits.Len(uint(slots-1))
		t.room = roomIn(slots)
	}
	for at, idPlusOne := range old.direct {
		if idPlusOne != 0 {
			t.put(old.base+int64(at), idPlusOne-1)
		}
	}
	for _, slot := range old.slots {
		if slot.idPlusOne != 0 {
			t.put(slot.key, slot.idPlusOne-1)
		}
	}
}
