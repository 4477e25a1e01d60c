package window

import "freshet/internal/plan"

// Frame is the rows of its partition that a call sees from each row.
type Frame struct {
	// start and end are the offsets from the row to the frame's first and last rows.
	start, end int
	// peers makes the offsets count groups of peers.
	peers bool
	// startBy and endBy, unless nil, replace an offset.
	startBy, endBy *Distance
	exclusion      plan.Exclusion
}

// Rows is the frame ROWS BETWEEN start AND end, where PRECEDING is negative.
func Rows(start, end int64) Frame { return Frame{start: clamp(start), end: clamp(end)} }

// Groups is the same for GROUPS, and with offsets that are 0 or unbounded for RANGE too.
func Groups(start, end int64) Frame {
	frame := Rows(start, end)
	frame.peers = !frame.whole()
	return frame
}

// Range is Groups(0, 0) or the like, with a distance in place of each offset that has one.
func (f Frame) Range(start, end *Distance) Frame {
	f.startBy, f.endBy = start, end
	return f
}

// Excluding returns the frame without some rows.
func (f Frame) Excluding(exclusion plan.Exclusion) Frame {
	f.exclusion = exclusion
	return f
}

func (f Frame) whole() bool { return f.start == -Unbounded && f.end == Unbounded }

// Moves is false for the frames that never overlap in part: a row's whole partition, or its peers.
func (f Frame) Moves() bool {
	shared := f.whole() || f.peers && f.start == f.end
	return !shared || f.wanders() || f.exclusion != plan.ExcludeNone
}

// measured reports whether a bound depends on the values of the window's sort key.
func (f Frame) measured() bool { return f.startBy != nil || f.endBy != nil }

// wanders reports whether a bound may lie any number of rows away, and yet not at the partition's edge.
func (f Frame) wanders() bool {
	countsGroups := func(offset int) bool { return f.peers && offset != 0 && !isUnbounded(offset) }
	return f.measured() || countsGroups(f.start) || countsGroups(f.end)
}

func isUnbounded(offset int) bool { return offset == Unbounded || offset == -Unbounded }

func (f Frame) reach() reach {
	if f.wanders() {
		return reach{back: Unbounded, ahead: Unbounded, peers: true, values: f.measured()}
	}
	return reach{back: max(0, -f.start), ahead: max(0, f.end), peers: f.peers || f.exclusion >= plan.ExcludeGroup}
}
