package part

import (
	"iter"
	"math/bits"
	"sync/atomic"

	"freshet/internal/vector"
)

// Chains finds keys among rows that are not sorted. Each row is linked to the one before it in its
// bucket. One goroutine may add rows while others search, who may then meet rows that their part lacks.
type Chains struct {
	// The low half of a head, like a link's earlier, is a row plus one, and 0 at a chain's end. The
	// high half filters the chain's keys, so that most searches for others read no link.
	heads []atomic.Uint64
	links []link
	rows  int
}

type link struct{ hash, earlier uint32 }

// Through returns chains of all of some keys, given those of the leading ones, which may be nil.
func (c *Chains) Through(keys *vector.Vector) *Chains {
	if c == nil || keys.Len > len(c.links) {
		room := 1 << bits.Len(uint(keys.Len-1))
		grown := &Chains{heads: make([]atomic.Uint64, room), links: make([]link, room)}
		for c != nil && grown.rows < c.rows {
			grown.add(c.links[grown.rows].hash)
		}
		c = grown
	}
	for c.rows < keys.Len {
		c.add(uint32(HashKey(keys.Bytes(c.rows))))
	}
	return c
}

func (c *Chains) add(hash uint32) {
	head := c.head(hash)
	before := head.Load()
	c.links[c.rows] = link{hash, uint32(before)}
	c.rows++
	head.Store(before>>32<<32 | markOf(hash) | uint64(c.rows))
}

func (c *Chains) head(hash uint32) *atomic.Uint64 { return &c.heads[int(hash)&(len(c.heads)-1)] }

// markOf picks two bits of a head's filter.
func markOf(hash uint32) uint64 { return 1<<(32+hash>>27) | 1<<(32+hash>>22%32) }

func (c *Chains) selected(keys []Probe, sel, out []uint32) []uint32 {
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
func (c *Chains) Rows(key Probe) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		hash := uint32(key.hash)
		for next := uint32(c.head(hash).Load()); next != 0; next = c.links[next-1].earlier {
			if c.links[next-1].hash == hash && !yield(next-1) {
				return
			}
		}
	}
}

// Footprint is the memory that the chains take.
func (c *Chains) Footprint() int64 { return 16 * int64(len(c.links)) }
