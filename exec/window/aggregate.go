package window

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/internal/plan"
	"freshet/internal/vector"
)

// NoFilter is the filter column of an Aggregate that has none.
const NoFilter = -1

// Aggregate is a function of some columns over those rows of each row's frame in which a boolean
// column is true.
func Aggregate(function *aggregate.Function, columns []int, filter int, frame Frame) Call {
	call := Call{result: function.Result, columns: columns, reach: frame.reach(), vicinity: frame.vicinity()}
	if filter != NoFilter {
		call.columns = append(slices.Clip(columns), filter)
	}
	regular := !frame.wanders() && frame.exclusion == plan.ExcludeNone && (!function.Ranks() || !frame.Moves())
	running := regular && frame.start == -Unbounded && frame.end == 0
	if running {
		// The rows behind are summed up in a state, and need not be held.
		call.reach.back = 0
	}
	call.newEvaluator = func() evaluator {
		general := &anyFrames{aggregator: newAggregator(function, columns, filter), frame: frame, ranker: function.NewRanker()}
		if !regular {
			return general
		}
		e, in := &regularFrames{long: general}, newAggregator(function, columns, filter)
		if running {
			e.behind = function.NewStates()
		}
		if !frame.Moves() {
			e.held = &sharedFrames{aggregator: in, whole: frame.whole()}
		} else {
			e.held = &ownFrames{aggregator: in, frame: frame, reach: call.reach, behind: e.behind}
		}
		return e
	}
	return call
}

// regularFrames evaluates frames whose shape allows a quicker way while their rows are held.
type regularFrames struct {
	held evaluator
	long *anyFrames
	// behind is ownFrames'.
	behind *aggregate.States
}

func (f *regularFrames) footprint() int64 { return f.held.footprint() + f.long.footprint() }

func (f *regularFrames) evaluate(out *vector.Vector, s *stretch) error {
	switch {
	case s.long == nil:
		return f.held.evaluate(out, s)
	case s.long.first < s.long.resumed:
		return f.long.resume(out, s, f.behind)
	}
	return f.long.evaluate(out, s)
}

// aggregator feeds rows to an aggregate's states.
type aggregator struct {
	function *aggregate.Function
	// columns has the arguments and then the filter, if there is one.
	columns []int
	states  *aggregate.States
	views   []vector.Vector
	rows    aggregate.Rows
}

func newAggregator(function *aggregate.Function, columns []int, filter int) aggregator {
	a := aggregator{function: function, columns: columns, states: function.NewStates(), views: make([]vector.Vector, len(columns)+1)}
	for i := range columns {
		a.rows.Args = append(a.rows.Args, &a.views[i])
	}
	if filter != NoFilter {
		a.columns, a.rows.Filter = append(slices.Clip(columns), filter), &a.views[len(columns)]
	}
	return a
}

// view makes the rows [lo, hi) of a page the arguments.
func (a *aggregator) view(s *stretch, page rowsAt, lo, hi int) {
	for i, column := range a.columns {
		a.views[i] = page.cols[column].Slice(lo-page.base, hi-page.base)
	}
	a.states.Watch(s.watch)
	a.rows.Len, a.rows.Position = hi-lo, int64(lo-s.parts[0].first)
}

// viewParts is view for held rows, which it cuts at the stretch's partitions.
func (a *aggregator) viewParts(s *stretch, lo, hi int) {
	a.view(s, s.rowsAt, lo, hi)
	a.rows.Ends = a.rows.Ends[:0]
	for _, p := range s.parts {
		a.rows.Ends = append(a.rows.Ends, uint32(min(p.end, hi)-lo))
	}
}

// sharedFrames evaluates a frame that many rows have in common: their whole partition, or their
// peers. A stretch splits neither, so each is aggregated once, as a group.
type sharedFrames struct {
	aggregator
	whole   bool
	results vector.Vector
	groups  []uint32
}

func (f *sharedFrames) footprint() int64 {
	return f.states.Footprint() + f.results.Footprint() + 4*int64(cap(f.groups))
}

func (f *sharedFrames) evaluate(out *vector.Vector, s *stretch) error {
	f.viewParts(s, s.lo, s.hi)
	if !f.whole {
		f.rows.Ends = f.rows.Ends[:0]
		for row := s.lo + 1; row <= s.hi; row++ {
			if row == s.hi || s.leadsPeers[row] {
				f.rows.Ends = append(f.rows.Ends, uint32(row-s.lo))
			}
		}
	}
	f.rows.Groups = vector.Iota(f.rows.Groups, 0, len(f.rows.Ends))
	f.states.Reset(len(f.rows.Ends))
	f.states.Update(&f.rows)
	f.results.Reset(out.Type)
	if err := f.states.Finish(&f.results, nil); err != nil {
		return err
	}
	f.groups = aggregate.ExpandRuns(f.rows.Groups, f.rows.Ends, f.groups)
	out.AppendRows(&f.results, f.groups)
	return nil
}

// ownFrames evaluates a frame that moves or grows from row to row, by scanning the stretch and
// the rows that it reaches.
type ownFrames struct {
	aggregator
	frame Frame
	reach reach
	// behind, for a running frame, is the one state of the last row answered.
	behind          *aggregate.States
	groups, sources []uint32
	// answered counts the rows of earlier stretches, so that a row has one position in all.
	answered int64
}

func (f *ownFrames) footprint() int64 {
	return f.states.Footprint() + 4*int64(cap(f.groups)+cap(f.sources))
}

func (f *ownFrames) evaluate(out *vector.Vector, s *stretch) error {
	first, last := s.parts[0], s.parts[len(s.parts)-1]
	lo, hi := max(first.first, s.lo-f.reach.back), min(last.end, s.hi+f.reach.ahead)
	f.viewParts(s, lo, hi)
	f.rows.Position, f.answered = f.answered+int64(lo-s.lo), f.answered+int64(s.hi-s.lo)
	if err := f.states.Scan(&f.rows, aggregate.Frame{Preceding: -f.frame.start, Following: f.frame.end}); err != nil {
		return err
	}
	if f.behind != nil {
		f.carry(first)
	}
	if !f.frame.peers || !slices.Contains(s.leadsPeers[s.lo:s.hi], false) {
		return f.states.FinishRange(out, s.lo-lo, s.hi-lo)
	}
	// A frame that ends at a row's last peer is that peer's own, and so for one that starts at its first.
	f.sources = vector.Sized(f.sources, s.hi-s.lo)
	all := part{lo: s.lo, hi: s.hi}
	for g := s.group(all, s.lo); g.lo < s.hi; g = s.group(all, g.hi) {
		peer := g.lo
		if f.frame.end == 0 {
			peer = g.hi - 1
		}
		fill(f.sources[g.lo-s.lo:g.hi-s.lo], uint32(peer-lo))
	}
	return f.states.Finish(out, f.sources)
}

// carry adds the rows of earlier stretches to the running frames of a partition that goes on.
func (f *ownFrames) carry(first part) {
	if first.first < first.lo {
		f.groups = vector.Iota(f.groups, 0, first.hi-first.lo)
		f.sources = vector.Sized(f.sources, len(f.groups))
		clear(f.sources)
		f.states.Merge(f.groups, f.behind, f.sources)
	}
	f.behind.Reset(1)
	f.behind.Merge([]uint32{0}, f.states, []uint32{uint32(f.rows.Len - 1)})
}
