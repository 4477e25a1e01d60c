package window

import (
	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/kernel"
	"freshet/internal/vector"
)

// loadedBytesPerRow is what a cursor takes for each row, besides its copy.
const loadedBytesPerRow = 4 + order.SortBytesPerRow

func (d *dealt) Morsels() int { return len(d.morsels) - 1 }

func (d *dealt) NewCursor() op.Cursor {
	rows := d.window.newGathered(d.ctx, d.Stream, d.need)
	d.OnClose.Add(rows.release)
	return &pileCursor{gatheredReader: rows.newReader(), dealt: d}
}

// pileCursor gathers the dealt piles of one morsel at a time.
type pileCursor struct {
	*gatheredReader
	dealt  *dealt
	morsel int
	// The piles [lo, hi) have yet to be loaded.
	lo, hi int
	ids    []uint32
}

func (c *pileCursor) Open(morsel int) {
	c.morsel, c.lo, c.hi = morsel, c.dealt.morsels[morsel], c.dealt.morsels[morsel+1]
}

func (c *pileCursor) Next() (*op.Batch, error) {
	if c.lo < c.hi {
		if err := c.load(); err != nil {
			return nil, err
		}
	}
	return c.gatheredReader.Next()
}

func (c *pileCursor) load() (err error) {
	rows := 0
	for _, h := range c.dealt.hands {
		rows += int(h.starts[c.hi] - h.starts[c.lo])
	}
	c.dealt.promised[c.morsel].Release()
	if err := c.working.Resize(int64(rows) * loadedBytesPerRow); err != nil {
		return err
	}
	c.rows.Reset()
	c.rows.Reserve(rows)
	if c.dealt.partitions > piles {
		err = c.loadMixed(rows)
	} else {
		err = c.loadPure()
	}
	if c.lo = c.hi; err == nil && c.dealt.partitions == 1 && len(c.sortCols) > 0 {
		// One partition is one morsel, so it is sorted here, by every core.
		c.order, err = order.Rows(c.ctx, c.sortCols, c.directions, rows)
		c.sortCols = nil
	}
	if err == nil {
		c.seek(0, len(c.starts)-1)
	}
	return err
}

// loadPure takes piles that are one partition each.
func (c *pileCursor) loadPure() error {
	c.starts = append(c.starts[:0], 0)
	for pile := c.lo; pile < min(c.hi, c.dealt.partitions); pile++ {
		if err := c.take(pile, pile+1); err != nil {
			return err
		}
		c.starts = append(c.starts, uint32(c.rows.Len))
	}
	if len(c.order) < c.rows.Len || len(c.sortCols) > 0 {
		c.order = vector.Iota(c.order, 0, c.rows.Len)
	}
	return nil
}

// loadMixed numbers the partitions afresh, pile after pile, and orders the rows by that.
func (c *pileCursor) loadMixed(rows int) error {
	if err := c.take(c.lo, c.hi); err != nil {
		return err
	}
	c.ids = vector.Sized(c.ids, rows)
	ids, perPile := c.ids, c.dealt.partitions/piles+1
	for _, h := range c.dealt.hands {
		for pile := c.lo; pile < c.hi; pile++ {
			lo, hi, first := h.starts[pile], h.starts[pile+1], uint32((pile-c.lo)*perPile)
			if h.ids == nil {
				fill(ids[:hi-lo], first)
			} else {
				for i, id := range h.ids[lo:hi] {
					ids[i] = first + id/piles
				}
			}
			ids = ids[hi-lo:]
		}
	}
	c.order, c.starts = kernel.SortByID(c.order, c.starts, nil, c.ids, (c.hi-c.lo)*perPile, c.ctx.Watch())
	return nil
}

// take appends the piles [lo, hi) of each hand in turn.
func (c *pileCursor) take(lo, hi int) error {
	watch := c.ctx.Watch()
	for _, h := range c.dealt.hands {
		if first, end := int(h.starts[lo]), int(h.starts[hi]); first < end {
			watch.Spend(end - first)
			if err := c.rows.AppendRange(h.rows, first, end); err != nil {
				return err
			}
		}
	}
	return nil
}
