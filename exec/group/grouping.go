package group

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// grouping is the groups of one set of keys.
type grouping struct {
	*execution
	number int
	// has flags the keys that are in the set.
	has []bool
	// A table's keys are otherKeys, then the cell if there is a grid.
	grid      *grid
	otherKeys []int

	pool      *pool
	distincts []distinct
	workers   []*worker
}

// distinct finds each group's distinct values of some arguments, by grouping on the keys and those.
// So they spill like any groups, however few groups there are. Only when all rows have been read
// are they added to the measures that take them.
type distinct struct {
	args     []int
	filter   int
	measures []int
	pool     *pool
}

func (e *execution) newGroupings(stream op.Stream) {
	if e.sets == nil {
		e.groupings = []*grouping{e.newGrouping(stream, e.keys, slices.Repeat([]bool{true}, len(e.keys)))}
	}
	for number, set := range e.sets {
		has := make([]bool, len(e.keys))
		for _, key := range set {
			has[key] = true
		}
		e.groupings = append(e.groupings, e.newGrouping(stream, vector.Pick(nil, e.keys, set), has))
		e.groupings[number].number = number
	}
}

func (e *execution) newGrouping(stream op.Stream, keys []int, has []bool) *grouping {
	g := &grouping{execution: e, has: has, otherKeys: keys}
	if !e.sharesFinest() {
		g.grid, g.otherKeys = newGrid(e.input.Stored(), stream, keys)
	}
	keyTypes := vector.Pick(nil, e.input.Types(), g.otherKeys)
	if g.grid != nil {
		keyTypes = append(keyTypes, types.Int64)
	}
	g.pool = e.newPool(keyTypes, e.measures)
	// Each of very many sets has too little memory to fill a block of every partition.
	const setsAtFullFanout = 8
	g.pool.fanout = max(2, partitions*setsAtFullFanout/max(setsAtFullFanout, len(e.sets)))
	// Cells alone come in runs and lie close together, so even a large table of them is quick.
	g.pool.mayPass = len(g.otherKeys) > 0
	for i, m := range e.measures {
		if !m.NeedsEachOnce() {
			continue
		}
		at := slices.IndexFunc(g.distincts, func(d distinct) bool { return d.filter == m.Filter && slices.Equal(d.args, m.Args) })
		if at < 0 {
			at, g.distincts = len(g.distincts), append(g.distincts, distinct{
				args: m.Args, filter: m.Filter, pool: e.newPool(slices.Concat(keyTypes, m.Function.Args), nil),
			})
		}
		g.distincts[at].measures = append(g.distincts[at].measures, i)
	}
	return g
}

// employ makes sure of so many workers.
func (g *grouping) employ(workers int) {
	for len(g.workers) < workers {
		g.workers = append(g.workers, g.newWorker())
	}
}

// finish adds the set's groups to a result.
func (g *grouping) finish(result *groups) error {
	for _, d := range g.distincts {
		values := &groups{ctx: g.ctx}
		if err := values.add(d.pool, nil); err != nil {
			return err
		}
		g.employ(g.ctx.Workers(values.Morsels()))
		err := op.Drain(g.ctx, values, func(worker, _ int, b *op.Batch) error { return g.workers[worker].addDistinct(d, b) })
		if err != nil {
			return err
		}
		d.pool.release()
	}
	return result.add(g.pool, g)
}

// arrange sets out to the needed columns of the result, given the keys and results of some of a
// table's groups. own is vectors that it may use, one for each column.
func (g *grouping) arrange(out []*vector.Vector, own []vector.Vector, rows *vector.Batch, tableLen int) {
	results := rows.Cols[len(g.pool.keyTypes):]
	for i, t := range g.types {
		switch out[i] = &own[i]; {
		case !g.needed[i]:
			out[i] = nil
		case i == len(g.keys)+len(g.all):
			own[i] = vector.Of(types.Int32, int32(g.number)).Repeat(0, rows.Len)
		case i >= len(g.keys):
			out[i], results = results[0], results[1:]
		case !g.has[i]:
			own[i].Reset(t)
			own[i].AppendNulls(rows.Len)
		case slices.Contains(g.otherKeys, g.keys[i]):
			out[i] = rows.Cols[slices.Index(g.otherKeys, g.keys[i])]
		default:
			g.grid.key(out[i], g.keys[i], t, vector.Values[int64](rows.Cols[len(g.otherKeys)]), tableLen)
		}
	}
}
