package sstable

import (
	"encoding/binary"
	"math"

	"freshet/internal/scan"
	"freshet/internal/simd"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/proto/storepb"
	"freshet/tslsm/encoding"
	"freshet/tslsm/part"
)

const (
	// A stripe ends with the block that takes it to either size.
	stripeRows  = 32 * part.BlockRows
	stripeBytes = 4 * part.BlockBytes
)

// Options say how to write an SSTable.
type Options struct {
	// Summarizer, unless nil, gives it summary nodes.
	Summarizer scan.Summarizer
	// MaxRows is about the most rows that it will have, and Series the series to make room for.
	MaxRows, Series int
	// BlockBytes is part.BlockBytes or less.
	BlockBytes int
}

// Writer builds one SSTable from rows that come in order.
type Writer struct {
	file       vfs.File
	shape      *part.Shape
	blockBytes int
	encoder    encoding.Encoder
	// pending is the bytes that follow those already written.
	pending []byte
	written int64

	stripe part.Rows
	runs   []scan.Run
	// borders has the first row of each of the stripe's blocks. The last is open, and has openBytes.
	borders   []int
	openBytes int

	footer  *storepb.Footer
	index   part.Index
	columns []columnIndex
	summary *summaryBuilder
	lasts   *lastsBuilder
}

