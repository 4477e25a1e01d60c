package optimize

import (
	"slices"

	"freshet/planner/logical"
)

// pushFilters moves each condition as far down as it means the same, into a scan if it can.
func pushFilters(plan *logical.Plan, _ Env) { plan.Root = push(plan.Root, nil) }

// push returns node, filtered by conditions.
func push(node logical.Node, conditions []*logical.Expr) logical.Node {
	switch node := node.(type) {
	case *logical.Filter:
		return push(node.Input, append(conjuncts(node.Conditions), conditions...))
	case *logical.Scan:
		node.Conditions = append(node.Conditions, conditions...)
		return node
	case *logical.Join:
		return pushIntoJoin(node, conditions)
	case *logical.AsofJoin:
		return pushIntoAsofJoin(node, conditions)
	case *logical.Union:
		return pushIntoUnion(node, conditions)
	}
	usable := usableBelow(node)
	var below, above []*logical.Expr
	for _, condition := range conditions {
		// An earlier condition may be what keeps a later one from failing.
		guarded := len(above) > 0 && condition.MayFail()
		if len(usable) > 0 && movable(condition, usable) && !guarded {
			below = append(below, condition)
		} else {
			above = append(above, condition)
		}
	}
	for _, input := range node.Inputs() {
		*input = push(*input, below)
	}
	return logical.Where(node, above)
}

// usableBelow returns the input columns by which rows may be dropped before a node as well as after.
func usableBelow(node logical.Node) []*logical.Column {
	switch node := node.(type) {
	case *logical.Expand, *logical.Compute, *logical.Sort, *logical.EventWindow, *logical.Admission:
		return (*node.Inputs()[0]).Columns()
	case *logical.Gate:
		// A gate, its Aggregate and that one's EventWindow run as one, so nothing may stop between them.
		if _, ok := node.Input.(*logical.Aggregate); ok {
			return usableBelow(node.Input)
		}
		return node.Input.Columns()
	case *logical.Aggregate:
		if window, ok := node.Input.(*logical.EventWindow); ok {
			return slices.DeleteFunc(slices.Clone(node.Keys), func(key *logical.Column) bool { return key == window.Begin || key == window.End })
		}
		return node.Keys
	case *logical.Window:
		return node.Partition
	}
	return nil
}

// conjuncts splits conditions at AND, and drops those that are always true.
func conjuncts(conditions []*logical.Expr) []*logical.Expr {
	var split []*logical.Expr
	for _, condition := range conditions {
		split = condition.Conjuncts(split)
	}
	return slices.DeleteFunc(split, func(condition *logical.Expr) bool { return condition.IsBool(true) })
}

// movable reports whether a condition can be judged where only some columns exist. A volatile
// one never moves, as it would be drawn for other rows than those it was written for.
func movable(condition *logical.Expr, columns []*logical.Column) bool {
	return !condition.IsVolatile() && condition.Within(columns)
}

// take removes and returns the conditions that can be judged on some columns.
func take(conditions *[]*logical.Expr, columns []*logical.Column) (taken []*logical.Expr) {
	var rest []*logical.Expr
	for _, condition := range *conditions {
		if movable(condition, columns) {
			taken = append(taken, condition)
		} else {
			rest = append(rest, condition)
		}
	}
	*conditions = rest
	return taken
}
