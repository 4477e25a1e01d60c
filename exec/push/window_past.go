package push

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/compare"
)

// windowPast chooses the expired rows that some window functions still depend on. Those that look
// a bounded way along time need only each partition's newest, and a ranking only those within its
// limit. Any other needs them all.
type windowPast struct {
	window *Window
	// byTime says that the rows are numbered from the newest, and kept if they are within near.
	byTime bool
	near   window.Vicinity
}

// keepPast makes the window read its expired rows beside the stored ones.
func (w *Window) keepPast() {
	f, width := w.flow, len(w.input.Types())
	p := &windowPast{window: w}
	if near, bounded := w.spec.Vicinity(); bounded && w.ordersByTime() {
		if p.byTime, p.near = true, near; w.spec.Order[0].Descending {
			p.near.Back, p.near.Ahead = near.Ahead, near.Back
		}
	}
	stored := withConstant(w.input, 0)
	spec := w.spec
	spec.Order, spec.Ties = append(slices.Clip(spec.Order), op.SortKey{Column: width, Descending: true}), spec.Ties+1
	build := func(sides ...op.Operator) op.Operator {
		var all op.Operator = window.New(sides[0], spec)
		if p.byTime {
			// The older rows lack their own vicinity, and are there only for that of the others.
			all = comparing(all, width, compare.LessEqual, int64(p.near.Ahead))
		}
		return pick(all, slices.Delete(span(0, len(all.Types())), width, width+1))
	}
	w.node = f.newRecomputed(build, []Side{w.side(op.NewUnion(stored, f.newLeafBefore(w.leaf, stored.Types(), f.newPast(w.input, w.spec.Partition, p.needed))))})
}

func (w *Window) ordersByTime() bool {
	stored := w.input.Stored()
	return stored != nil && len(w.spec.Order) > w.spec.Ties && stored.Columns[w.spec.Order[0].Column].Role == op.Time
}

// needed numbers those of some expired rows that are to stay on the shelf.
func (p *windowPast) needed(expired op.Operator) op.Operator {
	w, width := p.window, len(expired.Types())
	spec := w.spec
	spec.Calls = []window.Call{window.RowNumber()}
	switch {
	case w.lastPlace != nil:
		expired = pick(comparing(window.New(expired, w.spec), w.lastPlace.column, compare.LessEqual, w.lastPlace.limit), span(0, width))
	case p.byTime:
		return pick(p.newest(expired, spec), span(0, width+1))
	}
	return window.New(expired, spec)
}

// newest returns the rows that a later row can have in its vicinity or give a new value, and theirs.
func (p *windowPast) newest(expired op.Operator, spec window.Spec) op.Operator {
	width, time := len(expired.Types()), spec.Order[0].Column
	if !spec.Order[0].Descending {
		spec.Order = slices.Clone(spec.Order)
		for i := range spec.Order {
			key := &spec.Order[i]
			key.Descending, key.NullsFirst = !key.Descending, !key.NullsFirst
		}
	}
	spec.Calls = append(spec.Calls, window.NthValue(time, expired.Types()[time], 1, window.Rows(-window.Unbounded, 0)))
	return where(window.New(expired, spec), []int{time, width, width + 1}, func() selector {
		var times, numbers, latest []int64
		return func(b *op.Batch, out []uint32) ([]uint32, error) {
			times, numbers, latest = keying{time: time}.timesOf(b, times), keying{time: width}.timesOf(b, numbers), keying{time: width + 1}.timesOf(b, latest)
			for i, number := range numbers {
				if number <= int64(p.near.Back+p.near.Ahead) || p.near.Span > 0 && times[i] >= earlier(latest[i], p.near.Span) {
					out = append(out, uint32(b.Row(i)))
				}
			}
			return out, nil
		}
	})
}
