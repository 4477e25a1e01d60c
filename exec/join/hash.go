package join

import (
	"slices"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// Hash describes a join on equal keys. With none, every pair of rows is a candidate.
type Hash struct {
	Kind Kind
	// LeftKeys and RightKeys are columns of each input, whose types are equal pair by pair.
	LeftKeys, RightKeys []int
	// Residual, unless nil, is a further condition on the output's columns that a match must meet.
	Residual *expr.Expr
}

// NewHash returns the join that holds its right input in memory and streams the left past it.
func NewHash(left, right op.Operator, spec Hash) op.Operator {
	return &hashJoin{inputs{left, right, spec.LeftKeys, spec.RightKeys, spec.Kind}, spec.Residual}
}

type hashJoin struct {
	inputs
	residual *expr.Expr
}

func (h *hashJoin) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	wanted := op.Need{Columns: slices.Clone(need.Columns)}
	if h.residual != nil {
		wanted.Add(h.residual.Columns()...)
	}
	leftNeed, rightNeed := h.needs(wanted.Columns)
	right := new(table)
	rows, ids, err := right.build(ctx, &h.inputs, rightNeed)
	if err != nil {
		right.release()
		return nil, err
	}
	if len(ids) == 0 && h.kind == Inner {
		return op.StreamOf(ctx, &vector.Batch{}, nil, right.release), nil
	}
	if right.keys.Len() < right.Len || h.residual != nil {
		right.group(rows, ids)
	}
	leftNeed.Filters = h.seriesFilters(right.keys.Keys())
	left, err := h.left.Open(ctx, leftNeed)
	if err != nil {
		right.release()
		return nil, err
	}
	keys := newFinder(left, h.leftKeys, right.keys)
	unique := h.residual == nil && right.keys.Len() == len(ids)
	return &stream{left: left, release: right.release, newCursor: func(left op.Cursor) op.Cursor {
		probe := prober{Cursor: left, join: h, right: right, keys: keys, out: h.newOutput(wanted.Columns)}
		if unique {
			return &lookupCursor{probe}
		}
		c := &pairCursor{prober: probe, ctx: ctx}
		if h.residual != nil {
			c.residual = h.residual.NewEvaluator()
		}
		return c
	}}, nil
}

// maxListedKeys bounds the keys that are handed to a scan. More would seldom rule out much.
const maxListedKeys = 256

// seriesFilters lets the left scan skip the series that can match nothing.
func (h *hashJoin) seriesFilters(keys []*vector.Vector) (filters []scan.Filter) {
	stored := h.left.Stored()
	if stored == nil || h.kind != Inner {
		return nil
	}
	for i, column := range h.leftKeys {
		if origin := stored.Columns[column]; origin.Role == op.Series && keys[i].Len <= maxListedKeys {
			filters = append(filters, scan.Filter{Column: origin.ID, Predicate: compare.OneOf(keys[i])})
		}
	}
	return filters
}

// prober is what the cursors of a hash join share.
type prober struct {
	op.Cursor
	join  *hashJoin
	right *table
	out   *output
	keys  finder
}

// lookupCursor serves a join in which each key has one right row, and that row matches.
type lookupCursor struct{ prober }

func (c *lookupCursor) Next() (*op.Batch, error) {
	return nextJoined(c.Cursor, func(left *op.Batch) (*op.Batch, error) {
		matches := c.keys.find(left)
		if rows := c.right.rows; rows != nil {
			for i, id := range matches {
				if id != unmatched {
					matches[i] = rows[id]
				}
			}
		}
		return c.out.extend(left, &c.right.rightRows, matches), nil
	})
}

// pairCursor serves any hash join. It spells out a left batch's candidate pairs, a batch at a
// time, and then gives the rows of it that stayed alone.
type pairCursor struct {
	prober
	ctx      *op.Context
	residual *expr.Evaluator

	// The next pair is the taken'th right row of the next'th row that counts in left.
	left        *op.Batch
	ids         []uint32
	next, taken int
	matched     []bool

	all, leftRows, rightRows, sel []uint32
}

func (c *pairCursor) Open(morsel int) {
	c.left = nil
	c.Cursor.Open(morsel)
}

func (c *pairCursor) Next() (b *op.Batch, err error) {
	for b == nil && err == nil {
		switch {
		case c.left == nil:
			if c.left, err = c.Cursor.Next(); c.left == nil || err != nil {
				return nil, err
			}
			c.ids = c.keys.find(c.left)
			c.next, c.taken, c.matched = 0, 0, vector.Sized(c.matched, c.left.Len)
			clear(c.matched)
		case c.next < len(c.ids):
			b, err = c.nextPairs()
		default:
			b, c.left = c.leftAlone(), nil
		}
	}
	return b, err
}

// nextPairs returns nil if none of the next candidates match.
func (c *pairCursor) nextPairs() (*op.Batch, error) {
	if err := c.ctx.Interrupted(); err != nil {
		return nil, err
	}
	c.listCandidates()
	if len(c.leftRows) == 0 {
		return nil, nil
	}
	b := c.out.pairs(c.left.Cols, c.leftRows, c.right.Cols, c.rightRows)
	if c.residual != nil {
		var err error
		if c.sel, err = c.residual.Select(&b.Batch.Batch, nil, c.sel); len(c.sel) == 0 || err != nil {
			return nil, err
		}
		if len(c.sel) < b.Len {
			b.Sel = c.sel
		}
	}
	if c.join.kind == Left {
		for _, pair := range selectedRows(&c.all, b) {
			c.matched[c.leftRows[pair]] = true
		}
	}
	return b, nil
}

func (c *pairCursor) listCandidates() {
	rows, room := selectedRows(&c.all, c.left), c.ctx.BatchRows
	leftRows, rightRows, n := vector.Sized(c.leftRows, room), vector.Sized(c.rightRows, room), 0
	for ; c.next < len(rows); c.next, c.taken = c.next+1, 0 {
		id := c.ids[c.next]
		if id == unmatched {
			continue
		}
		candidates := c.right.rows[c.right.starts[id]:c.right.starts[id+1]][c.taken:]
		fit := min(len(candidates), room-n)
		for i, candidate := range candidates[:fit] {
			leftRows[n+i], rightRows[n+i] = rows[c.next], candidate
		}
		if n += fit; fit < len(candidates) {
			c.taken += fit
			break
		}
	}
	c.leftRows, c.rightRows = leftRows[:n], rightRows[:n]
}

func (c *pairCursor) leftAlone() *op.Batch {
	if c.join.kind != Left {
		return nil
	}
	c.sel = c.sel[:0]
	for _, row := range selectedRows(&c.all, c.left) {
		if !c.matched[row] {
			c.sel = append(c.sel, row)
		}
	}
	if len(c.sel) == 0 {
		return nil
	}
	return c.out.alone(c.left, c.sel)
}
