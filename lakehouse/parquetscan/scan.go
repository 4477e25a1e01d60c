package parquetscan

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Input is one file of a scan.
type Input struct {
	File *File
	// Deleted, unless nil, lists the positions to leave out, ascending. It is called once at most.
	Deleted func() ([]int64, error)
	// FirstSeq is added to a row's position to give its _seq.
	FirstSeq int64
	// Fills has, by column id, the one row that stands for a field which the file lacks. Any other is NULL.
	Fills map[uint32]*vector.Vector
}

const (
	morselRows = 128 << 10
	// blockRows is the unit of scan.Counters.
	blockRows = 1024
	// footersAtOnce hides the time that a remote store takes to answer.
	footersAtOnce = 16
)

type fileScan struct {
	ctx     context.Context
	fields  map[uint32]Field
	request scan.Request
	// filtered is the column of each filter.
	filtered []uint32
	morsels  []morsel
	rows     int64
	read     atomic.Int64
}

// morsel is rows of one row group, which statistics may yet rule out.
type morsel struct {
	span
	input *Input
	group int
}

// Scan reads files in AnyOrder, with no series and no summaries. fields is by column id, and needs
// no entry for _seq.
func Scan(ctx context.Context, inputs []Input, fields map[uint32]Field, request scan.Request) (scan.Scan, error) {
	if request.Order != scan.AnyOrder || request.After != 0 || request.Deleted {
		return nil, sqlerr.Unsupported("reading Parquet files in an order, or for their changes,")
	}
	s := &fileScan{ctx: ctx, fields: fields, request: request}
	for _, filter := range request.Filters {
		s.filtered = append(s.filtered, filter.Column)
	}
	starts := make([][]int64, len(inputs))
	opening, openCtx := errgroup.WithContext(ctx)
	opening.SetLimit(footersAtOnce)
	for i, input := range inputs {
		opening.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			footer, err := input.File.footer(openCtx)
			if err == nil {
				starts[i] = footer.starts
			}
			return err
		})
	}
	if err := opening.Wait(); err != nil {
		return nil, err
	}
	for i, input := range inputs {
		if input.Deleted != nil {
			input.Deleted = sync.OnceValues(input.Deleted)
		}
		for group, end := range starts[i][1:] {
			for lo := starts[i][group]; lo < end; lo += morselRows {
				s.morsels = append(s.morsels, morsel{span{lo, min(lo+morselRows, end)}, &input, group})
			}
			s.rows += end - starts[i][group]
		}
	}
	return s, nil
}

func (s *fileScan) Morsels() int               { return len(s.morsels) }
func (s *fileScan) Tags(uint32) *vector.Vector { return nil }
func (s *fileScan) Close()                     {}

func (s *fileScan) Counters() scan.Counters {
	read := (s.read.Load() + blockRows - 1) / blockRows
	return scan.Counters{Read: read, Skipped: (s.rows+blockRows-1)/blockRows - read}
}

func (s *fileScan) NewReader() scan.Reader {
	r := &reader{fileScan: s, buffers: make([]vector.Vector, len(s.request.Columns))}
	r.out.Cols = make([]*vector.Vector, len(r.buffers))
	return r
}

type reader struct {
	*fileScan
	input *Input
	// columns has those of the input that were opened, with nil for one that it lacks.
	columns map[uint32]*Column
	spans   []span
	deleted []int64
	err     error

	sel     []uint32
	views   []*vector.Vector
	scratch vector.Vector
	buffers []vector.Vector
	out     scan.Batch
}

func (r *reader) OpenSeries(uint32, scan.TimeRange, scan.Edge) {
	panic(sqlerr.New(sqlerr.Internal, "a scan of Parquet files cannot open a series"))
}

func (r *reader) Open(at int) { r.err = r.open(r.morsels[at]) }

func (r *reader) open(m morsel) (err error) {
	if r.input != m.input {
		r.input, r.columns = m.input, map[uint32]*Column{}
	}
	r.spans, r.deleted = []span{m.span}, nil
	for _, filter := range r.request.Filters {
		column, err := r.column(filter.Column)
		if column != nil && len(r.spans) > 0 {
			r.spans, err = column.narrow(r.spans, m.group, filter.Predicate)
		}
		if err != nil {
			return err
		}
	}
	if len(r.spans) > 0 && r.input.Deleted != nil {
		r.deleted, err = r.input.Deleted()
	}
	return err
}

