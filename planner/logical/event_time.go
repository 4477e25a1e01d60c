package logical

import (
	"slices"
	"time"

	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/proto/planpb"
)

// EventWindow places rows in event-time windows, for the Aggregate right above it.
//
// Under HOP and SESSION it adds Begin and End, which are both keys of that Aggregate. Under TUMBLE
// it only describes: Begin is Pane, and End is computed from that above the Aggregate.
type EventWindow struct {
	Unary
	Windowing              *planpb.Windowing
	Time, Pane, Begin, End *Column
	// Cutoff, unless nil, is that of an Admission.
	Cutoff *Column
}

// Added lists the columns that the node makes.
func (w *EventWindow) Added() []*Column {
	if w.Windowing.Kind == planpb.Windowing_TUMBLE {
		return nil
	}
	return []*Column{w.Begin, w.End}
}

// Columns implements Node.
func (w *EventWindow) Columns() []*Column { return slices.Concat(w.Input.Columns(), w.Added()) }

// Reads implements Node.
func (w *EventWindow) Reads() []*Column {
	if w.Cutoff != nil {
		return []*Column{w.Time, w.Pane, w.Cutoff}
	}
	return []*Column{w.Time, w.Pane}
}

// PaneOf rounds a timestamp down to the start of its pane.
func PaneOf(timestamp *Expr, windowing *planpb.Windowing) *Expr {
	return Builtin("date_bin", Interval(windowing.PaneMicros()), timestamp, Constant(vector.Of(timestamp.Type, int64(0))))
}

// Interval is a length of time that no calendar stretches.
func Interval(micros int64) *Expr {
	return Constant(vector.Of(types.Interval, types.IntervalValue{Micros: micros}))
}

// Admission drops the rows of a table that came too late for their windows; see planpb.Admission.
type Admission struct {
	Unary
	Windowing         *planpb.Windowing
	Table             *catalogpb.Table
	Time, Seq, Cutoff *Column
	Allowance         time.Duration
}

// Columns implements Node.
func (a *Admission) Columns() []*Column { return append(slices.Clip(a.Input.Columns()), a.Cutoff) }

// Reads implements Node.
func (a *Admission) Reads() []*Column { return []*Column{a.Time, a.Seq} }

// Gate holds rows until they are due; see planpb.Gate.
type Gate struct {
	Unary
	Tables []*catalogpb.Table
	Time   *Column
	Delay  time.Duration
	// Each is nil for never.
	Idle, Lateness *time.Duration
}

// Reads implements Node.
func (g *Gate) Reads() []*Column { return []*Column{g.Time} }

// Clocked marks its input, a Filter of one condition or a Compute of one value, as a comparison
// with the server's clock. It is placed after the optimizer has run.
type Clocked struct{ Unary }

// Lookup marks a join's right input as looked up. It is placed after the optimizer has run.
type Lookup struct {
	Unary
	Arrivals []Arrival
}

// Arrival is a column of a lookup's events; see planpb.Lookup.
type Arrival struct {
	Column *Column
	Table  *catalogpb.Table
}
