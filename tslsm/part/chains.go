package part

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"sync/atomic"

	"freshet/internal/vector"
)

// Chains finds keys among rows that are not sorted. Each of the leading rows is linked to the one before
// it in its bucket, and the rest are passed over one by one. The zero value has no rows.
//
// Only the newest chains of some rows may be linked further, since the result goes on in the same
// memory. Others may search the older ones meanwhile.
type Chains struct {
	keys   *vector.Vector
	linked int
	// The low half of a head, like a link's earlier, is a row plus one, and 0 at a chain's end. The
	// high half filters the chain's keys, so that most searches for others read no link.
	heads []atomic.Uint64
	links []link
}

type link struct{ hash, earlier uint32 }

// Over returns the chains of some flat keys, of which c has the leading ones.
func (c Chains) Over(keys *vector.Vector) *Chains {
	c.keys = keys
	return &c
}

// IsLinked reports whether every row is.
func (c *Chains) IsLinked() bool { return c.linked == c.keys.Len }

// Linked returns the chains with every row linked.
func (c Chains) Linked() *Chains {
	if c.keys.Len > len(c.links) {
		room, old := 1<<bits.Len(uint(c.keys.Len-1)), c.links[:c.linked]
		c.heads, c.links, c.linked = make([]atomic.Uint64, room), make([]link, room), 0
		for _, l := range old {
			c.add(l.hash)
		}
	}
	for !c.IsLinked() {
		c.add(uint32(HashKey(c.keys.Bytes(c.linked))))
	}
	return &c
}

func (c *Chains) add(hash uint32) {
	head := c.head(hash)
	before := head.Load()
	c.links[c.linked] = link{hash, uint32(before)}
	c.linked++
	head.Store(before>>32<<32 | markOf(hash) | uint64(c.linked))
}

func (c *Chains) head(hash uint32) *atomic.Uint64 { return &c.heads[int(hash)&(len(c.heads)-1)] }

// markOf picks two bits of a head's filter.
func markOf(hash uint32) uint64 { return 1<<(32+hash>>27) | 1<<(32+hash>>22%32) }

func (c *Chains) selected(keys []Probe, sel, out []uint32) []uint32 {
	if !c.IsLinked() {
		return append(out[:0], sel...)
	}
	n := 0
	for _, i := range sel {
		hash := uint32(keys[i].hash)
		if out[n] = i; markOf(hash)&^c.head(hash).Load() == 0 {
			n++
		}
	}
	return out[:n]
}

// Rows yields those that may have a key, newest first.
func (c *Chains) Rows(key []byte, probe Probe) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for row := c.unlinkedBefore(c.keys.Len, key); row >= c.linked; row = c.unlinkedBefore(row, key) {
			if !yield(uint32(row)) {
				return
			}
		}
		if c.linked == 0 {
			return
		}
		hash := uint32(probe.hash)
		for next := uint32(c.head(hash).Load()); next != 0; next = c.links[next-1].earlier {
			if c.links[next-1].hash == hash && int(next) <= c.linked && !yield(next-1) {
				return
			}
		}
	}
}

// unlinkedBefore returns the last unlinked row before another that has a key, or else one below them all.
// It tries the last word first, where neighbouring keys differ.
func (c *Chains) unlinkedBefore(row int, key []byte) int {
	var padded [8]byte
	unused := 8 - copy(padded[max(0, 8-len(key)):], key[max(0, len(key)-8):])
	last, mask := binary.LittleEndian.Uint64(padded[:]), ^uint64(0)<<(8*unused)
	data, offsets := c.keys.Data, c.keys.Offsets
	for row--; row >= c.linked; row-- {
		end := offsets[row+1]
		if (end < 8 || binary.LittleEndian.Uint64(data[end-8:])&mask == last) && bytes.Equal(data[offsets[row]:end], key) {
			break
		}
	}
	return row
}

// Footprint is the memory that the chains take.
func (c *Chains) Footprint() int64 { return 16 * int64(len(c.links)) }
