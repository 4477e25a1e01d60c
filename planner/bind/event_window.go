package bind

import (
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/planpb"
)

// windowKinds gives the kind and the parameters of each call that makes event-time windows.
var windowKinds = map[string]struct {
	kind       planpb.Windowing_Kind
	parameters []string
}{
	"tumble":  {planpb.Windowing_TUMBLE, []string{"ts", "size"}},
	"hop":     {planpb.Windowing_HOP, []string{"ts", "size", "slide"}},
	"session": {planpb.Windowing_SESSION, []string{"ts", "gap"}},
}

const windowBeginName, windowEndName = "windowbegin", "windowend"

func isEventWindowCall(name string) bool {
	return windowKinds[name].parameters != nil || name == windowBeginName || name == windowEndName
}

// eventWindow is a block's TUMBLE, HOP or SESSION.
type eventWindow struct {
	location   int32
	windowing  *planpb.Windowing
	time       *logical.Expr
	begin, end *logical.Column
}

// findEventWindow binds the window among the items of GROUP BY, and returns the other items. It
// comes before the select list, which needs the window's bounds.
func (b *Binder) findEventWindow(q *block, items []*pg.Node) (others []*pg.Node) {
	for _, item := range items {
		call := item.GetFuncCall()
		switch {
		case call == nil || windowKinds[lastName(call.Funcname)].parameters == nil:
			others = append(others, item)
		case q.grouping.window != nil:
			b.failf(call.Location, sqlerr.Grouping, "GROUP BY takes only one of TUMBLE, HOP and SESSION")
		default:
			q.grouping.window = b.eventWindow(call, q.scope)
		}
	}
	return others
}

func (b *Binder) eventWindow(call *pg.FuncCall, s scope) *eventWindow {
	form := windowKinds[lastName(call.Funcname)]
	name, args := form.kind.String(), b.namedArguments(call, len(form.parameters), form.parameters...)
	if b.err != nil {
		return nil
	}
	in := context{scope: s, clause: "the arguments of " + name}
	w := &eventWindow{location: call.Location, time: b.settle(b.expr(args[0], in))}
	if w.time.Type == types.Date {
		w.time = logical.Cast(w.time, types.Timestamp)
	}
	if !w.time.Type.IsTimestamp() || w.time.IsVolatile() {
		b.failf(w.time.Location, sqlerr.DatatypeMismatch, "the first argument of %s must be a row's timestamp, not %s", name, w.time.Type)
	}
	w.windowing = &planpb.Windowing{Kind: form.kind, SizeMicros: b.windowLength(args[1], in), SlideMicros: b.windowLength(args[len(args)-1], in)}
	if err := w.windowing.Check(); err != nil {
		b.failf(call.Location, sqlerr.InvalidParameterValue, "%v", err)
	}
	w.begin, w.end = &logical.Column{Name: "window_begin", Type: w.time.Type}, &logical.Column{Name: "window_end", Type: w.time.Type}
	return w
}

// windowLength takes a day as 24 hours.
func (b *Binder) windowLength(node *pg.Node, in context) (micros int64) {
	length := b.expr(node, in)
	if isOpen(length) {
		length = b.coerce(length, types.Interval)
	}
	if length = length.Fold(b.zone); length.Op != logical.OpConstant || length.Type != types.Interval || length.IsNull() {
		b.failf(parse.Location(node), sqlerr.InvalidParameterValue, "a window's size, slide or gap must be a constant interval, as in INTERVAL '1 minute'")
		return 0
	}
	span := vector.Values[types.IntervalValue](length.Value)[0]
	if span.Months != 0 {
		b.fail(parse.Location(node), sqlerr.Unsupported("a window of months or years, whose length varies,").WithHint("group by date_trunc or time_bucket"))
	}
	const day = int64(24 * time.Hour / time.Microsecond)
	days := min(max(int64(span.Days), -1<<20), 1<<20)
	return days*day + min(max(span.Micros, -1<<62), 1<<62)
}

// eventWindowCall binds WindowBegin and WindowEnd. A window itself gets here only if misplaced.
func (b *Binder) eventWindowCall(node *pg.FuncCall, name string, in context) *logical.Expr {
	if name != windowBeginName && name != windowEndName {
		return b.failf(node.Location, sqlerr.Grouping, "%s must be a whole item of a plain GROUP BY", strings.ToUpper(name))
	}
	if b.namedArguments(node, 0); in.grouping == nil || in.grouping.window == nil {
		return b.fail(node.Location, sqlerr.New(sqlerr.Grouping, "there is no window for %s() in %s", name, in.clause).
			WithHint("it reads the groups of a query that has TUMBLE, HOP or SESSION in GROUP BY"))
	}
	if name == windowBeginName {
		return located(logical.Ref(in.grouping.window.begin), node.Location)
	}
	return located(logical.Ref(in.grouping.window.end), node.Location)
}

// groupByWindow finishes an Aggregate whose input is still to get the columns of compute.
func (w *eventWindow) groupByWindow(groups *logical.Aggregate, compute *logical.Compute) logical.Node {
	window := &logical.EventWindow{Windowing: w.windowing, Time: compute.Column(w.time), Begin: w.begin, End: w.end}
	pane, tumbles := logical.PaneOf(logical.Ref(window.Time), w.windowing), w.windowing.Kind == planpb.Windowing_TUMBLE
	if window.Pane = w.begin; !tumbles {
		window.Pane = &logical.Column{Name: "pane", Type: pane.Type}
	}
	// A row with no time is in no window.
	timed := logical.Where(compute.Over(groups.Input), []*logical.Expr{logical.Builtin("is_not_null", logical.Ref(window.Time))})
	window.Input = &logical.Compute{Unary: logical.Unary{Input: timed}, Added: []*logical.Column{window.Pane}, Values: []*logical.Expr{pane}}
	groups.Input, groups.Keys = window, append([]*logical.Column{w.begin}, groups.Keys...)
	if !tumbles {
		groups.Keys = append(groups.Keys, w.end)
		return groups
	}
	end := logical.Builtin("add", logical.Ref(w.begin), logical.Interval(w.windowing.SizeMicros))
	return &logical.Compute{Unary: logical.Unary{Input: groups}, Added: []*logical.Column{w.end}, Values: []*logical.Expr{end}}
}
