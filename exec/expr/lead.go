package expr

import (
	"math"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// FarLead is a Lead that has no known bound.
const FarLead = math.MaxInt64

// Lead says that a timestamp column, less some expression of it, lies in [Least, Most] ticks.
type Lead struct {
	Column      int
	Least, Most int64
}

// Lead reports whether the expression only rounds one timestamp column down, or moves it by
// constant intervals.
func (e *Expr) Lead() (Lead, bool) {
	if !e.resultType.IsTimestamp() {
		return Lead{}, false
	}
	if e.kind == fieldKind {
		return Lead{Column: e.column}, true
	}
	hour := 3600 * e.resultType.TicksPerSecond()
	if column, buckets, ok := e.buckets(); ok {
		if width, _, ok := buckets.Grid(); ok {
			return Lead{column, 0, width - 1}, true
		}
		// A time zone may put a bucket's start a little after some of its rows.
		return Lead{column, -24 * hour, FarLead}, true
	}
	if !e.calls("add") && !e.calls("subtract") || e.args[0].resultType != e.resultType || !e.args[1].isConstant() ||
		e.args[1].resultType != types.Interval || e.args[1].value.IsNull(0) {
		return Lead{}, false
	}
	lead, ok := e.args[0].Lead()
	by := vector.Values[types.IntervalValue](e.args[1].value)[0]
	// Months and days vary in length, which the slack covers.
	hours, slack := 24*(30*float64(by.Months)+float64(by.Days)), 72*math.Abs(float64(by.Months))
	if by.Months != 0 || by.Days != 0 {
		slack += 48
	}
	if !ok || (math.Abs(hours)+slack+math.Abs(float64(by.Micros))/3600e6)*float64(hour) > 1<<50*float64(hour/3600e6) {
		return Lead{}, false
	}
	moved := int64(hours)*hour + by.Micros*(hour/3600e6)
	if e.calls("subtract") {
		moved = -moved
	}
	if lead.Least -= moved + int64(slack)*hour; lead.Most != FarLead {
		lead.Most -= moved - int64(slack)*hour
	}
	return lead, true
}
