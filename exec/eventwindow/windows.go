package eventwindow

import (
	"math"
	"slices"

	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/exec/spill"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Windows is the operator that has a row for each key and window with some row in it: the keys, the
// window's start and end, then the measures.
type Windows struct {
	layout *Layout
	panes  op.Operator
	types  []types.Type
	// Only the windows that end in (after, through] are computed.
	after, through int64
	// run, unless 0, leaves out the panes that are not in every window of a branch so wide.
	run int64
	// Refused, unless nil, is increased by the rows that came too late for their session.
	Refused *int64
}

// New returns all the windows over some pane rows.
func New(panes op.Operator, layout *Layout) *Windows {
	time := panes.Types()[0]
	w := &Windows{layout: layout, panes: panes, after: math.MinInt64, through: math.MaxInt64}
	w.types = append(vector.Pick(nil, panes.Types(), layout.Keys), time, time)
	for _, m := range layout.measures {
		w.types = append(w.types, m.Function.Result)
	}
	return w
}

// Ending returns those of the windows that end in (after, through].
func (w Windows) Ending(after, through int64) *Windows {
	w.after, w.through = max(w.after, after), min(w.through, through)
	return &w
}

// CommonTo returns, for each key, the panes that are in all of a run of HOP windows, merged into
// partial states. Taken as a pane at its start, such a row stands for them in those windows to the
// last bit. The run's width is a power of two that divides its first window's number.
func (w *Windows) CommonTo(first, width int64) *Windows {
	layout := *w.layout
	layout.measures = slices.Clone(layout.measures)
	for i, m := range layout.measures {
		layout.measures[i].Function = m.Function.Partial()
	}
	end := layout.End(first + width - 1)
	common := New(w.panes, &layout).Ending(end-1, end)
	common.run = width
	return common
}

// Types implements op.Operator.
func (w *Windows) Types() []types.Type { return w.types }

// Stored implements op.Operator.
func (*Windows) Stored() *op.Stored { return nil }

// Narrowed implements op.Narrower.
func (w *Windows) Narrowed(wish op.Wanted) op.Operator {
	begin, narrowed := len(w.layout.Keys), *w
	if wish.Column < begin {
		wish.Whole = true
		narrowed.panes = op.Narrow(w.panes, wish.At(w.layout.Keys[wish.Column]))
		return &narrowed
	}
	if wish.Column > begin+1 || wish.Column == begin && w.layout.Sessions {
		return w
	}
	times, toEnd := vector.Values[int64](wish.Values), int64(0)
	if wish.Column == begin {
		toEnd = w.layout.Size
	}
	if wish.Op != compare.Less && wish.Op != compare.LessEqual {
		narrowed.after = max(w.after, Add(slices.Min(times), toEnd-1))
	}
	if wish.Op != compare.Greater && wish.Op != compare.GreaterEqual {
		narrowed.through = min(w.through, Add(slices.Max(times), toEnd))
	}
	return &narrowed
}

// sortedPanes leaves out most of those that no wanted window has. A session can be of any length.
func (w *Windows) sortedPanes() op.Operator {
	panes := w.panes
	bound := func(how compare.Op, time int64) {
		panes = op.Narrow(panes, op.Wanted{Op: how, Values: vector.Of(panes.Types()[0], time)})
	}
	if w.after > math.MinInt64 && !w.layout.Sessions {
		bound(compare.GreaterEqual, Add(w.layout.FirstEnd(w.after), -w.layout.Size))
	}
	if w.through < math.MaxInt64 && !w.layout.Sessions {
		bound(compare.LessEqual, w.through)
	}
	return order.New(panes, w.layout.order())
}

// Open implements op.Operator. It holds in memory all the panes of one key.
func (w *Windows) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	out := spill.NewPile(ctx, w.types, need.Columns)
	var stream op.Stream
	err := w.merge(ctx, out, need.Columns)
	if err == nil {
		stream, err = out.Open(ctx, op.Need{Columns: need.Columns})
	}
	if err != nil {
		out.Release()
		return nil, err
	}
	return &piledStream{stream, out}, nil
}

type piledStream struct {
	op.Stream
	pile *spill.Pile
}

func (s *piledStream) Close() {
	s.Stream.Close()
	s.pile.Release()
}

func (w *Windows) merge(ctx *op.Context, out *spill.Pile, needed []bool) error {
	sorted, measures := w.sortedPanes(), needed[len(w.layout.Keys)+2:]
	need := w.layout.need(sorted, measures)
	stream, err := sorted.Open(ctx, need)
	if err != nil {
		return err
	}
	defer stream.Close()
	panes := op.NewBuffer(ctx, sorted.Types(), need.Columns)
	defer panes.Release()
	m := newMerger(ctx, w, &panes.Batch, out, measures)
	defer m.held.Release()
	// starts flags the rows of panes with which a key starts.
	var starts []bool
	var scratch []uint32
	err = op.Deliver(ctx, stream, sorted.Types(), need.Columns, func(b *op.Batch) error {
		known := panes.Len
		if err := panes.Append(b); err != nil {
			return err
		}
		starts = append(starts, make([]bool, panes.Len-known)...)
		for _, key := range w.layout.Keys {
			scratch = compare.MarkChanges(starts, panes.Cols[key], max(1, known), scratch)
		}
		whole := panes.Len - 1
		for whole >= known && !starts[whole] {
			whole--
		}
		if whole < known || whole < ctx.BatchRows/2 {
			return nil
		}
		err := m.mergeKeys(starts[:whole])
		panes.Keep(vector.Iota(nil, whole, panes.Len))
		starts = slices.Delete(starts, 0, whole)
		return err
	})
	if err != nil || panes.Len == 0 {
		return err
	}
	return m.mergeKeys(starts)
}
