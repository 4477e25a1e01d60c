package window

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/internal/vector"
)

// anyFrames evaluates an aggregate over frames of any shape, by merging states in the order of
// their rows. The cost of a row does not depend on its frame.
//
// In a long partition a piece of a frame is the end of one page, some whole pages, and the start of
// another. The whole pages come from a tree of their states.
type anyFrames struct {
	aggregator
	frame  Frame
	bounds bounds
	// states has a group for each frame that differs from the one before, and frameOf has each row's.
	frameOf []uint32
	results vector.Vector

	// ranker, unless nil, takes the place of states while the rows are held.
	ranker *aggregate.Ranker
	slider slider
	tree   pageTree
	cut    piece
}

func (f *anyFrames) footprint() (bytes int64) {
	if f.ranker != nil {
		bytes = f.ranker.Footprint()
	}
	return bytes + f.states.Footprint() + f.bounds.footprint() + f.results.Footprint() + f.slider.footprint() + f.tree.footprint() +
		4*int64(cap(f.frameOf)) + 16*int64(cap(f.cut.lo))
}

func (f *anyFrames) evaluate(out *vector.Vector, s *stretch) error { return f.resume(out, s, nil) }

// resume is evaluate for running frames in a long partition, if behind is not nil: that is the one
// state of the rows that were answered before the partition went to disk.
func (f *anyFrames) resume(out *vector.Vector, s *stretch, behind *aggregate.States) error {
	if err := f.bounds.set(f.frame, s); err != nil {
		return err
	}
	count := f.dropRepeats()
	if f.ranker != nil && s.long == nil {
		return f.finish(out, count, func(dst *vector.Vector) error { return f.rank(dst, s, count) })
	}
	f.states.Reset(count)
	if behind != nil {
		f.slider.takes.reset(count)
		for frame := range count {
			f.slider.takes.add(frame, 0)
		}
		f.slider.takes.merge(f.states, behind)
		fill(f.bounds.pieces[0].lo, s.long.resumed)
	}
	for _, p := range f.bounds.pieces {
		add := f.addWithinPages
		if s.long != nil {
			add = f.addAcrossPages
		}
		if err := add(s, piece{p.lo[:count], p.hi[:count]}); err != nil {
			return err
		}
	}
	return f.finish(out, count, func(dst *vector.Vector) error { return f.states.Finish(dst, nil) })
}

// finish appends each row's result, given a way to append those of the frames that differ.
func (f *anyFrames) finish(out *vector.Vector, count int, results func(dst *vector.Vector) error) error {
	if count == len(f.frameOf) {
		return results(out)
	}
	f.results.Reset(out.Type)
	if err := results(&f.results); err != nil {
		return err
	}
	out.AppendRows(&f.results, f.frameOf)
	return nil
}

// rank appends the results of the first count frames, whose rows are held.
func (f *anyFrames) rank(dst *vector.Vector, s *stretch, count int) error {
	lo, hi := s.lo, s.hi
	spans := make([]aggregate.Span, len(f.bounds.pieces))
	for i, p := range f.bounds.pieces {
		spans[i] = aggregate.Span{Lo: p.lo[:count], Hi: p.hi[:count]}
		for frame := range count {
			if p.lo[frame] < p.hi[frame] {
				lo, hi = min(lo, p.lo[frame]), max(hi, p.hi[frame])
			}
		}
	}
	f.view(s, s.rowsAt, lo, hi)
	return f.ranker.Finish(dst, &f.rows, lo, spans, s.watch)
}

// dropRepeats moves to the front of the bounds each frame that differs from the one before, and counts those.
func (f *anyFrames) dropRepeats() (count int) {
	pieces := f.bounds.pieces
	f.frameOf = vector.Sized(f.frameOf, len(pieces[0].lo))
	for i := range f.frameOf {
		differs := count == 0
		for _, p := range pieces {
			differs = differs || p.lo[i] != p.lo[count-1] || p.hi[i] != p.hi[count-1]
			p.lo[count], p.hi[count] = p.lo[i], p.hi[i]
		}
		if differs {
			count++
		}
		f.frameOf[i] = uint32(count - 1)
	}
	return count
}

// addWithinPages adds to each frame's state a range that lies in one page.
func (f *anyFrames) addWithinPages(s *stretch, p piece) error {
	for first := 0; first < len(p.lo); {
		if p.lo[first] >= p.hi[first] {
			first++
			continue
		}
		page, err := s.page(p.lo[first])
		if err != nil {
			return err
		}
		lo, hi, end := p.lo[first], 0, first
		for ; end < len(p.lo) && (p.lo[end] < page.limit || p.lo[end] >= p.hi[end]); end++ {
			if p.lo[end] < p.hi[end] {
				hi = p.hi[end]
			}
		}
		f.view(s, page, lo, hi)
		f.slider.plan(piece{p.lo[first:end], p.hi[first:end]}, first, lo, hi)
		f.slider.run(f.states, f.function, &f.rows)
		first = end
	}
	return nil
}

