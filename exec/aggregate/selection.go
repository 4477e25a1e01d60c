package aggregate

import (
	"math/rand/v2"

	"freshet/internal/compare"
	"freshet/internal/vector"
)

// selection finds rows by their rank in linear time, and leaves the others unsorted.
type selection struct {
	// keys has the ordinal of each row, and is empty if the rows are sorted already.
	keys []int64
}

func (m *members) startSelection(rows []uint32, descending bool) {
	s := &m.selection
	s.keys = vector.Sized(s.keys, len(rows))
	for lo, hi := range m.watch.Steps(len(rows)) {
		compare.Ordinals(s.keys[lo:hi], m.args[0], rows[lo:hi], 0)
	}
	if descending {
		for i, key := range s.keys {
			s.keys[i] = ^key
		}
	}
}

func (m *members) len() int {
	if m.frame != nil {
		return m.frame.len
	}
	return len(m.rows)
}

// ranked returns the rows that would be [lo, hi) if all were sorted.
func (m *members) ranked(lo, hi int) []uint32 {
	if m.frame != nil {
		return m.frame.between(lo, hi)
	}
	if keys := m.selection.keys; len(keys) > 0 {
		m.settleRank(keys, m.rows, lo)
		for rank := lo + 1; rank < hi; rank++ {
			least := rank
			for i := rank + 1; i < len(keys); i++ {
				if keys[i] < keys[least] {
					least = i
				}
			}
			keys[rank], keys[least], m.rows[rank], m.rows[least] = keys[least], keys[rank], m.rows[least], m.rows[rank]
		}
	}
	return m.rows[lo:hi]
}

// settleRank moves the row of a rank to that place, with no greater key before it and no lesser after.
func (m *members) settleRank(keys []int64, rows []uint32, rank int) {
	for len(keys) > 1 {
		pivot := keys[rand.IntN(len(keys))]
		split := m.partition(keys, rows, pivot, 0)
		if split == 0 {
			// The pivot is the least key. Setting its equals apart bounds the work where keys repeat.
			if split = m.partition(keys, rows, pivot, 1); rank < split {
				return
			}
		}
		if rank < split {
			keys, rows = keys[:split], rows[:split]
		} else {
			keys, rows, rank = keys[split:], rows[split:], rank-split
		}
	}
}

// partition moves the keys below a pivot to the front, and its equals too if withEquals is 1. It
// counts them, and takes no branch that depends on a key.
func (m *members) partition(keys []int64, rows []uint32, pivot int64, withEquals int) (front int) {
	rows = rows[:len(keys)]
	for lo, hi := range m.watch.Steps(len(keys)) {
		for i := lo; i < hi; i++ {
			key := keys[i]
			keys[i], keys[front], rows[i], rows[front] = keys[front], key, rows[front], rows[i]
			front += int(uint(compare.Numbers(key, pivot)-withEquals) >> 63)
		}
	}
	return front
}
