package memtable

import (
	"slices"

	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/tslsm/part"
)

// Limits say when the tail is full.
type Limits struct {
	Rows  int
	Bytes int64
}

// Rows are appended in steps, which bound how far the tail can pass Limits.Bytes.
const (
	stepRows  = 16 << 10
	stepBytes = 2 * vector.BatchBytes
)

// Step returns the end of those of the rows [lo, hi) that may be appended at once to so many others.
func (l Limits) Step(cols []*vector.Vector, lo, hi, others int) int {
	end, _ := vector.Fit(cols, lo, min(hi, lo+stepRows, lo+max(1, l.Rows-others)), stepBytes)
	return end
}

// Memtable is one tree's segments, oldest first. The zero value is empty.
type Memtable struct {
	// segments is replaced or appended to, never changed, so readers may keep it.
	segments []*Segment
	tail     *Segment
	// filled is the size of the last tail that filled up, unless the table has since gone quiet.
	// The next is given as much room.
	filled room
}

// Append copies in rows whose _seq is above all that came before. It reports whether it closed a
// segment, which is then due to be frozen.
func (m *Memtable) Append(rows part.Rows, limits Limits) (closed bool) {
	if m.tail != nil && m.tail.rows.Shape != rows.Shape {
		m.Close()
		closed = true
	}
	for lo, end := 0, rows.Len(); lo < end; {
		if m.tail == nil {
			m.openTail(rows.Shape)
		}
		hi := limits.Step(rows.Cols, lo, end, m.tail.Len())
		m.tail.append(rows, lo, hi)
		lo = hi
		if m.tail.Len() >= limits.Rows || m.tail.rows.Size() >= limits.Bytes {
			filled := roomOf(m.tail.rows)
			m.Close()
			m.filled, closed = filled, true
		}
	}
	return closed
}

func (m *Memtable) openTail(shape *part.Shape) {
	m.tail = &Segment{rows: newRows(shape, m.filled)}
	m.tail.Retain()
	m.segments = append(m.segments, m.tail)
}

// Segments returns every segment.
func (m *Memtable) Segments() []*Segment { return slices.Clip(m.segments) }

// Closed returns the segments that take no more rows.
func (m *Memtable) Closed() []*Segment {
	if m.tail != nil {
		return slices.Clip(m.segments[:len(m.segments)-1])
	}
	return m.Segments()
}

// Close ends the tail, so that every row so far is in a closed segment.
func (m *Memtable) Close() {
	if m.tail == nil {
		return
	}
	if len(m.segments) == 1 {
		m.filled = room{}
	}
	m.tail.closed.Store(true)
	m.tail = nil
}

// Drop forgets the oldest n segments, which must be frozen.
func (m *Memtable) Drop(n int) {
	for _, segment := range m.segments[:n] {
		segment.Release()
	}
	m.segments = slices.Clone(m.segments[n:])
}

// Estimate returns the number of rows and their times.
func (m *Memtable) Estimate() (estimate scan.Estimate) {
	for _, segment := range m.segments {
		estimate = estimate.Plus(segment.estimate)
	}
	return estimate
}

// Footprint is the memory that the rows take.
func (m *Memtable) Footprint() (bytes int64) {
	for _, segment := range m.segments {
		bytes += segment.bytes.Load()
	}
	return bytes
}
