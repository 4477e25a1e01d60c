package push

import (
	"slices"

	"freshet/exec/join"
	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/compare"
	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// finish appends the results of some groups to a vector for each measure.
func (g *grouping) finish(t *tally, results []*vector.Vector, groups []uint32) error {
	for place, col := range results {
		first := col.Len
		if g.owner == g {
			if err := t.states[place].Finish(col, groups); err != nil {
				return err
			}
		} else {
			counts := vector.New(types.Int64)
			if err := t.states[place].Finish(counts, groups); err != nil {
				return err
			}
			some := vector.Extend[bool](col, len(groups))
			for i, count := range vector.Values[int64](counts) {
				some[i] = count > 0
			}
		}
		if !t.someUnknown {
			continue
		}
		for i, id := range groups {
			if int(t.entries[id].unknown) >= len(results)-place {
				col.NullFlags()[first+i] = true
			}
		}
	}
	return nil
}

// describeGroups replaces out's rows with those of some groups.
func (g *grouping) describeGroups(t *tally, out *vector.Batch, groups []uint32) error {
	out.Reset()
	for i, key := range t.keys.Keys() {
		out.Cols[i].AppendRows(key, groups)
	}
	out.Len = len(groups)
	return g.finish(t, out.Cols[len(g.keyTypes):], groups)
}

func (g *grouping) present(ctx *op.Context, wanted []op.Wanted) (op.Operator, error) {
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(w op.Wanted) bool { return w.Column >= len(g.keyTypes) })
	out := g.flow.newPile(ctx, g.leaf.types)
	if err := g.pileGroups(ctx, out, g.live, g.selectGroups(g.live, wanted)); err != nil || !g.mayWantCold(wanted) {
		return out, err
	}
	if g.checkpoint != nil {
		return out, g.pileShelved(ctx, out, wanted)
	}
	return out, g.pileRecomputed(ctx, out, wanted)
}

func (g *grouping) kept(ctx *op.Context, wanted []op.Wanted, fresh rows) (op.Operator, error) {
	all, err := g.present(ctx, wanted)
	spec := join.Hash{Kind: join.Anti}
	for key := range g.keyTypes {
		spec.Keys = append(spec.Keys, join.Key{Pair: join.Pair{Left: key, Right: key}, NullsMatch: true})
	}
	return join.NewHash(all, fresh.Operator, spec), err
}

// selectGroups lists the groups of a tally that exist, and whose keys are wanted.
func (g *grouping) selectGroups(t *tally, wanted []op.Wanted) (groups []uint32) {
	if len(g.keyTypes) == 1 && len(wanted) > 0 && wanted[0].Op == compare.Equal {
		groups = t.keys.Find([]*vector.Vector{wanted[0].Values}, wanted[0].Values.Len, nil, nil)
		slices.Sort(groups)
		groups = slices.DeleteFunc(slices.Compact(groups), func(id uint32) bool { return id == keymap.Missing })
		wanted = wanted[1:]
	} else {
		g.flow.work.Add(int64(len(t.entries)))
		groups = vector.Iota(nil, 0, len(t.entries))
	}
	for _, w := range wanted {
		if len(groups) > 0 {
			groups = w.Predicate().Select(t.keys.Keys()[w.Column], groups, groups)
		}
	}
	return slices.DeleteFunc(groups, func(id uint32) bool { return !t.exists(id) })
}

func (g *grouping) pileGroups(ctx *op.Context, out *spill.Pile, t *tally, groups []uint32) error {
	described := vector.NewBatch(g.leaf.types)
	for some := range slices.Chunk(groups, ctx.BatchRows) {
		if err := g.describeGroups(t, described, some); err != nil {
			return err
		}
		if err := out.Append(op.Selected(described, nil)); err != nil {
			return err
		}
	}
	return nil
}

func (g *grouping) mayWantCold(wanted []op.Wanted) bool {
	return g.live.cold && !slices.ContainsFunc(wanted, func(w op.Wanted) bool {
		if w.Column != g.time || w.Op == compare.Less || w.Op == compare.LessEqual {
			return false
		}
		return slices.Min(vector.Values[int64](w.Values)) > g.live.horizon
	})
}

// pileCold adds the wanted groups of a passing tally, but for those that are in memory.
func (g *grouping) pileCold(ctx *op.Context, out *spill.Pile, t *tally, wanted []op.Wanted) error {
	groups := g.selectGroups(t, wanted)
	if len(groups) == 0 {
		return nil
	}
	var cold []uint32
	for i, id := range g.live.keys.Find(t.keys.Keys(), len(t.entries), groups, nil) {
		if id == keymap.Missing && t.timeOf(groups[i]) <= g.live.horizon {
			cold = append(cold, groups[i])
		}
	}
	return g.pileGroups(ctx, out, t, cold)
}

func (g *grouping) pileShelved(ctx *op.Context, out *spill.Pile, wanted []op.Wanted) error {
	all, err := g.checkpoint.read()
	if err != nil {
		return err
	}
	places := g.keyPlaces()
	for _, w := range wanted {
		all = op.Narrow(all, w.At(places[w.Column]))
	}
	return uncounted(all).each(ctx, op.NeedAll(all), func(b *op.Batch) error {
		t := newTally(ctx, &g.shape)
		if err := t.absorb(b, t.insert(b, places, nil)); err != nil {
			return err
		}
		return g.pileCold(ctx, out, t, wanted)
	})
}

func (g *grouping) pileRecomputed(ctx *op.Context, out *spill.Pile, wanted []op.Wanted) error {
	t := newTally(ctx, &g.shape)
	defer t.held.Release()
	var passes []pass
	for _, d := range g.feeds {
		near := inView(d.Operator, present)
		for _, w := range wanted {
			w.Whole = false
			near = op.Narrow(near, w.At(d.keys[w.Column]))
		}
		passes = append(passes, g.addOnly(t, d, uncounted(near)))
	}
	if err := g.feederOf(ctx, t, t.charge).run(ctx, passes); err != nil {
		return err
	}
	return g.pileCold(ctx, out, t, wanted)
}
