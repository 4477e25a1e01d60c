package keymap

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"

	"freshet/internal/vector"
)

// chunkRows is the number of keys that are encoded and looked up together, within the first
// level of cache.
const chunkRows = 256

// A record is a key's id and its length, 4 bytes each, then the encoded key, then padding.
const (
	recordHeader = 8
	recordAlign  = 8
)

// touchedBytes is the size from which a table is taken to have left the cache.
const touchedBytes = 1 << 19

// rowTable holds keys of any columns, each encoded as one string of bytes, so that it is hashed
// once and compared once.
type rowTable struct {
	count int
	seed  maphash.Seed
	// slots is probed linearly from the top bits of a hash. One in use holds that hash above its
	// record's place, counted in recordAlign bytes from 1, so growing reads no record.
	slots   []uint64
	shift   int
	records []byte
}

func newRowTable() *rowTable {
	t := &rowTable{seed: maphash.MakeSeed()}
	t.grow()
	return t
}

func (t *rowTable) len() int         { return t.count }
func (t *rowTable) footprint() int64 { return int64(8*len(t.slots) + cap(t.records)) }

func (t *rowTable) resolve(c *call, ids []uint32) {
	r := &c.repeats
	if !r.find(c.keys, c.sel, len(ids)) {
		t.resolveRows(c, c.sel, ids)
		return
	}
	c.pending = vector.Sized(c.pending, len(r.distinct))
	t.resolveRows(c, r.distinct, c.pending)
	vector.Gather(ids, c.pending, r.places)
}

func (t *rowTable) resolveRows(c *call, sel, ids []uint32) {
	for lo := 0; lo < len(ids); lo += chunkRows {
		n := min(chunkRows, len(ids)-lo)
		c.encoder.encode(c.keys, sel, lo, lo+n)
		hashes := c.hashes[:n]
		for i := range hashes {
			hashes[i] = uint32(maphash.Bytes(t.seed, c.encoder.key(i)))
		}
		if t.footprint() > touchedBytes {
			c.touched = t.touch(hashes)
		}
		for i, hash := range hashes {
			key := c.encoder.key(i)
			id, slot := t.find(hash, key)
			if id == Missing && c.insert {
				id = t.add(slot, hash, key)
				c.added = append(c.added, rowAt(sel, lo+i))
			}
			ids[lo+i] = id
		}
	}
}

// touch reads the first slot and record of each hash. These loads do not wait for one another,
// so their cache misses overlap, as those of the lookups would not.
func (t *rowTable) touch(hashes []uint32) (sum uint64) {
	for _, hash := range hashes {
		sum += t.slots[hash>>(t.shift&31)]
	}
	for _, hash := range hashes {
		slot := t.slots[hash>>(t.shift&31)]
		place := (uint32(slot) - 1) & -bit(uint32(slot>>32) == hash && slot != 0)
		sum += uint64(t.records[int(place)*recordAlign])
	}
	return sum
}

// find returns a key's id, or Missing and the empty slot where it belongs.
func (t *rowTable) find(hash uint32, key []byte) (id uint32, slot int) {
	for slot = int(hash >> (t.shift & 31)); t.slots[slot] != 0; slot = (slot + 1) & (len(t.slots) - 1) {
		if entry := t.slots[slot]; uint32(entry>>32) == hash {
			record := t.records[int(uint32(entry)-1)*recordAlign:]
			header := binary.LittleEndian.Uint64(record)
			if string(record[recordHeader:recordHeader+header>>32]) == string(key) {
				return uint32(header), slot
			}
		}
	}
	return Missing, slot
}

func (t *rowTable) add(slot int, hash uint32, key []byte) (id uint32) {
	at, size := len(t.records), (recordHeader+len(key)+recordAlign-1)&^(recordAlign-1)
	if at+size > cap(t.records) {
		t.records = slices.Grow(t.records, max(size, at))
	}
	id, t.records = uint32(t.count), t.records[:at+size]
	binary.LittleEndian.PutUint64(t.records[at:], uint64(len(key))<<32|uint64(id))
	copy(t.records[at+recordHeader:], key)
	t.slots[slot] = uint64(hash)<<32 | uint64(at/recordAlign+1)
	if t.count++; t.count > roomIn(len(t.slots)) {
		t.grow()
	}
	return id
}

func (t *rowTable) grow() {
	old := t.slots
	t.slots = make([]uint64, slotsFor(t.count))
	t.shift = 32 - bits.Len(uint(len(t.slots)-1))
	for _, entry := range old {
		if entry != 0 {
			slot := int(entry >> 32 >> t.shift)
			for t.slots[slot] != 0 {
				slot = (slot + 1) & (len(t.slots) - 1)
			}
			t.slots[slot] = entry
		}
	}
}
