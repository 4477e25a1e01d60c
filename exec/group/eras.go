package group

import (
	"slices"

	"freshet/exec/op"
)

// Where a time bucket is among the keys, no group has rows in two eras. Each is then grouped on its
// own as the result is read, in a table that stays in the cache and is merged with no other.

// byEras returns an empty result filled with such groups, or nil if they are better gathered from an
// unordered stream, which has been opened for a need and not yet read.
func (e *execution) byEras(unordered op.Stream, need op.Need, result *groups) (op.Stream, error) {
	g := e.groupings[0]
	if e.sets != nil || e.enough > 0 || g.grid == nil || g.grid.bucket < 0 || len(g.otherKeys) == 0 || len(g.distincts) > 0 || e.summaries != nil {
		return nil, nil
	}
	eras, err := op.FindEras(e.ctx, e.input.Stored(), e.input.Stored().Columns[g.grid.bucket], unordered.Morsels())
	if eras == nil {
		return nil, err
	}
	if result.eras, err = eras.Open(e.ctx, e.input, need); err != nil {
		return nil, err
	}
	e.streams, result.morsels = append(e.streams, result.eras), slices.Repeat([]piece{{grouping: g, isEra: true}}, len(eras))
	return result, nil
}

// eraReader is a cursor's means of grouping eras. It is set up for the first.
type eraReader struct {
	input  op.Cursor
	worker worker
}

// loadEra returns a pool that has gathered the cursor's morsel.
func (c *cursor) loadEra(g *grouping) (*pool, error) {
	if c.input == nil {
		c.input, c.worker = c.eras.NewCursor(), worker{grouping: g, finder: g.grid.newFinder()}
	}
	era := g.newPool(g.pool.keyTypes, g.measures)
	era.mayPass = false
	// Emptying the table of one crowded era would cost as much again for each that follows.
	if c.spare.table != nil && c.spare.table.Len() > firstTrialGroups {
		c.spare = piece{}
	}
	c.worker.own = era.newPartial(c.takeSpare(g))
	c.input.Open(c.morsel)
	return era, op.Each(c.ctx, c.input, func(b *op.Batch) error { return c.worker.consume(c.morsel, b) })
}
