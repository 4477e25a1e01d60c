package planner

import (
	"sync"
	"time"

	"freshet/planner/bind"
	"freshet/planner/explain"
	"freshet/planner/logical"
	"freshet/planner/statement"
)

// outline is what EXPLAIN prints of a statement. Most are never asked, so it holds plans and not text.
type outline []outlinePart

// outlinePart is a plan, under a heading if it is a step of a write or a push query.
type outlinePart struct {
	step *bind.Step
	push *statement.Query
	plan *logical.Plan
}

func (o outline) lines(zone *time.Location) (lines []string) {
	for _, part := range o {
		switch {
		case part.step != nil:
			lines = append(lines, stepHeading(part.step))
		case part.push != nil:
			lines = append(lines, explain.Emit(part.push))
		}
		lines = append(lines, explain.Lines(part.plan, zone)...)
	}
	return lines
}

func (o outline) onDemand(zone *time.Location) func() []string {
	return sync.OnceValue(func() []string { return o.lines(zone) })
}