func (f *anyFrames) addAcrossPages(s *stretch, p piece) error {
	l := s.long
	// pages returns the whole pages [first, end) of the ith range. If it lies strictly inside one, first > end.
	pages := func(i int) (first, end int) { return l.pageOf(p.lo[i]-1) + 1, l.pageOf(p.hi[i]) }
	f.cut = piece{vector.Sized(f.cut.lo, len(p.lo)), vector.Sized(f.cut.hi, len(p.lo))}
	for i := range p.lo {
		first, _ := pages(i)
		f.cut.hi[i] = min(p.hi[i], l.borders[first])
	}
	if err := f.addWithinPages(s, piece{p.lo, f.cut.hi}); err != nil {
		return err
	}
	for i := range p.lo {
		first, end := pages(i)
		if f.cut.lo[i] = max(f.cut.hi[i], l.borders[end]); first < end {
			if err := f.tree.cover(&f.aggregator, s, first, end); err != nil {
				return err
			}
			f.states.Merge([]uint32{uint32(i)}, f.tree.states, treeSum)
		}
	}
	return f.addWithinPages(s, piece{f.cut.lo, p.hi})
}

// merges is the arguments of a Merge.
type merges struct{ groups, sources []uint32 }

func (m *merges) reset(capacity int) {
	m.groups, m.sources = slices.Grow(m.groups[:0], capacity), slices.Grow(m.sources[:0], capacity)
}

func (m *merges) add(group, source int) {
	m.groups, m.sources = append(m.groups, uint32(group)), append(m.sources, uint32(source))
}

func (m *merges) merge(into, from *aggregate.States) {
	if len(m.groups) > 0 {
		into.Merge(m.groups, from, m.sources)
	}
}

// slider aggregates ranges whose bounds never fall. Each is the rows before a pivot, whose states
// have been turned into those of their suffixes, and the rows from it on, which gather in one state.
// A range that starts past the pivot moves it to its own end, so no row is scanned twice.
type slider struct {
	// work has a state for each row, then one for each range, then one for each pivot.
	work         *aggregate.States
	size         int
	steps, takes merges
	each         []uint32
}

func (s *slider) footprint() int64 {
	if s.work == nil {
		return 0
	}
	return s.work.Footprint() + 8*int64(cap(s.steps.groups)+cap(s.takes.groups)) + 4*int64(cap(s.each))
}

// plan takes the ranges of the frames from first on, which lie in the rows [base, limit).
func (s *slider) plan(p piece, first, base, limit int) {
	rows := limit - base
	s.steps.reset(2 * (rows + len(p.lo)))
	s.takes.reset(len(p.lo))
	pivot, fed, gathered := 0, 0, rows+len(p.lo)
	for i := range p.lo {
		lo, hi := p.lo[i]-base, p.hi[i]-base
		if lo >= hi {
			continue
		}
		if lo > pivot {
			for row := hi - 2; row >= lo; row-- {
				s.steps.add(row, row+1)
			}
			pivot, fed, gathered = hi, hi, gathered+1
		}
		for ; fed < hi; fed++ {
			s.steps.add(gathered, fed)
		}
		if fed == pivot {
			s.takes.add(first+i, lo)
			continue
		}
		if lo < pivot {
			s.steps.add(rows+i, lo)
		}
		s.steps.add(rows+i, gathered)
		s.takes.add(first+i, rows+i)
	}
	s.size = gathered + 1
}

// run adds the planned ranges of rows to their frames' states.
func (s *slider) run(frames *aggregate.States, function *aggregate.Function, rows *aggregate.Rows) {
	if s.work == nil {
		s.work = function.NewStates()
	}
	s.work.Reset(s.size)
	s.each = vector.Iota(s.each, 0, rows.Len)
	s.work.Update(&aggregate.Rows{Args: rows.Args, Len: rows.Len, Filter: rows.Filter, Position: rows.Position, Groups: s.each})
	s.steps.merge(s.work, s.work)
	s.takes.merge(frames, s.work)
}

// pageTree is a segment tree over the n pages of a long partition: page i is state n+i, and state i
// joins 2i and 2i+1. State 0 is the sum of the pages [first, end).
type pageTree struct {
	of         *longPartition
	states     *aggregate.States
	first, end int
}

var treeSum = []uint32{0}

func (t *pageTree) footprint() int64 {
	if t.states == nil {
		return 0
	}
	return t.states.Footprint()
}

// cover makes the sum that of some pages.
func (t *pageTree) cover(a *aggregator, s *stretch, first, end int) error {
	pages := len(s.long.borders) - 1
	if t.of != s.long {
		*t = pageTree{of: s.long, states: a.function.NewStates()}
		if err := t.build(a, s, pages); err != nil {
			return err
		}
	}
	if t.first == first && t.end == end {
		return nil
	}
	var left, right []uint32
	for lo, hi := pages+first, pages+end; lo < hi; lo, hi = (lo+1)/2, hi/2 {
		if lo%2 == 1 {
			left = append(left, uint32(lo))
		}
		if hi%2 == 1 {
			right = append(right, uint32(hi-1))
		}
	}
	slices.Reverse(right)
	t.first, t.end = first, end
	t.states.Clear(treeSum)
	t.states.Merge(make([]uint32, len(left)+len(right)), t.states, append(left, right...))
	return nil
}

func (t *pageTree) build(a *aggregator, s *stretch, pages int) error {
	t.states.Reset(2 * pages)
	for i, row := range s.long.borders[:pages] {
		page, err := s.page(row)
		if err != nil {
			return err
		}
		a.view(s, page, page.base, page.limit)
		a.rows.Groups, a.rows.Ends = append(a.rows.Groups[:0], uint32(pages+i)), append(a.rows.Ends[:0], uint32(a.rows.Len))
		t.states.Update(&a.rows)
	}
	var joins merges
	for i := pages - 1; i > 0; i-- {
		joins.add(i, 2*i)
		joins.add(i, 2*i+1)
	}
	joins.merge(t.states, t.states)
	return nil
}
