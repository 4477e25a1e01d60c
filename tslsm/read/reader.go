package read

import (
	"context"
	"sync/atomic"

	"freshet/internal/scan"
	"freshet/internal/vector"
)

// reader implements scan.Reader.
type reader struct {
	*Scan
	// cursors has an entry per source, nil until it is among opened.
	cursors []*cursor
	opened  []int
	// lastMoved is the one that last decoded a block.
	lastMoved *cursor

	// What the open morsel has still to give: nodes, then the queue, then the merger's spans.
	err       error
	nodes     []node
	nodesDone int
	queue     []span
	queueDone int
	merger    merger
	edges     []edgeRow

	// The batch being made: picks are its rows, each within one window, and picked their number.
	picks   []span
	picked  int
	runs    []scan.Run
	sel     []uint32
	rows    []uint32
	lists   []rowList
	columns []slotBuffers
	views   []vector.Vector
	out     scan.Batch

	nodeBuffers                nodeBuffers
	blocksRead, rowsSummarized atomic.Int64
}

func (s *Scan) newReader() *reader {
	r := s.newSeeker()
	r.columns = make([]slotBuffers, len(s.slots))
	r.views, r.out.Cols = make([]vector.Vector, len(s.outputs)), make([]*vector.Vector, len(s.outputs))
	return r
}

// newSeeker returns a reader that can only move cursors, and so needs no buffers.
func (s *Scan) newSeeker() *reader {
	r := &reader{Scan: s, cursors: make([]*cursor, len(s.sources))}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers = append(s.readers, r)
	return r
}

func (r *reader) reset() {
	r.err, r.nodes, r.nodesDone, r.queue, r.queueDone = nil, r.nodes[:0], 0, r.queue[:0], 0
	r.merger.reset()
}

func (r *reader) Open(morsel int) {
	if r.borders != nil {
		r.openRange(r.borders()[morsel], r.borders()[morsel+1], scan.AllTime, r.request.Edge)
		return
	}
	r.reset()
	extents := r.extents[morsel]
	if r.cursors[extents[0].source] == nil {
		r.closeCursors()
	}
	for i := 0; i < len(extents) && r.err == nil; i++ {
		r.err = r.queueExtent(extents[i])
	}
}

func (r *reader) OpenSeries(series uint32, times scan.TimeRange, edge scan.Edge) {
	r.openRange(series, series+1, times, edge)
}

func (r *reader) openRange(lo, hi uint32, times scan.TimeRange, edge scan.Edge) {
	r.reset()
	if edge == scan.AllRows {
		r.err = r.gather(lo, hi, times)
	} else {
		r.err = r.queueEdges(lo, hi, times, edge)
	}
}

func (r *reader) Next() (*scan.Batch, error) {
	for r.err == nil {
		if r.ctx.Err() != nil {
			return nil, context.Cause(r.ctx)
		}
		if r.nodesDone < len(r.nodes) {
			return r.nodeBatch()
		}
		if r.queueDone == len(r.queue) {
			r.queueDone = 0
			if r.queue, r.err = r.merger.appendSpans(r.queue[:0]); len(r.queue) == 0 || r.err != nil {
				break
			}
		}
		used, err := r.pick(r.queue[r.queueDone:], r.batchSize)
		if r.queueDone += used; err != nil {
			return nil, err
		}
		sel, err := r.passing()
		if err != nil {
			return nil, err
		}
		if r.picked > 0 && (sel == nil || len(sel) > 0) {
			return r.batch(sel)
		}
	}
	return nil, r.err
}

// pick takes a batch's worth of rows from the front of some spans, leaving out the blocks that
// zone maps rule out. It returns how many spans it used up, and shortens the next.
func (r *reader) pick(spans []span, size batchSize) (used int, err error) {
	r.picks, r.picked, r.runs = r.picks[:0], 0, r.runs[:0]
	for i := range r.columns {
		r.columns[i].loaded = nil
	}
	ordered, blocks := r.borders != nil, int64(0)
	for used < len(spans) && r.picked < size.rows {
		next := spans[used]
		block := next.info.BlockOf(next.lo)
		if next.info.Whole {
			next.hi = min(next.hi, next.lo+uint32(size.rows-r.picked))
		} else {
			next.hi = min(next.hi, next.info.Start(block+1))
		}
		if block != next.block {
			if next.block, next.wanted = block, next.mayPass(block); next.wanted {
				blocks++
			}
		}
		if next.wanted && len(next.long) > 0 {
			end, bytes, err := next.fit(size.text)
			if err != nil {
				return 0, err
			}
			if r.picked > 0 && (end < next.hi || bytes > size.text) {
				break
			}
			next.hi, size.text = end, size.text-bytes
		}
		if spans[used].lo = next.hi; next.hi == spans[used].hi {
			used++
		}
		if next.info.Whole {
			next.block = next.info.BlockOf(next.hi - 1)
			blocks += int64(next.block - block)
		}
		if next.wanted {
			r.addPick(next, ordered)
		}
	}
	r.blocksRead.Add(blocks)
	return used, nil
}

func (r *reader) addPick(next span, ordered bool) {
	r.picked += int(next.hi - next.lo)
	last := len(r.picks) - 1
	sameSource := last >= 0 && r.picks[last].cursor == next.cursor
	if next.index.Series != nil && !r.runless {
		r.runs = extendRuns(r.runs, next.series, r.picked, ordered || sameSource)
	}
	if sameSource && r.picks[last].hi == next.lo && windowStart(next.info, next.lo) != next.lo {
		r.picks[last].hi = next.hi
	} else {
		r.picks = append(r.picks, next)
	}
}

// extendRuns makes the runs reach end. The last goes on if it has the series and mayGoOn.
func extendRuns(runs []scan.Run, series uint32, end int, mayGoOn bool) []scan.Run {
	if last := len(runs) - 1; mayGoOn && last >= 0 && runs[last].Series == series {
		runs = runs[:last]
	}
	return append(runs, scan.Run{Series: series, End: uint32(end)})
}

// passing returns the picked rows that count and pass the filters, or nil for all of them.
func (r *reader) passing() (sel []uint32, err error) {
	if r.picked == 0 {
		return nil, nil
	}
	if sel, err = r.counting(); err != nil {
		return nil, err
	}
	for _, f := range r.filters {
		if sel != nil && len(sel) == 0 {
			break
		}
		if f.Rough {
			continue
		}
		values, err := r.load(f.column.slot)
		if err != nil {
			return nil, err
		}
		view := r.present(f.column, values)
		sel = f.Select(&view, sel, r.sel)
		r.sel = sel
	}
	if len(sel) == r.picked {
		return nil, nil
	}
	return sel, nil
}

// counting returns the picked rows that the snapshot holds, or nil if no part is masked.
func (r *reader) counting() ([]uint32, error) {
	masked, needsTimes := false, false
	for _, pick := range r.picks {
		masked, needsTimes = masked || pick.masked, needsTimes || r.tree.needsTimes(pick.source)
	}
	if !masked {
		return nil, nil
	}
	seqs, err := r.load(seqSlot)
	if err != nil {
		return nil, err
	}
	var times []int64
	if needsTimes {
		loaded, err := r.load(timeSlot)
		if err != nil {
			return nil, err
		}
		times = vector.Values[int64](loaded)
	}
	r.sel = vector.Sized(r.sel, r.picked)[:0]
	first := 0
	for _, pick := range r.picks {
		end := first + int(pick.hi-pick.lo)
		r.sel, first = pick.appendCounting(r.sel, first, vector.Values[uint64](seqs)[:end], times), end
	}
	return r.sel, nil
}
