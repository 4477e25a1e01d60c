package read

import (
	"bytes"
	"cmp"
	"slices"

	"freshet/internal/scan"
	"freshet/internal/vector"
)

// merger puts the pieces of a range of series in order. Pieces seldom overlap, and where they do
// it is mostly by a few late rows, so it moves whole stretches and not single rows.
type merger struct {
	// found is in the order of the sources, and pieces the same by series.
	found, pieces []head
	next          []int
	done          int
	// heap holds the pieces of the series being merged.
	heap []head
	err  error
}

// head is the rest of a piece. Its position is that of its first row, and last bounds its times.
type head struct {
	span
	position
	last int64
}

func (m *merger) reset() {
	m.found, m.pieces, m.heap, m.done, m.err = m.found[:0], m.pieces[:0], m.heap[:0], 0, nil
}

// gather finds the pieces of the series in [lo, hi).
func (r *reader) gather(lo, hi uint32, times scan.TimeRange) error {
	m := &r.merger
	for at := range r.whole {
		within := intersect(times, r.sources[at].times)
		if empty(within) {
			continue
		}
		c, err := r.cursor(at)
		if err == nil {
			err = m.addPieces(c, lo, hi, within)
		}
		if err != nil {
			return err
		}
	}
	m.sortBySeries(lo, hi)
	return nil
}

// sortBySeries counts, unless the table of counts would dwarf the pieces.
func (m *merger) sortBySeries(lo, hi uint32) {
	if hi-lo == 1 || int(hi-lo) > 32*len(m.found) {
		m.pieces, m.found = m.found, m.pieces
		slices.SortStableFunc(m.pieces, func(a, b head) int { return cmp.Compare(a.series, b.series) })
		return
	}
	m.next = vector.Sized(m.next, int(hi-lo)+1)
	clear(m.next)
	for i := range m.found {
		m.next[m.found[i].series-lo+1]++
	}
	for i := 1; i < len(m.next); i++ {
		m.next[i] += m.next[i-1]
	}
	m.pieces = vector.Sized(m.pieces, len(m.found))
	for i := range m.found {
		place := &m.next[m.found[i].series-lo]
		m.pieces[*place] = m.found[i]
		*place++
	}
}

func (m *merger) addPieces(c *cursor, lo, hi uint32, times scan.TimeRange) (err error) {
	directory, rows := c.index.Series, uint32(c.info.Rows)
	if directory == nil {
		first, err := c.positionOf(0)
		m.found = append(m.found, head{span: span{c, 0, 0, rows}, position: first, last: scan.NullTime})
		return err
	}
	c.scan.eachEntry(directory, lo, hi, func(entry int) bool {
		h := head{position: position{time: directory.First[entry]}, last: directory.Last[entry]}
		if h.span, err = c.piece(entry, 0, rows, times); err != nil || h.lo == h.hi {
			return err == nil
		}
		if h.time < times.Min {
			h.position, err = c.positionOf(h.lo)
		}
		m.found = append(m.found, h)
		return err == nil
	})
	return err
}

// appendSpans adds the next spans, enough for a batch, or none at the end.
func (m *merger) appendSpans(queue []span) ([]span, error) {
	for rows := uint32(0); rows < vector.BatchRows && m.err == nil; {
		if len(m.heap) > 0 {
			next := m.take()
			queue, rows = append(queue, next), rows+next.hi-next.lo
			continue
		}
		pieces, disjoint := m.nextSeries()
		if len(pieces) == 0 {
			break
		}
		if disjoint {
			for i := range pieces {
				queue, rows = append(queue, pieces[i].span), rows+pieces[i].hi-pieces[i].lo
			}
			continue
		}
		m.heap = append(m.heap, pieces...)
		for i := len(m.heap)/2 - 1; i >= 0; i-- {
			m.sink(i)
		}
	}
	return queue, m.err
}

// nextSeries returns the pieces of the next series, and whether they follow one another already.
func (m *merger) nextSeries() (pieces []head, disjoint bool) {
	pieces = m.pieces[m.done:]
	n, disjoint := min(1, len(pieces)), true
	for ; n < len(pieces) && pieces[n].series == pieces[0].series; n++ {
		a, b := &pieces[n-1], &pieces[n]
		disjoint = disjoint && (a.last < b.time || a.last == b.time && a.info.MaxSeq < b.info.MinSeq)
	}
	m.done += n
	return pieces[:n], disjoint
}

// take removes the rows of the first piece that come before those of every other.
func (m *merger) take() span {
	first := &m.heap[0]
	taken := first.span
	if len(m.heap) > 1 {
		rival := &m.heap[1]
		if len(m.heap) > 2 && m.before(&m.heap[2], rival) {
			rival = &m.heap[2]
		}
		stop := atOrAfter
		if first.info.MaxSeq < rival.info.MinSeq {
			stop = after
		}
		if first.last >= rival.time {
			end, err := first.seek(first.lo+1, first.hi, rival.position, stop)
			taken.hi, m.err = max(end, first.lo+1), cmp.Or(m.err, err)
		}
	}
	if first.lo = taken.hi; first.lo < first.hi {
		next, err := first.positionOf(first.lo)
		first.position, m.err = next, cmp.Or(m.err, err)
	} else {
		*first = m.heap[len(m.heap)-1]
		m.heap = m.heap[:len(m.heap)-1]
	}
	m.sink(0)
	return taken
}

func (m *merger) sink(at int) {
	for heap := m.heap; 2*at+1 < len(heap); {
		child := 2*at + 1
		if child+1 < len(heap) && m.before(&heap[child+1], &heap[child]) {
			child++
		}
		if !m.before(&heap[child], &heap[at]) {
			return
		}
		heap[at], heap[child], at = heap[child], heap[at], child
	}
}

func (m *merger) before(a, b *head) bool {
	if a.time != b.time {
		return a.time < b.time
	}
	if order := bytes.Compare(a.key, b.key); order != 0 {
		return order < 0
	}
	earlier, err := writtenBefore(a.span, b.span)
	m.err = cmp.Or(m.err, err)
	return earlier
}

// writtenBefore compares the _seq of two spans' first rows.
func writtenBefore(a, b span) (bool, error) {
	if a.info.MaxSeq < b.info.MinSeq || b.info.MaxSeq < a.info.MinSeq {
		return a.info.MaxSeq < b.info.MinSeq, nil
	}
	seqA, errA := a.seqOf(a.lo)
	seqB, errB := b.seqOf(b.lo)
	return seqA < seqB, cmp.Or(errA, errB)
}
