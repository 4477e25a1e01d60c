package tslsm

import (
	"context"
	"errors"
	"math"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/memtable"
	"freshet/tslsm/part"
	"freshet/tslsm/read"
)

// An index is given up for a scan once it finds more than minMatches rows, and one in this many.
const (
	rowsPerMatch = 64
	minMatches   = 4096
)

var errUnselective = errors.New("the index finds too many rows")

// lookUp returns the places in the main tree of the rows that an index finds, or nil if it is of
// no help. The scan still applies every filter, so an index can only ever save work.
func (s *source) lookUp(ctx context.Context, request scan.Request) (*read.Points, error) {
	c, err := s.table.contents(request.Index)
	if c == nil {
		return nil, err
	}
	defer c.release()
	if c.since > s.seq {
		return nil, nil
	}
	main := s.table.currentLayout().shape(mainTree)
	lookup := scan.Request{Columns: main.Key}
	found := []*vector.Vector{vector.New(types.Bytes)}
	if !main.Keyed() {
		lookup.Columns = placeColumns(main)
		found = []*vector.Vector{vector.New(types.Int32), vector.New(main.Columns[part.TimeAt].ValueType())}
	}
	for _, filter := range request.Filters {
		if slices.Contains(c.shape.Key, filter.Column) {
			lookup.Filters = append(lookup.Filters, filter)
		}
	}
	limit := int(min(maxLookups, max(minMatches, s.Estimate().Rows/rowsPerMatch)))
	err = read.Each(ctx, c.at(s.seq, request.After), lookup, func(batch *scan.Batch) error {
		if main.Keyed() {
			compare.AppendKeys(found[0], batch.Cols, nil, batch.Len)
		} else {
			batch.Cols[1].Nulls = nil
			read.AppendBatch(found, batch)
		}
		if found[0].Len > limit {
			return errUnselective
		}
		return nil
	})
	if errors.Is(err, errUnselective) {
		return nil, nil
	}
	return read.PointsOf(found...), err
}

// buildIndexes writes the trees that the change's definition adds, and checks the keys that it
// adds, with the table's writer held. seq is the table's newest commit or a later one.
func (c *change) buildIndexes(ctx context.Context, seq uint64) error {
	if err := c.table.settle(ctx, seq); err != nil {
		return err
	}
	stored, err := c.table.contents(mainTree)
	if err != nil {
		return err
	}
	defer stored.release()
	newer := layoutOf(c.def)
	for _, l := range newer.trees {
		if !c.base.keeps(l) {
			rows := stored.at(seq, 0)
			rows.Shape = newer.shape(mainTree)
			if err := c.buildTree(ctx, l, rows); err != nil {
				return err
			}
		}
	}
	for _, index := range uniqueIndexes(c.def) {
		if slices.ContainsFunc(c.base.def.Indexes, func(old *catalogpb.Index) bool { return old.Id == index.Id }) {
			continue
		}
		rows := stored.at(seq, 0)
		id := treeOf(c.def, index)
		if rows.Shape = newer.shape(id); id != mainTree {
			rows.Parts = partsOf(slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool { return f.tree != id }))
		}
		if err := checkUnique(ctx, rows, index, 0); err != nil {
			return err
		}
	}
	return nil
}

// buildTree sorts the rows of the main tree into files, as many at a time as a load would hold.
func (c *change) buildTree(ctx context.Context, l treeLayout, rows read.Tree) error {
	t, limits := c.table, c.table.chunkLimits()
	unkeyed := part.NewShape(c.def, nil, func(id uint32) bool { return l.shape.Position(id) >= 0 })
	batch, sorted := part.NewRows(unkeyed), read.Tree{Shape: l.shape, Tags: rows.Tags, Through: math.MaxInt64}
	flush := func(last bool) error {
		if batch.Len() > 0 {
			chunk := memtable.Freeze(batch.As(l.shape, rows.Tags.Column))
			sorted.Parts = append(sorted.Parts, chunk)
			c.grow(chunk.Footprint())
			batch = part.NewRows(unkeyed)
		}
		if !last && !c.overflows() {
			return nil
		}
		files, err := t.writeNew(ctx, l.id, sorted)
		c.files, sorted.Parts = append(c.files, files...), nil
		c.grow(-c.stagedBytes)
		return err
	}
	err := read.Each(ctx, rows, scan.Request{Columns: unkeyed.IDs(), Order: scan.WriteOrder}, func(found *scan.Batch) error {
		found.Cols[part.TimeAt].Nulls = nil
		if batch.Append(found.Cols, 0, found.Len); batch.Len() < limits.Rows && batch.Size() < limits.Bytes {
			return nil
		}
		return flush(false)
	})
	if err != nil {
		return err
	}
	return flush(true)
}
