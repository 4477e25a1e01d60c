package push

import (
	"slices"

	"freshet/exec/eventwindow"
	"freshet/exec/op"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// EventWindows returns the leaf for the HOP or SESSION windows over some panes, and if gate is not
// nil for those that are due.
//
// A window is first computed when it falls due. Until then its rows change only their panes, so a
// step costs the same however many windows overlap. A change to a window that has been sent
// recomputes its key around that time.
func (f *Flow) EventWindows(panes op.Operator, layout *eventwindow.Layout, gate *planpb.Gate) op.Operator {
	n := &eventWindows{flow: f, layout: layout, revised: f.newInput(panes, keying{keys: layout.Keys, time: 0}, kept)}
	n.ended = f.newInput(panes, n.revised.keying, present)
	n.trunk = newTrunk(panes, layout)
	columnTypes := eventwindow.New(panes, layout).Types()
	switch f.reorders = true; {
	case gate == nil:
		return f.newLeaf(columnTypes, n)
	case layout.Sessions:
		n.gate = f.newSchedule(gate, panes, layout.Last, offset(layout.Size))
	default:
		n.gate = f.newSchedule(gate, panes, 0, hopEnds{layout.Grid})
	}
	return f.newLeaf(columnTypes, gatedWindows{n})
}

// WithLateTimes adds a column that has the time of each row with a cutoff, and NULL for the others.
func WithLateTimes(input op.Operator, time, cutoff int) op.Operator {
	timeType := input.Types()[time]
	return &extended{input: input, types: append(slices.Clip(input.Types()), timeType), plan: func(*op.Context) ([]int, func() extension) {
		return []int{time, cutoff}, func() extension {
			var times vector.Vector
			return func(b *op.Batch) (*vector.Vector, []uint32, error) {
				cutoffs := b.Cols[cutoff]
				if cutoffs.Const && cutoffs.IsNull(0) {
					return cutoffs, b.Sel, nil
				}
				times.Reset(timeType)
				times.AppendRange(b.Cols[time], 0, b.Len)
				for row, nulls := 0, times.NullFlags(); row < b.Len; row++ {
					nulls[row] = cutoffs.IsNull(row)
				}
				return &times, b.Sel, nil
			}
		}
	}}
}

type eventWindows struct {
	flow   *Flow
	layout *eventwindow.Layout
	// Both read the panes: those around a change, and those of the sessions that have just ended.
	revised, ended *input
	trunk          *trunk
	gate           *schedule
}

// sent is the range (closed, through] of the ends of windows that have been sent and may yet change.
func (n *eventWindows) sent() (closed, through int64) {
	if n.gate == nil {
		return dawn, dusk
	}
	return n.gate.closed(), n.gate.through
}

func (n *eventWindows) reach() Reach {
	if n.layout.Sessions {
		return Reach{Gap: n.layout.Size}
	}
	return Reach{Span: n.layout.Size}
}

func (n *eventWindows) advance(ctx *op.Context) (gone, fresh rows, err error) {
	in := n.revised
	if err := in.begin(ctx); err != nil {
		return gone, fresh, err
	}
	touched := in.newRegion(ctx)
	defer touched.release()
	revising, err := n.revising(ctx)
	if err == nil {
		_, err = touched.add(ctx, revising, in.keying)
	}
	if err == nil && touched.rows > 0 {
		_, through := n.sent()
		n.trunk.reset(through)
		gone, fresh, err = n.revise(ctx, touched)
	}
	if err != nil {
		return gone, fresh, err
	}
	return gone, fresh, in.finish(ctx)
}

// revising returns those of the step's changes to the panes that can concern a window already sent.
func (n *eventWindows) revising(ctx *op.Context) (rows, error) {
	in, l := n.revised, n.layout
	_, through := n.sent()
	switch {
	case through == dusk:
		return in.changes(), nil
	case !l.Sessions:
		return uncounted(within(in.changes().Operator, 0, dawn, eventwindow.Add(l.FirstEnd(through), -l.Slide-1))), nil
	}
	// A pane that ends later is in no such session. It can still join one up, by its first row.
	starts := func(some rows) rows {
		return uncounted(pick(within(some.Operator, l.First, dawn, through), span(0, l.First+1)))
	}
	left, came, err := n.flow.difference(ctx, starts(in.removed), starts(in.added))
	early := within(in.changes().Operator, l.Last, dawn, eventwindow.Add(through, -l.Size))
	revising := left.plus(came).plus(uncounted(pick(early, span(0, l.First+1))))
	if l.Cutoff != eventwindow.None {
		revising = revising.plus(uncounted(pick(within(in.changes().Operator, l.Cutoff, dawn+1, dusk), span(0, l.First+1))))
	}
	return revising, err
}

// revise computes the windows of a region as they were and as they are. Those at its early edge may
// come out wrong, but then they do so both times.
func (n *eventWindows) revise(ctx *op.Context, touched *region) (gone, fresh rows, err error) {
	in := n.revised
	same, err := in.fetch(ctx, touched, n.reach())
	if err != nil {
		return gone, fresh, err
	}
	var sides [2]rows
	var refused [2]int64
	for i, changed := range []rows{in.removed, in.added} {
		windows := eventwindow.New(same.plus(changed).or(in.Types()), n.layout).Ending(n.sent())
		windows.Refused = &refused[i]
		if sides[i], err = n.flow.gather(ctx, uncounted(windows)); err != nil {
			return gone, fresh, err
		}
	}
	n.flow.lateRows += refused[1] - refused[0]
	return n.flow.difference(ctx, sides[0], sides[1])
}

func (n *eventWindows) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	_, through := n.sent()
	return narrowed(eventwindow.New(inView(n.revised.Operator, present), n.layout).Ending(dawn, through), wanted), nil
}

