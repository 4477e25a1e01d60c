package read

import (
	"context"
	"errors"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm/part"
	"freshet/tslsm/series"
)

// A WriteOrder scan holds no more rows at once than these and its tree's MergeBytes allow, or else one.
const (
	windowRows = 256 << 10
	mostHeld   = 64 << 20
)

var errWindowFull = errors.New("the window's rows are too large")

// writeOrder has one morsel, and so is its own reader.
type writeOrder struct {
	ctx            context.Context
	acquire        func() (Tree, error)
	done           func()
	tags           *series.Tags
	after, through uint64
	columns        []uint32
	// inner asks for the columns, with series ids in place of tags, and then for _seq.
	inner    scan.Request
	counters scan.Counters

	// span is how many numbers the next window takes. It follows the size of the rows.
	span uint64
	// room is the bytes that it may hold.
	room int64
	// reached is the end of the window whose rows are in held; order is those still to return.
	reached uint64
	held    []*vector.Vector
	order   []uint32
	sorter  compare.Sorter
	buffers []vector.Vector
	out     scan.Batch
}

// InWriteOrder returns rows by _seq. No part is stored that way, so it scans a window of numbers
// at a time and sorts what it finds. It acquires the tree anew for each window, so that a reader
// who stalls keeps no memtable and no file alive. It calls done at Close, or if it fails.
func InWriteOrder(ctx context.Context, acquire func() (Tree, error), done func(), request scan.Request) (scan.Scan, error) {
	tree, err := acquire()
	if err != nil {
		done()
		return nil, err
	}
	defer tree.release()
	w := &writeOrder{ctx: ctx, acquire: acquire, done: done, tags: tree.Tags, after: tree.After, through: tree.Through, span: windowRows}
	w.room = min(mostHeld, tree.MergeBytes/2)
	w.columns, w.inner.Filters = request.Columns, request.Filters
	for _, id := range request.Columns {
		if tree.Shape.Table.IsSeries(id) {
			id = part.SeriesColumn
		}
		w.inner.Columns = append(w.inner.Columns, id)
	}
	w.inner.Columns = append(w.inner.Columns, catalogpb.SeqColumn)
	w.buffers, w.out.Cols = make([]vector.Vector, len(w.columns)), make([]*vector.Vector, len(w.columns))
	return w, nil
}

func (w *writeOrder) Morsels() int                      { return 1 }
func (w *writeOrder) Tags(column uint32) *vector.Vector { return w.tags.Column(column) }
func (w *writeOrder) NewReader() scan.Reader            { return w }
func (w *writeOrder) Counters() scan.Counters           { return w.counters }
func (w *writeOrder) Close()                            { w.done() }
func (w *writeOrder) Open(int)                          { w.reached, w.order = w.after, nil }

func (w *writeOrder) OpenSeries(uint32, scan.TimeRange, scan.Edge) {
	panic(sqlerr.New(sqlerr.Internal, "a scan in write order cannot open a series"))
}

func (w *writeOrder) Next() (*scan.Batch, error) {
	for len(w.order) == 0 {
		if w.reached >= w.through {
			return nil, nil
		}
		if err := w.readWindow(); err != nil {
			return nil, err
		}
	}
	rows := vector.FitRows(w.held, w.order[:min(len(w.order), vector.BatchRows)], vector.BatchBytes)
	w.order, w.out.Len = w.order[len(rows):], len(rows)
	for i, id := range w.columns {
		values := &w.buffers[i]
		values.Reuse(w.held[i].Type)
		values.AppendRows(w.held[i], rows)
		if id != w.inner.Columns[i] {
			view := tagged(w.Tags(id), vector.Values[uint32](values))
			values = &view
		}
		w.out.Cols[i] = values
	}
	return &w.out, nil
}

func (w *writeOrder) readWindow() error {
	window, err := w.acquire()
	if err != nil {
		return err
	}
	window.After = w.reached
	rows, next := 0, window.Through
	for _, p := range window.Parts {
		if info := p.Info(); window.mayCount(info.MinSeq, info.MaxSeq) {
			rows, next = rows+info.Rows, min(next, max(info.MinSeq-1, window.After))
		}
	}
	if uint64(rows) > w.span {
		window.Through = min(window.Through, next+w.span)
	}
	s, err := Open(w.ctx, window, w.inner)
	if err != nil {
		return err
	}
	defer s.Close()
	for _, col := range w.held {
		col.Reuse(col.Type)
	}
	err = scan.Each(s, func(batch *scan.Batch) error {
		if w.held = AppendBatch(w.held, batch); w.heldBytes() > w.room && w.held[0].Len > 1 {
			return errWindowFull
		}
		return nil
	})
	w.counters.Read += s.Counters().Read
	if errors.Is(err, errWindowFull) {
		// Next reads from the same place again, with half as many numbers as there were rows.
		w.span = uint64(w.held[0].Len) / 2
		return nil
	}
	if w.reached = window.Through; err != nil || w.held == nil {
		return err
	}
	if w.heldBytes() < w.room/4 {
		w.span = min(2*w.span, windowRows)
	}
	seqs := w.held[len(w.columns):]
	w.order = vector.Iota(nil, 0, seqs[0].Len)
	if !slices.IsSorted(vector.Values[int64](seqs[0])) {
		w.sorter.Sort(w.order, seqs, nil)
	}
	return nil
}

func (w *writeOrder) heldBytes() int64 { return part.Rows{Cols: w.held}.Size() }

// AppendBatch adds a batch to flat columns, which it makes if they are nil.
func AppendBatch(cols []*vector.Vector, batch *scan.Batch) []*vector.Vector {
	all := vector.Batch{Cols: cols}
	all.AppendRange(batch.Cols, 0, batch.Len)
	return all.Cols
}
