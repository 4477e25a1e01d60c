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
	// A head, like a link's earlier, is a row plus one, and 0 at a chain's end.
	heads []atomic.Uint32
	links []link
	rows  int
}

type link struct{ hash, earlier uint32 }

// Through returns chains of all of some keys, given those of the leading ones, which may be nil.
func (c *Chains) Through(keys *vector.Vector) *Chains {
	if c == nil || keys.Len > len(c.links) {
		room := 1 << bits.Len(uint(keys.Len-1))
		grown := &Chains{heads: make([]atomic.Uint32, room), links: make([]link, room)}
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
	c.links[c.rows] = link{hash, head.Load()}
	c.rows++
	head.Store(uint32(c.rows))
}

func (c *Chains) head(hash uint32) *atomic.Uint32 { return &c.heads[int(hash)&(len(c.heads)-1)] }

// Rows yields those that may have a key, newest first.
func (c *Chains) Rows(key Probe) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		hash := uint32(key.hash)
		for next := c.head(hash).Load(); next != 0; next = c.links[next-1].earlier {
			if c.links[next-1].hash == hash && !yield(next-1) {
				return
			}
		}
	}
}

// Footprint is the memory that the chains take.
func (c *Chains) Footprint() int64 { return 12 * int64(len(c.links)) }
