package optimize

import (
	"slices"

	"freshet/planner/logical"
)

// pushFilters moves each condition as far down as it means the same, into a scan if it can.
func pushFilters(plan *logical.Plan, _ Env) { plan.Root = push(plan.Root, nil) }

// push returns node, filtered by conditions.
func push(node logical.Node, conditions []*logical.Expr) logical.Node {
	// usable is the input columns by which rows may be dropped before node as well as after.
	var usable []*logical.Column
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
	case *logical.Expand:
		usable = node.Input.Columns()
	case *logical.Compute:
		usable = node.Input.Columns()
	case *logical.Sort:
		usable = node.Columns()
	case *logical.Aggregate:
		usable = node.Keys
	case *logical.Window:
		usable = node.Partition
	}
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

func pushIntoJoin(join *logical.Join, above []*logical.Expr) logical.Node {
	leftColumns, rightColumns := join.Left.Columns(), join.Right.Columns()
	if rejectsNulls(above, rightColumns) {
		join.Kind = logical.InnerJoin
	}
	join.Conditions = conjuncts(join.Conditions)
	var left []*logical.Expr
	if join.Kind == logical.InnerJoin {
		join.Conditions = append(join.Conditions, take(&above, join.Columns())...)
		left = take(&join.Conditions, leftColumns)
	} else {
		left = take(&above, leftColumns)
	}
	right := take(&join.Conditions, rightColumns)

	var leftKeys, rightKeys []*logical.Column
	for _, condition := range join.Conditions {
		if l, r, _, ok := condition.Sides(leftColumns, rightColumns); ok && isColumnEquality(condition) {
			leftKeys, rightKeys = append(leftKeys, l.Column), append(rightKeys, r.Column)
		}
	}
	forRight := implied(left, leftKeys, rightKeys, right)
	if join.Kind == logical.InnerJoin {
		left = append(implied(right, rightKeys, leftKeys, left), left...)
	}
	join.Left, join.Right = push(join.Left, left), push(join.Right, append(forRight, right...))
	return logical.Where(join, above)
}

// pushIntoAsofJoin filters the right side by its keys alone: dropping a row for any other
// reason would let one further away in time match in its place.
func pushIntoAsofJoin(join *logical.AsofJoin, above []*logical.Expr) logical.Node {
	if rejectsNulls(above, join.Right.Columns()) {
		join.Kind = logical.InnerJoin
	}
	left := take(&above, join.Left.Columns())
	var right []*logical.Expr
	if join.Kind == logical.InnerJoin {
		right = take(&above, join.RightKeys)
	}
	forLeft, forRight := implied(right, join.RightKeys, join.LeftKeys, left), implied(left, join.LeftKeys, join.RightKeys, right)
	join.Left, join.Right = push(join.Left, append(forLeft, left...)), push(join.Right, append(forRight, right...))
	return logical.Where(join, above)
}

func isColumnEquality(e *logical.Expr) bool {
	return e.Calls("equal") && e.Args[0].Op == logical.OpColumn && e.Args[1].Op == logical.OpColumn
}

// rejectsNulls reports whether some condition drops the rows in which all of columns are NULL,
// which are those that an outer join adds.
func rejectsNulls(conditions []*logical.Expr, columns []*logical.Column) bool {
	isOneOfThem := func(e *logical.Expr) bool { return slices.Contains(columns, e.Unwidened().Column) }
	return slices.ContainsFunc(conditions, func(e *logical.Expr) bool {
		if e.IsComparison() || e.Calls("is_not_null") {
			return slices.ContainsFunc(e.Args, isOneOfThem)
		}
		return e.Op == logical.OpIn && isOneOfThem(e.Args[0])
	})
}

// implied restates, for the keys of a join's other side, the conditions that compare a key with
// fixed values. It leaves out those already known there.
func implied(conditions []*logical.Expr, from, to []*logical.Column, known []*logical.Expr) (found []*logical.Expr) {
	for _, condition := range conditions {
		if at := slices.Index(from, restricted(condition)); at >= 0 {
			restated := condition.Substitute(from[at], logical.Ref(to[at]))
			if !slices.ContainsFunc(known, restated.Equal) {
				found = append(found, restated)
			}
		}
	}
	return found
}

// restricted returns the column that a condition compares with fixed values, or nil.
func restricted(condition *logical.Expr) *logical.Column {
	if !condition.IsComparison() && condition.Op != logical.OpIn {
		return nil
	}
	subject, values := condition.Args[0], condition.Args[1:]
	if condition.IsComparison() && subject.IsFixed() {
		subject, values = condition.Args[1], condition.Args[:1]
	}
	if slices.ContainsFunc(values, func(value *logical.Expr) bool { return !value.IsFixed() }) {
		return nil
	}
	return subject.Unwidened().Column
}
