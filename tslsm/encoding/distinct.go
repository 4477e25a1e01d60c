package encoding

import (
	"math/bits"

	"freshet/internal/vector"
)

// distinct numbers the different values of a list in order of first sight.
type distinct struct {
	// values and firstRows have an element for each code, and codes one for each row.
	values    []int64
	firstRows []uint32
	codes     []int64
	// slots is an open-addressed table of code+1, at most a quarter full.
	slots []uint32
}

// find numbers values. It gives up if more than limit differ, or if they collide so often that the
// time would not be linear.
func (d *distinct) find(values []int64, limit int) bool {
	slotBits := bits.Len(uint(4 * limit))
	d.slots = vector.Sized(d.slots, 1<<slotBits)
	clear(d.slots)
	d.values, d.firstRows, d.codes = d.values[:0], d.firstRows[:0], vector.Sized(d.codes, len(values))
	collisionsLeft := 8 * len(values)
	for row, v := range values {
		const goldenRatio = 0x9e3779b97f4a7c15 // of 2^64
		slot := int(uint64(v^v>>32) * goldenRatio >> (64 - slotBits))
		for d.slots[slot] != 0 && d.values[d.slots[slot]-1] != v {
			slot = (slot + 1) & (len(d.slots) - 1)
			collisionsLeft--
		}
		if collisionsLeft < 0 {
			return false
		}
		if d.slots[slot] == 0 {
			if len(d.values) == limit {
				return false
			}
			d.values, d.firstRows = append(d.values, v), append(d.firstRows, uint32(row))
			d.slots[slot] = uint32(len(d.values))
		}
		d.codes[row] = int64(d.slots[slot] - 1)
	}
	return true
}
