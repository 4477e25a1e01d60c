package sample

import (
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// countedRows and countedBytes bound the values of a column among which repeats are looked for.
const (
	countedRows  = 1 << 14
	countedBytes = 4 << 20
)

// census counts the values of a column. Equal values often lie together, which says nothing of the
// rest of the table, so a value counts once for each stretch in which it is seen.
type census struct {
	values *keymap.Map
	// By value: the number of stretches that have it, and the last of them.
	sightings, last []int32
	stretch         int32
	ids             []uint32
}

func newCensus(t types.Type) *census { return &census{values: keymap.New([]types.Type{t})} }

func (c *census) add(stretch *vector.Vector) {
	if c.values.Footprint() > countedBytes {
		return
	}
	c.stretch++
	c.ids = c.values.Insert([]*vector.Vector{stretch}, stretch.Len, nil, c.ids)
	for _, id := range c.ids {
		if int(id) == len(c.last) {
			c.sightings, c.last = append(c.sightings, 0), append(c.last, 0)
		}
		if c.last[id] != c.stretch {
			c.sightings[id], c.last[id] = c.sightings[id]+1, c.stretch
		}
	}
}

// estimate takes the share of the table that was seen. It is the first-order jackknife of Haas and
// Stokes: the more values were seen only once, the more were not seen at all.
func (c *census) estimate(seen float64) float64 {
	var all, once float64
	for _, count := range c.sightings {
		if all += float64(count); count == 1 {
			once++
		}
	}
	if all == 0 {
		return 0
	}
	return float64(len(c.sightings)) / (1 - (1-min(seen, 1))*once/all)
}
