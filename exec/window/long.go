package window

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/vector"
)

const (
	// maxHeldBatches bounds a stretch, and so the time for which a cursor ignores a cancellation.
	maxHeldBatches = 128
	// workingBytesPerRow is about what a call takes for each row of a stretch.
	workingBytesPerRow = 128
)

// longPartition is the rest of a partition whose calls reach more rows than a cursor may hold. It
// lies on disk in pages, each of which is a stretch. Its rows keep the numbers that they had or
// would have had among the held ones.
//
// Memory then holds a few pages, a state per page for each aggregate, and a flag per row if a call
// reaches peers.
type longPartition struct {
	file   *spill.File
	run    *spill.Run
	coding coding
	// borders has the first row of each page, and then the partition's end.
	borders []int
	// The partition starts at row first. The rows before resumed were answered while they were held.
	first, resumed int

	stretch  stretch
	own, far pager
	held     op.Reservation
}

// outgrown reports whether the cursor may hold no more rows.
func (c *cursor) outgrown() bool {
	ctx := c.stream.ctx
	if ctx.Spill == nil || c.held.Len == 0 {
		return false
	}
	bytes := 2*c.held.Size() + int64(c.held.Len*len(c.evaluators))*workingBytesPerRow
	return c.held.Len > maxHeldBatches*vector.BatchRows || ctx.MustSpill(bytes*int64(ctx.Cores))
}

// spillPartition reads to the end of the last partition held, of which every earlier one has been
// answered, and makes it c.long. The cursor is left holding the rows that came after it.
func (c *cursor) spillPartition() error {
	ctx := c.stream.ctx
	c.starts = slices.Delete(c.starts, 0, len(c.starts)-1)
	l := &longPartition{
		file: spill.NewFile(ctx), coding: codingOf(c.held, c.stream.input.Types()), borders: []int{0},
		first: c.starts[0], resumed: c.sent, held: ctx.Reserve(),
	}
	c.long = l
	writer := l.file.NewWriter(l.coding.types, c.stream.held.Columns)
	defer writer.Release()
	writer.OnBlock = func(block *vector.Batch) error {
		l.borders = append(l.borders, l.end()+block.Len)
		return l.held.Resize(int64(8*cap(l.borders) + cap(l.stretch.leadsPeers)))
	}
	// The last row written stays held, so that the next can be compared with it.
	for written := 0; ; written = 1 {
		end, ended := c.held.Len, c.ended
		if len(c.starts) > 1 {
			end, ended = c.starts[1], true
		}
		if c.stream.reach.peers {
			l.stretch.leadsPeers = append(l.stretch.leadsPeers, c.stretch.leadsPeers[written:end]...)
		}
		if err := writer.Append(op.Selected(l.coding.encode(c.held.Cols, written, end), nil)); err != nil {
			return err
		}
		if ended {
			c.sent = end
			break
		}
		if err := c.drop(end-1, 0); err != nil {
			return err
		}
		if err := c.read(); err != nil {
			return err
		}
	}
	var err error
	if l.run, err = writer.Finish(); err != nil {
		return err
	}
	l.own, l.far = pager{long: l, reader: l.run.NewReader()}, pager{long: l, reader: l.run.NewReader()}
	l.stretch.long, l.stretch.hi, l.stretch.peersLast = l, l.resumed, l.resumed
	// Both buffers have room for what was too much.
	c.spare.Discard()
	err = c.drop(c.sent, 1)
	c.spare.Discard()
	return err
}

func (l *longPartition) end() int { return l.borders[len(l.borders)-1] }

// pageOf returns the number of the page that holds a row. For the end it is the number of pages.
func (l *longPartition) pageOf(row int) int {
	next, _ := slices.BinarySearch(l.borders, row+1)
	return next - 1
}

// nextStretch returns nil after the last.
func (l *longPartition) nextStretch() (s *stretch, err error) {
	if s = &l.stretch; s.hi == l.end() {
		return nil, nil
	}
	if s.rowsAt, err = l.own.turnTo(s.hi); err != nil {
		return nil, err
	}
	if s.leadsPeers != nil {
		// The new stretch starts in the last group of the old one, or just after it.
		for row := s.hi; row >= s.lo && row >= s.peersFirst; row-- {
			if s.leadsPeers[row] {
				s.peersFirst = row
				break
			}
		}
		if s.peersLast < s.limit {
			s.peersLast = s.peersEnd(s.limit-1, l.end())
		}
	}
	s.lo, s.hi = s.hi, s.limit
	s.parts = append(s.parts[:0], part{lo: s.lo, hi: s.hi, first: l.first, end: l.end()})
	return s, nil
}

func (l *longPartition) release() {
	l.file.Close()
	l.held.Release()
}

// pager holds one page of a long partition.
type pager struct {
	long   *longPartition
	reader *spill.Reader
	rows   rowsAt
}

func (p *pager) turnTo(row int) (rowsAt, error) {
	if row >= p.rows.base && row < p.rows.limit {
		return p.rows, nil
	}
	page := p.long.pageOf(row)
	b, err := p.reader.Block(p.long.run, page)
	if err != nil {
		return rowsAt{}, err
	}
	p.rows = rowsAt{cols: p.long.coding.decode(p.rows.cols, b.Cols), base: p.long.borders[page], limit: p.long.borders[page+1]}
	return p.rows, nil
}
