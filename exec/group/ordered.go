package group

import (
	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// In a table's stored order the rows of a series and a bucket lie together. Such a group is
// finished once the next begins, so no table outgrows the cache, and none is merged or spilled.

const (
	// mostRowsPerGroup is where a table of all groups becomes small beside the rows that fill it.
	mostRowsPerGroup = 64
	// mostOrderedSeries is where a series has so few rows in each part that merging them costs too much.
	mostOrderedSeries = 1 << 14
)

// inStoredOrder returns the result as such a stream, or nil if it is better gathered from an
// unordered one, which has been opened for a need and not yet read.
func (e *execution) inStoredOrder(unordered op.Stream, need op.Need) (op.Stream, error) {
	if e.sets != nil || len(e.edges) > 0 || !e.groupings[0].suitsStoredOrder(unordered.Morsels()) {
		return nil, nil
	}
	need.Order, need.Summaries = scan.SeriesOrder, nil
	input, err := e.open(need)
	// A series is never divided between morsels, so a few long ones would leave cores idle.
	if err != nil || 2*input.Morsels() < min(unordered.Morsels(), 4*e.ctx.Cores) {
		return nil, err
	}
	ordered := &orderedGroups{Closing: op.Closing{Stream: input}, grouping: e.groupings[0]}
	e.streams = e.streams[:1]
	ordered.OnClose.Add(e.close)
	return ordered, nil
}

// suitsStoredOrder judges by the morsels of an unordered read. Those measure the work that is left
// by filters and by summary nodes, which the stored order would forgo.
func (g *grouping) suitsStoredOrder(morsels int) bool {
	grid, stored := g.grid, g.input.Stored()
	if grid == nil || grid.bucket < 0 || len(grid.series) == 0 || grid.classOfTags != nil || grid.classes > mostOrderedSeries ||
		len(g.otherKeys) > 0 || len(g.distincts) > 0 || !stored.Ordered || morsels < 2 {
		return false
	}
	table, span, morselRows := stored.Source.Estimate(), stored.Times().Ticks(), float64(batchesPerMorsel*g.ctx.BatchRows)
	rows, work := float64(table.Rows)*span/table.Times.Ticks(), float64(morsels)*morselRows
	cells := float64(grid.classes) * span / float64(grid.width)
	return rows <= 2*work && cells >= max(morselRows, work/mostRowsPerGroup)
}

// orderedGroups is the groups of a stream in stored order, and has its morsels.
type orderedGroups struct {
	op.Closing
	grouping *grouping
}

func (s *orderedGroups) Tags(int) *vector.Vector { return nil }

func (s *orderedGroups) NewCursor() op.Cursor {
	g := s.grouping
	newOrderedTable := func() *Table {
		table := newTable(g.pool.keyTypes, g.measures, g.ctx.Watch())
		table.keys = &cellRuns{cells: []*vector.Vector{vector.New(types.Int64)}}
		return table
	}
	c := &orderedCursor{
		input: s.Stream.NewCursor(), given: newOrderedTable(), held: g.ctx.Reserve(),
		worker: worker{grouping: g, own: &partial{table: newOrderedTable()}, finder: g.grid.newFinder()},
	}
	s.OnClose.Add(c.held.Release)
	return c
}

type orderedCursor struct {
	input  op.Cursor
	worker worker
	// given is the table whose groups were returned last. It takes turns with the worker's.
	given  *Table
	held   op.Reservation
	morsel int
	ended  bool
	finisher
}

func (c *orderedCursor) Open(morsel int) {
	c.morsel, c.ended = morsel, false
	c.worker.own.table.reset()
	c.input.Open(morsel)
}

func (c *orderedCursor) Next() (*op.Batch, error) {
	own := c.worker.own
	for !c.ended && own.table.Len() < 2 {
		b, err := c.input.Next()
		if c.ended = b == nil; err == nil && b != nil {
			err = c.worker.update(c.morsel, c.worker.withConstants(b))
		}
		if err == nil {
			err = c.held.Resize(own.table.Footprint() + c.given.Footprint())
		}
		if err != nil {
			return nil, err
		}
	}
	c.given, own.table = own.table, c.given
	own.table.reset()
	whole := c.given.Len()
	if !c.ended {
		whole--
		carry(own.table, c.given, whole)
	}
	if whole == 0 {
		return nil, nil
	}
	return c.finish(c.worker.grouping, c.given, 0, whole)
}

// carry copies one group into an empty table.
func carry(to, from *Table, group int) {
	ids := to.insert([]*vector.Vector{new(from.Keys()[0].Slice(group, group+1))}, 1, nil, nil)
	for i, m := range to.measures {
		m.states.Merge(ids, from.measures[i].states, []uint32{uint32(group)})
	}
}

// cellRuns is a keyIndex for flat cells of which the equal ones come together.
type cellRuns struct{ cells []*vector.Vector }

func (r *cellRuns) Len() int               { return r.cells[0].Len }
func (r *cellRuns) Keys() []*vector.Vector { return r.cells }
func (r *cellRuns) Footprint() int64       { return r.cells[0].Footprint() }
func (r *cellRuns) Reset()                 { r.cells[0].Reset(types.Int64) }

func (r *cellRuns) Insert(keys []*vector.Vector, rows int, sel, out []uint32) []uint32 {
	known, cells := r.cells[0], vector.Values[int64](keys[0])
	if sel != nil {
		rows = len(sel)
	}
	out = vector.Sized(out, rows)
	for i := range out {
		cell := cells[i]
		if sel != nil {
			cell = cells[sel[i]]
		}
		if known.Len == 0 || vector.Values[int64](known)[known.Len-1] != cell {
			known.AppendWord(uint64(cell))
		}
		out[i] = uint32(known.Len - 1)
	}
	return out
}
