package aggregate

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"freshet/internal/sqlerr"
)

// tallies is a small hash table for each group, all in one array of words. It is the
// variable-length part of the sketches.
//
// An entry is a key above countBits bits of count, and is never 0, which marks a free slot.
// A table that outgrows its words moves to twice as many, so at most half of all are wasted.
type tallies struct {
	countBits uint
	tables    []tally
	words     []uint64
}

type tally struct {
	at         int
	size, used uint32
}

const (
	leastTallySize = 4
	// goldenRatio, as a multiplier, spreads neighbouring keys evenly.
	goldenRatio = 0x9E3779B97F4A7C15
)

func (t *tallies) grow(n int)       { t.tables = grown(t.tables, n) }
func (t *tallies) reset()           { t.tables, t.words = t.tables[:0], t.words[:0] }
func (t *tallies) footprint() int64 { return footprintOf(t.tables) + footprintOf(t.words) }

func (t *tallies) clear(groups []uint32) {
	for _, g := range groups {
		clear(t.slots(g))
		t.tables[g].used = 0
	}
}

func (t *tallies) slots(g uint32) []uint64 { return t.words[t.tables[g].at:][:t.tables[g].size] }

// move gives a group size free words, and returns those it had.
func (t *tallies) move(g, size uint32) (old []uint64) {
	old = t.slots(g)
	t.tables[g] = tally{at: len(t.words), size: size}
	t.words = grown(t.words, len(t.words)+int(size))
	return old
}

// add adds an entry's count to its key's.
func (t *tallies) add(g uint32, entry uint64) {
	table := &t.tables[g]
	if 2*table.used >= table.size {
		t.addAll(g, t.move(g, max(leastTallySize, 2*table.size)))
	}
	slots, key := t.slots(g), entry>>t.countBits
	for at, _ := bits.Mul64(key*goldenRatio, uint64(len(slots))); ; at = (at + 1) & uint64(len(slots)-1) {
		if held := slots[at]; held == 0 {
			slots[at] = entry
			table.used++
			return
		} else if held>>t.countBits == key {
			slots[at] += entry - key<<t.countBits
			return
		}
	}
}

func (t *tallies) addAll(g uint32, slots []uint64) {
	for _, entry := range slots {
		if entry != 0 {
			t.add(g, entry)
		}
	}
}

// sorted returns a group's entries by ascending key.
func (t *tallies) sorted(g uint32, out []uint64) []uint64 {
	out = out[:0]
	for _, entry := range t.slots(g) {
		if entry != 0 {
			out = append(out, entry)
		}
	}
	slices.Sort(out)
	return out
}

// appendEntries encodes sorted entries, each as
//
//	uvarint: the key, less the one before | uvarint: the count, if there are count bits
func (t *tallies) appendEntries(dst []byte, entries []uint64) []byte {
	var previous uint64
	for _, entry := range entries {
		key := entry >> t.countBits
		if dst = binary.AppendUvarint(dst, key-previous); t.countBits > 0 {
			dst = binary.AppendUvarint(dst, entry-key<<t.countBits)
		}
		previous = key
	}
	return dst
}

var errDamagedSketch = sqlerr.New(sqlerr.Corrupt, "a stored sketch is damaged")

// readEntries undoes appendEntries.
func (t *tallies) readEntries(encoded []byte, out []uint64) ([]uint64, error) {
	damaged := false
	next := func() uint64 {
		value, size := binary.Uvarint(encoded)
		damaged, encoded = damaged || size <= 0, encoded[max(0, size):]
		return value
	}
	out = out[:0]
	for key := uint64(0); len(encoded) > 0; {
		key += next()
		var count uint64
		if t.countBits > 0 {
			count = next()
		}
		entry := key<<t.countBits + count
		if damaged || entry == 0 || entry>>t.countBits != key {
			return out, errDamagedSketch
		}
		out = append(out, entry)
	}
	return out, nil
}
