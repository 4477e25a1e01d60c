package order

import (
	"cmp"
	"slices"
	"sort"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/compare"
	"freshet/internal/vector"
)

// fanIn is the most runs that are merged at once. Each core holds up to two blocks for each.
func (l *layout) fanIn() int { return max(8, 64/l.ctx.Cores) }

// merge is the stream of some runs' rows, in order. Rows order by their keys, then by run, then by
// their place in it, so no two tie and even equal keys can be divided.
//
// Some of the blocks' last rows are taken as borders, and a morsel is the rows between two. Its
// cursor fetches those from every run and radix-sorts them, which needs no comparison per row
// and lets every core merge.
type merge struct {
	layout
	runs    []*sortedRun
	columns []bool
	// borders starts with one before all rows, and ends with one after them.
	borders []border
	onClose op.Releases
}

// border is the place just after a block's last row.
type border struct {
	run, block int
	// passed counts, for each run, the blocks that lie wholly before the border.
	passed []int
}

func (l *layout) newMerge(runs []*sortedRun, columns []bool) *merge {
	m := &merge{layout: *l, runs: runs, columns: columns}
	type fence struct{ run, block int }
	var fences []fence
	keys := l.newFences().Cols
	for i, run := range runs {
		for k, col := range run.fences.Cols {
			keys[k].AppendRange(col, 0, col.Len)
		}
		for block := range run.fences.Len {
			fences = append(fences, fence{i, block})
		}
	}
	sorted := vector.Iota(nil, 0, len(fences))
	new(compare.Sorter).Sort(sorted, keys, l.directions)

	passed := make([]int, len(runs))
	m.borders = []border{{run: -1, passed: slices.Clone(passed)}}
	for part := range slices.Chunk(sorted, min(l.fanIn(), max(batchesPerPart, 2*len(runs)))) {
		for _, at := range part {
			passed[fences[at].run]++
		}
		last := fences[part[len(part)-1]]
		m.borders = append(m.borders, border{last.run, last.block, slices.Clone(passed)})
	}
	return m
}

// before counts the rows that lie before a border, in the first block of a run that does not wholly.
func (m *merge) before(b border, run int, block *op.Batch) int {
	if b.run < 0 || b.run == run {
		return 0
	}
	fences := m.runs[b.run].fences.Cols
	return sort.Search(block.Len, func(row int) bool {
		order := 0
		for i := 0; order == 0 && i < len(m.keys); i++ {
			order = m.directions[i].Rows(block.Cols[m.keys[i]], row, fences[i], b.block)
		}
		return cmp.Or(order, run-b.run) > 0
	})
}

func (m *merge) Morsels() int { return len(m.borders) - 1 }
func (m *merge) Close()       { m.onClose.Run() }

func (m *merge) NewCursor() op.Cursor {
	c := &mergeCursor{merge: m, rows: op.NewBuffer(m.ctx, m.types, m.keep), working: m.ctx.Reserve()}
	c.sorter.Watch = m.ctx.Watch()
	c.reader, c.out.Batch.Batch = m.runs[0].NewReader(), vector.NewBatchKeeping(m.types, m.columns)
	m.onClose.Add(c.rows.Release)
	m.onClose.Add(c.working.Release)
	return c
}

// write makes one run of the stream, and closes it.
func (m *merge) write() (*sortedRun, error) {
	defer m.Close()
	cursors := make([]op.Cursor, m.ctx.Workers(m.Morsels()))
	return m.writeRun(m.Morsels(), func(worker, morsel int, w *spill.Writer) error {
		if cursors[worker] == nil {
			cursors[worker] = m.NewCursor()
		}
		cursors[worker].Open(morsel)
		return op.Each(m.ctx, cursors[worker], w.Append)
	})
}

type mergeCursor struct {
	*merge
	morsel int
	loaded bool

	reader  *spill.Reader
	rows    *op.Buffer
	sorter  compare.Sorter
	working op.Reservation
	// left is the end of sorted that has not been sent.
	sorted, left []uint32
	out          op.Batch
}

func (c *mergeCursor) Open(morsel int) { c.morsel, c.loaded = morsel, false }

func (c *mergeCursor) Next() (*op.Batch, error) {
	if !c.loaded {
		if err := c.load(); err != nil {
			return nil, err
		}
	}
	if len(c.left) == 0 {
		return nil, nil
	}
	c.out.Reset()
	c.out.AppendRows(c.rows.Cols, vector.FitRows(c.rows.Cols, c.left[:min(len(c.left), c.ctx.BatchRows)], vector.BatchBytes))
	c.left = c.left[c.out.Len:]
	return &c.out, nil
}

func (c *mergeCursor) load() error {
	c.rows.Reset()
	for run := range c.runs {
		if err := c.fetch(run, c.borders[c.morsel], c.borders[c.morsel+1]); err != nil {
			return err
		}
	}
	if err := c.working.Resize(spill.BlockBytes(c.ctx) + int64(c.rows.Len)*SortBytesPerRow); err != nil {
		return err
	}
	c.sorted = vector.Iota(c.sorted, 0, c.rows.Len)
	c.sorter.Sort(c.sorted, vector.Pick(nil, c.rows.Cols, c.keys), c.directions)
	c.left, c.loaded = c.sorted, true
	return c.ctx.Interrupted()
}

// fetch adds a run's rows that lie between two borders.
func (c *mergeCursor) fetch(run int, from, to border) error {
	first, last := from.passed[run], to.passed[run]
	for i := first; i <= last && i < c.runs[run].fences.Len; i++ {
		block, err := c.reader.Block(c.runs[run].Run, i)
		if err != nil {
			return err
		}
		lo, hi := 0, block.Len
		if i == first {
			lo = c.before(from, run, block)
		}
		if i == last {
			hi = c.before(to, run, block)
		}
		for column, col := range c.rows.Cols {
			if col != nil {
				col.AppendRange(block.Cols[column], lo, hi)
			}
		}
		if err := c.rows.Extended(hi - lo); err != nil {
			return err
		}
	}
	return nil
}
