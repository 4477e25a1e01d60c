package aggregate

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// cells is a value of any one type for each group, which can be overwritten. Values are handled
// as their bytes. A cell is NULL until it is set.
type cells struct {
	width   int
	present []bool
	data    []byte
	// places locates each value of varying length within data. A value that outgrows its place
	// moves to one at least twice as large, which bounds the waste without any compaction.
	places []place
}

type place struct {
	at             int
	size, capacity uint32
}

func newCells(t types.Type) cells { return cells{width: t.Width()} }

func (c *cells) grow(n int) {
	c.present = grown(c.present, n)
	if c.width > 0 {
		c.data = grown(c.data, n*c.width)
	} else {
		c.places = grown(c.places, n)
	}
}

func (c *cells) reset() { c.present, c.data, c.places = c.present[:0], c.data[:0], c.places[:0] }

func (c *cells) clear(groups []uint32) {
	for _, g := range groups {
		c.present[g] = false
	}
}

func (c *cells) footprint() int64 {
	return footprintOf(c.present) + footprintOf(c.data) + footprintOf(c.places)
}

func (c *cells) get(g uint32) []byte {
	if c.width > 0 {
		return c.data[int(g)*c.width:][:c.width]
	}
	return c.data[c.places[g].at:][:c.places[g].size]
}

// bytesOf returns a row of a flat vector of the cells' type.
func (c *cells) bytesOf(v *vector.Vector, row int) []byte {
	if c.width > 0 {
		return v.Data[row*c.width:][:c.width]
	}
	return v.Bytes(row)
}

func (c *cells) set(g uint32, value []byte) {
	c.present[g] = true
	switch c.width {
	case 8:
		*(*[8]byte)(c.data[int(g)*8:]) = [8]byte(value)
		return
	case 0:
		p := &c.places[g]
		if p.size = uint32(len(value)); p.size > p.capacity {
			p.at, p.capacity = len(c.data), max(p.size, 2*p.capacity)
			c.data = grown(c.data, p.at+int(p.capacity))
		}
	}
	copy(c.get(g), value)
}

func (c *cells) setRow(g uint32, v *vector.Vector, row int) {
	if len(v.Nulls) > 0 && v.Nulls[row] {
		c.present[g] = false
	} else {
		c.set(g, c.bytesOf(v, row))
	}
}

func (c *cells) copyFrom(g uint32, from *cells, source uint32) {
	if from.present[source] {
		c.set(g, from.get(source))
	} else {
		c.present[g] = false
	}
}

// load sets the cells to the rows of a flat vector.
func (c *cells) load(v *vector.Vector) {
	for row := range v.Len {
		c.setRow(uint32(row), v, row)
	}
}

func (c *cells) appendTo(dst *vector.Vector, groups []uint32) {
	if c.width > 0 {
		dst.AppendRows(&vector.Vector{Type: dst.Type, Len: len(c.present), Data: c.data}, groups)
		for i, g := range groups {
			if !c.present[g] {
				setNull(dst, len(groups), i)
			}
		}
		return
	}
	for _, g := range groups {
		if c.present[g] {
			dst.AppendBytes(c.get(g))
		} else {
			dst.AppendNulls(1)
		}
	}
}
