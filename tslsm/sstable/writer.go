package sstable

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/proto"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/storepb"
	"freshet/tslsm/encoding"
	"freshet/tslsm/part"
)

const (
	stripeRows  = 32 * part.BlockRows
	stripeBytes = 16 << 20
	// A longer value is kept out of the zone map, and its block is then never skipped.
	maxZoneBytes = 128
	// A file keeps a copy of each series' last row if that adds no more than one row in this many.
	rowsPerLast = 128
)

// Writer builds one SSTable from rows that come in order.
type Writer struct {
	file    vfs.File
	shape   *part.Shape
	encoder encoding.Encoder
	// pending is the bytes that follow those already written.
	pending []byte
	written int64

	stripe  part.Rows
	runs    []scan.Run
	footer  *storepb.Footer
	index   part.Index
	columns []columnWriter
	summary *summaryBuilder
	// lastRows lists the rows of the stripe that end a series.
	lastRows []uint32
}

type columnWriter struct {
	offsets, sizes  []int64
	lowest, highest *vector.Vector
	nulls           []int32
	// lasts has a value for each series that has ended, and latest the newest row's.
	lasts, latest *vector.Vector
}

// NewWriter starts an SSTable of about maxRows rows or fewer in an empty file. With a nil
// summarizer it has no summary nodes.
func NewWriter(file vfs.File, shape *part.Shape, summarizer scan.Summarizer, maxRows int) *Writer {
	w := &Writer{file: file, shape: shape, stripe: part.NewRows(shape), columns: make([]columnWriter, len(shape.Columns))}
	w.pending = binary.LittleEndian.AppendUint32([]byte(magic), version)
	w.footer = &storepb.Footer{MinTime: math.MaxInt64, MaxTime: math.MinInt64, MinSeq: math.MaxInt64}
	for at, column := range shape.Columns {
		t := column.ValueType()
		w.columns[at] = columnWriter{lowest: vector.New(t), highest: vector.New(t), lasts: vector.New(t), latest: vector.New(t)}
	}
	w.index.Firsts = vector.New(shape.Columns[shape.SortAt()].ValueType())
	if shape.Keyed() {
		w.index.Keys = part.NewBloom(maxRows)
		return w
	}
	w.index.Series = new(part.Directory)
	if summarizer != nil {
		w.summary = newSummaryBuilder(shape, summarizer)
	}
	return w
}

// Rows is the number of rows so far.
func (w *Writer) Rows() int { return int(w.footer.Rows) + w.stripe.Len() }

func (w *Writer) offset() uint64 { return uint64(w.written) + uint64(len(w.pending)) }

