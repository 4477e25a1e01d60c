package explain

import (
	"slices"

	"freshet/planner/logical"
)

// recomputation returns a note for each node of a push query that has no incremental form.
func recomputation(parts []*logical.Plan) map[logical.Node]string {
	notes := map[logical.Node]string{}
	for _, part := range parts {
		logical.Walk(&part.Root, func(place *logical.Node) {
			switch node := (*place).(type) {
			case *logical.Window, *logical.GapFill:
				notes[node] = " (recomputes the partitions that change)"
			case *logical.Recursion:
				notes[node] = " (recomputes all its rows at each change)"
			case *logical.Filter:
				if window := topWindow(node); window != nil {
					notes[window] = " (keeps the first rows of each partition)"
				}
			}
		})
	}
	return notes
}

// topWindow returns the window under a filter, if that only numbers rows and the filter bounds the number.
func topWindow(filter *logical.Filter) *logical.Window {
	input := filter.Input
	for compute, ok := input.(*logical.Compute); ok; compute, ok = input.(*logical.Compute) {
		input = compute.Input
	}
	window, ok := input.(*logical.Window)
	if !ok || slices.ContainsFunc(window.Calls, func(call logical.WindowCall) bool { return call.Name != "row_number" }) {
		return nil
	}
	bounds := func(number, limit *logical.Expr) bool {
		return limit.IsFixed() && slices.ContainsFunc(window.Calls, func(call logical.WindowCall) bool { return call.Result == number.Column })
	}
	for _, e := range logical.And(filter.Conditions...).Conjuncts(nil) {
		if e.Calls("equal", "lt", "lte") && bounds(e.Args[0], e.Args[1]) || e.Calls("equal", "gt", "gte") && bounds(e.Args[1], e.Args[0]) {
			return window
		}
	}
	return nil
}
