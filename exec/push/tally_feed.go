package push

import (
	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/keymap"
	"freshet/internal/vector"
)

// pass is some rows on their way into groups.
type pass struct {
	rows  rows
	need  op.Need
	keys  []int
	apply func(b *op.Batch, groups []uint32) error
	// waited says that rows is a pile of the feeder's own.
	waited bool
}

// feeder takes passes into a tally. A row whose group is in memory, or surely new, is applied at
// once. The others wait, so that their groups can be loaded together, as many at a time as fit.
// All of a group's rows are thus applied in one round, in the order of the passes.
type feeder struct {
	*tally
	flow *Flow
	// load brings back the listed groups, if they are cold. settle ends a round.
	load   func(ids []uint32) error
	settle func() error
	// turnedAway says that some row has had to wait.
	turnedAway bool

	ids, sel, late []uint32
	times          []int64
}

func (f *feeder) run(ctx *op.Context, passes []pass) (err error) {
	for first := true; len(passes) > 0; first = false {
		if !first {
			if err := f.admit(ctx, passes); err != nil {
				return err
			}
		}
		var waiting []pass
		for _, p := range passes {
			if p.rows, err = f.apply(ctx, p, first); err != nil {
				return err
			}
			if p.waited = true; !p.rows.none() {
				waiting = append(waiting, p)
			}
		}
		if err := f.settle(); err != nil {
			return err
		}
		passes = waiting
	}
	return nil
}

// apply returns the rows that have to wait.
func (f *feeder) apply(ctx *op.Context, p pass, mayInsert bool) (rows, error) {
	var waiting *spill.Pile
	var some op.Batch
	err := p.rows.each(ctx, p.need, func(b *op.Batch) error {
		// Once a new group has been turned away none may come in, lest it be that one.
		if mayInsert = mayInsert && !f.turnedAway && !f.crowded(ctx); mayInsert && !f.mayBeCold(b, p.keys) {
			f.ids = f.insert(b, p.keys, f.ids)
			if err := p.apply(b, f.ids); err != nil {
				return err
			}
			return f.charge()
		}
		f.ids, f.sel, f.late = f.find(b, p.keys, f.ids), f.sel[:0], f.late[:0]
		for i, id := range f.ids {
			if id == keymap.Missing {
				f.late = append(f.late, uint32(b.Row(i)))
			} else {
				f.ids[len(f.sel)], f.sel = id, append(f.sel, uint32(b.Row(i)))
			}
		}
		if len(f.late) > 0 {
			if f.turnedAway = true; waiting == nil {
				waiting = f.flow.newPileOf(ctx, p.rows.Types(), p.need.Columns)
			}
			if err := waiting.Append(some.Narrow(b, f.late)); err != nil {
				return err
			}
		}
		if len(f.sel) == 0 {
			return nil
		}
		if err := p.apply(some.Narrow(b, f.sel), f.ids[:len(f.sel)]); err != nil {
			return err
		}
		return f.charge()
	})
	if p.waited {
		p.rows.Operator.(*spill.Pile).Release()
	}
	if waiting == nil {
		return rows{}, err
	}
	return piled(waiting), err
}

// mayBeCold reports whether the group of some row of a batch could be.
func (f *feeder) mayBeCold(b *op.Batch, keys []int) bool {
	if !f.cold || f.time == NoTime {
		return f.cold
	}
	f.times = keying{time: keys[f.time]}.timesOf(b, f.times)
	for _, time := range f.times {
		if time <= f.horizon {
			return true
		}
	}
	return false
}

// admit brings in the groups of as many waiting rows as there is room for.
func (f *feeder) admit(ctx *op.Context, passes []pass) error {
	if f.crowded(ctx) {
		if err := f.makeRoom(ctx); err != nil {
			return err
		}
	}
	first := len(f.entries)
	for _, p := range passes {
		err := p.rows.each(ctx, op.NeedOnly(p.rows, p.keys...), func(b *op.Batch) error {
			if len(f.entries) == first || !f.crowded(ctx) {
				f.ids = f.insert(b, p.keys, f.ids)
			}
			return f.charge()
		})
		if err != nil {
			return err
		}
	}
	var maybeCold []uint32
	for _, id := range vector.Iota(nil, first, len(f.entries)) {
		if f.cold && f.timeOf(id) <= f.horizon {
			maybeCold = append(maybeCold, id)
		}
	}
	if len(maybeCold) == 0 {
		return nil
	}
	return f.load(maybeCold)
}

// makeRoom moves every group to the shelf. A frozen one is not read again within the step, and
// must change only with the commit that ends it.
func (f *feeder) makeRoom(ctx *op.Context) error {
	if err := f.shelve(ctx); err != nil {
		return err
	}
	if !f.shelf.Frozen {
		if err := f.flow.spec.Shelves.Flush(ctx); err != nil {
			return err
		}
		f.flushed = true
	}
	f.keepOnly(nil)
	f.startAge(0)
	return f.charge()
}
