package group

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/vector"
)

const (
	// fewestSharing is the number of grouping sets from which they share a finest table.
	fewestSharing = 3
	// finestBlocks is the size, in blocks of a spill, at which that table is emptied into theirs.
	finestBlocks = 32
	// leastRepeats is the rows that its groups must then have on average, for it to be filled again.
	leastRepeats = 3
)

// sharesFinest reports whether rows are first grouped by all the keys. Each set then merges those
// groups, and does not look up every row again.
func (e *execution) sharesFinest() bool {
	return len(e.sets) >= fewestSharing && len(e.keys) > 0 && e.summaries == nil && len(e.edges) == 0 &&
		!slices.ContainsFunc(e.measures, Measure.NeedsEachOnce)
}

func (e *execution) gatherThroughFinest(stream op.Stream, workers int) error {
	all := make([]*finest, workers)
	for worker := range all {
		all[worker] = e.newFinest(worker)
		defer all[worker].held.Release()
	}
	err := op.Drain(e.ctx, stream, func(worker, morsel int, b *op.Batch) error {
		if all[worker].table == nil {
			return e.consume(worker, morsel, b)
		}
		return all[worker].add(morsel, b)
	})
	if err != nil {
		return err
	}
	return op.Parallel(e.ctx, workers, func(_, worker int) error { return all[worker].handOver() })
}

// finest is one goroutine's groups by all the keys, on their way to its worker of each set.
type finest struct {
	*execution
	workers []*worker
	// table is nil once keys have proved to repeat too seldom. Rows then go straight to the workers.
	table *Table
	held  op.Reservation
	rows  int
	progress

	picked          []*vector.Vector
	groups, sources []uint32
}

func (e *execution) newFinest(worker int) *finest {
	f := &finest{execution: e, table: newTable(e.types[:len(e.keys)], e.measures, e.ctx.Watch()), held: e.ctx.Reserve()}
	for _, set := range e.groupings {
		f.workers = append(f.workers, set.workers[worker])
	}
	return f
}

func (f *finest) add(morsel int, b *op.Batch) error {
	f.table.position, f.picked = f.advance(morsel, b.Len), vector.Pick(f.picked, b.Cols, f.keys)
	f.groups = f.table.insert(f.picked, b.Len, b.Sel, f.groups)
	for i := range f.table.measures {
		f.table.updateMeasure(&f.table.measures[i], b, placement{groups: f.groups})
	}
	f.rows += b.Count()
	if bytes := f.table.Footprint(); bytes < finestBlocks*spill.BlockBytes(f.ctx) && f.held.Resize(bytes) == nil {
		return nil
	}
	return f.handOver()
}

// handOver empties the table into those of the sets.
func (f *finest) handOver() error {
	if f.table == nil {
		return nil
	}
	for _, w := range f.workers {
		w.progress = f.progress
		for lo := 0; lo < f.table.Len(); lo += f.ctx.BatchRows {
			if err := f.merge(w, lo, min(lo+f.ctx.BatchRows, f.table.Len())); err != nil {
				return err
			}
		}
	}
	pays := f.rows >= leastRepeats*f.table.Len()
	f.held.Release()
	if f.table, f.rows = nil, 0; pays {
		f.table = newTable(f.types[:len(f.keys)], f.measures, f.ctx.Watch())
	}
	return nil
}

// merge adds the groups [lo, hi) to a worker's.
func (f *finest) merge(w *worker, lo, hi int) error {
	f.picked = f.picked[:0]
	for _, key := range f.sets[w.number] {
		f.picked = append(f.picked, new(f.table.Keys()[key].Slice(lo, hi)))
	}
	into := w.own.table
	f.groups, f.sources = into.insert(f.picked, hi-lo, nil, f.groups), vector.Iota(f.sources, lo, hi)
	for i, m := range into.measures {
		m.states.Merge(f.groups, f.table.measures[i].states, f.sources)
	}
	if err := f.ctx.Interrupted(); err != nil {
		return err
	}
	return w.own.took(hi - lo)
}
