package aggregate

import (
	"math"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// Frame is the rows from Preceding before a row to Following after it, within its partition.
// Either may be negative, for a frame that lies to one side of the row.
type Frame struct{ Preceding, Following int }

// Unbounded makes a Frame reach to the partition's edge.
const Unbounded = math.MaxInt32

// CheckMovingFrames refuses a function whose states are too large for each row to have its own.
func (f *Function) CheckMovingFrames() error {
	if f.family == quantiles || f.family == distincts {
		return sqlerr.Unsupported("%s over a moving or running frame", f.Name)
	}
	return nil
}

// Scan replaces the states with one for each of rows.Len rows: that of the row's frame. Of rows
// it reads Args, Filter, Position and Ends, which are the partitions and cover every row. The
// cost of a row does not depend on the frame.
//
// A partition is cut into blocks as long as the frame. Every frame is then a suffix of one block
// and a prefix of the next, so two running scans and a merge give it. Nothing is subtracted,
// which would let one huge or infinite value spoil the frames after it.
func (s *States) Scan(rows *Rows, frame Frame) error {
	f := s.function
	if err := f.CheckMovingFrames(); err != nil {
		return err
	}
	s.Reset(rows.Len)
	frame.Preceding = max(-rows.Len, min(frame.Preceding, rows.Len))
	frame.Following = max(-rows.Len, min(frame.Following, rows.Len))
	width := frame.Preceding + frame.Following + 1
	if width <= 0 || rows.Len == 0 {
		return nil
	}
	if fast, ok := s.kernel.(slider); ok && frame.Following == 0 && s.dense.skipped(rows, f) == nil {
		s.dense.sel = nil
		s.dense.gather(rows, f)
		if fast.slide(rows.Ends, width, &s.dense.input) {
			return nil
		}
	}
	if s.frames == nil {
		s.frames = &framer{prefixes: side{states: s.sibling()}, suffixes: side{states: s.sibling()}}
	}
	s.frames.plan(rows.Ends, frame, width)
	each := Rows{Args: rows.Args, Len: rows.Len, Filter: rows.Filter, Position: rows.Position, Groups: s.upTo(rows.Len)}
	s.frames.prefixes.run(s, &each)
	s.frames.suffixes.run(s, &each)
	return nil
}

// framer computes frames for any kernel, from its add and merge alone.
type framer struct{ prefixes, suffixes side }

// side is one of the two running scans, and the frames that take part of it.
type side struct {
	states     *States
	scan, take pairs
}

// pairs is the arguments of a merge.
type pairs struct{ groups, sources []uint32 }

func (p *pairs) reset(capacity int) {
	p.groups, p.sources = vector.Sized(p.groups, capacity)[:0], vector.Sized(p.sources, capacity)[:0]
}

// add appends n pairs, whose group and source move by their steps from one to the next.
func (p *pairs) add(n, group, groupStep, source, sourceStep int) {
	if n <= 0 {
		return
	}
	at := len(p.groups)
	p.groups, p.sources = p.groups[:at+n], p.sources[:at+n]
	groups, sources := p.groups[at:], p.sources[at:][:n]
	for i := range groups {
		groups[i], sources[i] = uint32(group), uint32(source)
		group, source = group+groupStep, source+sourceStep
	}
}

func (f *framer) plan(ends []uint32, frame Frame, width int) {
	for _, p := range []*pairs{&f.prefixes.scan, &f.prefixes.take, &f.suffixes.scan, &f.suffixes.take} {
		p.reset(int(ends[len(ends)-1]))
	}
	start := 0
	for _, end := range ends {
		f.planPartition(start, int(end), frame, width)
		start = int(end)
	}
}

func (f *framer) planPartition(start, end int, frame Frame, width int) {
	// take gives source row i to the row i+shift, for those i in [lo, hi) that have such a row.
	take := func(s *side, lo, hi, shift int) {
		lo, hi = max(lo, start-shift), min(hi, end-shift)
		s.take.add(hi-lo, lo+shift, 1, lo, 1)
	}
	for block := start; block < end; block += width {
		last := min(block+width, end) - 1
		f.prefixes.scan.add(last-block, block+1, 1, block, 1)
		f.suffixes.scan.add(last-block, last-1, -1, last, -1)
		// A frame that starts where a block does is all prefix.
		take(&f.prefixes, block, last+1, -frame.Following)
		take(&f.suffixes, block+1, last+1, frame.Preceding)
		if last == end-1 {
			// Frames that pass the partition's end have the last prefix, if they reach back to its start.
			lo, hi := max(start, end-frame.Following), min(end, block+frame.Preceding+1)
			f.prefixes.take.add(hi-lo, lo, 1, last, 0)
		}
	}
}

func (s *side) run(into *States, each *Rows) {
	if len(s.take.groups) == 0 {
		return
	}
	s.states.Reset(each.Len)
	s.states.Update(each)
	s.states.Merge(s.scan.groups, s.states, s.scan.sources)
	into.Merge(s.take.groups, s.states, s.take.sources)
}

func (f *framer) footprint() int64 {
	const lists = 8
	return f.prefixes.states.Footprint() + f.suffixes.states.Footprint() + lists*footprintOf(f.prefixes.scan.groups)
}
