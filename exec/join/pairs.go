package join

import (
	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// lookupCursor serves a join in which each key has one right row, and that row matches.
type lookupCursor struct {
	op.Cursor
	probe  *probe
	finder finder
	out    *output
}

func (c *lookupCursor) Next() (*op.Batch, error) {
	return nextJoined(c.Cursor, func(left *op.Batch) (*op.Batch, error) {
		matches, right := c.finder.find(left), c.probe.held
		if right.rows != nil {
			for i, id := range matches {
				if id != unmatched {
					matches[i] = right.rows[id]
				}
			}
		}
		if met := c.probe.met; met != nil {
			for _, row := range matches {
				if row != unmatched {
					met.set(row)
				}
			}
		}
		return c.out.extend(left, &right.rightRows, matches), nil
	})
}

// span is the candidates that a left row has yet to be tried with: a stretch of an index's rows.
type span struct{ left, lo, hi uint32 }

// matcher is one goroutine's means of finding candidates and testing them.
type matcher struct {
	*probe
	finder finder
	out    *output
	checks []*expr.Evaluator

	spans                         []span
	bounds                        [2][]int64
	all, leftRows, rightRows, sel []uint32
}

func (p *probe) newMatcher(wanted []bool) *matcher {
	m := &matcher{probe: p, finder: p.finder, out: p.newOutput(wanted)}
	for _, condition := range p.conditions() {
		m.checks = append(m.checks, condition.NewEvaluator())
	}
	return m
}

// candidates returns a span for each left row that has any, in order.
func (m *matcher) candidates(left *op.Batch) []span {
	ids, rows := m.finder.find(left), selectedRows(&m.all, left)
	m.spans = vector.Sized(m.spans, len(ids))
	found := 0
	for i, id := range ids {
		m.spans[found] = span{left: rows[i], lo: id}
		found += bit(id != unmatched)
	}
	spans, starts := m.spans[:found], m.held.starts
	for i := range spans {
		id := spans[i].lo
		spans[i].lo, spans[i].hi = starts[id], starts[id+1]
	}
	if m.band != nil {
		return m.band.narrow(spans, left, &m.bounds)
	}
	return spans
}

// list spells out a batch of pairs, in leftRows and rightRows, taking up to quota from each span
// in turn. It returns the spans that still wait for their turn.
func (m *matcher) list(spans []span, rows []uint32, quota int) []span {
	room := m.ctx.BatchRows
	leftRows, rightRows, n := vector.Sized(m.leftRows, room), vector.Sized(m.rightRows, room), 0
	for ; len(spans) > 0 && n < room; spans = spans[1:] {
		s := &spans[0]
		due := min(int(s.hi-s.lo), quota)
		fit := min(due, room-n)
		for i, candidate := range rows[s.lo:][:fit] {
			leftRows[n+i], rightRows[n+i] = s.left, candidate
		}
		if n, s.lo = n+fit, s.lo+uint32(fit); fit < due {
			break
		}
	}
	m.leftRows, m.rightRows = leftRows[:n], rightRows[:n]
	return spans
}

// check returns the listed pairs with those that meet some conditions selected, or nil if none do.
func (m *matcher) check(left *op.Batch, checks []*expr.Evaluator) (_ *op.Batch, err error) {
	if err := m.ctx.Interrupted(); err != nil || len(m.leftRows) == 0 {
		return nil, err
	}
	b := m.out.pairs(left.Cols, m.leftRows, m.held.Cols, m.rightRows)
	for _, check := range checks {
		if m.sel, err = check.Select(&b.Batch.Batch, b.Sel, m.sel); err != nil || b.Narrow(b, m.sel) == nil {
			return nil, err
		}
	}
	return b, nil
}

// nextMatches is list and check for a caller that wants every match. It flags their right rows.
func (m *matcher) nextMatches(left *op.Batch, spans *[]span) (*op.Batch, error) {
	*spans = m.list(*spans, m.held.rows, m.held.Len)
	b, err := m.check(left, m.checks)
	if b != nil && m.met != nil {
		for i := range b.Count() {
			m.met.set(m.rightRows[b.Row(i)])
		}
	}
	return b, err
}

// pairCursor serves any join that gives pairs. It spells out a left batch's candidates, a batch
// at a time, and then gives the rows of it that stayed alone.
type pairCursor struct {
	op.Cursor
	*matcher
	batch   *op.Batch
	waiting []span
	matched []bool
}

func (c *pairCursor) Open(morsel int) {
	c.batch = nil
	c.Cursor.Open(morsel)
}

func (c *pairCursor) Next() (b *op.Batch, err error) {
	for b == nil && err == nil {
		switch {
		case c.batch == nil:
			if c.batch, err = c.Cursor.Next(); c.batch == nil || err != nil {
				return nil, err
			}
			c.waiting, c.matched = c.candidates(c.batch), vector.Sized(c.matched, c.batch.Len)
			clear(c.matched)
		case len(c.waiting) > 0:
			b, err = c.nextPairs()
		default:
			b, c.batch = c.leftAlone(), nil
		}
	}
	return b, err
}

// nextPairs returns nil if none of the next candidates match.
func (c *pairCursor) nextPairs() (*op.Batch, error) {
	b, err := c.nextMatches(c.batch, &c.waiting)
	if b == nil || !c.kind.padsRight() {
		return b, err
	}
	for i := range b.Count() {
		matched := &c.matched[c.leftRows[b.Row(i)]]
		if *matched && c.kind == Single {
			return nil, sqlerr.New(sqlerr.CardinalityViolation, "a subquery used as a value gave more than one row")
		}
		*matched = true
	}
	return b, nil
}

func (c *pairCursor) leftAlone() *op.Batch {
	if !c.kind.padsRight() {
		return nil
	}
	if c.sel = rowsWhere(c.matched, false, selectedRows(&c.all, c.batch), c.sel); len(c.sel) == 0 {
		return nil
	}
	return c.out.alone(c.batch, c.sel)
}

// rowsWhere returns, in out's memory, those of rows whose flag is as wanted.
func rowsWhere(flags []bool, wanted bool, rows, out []uint32) []uint32 {
	out = vector.Sized(out, len(rows))
	kept := 0
	for _, row := range rows {
		out[kept] = row
		kept += bit(flags[row] == wanted)
	}
	return out[:kept]
}
