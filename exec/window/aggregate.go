package window

import (
	"slices"

	"freshet/exec/aggregate"
	"freshet/internal/vector"
)

// Aggregate is a function of some columns over each row's frame.
func Aggregate(function *aggregate.Function, columns []int, frame Frame) Call {
	call := Call{result: function.Result, columns: columns, reach: frame.reach()}
	running := frame.start == -Unbounded && frame.end == 0
	if running {
		// The rows behind are summed up in a state, and need not be held.
		call.reach.back = 0
	}
	call.newEvaluator = func() evaluator {
		in := aggregator{columns: columns, states: function.NewStates(), views: make([]vector.Vector, len(columns))}
		for i := range in.views {
			in.rows.Args = append(in.rows.Args, &in.views[i])
		}
		if whole := frame.start == -Unbounded && frame.end == Unbounded; whole || frame.peers && frame.start == frame.end {
			return &sharedFrames{aggregator: in, whole: whole}
		}
		frames := &ownFrames{aggregator: in, frame: frame, reach: call.reach}
		if running {
			frames.behind = function.NewStates()
		}
		return frames
	}
	return call
}

// aggregator feeds held rows to an aggregate's states.
type aggregator struct {
	columns []int
	states  *aggregate.States
	views   []vector.Vector
	rows    aggregate.Rows
}

// view makes the held rows [lo, hi) the arguments, cut at the stretch's partitions.
func (a *aggregator) view(s *stretch, lo, hi int) {
	for i, column := range a.columns {
		a.views[i] = s.cols[column].Slice(lo, hi)
	}
	a.rows.Len, a.rows.Ends = hi-lo, a.rows.Ends[:0]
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
	f.view(s, s.lo, s.hi)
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
	bounds          bounds
	groups, sources []uint32
}

func (f *ownFrames) footprint() int64 {
	return f.states.Footprint() + f.bounds.footprint() + 4*int64(cap(f.groups)+cap(f.sources))
}

func (f *ownFrames) evaluate(out *vector.Vector, s *stretch) error {
	first, last := s.parts[0], s.parts[len(s.parts)-1]
	lo, hi := max(first.first, s.lo-f.reach.back), min(last.end, s.hi+f.reach.ahead)
	f.view(s, lo, hi)
	f.rows.Position = int64(lo - first.first)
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
	f.bounds.set(f.frame, s)
	rows, shift := f.bounds.lo, uint32(lo)
	if f.frame.end == 0 {
		rows, shift = f.bounds.hi, shift+1
	}
	for i := range rows {
		rows[i] -= shift
	}
	return f.states.Finish(out, rows)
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
