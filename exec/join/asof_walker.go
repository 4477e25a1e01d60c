package join

import (
	"math"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// lastTime is the greatest time that is not NULL.
const lastTime = scan.NullTime - 1

// gapRows is how many rows may go by without a match before reading on is dearer than a seek,
// which also wastes the rest of a batch.
const gapRows = 16 * seekRows

// startSeeks is the cost, in seeks, of starting to read: a seek, and a batch mostly left unused.
const startSeeks = 5

// walker finds the matches of ascending left times in one stored series after another. Where
// they lie far apart it seeks each; where they lie close it reads along the series and merges.
// So its work is bounded both by the right rows and by a constant for each left row.
type walker struct {
	nearness
	cursor     op.StoredCursor
	timeColumn int
	// canSeek is false where a filter above the scan keeps it from finding edges.
	canSeek bool
	// rowsPerTick is the estimated density of a series.
	rowsPerTick float64

	// found has a copy of the match of each left row that has one, in order, in the columns wanted.
	found vector.Batch

	// While reading along a series, the cut of the latest left time is before the at'th row that
	// counts in batch, which is nil before the first and after the last. Looking back, previous is
	// the row before batch, if there is one.
	reading, ended bool
	series         uint32
	latest         int64
	batch          *op.Batch
	times          []int64
	at, passed     int
	previous       vector.Batch

	scratch []int64
	picks   []uint32
}

func (a *asofJoin) newWalker(right op.Stream, wanted []bool, rowsPerTick float64) *walker {
	w := &walker{
		nearness: a.nearness, cursor: right.NewCursor().(op.StoredCursor), timeColumn: a.rightTime,
		canSeek: a.right.Stored().Exact, rowsPerTick: rowsPerTick,
	}
	w.found.Cols, w.previous.Cols = make([]*vector.Vector, len(wanted)), make([]*vector.Vector, len(wanted))
	for i, t := range a.right.Types() {
		if wanted[i] {
			w.found.Cols[i], w.previous.Cols[i] = vector.New(t), vector.New(t)
		}
	}
	return w
}

func (w *walker) clearFound() { empty(&w.found) }

// match sets, for each left time that has a match in a series, its row in found.
func (w *walker) match(series uint32, times []int64, matches []uint32) error {
	w.reading = w.reading && w.series == series && w.latest <= times[0]
	w.series, w.latest = series, times[len(times)-1]
	for len(times) > 0 {
		var done int
		var err error
		switch {
		case w.reading:
			done, err = w.merge(times, matches)
		case w.canSeek && w.areSparse(times):
			done, err = 1, w.seek(times[0], &w.found, matches)
		default:
			err = w.startReading(times[0])
		}
		if err != nil {
			return err
		}
		times, matches = times[done:], matches[done:]
	}
	return nil
}

// areSparse reports whether seeking each left time looks cheaper than reading from first to last.
func (w *walker) areSparse(times []int64) bool {
	span := float64(times[len(times)-1]) - float64(times[0])
	return span*w.rowsPerTick >= seekRows*float64(len(times)-startSeeks)
}

// side returns the times before a left time's cut, or those after. It may be empty.
func (w *walker) side(time int64, after bool) scan.TimeRange {
	bound, ok := w.lastBefore(time)
	bound = min(bound, lastTime)
	switch {
	case ok && after:
		return scan.TimeRange{Min: bound + 1, Max: lastTime}
	case ok:
		return scan.TimeRange{Min: math.MinInt64, Max: bound}
	case after:
		return scan.TimeRange{Min: math.MinInt64, Max: lastTime}
	}
	return scan.TimeRange{Min: 0, Max: -1}
}

// seek adds the match of one left time to dst, if it has one, and then notes its row in matches.
func (w *walker) seek(time int64, dst *vector.Batch, matches []uint32) error {
	times, edge := w.side(time, w.forward), scan.LastRow
	if times.Min > times.Max {
		return nil
	}
	if w.forward {
		edge = scan.FirstRow
	}
	w.cursor.OpenSeries(w.series, times, edge)
	b, err := w.cursor.Next()
	if b == nil || err != nil {
		return err
	}
	matches[0] = uint32(dst.Len)
	appendRows(dst, b.Cols, lastRow(b))
	return nil
}

func (w *walker) startReading(time int64) error {
	times := w.side(time, true)
	empty(&w.previous)
	switch {
	case w.forward:
	case w.canSeek:
		if err := w.seek(time, &w.previous, make([]uint32, 1)); err != nil {
			return err
		}
	default:
		times.Min = math.MinInt64
	}
	w.reading, w.batch, w.times, w.at, w.passed = true, nil, nil, 0, 0
	if w.ended = times.Min > times.Max; !w.ended {
		w.cursor.OpenSeries(w.series, times, scan.AllRows)
	}
	return nil
}

// merge matches the left times whose cuts lie within the batch, and counts them. If there are
// none it moves on.
func (w *walker) merge(times []int64, matches []uint32) (done int, err error) {
	cuts := w.cut(times)
	if len(cuts) == 0 {
		return 0, w.moveOn()
	}
	done, w.passed = len(cuts), 0
	first := w.found.Len
	switch {
	case !w.forward:
		early := 0
		for early < done && cuts[early] == 0 {
			early++
		}
		if w.previous.Len > 0 {
			appendRows(&w.found, w.previous.Cols, cuts[:early])
		}
		cuts = cuts[early:]
		for i := range cuts {
			cuts[i]--
		}
	case w.ended:
		cuts = nil
	}
	if len(cuts) > 0 {
		if w.batch.Sel != nil {
			vector.Gather(cuts, w.batch.Sel, cuts)
		}
		appendRows(&w.found, w.batch.Cols, cuts)
	}
	// Only a leading stretch can be unmatched.
	matched := matches[done-(w.found.Len-first) : done]
	for i := range matched {
		matched[i] = uint32(first + i)
	}
	return done, nil
}

// cut returns the cuts of the leading left times that have a row of the batch after them, and
// so cannot move whatever comes next. After the last batch that is all of them.
func (w *walker) cut(times []int64) []uint32 {
	w.picks = vector.Sized(w.picks, len(times))
	cuts, right, at := w.picks, w.times, w.at
	for i, time := range times {
		if bound, ok := w.lastBefore(time); ok {
			at = advance(right, at, bound)
		}
		if at == len(right) && !w.ended {
			cuts = cuts[:i]
			break
		}
		cuts[i] = uint32(at)
	}
	w.at = at
	return cuts
}

// moveOn reads the next batch, or stops reading if too many rows have gone by unused.
func (w *walker) moveOn() (err error) {
	if w.canSeek && w.passed > gapRows {
		w.reading = false
		return nil
	}
	if w.batch != nil && !w.forward {
		empty(&w.previous)
		appendRows(&w.previous, w.batch.Cols, lastRow(w.batch))
	}
	w.times, w.at = nil, 0
	if w.batch, err = w.cursor.Next(); w.batch == nil {
		w.ended = true
		return err
	}
	w.times = compare.ViewOrdinals(&w.scratch, w.batch.Cols[w.timeColumn], w.batch.Sel)
	w.passed += len(w.times)
	return nil
}

func lastRow(b *op.Batch) []uint32 {
	if b.Sel != nil {
		return b.Sel[len(b.Sel)-1:]
	}
	return []uint32{uint32(b.Len - 1)}
}

func appendRows(dst *vector.Batch, cols []*vector.Vector, rows []uint32) {
	for i, col := range dst.Cols {
		if col != nil {
			col.AppendRows(cols[i], rows)
		}
	}
	dst.Len += len(rows)
}

func empty(b *vector.Batch) {
	for _, col := range b.Cols {
		if col != nil {
			col.Reset(col.Type)
		}
	}
	b.Len = 0
}
