package keymap

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"freshet/internal/compare"
	"freshet/internal/halt"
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

	// slots is probed linearly. Past sparseSlots a search starts at the head of a cache line, whose
	// keys are compared without a branch, so nearly every one misses once and mispredicts nothing.
	slots []wordSlot
	homes uint32
	seed  uint64
	room  int
}

// lineSlots is the number of slots in a cache line.
const lineSlots = 4

type wordSlot struct {
	key       int64
	idPlusOne uint32
}

func newWordTable() *wordTable {
	return &wordTable{nullID: Missing, least: math.MaxInt64, greatest: math.MinInt64, seed: rand.Uint64()}
}

func (t *wordTable) len() int         { return t.count }
func (t *wordTable) footprint() int64 { return int64(4*len(t.direct) + 16*len(t.slots)) }

func (t *wordTable) reset() {
	clear(t.direct)
	clear(t.slots)
	t.count, t.nullID, t.least, t.greatest = 0, Missing, math.MaxInt64, math.MinInt64
}

func (t *wordTable) resolve(c *call, ids []uint32) {
	key := c.keys[0]
	words := compare.ViewOrdinals(&c.words, key, c.sel)[:len(ids)]
	switch {
	case t.slots == nil:
		t.findDirect(words, ids)
	case len(t.slots) <= sparseSlots:
		t.findSparse(words, ids)
	default:
		t.findInLines(c, words, ids)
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
	absent := c.absent(ids)
	for _, i := range absent {
		if !isNull(int(i)) {
			t.least, t.greatest = min(t.least, words[i]), max(t.greatest, words[i])
		}
	}
	if t.least <= t.greatest && !t.fits(len(absent)) {
		t.rebuild(c.watch, len(absent))
	}
	for done, i := range absent {
		if isNull(int(i)) {
			t.nullID = min(t.nullID, uint32(t.count))
			ids[i] = t.nullID
		} else {
			ids[i] = t.put(words[i], uint32(t.count))
		}
		if ids[i] == uint32(t.count) {
			c.added = append(c.added, rowAt(c.sel, int(i)))
			if t.count++; t.slots != nil && t.count > t.room {
				t.rebuild(c.watch, len(absent)-done-1)
			}
		}
	}
}

// absent lists the places in ids that are Missing.
func (c *call) absent(ids []uint32) []uint32 {
	c.pending = vector.Sized(c.pending, len(ids))
	places, n := c.pending, uint32(0)
	for i, id := range ids {
		places[n] = uint32(i)
		n += bit(id == Missing)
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

func (t *wordTable) findSparse(words []int64, ids []uint32) {
	for i, word := range words[:len(ids)] {
		ids[i] = t.slotFrom(t.home(word), word).idPlusOne - 1
	}
}

func (t *wordTable) findInLines(c *call, words []int64, ids []uint32) {
	slots := t.slots
	for lo := 0; lo < len(ids); lo += chunkRows {
		ids := ids[lo:min(lo+chunkRows, len(ids))]
		words := words[lo:][:len(ids)]
		for i, word := range words {
			ids[i] = t.home(word)
		}
		if t.footprint() > touchedBytes {
			// These loads wait for nothing, so their cache misses overlap.
			var sum uint64
			for _, at := range ids {
				sum += uint64(slots[at].key)
			}
			c.touched = sum
		}
		for i, word := range words {
			line := (*[lineSlots]wordSlot)(slots[ids[i]:])
			idPlusOne := line[0].holds(word) | line[1].holds(word) | line[2].holds(word) | line[3].holds(word)
			if bit(idPlusOne == 0)&bit(line[lineSlots-1].idPlusOne != 0) != 0 {
				idPlusOne = t.slotFrom(ids[i], word).idPlusOne
			}
			ids[i] = idPlusOne - 1
		}
	}
}

// holds returns idPlusOne if the slot has a key, and otherwise 0.
func (s *wordSlot) holds(word int64) uint32 { return s.idPlusOne & -bit(s.key == word) }

// home is the slot at which the search for a key starts.
func (t *wordTable) home(word int64) uint32 {
	hi, lo := bits.Mul64(uint64(word)^t.seed, golden)
	return uint32((hi^lo)*golden>>32) & t.homes
}

// slotFrom returns the slot that holds a key, or the empty one where it belongs.
func (t *wordTable) slotFrom(home uint32, word int64) *wordSlot {
	for at := home; ; at = (at + 1) & uint32(len(t.slots)-1) {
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
		slot := t.slotFrom(t.home(word), word)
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
func (t *wordTable) rebuild(watch *halt.Watch, more int) {
	old := *t
	if t.isDense(more) {
		span := t.greatest - t.least + 1
		t.slots, t.direct, t.base = nil, make([]uint32, 2*span), t.least-span/2
	} else {
		// Those to come may all be the same, so they are believed only so far.
		slots := slotsFor(t.count + 1 + min(more, 7*t.count))
		t.direct, t.slots, t.room, t.homes = nil, make([]wordSlot, slots), roomIn(slots), uint32(slots-1)
		if slots > sparseSlots {
			t.homes &^= lineSlots - 1
		}
	}
	for at, idPlusOne := range old.direct {
		if watch.Spend(1); idPlusOne != 0 {
			t.put(old.base+int64(at), idPlusOne-1)
		}
	}
	for _, slot := range old.slots {
		if watch.Spend(1); slot.idPlusOne != 0 {
			t.put(slot.key, slot.idPlusOne-1)
		}
	}
}
