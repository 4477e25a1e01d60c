package keymap

import (
	"hash/maphash"
	"math/bits"

	"freshet/internal/halt"
)

// rowTable holds keys of any columns, each encoded as one string of bytes, so that it is hashed
// once and compared once.
type rowTable struct {
	count int
	seed  maphash.Seed
	// slots is probed linearly from the top bits of a hash. One in use holds that hash above its
	// record's place, so growing reads no record.
	slots   []uint64
	shift   int
	records records
}

func newRowTable() *rowTable {
	t := &rowTable{seed: maphash.MakeSeed(), records: newRecords()}
	t.grow(new(halt.Watch))
	return t
}

func (t *rowTable) len() int         { return t.count }
func (t *rowTable) footprint() int64 { return int64(8*len(t.slots) + t.records.bytes) }

func (t *rowTable) reset() {
	clear(t.slots)
	t.count, t.records = 0, newRecords()
}

func (t *rowTable) resolve(c *call, ids []uint32) {
	c.encoder.bind(c.keys)
	defer c.encoder.unbind()
	c.resolveOnce(ids, t.resolveChunk)
}

func (t *rowTable) resolveChunk(c *call, rows, ids []uint32) {
	c.encoder.encode(rows)
	hashes := c.hashes[:len(rows)]
	for i := range hashes {
		hashes[i] = uint32(maphash.Bytes(t.seed, c.encoder.key(i)))
	}
	if t.footprint() > touchedBytes {
		c.touched = t.touch(hashes, recordHeader+len(c.encoder.key(0))-1)
	}
	for i, hash := range hashes {
		key := c.encoder.key(i)
		id, slot := t.find(hash, key)
		if id == Missing && c.insert {
			id = t.add(c.watch, slot, hash, key)
			c.added = append(c.added, rows[i])
		}
		ids[i] = id
	}
}

// touch reads the first slot of each hash, and its record's first and likely last byte. These
// loads do not wait for one another, so their cache misses overlap, as the lookups' would not.
func (t *rowTable) touch(hashes []uint32, last int) (sum uint64) {
	for _, hash := range hashes {
		sum += t.slots[hash>>(t.shift&31)]
	}
	for _, hash := range hashes {
		slot := t.slots[hash>>(t.shift&31)]
		record := t.records.at(uint32(slot) & -bit(uint32(slot>>32) == hash))
		sum += uint64(record[0]) + uint64(record[min(last, len(record)-1)])
	}
	return sum
}

// find returns a key's id, or Missing and the empty slot where it belongs.
func (t *rowTable) find(hash uint32, key []byte) (id uint32, slot int) {
	for slot = int(hash >> (t.shift & 31)); t.slots[slot] != 0; slot = (slot + 1) & (len(t.slots) - 1) {
		if entry := t.slots[slot]; uint32(entry>>32) == hash {
			if id, stored := t.records.get(uint32(entry)); string(stored) == string(key) {
				return id, slot
			}
		}
	}
	return Missing, slot
}

func (t *rowTable) add(watch *halt.Watch, slot int, hash uint32, key []byte) (id uint32) {
	id = uint32(t.count)
	t.slots[slot] = uint64(hash)<<32 | uint64(t.records.add(id, key))
	if t.count++; t.count > roomIn(len(t.slots)) {
		t.grow(watch)
	}
	return id
}

func (t *rowTable) grow(watch *halt.Watch) {
	old := t.slots
	t.slots = newSlots[uint64](watch, slotsFor(t.count))
	t.shift = 32 - bits.Len(uint(len(t.slots)-1))
	for _, entry := range old {
		if watch.Spend(1); entry != 0 {
			slot := int(entry >> 32 >> t.shift)
			for t.slots[slot] != 0 {
				slot = (slot + 1) & (len(t.slots) - 1)
			}
			t.slots[slot] = entry
		}
	}
}
