package window

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/vector"
)

// batchesPerMorsel is the least that a morsel of arranged rows holds, the last one aside.
const batchesPerMorsel = 8

// arranged is a stream of partitions made from rows that came in any order, all of which it holds.
type arranged struct {
	*gathered
	ctx   *op.Context
	input op.Stream
	// morsels has the first partition of each morsel, and then the number of partitions.
	morsels []int
}

// arrange needs the partition's and the order's columns among those needed.
func (w *Window) arrange(ctx *op.Context, need op.Need) (op.Stream, error) {
	input, err := w.input.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	if w.canSieve() {
		input = w.sieve(ctx, input)
	}
	a := &arranged{gathered: w.newGathered(ctx, input, need), ctx: ctx, input: input}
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
		ids = append(ids, partitioner.identify(b)...)
		return a.add(b, partitioner.footprint()+4*int64(cap(ids)))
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
func (a *arranged) NewCursor() op.Cursor           { return &arrangedCursor{a.newReader(a.ctx), a.morsels} }

func (a *arranged) Close() {
	a.release()
	a.input.Close()
}

type arrangedCursor struct {
	*gatheredReader
	morsels []int
}

func (c *arrangedCursor) Open(morsel int) { c.seek(c.morsels[morsel], c.morsels[morsel+1]) }
