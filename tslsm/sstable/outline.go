package sstable

import (
	"context"
	"slices"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
)

// An outline is an SSTable whose blocks lie in a file of the lake. It has the sections, and a list
// of stretches that picks that file's rows and puts them in the order of series ids. So it is read,
// pruned and summarized like any other, and only the values of rows are fetched.

// minOutlineNodeRows keeps an outline a small fraction of the SSTable that it stands in for.
const minOutlineNodeRows = 2048

// Stretch is the rows [Lo, Hi) of a lake's file, all of one series.
type Stretch struct {
	Series uint32
	Lo, Hi int64
}

// stretches maps an outline's rows to the lake's: those from one end up to the next lie from the
// matching start on.
type stretches struct {
	ends   []uint32
	starts []int64
}

func mapStretches(list []Stretch) *stretches {
	m, rows := new(stretches), uint32(0)
	for i, s := range list {
		if rows += uint32(s.Hi - s.Lo); i > 0 && list[i-1].Hi == s.Lo {
			m.ends[len(m.ends)-1] = rows
		} else {
			m.ends, m.starts = append(m.ends, rows), append(m.starts, s.Lo)
		}
	}
	return m
}

// lakeColumn reads a column of an outline from the lake.
type lakeColumn struct {
	*stretches
	from   scan.LakeColumn
	isTime bool
}

// view returns one or more of the rows [lo, hi), from lo on.
func (c *lakeColumn) view(lo, hi uint32) (vector.Vector, error) {
	at, _ := slices.BinarySearch(c.ends, lo+1)
	first := c.starts[at] + int64(lo)
	if at > 0 {
		first -= int64(c.ends[at-1])
	}
	return c.from.View(first, first+int64(min(hi, c.ends[at])-lo))
}

// read sets dst to rows [lo, hi), as they are stored.
func (c *lakeColumn) read(dst *vector.Vector, lo, hi uint32) error {
	for dst.Reuse(dst.Type); lo < hi; {
		view, err := c.view(lo, hi)
		if err != nil {
			return err
		}
		dst.AppendRange(&view, 0, view.Len)
		lo += uint32(view.Len)
	}
	if c.isTime {
		for row, null := range dst.Nulls {
			if null {
				vector.Values[int64](dst)[row] = scan.NullTime
			}
		}
		dst.Nulls = dst.Nulls[:0]
	}
	return nil
}

// Outline returns where the file's blocks lie, or nil if it holds them itself.
func (f *File) Outline() *storepb.Outline { return f.footer.Outline }

// lakeWindows implements part.Column for an outline.
type lakeWindows struct {
	ctx    context.Context
	file   *File
	column *catalogpb.Column
	source *lakeColumn
	values vector.Vector
}

func (c *lakeWindows) Window(row uint32) (_ *vector.Vector, err error) {
	if c.source == nil {
		if c.source, err = c.open(); err != nil {
			return nil, err
		}
		c.values.Type = c.column.ValueType()
	}
	info := &c.file.info
	block := info.BlockOf(row)
	return &c.values, c.source.read(&c.values, info.Start(block), info.Start(block+1))
}

func (c *lakeWindows) open() (*lakeColumn, error) {
	outline := c.file.Outline()
	mapped, err := cached(c.file, outline.Stretches, func(cols []*vector.Vector) (*stretches, error) {
		return &stretches{vector.Values[uint32](cols[0]), vector.Values[int64](cols[1])}, nil
	})
	if err != nil {
		return nil, err
	}
	from, err := c.file.lake.Column(c.ctx, scan.LakeFile{Name: outline.Name, Size: outline.Size}, c.column)
	if err != nil {
		return nil, err
	}
	if from == nil {
		return nil, sqlerr.Damaged(outline.Name, outline.Size, "it has lost the column %q", c.column.Name)
	}
	return &lakeColumn{mapped, from, c.column.Id == outline.TimeColumn}, nil
}

// pageBytes is about a page of short values, which the lake's column holds on to.
const pageBytes = 64 << 10

// Footprint takes a page of long values to be as large as a block of them.
func (c *lakeWindows) Footprint() int64 {
	return c.values.Footprint() + max(c.values.Footprint(), pageBytes)
}

func (*lakeWindows) Close() {}

// Outlining is what an outline is made of.
type Outlining struct {
	// Shape has no column that the lake's file lacks. Sources lines up with its columns.
	Shape   *part.Shape
	Sources []scan.LakeColumn
	File    scan.LakeFile
	// Stretches ascends by series, and has the file's rows up to Through that are not deleted.
	Stretches []Stretch
	Through   uint64
	// Local lists the columns whose blocks are kept here all the same.
	Local []uint32
}

// AddOutline reads every value that an outline stands for, and so proves it readable. It takes the
// place of Add, and hands the rows' _seq to seen.
func (w *Writer) AddOutline(o Outlining, seen func(seqs []uint64) error) error {
	mapped := mapStretches(o.Stretches)
	w.footer.Outline = &storepb.Outline{
		Name: o.File.Name, Size: o.File.Size, Through: o.Through, TimeColumn: o.Shape.Table.TimeColumn, Local: o.Local,
		Stretches: w.section(int32s(mapped.ends), int64s(mapped.starts)),
	}
	if w.summary != nil {
		w.summary.minRows = minOutlineNodeRows
	}
	rows, total := part.NewRows(o.Shape), mapped.ends[len(mapped.ends)-1]
	batch, rest := &scan.Batch{Batch: vector.Batch{Cols: rows.Cols}}, slices.Clone(o.Stretches)
	for lo, hi := uint32(0), uint32(0); lo < total; lo = hi {
		// A batch ends with the first page that does, so that no value is copied before Add has measured it.
		hi = min(total, lo+vector.BatchRows)
		for at := part.TimeAt + 1; at < len(rows.Cols); at++ {
			view, err := (&lakeColumn{mapped, o.Sources[at], false}).view(lo, hi)
			if err != nil {
				return err
			}
			*rows.Cols[at], hi = view, lo+uint32(view.Len)
		}
		for _, at := range []int{part.SeqAt, part.TimeAt} {
			if err := (&lakeColumn{mapped, o.Sources[at], at == part.TimeAt}).read(rows.Cols[at], lo, hi); err != nil {
				return err
			}
		}
		if err := seen(vector.Cast[uint64](rows.Seqs())); err != nil {
			return err
		}
		rest = nextRuns(batch, rest, int(hi-lo))
		if err := w.Add(batch); err != nil {
			return err
		}
	}
	return nil
}

// nextRuns gives a batch the length and the runs of the first rows of some stretches, and returns
// what is left of those.
func nextRuns(batch *scan.Batch, rest []Stretch, rows int) []Stretch {
	batch.Len, batch.Runs = 0, batch.Runs[:0]
	for batch.Len < rows {
		n := min(int(rest[0].Hi-rest[0].Lo), rows-batch.Len)
		batch.Len += n
		batch.Runs = append(batch.Runs, scan.Run{Series: rest[0].Series, End: uint32(batch.Len)})
		if rest[0].Lo += int64(n); rest[0].Lo == rest[0].Hi {
			rest = rest[1:]
		}
	}
	return rest
}

// keepsBlocks reports whether the file being written holds the values of a column.
func (w *Writer) keepsBlocks(at int) bool {
	return w.footer.Outline == nil || slices.Contains(w.footer.Outline.Local, w.shape.Columns[at].Id)
}
