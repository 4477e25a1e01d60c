package sstable

import (
	"cmp"
	"math"
	"sort"

	"freshet/internal/calendar"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
)

// levelSeconds is the span of time under a node at each level: a minute, an hour, a day and 32
// days. Each divides the next, so nodes nest.
var levelSeconds = [...]int64{60, 3600, 86400, 32 * 86400}

// minNodeRows keeps nodes from weighing more than the reading that they save.
const minNodeRows = 256

// A node holds whole values, so a column with a longer one is not summarized.
const maxNodeText = 1 << 10

// summaryBuilder builds the time-partitioning tree, reading each row once. It summarizes atoms:
// stretches of rows that no node's border will cross. Each node is then a merge of atoms, and the
// total is a merge of all atoms and the gaps between them.
type summaryBuilder struct {
	shape      *part.Shape
	summarizer scan.Summarizer
	widths     [len(levelSeconds)]int64
	minRows    int
	atoms      []atom
	// fields has, for each column, the fields of each atom, and gapFields those of each gap.
	fields, gapFields [][]*vector.Vector

	// The stripe being cut: its times, its first row in the file, its atoms and their gaps.
	times       []int64
	base        uint32
	spans, gaps []scan.Span
}

type atom struct {
	series, lo, hi uint32
	first, last    int64
}

func newSummaryBuilder(shape *part.Shape, summarizer scan.Summarizer) *summaryBuilder {
	b := &summaryBuilder{shape: shape, summarizer: summarizer, minRows: minNodeRows}
	for level, seconds := range levelSeconds {
		b.widths[level] = seconds * shape.Columns[part.TimeAt].ValueType().TicksPerSecond()
	}
	b.fields, b.gapFields = make([][]*vector.Vector, len(shape.Columns)), make([][]*vector.Vector, len(shape.Columns))
	for at := range b.fields {
		if shape.Stores(at) && (at != part.KeyAt || !shape.Keyed()) {
			b.fields[at], b.gapFields[at] = b.newFields(at), b.newFields(at)
		}
	}
	return b
}

func (b *summaryBuilder) newFields(at int) []*vector.Vector {
	return vector.NewBatch(b.summarizer.Fields(b.shape.Columns[at])).Cols
}

// begin cuts a stripe into atoms.
func (b *summaryBuilder) begin(stripe part.Rows, runs []scan.Run, base uint32) {
	b.times, b.base, b.spans = stripe.Times(), base, b.spans[:0]
	lo := 0
	for _, run := range runs {
		hi := int(run.End)
		if b.mayBeNode(lo, hi) {
			b.cut(run.Series, len(b.widths)-1, lo, b.through(lo, hi, scan.NullTime-1))
		}
		lo = hi
	}
	b.gaps = gapsBetween(b.spans, uint32(stripe.Len()))
}

// add summarizes one of that stripe's columns.
func (b *summaryBuilder) add(at int, values *vector.Vector) error {
	if len(b.fields[at]) == 0 {
		return nil
	}
	column := b.shape.Columns[at]
	return cmp.Or(b.summarizer.Summarize(column, b.fields[at], values, b.spans), b.summarizer.Summarize(column, b.gapFields[at], values, b.gaps))
}

func gapsBetween(spans []scan.Span, rows uint32) (gaps []scan.Span) {
	lo := uint32(0)
	for _, span := range append(spans, scan.Span{Lo: rows}) {
		if lo < span.Lo {
			gaps = append(gaps, scan.Span{Lo: lo, Hi: span.Lo})
		}
		lo = span.Hi
	}
	return gaps
}

// mayBeNode holds for enough rows, and for those that may go on in a neighbouring stripe.
func (b *summaryBuilder) mayBeNode(lo, hi int) bool {
	return hi-lo >= b.minRows || lo == 0 || hi == len(b.times)
}

// through returns the end of the rows in [lo, hi) whose time is at most last.
func (b *summaryBuilder) through(lo, hi int, last int64) int {
	step := 8
	for lo+step < hi && b.times[lo+step] <= last {
		lo, step = lo+step, 2*step
	}
	return lo + sort.Search(min(step, hi-lo), func(i int) bool { return b.times[lo+i] > last })
}