func (r *reader) column(id uint32) (column *Column, err error) {
	column, opened := r.columns[id]
	if opened || id == catalogpb.SeqColumn {
		return column, nil
	}
	if column, err = r.input.File.Column(r.ctx, r.fields[id]); err == nil {
		r.columns[id] = column
	}
	return column, err
}

func (r *reader) Next() (*scan.Batch, error) {
	for r.err == nil && len(r.spans) > 0 {
		if r.ctx.Err() != nil {
			return nil, context.Cause(r.ctx)
		}
		var rows span
		if rows, r.err = r.nextRows(); r.err != nil {
			break
		}
		if r.spans[0].lo = rows.hi; rows.hi == r.spans[0].hi {
			r.spans = r.spans[1:]
		}
		if r.read.Add(rows.hi - rows.lo); len(r.sel) > 0 {
			return r.batch(rows)
		}
	}
	return nil, r.err
}

// nextRows returns a batch's worth of the first span, and sets sel to those of them that count. It
// measures the requested columns only if any do, since that decodes their pages.
func (r *reader) nextRows() (rows span, err error) {
	rows = span{r.spans[0].lo, min(r.spans[0].hi, r.spans[0].lo+vector.BatchRows)}
	if rows, err = r.fit(r.filtered, rows); err != nil {
		return rows, err
	}
	if err := r.selectRows(rows); err != nil || len(r.sel) == 0 {
		return rows, err
	}
	rows, err = r.fit(r.request.Columns, rows)
	kept, _ := slices.BinarySearch(r.sel, uint32(rows.hi-rows.lo))
	r.sel = r.sel[:kept]
	return rows, err
}

// fit ends some rows where the values of some columns fill a batch, or a page of text ends.
func (r *reader) fit(ids []uint32, rows span) (span, error) {
	views := r.views[:0]
	for _, id := range ids {
		column, err := r.column(id)
		if err != nil {
			return rows, err
		}
		if column == nil {
			continue
		}
		view := vector.Vector{Type: column.as}
		if column.as.Width() == 0 {
			if view, err = column.View(rows.lo, rows.hi); err != nil {
				return rows, err
			}
			rows.hi = rows.lo + int64(view.Len)
		}
		views = append(views, &view)
	}
	end, _ := vector.Fit(views, 0, int(rows.hi-rows.lo), vector.BatchBytes)
	r.views = views
	return span{rows.lo, rows.lo + int64(end)}, nil
}

// selectRows sets sel to the rows that are not deleted and pass the filters.
func (r *reader) selectRows(rows span) error {
	r.sel = vector.Iota(r.sel, 0, int(rows.hi-rows.lo))
	if next, _ := slices.BinarySearch(r.deleted, rows.lo); next < len(r.deleted) && r.deleted[next] < rows.hi {
		r.sel = slices.DeleteFunc(r.sel, func(row uint32) bool {
			_, gone := slices.BinarySearch(r.deleted[next:], rows.lo+int64(row))
			return gone
		})
	}
	for _, filter := range r.request.Filters {
		if len(r.sel) == 0 {
			break
		}
		if err := r.load(&r.scratch, filter.Column, rows); err != nil {
			return err
		}
		r.sel = filter.Select(&r.scratch, r.sel, r.sel)
	}
	return nil
}

// load sets dst to a column's values, flat.
func (r *reader) load(dst *vector.Vector, id uint32, rows span) error {
	n := int(rows.hi - rows.lo)
	if id == catalogpb.SeqColumn {
		dst.Reset(types.Int64)
		for i := range int64(n) {
			vector.Append(dst, r.input.FirstSeq+rows.lo+i)
		}
		return nil
	}
	dst.Reuse(r.fields[id].Type)
	column, err := r.column(id)
	switch fill := r.input.Fills[id]; {
	case column != nil:
		return column.Append(dst, rows.lo, rows.hi)
	case fill == nil:
		dst.AppendNulls(n)
	default:
		repeated := fill.Repeat(0, n)
		dst.AppendRange(&repeated, 0, n)
	}
	return err
}

func (r *reader) batch(rows span) (*scan.Batch, error) {
	r.out.Len = len(r.sel)
	all := int64(len(r.sel)) == rows.hi-rows.lo
	for i, id := range r.request.Columns {
		r.out.Cols[i] = &r.buffers[i]
		loaded := &r.scratch
		if all {
			loaded = &r.buffers[i]
		}
		if err := r.load(loaded, id, rows); err != nil {
			return nil, err
		}
		if !all {
			r.buffers[i].Reset(loaded.Type)
			r.buffers[i].AppendRows(loaded, r.sel)
		}
	}
	return &r.out, nil
}