// NewWriter starts an SSTable in an empty file.
func NewWriter(file vfs.File, shape *part.Shape, options Options) *Writer {
	w := &Writer{file: file, shape: shape, blockBytes: options.BlockBytes, stripe: part.NewRows(shape), borders: []int{0}}
	w.pending = binary.LittleEndian.AppendUint32([]byte(magic), version)
	w.footer = &storepb.Footer{MinTime: math.MaxInt64, MaxTime: math.MinInt64, MinSeq: math.MaxInt64, BlockStarts: []uint32{0}}
	for _, column := range shape.Columns {
		w.columns = append(w.columns, columnIndex{lowest: vector.New(column.ValueType()), highest: vector.New(column.ValueType())})
	}
	w.index.Firsts = vector.New(shape.Columns[shape.SortAt()].ValueType())
	if options.Summarizer != nil {
		w.summary = newSummaryBuilder(shape, options.Summarizer)
	}
	if shape.Keyed() {
		w.index.Keys = part.NewBloom(options.MaxRows)
		return w
	}
	w.index.Series, w.lasts = part.NewDirectory(options.Series), newLastsBuilder(shape)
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
		room := w.blockBytes - w.openBytes
		hi, bytes := vector.Fit(batch.Cols, lo, min(batch.Len, lo+part.BlockRows-w.openRows()), room)
		fits := bytes <= room
		if fits || w.openRows() == 0 {
			runs, lo = w.addRows(batch.Cols, runs, lo, hi), hi
			w.openBytes += bytes
		}
		if !fits || w.openRows() == part.BlockRows {
			if err := w.endBlock(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) openRows() int { return w.stripe.Len() - w.borders[len(w.borders)-1] }

// addRows takes rows [lo, hi) of a batch, and returns the runs that go on after them.
func (w *Writer) addRows(cols []*vector.Vector, runs []scan.Run, lo, hi int) []scan.Run {
	start := w.stripe.Len()
	for at, col := range w.stripe.Cols {
		if w.shape.Stores(at) {
			col.AppendRange(cols[at], lo, hi)
		}
	}
	for end := lo; len(runs) > 0 && end < hi; {
		end = min(int(runs[0].End), hi)
		w.addRun(scan.Run{Series: runs[0].Series, End: uint32(start + end - lo)})
		if end == int(runs[0].End) {
			runs = runs[1:]
		}
	}
	return runs
}

func (w *Writer) endBlock() error {
	w.footer.BlockStarts = append(w.footer.BlockStarts, uint32(w.Rows()))
	w.footer.Bytes += int64(w.openBytes)
	w.borders, w.openBytes = append(w.borders, w.stripe.Len()), 0
	if w.stripe.Len() < stripeRows && w.stripe.Size() < stripeBytes {
		return nil
	}
	return w.writeStripe()
}

func (w *Writer) addRun(run scan.Run) {
	if n := len(w.runs); n > 0 && w.runs[n-1].Series == run.Series {
		w.runs = w.runs[:n-1]
	}
	w.runs = append(w.runs, run)
}

// writeStripe needs the last block ended.
func (w *Writer) writeStripe() error {
	if w.stripe.Len() == 0 {
		return nil
	}
	if w.describeStripe(); w.summary != nil {
		w.summary.begin(w.stripe, w.runs, w.footer.Rows)
	}
	for at, col := range w.stripe.Cols {
		for i := 1; i < len(w.borders) && w.shape.Stores(at); i++ {
			values := col.Slice(w.borders[i-1], w.borders[i])
			w.writeBlock(at, &values)
		}
		if w.summary == nil {
			continue
		}
		// A column is summarized while encoding has left it in the cache.
		if w.columns[at].longest > maxNodeText {
			w.summary.fields[at] = nil
		} else if err := w.summary.add(at, col); err != nil {
			return err
		}
	}
	w.footer.Rows += uint32(w.stripe.Len())
	w.stripe.Reset()
	w.runs, w.borders = w.runs[:0], w.borders[:1]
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
	if w.lasts != nil && !w.lasts.add(w.stripe, w.runs, w.index.Series.IDs, int(footer.Rows)) {
		w.lasts = nil
	}
	start := uint32(0)
	for _, run := range w.runs {
		w.index.Series.Add(run.Series, footer.Rows+run.End, times[start], times[run.End-1])
		start = run.End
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
	c.describe(values)
}

func (w *Writer) flush() error {
	_, err := w.file.WriteAt(w.pending, w.written)
	w.written += int64(len(w.pending))
	w.pending = w.pending[:0]
	return err
}

// Finish writes the rest of a file that has rows. The caller syncs it.
func (w *Writer) Finish() error {
	if w.openRows() > 0 {
		if err := w.endBlock(); err != nil {
			return err
		}
	}
	if err := w.writeStripe(); err != nil {
		return err
	}
	if err := w.writeSections(); err != nil {
		return err
	}
	// No block has more than BlockRows, so the last starts this far on only if none has fewer.
	if starts, last := w.footer.BlockStarts, len(w.footer.BlockStarts)-2; int(starts[last]) == last*part.BlockRows {
		w.footer.BlockStarts = nil
	}
	var err error
	if w.pending, err = appendFooter(w.pending, w.footer); err != nil {
		return err
	}
	return w.flush()
}

func (w *Writer) writeSections() error {
	footer, directory := w.footer, w.index.Series
	footer.Firsts = w.section(w.index.Firsts)
	if w.shape.Keyed() {
		footer.Bloom = w.section(int64s([]uint64(w.index.Keys)))
	} else {
		footer.Series = w.section(int64s(directory.Hashed()))
		footer.Directory = w.section(int32s(directory.Ends), int64s(directory.First), int64s(directory.Last))
	}
	var nodes []scan.Span
	if w.summary != nil {
		nodes = w.writeNodes()
	}
	lasts := w.lasts.finish(int(footer.Rows))
	for at := range w.columns {
		if w.shape.Stores(at) {
			if err := w.writeColumnSections(at, nodes, lasts); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) writeColumnSections(at int, nodes []scan.Span, lasts []*vector.Vector) error {
	c := &w.columns[at]
	stored := &storepb.StoredColumn{Id: w.shape.Columns[at].Id, Zones: w.section(c.lowest, c.highest, int32s(c.nulls))}
	if w.keepsBlocks(at) {
		stored.Blocks = w.section(int64s(c.offsets), int64s(c.sizes))
	}
	if c.longest > ShortText {
		stored.Lengths = w.section(int32s(c.lengths.Total), int32s(c.lengths.Longest))
	}
	if w.summary != nil {
		if err := w.writeSummaries(stored, at, nodes); err != nil {
			return err
		}
	}
	if lasts != nil {
		stored.Lasts = w.section(lasts[at])
	}
	if w.footer.Columns = append(w.footer.Columns, stored); len(w.pending) < stripeBytes {
		return nil
	}
	return w.flush()
}
