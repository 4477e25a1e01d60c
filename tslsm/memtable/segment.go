// Package memtable holds the rows that are not yet in SSTables. They lie flat and pointer-free
// in segments. Only the newest segment, the tail, takes rows, and it keeps them as they came;
// a full segment is frozen into one sorted chunk, so kernels run on hot rows without sorting.
//
// A Segment is safe for concurrent use. A Memtable needs its owner's lock.
package memtable

import (
	"slices"
	"sync"
	"sync/atomic"

	"freshet/internal/scan"
	"freshet/internal/simd"
	"freshet/internal/vector"
	"freshet/tslsm/part"
)

// Segment is the rows of consecutive writes.
type Segment struct {
	// mu guards the next four, and is never held while an order is worked out.
	mu   sync.Mutex
	rows part.Rows
	// lent says that a reader may have the rows as they came.
	lent   bool
	hashed *hashed
	// searches counts the keys that have been sought among the unlinked rows of hashed.
	searches int

	// sorting guards views, which cover the first viewed rows, oldest and largest first.
	sorting sync.Mutex
	views   []*Chunk
	viewed  int

	// estimate belongs to the Memtable.
	estimate scan.Estimate

	// users counts the memtable and the scans.
	users         atomic.Int32
	closed        atomic.Bool
	frozen        atomic.Pointer[Chunk]
	lastSeq       atomic.Uint64
	length, bytes atomic.Int64
}

func (s *Segment) append(rows part.Rows, lo, hi int) {
	earliest, latest := simd.MinMax(rows.Times()[lo:hi])
	bytes := int64(vector.FlatBytes(rows.Cols, lo, hi))
	s.estimate = s.estimate.Plus(scan.Estimate{Rows: int64(hi - lo), Bytes: bytes, Times: scan.TimeRange{Min: earliest, Max: latest}})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows.Append(rows.Cols, lo, hi)
	s.lastSeq.Store(uint64(rows.Seqs()[hi-1]))
	s.length.Store(int64(s.rows.Len()))
	s.measure()
}

// measure needs s.mu.
func (s *Segment) measure() {
	bytes := s.rows.Footprint()
	if s.hashed != nil {
		bytes += s.hashed.index.Chains.Footprint()
	}
	s.bytes.Store(bytes)
}

// Len is the number of rows.
func (s *Segment) Len() int { return int(s.length.Load()) }

// LastSeq is the newest row's _seq.
func (s *Segment) LastSeq() uint64 { return s.lastSeq.Load() }

// AppendParts adds parts that hold every row written so far. The tail sorts
// its new rows into a view, along with any views of about their size: a reader that follows each
// write meets a few parts and pays a logarithm per row, and a table that nobody reads pays nothing.
func (s *Segment) AppendParts(parts []part.Part) []part.Part {
	if s.closed.Load() {
		return append(parts, s.Freeze())
	}
	s.sorting.Lock()
	defer s.sorting.Unlock()
	if frozen := s.frozen.Load(); frozen != nil {
		return append(parts, frozen)
	}
	if end := s.Len(); end > s.viewed {
		start := s.viewed
		for n := len(s.views); n > 0 && s.views[n-1].info.Rows <= 2*(end-start); n-- {
			start -= s.views[n-1].info.Rows
			s.views = s.views[:n-1]
		}
		s.views, s.viewed = append(s.views, View(s.slice(start, end))), end
	}
	for _, view := range s.views {
		parts = append(parts, view)
	}
	return parts
}

// Unsorted returns the rows whose _seq is in (after, through], as they came, unless the segment has
// been frozen. They stay readable while it is retained.
func (s *Segment) Unsorted(after, through uint64) (rows part.Rows, ok bool) {
	s.sorting.Lock()
	defer s.sorting.Unlock()
	if s.frozen.Load() != nil {
		return rows, false
	}
	rows = s.slice(0, s.Len())
	lo, _ := slices.BinarySearch(rows.Seqs(), int64(after)+1)
	hi, _ := slices.BinarySearch(rows.Seqs(), int64(through)+1)
	return rows.Slice(lo, max(lo, hi)), true
}

func (s *Segment) slice(lo, hi int) part.Rows {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lend(lo, hi)
}

// lend needs s.mu.
func (s *Segment) lend(lo, hi int) part.Rows {
	s.lent = true
	return s.rows.Slice(lo, hi)
}

// Freeze sorts a closed segment, unless that has been done.
func (s *Segment) Freeze() *Chunk {
	if frozen := s.frozen.Load(); frozen != nil {
		return frozen
	}
	s.sorting.Lock()
	defer s.sorting.Unlock()
	if frozen := s.frozen.Load(); frozen != nil {
		return frozen
	}
	rows := s.rows
	frozen, order := describe(rows)
	s.mu.Lock()
	defer s.mu.Unlock()
	lent := s.lent
	// Rows that a reader may have are not moved under it, and lookups go on while they are copied.
	if s.views = nil; lent && !slices.IsSorted(order) {
		rows, order, lent = s.copyUnlocked(order), nil, false
	}
	frozen.take(rows, order)
	if !lent && !rows.Shape.Stores(part.SeriesAt) {
		rows.Cols[part.SeriesAt].Recycle()
	}
	s.rows, s.hashed = rows, nil
	s.frozen.Store(frozen)
	s.bytes.Store(frozen.Footprint())
	return frozen
}

// copyUnlocked lets go of s.mu while it copies the rows of a closed segment in some order.
func (s *Segment) copyUnlocked(order []uint32) part.Rows {
	s.mu.Unlock()
	defer s.mu.Lock()
	rows := newRows(s.rows.Shape, roomOf(s.rows))
	for at, col := range rows.Cols {
		col.AppendRows(s.rows.Cols[at], order)
	}
	return rows
}

// Retain keeps the rows readable until Release, even if the memtable drops them.
func (s *Segment) Retain() { s.users.Add(1) }

// Release undoes a Retain.
func (s *Segment) Release() {
	if s.users.Add(-1) == 0 {
		for _, col := range s.rows.Cols {
			col.Recycle()
		}
	}
}
