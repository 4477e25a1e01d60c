package window

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// cursor slides along the partitions of a morsel. It holds, in order, the rows already answered
// that later ones reach back to, the rows of the present stretch, and rows that must wait for
// what lies ahead of them.
type cursor struct {
	stream *stream
	input  op.Cursor
	ended  bool

	held, spare *op.Buffer
	// starts has the first row of each partition that has held rows.
	starts  []int
	changes partitionChanges
	// lastPeers is the first row of the last group of peers.
	lastPeers int
	differing []uint32

	stretch    stretch
	evaluators []evaluator
	results    []vector.Vector
	working    op.Reservation

	// sent is the row of the stretch from which the next batch is cut.
	sent  int
	views []vector.Vector
	out   op.Batch
}

func newCursor(s *stream) *cursor {
	inputTypes := s.input.Types()
	c := &cursor{
		stream:     s,
		input:      s.Stream.NewCursor(),
		held:       op.NewStreamBuffer(s.ctx, s.Stream, inputTypes, s.held.Columns),
		spare:      op.NewStreamBuffer(s.ctx, s.Stream, inputTypes, s.held.Columns),
		evaluators: make([]evaluator, len(s.spec.Calls)),
		results:    make([]vector.Vector, len(s.spec.Calls)),
		working:    s.ctx.Reserve(),
		views:      make([]vector.Vector, len(s.types)),
	}
	c.out.Cols = make([]*vector.Vector, len(s.types))
	for i, call := range s.spec.Calls {
		if s.need.Columns[len(inputTypes)+i] {
			c.evaluators[i] = call.newEvaluator()
		}
	}
	return c
}

func (c *cursor) release() {
	c.held.Release()
	c.spare.Release()
	c.working.Release()
}

func (c *cursor) Open(morsel int) {
	c.input.Open(morsel)
	c.held.Reset()
	c.changes = partitionChanges{}
	c.ended, c.starts, c.lastPeers, c.sent = false, c.starts[:0], 0, 0
	c.stretch.lo, c.stretch.hi, c.stretch.leadsPeers = 0, 0, c.stretch.leadsPeers[:0]
}

func (c *cursor) Next() (*op.Batch, error) {
	if c.sent == c.stretch.hi {
		if c.ended {
			return nil, nil
		}
		if err := c.advance(); err != nil || c.sent == c.stretch.hi {
			return nil, err
		}
	}
	lo, hi := c.sent, min(c.stretch.hi, c.sent+2*c.stream.ctx.BatchRows)
	for i, needed := range c.stream.need.Columns {
		if !needed {
			continue
		}
		if call := i - len(c.held.Cols); call < 0 {
			c.views[i] = c.held.Cols[i].Slice(lo, hi)
		} else {
			c.views[i] = c.results[call].Slice(lo-c.stretch.lo, hi-c.stretch.lo)
		}
		c.out.Cols[i] = &c.views[i]
	}
	c.sent, c.out.Len = hi, hi-lo
	return &c.out, nil
}

// advance answers for the next stretch, which is empty only at the morsel's end. A stretch is at
// least half of the held rows, so the work spent again on the others stays linear whatever the reach.
func (c *cursor) advance() error {
	if err := c.letGo(); err != nil {
		return err
	}
	for !c.ended && 2*(c.answerable()-c.sent) < max(c.held.Len, c.stream.ctx.BatchRows) {
		if err := c.stream.ctx.Interrupted(); err != nil {
			return err
		}
		b, err := c.input.Next()
		if err != nil {
			return err
		}
		if b == nil {
			c.ended = true
		} else if err := c.hold(b); err != nil {
			return err
		}
	}
	return c.answer(c.sent, c.answerable())
}

// answerable returns the end of the rows all of whose reach has arrived.
func (c *cursor) answerable() int {
	if c.ended || len(c.starts) == 0 {
		return c.held.Len
	}
	end := max(c.sent, c.starts[len(c.starts)-1], c.held.Len-c.stream.reach.ahead)
	if c.stream.reach.peers {
		// Only a reach that goes ahead as well has to look for the group's first row.
		for end = min(end, c.lastPeers); !c.stretch.leadsPeers[end]; {
			end--
		}
	}
	return end
}

// letGo drops the rows that no unanswered one reaches.
func (c *cursor) letGo() error {
	if c.sent == 0 {
		return nil
	}
	partition, found := slices.BinarySearch(c.starts, c.sent)
	if !found {
		partition--
	}
	dropped := max(c.starts[partition], c.sent-c.stream.reach.back)
	if dropped <= 0 {
		return nil
	}
	c.spare.Reset()
	if err := c.spare.AppendRange(c.held, dropped, c.held.Len); err != nil {
		return err
	}
	c.held, c.spare = c.spare, c.held
	c.starts = slices.Delete(c.starts, 0, partition)
	for i := range c.starts {
		c.starts[i] -= dropped
	}
	if c.stream.reach.peers {
		c.stretch.leadsPeers = slices.Delete(c.stretch.leadsPeers, 0, dropped)
	}
	c.sent, c.lastPeers = c.sent-dropped, c.lastPeers-dropped
	return nil
}

func (c *cursor) hold(b *op.Batch) error {
	oldRows, oldPartitions := c.held.Len, len(c.starts)
	for row := range c.changes.in(b) {
		c.starts = append(c.starts, oldRows+row)
	}
	if err := c.held.Append(b); err != nil {
		return err
	}
	if c.stream.reach.peers {
		c.markPeers(oldRows, c.starts[oldPartitions:])
	}
	return nil
}

// markPeers flags which rows, from a row on, lead their peers. The last group is never answered
// while more rows may come, so the row before them is still held.
func (c *cursor) markPeers(from int, starts []int) {
	rows := c.held.Len
	c.stretch.leadsPeers = append(c.stretch.leadsPeers, make([]bool, rows-from)...)
	leads := c.stretch.leadsPeers
	for _, start := range starts {
		leads[start] = true
	}
	from = max(1, from)
	for _, key := range c.stream.spec.Order {
		col := c.held.Cols[key.Column]
		before, after := col.Slice(from-1, rows-1), col.Slice(from, rows)
		c.differing = compare.Columns(compare.NotEqual, &before, &after, nil, c.differing)
		for _, i := range c.differing {
			leads[from+int(i)] = true
		}
		for row := from; col.MayHaveNulls() && row < rows; row++ {
			leads[row] = leads[row] || col.IsNull(row) != col.IsNull(row-1)
		}
	}
	for row := rows - 1; row >= from; row-- {
		if leads[row] {
			c.lastPeers = row
			break
		}
	}
}

func (c *cursor) answer(lo, hi int) error {
	s := &c.stretch
	s.cols, s.lo, s.hi, s.parts = c.held.Cols, lo, hi, s.parts[:0]
	if lo == hi {
		return nil
	}
	for i, first := range c.starts {
		end := c.held.Len
		if i+1 < len(c.starts) {
			end = c.starts[i+1]
		}
		if first < hi && end > lo {
			s.parts = append(s.parts, part{lo: max(first, lo), hi: min(end, hi), first: first, end: end})
		}
	}
	var bytes int64
	for i, e := range c.evaluators {
		if e == nil {
			continue
		}
		c.results[i].Reset(c.stream.spec.Calls[i].result)
		if err := e.evaluate(&c.results[i], s); err != nil {
			return err
		}
		bytes += e.footprint() + c.results[i].Footprint()
	}
	return c.working.Resize(bytes)
}
