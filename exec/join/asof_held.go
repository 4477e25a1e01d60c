package join

import (
	"freshet/exec/op"
	"freshet/internal/compare"
)

// history is an input in memory, each key's rows in order of time.
type history struct {
	*table
	// times has the ordinal of each of table.rows' times.
	times []int64
}

func (a *asofJoin) heldNeeds(need op.Need) (left, right op.Need) {
	left, right = a.needs(need.Columns)
	left.Add(a.leftTime)
	left.Add(a.furthest...)
	right.Add(a.rightTime)
	right.Add(a.tieBreaks...)
	return left, right
}

func (a *asofJoin) openHeld(ctx *op.Context, need op.Need) (op.Stream, error) {
	leftNeed, rightNeed := a.heldNeeds(need)
	rows, overflow, err := a.collect(ctx, rightNeed, holding{keys: len(a.rightKeys)})
	switch {
	case err != nil:
		return nil, err
	case overflow != nil:
		return overflow.join(ctx, leftNeed, need, func(part inputs) []op.Operator {
			rejoined := *a
			rejoined.inputs = part
			return []op.Operator{&rejoined}
		})
	}
	right := &history{table: rows}
	var left op.Stream
	if err = right.build(ctx, &a.inputs, append([]int{a.rightTime}, a.rightKeys...), true); err == nil {
		right.times, err = right.sortWithinKeys(ctx, append([]int{a.rightTime}, a.tieBreaks...)...)
	}
	if err == nil {
		left, err = a.left.Open(ctx, leftNeed)
	}
	if err != nil {
		right.release()
		return nil, err
	}
	keys := newFinder(left, a.leftKeys, right.keys)
	return &stream{left: left, given: need.Columns, release: right.release, newCursor: func(left op.Cursor) op.Cursor {
		return &heldCursor{Cursor: left, join: a, right: right, keys: keys, out: a.newOutput(need.Columns)}
	}}, nil
}

// hintedKeys is the number of keys whose last cut a cursor remembers.
const hintedKeys = 1 << 12

type heldCursor struct {
	op.Cursor
	join  *asofJoin
	right *history
	out   *output
	// hints holds recent cuts, by the low bits of their key's id. Left rows mostly come in order
	// of time, so the next cut is close after the last. A hint is checked before it is used.
	hints [hintedKeys]uint32

	tolerance tolerance
	keys      finder
	times     []int64
	all       []uint32
}

func (c *heldCursor) Next() (*op.Batch, error) {
	return nextJoined(c.Cursor, func(left *op.Batch) (*op.Batch, error) {
		matches, times := c.keys.find(left), left.Cols[c.join.leftTime]
		if times.MayHaveNulls() {
			for i, row := range selectedRows(&c.all, left) {
				if times.IsNull(int(row)) {
					matches[i] = unmatched
				}
			}
		}
		for i, time := range compare.ViewOrdinals(&c.times, times, left.Sel) {
			if id := matches[i]; id != unmatched {
				matches[i] = c.nearest(id, time)
			}
		}
		c.tolerance.apply(c.join, left, c.right.Cols[c.join.rightTime], matches)
		return c.out.extend(left, &c.right.rightRows, matches), nil
	})
}

func (c *heldCursor) nearest(id uint32, time int64) (row uint32) {
	lo, hi := int(c.right.starts[id]), int(c.right.starts[id+1])
	times, cut := c.right.times[:hi], lo
	if bound, ok := c.join.lastBefore(time); ok {
		hint := &c.hints[id%hintedKeys]
		if at := int(*hint); lo < at && at <= hi && times[at-1] <= bound {
			cut = advance(times, at, bound)
		} else {
			cut += countUpTo(times[lo:], bound)
		}
		*hint = uint32(cut)
	}
	if at := cut - bit(!c.join.forward); lo <= at && at < hi {
		return c.right.rows[at]
	}
	return unmatched
}
