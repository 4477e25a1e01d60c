package keymap

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/simd"
	"freshet/internal/vector"
)

// Keys are indexed directly while they span at most this many places each, plus a few.
const (
	placesPerKey = 10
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
	if !c.insert || AllFound(ids) {
		return
	}
	absent, span := c.absent(ids), t.span()
	for _, i := range absent {
		if !isNull(int(i)) {
			t.least, t.greatest = min(t.least, words[i]), max(t.greatest, words[i])
		}
	}
	c.settled = 2*(t.span()-span)*float64(t.count) < span*float64(len(absent))
	if t.least <= t.greatest && !t.fits(len(absent)) {
		t.rebuild(c, len(absent))
	}
	if t.slots == nil && !nullable {
		t.putDirect(c, words, ids, absent)
		return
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
				t.rebuild(c, len(absent)-done-1)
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

// fetchedRows is how many lines are asked for together, and twice that are on their way at a time.
const fetchedRows = 32

// findInLines keeps each row's home in ids until its line has arrived. The few keys that may lie
// beyond a full line are left to the end, so that their misses overlap too.
func (t *wordTable) findInLines(c *call, words []int64, ids []uint32) {
	c.pending = vector.Sized(c.pending, len(ids))
	beyond, n := c.pending, 0
	for lo := -2 * fetchedRows; lo < len(ids); lo += fetchedRows {
		if ahead := lo + 2*fetchedRows; ahead < len(ids) {
			t.fetch(words[ahead:], ids[ahead:min(ahead+fetchedRows, len(ids))])
		}
		if lo >= 0 {
			n += t.searchLines(words[lo:], ids[lo:min(lo+fetchedRows, len(ids))], uint32(lo), beyond[n:])
		}
	}
	for rows := range slices.Chunk(beyond[:n], chunkRows) {
		next := c.hashes[:len(rows)]
		for j, i := range rows {
			next[j] = (t.home(words[i]) + lineSlots) & t.homes
		}
		simd.Prefetch(t.slots, next)
		for j, i := range rows {
			ids[i] = t.slotFrom(next[j], words[i]).idPlusOne - 1
		}
	}
}

func (t *wordTable) fetch(words []int64, homes []uint32) {
	for i, word := range words[:len(homes)] {
		homes[i] = t.home(word)
	}
	simd.Prefetch(t.slots, homes)
}

// searchLines turns homes into ids. It lists and counts the rows, numbered from first, whose line
// is full of other keys.
func (t *wordTable) searchLines(words []int64, ids []uint32, first uint32, beyond []uint32) (n int) {
	slots := t.slots
	for i, word := range words[:len(ids)] {
		line := (*[lineSlots]wordSlot)(slots[ids[i]:])
		idPlusOne := line[0].holds(word) | line[1].holds(word) | line[2].holds(word) | line[3].holds(word)
		ids[i], beyond[n] = idPlusOne-1, first+uint32(i)
		n += int(bit(idPlusOne == 0) & bit(line[lineSlots-1].idPlusOne != 0))
	}
	return n
}

// holds returns idPlusOne if the slot has a key, and otherwise 0.
func (s *wordSlot) holds(word int64) uint32 { return s.idPlusOne & -bit(s.key == word) }

// isOther is 1 if the slot has another key, and otherwise 0.
func (s *wordSlot) isOther(word int64) uint32 { return bit(s.key != word) & bit(s.idPlusOne != 0) }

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

// pastOthers returns the first slot of a line that has no other key, or else its last. Counting
// spares a branch that goes either way.
func (t *wordTable) pastOthers(home uint32, word int64) uint32 {
	line := (*[lineSlots]wordSlot)(t.slots[home:])
	first := line[0].isOther(word)
	second := first & line[1].isOther(word)
	return home + first + second + second&line[2].isOther(word)
}

// put gives a key an id unless it has one, and returns the one that it then has.
func (t *wordTable) put(word int64, id uint32) uint32 {
	var idPlusOne *uint32
	if t.slots == nil {
		idPlusOne = &t.direct[word-t.base]
	} else {
		at := t.home(word)
		if len(t.slots) > sparseSlots {
			at = t.pastOthers(at, word)
		}
		slot := t.slotFrom(at, word)
		slot.key, idPlusOne = word, &slot.idPlusOne
	}
	if *idPlusOne == 0 {
		*idPlusOne = id + 1
	}
	return *idPlusOne - 1
}

// putDirect is put for all the absent rows of a call. It takes no branch on whether one repeats another.
func (t *wordTable) putDirect(c *call, words []int64, ids, absent []uint32) {
	c.added = vector.Sized(c.added, len(absent))
	direct, base, added, had, count := t.direct, t.base, c.added, uint32(t.count), uint32(t.count)
	for _, i := range absent {
		place := &direct[words[i]-base]
		isNew := bit(*place == 0)
		added[count-had] = i
		count += isNew
		*place |= count & -isNew
		ids[i] = *place - 1
	}
	if t.count, c.added = int(count), added[:count-had]; c.sel != nil {
		vector.Gather(c.added, c.sel, c.added)
	}
}

// fits reports whether the present form will do for some more keys within the known range.
func (t *wordTable) fits(more int) bool {
	if t.slots != nil {
		return t.count+more <= t.room || !t.isDense(more)
	}
	first, last := uint64(t.least-t.base), uint64(t.greatest-t.base)
	return first <= last && last < uint64(len(t.direct))
}

func (t *wordTable) span() float64 { return float64(uint64(t.greatest - t.least)) }

func (t *wordTable) isDense(more int) bool {
	return uint64(t.greatest-t.least) < uint64(placesPerKey*(t.count+more)+sparePlaces)
}

// rebuild chooses the form afresh, for up to some more keys in this call. Either form leaves room
// to grow by a constant factor, so the work is linear in all.
func (t *wordTable) rebuild(c *call, more int) {
	// Those to come may all be the same, so they are believed only so far.
	old, expected := *t, max(0, min(c.expected, 31*t.count))
	if t.isDense(more) || c.settled && t.isDense(expected) {
		// Keys tend to go on in the direction that they have taken.
		span := t.greatest - t.least + 1
		below := span / 8
		if t.direct != nil && t.least < t.base {
			below = span / 2
		}
		t.slots, t.direct, t.base = nil, newSlots[uint32](c.watch, int(span+span/2+span/8)), t.least-below
	} else {
		slots := slotsFor(t.count + 1 + max(expected, min(more, 7*t.count)))
		t.direct, t.slots, t.room, t.homes = nil, newSlots[wordSlot](c.watch, slots), roomIn(slots), uint32(slots-1)
		if slots > sparseSlots {
			t.homes &^= lineSlots - 1
		}
	}
	if t.direct != nil && old.direct != nil {
		// Every key lies where the two arrays overlap.
		if up, down := uint64(old.base-t.base), uint64(t.base-old.base); up < uint64(len(t.direct)) {
			halt.Copy(c.watch, t.direct[up:], old.direct[:min(len(old.direct), len(t.direct)-int(up))])
		} else if down < uint64(len(old.direct)) {
			halt.Copy(c.watch, t.direct, old.direct[down:min(len(old.direct), int(down)+len(t.direct))])
		}
		return
	}
	for at, idPlusOne := range old.direct {
		if c.watch.Spend(1); idPlusOne != 0 {
			t.put(old.base+int64(at), idPlusOne-1)
		}
	}
	for _, slot := range old.slots {
		if c.watch.Spend(1); slot.idPlusOne != 0 {
			t.put(slot.key, slot.idPlusOne-1)
		}
	}
}
