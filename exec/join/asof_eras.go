package join

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"freshet/exec/op"
	"freshet/internal/keymap"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// Two tables that are stored by time alone are merged, an era at a time and on every core. Of the
// right rows only the matches are kept, and each key's last in each era. Those then give their
// matches to the left rows that found none in their own era.

// mostEraBytes keeps an era's text within what a vector can hold.
const mostEraBytes = 1 << 30

var errOutgrown = errors.New("the merged rows are too many to hold")

// merged is the stream of the eras of both inputs, joined.
type merged struct {
	join *asofJoin
	ctx  *op.Context
	// given flags the columns of the output, and leftKept and rightKept those that are held for it.
	given, leftKept, rightKept []bool
	eras                       []era
	bytes                      atomic.Int64
	releases                   op.Releases
}

// era is the left rows of one stretch of time, each with a row of right or unmatched.
type era struct {
	left, right *op.Buffer
	matches     []uint32
	// keys has each key of either input once, and outermost the row of right that other eras match with it.
	keys      []*vector.Vector
	outermost []uint32
	// waiting is the left rows whose match lies in another era, if anywhere.
	waiting []keyedRow
}

type keyedRow struct{ key, row uint32 }

// openEras returns no stream unless the inputs can be merged, and that is cheaper than to hold the right.
func (a *asofJoin) openEras(ctx *op.Context, need op.Need) (op.Stream, error) {
	if !a.rightIsOrderedBy(nil) || !isOrderedBy(a.left.Stored(), nil, a.leftTime) {
		return nil, nil
	}
	size := a.left.Stored().Source.Estimate()
	if size.Rows > 2*a.right.Stored().Source.Estimate().Rows || ctx.MustSpill(size.Rows*listBytesPerRow) {
		return nil, nil
	}
	unordered, err := a.right.Open(ctx, op.NeedOnly(a.right))
	if err != nil {
		return nil, err
	}
	morsels := unordered.Morsels()
	unordered.Close()
	eras, err := op.FindEras(ctx, a.right.Stored(), op.Origin{}, morsels)
	if eras == nil {
		return nil, err
	}
	width := len(a.left.Types())
	m := &merged{join: a, ctx: ctx, given: need.Columns, leftKept: slices.Clone(need.Columns[:width]), rightKept: slices.Clone(need.Columns[width:])}
	for _, column := range a.furthest {
		m.leftKept[column], m.rightKept[a.rightTime] = true, true
	}
	if err = m.read(eras); err == nil {
		err = m.carry()
	}
	if err == nil {
		return &stream{left: m, given: need.Columns, release: func() {}, newCursor: func(joined op.Cursor) op.Cursor { return joined }}, nil
	}
	if m.Close(); errors.Is(err, errOutgrown) || sqlerr.CodeOf(err) == sqlerr.OutOfMemory {
		err = nil
	}
	return nil, err
}

func (m *merged) read(eras op.Eras) error {
	a := m.join
	leftNeed, rightNeed := a.needs(slices.Concat(m.leftKept, m.rightKept))
	leftNeed.Add(a.leftTime)
	rightNeed.Add(a.rightTime)
	left, err := eras.Open(m.ctx, a.left, leftNeed)
	if err != nil {
		return err
	}
	defer left.Close()
	right, err := eras.Open(m.ctx, a.right, rightNeed)
	if err != nil {
		return err
	}
	defer right.Close()
	mergers := make([]*merger, m.ctx.Workers(len(eras)))
	for i := range mergers {
		mergers[i] = &merger{
			merged: m, keys: keymap.Watched(vector.Pick(nil, a.right.Types(), a.rightKeys), m.ctx.Watch()), working: m.ctx.Reserve(),
			left:  side{cursor: left.NewCursor(), keys: a.leftKeys, time: a.leftTime},
			right: side{cursor: right.NewCursor(), keys: a.rightKeys, time: a.rightTime, rows: op.NewBuffer(m.ctx, a.right.Types(), m.rightKept)},
		}
		defer mergers[i].working.Release()
		defer mergers[i].right.rows.Release()
	}
	m.eras = make([]era, len(eras))
	return op.Parallel(m.ctx, len(eras), func(worker, number int) error { return mergers[worker].merge(number) })
}

// carry goes through the eras in the direction opposite to that in which left rows look.
func (m *merged) carry() (err error) {
	defer sqlerr.Recover(&err)
	type place struct {
		rows *op.Buffer
		row  int
	}
	keys, held := keymap.Watched(vector.Pick(nil, m.join.right.Types(), m.join.rightKeys), m.ctx.Watch()), m.ctx.Reserve()
	defer held.Release()
	var nearest []place
	var ids []uint32
	for i := range m.eras {
		e := &m.eras[i]
		if m.join.forward {
			e = &m.eras[len(m.eras)-1-i]
		}
		ids = keys.Insert(e.keys, len(e.outermost), nil, ids)
		nearest = append(nearest, make([]place, keys.Len()-len(nearest))...)
		before := e.right.Size()
		// The rows of a key share one copy of their match.
		for _, left := range e.waiting {
			match := &nearest[ids[left.key]]
			if match.rows == nil {
				continue
			}
			if match.rows != e.right {
				if err := e.right.AppendRange(match.rows, match.row, match.row+1); err != nil {
					return err
				}
				*match = place{e.right, e.right.Len - 1}
			}
			e.matches[left.row] = uint32(match.row)
		}
		for key, row := range e.outermost {
			if row != unmatched {
				nearest[ids[key]] = place{e.right, int(row)}
			}
		}
		bytes := keys.Footprint() + 16*int64(cap(nearest))
		if keys.Footprint() > mostEraBytes || m.ctx.MustSpill(m.bytes.Add(e.right.Size()-before)+bytes) {
			return errOutgrown
		}
		if err := cmp.Or(held.Resize(bytes), m.ctx.Interrupted()); err != nil {
			return err
		}
	}
	return nil
}

func (m *merged) Morsels() int { return len(m.eras) }
func (m *merged) Close()       { m.releases.Run() }

func (m *merged) NewCursor() op.Cursor {
	return &mergedCursor{merged: m, out: m.join.newOutput(m.given)}
}

type mergedCursor struct {
	*merged
	era       *era
	found     rightRows
	done      int
	left      op.Batch
	tolerance tolerance
	out       *output
}

func (c *mergedCursor) Open(morsel int) {
	c.era, c.done = &c.eras[morsel], 0
	if c.found = (rightRows{Batch: c.era.right.Batch}); c.join.kind == Left {
		c.found.pad()
	}
}

func (c *mergedCursor) Next() (*op.Batch, error) {
	for rows := c.era.left; c.done < rows.Len; {
		lo, hi := c.done, min(rows.Len, c.done+c.ctx.BatchRows)
		c.done, c.left.Len, c.left.Cols = hi, hi-lo, append(c.left.Cols[:0], rows.Cols...)
		for i, col := range rows.Cols {
			if col != nil {
				c.left.Cols[i] = new(col.Slice(lo, hi))
			}
		}
		c.tolerance.apply(c.join, &c.left, c.found.Cols[c.join.rightTime], c.era.matches[lo:hi])
		if b := c.out.extend(&c.left, &c.found, c.era.matches[lo:hi]); b != nil {
			return b, nil
		}
	}
	return nil, nil
}
