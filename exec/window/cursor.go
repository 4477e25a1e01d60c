package window

import (
	"cmp"
	"slices"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// cursor slides along the partitions of a morsel. It holds, in order, the rows already answered
// that later ones reach back to, the rows of the present stretch, and rows that must wait for
// what lies ahead of them. A partition for which those are too many goes to disk (long.go).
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

	// sent is the first held row that has been in no stretch.
	sent int
	// long, unless nil, comes before the held rows.
	long *longPartition

	stretch    stretch
	evaluators []evaluator
	results    []vector.Vector
	working    op.Reservation

	// results are those of answered, from whose row unsent the next batch is cut.
	answered *stretch
	unsent   int
	views    []vector.Vector
	out      op.Batch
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
	c.endLong()
}

func (c *cursor) endLong() {
	if c.long != nil {
		c.long.release()
		c.long = nil
	}
}

func (c *cursor) Open(morsel int) {
	c.input.Open(morsel)
	c.held.Reset()
	c.endLong()
	c.changes = partitionChanges{}
	c.ended, c.starts, c.lastPeers, c.sent = false, c.starts[:0], 0, 0
	c.stretch.leadsPeers, c.answered = c.stretch.leadsPeers[:0], nil
}

func (c *cursor) Next() (*op.Batch, error) {
	if c.answered == nil || c.unsent == c.answered.hi {
		var err error
		if c.answered, err = c.advance(); c.answered == nil || err != nil {
			return nil, err
		}
		if err := c.answer(c.answered); err != nil {
			return nil, err
		}
		c.unsent = c.answered.lo
	}
	s := c.answered
	lo, hi := c.unsent, min(s.hi, c.unsent+2*c.stream.ctx.BatchRows)
	for i, needed := range c.stream.need.Columns {
		if !needed {
			continue
		}
		if call := i - len(s.cols); call < 0 {
			c.views[i] = s.cols[i].Slice(lo-s.base, hi-s.base)
		} else {
			c.views[i] = c.results[call].Slice(lo-s.lo, hi-s.lo)
		}
		c.out.Cols[i] = &c.views[i]
	}
	c.unsent, c.out.Len = hi, hi-lo
	return &c.out, nil
}

// advance returns the next stretch, and nil at the morsel's end. One of held rows is at least half
// of them, so the work spent again on the others stays linear whatever the reach.
func (c *cursor) advance() (*stretch, error) {
	if c.long != nil {
		if s, err := c.long.nextStretch(); s != nil || err != nil {
			return s, err
		}
		c.endLong()
	}
	if c.ended && c.sent == c.held.Len {
		return nil, nil
	}
	if err := c.letGo(); err != nil {
		return nil, err
	}
	for !c.ended && 2*(c.answerable()-c.sent) < max(c.held.Len, c.stream.ctx.BatchRows) {
		if !c.outgrown() {
			if err := c.read(); err != nil {
				return nil, err
			}
		} else if last := c.starts[len(c.starts)-1]; c.sent < last {
			return c.cut(last), nil
		} else if err := c.spillPartition(); err != nil {
			return nil, err
		} else {
			return c.advance()
		}
	}
	return c.cut(c.answerable()), nil
}

// read holds the next batch, if there is one.
func (c *cursor) read() error {
	if err := c.stream.ctx.Interrupted(); err != nil {
		return err
	}
	b, err := c.input.Next()
	if c.ended = b == nil; c.ended || err != nil {
		return err
	}
	return c.hold(b)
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
	if dropped := max(c.starts[partition], c.sent-c.stream.reach.back); dropped > 0 {
		return c.drop(dropped, partition)
	}
	return nil
}

// drop forgets the first held rows, and the first partitions.
func (c *cursor) drop(rows, partitions int) error {
	c.spare.Reset()
	if err := c.spare.AppendRange(c.held, rows, c.held.Len); err != nil {
		return err
	}
	c.held, c.spare = c.spare, c.held
	c.starts = slices.Delete(c.starts, 0, partitions)
	for i := range c.starts {
		c.starts[i] -= rows
	}
	if c.stream.reach.peers {
		c.stretch.leadsPeers = slices.Delete(c.stretch.leadsPeers, 0, rows)
	}
	c.sent, c.lastPeers = c.sent-rows, c.lastPeers-rows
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
	spec := c.stream.spec
	for _, key := range spec.Order[:len(spec.Order)-spec.Ties] {
		c.differing = compare.MarkChanges(leads, c.held.Cols[key.Column], from, c.differing)
	}
	for row := rows - 1; row >= from; row-- {
		if leads[row] {
			c.lastPeers = row
			break
		}
	}
}

// cut returns the stretch of the unanswered held rows before hi, or nil if there are none.
func (c *cursor) cut(hi int) *stretch {
	s, lo := &c.stretch, c.sent
	if lo == hi {
		return nil
	}
	s.rowsAt, s.parts = rowsAt{cols: c.held.Cols, limit: c.held.Len}, s.parts[:0]
	s.lo, s.hi, s.peersFirst, s.peersLast, c.sent = lo, hi, lo, hi, hi
	for i, first := range c.starts {
		end := c.held.Len
		if i+1 < len(c.starts) {
			end = c.starts[i+1]
		}
		if first < hi && end > lo {
			s.parts = append(s.parts, part{lo: max(first, lo), hi: min(end, hi), first: first, end: end})
		}
	}
	return s
}

func (c *cursor) answer(s *stretch) error {
	s.watch = c.stream.ctx.Watch()
	var bytes int64
	for i, e := range c.evaluators {
		if e == nil {
			continue
		}
		c.results[i].Reset(c.stream.spec.Calls[i].result)
		if err := cmp.Or(e.evaluate(&c.results[i], s), c.stream.ctx.Interrupted()); err != nil {
			return err
		}
		bytes += e.footprint() + c.results[i].Footprint()
	}
	return c.working.Resize(bytes)
}
