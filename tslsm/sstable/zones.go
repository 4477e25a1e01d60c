package sstable

import (
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// A longer value is kept out of the zone map, and its block is then never skipped.
const maxZoneBytes = 128

// columnIndex is what a writer has noted of each block of one column.
type columnIndex struct {
	offsets, sizes  []int64
	lowest, highest *vector.Vector
	nulls           []int32
	// lengths is kept for text, and longest is the greatest in it.
	lengths Lengths
	longest int
}

func (c *columnIndex) describe(values *vector.Vector) {
	nulls := int32(0)
	for _, null := range values.Nulls {
		if null {
			nulls++
		}
	}
	c.nulls = append(c.nulls, nulls)
	isText := values.Type.Width() == 0
	if isText {
		longest := values.Longest()
		c.lengths.Total = append(c.lengths.Total, int32(values.TextBytes(0, values.Len)))
		c.lengths.Longest, c.longest = append(c.lengths.Longest, int32(longest)), max(c.longest, longest)
	}
	lo, hi := compare.Bounds(values, 0, values.Len)
	if lo < 0 || isText && max(len(values.Bytes(lo)), len(values.Bytes(hi))) > maxZoneBytes {
		c.lowest.AppendNulls(1)
		c.highest.AppendNulls(1)
		return
	}
	c.lowest.AppendRange(values, lo, lo+1)
	c.highest.AppendRange(values, hi, hi+1)
}
