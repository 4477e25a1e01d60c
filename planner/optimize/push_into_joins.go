package optimize

import (
	"slices"

	"freshet/planner/logical"
)

func pushIntoJoin(join *logical.Join, above []*logical.Expr) logical.Node {
	join.Conditions = conjuncts(join.Conditions)
	if join.Kind == logical.MarkJoin {
		if settled := settleMark(join, above); settled != nil {
			return settled
		}
	}
	if simplifyKind(join, above); join.Kind == logical.FullJoin {
		join.Left, join.Right = push(join.Left, nil), push(join.Right, nil)
		return logical.Where(join, above)
	}
	leftColumns, rightColumns := join.Left.Columns(), join.Right.Columns()
	// Only where a left row needs a match can the join's own conditions drop it early.
	needsMatch := join.Kind == logical.InnerJoin || join.Kind == logical.SemiJoin
	var left []*logical.Expr
	if needsMatch {
		left = take(&join.Conditions, leftColumns)
	}
	if left = append(left, take(&above, leftColumns)...); join.Kind == logical.InnerJoin {
		join.Conditions = append(join.Conditions, take(&above, join.Columns())...)
	}
	right := take(&join.Conditions, rightColumns)

	var leftKeys, rightKeys []*logical.Column
	for _, condition := range join.Conditions {
		if l, r, _, ok := condition.Sides(leftColumns, rightColumns); ok && isColumnEquality(condition) {
			leftKeys, rightKeys = append(leftKeys, l.Column), append(rightKeys, r.Column)
		}
	}
	forRight := implied(left, leftKeys, rightKeys, right)
	if needsMatch {
		left = append(implied(right, rightKeys, leftKeys, left), left...)
	}
	join.Left, join.Right = push(join.Left, left), push(join.Right, append(forRight, right...))
	return logical.Where(join, above)
}

// simplifyKind leaves no kind that favours the right side, and stops an outer join from adding the
// rows that conditions above it would drop.
func simplifyKind(join *logical.Join, above []*logical.Expr) {
	if join.Kind == logical.FullJoin && rejectsNulls(above, join.Right.Columns()) {
		join.Kind = logical.RightJoin
	} else if join.Kind == logical.FullJoin && rejectsNulls(above, join.Left.Columns()) {
		join.Kind = logical.LeftJoin
	}
	if join.Kind == logical.RightJoin || join.Kind == logical.RightSemiJoin || join.Kind == logical.RightAntiJoin {
		join.Mirror()
	}
	if join.Kind == logical.LeftJoin && rejectsNulls(above, join.Right.Columns()) {
		join.Kind = logical.InnerJoin
	}
}

// settleMark makes a semi or anti join of a mark join whose mark must be TRUE, or must be FALSE and
// cannot be NULL, and pushes the other conditions into that. Otherwise it returns nil.
func settleMark(join *logical.Join, above []*logical.Expr) logical.Node {
	separateTest(join)
	mark := join.Mark
	at := slices.IndexFunc(above, func(e *logical.Expr) bool {
		return e.Column == mark || join.Test == nil && e.Calls("not") && e.Args[0].Column == mark
	})
	if at < 0 {
		return nil
	}
	value := above[at].Column == mark
	if join.Kind, join.Mark = logical.AntiJoin, nil; value {
		join.Kind = logical.SemiJoin
	}
	if join.Test != nil {
		join.Conditions, join.Test = append(join.Conditions, join.Test), nil
	}
	rest := slices.Delete(slices.Clone(above), at, at+1)
	for i, condition := range rest {
		rest[i] = condition.Substitute(mark, logical.Bool(value))
	}
	return &logical.Compute{Unary: logical.Unary{Input: pushIntoJoin(join, rest)}, Added: []*logical.Column{mark}, Values: []*logical.Expr{logical.Bool(value)}}
}

// separateTest makes plain conditions of the parts of a mark's test that are kept from being NULL.
func separateTest(join *logical.Join) {
	if join.Test == nil {
		return
	}
	var tests []*logical.Expr
	for _, part := range conjuncts([]*logical.Expr{join.Test}) {
		if part.Calls("coalesce") && len(part.Args) == 2 && part.Args[1].IsBool(false) {
			join.Conditions = part.Args[0].Conjuncts(join.Conditions)
		} else {
			tests = append(tests, part)
		}
	}
	if join.Test = nil; len(tests) > 0 {
		join.Test = logical.And(tests...)
	}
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
