package push

import (
	"slices"

	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// spareGroups is the number of emptied groups that a table may keep beyond one for each live
// group. Past it the table is built anew, at a cost that those deletions have paid for.
const spareGroups = 1 << 16

// Group returns the leaf for a GROUP BY over input: its keys, then its measures.
func (f *Flow) Group(input op.Operator, keys []int, measures []group.Measure) op.Operator {
	g := &grouping{
		flow: f, input: input, keys: keys, measures: measures,
		types: op.Pick(nil, input.Types(), keys), need: op.NeedOnly(input, keys...),
	}
	for _, measure := range measures {
		g.types = append(g.types, measure.Function.Result)
		g.need.Add(measure.Args...)
		if measure.Filter >= 0 {
			g.need.Add(measure.Filter)
		}
	}
	f.groupings = append(f.groupings, g)
	return g
}

// grouping keeps a GROUP BY's states current. To its consumer, a step removes the old row of each
// group that it touches and adds the new one.
type grouping struct {
	flow     *Flow
	input    op.Operator
	need     op.Need
	keys     []int
	measures []group.Measure
	types    []types.Type

	table *group.Table
	// sizes is the number of input rows in each group, and live the groups that have some.
	sizes []int64
	live  int
	held  op.Reservation

	// marks is clean for every group between steps. touched lists those for which it is not.
	marks         []mark
	touched       []uint32
	before, after *op.Buffer

	ids, listed []uint32
}

// mark is what a step has done to a group.
type mark uint8

const (
	clean mark = iota
	// changed groups have their old row in before.
	changed
	// stale groups are changed ones that lost a row which their states cannot take back.
	stale
)

func (g *grouping) Types() []types.Type { return g.types }
func (g *grouping) Stored() *op.Stored  { return nil }

func (g *grouping) Open(ctx *op.Context, _ op.Need) (op.Stream, error) {
	switch g.flow.view {
	case removed:
		return op.StreamOf(ctx, &g.before.Batch, nil, nil), nil
	case added:
		return op.StreamOf(ctx, &g.after.Batch, nil, nil), nil
	}
	rows := g.newRows(ctx)
	if err := g.appendAll(rows); err != nil {
		rows.Release()
		return nil, err
	}
	return op.StreamOf(ctx, &rows.Batch, nil, rows.Release), nil
}

func (g *grouping) newRows(ctx *op.Context) *op.Buffer {
	return op.NewBuffer(ctx, g.types, op.NeedAll(g).Columns)
}

func (g *grouping) appendAll(rows *op.Buffer) error {
	return g.appendRows(rows, vector.Iota(nil, 0, len(g.sizes)))
}

// appendRows adds the present row of each listed group that has one, and overwrites the list.
func (g *grouping) appendRows(rows *op.Buffer, groups []uint32) error {
	if len(g.keys) > 0 {
		groups = slices.DeleteFunc(groups, func(id uint32) bool { return g.sizes[id] == 0 })
	}
	if len(groups) == 0 {
		return nil
	}
	for i, key := range g.table.Keys() {
		rows.Cols[i].AppendRows(key, groups)
	}
	for i := range g.measures {
		if err := g.table.Finish(i, rows.Cols[len(g.keys)+i], groups); err != nil {
			return err
		}
	}
	return rows.Extended(len(groups))
}

// fill builds the states from the rows present.
func (g *grouping) fill(ctx *op.Context) error {
	if g.table != nil {
		g.held.Release()
	}
	g.table, g.held = group.NewTable(g.input.Types(), g.keys, g.measures), ctx.Reserve()
	g.sizes, g.marks, g.touched, g.live = make([]int64, g.table.Len()), make([]mark, g.table.Len()), nil, 0
	return g.read(ctx, present, func(b *op.Batch, ids []uint32) error {
		g.add(b, ids)
		return nil
	})
}

// advance applies a step's changes to the states, and leaves its own in before and after.
func (g *grouping) advance(ctx *op.Context, truncated bool) error {
	g.before, g.after = g.newRows(ctx), g.newRows(ctx)
	if truncated || len(g.sizes) > 2*g.live+spareGroups {
		return g.refill(ctx)
	}
	err := g.read(ctx, removed, func(b *op.Batch, ids []uint32) error {
		err := g.touch(ids)
		g.remove(b, ids)
		return err
	})
	if err != nil {
		return err
	}
	err = g.read(ctx, added, func(b *op.Batch, ids []uint32) error {
		err := g.touch(ids)
		g.add(b, ids)
		return err
	})
	if err != nil {
		return err
	}
	if err := g.rebuildStale(ctx); err != nil {
		return err
	}
	for _, id := range g.touched {
		g.marks[id] = clean
	}
	touched := g.touched
	g.touched = g.touched[:0]
	return g.appendRows(g.after, touched)
}

// refill replaces every group. It reads no removed row, however many there are.
func (g *grouping) refill(ctx *op.Context) error {
	if err := g.appendAll(g.before); err != nil {
		return err
	}
	if err := g.fill(ctx); err != nil {
		return err
	}
	return g.appendAll(g.after)
}

// read gives consume a view of the input, with the group of each row.
func (g *grouping) read(ctx *op.Context, v view, consume func(b *op.Batch, ids []uint32) error) error {
	g.flow.view = v
	stream, err := g.input.Open(ctx, g.need)
	if err != nil {
		return err
	}
	defer stream.Close()
	return op.Deliver(ctx, stream, g.input.Types(), g.need.Columns, func(b *op.Batch) error {
		g.ids = g.table.Locate(b, g.ids)
		fresh := g.table.Len() - len(g.sizes)
		g.sizes, g.marks = append(g.sizes, make([]int64, fresh)...), append(g.marks, make([]mark, fresh)...)
		if err := consume(b, g.ids); err != nil {
			return err
		}
		return g.held.Resize(g.table.Footprint() + int64(8*cap(g.sizes)+cap(g.marks)+4*cap(g.touched)))
	})
}

// touch saves the rows of the groups that this step is about to change for the first time.
func (g *grouping) touch(ids []uint32) error {
	g.listed = g.listed[:0]
	for _, id := range ids {
		if g.marks[id] == clean {
			g.marks[id], g.listed = changed, append(g.listed, id)
		}
	}
	g.touched = append(g.touched, g.listed...)
	return g.appendRows(g.before, g.listed)
}

func (g *grouping) add(b *op.Batch, ids []uint32) {
	for _, id := range ids {
		if g.sizes[id]++; g.sizes[id] == 1 {
			g.live++
		}
	}
	g.table.Update(b, ids)
}

func (g *grouping) remove(b *op.Batch, ids []uint32) {
	for _, id := range ids {
		if g.sizes[id]--; g.sizes[id] == 0 {
			g.live--
		}
	}
	if g.table.Retractable() {
		g.table.Retract(b, ids)
		return
	}
	for _, id := range ids {
		g.marks[id] = stale
	}
}

func (g *grouping) forgetChanges() {
	if g.before != nil {
		g.before.Release()
		g.after.Release()
		g.before, g.after = nil, nil
	}
}

func (g *grouping) release() {
	if g.table != nil {
		g.held.Release()
	}
}
