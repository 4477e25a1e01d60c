package push

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// groupStep is what a grouping knows during a step.
type groupStep struct {
	// touched lists the groups of this round, by slot. before has the results of those that
	// existed, and was the place of each there, or end.
	touched, was []uint32
	before       *op.Buffer
	// lost has, for each measure that picks one row, the states by slot of the rows removed.
	lost        []*aggregate.States
	gone, fresh *spill.Pile

	listed []uint32
}

func (g *grouping) advance(ctx *op.Context) (gone, fresh rows, err error) {
	for _, d := range g.feeds {
		if err := d.begin(ctx); err != nil {
			return gone, fresh, err
		}
	}
	if g.flow.freezing != nil {
		err = g.freeze(ctx)
	} else {
		gone, fresh, err = g.takeChanges(ctx)
	}
	for _, d := range g.feeds {
		if err == nil {
			err = d.finish(ctx)
		}
	}
	return gone, fresh, err
}

func (g *grouping) takeChanges(ctx *op.Context) (gone, fresh rows, err error) {
	measured := g.leaf.types[len(g.keyTypes):]
	g.step = groupStep{
		before: newBuffer(ctx, measured), lost: make([]*aggregate.States, len(measured)),
		gone: g.flow.newPile(ctx, g.leaf.types), fresh: g.flow.newPile(ctx, g.leaf.types),
	}
	defer func() {
		g.step.before.Release()
		g.step = groupStep{}
	}()
	passes, err := g.erasing(ctx)
	if err != nil {
		return gone, fresh, err
	}
	for _, d := range g.feeds {
		passes = append(passes, pass{rows: d.removed, need: d.need(), keys: d.keys, apply: func(b *op.Batch, groups []uint32) error {
			err := g.touch(groups)
			g.remove(d, b, groups)
			return err
		}})
	}
	for _, d := range g.feeds {
		passes = append(passes, pass{rows: d.added, need: d.need(), keys: d.keys, apply: func(b *op.Batch, groups []uint32) error {
			err := g.touch(groups)
			g.add(g.live, d, b, groups)
			return err
		}})
	}
	err = g.feederOf(ctx, g.live, func() error { return g.settle(ctx) }).run(ctx, passes)
	return piled(g.step.gone), piled(g.step.fresh), err
}

// erasing takes the groups that the step erases off the frozen shelf, and returns the pass that
// has them computed again without it.
func (g *grouping) erasing(ctx *op.Context) ([]pass, error) {
	keys := g.flow.erased(g.owner.leaf)
	if keys == nil {
		return nil, nil
	}
	all, err := g.frozen.read()
	if err != nil {
		return nil, err
	}
	erased := among(all, g.keyPlaces()[:len(g.owner.keyTypes)], keys)
	err = op.Emit(ctx, erased, func(b *vector.Batch) error { return g.frozen.write(ctx, b, Delete) })
	return []pass{{rows: uncounted(erased), need: op.NeedOnly(erased, g.keyPlaces()...), keys: g.keyPlaces(), apply: func(_ *op.Batch, groups []uint32) error {
		err := g.touch(groups)
		g.live.mark(groups, stale)
		return err
	}}}, err
}

// touch saves the results of the groups that this step is about to change for the first time.
func (g *grouping) touch(groups []uint32) error {
	s := &g.step
	s.listed = s.listed[:0]
	for _, id := range groups {
		if e := &g.live.entries[id]; e.slot == 0 {
			place := uint32(end)
			if g.live.exists(id) {
				place, s.listed = uint32(s.before.Len+len(s.listed)), append(s.listed, id)
			}
			s.touched, s.was = append(s.touched, id), append(s.was, place)
			e.slot, e.marks = uint32(len(s.touched)), e.marks|dirty|used
		}
	}
	if len(s.listed) == 0 {
		return nil
	}
	if err := g.finish(g.live, s.before.Cols, s.listed); err != nil {
		return err
	}
	return s.before.Extended(len(s.listed))
}

// decidingField is the encoded field that tells whether the row that a function picks is among
// some rows, or -1.
func decidingField(function *aggregate.Function) int {
	switch {
	case function.Pick == aggregate.Least || function.Pick == aggregate.Greatest:
		return 0
	case function.Pick != aggregate.NoPick && function.Fields[1] == types.Int64:
		return 1
	}
	return -1
}

func (g *grouping) remove(d *feed, b *op.Batch, groups []uint32) {
	t, s := g.live, &g.step
	for _, m := range d.measures {
		switch {
		case m.Function.Retractable:
			t.states[m.place].Retract(d.rowsFor(m, b, groups))
		case decidingField(m.Function) < 0:
			t.mark(groups, stale)
		default:
			if s.lost[m.place] == nil {
				s.lost[m.place] = m.Function.NewStates()
			}
			s.lost[m.place].Grow(len(s.touched))
			s.lost[m.place].Update(d.rowsFor(m, b, g.slotsOf(groups)))
			t.mark(groups, doubtful)
		}
	}
	if d != g.feeds[0] {
		return
	}
	s.listed = s.listed[:0]
	for _, id := range groups {
		e := &t.entries[id]
		switch e.rows--; {
		case e.rows < 0:
			// Only an expiry or a lookup can take away a row that never came.
			e.marks |= stale
		case e.rows == 0 && len(g.feeds) == 1:
			s.listed, e.marks = append(s.listed, id), e.marks&^(stale|doubtful)
		}
	}
	// A group that is left with no rows needs no rebuilding, unless it has DISTINCT values, which
	// stay if the step brings them back.
	t.clear(slices.DeleteFunc(s.listed, func(id uint32) bool { return t.entries[id].rows != 0 }))
}

