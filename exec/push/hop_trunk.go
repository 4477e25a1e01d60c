package push

import (
	"math/bits"

	"freshet/exec/eventwindow"
	"freshet/exec/op"
	"freshet/internal/vector"
)

// trunk spares HOP windows that fall due one at a time from each merging all their panes. For ever
// narrower runs of windows around the next one, it holds the panes common to the run, merged into
// one row for each key. A window then takes the narrowest such row and a few panes at its edges.
// A run is made from the one around it in the same way, so a pane is read about twice for each.
type trunk struct {
	layout *eventwindow.Layout
	panes  op.Operator
	// runs has the widest first.
	runs []run
	// floor is the first window that a run may have: no row has come late for it.
	floor int64
}

type run struct {
	first, width int64
	// common is nil until the run is needed.
	common *op.Buffer
}

// runFactor is the number of runs that make up the one around them.
const runFactor = 4

func newTrunk(panes op.Operator, layout *eventwindow.Layout) *trunk {
	t := &trunk{layout: layout, panes: inView(panes, present)}
	if layout.MergesAhead() {
		for width := int64(1) << bits.Len64(uint64(layout.Size/layout.Slide)) / runFactor; width >= runFactor; width /= runFactor {
			t.runs = append(t.runs, run{width: width})
		}
	}
	return t
}

// reset follows a change to a pane of a window that has been sent, of which the last ends by through.
func (t *trunk) reset(through int64) {
	t.floor = t.layout.EndingAfter(through)
	for i := range t.runs {
		t.runs[i].drop()
	}
}

func (r *run) drop() {
	if r.common != nil {
		r.common.Release()
		r.common = nil
	}
}

// windows gives emit those that end in (after, through]. They are valid until it returns.
func (t *trunk) windows(ctx *op.Context, after, through int64, emit func(op.Operator) error) error {
	grid := t.layout.Grid
	next, end := grid.EndingAfter(after), grid.EndingAfter(through)
	// Many windows at once share their panes anyway.
	count := uint64(end - next)
	for next < end {
		source, stop := t.panes, end
		for i := range t.runs {
			r := &t.runs[i]
			first := next &^ (r.width - 1)
			if first < t.floor || uint64(r.width) < count {
				continue
			}
			if r.common == nil || r.first != first {
				r.drop()
				common := eventwindow.New(source, t.layout).CommonTo(first, r.width)
				var err error
				if r.common, err = op.Collect(ctx, common, op.NeedAll(common)); err != nil {
					return err
				}
				r.first = first
			}
			source, stop = t.sourceOf(r), min(end, first+r.width)
		}
		if err := emit(eventwindow.New(source, t.layout).Ending(after, min(through, grid.End(stop-1)))); err != nil {
			return err
		}
		next, after = stop, grid.End(stop-1)
	}
	return nil
}

// sourceOf returns pane rows that give the windows of a run.
func (t *trunk) sourceOf(r *run) op.Operator {
	grid, last := t.layout.Grid, r.first+r.width-1
	early := within(t.panes, 0, r.first*grid.Slide-1, last*grid.Slide-1)
	late := within(t.panes, 0, grid.End(r.first)-1, grid.End(last)-1)
	return op.NewUnion(op.NewValues(t.asPanes(&r.common.Batch)), early, late)
}

// asPanes arranges what CommonTo gives as pane rows, with no cutoff.
func (t *trunk) asPanes(common *vector.Batch) *vector.Batch {
	keys := len(t.layout.Keys)
	panes := vector.NewBatch(t.panes.Types())
	panes.Len, panes.Cols[0] = common.Len, common.Cols[keys]
	for i, key := range t.layout.Keys {
		panes.Cols[key] = common.Cols[i]
	}
	if t.layout.Cutoff != eventwindow.None {
		panes.Cols[t.layout.Cutoff].AppendNulls(common.Len)
	}
	partials := common.Cols[keys+2:]
	copy(panes.Cols[len(panes.Cols)-len(partials):], partials)
	return panes
}