// cut divides rows that share a bucket of the level above. Small buckets are lumped together.
func (b *summaryBuilder) cut(series uint32, level, lo, hi int) {
	if level < 0 {
		b.addAtom(series, lo, hi)
		return
	}
	width, top := b.widths[level], level == len(b.widths)-1
	loose := lo
	for lo < hi {
		rest := width - 1 - (b.times[lo]%width+width)%width
		end := b.through(lo, hi, min(b.times[lo], math.MaxInt64-rest)+rest)
		if b.mayBeNode(lo, end) {
			if !top {
				b.addAtom(series, loose, lo)
			}
			b.cut(series, level-1, lo, end)
			loose = end
		}
		lo = end
	}
	if !top {
		b.addAtom(series, loose, hi)
	}
}

func (b *summaryBuilder) addAtom(series uint32, lo, hi int) {
	if lo < hi {
		b.spans = append(b.spans, scan.Span{Lo: uint32(lo), Hi: uint32(hi)})
		b.atoms = append(b.atoms, atom{series, b.base + uint32(lo), b.base + uint32(hi), b.times[lo], b.times[hi-1]})
	}
}

// group returns the spans of atoms that make the nodes of a level. It leaves out a node that
// would repeat one below it; widest has, by first atom, the end of the widest node so far.
func (b *summaryBuilder) group(level int, widest []uint32) (spans []scan.Span) {
	width := b.widths[level]
	for lo := 0; lo < len(b.atoms); {
		first, hi := b.atoms[lo], lo
		bucket := calendar.Bucket(first.first, width)
		for row := first.lo; hi < len(b.atoms); hi++ {
			next := b.atoms[hi]
			if next.series != first.series || next.lo != row || calendar.Bucket(next.last, width) != bucket {
				break
			}
			row = next.hi
		}
		if hi > lo && int(b.atoms[hi-1].hi-first.lo) >= b.minRows && widest[lo] != uint32(hi) {
			spans, widest[lo] = append(spans, scan.Span{Lo: uint32(lo), Hi: uint32(hi)}), uint32(hi)
		}
		lo = max(hi, lo+1)
	}
	return spans
}

// writeNodes writes where the nodes lie, and returns the atoms of each.
func (w *Writer) writeNodes() (spans []scan.Span) {
	b := w.summary
	w.footer.SummaryVersion = b.summarizer.Version()
	levelNodes, widest := make([]uint32, len(b.widths)), make([]uint32, len(b.atoms))
	for level := range b.widths {
		nodes := b.group(level, widest)
		spans, levelNodes[level] = append(spans, nodes...), uint32(len(nodes))
	}
	if len(spans) == 0 {
		return nil
	}
	var nodes Nodes
	for _, span := range spans {
		first, last := b.atoms[span.Lo], b.atoms[span.Hi-1]
		nodes.Start, nodes.Rows = append(nodes.Start, first.lo), append(nodes.Rows, last.hi-first.lo)
		nodes.First, nodes.Last = append(nodes.First, first.first), append(nodes.Last, last.last)
	}
	w.footer.Nodes = w.section(int32s(nodes.Start), int32s(nodes.Rows), int64s(nodes.First), int64s(nodes.Last))
	w.footer.LevelNodes = levelNodes
	return spans
}

// writeSummaries writes a column's fields for the nodes and its total, and lets go of those for the atoms.
func (w *Writer) writeSummaries(stored *storepb.StoredColumn, at int, nodes []scan.Span) (err error) {
	b := w.summary
	atoms, all := b.fields[at], b.gapFields[at]
	if b.fields[at], b.gapFields[at] = nil, nil; len(atoms) == 0 {
		return nil
	}
	merge := func(parts []*vector.Vector, spans []scan.Span) (*storepb.Section, error) {
		fields := b.newFields(at)
		if err := b.summarizer.Merge(b.shape.Columns[at], fields, parts, spans); err != nil {
			return nil, err
		}
		return w.section(fields...), nil
	}
	if len(nodes) > 0 {
		if stored.Fields, err = merge(atoms, nodes); err != nil {
			return err
		}
	}
	if int(w.footer.Rows) < b.minRows || w.footer.MaxTime == scan.NullTime {
		return nil
	}
	for i, field := range all {
		field.AppendRange(atoms[i], 0, atoms[i].Len)
	}
	stored.Total, err = merge(all, []scan.Span{{Hi: uint32(all[0].Len)}})
	return err
}
