// Package group is GROUP BY. Each core gathers its morsels in a Table of its own, and the tables
// are merged in pairs. A push query keeps one Table for as long as it runs.
//
// Over a stored table it does less than hash every row. Series and time buckets become small
// integers, found once for each run of rows (grid.go). Where the measures allow, it reads only
// each series' first or last row, or summary nodes in place of rows (access.go).
package group

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Measure is an aggregate of some input columns, which have the function's argument types.
type Measure struct {
	Function *aggregate.Function
	Args     []int
	Distinct bool
	// Filter is a boolean column that says which rows count, or -1.
	Filter int

	// byStoredOrder marks a first or last that picks by the table's time and _seq.
	byStoredOrder bool
}

// New returns the operator that has a row for each value of the keys, in no set order: the keys,
// then the measures. With no keys it has exactly one row.
func New(input op.Operator, keys []int, measures []Measure) op.Operator {
	g := &groupBy{input: input, keys: keys, all: measures, types: op.Pick(nil, input.Types(), keys)}
	for _, m := range measures {
		g.types = append(g.types, m.Function.Result)
	}
	return g
}

type groupBy struct {
	input op.Operator
	keys  []int
	all   []Measure
	types []types.Type
}

func (g *groupBy) Types() []types.Type { return g.types }
func (g *groupBy) Stored() *op.Stored  { return nil }

// execution is one Open.
type execution struct {
	*groupBy
	ctx *op.Context
	// measures are those that the consumer needs.
	measures []Measure
	access
	// constants are input columns whose value is known. Asking for them would rule out nodes.
	constants []int
	// A table's keys are otherKeys, then the cell if there is a grid.
	grid      *grid
	otherKeys []int
	workers   []*worker
}

func (g *groupBy) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	e := &execution{groupBy: g, ctx: ctx, measures: make([]Measure, 0, len(g.all))}
	for i, m := range g.all {
		if need.Columns[len(g.keys)+i] {
			e.measures = append(e.measures, m)
		}
	}
	e.access = chooseAccess(g.input.Stored(), g.keys, e.measures)
	defer func() {
		for _, w := range e.workers {
			w.held.Release()
		}
	}()
	for _, read := range e.reads() {
		stream, err := g.input.Open(ctx, read)
		if err != nil {
			return nil, err
		}
		defer stream.Close() // The grid has its tags until the result is made.
		if err := e.gather(stream, read.Edge); err != nil {
			return nil, err
		}
	}
	if err := e.mergeWorkers(); err != nil {
		return nil, err
	}
	return e.result(e.workers[0].table, need.Columns)
}

// reads lists what to ask of the input.
func (e *execution) reads() []op.Need {
	need := op.NeedOnly(e.input, e.keys...)
	for _, m := range e.measures {
		if e.summaries != nil && m.fraction(e.input.Stored()) != nil {
			need.Add(m.Args[0])
			e.constants = append(e.constants, m.Args[1])
			continue
		}
		if need.Add(m.Args...); m.Filter >= 0 {
			need.Add(m.Filter)
		}
	}
	if len(e.edges) == 0 {
		need.Summaries = e.summaries
		return []op.Need{need}
	}
	reads := make([]op.Need, len(e.edges))
	for i, edge := range e.edges {
		reads[i] = op.Need{Columns: need.Columns, Order: scan.SeriesOrder, Edge: edge}
	}
	return reads
}

func (e *execution) gather(stream op.Stream, edge scan.Edge) error {
	if e.workers == nil {
		e.grid, e.otherKeys = newGrid(e.input.Stored(), stream, e.keys)
	}
	for len(e.workers) < e.ctx.Workers(stream.Morsels()) {
		e.workers = append(e.workers, e.newWorker())
	}
	err := op.Drain(e.ctx, stream, func(worker, morsel int, b *op.Batch) error {
		if edge == scan.LastRow {
			e.workers[worker].noteTimeless(b)
		}
		return e.workers[worker].consume(morsel, b)
	})
	if err != nil || edge != scan.LastRow {
		return err
	}
	for _, w := range e.workers {
		if err := w.addLastTimed(stream); err != nil {
			return err
		}
	}
	return nil
}

// mergeWorkers leaves every row in the first worker's table.
func (e *execution) mergeWorkers() error {
	for left := len(e.workers); left > 1; left -= left / 2 {
		err := op.Parallel(e.ctx, left/2, func(_, pair int) error {
			into, from := e.workers[pair], e.workers[left-1-pair]
			if into.table.Len() < from.table.Len() {
				into.table, from.table = from.table, into.table
			}
			into.table.merge(from.table)
			from.table = nil
			from.held.Release()
			return into.account()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *execution) result(table *Table, needed []bool) (op.Stream, error) {
	rows := &vector.Batch{Len: table.Len(), Cols: make([]*vector.Vector, len(e.types))}
	measure := 0
	for i, t := range e.types {
		switch {
		case !needed[i]:
		case i >= len(e.keys):
			rows.Cols[i] = vector.New(t)
			if err := table.Finish(measure, rows.Cols[i], nil); err != nil {
				return nil, err
			}
			measure++
		case slices.Contains(e.otherKeys, e.keys[i]):
			rows.Cols[i] = table.Keys()[slices.Index(e.otherKeys, e.keys[i])]
		default:
			rows.Cols[i] = e.grid.key(e.keys[i], t, vector.Values[int64](table.Keys()[len(e.otherKeys)]))
		}
	}
	e.workers[0].held.Release()
	held := e.ctx.Reserve()
	if err := held.Resize(op.Footprint(rows.Cols)); err != nil {
		return nil, err
	}
	return op.StreamOf(e.ctx, rows, nil, held.Release), nil
}
