package window

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/kernel"
	"freshet/internal/simd"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// batchesPerMorsel is the least that a morsel of arranged rows holds, the last one aside.
const batchesPerMorsel = 8

// arranged is a stream of partitions made from rows that came in any order, all of which it holds.
type arranged struct {
	*gathered
	input *op.Gauge
	// morsels has the first partition of each morsel, and then the number of partitions.
	morsels []int

	// While rows arrive, ids has the partition of each, and culled counts those that the last cull left.
	partitioner *partitioner
	ids         []uint32
	culled      int
	sieve       sieve
}

// arrange takes charge of a stream that has the partition's and the order's columns among those needed.
func (w *Window) arrange(ctx *op.Context, input op.Stream, need op.Need) (_ op.Stream, err error) {
	if w.canSieve() {
		input = w.sieve(ctx, input)
	}
	a := &arranged{gathered: w.newGathered(ctx, input, need), input: &op.Gauge{Stream: input}, partitioner: w.newPartitioner(ctx)}
	if err = op.Deliver(ctx, a.input, w.input.Types(), need.Columns, a.take); err == nil {
		err = a.finish()
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *arranged) take(b *op.Batch) error {
	if a.overflow != nil {
		return a.overflow.add(b)
	}
	if a.window.first == Unbounded {
		a.ids = slices.Grow(a.ids, max(0, a.rows.MakeRoom(a.ctx, a.input)-len(a.ids)))
	}
	a.ids = append(a.ids, a.partitioner.identify(b)...)
	if err := a.add(b, a.partitioner.footprint()+a.sieve.footprint()+4*int64(cap(a.ids))); err != nil {
		return err
	}
	if a.window.first != Unbounded && a.rows.Len >= 2*max(a.culled, batchesPerMorsel*a.ctx.BatchRows) {
		if err := a.cull(); err != nil {
			return err
		}
	}
	if !order.Outgrown(a.ctx, a.rows, 1) && !a.ctx.MustSpill(a.partitioner.footprint()) {
		return nil
	}
	a.partitioner, a.ids, a.sieve = nil, nil, sieve{}
	return a.spill()
}

func (a *arranged) finish() (err error) {
	ids := a.ids
	a.partitioner, a.ids, a.sieve = nil, nil, sieve{}
	switch {
	case a.overflow != nil:
		a.morsels = []int{0, 1}
		return a.overflow.finish()
	case len(ids) == 0:
		return nil
	case slices.ContainsFunc(ids, func(id uint32) bool { return id != ids[0] }):
		if err := a.group(ids); err != nil {
			return err
		}
		a.cutMorsels()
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

// group orders the rows by partition.
func (a *arranged) group(ids []uint32) (err error) {
	defer sqlerr.Recover(&err)
	partitions := int(simd.Max(vector.Cast[int32](ids))) + 1
	a.order, a.starts = kernel.SortByID(a.order, nil, nil, ids, partitions, a.ctx.Watch())
	return nil
}

func (a *arranged) cutMorsels() {
	a.morsels = []int{0}
	for i := 1; i < len(a.starts); i++ {
		rows := a.starts[i] - a.starts[a.morsels[len(a.morsels)-1]]
		if i == len(a.starts)-1 || int(rows) >= batchesPerMorsel*a.ctx.BatchRows {
			a.morsels = append(a.morsels, i)
		}
	}
}

func (a *arranged) Morsels() int                   { return max(0, len(a.morsels)-1) }
func (a *arranged) Tags(column int) *vector.Vector { return op.Tags(a.input, column) }

func (a *arranged) NewCursor() op.Cursor {
	if a.overflow != nil {
		return a.overflow
	}
	return &arrangedCursor{a.newReader(), a.morsels}
}

func (a *arranged) Close() {
	a.release()
	a.input.Close()
}

type arrangedCursor struct {
	*gatheredReader
	morsels []int
}

func (c *arrangedCursor) Open(morsel int) { c.seek(c.morsels[morsel], c.morsels[morsel+1]) }
