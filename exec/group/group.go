// Package group is GROUP BY. Each core gathers its morsels in a Table of its own. Tables that stay
// small are merged in pairs; others are divided by hash, on disk if need be, and each part is merged
// as the result is read (pool.go).
//
// Over a stored table it does less than hash every row. Series and time buckets become small
// integers, found once for each run of rows (grid.go). Where the measures allow, it reads only
// each series' first or last row, or summary nodes in place of rows (access.go). Many small groups
// of series and bucket are finished as the stored order passes them (ordered.go), and those of a
// bucket and other keys an era at a time (eras.go).
package group

import (
	"cmp"
	"errors"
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

// NeedsEachOnce reports whether the measure must be kept from seeing the same arguments twice.
func (m Measure) NeedsEachOnce() bool { return m.Distinct && !m.Function.IgnoresRepeats }

// New returns the operator that has a row for each value of the keys, in no set order: the keys,
// then the measures. With no keys it has exactly one row.
func New(input op.Operator, keys []int, measures []Measure) op.Operator {
	return newGroupBy(input, keys, measures)
}

// NewDistinct is New with no measures, for a consumer that reads only so many rows. It stops
// reading its input once it has found them.
func NewDistinct(input op.Operator, keys []int, enough int) op.Operator {
	g := newGroupBy(input, keys, nil)
	g.enough = enough
	return g
}

var errEnough = errors.New("enough groups have been found")

// NewSets is New for each of some sets of the keys, given by their places in keys, over one
// reading of the input. A key that a row's set lacks is NULL, and a last INT column numbers the set.
func NewSets(input op.Operator, keys []int, sets [][]int, measures []Measure) op.Operator {
	g := newGroupBy(input, keys, measures)
	g.sets, g.types = sets, append(g.types, types.Int32)
	return g
}

type groupBy struct {
	input op.Operator
	keys  []int
	// sets is nil for a plain GROUP BY.
	sets  [][]int
	all   []Measure
	types []types.Type
	// enough is 0 if every group is wanted.
	enough int
}

func newGroupBy(input op.Operator, keys []int, measures []Measure) *groupBy {
	g := &groupBy{input: input, keys: keys, all: measures, types: vector.Pick(nil, input.Types(), keys)}
	for _, m := range measures {
		g.types = append(g.types, m.Function.Result)
	}
	return g
}

func (g *groupBy) Types() []types.Type { return g.types }
func (g *groupBy) Stored() *op.Stored  { return nil }

// execution is one Open.
type execution struct {
	*groupBy
	space
	needed []bool
	// measures are those that the consumer needs.
	measures []Measure
	access
	// constants are input columns whose value is known. Asking for them would rule out nodes.
	constants []int
	groupings []*grouping
	// streams stay open for as long as a grid has their tags.
	streams []op.Stream
}

func (g *groupBy) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	e := &execution{groupBy: g, space: space{ctx: ctx}, needed: need.Columns, measures: make([]Measure, 0, len(g.all))}
	for i, m := range g.all {
		if need.Columns[len(g.keys)+i] {
			e.measures = append(e.measures, m)
		}
	}
	e.access = chooseAccess(g.input.Stored(), g.keys, e.measures)
	result := &groups{ctx: ctx, close: e.close}
	done := false
	defer func() {
		if !done {
			e.close()
		}
	}()
	for _, read := range e.reads() {
		stream, err := e.open(read)
		if err != nil {
			return nil, err
		}
		if ordered, err := e.inStoredOrder(stream, read); ordered != nil || err != nil {
			done = err == nil
			return ordered, err
		}
		if eras, err := e.byEras(stream, read, result); eras != nil || err != nil {
			done = err == nil
			return eras, err
		}
		if err := e.gather(stream, read); err != nil {
			return nil, err
		}
	}
	if g.input.Stored() == nil {
		e.closeStreams()
	}
	for _, set := range e.groupings {
		if err := set.finish(result); err != nil {
			return nil, err
		}
	}
	done = true
	return result, nil
}

func (e *execution) closeStreams() {
	for _, stream := range e.streams {
		stream.Close()
	}
	e.streams = nil
}

func (e *execution) close() {
	e.closeStreams()
	e.space.close()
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

func (e *execution) open(read op.Need) (op.Stream, error) {
	stream, err := e.input.Open(e.ctx, read)
	if err != nil {
		return nil, err
	}
	if e.streams = append(e.streams, stream); e.groupings == nil {
		e.newGroupings(stream)
	}
	return stream, nil
}

func (e *execution) gather(stream op.Stream, read op.Need) error {
	workers := e.ctx.Workers(stream.Morsels())
	for _, set := range e.groupings {
		set.employ(workers)
	}
	if e.sharesFinest() {
		return e.gatherThroughFinest(stream, workers)
	}
	// timeless lists the series whose last row has no time. Such a row is stored last, but last
	// and max pass over it.
	timeless := make([][]uint32, workers)
	err := op.Drain(e.ctx, stream, func(worker, morsel int, b *op.Batch) error {
		if read.Edge == scan.LastRow && b.Cols[e.time].MayHaveNulls() {
			for _, run := range b.Runs {
				if b.Cols[e.time].IsNull(int(run.End - 1)) {
					timeless[worker] = append(timeless[worker], run.Series)
				}
			}
		}
		return cmp.Or(e.consume(worker, morsel, b), e.checkEnough(worker))
	})
	if errors.Is(err, errEnough) {
		return nil
	} else if err != nil {
		return err
	}
	return e.addLastTimed(stream, slices.Concat(timeless...))
}

func (e *execution) consume(worker, morsel int, b *op.Batch) error {
	b = e.withConstants(b)
	for _, set := range e.groupings {
		if err := set.workers[worker].consume(morsel, b); err != nil {
			return err
		}
	}
	return nil
}

// checkEnough goes by a table that has never been flushed, since a later one may hold a key twice.
func (e *execution) checkEnough(worker int) error {
	if own := e.groupings[0].workers[worker].own; e.enough > 0 && own.written == nil && own.table.Len() >= e.enough {
		return errEnough
	}
	return nil
}

// withConstants fills in the columns that were not asked of the input because they are known.
func (e *execution) withConstants(b *op.Batch) *op.Batch {
	if len(e.constants) == 0 {
		return b
	}
	supplied := *b
	supplied.Cols = slices.Clone(b.Cols)
	for _, column := range e.constants {
		supplied.Cols[column] = new(e.input.Stored().Columns[column].Constant.Repeat(0, b.Len))
	}
	return &supplied
}

// addLastTimed adds, for each of some series, the last row that has a time.
func (e *execution) addLastTimed(stream op.Stream, series []uint32) error {
	if len(series) == 0 {
		return nil
	}
	cursor := stream.NewCursor().(op.StoredCursor)
	for _, id := range series {
		cursor.OpenSeries(id, scan.TimeRange{Min: scan.AllTime.Min, Max: scan.NullTime - 1}, scan.LastRow)
		if err := op.Each(e.ctx, cursor, func(b *op.Batch) error { return e.consume(0, stream.Morsels(), b) }); err != nil {
			return err
		}
	}
	return nil
}
