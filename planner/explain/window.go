package explain

import (
	"fmt"
	"strings"

	"freshet/internal/plan"
	"freshet/planner/logical"
)

func (p *printer) windowCall(call logical.WindowCall) string {
	text := p.column(call.Result) + " := " + call.Name + "(" + list(call.Args, p.expr) + ")" + clause(" where ", p.expr(call.Filter))
	frame := call.Frame
	if frame == logical.WholePartition {
		return text
	}
	text = fmt.Sprintf("%s %s [%s, %s]", text, strings.ToLower(frame.Unit.String()), p.bound(frame.Start, "first"), p.bound(frame.End, "last"))
	if frame.Exclusion != plan.ExcludeNone {
		text += " exclude " + strings.ToLower(frame.Exclusion.String())
	}
	return text
}

func (p *printer) bound(b logical.Bound, unbounded string) string {
	switch {
	case b.Unbounded():
		return unbounded
	case b.Side == plan.Preceding:
		return "-" + p.expr(b.Offset)
	case b.Side == plan.Following:
		return "+" + p.expr(b.Offset)
	}
	return "current"
}
