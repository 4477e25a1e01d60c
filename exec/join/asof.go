package join

import (
	"math"

	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// NewAsof returns the join that gives each left row the right row with equal keys that is
// nearest in time on one side. Of right rows with equal times, looking back takes the one
// written last, and looking forward the one written first.
//
// A right input that is stored by those keys and that time is read in place, only where the
// left rows lead; see asof_stored.go. Any other is held and sorted in memory; see asof_held.go.
// Few left rows thin it first; see asof_few.go. Two tables that are stored by time alone are merged;
// see asof_eras.go.
func NewAsof(left, right op.Operator, spec *planpb.AsofJoin) op.Operator {
	a := &asofJoin{
		inputs:   inputs{left: left, right: right, leftKeys: ints(spec.LeftKeys), rightKeys: ints(spec.RightKeys), part: part{byKeyAlone: true}},
		leftTime: int(spec.LeftTime), rightTime: int(spec.RightTime),
	}
	if spec.Furthest != nil {
		a.furthest = []int{int(*spec.Furthest)}
	}
	if spec.KeepUnmatched {
		a.kind = Left
	}
	if spec.RightSeq != nil {
		a.tieBreaks = []int{int(*spec.RightSeq)}
	}
	c := spec.Comparison
	a.forward = c == planpb.AsofJoin_LESS_EQUAL || c == planpb.AsofJoin_LESS
	a.tiesAfter = c == planpb.AsofJoin_GREATER || c == planpb.AsofJoin_LESS_EQUAL
	return a
}

func ints(values []uint32) []int {
	converted := make([]int, len(values))
	for i, value := range values {
		converted[i] = int(value)
	}
	return converted
}

type asofJoin struct {
	inputs
	nearness
	leftTime, rightTime int
	// tieBreaks is the right input's _seq, if it has one.
	tieBreaks []int
	// furthest is the left column with the furthest right time that may match, if there is one.
	furthest []int
}

// nearness reduces the four comparisons to one search. A left time cuts its key's right rows,
// in order, into those before it and those after; the match is the row on one side of the cut.
type nearness struct {
	// forward takes the first row after the cut, rather than the last before.
	forward bool
	// tiesAfter puts the rows that have the left time itself after the cut.
	tiesAfter bool
}

// lastBefore returns the greatest time that lies before a left time's cut, if any can.
func (n nearness) lastBefore(time int64) (int64, bool) {
	return time - int64(bit(n.tiesAfter)), !n.tiesAfter || time != math.MinInt64
}

func (a *asofJoin) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	if t := a.left.Types()[a.leftTime]; compare.Words(t) != 1 {
		return nil, sqlerr.Unsupported("an ASOF join ordered by %s", t)
	}
	if a.rightIsOrderedBy(a.rightKeys) {
		if joined, err := a.openStored(ctx, need); joined != nil || err != nil {
			return joined, err
		}
	}
	if a.hasFewProbes(ctx) {
		return a.openThinned(ctx, need)
	}
	if joined, err := a.openEras(ctx, need); joined != nil || err != nil {
		return joined, err
	}
	return a.openHeld(ctx, need)
}

// tolerance is one cursor's means of undoing the matches that lie too far away.
type tolerance struct {
	furthest, times []int64
	all, rows       []uint32
}

// apply takes the matches of the left rows that count, as rows of times.
func (t *tolerance) apply(a *asofJoin, left *op.Batch, times *vector.Vector, matches []uint32) {
	if a.furthest == nil || times.Len == 0 {
		return
	}
	t.rows = vector.Sized(t.rows, len(matches))
	for i, match := range matches {
		t.rows[i] = min(match, uint32(times.Len-1))
	}
	t.times = compare.Ordinals(t.times, times, t.rows, 0)
	limits, rows := left.Cols[a.furthest[0]], selectedRows(&t.all, left)
	for i, limit := range compare.ViewOrdinals(&t.furthest, limits, left.Sel) {
		if time := t.times[i]; time != limit && (time > limit) == a.forward || limits.IsNull(int(rows[i])) {
			matches[i] = unmatched
		}
	}
}

// countUpTo counts the ascending times that are at most bound.
func countUpTo(times []int64, bound int64) int {
	if len(times) == 0 {
		return 0
	}
	at := 0
	for n := len(times); n > 1; n -= n / 2 {
		at += n / 2 & -bit(times[at+n/2] <= bound)
	}
	return at + bit(times[at] <= bound)
}

// advance is countUpTo for a caller that knows the count to be at least from, and expects it to
// be little more. Among the next 16 times it takes two steps, neither with a branch.
func advance(times []int64, from int, bound int64) int {
	const nearRows = 16
	if from+nearRows <= len(times) && times[from+nearRows-1] > bound {
		near := (*[nearRows]int64)(times[from:])
		at := 4 * (bit(near[3] <= bound) + bit(near[7] <= bound) + bit(near[11] <= bound)) & 12
		return from + at + bit(near[at] <= bound) + bit(near[at+1] <= bound) + bit(near[at+2] <= bound)
	}
	stride := nearRows
	for from+stride <= len(times) && times[from+stride-1] <= bound {
		from, stride = from+stride, 2*stride
	}
	return from + countUpTo(times[from:min(from+stride, len(times))], bound)
}