// Add appends a batch that has the shape's columns, with NULL times as they are stored, and
// with runs in the time layout.
func (w *Writer) Add(batch *scan.Batch) error {
	runs := batch.Runs
	for lo := 0; lo < batch.Len; {
		start := w.stripe.Len()
		hi := min(batch.Len, lo+part.BlockRows-start%part.BlockRows)
		for at, col := range w.stripe.Cols {
			if w.shape.Stores(at) {
				col.AppendRange(batch.Cols[at], lo, hi)
			}
		}
		for len(runs) > 0 {
			end := min(int(runs[0].End), hi)
			w.addRun(scan.Run{Series: runs[0].Series, End: uint32(start + end - lo)})
			if end == int(runs[0].End) {
				runs = runs[1:]
			}
			if end == hi {
				break
			}
		}
		lo = hi
		if rows := w.stripe.Len(); rows == stripeRows || rows%part.BlockRows == 0 && w.stripe.Size() >= stripeBytes {
			if err := w.writeStripe(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) addRun(run scan.Run) {
	if n := len(w.runs); n > 0 && w.runs[n-1].Series == run.Series {
		w.runs = w.runs[:n-1]
	}
	w.runs = append(w.runs, run)
}

func (w *Writer) writeStripe() error {
	w.describeStripe()
	if w.summary != nil {
		if err := w.summary.add(w.stripe, w.runs, w.footer.Rows); err != nil {
			return err
		}
	}
	for at, col := range w.stripe.Cols {
		for lo := 0; lo < col.Len; lo += part.BlockRows {
			values := col.Slice(lo, min(lo+part.BlockRows, col.Len))
			w.writeBlock(at, &values)
		}
	}
	w.footer.Rows += uint32(w.stripe.Len())
	w.stripe.Reset()
	w.runs = w.runs[:0]
	return w.flush()
}

func (w *Writer) describeStripe() {
	times, footer := w.stripe.Times(), w.footer
	earliest, latest := simd.MinMax(times)
	footer.MinTime, footer.MaxTime = min(footer.MinTime, earliest), max(footer.MaxTime, latest)
	oldest, newest := simd.MinMax(w.stripe.Seqs())
	footer.MinSeq, footer.MaxSeq = min(footer.MinSeq, uint64(oldest)), max(footer.MaxSeq, uint64(newest))
	if w.shape.Keyed() {
		w.index.Keys.Add(w.stripe.Cols[part.KeyAt])
		return
	}
	w.keepLasts()
	start := uint32(0)
	for _, run := range w.runs {
		w.index.Series.Add(run.Series, footer.Rows+run.End, times[start], times[run.End-1])
		start = run.End
	}
}

// keepLasts copies the last row of each series that ends before the stripe's last.
func (w *Writer) keepLasts() {
	ids := w.index.Series.IDs
	previousEnded := len(ids) > 0 && ids[len(ids)-1] != w.runs[0].Series
	w.lastRows = w.lastRows[:0]
	for _, run := range w.runs[:len(w.runs)-1] {
		w.lastRows = append(w.lastRows, run.End-1)
	}
	for at, col := range w.stripe.Cols {
		c := &w.columns[at]
		if !w.shape.Stores(at) || c.lasts == nil {
			continue
		}
		if len(ids) > stripeRows && len(ids)*rowsPerLast > int(w.footer.Rows) {
			c.lasts = nil
			continue
		}
		if previousEnded {
			c.lasts.AppendRange(c.latest, 0, 1)
		}
		c.lasts.AppendRows(col, w.lastRows)
		c.latest.Reset(col.Type)
		c.latest.AppendRange(col, col.Len-1, col.Len)
	}
}

func (w *Writer) writeBlock(at int, values *vector.Vector) {
	c, start := &w.columns[at], len(w.pending)
	if w.keepsBlocks(at) {
		c.offsets = append(c.offsets, int64(w.offset()))
		w.pending = appendChecksum(w.encoder.Append(w.pending, values), start)
		c.sizes = append(c.sizes, int64(len(w.pending)-start))
	}
	if at == w.shape.SortAt() {
		w.index.Firsts.AppendRange(values, 0, 1)
	}
	if at == part.TimeAt {
		part.FlagNullTimes(values, nil)
	}
	c.addZone(values)
}

func (c *columnWriter) addZone(values *vector.Vector) {
	nulls := int32(0)
	for _, null := range values.Nulls {
		if null {
			nulls++
		}
	}
	c.nulls = append(c.nulls, nulls)
	lo, hi := compare.Bounds(values, 0, values.Len)
	if lo < 0 || values.Type.Physical() == types.PhysBytes && max(len(values.Bytes(lo)), len(values.Bytes(hi))) > maxZoneBytes {
		c.lowest.AppendNulls(1)
		c.highest.AppendNulls(1)
		return
	}
	c.lowest.AppendRange(values, lo, lo+1)
	c.highest.AppendRange(values, hi, hi+1)
}

func (w *Writer) flush() error {
	_, err := w.file.WriteAt(w.pending, w.written)
	w.written += int64(len(w.pending))
	w.pending = w.pending[:0]
	return err
}

// Finish writes the rest of a file that has rows. The caller syncs it.
func (w *Writer) Finish() error {
	if w.stripe.Len() > 0 {
		if err := w.writeStripe(); err != nil {
			return err
		}
	}
	if err := w.writeSections(); err != nil {
		return err
	}
	start := len(w.pending)
	footer, err := proto.MarshalOptions{}.MarshalAppend(w.pending, w.footer)
	if err != nil {
		return err
	}
	w.pending = appendChecksum(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)-start)), start)
	return w.flush()
}

func (w *Writer) writeSections() (err error) {
	footer, directory := w.footer, w.index.Series
	footer.Firsts = w.section(w.index.Firsts)
	if w.shape.Keyed() {
		footer.Bloom = w.section(int64s([]uint64(w.index.Keys)))
	} else {
		footer.Series = w.section(int64s(directory.Hashed()))
		footer.Directory = w.section(int32s(directory.Ends), int64s(directory.First), int64s(directory.Last))
	}
	fields := make([][]*vector.Vector, len(w.columns))
	if w.summary != nil {
		if fields, err = w.writeNodes(); err != nil {
			return err
		}
	}
	for at, c := range w.columns {
		if !w.shape.Stores(at) {
			continue
		}
		stored := &storepb.StoredColumn{Id: w.shape.Columns[at].Id, Zones: w.section(c.lowest, c.highest, int32s(c.nulls))}
		if w.keepsBlocks(at) {
			stored.Blocks = w.section(int64s(c.offsets), int64s(c.sizes))
		}
		if len(fields[at]) > 0 {
			stored.Fields = w.section(fields[at]...)
		}
		if directory != nil && c.lasts != nil && len(directory.IDs)*rowsPerLast <= int(footer.Rows) {
			c.lasts.AppendRange(c.latest, 0, 1)
			stored.Lasts = w.section(c.lasts)
		}
		footer.Columns = append(footer.Columns, stored)
	}
	return nil
}
