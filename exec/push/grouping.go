package push

import (
	"fmt"
	"slices"

	"freshet/exec/aggregate"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Group returns the leaf for a GROUP BY over input: its keys, then its measures.
//
// A DISTINCT measure reads a grouping of its own, by the keys and its arguments, in which a value
// appears with its first row and goes with its last.
func (f *Flow) Group(input op.Operator, keys []int, measures []group.Measure) op.Operator {
	name := fmt.Sprintf("group%d", len(slices.DeleteFunc(f.groupings(), func(g *grouping) bool { return g.owner != g })))
	g := f.newGrouping(input, keys)
	g.owner = g
	var values []*grouping
	for _, m := range measures {
		if !m.NeedsEachOnce() {
			g.addMeasure(g.feeds[0], m)
			continue
		}
		valueKeys := slices.Concat(keys, m.Args)
		at := slices.IndexFunc(values, func(v *grouping) bool { return slices.Equal(v.feeds[0].keys, valueKeys) })
		if at < 0 {
			at, values = len(values), append(values, f.newGrouping(input, valueKeys))
			values[at].owner, values[at].time = g, g.time
			g.feeds = append(g.feeds, new(feed))
		}
		v := values[at]
		if m.Args = span(len(keys), len(valueKeys)); m.Filter >= 0 {
			v.addMeasure(v.feeds[0], group.Measure{Function: countRows, Filter: m.Filter})
			m.Filter = len(valueKeys) + len(v.functions) - 1
		}
		g.addMeasure(g.feeds[1+at], m)
	}
	for i, v := range values {
		g.feeds[1+i].input = f.newInput(v.complete(fmt.Sprintf("%s.values%d", name, i)), keying{keys: span(0, len(keys)), time: NoTime}, present)
	}
	return g.complete(name)
}

var countRows, _ = aggregate.Resolve("count", nil)

// grouping keeps a GROUP BY's states current. To its consumer, a step removes the old row of each
// group that it changes and adds the new one.
type grouping struct {
	shape
	flow *Flow
	leaf *leaf
	// owner is the grouping whose DISTINCT values this one holds, or else itself. One that holds
	// values gives, for each of its counts, only whether there are any rows.
	owner *grouping
	// upserted says that a group's new row replaces the old one by itself, so that only the groups
	// that are gone count as removed.
	upserted bool
	// feeds has the input first. Its rows are those that a group counts.
	feeds []*feed

	live *tally
	// The shelves are nil in a flow that has none.
	checkpoint, frozen *shelf
	step               groupStep
}

// feed is the rows that some of the measures take.
type feed struct {
	*input
	measures []placedMeasure
	// position counts the rows that came before, for the measures that depend on their order.
	position int64
	args     []*vector.Vector
}

type placedMeasure struct {
	group.Measure
	place int
}

func (f *Flow) newGrouping(input op.Operator, keys []int) *grouping {
	g := &grouping{flow: f, feeds: []*feed{{input: f.newInput(input, keying{keys: keys, time: NoTime}, present)}}}
	g.keyTypes = vector.Pick(nil, input.Types(), keys)
	g.time = slices.IndexFunc(g.keyTypes, types.Type.IsTimestamp)
	f.reorders = true
	return g
}

func (g *grouping) addMeasure(to *feed, m group.Measure) {
	to.measures, g.functions = append(to.measures, placedMeasure{m, len(g.functions)}), append(g.functions, m.Function)
}

// complete makes the leaf, once the measures are known.
func (g *grouping) complete(name string) *leaf {
	columnTypes := slices.Clone(g.keyTypes)
	for _, function := range g.functions {
		if g.owner == g {
			columnTypes = append(columnTypes, function.Result)
		} else {
			columnTypes = append(columnTypes, types.Bool)
		}
	}
	if g.flow.spec.Shelves != nil {
		g.checkpoint, g.frozen = g.flow.newShelf(g.describe(name, false)), g.flow.newShelf(g.describe(name+".frozen", true))
	}
	g.leaf = g.flow.newLeaf(columnTypes, g)
	return g.leaf
}

func (d *feed) need() op.Need {
	need := op.NeedOnly(d, d.keys...)
	for _, m := range d.measures {
		if need.Add(m.Args...); m.Filter >= 0 {
			need.Add(m.Filter)
		}
	}
	return need
}

func (d *feed) rowsFor(m placedMeasure, b *op.Batch, groups []uint32) *aggregate.Rows {
	d.args = vector.Pick(d.args, b.Cols, m.Args)
	taken := &aggregate.Rows{Args: d.args, Len: b.Len, Sel: b.Sel, Groups: groups, Position: d.position}
	if m.Filter >= 0 {
		taken.Filter = b.Cols[m.Filter]
	}
	return taken
}

// add gives some of a feed's rows to their groups.
func (g *grouping) add(t *tally, d *feed, b *op.Batch, groups []uint32) {
	if d == g.feeds[0] {
		for _, id := range groups {
			t.entries[id].rows++
		}
	}
	for _, m := range d.measures {
		t.states[m.place].Update(d.rowsFor(m, b, groups))
	}
	d.position += int64(b.Len)
}

func (g *grouping) newLive(ctx *op.Context) {
	g.release()
	g.live = newTally(ctx, &g.shape)
	g.live.shelf, g.live.recomputable = g.checkpoint, g.isRecomputable()
}

// mayDrift reports whether a group that is computed again may differ from the row that it gave. A sum of
// floats depends on the order of its rows.
func (g *grouping) mayDrift() bool {
	return slices.ContainsFunc(g.functions, func(f *aggregate.Function) bool { return !f.Retractable && !f.IgnoresRepeats })
}

// isRecomputable reports whether the stored rows can stand in for a cold group. A subscription may have
// forgotten what old events met in a lookup. A row that has drifted can be replaced by its key, but
// cannot be deleted by its values or taken back from another group.
func (g *grouping) isRecomputable() bool {
	groupings := g.flow.groupings()
	return len(g.flow.lookups) == 0 && (!g.mayDrift() || g.flow.keyed && g == groupings[len(groupings)-1])
}

// feederOf returns the feeder of a tally whose cold groups are on its shelf, or else made of the
// rows that were there before the step.
func (g *grouping) feederOf(ctx *op.Context, t *tally, settle func() error) *feeder {
	load := func(ids []uint32) error {
		if t.shelf != nil {
			return t.absorbFrom(ctx, t.shelf, ids, shelved)
		}
		g.flow.drifted = g.flow.drifted || t == g.live && len(ids) > 0 && g.mayDrift()
		return g.recount(ctx, ids, func(d *feed, r *region) rows {
			return uncounted(among(inView(d.Operator, kept), d.keys, r.keys)).plus(d.removed)
		})
	}
	return &feeder{tally: t, flow: g.flow, load: load, settle: settle}
}

// addOnly returns the pass that adds some of a feed's rows, with no thought of what changes.
func (g *grouping) addOnly(t *tally, d *feed, some rows) pass {
	return pass{rows: some, need: d.need(), keys: d.keys, apply: func(b *op.Batch, groups []uint32) error {
		t.mark(groups, dirty|used)
		g.add(t, d, b, groups)
		return nil
	}}
}

func (t *tally) mark(groups []uint32, with marks) {
	for _, id := range groups {
		t.entries[id].marks |= with
	}
}

func (g *grouping) start(ctx *op.Context) error {
	g.newLive(ctx)
	t, passes := g.live, []pass(nil)
	if len(g.keyTypes) == 0 {
		t.insert(op.Selected(&vector.Batch{Len: 1}, nil), nil, nil)
	}
	if g.frozen != nil {
		base, err := g.frozen.read()
		if err != nil {
			return err
		}
		passes = append(passes, pass{rows: uncounted(base), need: op.NeedAll(base), keys: g.keyPlaces(), apply: func(b *op.Batch, groups []uint32) error {
			t.mark(groups, dirty|used)
			return t.absorb(b, groups)
		}})
	}
	for _, d := range g.feeds {
		passes = append(passes, g.addOnly(t, d, uncounted(inView(d.Operator, present))))
	}
	// Each group is met in one round only, so none is cold when it is admitted.
	nothing := func([]uint32) error { return nil }
	return (&feeder{tally: t, flow: g.flow, load: nothing, settle: t.charge}).run(ctx, passes)
}

func (g *grouping) resume(ctx *op.Context) error {
	if g.newLive(ctx); len(g.keyTypes) > 0 {
		return g.live.findHorizon(ctx)
	}
	return g.live.absorbFrom(ctx, g.checkpoint, g.live.insert(op.Selected(&vector.Batch{Len: 1}, nil), nil, nil), shelved)
}

// freeze adds the expiring rows to the frozen shelf. An expiry can also bring rows about, such as
// those of an outer join that lose their match. What the states can take back of those, they do,
// so that the shelf and the stored rows still add up to the group.
func (g *grouping) freeze(ctx *op.Context) error {
	t, d := newTally(ctx, &g.shape), g.feeds[0]
	defer t.held.Release()
	t.shelf = g.frozen
	if err := t.findHorizon(ctx); err != nil {
		return err
	}
	takeBack := pass{rows: d.added, need: d.need(), keys: d.keys, apply: func(b *op.Batch, groups []uint32) error {
		for _, id := range groups {
			t.entries[id].rows--
		}
		t.mark(groups, dirty)
		for _, m := range d.measures {
			if m.Function.Retractable {
				t.states[m.place].Retract(d.rowsFor(m, b, groups))
			}
		}
		return nil
	}}
	if err := g.feederOf(ctx, t, t.charge).run(ctx, []pass{g.addOnly(t, d, d.removed), takeBack}); err != nil {
		return err
	}
	return t.shelve(ctx)
}

func (g *grouping) release() {
	if g.live != nil {
		g.live.held.Release()
	}
	for _, d := range g.feeds {
		d.cache.drop()
	}
}
