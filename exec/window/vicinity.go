package window

import (
	"math"
	"slices"

	"freshet/internal/plan"
)

// Vicinity is the rows around a row that decide its values, in the window's order.
type Vicinity struct {
	// Back and Ahead count rows.
	Back, Ahead int
	// Span, unless 0, adds the rows whose first sort key is lower by no more than so many steps.
	Span int64
}

// Vicinity is false if a value may depend on rows at any distance.
func (s Spec) Vicinity() (all Vicinity, bounded bool) {
	for _, call := range s.Calls {
		own := call.vicinity
		if own == nil {
			return Vicinity{}, false
		}
		all = Vicinity{max(all.Back, own.Back), max(all.Ahead, own.Ahead), max(all.Span, own.Span)}
	}
	return all, true
}

// Ranks reports whether every call gives a row's place, which more rows can only make worse.
func (s Spec) Ranks() bool {
	return !slices.ContainsFunc(s.Calls, func(c Call) bool { return !c.ranks })
}

// vicinity is nil unless the frame is some rows, or a fixed span that ends by the row's peers.
func (f Frame) vicinity() *Vicinity {
	if !f.peers && !f.wanders() && f.exclusion <= plan.ExcludeCurrentRow && !isUnbounded(f.start) && !isUnbounded(f.end) {
		return &Vicinity{Back: max(0, -f.start), Ahead: max(0, f.end)}
	}
	trails := func(d *Distance) bool { return d != nil && d.sign < 0 && !d.key.Descending && d.zone == nil }
	if trails(f.startBy) && (trails(f.endBy) || f.endBy == nil && f.end == 0) {
		if steps := f.startBy.steps; steps.Hi == 0 && steps.Lo <= math.MaxInt64 {
			return &Vicinity{Span: int64(steps.Lo)}
		}
	}
	return nil
}
