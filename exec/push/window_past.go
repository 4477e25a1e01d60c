package push

import (
	"slices"

	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// past is the expired rows that a stored result's window functions still depend on, each followed
// by its number on the shelf. Without them a later step would take back values that were never sent.
//
// Functions that look a bounded way along time need only each partition's newest, and a ranking
// only those within its limit. Any other needs them all.
type past struct {
	*frozenRows
	window *Window
	// byTime says that the rows are numbered from the newest, and kept if they are within near.
	byTime bool
	near   window.Vicinity

	// During a freeze, the shelf's rows with the touched keys are replaced by staying.
	touched *keymap.Map
	staying rows
}

// keepPast makes the window read its expired rows beside the stored ones.
func (w *Window) keepPast() {
	f, width := w.flow, len(w.input.Types())
	p := &past{frozenRows: f.newFrozenRows(w.leaf, w.input.Types(), w.spec.Partition), window: w}
	if near, bounded := w.spec.Vicinity(); bounded && w.ordersByTime() {
		if p.byTime, p.near = true, near; w.spec.Order[0].Descending {
			p.near.Back, p.near.Ahead = near.Ahead, near.Back
		}
	}
	numbered := append(slices.Clip(w.input.Types()), types.Int64)
	stored := &extended{input: w.input, types: numbered, plan: constant(vector.Of(types.Int64, int64(0)))}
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
	w.node = f.newRecomputed(build, []Side{w.side(op.NewUnion(stored, f.newLeafBefore(w.leaf, numbered, p)))})
}

func (w *Window) ordersByTime() bool {
	stored := w.input.Stored()
	return stored != nil && len(w.spec.Order) > w.spec.Ties && stored.Columns[w.spec.Order[0].Column].Role == op.Time
}

func (p *past) advance(ctx *op.Context) (gone, fresh rows, err error) {
	f, input := p.window.flow, p.window.input
	if p.touched, p.staying = nil, (rows{}); f.freezing == nil {
		return gone, fresh, nil
	}
	touched := newRegion(ctx, op.Pick(nil, input.Types(), p.keys))
	defer touched.release()
	expiring, err := touched.add(ctx, uncounted(inView(input, removed)), keying{keys: p.keys, time: NoTime})
	if err != nil || expiring.none() {
		return gone, fresh, err
	}
	shelved, err := p.numbered()
	if err != nil {
		return gone, fresh, err
	}
	if p.touched = touched.keys; !touched.whole() {
		shelved = among(shelved, p.keys, touched.keys)
	}
	candidates := op.NewUnion(pick(shelved, span(0, len(input.Types()))), expiring.Operator)
	if p.staying, err = f.gather(ctx, uncounted(p.needed(candidates))); err == nil {
		gone, fresh, err = f.difference(ctx, uncounted(shelved), p.staying)
	}
	if err == nil && !gone.none() {
		err = p.write(ctx, gone.Operator, Delete)
	}
	if err == nil && !fresh.none() {
		err = p.write(ctx, fresh.Operator, Upsert)
	}
	return gone, fresh, err
}

// needed numbers those of some expired rows that are to stay on the shelf.
func (p *past) needed(expired op.Operator) op.Operator {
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
func (p *past) newest(expired op.Operator, spec window.Spec) op.Operator {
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

func (p *past) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	shelved, err := p.numbered()
	switch {
	case err != nil:
		return nil, err
	case p.window.flow.freezing == nil || p.staying.Operator == nil:
		return narrowed(shelved, wanted), nil
	case p.touched == nil:
		return p.staying.Operator, nil
	}
	return op.NewUnion(having(narrowed(shelved, wanted), p.keys, p.touched, false), p.staying.Operator), nil
}
