package read

import (
	"slices"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/tslsm/part"
	"freshet/tslsm/series"
)

// fresh is a scan whose batches are already made. It has one morsel, and is its own reader.
type fresh struct {
	tags    *series.Tags
	batches []*scan.Batch
	next    int
	blocks  int64
}

// AsWritten scans rows that have not been sorted, in write order. They stand in for the tree's
// parts, and have its shape. It copies what the request keeps, so they may be let go at once.
func AsWritten(tree Tree, written []part.Rows, request scan.Request) scan.Scan {
	f := &fresh{tags: tree.Tags}
	masked := &source{cuts: tree.Hidden.Cuts}
	var sel []uint32
	for _, all := range written {
		f.blocks += int64(part.Blocks(all.Len()))
		for lo, hi := 0, 0; lo < all.Len(); lo = hi {
			hi, _ = vector.Fit(all.Cols, lo, min(lo+vector.BatchRows, all.Len()), vector.BatchBytes)
			rows := all.Slice(lo, hi)
			seqs := vector.Cast[uint64](rows.Seqs())
			sel = vector.Iota(sel, 0, len(seqs))
			covers := func(cut scan.Cut) bool { return seqs[0] <= cut.Seq }
			if !tree.allCount(seqs[0], seqs[len(seqs)-1]) || slices.ContainsFunc(masked.cuts, covers) {
				sel = tree.appendCounting(sel[:0], masked, 0, seqs, rows.Times())
			}
			for _, filter := range request.Filters {
				if len(sel) > 0 {
					sel = filter.Select(rows.Column(filter.Column, f.Tags), sel, sel)
				}
			}
			if len(sel) > 0 {
				f.add(rows, sel, request.Columns)
			}
		}
	}
	return f
}

// add joins the selected rows to the last batch, if that has room.
func (f *fresh) add(rows part.Rows, sel, columns []uint32) {
	if n := len(f.batches); n == 0 || f.batches[n-1].Len+len(sel) > vector.BatchRows || (part.Rows{Cols: f.batches[n-1].Cols}).Size() >= vector.BatchBytes/2 {
		f.batches = append(f.batches, &scan.Batch{Batch: vector.Batch{Cols: make([]*vector.Vector, len(columns))}})
	}
	batch := f.batches[len(f.batches)-1]
	for i, id := range columns {
		values := rows.Column(id, f.Tags)
		if batch.Len == 0 {
			batch.Cols[i] = vector.New(values.Type)
			batch.Cols[i].Dict = values.Dict
		}
		if into := batch.Cols[i]; values.Dict == nil {
			into.AppendRows(values, sel)
		} else {
			into.Len += len(sel)
			into.Codes = slices.Grow(into.Codes, len(sel))[:into.Len]
			vector.Gather(into.Codes[batch.Len:], values.Codes, sel)
		}
	}
	batch.Len += len(sel)
}

func (f *fresh) Morsels() int                      { return min(len(f.batches), 1) }
func (f *fresh) Tags(column uint32) *vector.Vector { return f.tags.Column(column) }
func (f *fresh) NewReader() scan.Reader            { return &fresh{batches: f.batches} }
func (f *fresh) Counters() scan.Counters           { return scan.Counters{Read: f.blocks} }
func (f *fresh) Close()                            {}
func (f *fresh) Open(int)                          { f.next = 0 }

func (f *fresh) OpenSeries(uint32, scan.TimeRange, scan.Edge) {
	panic(sqlerr.New(sqlerr.Internal, "a scan in write order cannot open a series"))
}

func (f *fresh) Next() (*scan.Batch, error) {
	if f.next == len(f.batches) {
		return nil, nil
	}
	f.next++
	return f.batches[f.next-1], nil
}