func (n *eventWindows) release() {
	n.revised.cache.drop()
	n.ended.cache.drop()
	n.trunk.reset(dusk)
}

// gatedWindows adds the windows that fall due.
type gatedWindows struct{ *eventWindows }

func (n gatedWindows) start(ctx *op.Context) error {
	err := n.gate.start(ctx)
	n.trunk.reset(n.gate.through)
	return err
}

func (n gatedWindows) resume(ctx *op.Context) error {
	err := n.gate.resume(ctx)
	n.trunk.reset(n.gate.through)
	return err
}

func (n gatedWindows) release() {
	n.eventWindows.release()
	n.gate.release()
}

func (n gatedWindows) advance(ctx *op.Context) (gone, fresh rows, err error) {
	if gone, fresh, err = n.eventWindows.advance(ctx); err == nil {
		err = n.ended.begin(ctx)
	}
	if err != nil {
		return gone, fresh, err
	}
	sent := n.gate.through
	due, err := n.gate.advance(ctx)
	if err == nil {
		err = n.noteCutoffs(ctx)
	}
	if due && err == nil {
		var windows rows
		windows, err = n.fallenDue(ctx, sent, n.gate.through)
		fresh = fresh.plus(windows)
	}
	if err != nil {
		return gone, fresh, err
	}
	return gone, fresh, n.ended.finish(ctx)
}

// noteCutoffs resets the trunk if the step has a row that some window was closed to. Such a window
// need not have been sent yet, if the write that closed it is in the same step.
func (n gatedWindows) noteCutoffs(ctx *op.Context) error {
	if n.layout.Cutoff == eventwindow.None || len(n.trunk.runs) == 0 {
		return nil
	}
	late := within(n.ended.added.Operator, n.layout.Cutoff, dawn+1, dusk)
	return uncounted(late).each(ctx, op.NeedOnly(late), func(*op.Batch) error {
		n.trunk.reset(n.gate.through)
		return nil
	})
}

// fallenDue returns the windows that end in (after, through].
func (n gatedWindows) fallenDue(ctx *op.Context, after, through int64) (rows, error) {
	if !n.layout.Sessions {
		due := n.flow.newPile(ctx, eventwindow.New(n.ended.Operator, n.layout).Types())
		err := n.trunk.windows(ctx, after, through, func(some op.Operator) error { return uncounted(some).each(ctx, op.NeedAll(some), due.Append) })
		return piled(due), err
	}
	ending := n.ended.newRegion(ctx)
	defer ending.release()
	if err := n.findEnding(ctx, ending, after, through); err != nil {
		return rows{}, err
	}
	panes, err := n.ended.fetch(ctx, ending, n.reach())
	if err != nil || panes.none() {
		return rows{}, err
	}
	return n.flow.gather(ctx, uncounted(eventwindow.New(panes.Operator, n.layout).Ending(after, through)))
}

// findEnding extends a region over the last pane of each session that ends in (after, through], and
// over few others. It reads only recent panes, so a session that goes on costs nothing for its past.
func (n gatedWindows) findEnding(ctx *op.Context, r *region, after, through int64) error {
	l, panes := n.layout, inView(n.ended.Operator, present)
	panes = within(panes, 0, eventwindow.Add(after, -2*l.Size), through)
	recent, err := n.flow.gather(ctx, uncounted(panes))
	if err != nil || recent.none() {
		return err
	}
	onTime := recent.Operator
	if l.Cutoff != eventwindow.None {
		// Whether a late pane counts depends on the whole past, so each is taken for a last one.
		onTime = within(recent.Operator, l.Cutoff, dawn, dawn)
		late := within(within(recent.Operator, l.Cutoff, dawn+1, dusk), l.Last, eventwindow.Add(after, -l.Size), eventwindow.Add(through, -l.Size))
		if _, err := r.add(ctx, uncounted(late), n.ended.keying); err != nil {
			return err
		}
	}
	sessions := eventwindow.New(onTime, l.Bounds()).Ending(after, through)
	_, err = r.add(ctx, uncounted(sessions), keying{keys: span(0, len(l.Keys)), time: len(l.Keys)})
	return err
}