func (g *grouping) slotsOf(groups []uint32) []uint32 {
	slots := g.step.listed[:0]
	for _, id := range groups {
		slots = append(slots, g.live.entries[id].slot-1)
	}
	g.step.listed = slots
	return slots
}

// settle ends a round: it mends the groups that lost rows, and piles up what has changed.
func (g *grouping) settle(ctx *op.Context) error {
	t, s := g.live, &g.step
	marked := func(with marks) []uint32 {
		return slices.DeleteFunc(slices.Clone(s.touched), func(id uint32) bool { return t.entries[id].marks&with == 0 })
	}
	if slices.ContainsFunc(s.touched, func(id uint32) bool { return t.entries[id].marks&(stale|doubtful) != 0 }) {
		g.resolveDoubts(marked(doubtful))
		if err := g.rebuild(ctx, marked(stale)); err != nil {
			return err
		}
	}
	out := vector.NewBatch(g.leaf.types)
	for lo := 0; lo < len(s.touched); lo += ctx.BatchRows {
		if err := g.compareSlots(out, lo, min(len(s.touched), lo+ctx.BatchRows)); err != nil {
			return err
		}
	}
	s.touched, s.was = s.touched[:0], s.was[:0]
	s.before.Reset()
	clear(s.lost)
	return t.charge()
}

// resolveDoubts makes stale the groups whose best row is no better than one that they lost.
func (g *grouping) resolveDoubts(groups []uint32) {
	for place, lost := range g.step.lost {
		if lost == nil || len(groups) == 0 {
			continue
		}
		function := g.functions[place]
		best, bestLost := vector.NewBatch(function.Fields).Cols, vector.NewBatch(function.Fields).Cols
		g.live.states[place].Encode(best, groups)
		lost.Grow(len(g.step.touched))
		lost.Encode(bestLost, g.slotsOf(groups))
		field := decidingField(function)
		for i, id := range groups {
			if !bestLost[field].IsNull(i) && compare.Rows(best[field], i, bestLost[field], i) == 0 {
				g.live.entries[id].marks |= stale
			}
		}
	}
}

// rebuild computes some groups again, from the frozen shelf and the rows present.
func (g *grouping) rebuild(ctx *op.Context, groups []uint32) error {
	if len(groups) == 0 {
		return nil
	}
	slices.Sort(groups)
	g.live.clear(groups)
	if g.frozen != nil && g.flow.erased(g.owner.leaf) == nil {
		if err := g.live.absorbFrom(ctx, g.frozen, groups, 0); err != nil {
			return err
		}
	}
	return g.recount(ctx, groups, (*feed).stream)
}

// recount gives the listed groups, which ascend, the rows that fetch finds for them in each feed.
func (g *grouping) recount(ctx *op.Context, groups []uint32, fetch func(*feed, *region) rows) error {
	t, r := g.live, newRegion(ctx, g.keyTypes)
	r.keys.Insert(t.keys.Keys(), len(t.entries), groups, nil)
	r.from = slices.Repeat([]int64{dawn}, len(groups))
	for _, d := range g.feeds {
		work, count := g.flow.work.Load(), int64(len(groups))
		err := t.eachOf(ctx, fetch(d, r), d.need(), d.keys, groups, func(b *op.Batch, ids []uint32) error {
			count += int64(len(ids))
			g.add(t, d, b, ids)
			return t.charge()
		})
		if err == nil {
			err = d.account(ctx, work, count, dawn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// compareSlots piles up the old and new rows of those groups in slots [lo, hi) that differ.
func (g *grouping) compareSlots(now *vector.Batch, lo, hi int) error {
	t, s, keys := g.live, &g.step, len(g.keyTypes)
	groups := s.touched[lo:hi]
	if err := g.describeGroups(t, now, groups); err != nil {
		return err
	}
	var gone, places, fresh []uint32
	for i, id := range groups {
		existed, exists := s.was[lo+i] != end, t.exists(id)
		t.entries[id].slot, t.entries[id].marks = 0, t.entries[id].marks&^(stale|doubtful)
		if existed && exists && identical(s.before.Cols, int(s.was[lo+i]), now.Cols[keys:], i) {
			continue
		}
		if existed && (!exists || !g.upserted) {
			gone, places = append(gone, uint32(i)), append(places, s.was[lo+i])
		}
		if exists {
			fresh = append(fresh, uint32(i))
		} else {
			t.emptied++
		}
	}
	if err := s.fresh.AppendRows(now, fresh); err != nil || len(gone) == 0 {
		return err
	}
	was := vector.NewBatch(g.leaf.types)
	for i, col := range was.Cols {
		if i < keys {
			col.AppendRows(now.Cols[i], gone)
		} else {
			col.AppendRows(s.before.Cols[i-keys], places)
		}
	}
	was.Len = len(gone)
	return s.gone.Append(op.Selected(was, nil))
}
