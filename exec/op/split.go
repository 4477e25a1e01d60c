package op

import (
	"slices"

	"freshet/internal/vector"
)

// Split returns a cursor that cuts the batches of another, so that a flat copy of each takes twice
// vector.BatchBytes at most. A dictionary or a constant is small until somebody copies it.
//
// It keeps the flagged columns, and counts those of them that measured accepts. A batch that is cut
// has no runs.
func Split(cursor Cursor, keep []bool, measured func(column int, values *vector.Vector) bool) Cursor {
	return &splitCursor{Cursor: cursor, keep: keep, measured: measured}
}

type splitCursor struct {
	Cursor
	keep     []bool
	measured func(int, *vector.Vector) bool

	// whole, unless nil, has rows from done on still to give, and counted is its measured columns.
	whole   *Batch
	done    int
	counted []*vector.Vector

	views []vector.Vector
	sel   []uint32
	out   Batch
}

func (c *splitCursor) Open(morsel int) {
	c.whole = nil
	c.Cursor.Open(morsel)
}

func (c *splitCursor) Next() (*Batch, error) {
	for {
		if c.whole == nil {
			if err := c.fetch(); c.whole == nil || err != nil {
				return nil, err
			}
		}
		b, lo := c.whole, c.done
		if c.done, _ = vector.Fit(c.counted, lo, b.Len, 2*vector.BatchBytes); c.done == b.Len {
			if c.whole = nil; lo == 0 {
				return b, nil
			}
		}
		if piece := c.slice(b, lo, c.done); piece != nil {
			return piece, nil
		}
	}
}

func (c *splitCursor) fetch() error {
	b, err := c.Cursor.Next()
	if b == nil || err != nil {
		return err
	}
	c.whole, c.done, c.counted = b, 0, c.counted[:0]
	for i, kept := range c.keep {
		if kept && c.measured(i, b.Cols[i]) {
			c.counted = append(c.counted, b.Cols[i])
		}
	}
	return nil
}

// slice returns nil if none of the rows [lo, hi) counts.
func (c *splitCursor) slice(b *Batch, lo, hi int) *Batch {
	if c.out.Len, c.out.Sel = hi-lo, nil; b.Sel != nil {
		first, _ := slices.BinarySearch(b.Sel, uint32(lo))
		end, _ := slices.BinarySearch(b.Sel, uint32(hi))
		if first == end {
			return nil
		}
		c.sel = c.sel[:0]
		for _, row := range b.Sel[first:end] {
			c.sel = append(c.sel, row-uint32(lo))
		}
		c.out.Sel = c.sel
	}
	if c.views == nil {
		c.views, c.out.Cols = make([]vector.Vector, len(c.keep)), make([]*vector.Vector, len(c.keep))
	}
	for i, kept := range c.keep {
		if kept {
			c.views[i] = b.Cols[i].Slice(lo, hi)
			c.out.Cols[i] = &c.views[i]
		}
	}
	return &c.out
}
