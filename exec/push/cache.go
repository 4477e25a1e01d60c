package push

import (
	"errors"

	"freshet/exec/op"
	"freshet/internal/sqlerr"
)

// A fetch is allowed to look at freeBatches of rows, and at rowsPerUse more for each row that it finds or
// that it was made for. The rest is waste. Indexing a row costs as much as looking at indexPrice.
const (
	freeBatches = 8
	rowsPerUse  = 8
	indexPrice  = 8
)

// cache is an index that is built only once doing without has wasted as much as building costs.
// So a query never spends more than twice what it had to, and one whose keys lead straight to
// stored rows holds none in memory. Whenever memory is short, it goes back to doing without.
type cache struct {
	// index is nil while there is none.
	index *index
	waste int64
	// refusals counts the times that there was no room, each of which doubles the price.
	refusals int
}

// charge records a fetch that looked at so many rows, and reports whether an index is now due.
func (c *cache) charge(ctx *op.Context, f *Flow, looked, used int64) bool {
	if over := looked - freeBatches*int64(ctx.BatchRows) - rowsPerUse*used; over > 0 {
		c.waste += over
		return c.waste>>c.refusals > indexPrice*f.storedRows()
	}
	return false
}

// fill makes an empty index the cache's, with some rows in it.
func (c *cache) fill(ctx *op.Context, empty *index, all op.Operator) error {
	c.drop()
	c.index, c.waste = empty, 0
	if err := c.check(empty.add(ctx, uncounted(all), true)); err != nil {
		return err
	}
	empty.settledRows, empty.workingRows = empty.rows.Len, empty.rows.Len
	return nil
}

func (c *cache) remove(ctx *op.Context, some rows) error {
	if c.index == nil {
		return nil
	}
	return c.check(c.index.remove(ctx, some))
}

func (c *cache) add(ctx *op.Context, some rows) (err error) {
	if c.index == nil {
		return nil
	}
	if err = c.index.add(ctx, some, true); err == nil {
		c.index, err = c.index.compacted(ctx)
	}
	return c.check(err)
}

// check drops an index that has run out of memory, which is no failure of the query.
func (c *cache) check(err error) error {
	if errors.Is(err, errFull) || err != nil && sqlerr.CodeOf(err) == sqlerr.OutOfMemory {
		c.drop()
		c.refusals++
		return nil
	}
	return err
}

func (c *cache) drop() {
	c.index.release()
	c.index = nil
}
