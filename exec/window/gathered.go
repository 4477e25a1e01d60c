package window

import (
	"math"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// gathered is whole partitions held in memory, each waiting to be sorted by the cursor that reads
// it, or else an overflow that has them all.
type gathered struct {
	window *Window
	ctx    *op.Context
	rows   *op.Buffer
	// order lists the rows of partition i at [starts[i], starts[i+1]).
	order, starts []uint32
	sortCols      []*vector.Vector
	directions    []compare.Direction
	working       op.Reservation
	overflow      *overflow
}

func (w *Window) newGathered(ctx *op.Context, input op.Stream, need op.Need) *gathered {
	g := &gathered{window: w, ctx: ctx, rows: op.NewStreamBuffer(ctx, input, w.input.Types(), need.Columns), working: ctx.Reserve()}
	for _, key := range w.spec.Order {
		g.sortCols = append(g.sortCols, g.rows.Cols[key.Column])
	}
	g.directions = order.Directions(w.spec.Order)
	return g
}

// add holds more rows, and charges for sorting them and for the caller's own bytes.
func (g *gathered) add(b *op.Batch, callerBytes int64) error {
	rows := int64(g.rows.Len + b.Count())
	if rows > math.MaxInt32 {
		return sqlerr.New(sqlerr.LimitExceeded, "a window that must be sorted passed the limit of %d rows", math.MaxInt32)
	}
	if err := g.working.Resize(callerBytes + rows*order.SortBytesPerRow); err != nil {
		return err
	}
	return g.rows.Append(b)
}

// spill hands the rows to an overflow, which must be given all later ones.
func (g *gathered) spill() (err error) {
	g.order, g.starts = nil, nil
	g.working.Release()
	g.overflow, err = g.window.newOverflow(g.ctx, g.rows)
	return err
}

func (g *gathered) endOverflow() {
	if g.overflow != nil {
		g.overflow.release()
		g.overflow = nil
	}
}

func (g *gathered) release() {
	g.rows.Release()
	g.working.Release()
	g.endOverflow()
}

// gatheredReader returns some gathered partitions in order, with a run for each.
type gatheredReader struct {
	*gathered
	batchRows uint32
	sorter    compare.Sorter
	// The rows [at, end) of the order are left, and the first is in partition.
	at, end, partition uint32
	views              []vector.Vector
	out                op.Batch
}

func (g *gathered) newReader() *gatheredReader {
	r := &gatheredReader{gathered: g, batchRows: uint32(g.ctx.BatchRows), views: make([]vector.Vector, len(g.rows.Cols))}
	r.sorter.Watch = g.ctx.Watch()
	r.out.Cols = make([]*vector.Vector, len(g.rows.Cols))
	return r
}

// seek moves to the partitions [lo, hi).
func (r *gatheredReader) seek(lo, hi int) {
	r.partition, r.at, r.end = uint32(lo), r.starts[lo], r.starts[hi]
}

func (r *gatheredReader) Next() (*op.Batch, error) {
	lo, hi := r.at, min(r.end, r.at+r.batchRows)
	if lo == hi {
		return nil, nil
	}
	r.out.Runs = r.out.Runs[:0]
	for r.at < hi {
		first, end := r.starts[r.partition], r.starts[r.partition+1]
		if r.at == first && end-first > 1 {
			r.sorter.Sort(r.order[first:end], r.sortCols, r.directions)
		}
		r.at = min(end, hi)
		if first < end {
			r.out.Runs = append(r.out.Runs, scan.Run{Series: r.partition, End: r.at - lo})
		}
		if r.at == end {
			r.partition++
		}
	}
	if err := r.ctx.Interrupted(); err != nil {
		return nil, err
	}
	rows := r.order[lo:hi]
	for i, col := range r.rows.Cols {
		if col == nil {
			continue
		}
		// As a dictionary over the gathered rows, a column moves only once: into the window's cursor.
		view := &r.views[i]
		if col.Dict == nil {
			view.Dict, view.Codes = col, rows
		} else {
			view.Dict, view.Codes = col.Dict, vector.Sized(view.Codes, len(rows))
			vector.Gather(view.Codes, col.Codes, rows)
		}
		view.Type, view.Len, r.out.Cols[i] = col.Type, len(rows), view
	}
	r.out.Len = len(rows)
	return &r.out, nil
}
