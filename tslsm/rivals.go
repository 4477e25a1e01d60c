package tslsm

import (
	"bytes"
	"context"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/memtable"
	"freshet/tslsm/part"
	"freshet/tslsm/read"
)

// rivals finds rows that share a key. Both the check for duplicates and the settling of blind
// writes are a merge of the fresh rows with the older ones in key order.
type rivals struct {
	// rows is a tree in which the index's equal values lie side by side.
	rows  read.Tree
	index *catalogpb.Index
	// Rows up to known have no rivals among themselves.
	known uint64
	// version is a column to read along, or 0.
	version uint32
}

// bout is two rows with one key, of which the challenger was written later.
type bout struct {
	holder, challenger uint64
	// outranked says that the challenger's version is the lower.
	outranked bool
}

func (b bout) loser() uint64 {
	if b.outranked {
		return b.challenger
	}
	return b.holder
}

const (
	// A lookup costs about as much as merging this many rows.
	rowsPerLookup = 8
	maxLookups    = 4 << 20
)

// each reports the bouts of each key in write order. The holder of the next is whichever row of
// the last was not outranked.
func (r rivals) each(ctx context.Context, fight func(bout) error) error {
	if err := r.narrow(ctx); err != nil {
		return err
	}
	shape := r.rows.Shape
	request := scan.Request{Order: scan.SeriesOrder, Filters: r.notNull()}
	request.Columns = []uint32{catalogpb.SeqColumn, part.SeriesColumn, shape.Columns[shape.SortAt()].Id}
	if r.version != 0 {
		request.Columns = append(request.Columns, r.version)
	}
	// cols starts with the holder of the last key of the batch before.
	var cols, next []*vector.Vector
	return read.Each(ctx, r.rows, request, func(batch *scan.Batch) error {
		cols = read.AppendBatch(cols, batch)
		seqs, sameKey, holder := vector.Values[uint64](cols[0]), sameKeyOf(shape, cols[1], cols[2]), 0
		for row := 1; row < len(seqs); row++ {
			if !sameKey(holder, row) {
				holder = row
				continue
			}
			b := bout{holder: seqs[holder], challenger: seqs[row], outranked: r.version != 0 && lowerVersion(cols[3], row, holder)}
			if err := fight(b); err != nil {
				return err
			}
			if !b.outranked {
				holder = row
			}
		}
		for i, col := range cols {
			if i == len(next) {
				next = append(next, new(vector.Vector))
			}
			next[i].Reset(col.Type)
			next[i].AppendRange(col, holder, holder+1)
		}
		cols, next = next, cols
		return nil
	})
}

func sameKeyOf(shape *part.Shape, seriesIDs, order *vector.Vector) func(a, b int) bool {
	if shape.Keyed() {
		return func(a, b int) bool { return bytes.Equal(order.Bytes(a), order.Bytes(b)) }
	}
	series, times := vector.Values[uint32](seriesIDs), vector.Values[int64](order)
	return func(a, b int) bool { return times[a] == times[b] && series[a] == series[b] }
}

// lowerVersion ranks NULL below every value.
func lowerVersion(versions *vector.Vector, a, b int) bool {
	return compare.Direction{NullsFirst: true}.Rows(versions, a, versions, b) < 0
}

// notNull leaves out the keys with a NULL, which equal no other. Only a stored result has one in its
// primary key, and there NULLs are equal.
func (r rivals) notNull() (filters []scan.Filter) {
	for _, id := range r.index.Columns {
		if !r.index.Primary && !r.rows.Shape.Table.Column(id).NotNull {
			filters = append(filters, scan.Where(id, compare.IsNotNull, nil))
		}
	}
	return filters
}

// narrow puts, in place of the parts that have only known rows, just those of their rows that
// share a key with a fresh one. It leaves them be where merging them is the cheaper.
func (r *rivals) narrow(ctx context.Context) error {
	fresh, old := r.rows, r.rows
	fresh.Parts, fresh.After, old.Parts = nil, r.known, nil
	var freshSize, oldSize scan.Estimate
	for _, p := range r.rows.Parts {
		if info := p.Info(); info.MaxSeq > r.known {
			fresh.Parts, freshSize = append(fresh.Parts, p), freshSize.Plus(info.Estimate())
		}
	}
	keyed := r.rows.Shape.Keyed()
	for _, p := range r.rows.Parts {
		if info := p.Info(); info.MaxSeq <= r.known && (keyed || info.Times.Min <= freshSize.Times.Max && info.Times.Max >= freshSize.Times.Min) {
			old.Parts, oldSize = append(old.Parts, p), oldSize.Plus(info.Estimate())
		}
	}
	if !keyed {
		r.rows.Times, fresh.Times = &freshSize.Times, &oldSize.Times
	}
	if freshSize.Rows > min(oldSize.Rows/rowsPerLookup, maxLookups) {
		r.rows.Parts = slices.Concat(fresh.Parts, old.Parts)
		return nil
	}
	r.rows.Parts = fresh.Parts
	places, err := collect(ctx, fresh, scan.Request{Columns: placeColumns(fresh.Shape)})
	if places == nil || err != nil {
		return err
	}
	old.Points = read.PointsOf(places...)
	shape := part.NewShape(old.Shape.Table, old.Shape.Key, func(id uint32) bool { return id == r.version || slices.Contains(r.index.Columns, id) })
	matches, err := collect(ctx, old, scan.Request{Columns: shape.IDs()})
	if matches == nil || err != nil {
		return err
	}
	matches[part.TimeAt].Nulls = nil
	written, order := part.NewRows(shape), vector.Iota(nil, 0, matches[0].Len)
	new(compare.Sorter).Sort(order, matches[part.SeqAt:][:1], nil)
	for at, col := range written.Cols {
		col.AppendRows(matches[at], order)
	}
	r.rows.Parts = append(r.rows.Parts, memtable.Freeze(written))
	return nil
}

// placeColumns is the columns that give a row's place in a shape's order.
func placeColumns(shape *part.Shape) []uint32 {
	if shape.Keyed() {
		return []uint32{part.KeyColumn}
	}
	return []uint32{part.SeriesColumn, shape.Table.TimeColumn}
}

// collect returns a request's rows as flat columns, or nil if there are none.
func collect(ctx context.Context, rows read.Tree, request scan.Request) (cols []*vector.Vector, err error) {
	err = read.Each(ctx, rows, request, func(batch *scan.Batch) error {
		cols = read.AppendBatch(cols, batch)
		return nil
	})
	return cols, err
}
