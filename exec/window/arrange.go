package window

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// batchesPerMorsel is the least that a morsel of arranged rows holds, the last one aside.
const batchesPerMorsel = 8

// arranged is a stream of partitions made from rows that came in any order. Opening it groups the
// rows by partition; each partition is sorted later, by the cursor that reads it.
type arranged struct {
	ctx   *op.Context
	input op.Stream
	rows  *op.Buffer
	// order lists the rows of partition i at [starts[i], starts[i+1]).
	order, starts []uint32
	// morsels has the first partition of each morsel, and then the number of partitions.
	morsels []int

	sortCols   []*vector.Vector
	directions []compare.Direction
	working    op.Reservation
}

func (w *Window) arrange(ctx *op.Context, need op.Need) (op.Stream, error) {
	need.Columns = slices.Clone(need.Columns)
	need.Add(w.spec.Partition...)
	for _, key := range w.spec.Order {
		need.Add(key.Column)
	}
	input, err := w.input.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	if w.canSieve() {
		input = w.sieve(ctx, input)
	}
	a := &arranged{ctx: ctx, input: input, rows: op.NewStreamBuffer(ctx, input, w.input.Types(), need.Columns), working: ctx.Reserve()}
	for _, key := range w.spec.Order {
		a.sortCols = append(a.sortCols, a.rows.Cols[key.Column])
		a.directions = append(a.directions, compare.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	if err := a.gather(w, need); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *arranged) gather(w *Window, need op.Need) error {
	partitioner := w.newPartitioner()
	var ids []uint32
	err := op.Deliver(a.ctx, a.input, w.input.Types(), need.Columns, func(b *op.Batch) error {
		if ids = append(ids, partitioner.identify(b)...); len(ids) > math.MaxInt32 {
			return sqlerr.New(sqlerr.LimitExceeded, "a window that must be sorted passed the limit of %d rows", math.MaxInt32)
		}
		// A row costs its id, its place in the order, and the sorter's memory.
		perRow := int64(4 + 4 + compare.SortBytesPerRow)
		if err := a.working.Resize(partitioner.footprint() + perRow*int64(len(ids))); err != nil {
			return err
		}
		return a.rows.Append(b)
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	if slices.Min(ids) < slices.Max(ids) {
		a.group(ids)
		return nil
	}
	// One partition is one morsel, so it is sorted here, by every core.
	if err := a.working.Resize(4 * int64(len(ids))); err != nil {
		return err
	}
	a.order, err = order.Rows(a.ctx, a.sortCols, a.directions, len(ids))
	a.starts, a.morsels, a.sortCols = []uint32{0, uint32(len(ids))}, []int{0, 1}, nil
	return err
}

// group orders the rows by partition with a stable counting sort, and cuts the morsels.
func (a *arranged) group(ids []uint32) {
	partitions := int(slices.Max(ids)) + 1
	// Partition i is counted two places up, so that placing its rows leaves its end at i+1.
	next := make([]uint32, partitions+2)
	for _, id := range ids {
		next[id+2]++
	}
	for i := 2; i < len(next); i++ {
		next[i] += next[i-1]
	}
	a.order = make([]uint32, len(ids))
	for row, id := range ids {
		a.order[next[id+1]] = uint32(row)
		next[id+1]++
	}
	a.starts, a.morsels = next[:partitions+1], []int{0}
	for i := 1; i <= partitions; i++ {
		rows := a.starts[i] - a.starts[a.morsels[len(a.morsels)-1]]
		if i == partitions || int(rows) >= batchesPerMorsel*a.ctx.BatchRows {
			a.morsels = append(a.morsels, i)
		}
	}
}

func (a *arranged) Morsels() int                   { return max(0, len(a.morsels)-1) }
func (a *arranged) Tags(column int) *vector.Vector { return op.Tags(a.input, column) }

func (a *arranged) NewCursor() op.Cursor {
	c := &arrangedCursor{arranged: a, views: make([]vector.Vector, len(a.rows.Cols))}
	c.out.Cols = make([]*vector.Vector, len(a.rows.Cols))
	return c
}

func (a *arranged) Close() {
	a.rows.Release()
	a.working.Release()
	a.input.Close()
}

type arrangedCursor struct {
	*arranged
	sorter compare.Sorter
	// The rows [at, end) of the order are left, and the first is in partition.
	at, end, partition uint32
	views              []vector.Vector
	out                op.Batch
}

func (c *arrangedCursor) Open(morsel int) {
	c.partition = uint32(c.morsels[morsel])
	c.at, c.end = c.starts[c.partition], c.starts[c.morsels[morsel+1]]
}

func (c *arrangedCursor) Next() (*op.Batch, error) {
	lo, hi := c.at, min(c.end, c.at+uint32(c.ctx.BatchRows))
	if lo == hi {
		return nil, nil
	}
	c.out.Runs = c.out.Runs[:0]
	for c.at < hi {
		first, end := c.starts[c.partition], c.starts[c.partition+1]
		if c.at == first && end-first > 1 {
			c.sorter.Sort(c.order[first:end], c.sortCols, c.directions)
		}
		c.at = min(end, hi)
		if first < end {
			c.out.Runs = append(c.out.Runs, scan.Run{Series: c.partition, End: c.at - lo})
		}
		if c.at == end {
			c.partition++
		}
	}
	rows := c.order[lo:hi]
	for i, col := range c.rows.Cols {
		if col == nil {
			continue
		}
		// As a dictionary over the gathered rows, a column moves only once: into the window's cursor.
		view := &c.views[i]
		if col.Dict == nil {
			view.Dict, view.Codes = col, rows
		} else {
			view.Dict, view.Codes = col.Dict, vector.Sized(view.Codes, len(rows))
			vector.Gather(view.Codes, col.Codes, rows)
		}
		view.Type, view.Len, c.out.Cols[i] = col.Type, len(rows), view
	}
	c.out.Len = len(rows)
	return &c.out, nil
}

// partitioner gives small ids to the partitions of the rows that one goroutine sees.
type partitioner struct {
	columns []int
	// keys is nil when the ids are those of series.
	keys *keymap.Map
	cols []*vector.Vector
	ids  []uint32
}

func (w *Window) newPartitioner() *partitioner {
	p := &partitioner{columns: w.spec.Partition}
	if len(p.columns) == 0 || !w.partitionsAreSeries() {
		p.keys = keymap.New(op.Pick(nil, w.input.Types(), p.columns))
	}
	return p
}

// identify returns an id for each row of b that counts.
func (p *partitioner) identify(b *op.Batch) []uint32 {
	switch {
	case p.keys != nil:
		p.cols = op.Pick(p.cols, b.Cols, p.columns)
		p.ids = p.keys.Insert(p.cols, b.Len, b.Sel, p.ids)
	case b.Sel == nil:
		return b.Cols[p.columns[0]].Codes[:b.Len]
	default:
		p.ids = vector.Sized(p.ids, len(b.Sel))
		vector.Gather(p.ids, b.Cols[p.columns[0]].Codes, b.Sel)
	}
	return p.ids
}

func (p *partitioner) footprint() int64 {
	if p.keys == nil {
		return 0
	}
	return p.keys.Footprint()
}
