package push

import (
	"math"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Reach is how far before the earliest change to a key the rows lie that are needed to redo it.
// Later rows are always needed.
type Reach struct {
	Span int64
	// Gap, unless 0, goes further back for as long as the next row is no further away than that.
	Gap int64
	// Previous then takes the rows of one more time.
	Previous bool

	// one is content with any one row of each key.
	one bool
}

func (r Reach) walksBack() bool { return r.Previous || r.Gap > 0 }

// input is a relation that a node reads: its changes, and the other rows that those meet.
type input struct {
	flow *Flow
	op.Operator
	keying
	// shows is the view that fetch reads: kept, or present.
	shows view
	cache cache
	// removed and added are the step's changes.
	removed, added rows
}

// newInput drops a time column that is not 64 bits wide, which only makes fetches read further.
func (f *Flow) newInput(o op.Operator, by keying, shows view) *input {
	if by.time != NoTime && o.Types()[by.time].Physical() != types.PhysInt64 {
		by.time = NoTime
	}
	return &input{flow: f, Operator: o, keying: by, shows: shows}
}

func (in *input) newRegion(ctx *op.Context) *region {
	return newRegion(ctx, vector.Pick(nil, in.Types(), in.keys))
}

// begin starts a step.
func (in *input) begin(ctx *op.Context) error {
	in.removed, in.added = uncounted(inView(in.Operator, removed)), uncounted(inView(in.Operator, added))
	if in.flow.expired() || in.flow.drifted {
		in.cache.drop()
	}
	if err := in.cache.remove(ctx, in.removed); err != nil || in.shows == kept {
		return err
	}
	return in.cache.add(ctx, in.added)
}

// touch extends a region over the step's changes, taking their times from a column.
func (in *input) touch(ctx *op.Context, r *region, time int) (err error) {
	by := in.keying
	by.time = time
	if in.removed, err = r.add(ctx, in.removed, by); err == nil {
		in.added, err = r.add(ctx, in.added, by)
	}
	return err
}

func (in *input) changes() rows { return in.removed.plus(in.added) }

// finish follows the step's last fetch.
func (in *input) finish(ctx *op.Context) error {
	fresh := in.added
	if in.removed, in.added = (rows{}), (rows{}); in.shows == present {
		return nil
	}
	return in.cache.add(ctx, fresh)
}

// fetch returns the rows within reach of a region. One that walks back extends the region to them.
func (in *input) fetch(ctx *op.Context, r *region, reach Reach) (rows, error) {
	if r.whole() {
		return uncounted(inView(in.Operator, in.shows)), nil
	}
	return in.fetchKeys(ctx, r, r.all(), reach)
}

// fetchKeys is fetch for some of the keys of a region that is not whole.
func (in *input) fetchKeys(ctx *op.Context, r *region, ids []uint32, reach Reach) (_ rows, err error) {
	if len(ids) == 0 {
		return rows{}, nil
	}
	if in.time == NoTime {
		for _, id := range ids {
			r.from[id] = dawn
		}
		reach = Reach{one: reach.one}
	}
	out := in.flow.newPile(ctx, in.Types())
	if in.cache.index != nil {
		if ids, err = in.cache.index.copyTo(ctx, out, r, ids, reach); err != nil || len(ids) == 0 {
			return piled(out), err
		}
	}
	work := in.flow.work.Load()
	floor, err := in.read(ctx, out, r, ids, reach)
	if err == nil {
		err = in.account(ctx, work, out.Len()+r.rows, floor)
	}
	return piled(out), err
}

// stream is fetch for a reader who reads once, drops the rows of other keys itself, and then
// accounts for it. So a key with many rows takes no memory.
func (in *input) stream(r *region) rows {
	if in.cache.index == nil {
		return uncounted(narrowed(inView(in.Operator, in.shows), wishesFor(r.keys.Keys(), r.all(), in.keys)))
	}
	found, _ := in.cache.index.find(r, r.all(), Reach{})
	return in.cache.index.listed(found)
}

// account charges a read, which began at some count of the flow's work and went back to floor.
func (in *input) account(ctx *op.Context, work, used, floor int64) error {
	if !in.cache.charge(ctx, in.flow, in.flow.work.Load()-work, used) {
		return nil
	}
	if in.cache.index != nil {
		floor = min(floor, in.cache.index.floor)
	}
	return in.cache.fill(ctx, newIndex(ctx, in.Types(), in.keying, floor), atLeast(inView(in.Operator, in.shows), in.time, floor))
}

// A search for the rows before a time looks firstLookBack ticks back, and then ever further.
const (
	firstLookBack  = 1 << 20
	lookBackGrowth = 64
)

// read is fetchKeys from the input itself. It returns the earliest time that it had to read.
func (in *input) read(ctx *op.Context, out *spill.Pile, r *region, ids []uint32, reach Reach) (floor int64, err error) {
	for back := max(firstLookBack, reach.Gap); len(ids) > 0 && err == nil; back = min(back, math.MaxInt64/lookBackGrowth) * lookBackGrowth {
		floor = math.MaxInt64
		for _, id := range ids {
			floor = min(floor, earlier(r.from[id], reach.Span))
		}
		if reach.walksBack() {
			if floor = earlier(floor, back); back > math.MaxInt64/lookBackGrowth/lookBackGrowth {
				floor = dawn
			}
		}
		near := narrowed(atLeast(inView(in.Operator, in.shows), in.time, floor), wishesFor(r.keys.Keys(), ids, in.keys))
		if !reach.walksBack() {
			return floor, in.copyWithin(ctx, near, out, r, ids, reach)
		}
		held := newIndex(ctx, in.Types(), in.keying, floor)
		if err = held.add(ctx, uncounted(having(near, in.keys, r.keys, true)), false); err == nil {
			ids, err = held.copyTo(ctx, out, r, ids, reach)
		}
		held.release()
	}
	return floor, err
}

// copyWithin adds to a pile the rows that have one of the listed keys and are within its span.
func (in *input) copyWithin(ctx *op.Context, near op.Operator, out *spill.Pile, r *region, ids []uint32, reach Reach) error {
	open := make([]bool, len(r.from))
	for _, id := range ids {
		open[id] = true
	}
	var times []int64
	var sel []uint32
	var some op.Batch
	return uncounted(near).each(ctx, op.NeedAll(near), func(b *op.Batch) error {
		times, sel = in.timesOf(b, times), sel[:0]
		for i, id := range r.find(b, in.keys) {
			if id != keymap.Missing && open[id] && times[i] >= earlier(r.from[id], reach.Span) {
				sel, open[id] = append(sel, uint32(b.Row(i))), !reach.one
			}
		}
		if len(sel) == 0 {
			return nil
		}
		return out.Append(some.Narrow(b, sel))
	})
}
