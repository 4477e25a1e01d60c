// Package keymap numbers the distinct values of some key columns, densely and in order of first
// sight. It gives series their ids, and groups and join keys theirs.
//
// Keys are equal as package compare has it, and NULL equals NULL. A map holds no pointer per
// key, so the collector never walks it. Any number of goroutines may Find at once; Insert needs
// the map to itself.
package keymap

import (
	"math"
	"os"
	"slices"
	"sync"
	"unsafe"

	"freshet/internal/compare"
	"freshet/internal/halt"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Missing is the id that Find gives for a key that the map lacks. The tables store ids plus one,
// so that zeroed memory reads as Missing.
const Missing = math.MaxUint32

// AllFound reports whether none of one or more ids is Missing, which read as signed is the only one below 0.
func AllFound(ids []uint32) bool { return simd.Min(vector.Cast[int32](ids)) >= 0 }

// chunkRows is the number of keys that are hashed and looked up together, within the first
// level of cache.
const chunkRows = 256

// touchedBytes is the size from which a table is taken to have left the cache.
const touchedBytes = 1 << 19

// Map is a set of keys and their ids.
type Map struct {
	// watch ends an Insert that is growing the map, which must then not be used again.
	watch halt.Watch
	keys  []*vector.Vector
	table table
	// expected is the number of keys that it will likely end with, or 0.
	expected int
}

// table finds the ids of keys. It does not keep their values in a form that can be read back.
type table interface {
	// resolve sets an id for each row of the call. If the call inserts, it numbers the keys that
	// are new and lists, in added, the row that brought each.
	resolve(c *call, ids []uint32)
	reset()
	len() int
	footprint() int64
}

// New returns an empty map. With no columns there is one key, which every row has.
func New(keyTypes []types.Type) *Map {
	m := &Map{keys: make([]*vector.Vector, len(keyTypes))}
	for i, t := range keyTypes {
		m.keys[i] = vector.New(t)
	}
	if len(keyTypes) == 1 && compare.Words(keyTypes[0]) == 1 {
		m.table = newWordTable()
	} else if packed := newPackedTable(keyTypes); packed != nil {
		m.table = packed
	} else {
		m.table = newRowTable()
	}
	return m
}

// Watched is New for a map that may grow large.
func Watched(keyTypes []types.Type, watch halt.Watch) *Map {
	m := New(keyTypes)
	m.watch = watch
	return m
}

// Reset forgets every key, and keeps the room that they took.
func (m *Map) Reset() {
	m.table.reset()
	for _, key := range m.keys {
		key.Reset(key.Type)
	}
}

// Expect says about how many keys there will be in all, so that growing may skip some sizes.
func (m *Map) Expect(keys int) { m.expected = keys }

// Len is the number of keys.
func (m *Map) Len() int { return m.table.len() }

// Hashes is false while the keys lie so close together that they index an array.
func (m *Map) Hashes() bool {
	words, ok := m.table.(*wordTable)
	return !ok || words.slots != nil
}

// Keys returns the key columns, flat and indexed by id, each key as it was first seen. The map
// owns them, and until Reset only appends to them.
func (m *Map) Keys() []*vector.Vector { return m.keys }

// Footprint is the memory that the map takes.
func (m *Map) Footprint() int64 {
	bytes := m.table.footprint()
	for _, key := range m.keys {
		bytes += key.Footprint()
	}
	return bytes
}

// Insert returns, in out's memory, an id for each selected row, adding the keys that are new.
// The vectors have any forms; a nil sel selects the first rows rows. Past 2 GiB of text in one
// column it panics as a vector does, and the map must not be used again.
func (m *Map) Insert(keys []*vector.Vector, rows int, sel, out []uint32) []uint32 {
	return m.resolve(keys, rows, sel, out, true)
}

// InsertComplete is Insert for a unique key, in which a NULL equals nothing. It returns an id for every
// row, Missing if that has a NULL, and lists the rows that have none.
func (m *Map) InsertComplete(keys []*vector.Vector, rows int) (ids, complete []uint32) {
	ids, complete = slices.Repeat([]uint32{Missing}, rows), compare.WithoutNulls(keys, vector.Iota(nil, 0, rows), nil)
	if len(complete) > 0 {
		for i, id := range m.Insert(keys, rows, complete, nil) {
			ids[complete[i]] = id
		}
	}
	return ids, complete
}

// Find is Insert for a map that must not change: a key that it lacks gets Missing.
func (m *Map) Find(keys []*vector.Vector, rows int, sel, out []uint32) []uint32 {
	return m.resolve(keys, rows, sel, out, false)
}

func (m *Map) resolve(keys []*vector.Vector, rows int, sel, out []uint32, insert bool) []uint32 {
	if sel != nil {
		rows = len(sel)
	}
	ids := vector.Sized(out, rows)
	if rows == 0 {
		return ids
	}
	c := calls.Get().(*call)
	defer c.finish()
	c.keys, c.sel, c.insert, c.added = c.collator.Columns(keys), sel, insert, c.added[:0]
	c.watch, c.expected = &m.watch, m.expected-m.Len()
	if m.findByEntries(c, ids) {
		return ids
	}
	if packed, ok := m.table.(*packedTable); ok && insert && !packed.canTake(c, rows) {
		m.unpack()
	}
	m.table.resolve(c, ids)
	if len(c.added) > 0 {
		for i, key := range keys {
			m.keys[i].GrowAhead(&m.watch)
			m.keys[i].AppendRows(key, c.added)
		}
	}
	return ids
}

// findByEntries looks up the entries of a small dictionary in place of its rows. It reports false if
// the call has no such key, or has a new one to insert.
func (m *Map) findByEntries(c *call, ids []uint32) bool {
	keys, sel, insert := c.keys, c.sel, c.insert
	if len(keys) != 1 || keys[0].Dict == nil || 2*keys[0].Dict.Len > len(ids) {
		return false
	}
	c.entries[0], c.entryIDs = keys[0].Dict, vector.Sized(c.entryIDs, keys[0].Dict.Len)
	c.keys, c.sel, c.insert = c.entries[:], nil, false
	m.table.resolve(c, c.entryIDs)
	c.keys, c.sel, c.insert, c.entries[0] = keys, sel, insert, nil
	codes := keys[0].Codes
	if sel != nil {
		vector.Gather(ids, codes, sel)
		codes = ids
	}
	vector.Gather(ids, c.entryIDs, codes[:len(ids)])
	return !insert || AllFound(ids)
}

// unpack moves the keys to a table that takes texts of any length. They keep their ids, as they
// come in the same order.
func (m *Map) unpack() {
	table, count := newRowTable(), m.Len()
	c := calls.Get().(*call)
	defer c.finish()
	part, ids := make([]*vector.Vector, len(m.keys)), make([]uint32, min(count, vector.BatchRows))
	for lo := 0; lo < count; lo += len(ids) {
		hi := min(count, lo+len(ids))
		for i, key := range m.keys {
			part[i] = new(key.Slice(lo, hi))
		}
		m.watch.Spend(hi - lo)
		c.keys, c.insert, c.added, c.watch = c.collator.Columns(part), true, c.added[:0], &m.watch
		table.resolve(c, ids[:hi-lo])
	}
	m.table = table
}

// call is one Insert or Find, with its working memory.
type call struct {
	keys   []*vector.Vector
	sel    []uint32
	insert bool
	added  []uint32
	// watch is for inserts alone, as it is the map's.
	watch *halt.Watch
	// expected is the number of keys likely still to come, if it is above 0.
	expected int
	// settled says that the call's new keys have hardly widened the range of the old.
	settled bool

	words         []int64
	pending       []uint32
	entries       [1]*vector.Vector
	entryIDs      []uint32
	collator      compare.Collator
	encoder       encoder
	repeats       repeats
	rows, hashes  [chunkRows]uint32
	places        [chunkRows]uint32
	packed        [chunkRows]packedSlot
	packedEntries [chunkRows / 2]packedSlot
	touched       uint64
}

var calls = sync.Pool{New: func() any { return new(call) }}

func (c *call) finish() {
	c.keys, c.sel, c.watch = nil, nil, nil
	calls.Put(c)
}

// resolveOnce gives lookUp the rows of a call a chunk at a time, without those that are known to
// repeat an earlier one.
func (c *call) resolveOnce(ids []uint32, lookUp func(c *call, rows, ids []uint32)) {
	sel, found, r := c.sel, ids, &c.repeats
	repeating := r.find(c.keys, c.sel, len(ids))
	if repeating {
		c.pending = vector.Sized(c.pending, len(r.distinct))
		sel, found = r.distinct, c.pending
	}
	for lo := 0; lo < len(found); lo += chunkRows {
		if hi := min(lo+chunkRows, len(found)); sel == nil {
			lookUp(c, vector.Iota(c.rows[:], lo, hi), found[lo:hi])
		} else {
			lookUp(c, sel[lo:hi], found[lo:hi])
		}
	}
	if repeating {
		r.spread(ids, found)
	}
}

// golden is 2^64 over the golden ratio, a multiplier that spreads neighbouring keys evenly.
const golden = 0x9e3779b97f4a7c15

// rowAt is the number of the ith selected row.
func rowAt(sel []uint32, i int) uint32 {
	if sel == nil {
		return uint32(i)
	}
	return sel[i]
}

// sparseSlots is the largest hash table that is kept nearly empty. While one fits the cache, a
// collision costs more than the space that avoids it.
const sparseSlots = 1 << 14

// roomIn is the most keys that a hash table holds.
func roomIn(slots int) int {
	if slots <= sparseSlots {
		return slots / 8
	}
	return slots / 2
}

// slotsFor is the least power of two of slots that has room for some keys.
func slotsFor(keys int) int {
	slots := 64
	for roomIn(slots) < keys {
		slots *= 2
	}
	return slots
}

// newSlots returns an empty table.
func newSlots[T any](watch *halt.Watch, n int) []T {
	slots := make([]T, n)
	mapPages(watch, slots)
	return slots
}

// mapPages writes to each page of some empty slots. A fresh page that a search read first would be
// mapped twice: as the shared page of zeros, and again when it is filled.
func mapPages[T any](watch *halt.Watch, slots []T) {
	var empty T
	perPage := os.Getpagesize() / int(unsafe.Sizeof(empty))
	for at := 0; at < len(slots); at += perPage {
		watch.Spend(perPage)
		slots[at] = empty
	}
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}
