package join

import (
	"slices"
	"sync/atomic"

	"freshet/exec/op"
	"freshet/internal/vector"
)

// flags has a bit for each right row, which any cursor may set.
type flags []atomic.Uint32

func newFlags(rows int) flags { return make(flags, rows/32+1) }

func (f flags) has(row uint32) bool { return f[row/32].Load()>>(row%32)&1 != 0 }

// set reads first, so that cores share the lines that no longer change.
func (f flags) set(row uint32) {
	if !f.has(row) {
		f[row/32].Or(1 << (row % 32))
	}
}

// rightRowsWhere lists the right rows that have met a match, or those that have not.
func (p *probe) rightRowsWhere(met bool) []uint32 {
	return slices.DeleteFunc(vector.Iota(make([]uint32, 0), 0, p.held.Len), func(row uint32) bool { return p.met.has(row) != met })
}

// rightRowsAfter reads all the left rows, and returns the right rows that the join then gives.
func (p *probe) rightRowsAfter(left op.Stream) (op.Stream, error) {
	matchers := make([]*matcher, p.ctx.Workers(left.Morsels()))
	for i := range matchers {
		matchers[i] = p.newMatcher(p.readBy())
	}
	if err := op.Drain(p.ctx, left, func(worker, _ int, b *op.Batch) error { return matchers[worker].flagMatches(b) }); err != nil {
		return nil, err
	}
	return op.StreamOf(p.ctx, &p.held.Batch, p.rightRowsWhere(p.kind == RightSemi), p.held.release), nil
}

// flagMatches flags the right rows that match a left row. Where keys alone decide, a key's rows
// are flagged together, once.
func (m *matcher) flagMatches(left *op.Batch) error {
	if len(m.checks) > 0 {
		for spans := m.candidates(left); len(spans) > 0; {
			if _, err := m.nextMatches(left, &spans); err != nil {
				return err
			}
		}
		return nil
	}
	for _, id := range m.finder.find(left) {
		switch {
		case id == unmatched:
		case m.held.rows == nil:
			m.met.set(id)
		case !m.met.has(m.held.rows[m.held.starts[id]]):
			for _, row := range m.held.rowsOf(id) {
				m.met.set(row)
			}
		}
	}
	return nil
}

// leftoverStream adds the right rows that matched nothing. They are known only when every morsel
// has been read, so they end whichever morsel is finished last, and no cursor waits for another.
type leftoverStream struct {
	*stream
	probe      *probe
	unfinished atomic.Int64
}

func (p *probe) withLeftovers(left op.Stream) op.Stream {
	s := &leftoverStream{stream: &stream{left: left, given: p.given, release: p.held.release, newCursor: p.newCursor}, probe: p}
	s.unfinished.Store(int64(s.Morsels()))
	return s
}

func (s *leftoverStream) Morsels() int { return max(1, s.left.Morsels()) }

func (s *leftoverStream) NewCursor() op.Cursor {
	return &leftoverCursor{stream: s, pairs: s.stream.NewCursor(), out: s.probe.newOutput(s.probe.wanted)}
}

type leftoverCursor struct {
	stream    *leftoverStream
	pairs     op.Cursor
	out       *output
	pairing   bool
	leftovers []uint32
}

func (c *leftoverCursor) Open(morsel int) {
	if c.pairing = c.stream.left.Morsels() > 0; c.pairing {
		c.pairs.Open(morsel)
	} else {
		c.finishMorsel()
	}
}

func (c *leftoverCursor) finishMorsel() {
	if c.pairing = false; c.stream.unfinished.Add(-1) == 0 {
		c.leftovers = c.stream.probe.rightRowsWhere(false)
	}
}

func (c *leftoverCursor) Next() (*op.Batch, error) {
	if c.pairing {
		if b, err := c.pairs.Next(); b != nil || err != nil {
			return b, err
		}
		c.finishMorsel()
	}
	p := c.stream.probe
	rows := c.leftovers[:min(len(c.leftovers), p.ctx.BatchRows)]
	if c.leftovers = c.leftovers[len(rows):]; len(rows) == 0 {
		return nil, nil
	}
	return c.out.rightAlone(p.held.Cols, rows), nil
}
