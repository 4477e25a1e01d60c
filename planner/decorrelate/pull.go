package decorrelate

import (
	"slices"

	"freshet/planner/logical"
)

func isCorrelated(e *logical.Expr) bool { return e.Has(logical.OpOuter) }

// canPull reports whether all that a tree takes from outside is conditions that can be judged above
// it. If keyed, they must pass a node that looks at several rows together, which only equalities
// can: the node then works on each value of their inner sides apart.
//
// What stays below sees rows that no argument would have selected, so it must not be able to fail.
func (d *dependent) canPull(node logical.Node, keyed bool) bool {
	if !logical.Contains(node, logical.ReadsOuter) {
		return true
	}
	liftable := func(condition *logical.Expr) bool {
		if !isCorrelated(condition) {
			return !condition.IsVolatile()
		}
		return !staysPut(condition) && (d.guard == nil || !condition.MayFail()) && (!keyed || innerSide(condition) >= 0)
	}
	switch node := node.(type) {
	case *logical.Filter:
		return all(node.Conditions, liftable) && d.canPull(node.Input, keyed)
	case *logical.Join:
		return node.Kind == logical.InnerJoin && all(node.Conditions, liftable) && d.canPull(node.Left, keyed) && d.canPull(node.Right, keyed)
	}
	if logical.HasExpr(node, func(e *logical.Expr) bool { return isCorrelated(e) || e.MayFail() || e.IsVolatile() }) {
		return false
	}
	switch node := node.(type) {
	case *logical.Compute:
		return d.canPull(node.Input, keyed)
	case *logical.Sort:
		return d.canPull(node.Input, keyed)
	case *logical.Limit:
		// Even for few left rows: storage finds the newest row of every series without a scan.
		return d.canPull(node.Input, true)
	case *logical.Aggregate:
		return (len(node.Keys) > 0 || node == d.total) && isWholeTable(d.left) && d.canPull(node.Input, true)
	}
	return false
}

func all(conditions []*logical.Expr, holds func(*logical.Expr) bool) bool {
	return !slices.ContainsFunc(conditions, func(condition *logical.Expr) bool { return !holds(condition) })
}

// isWholeTable reports whether a tree has every row of a table. It is then likely to ask for most
// groups of a subquery, and making all of them costs less than finding out which.
func isWholeTable(node logical.Node) bool {
	switch node := node.(type) {
	case *logical.Compute:
		return isWholeTable(node.Input)
	case *logical.Join:
		return (node.Kind == logical.LeftJoin || node.Kind == logical.SingleJoin || node.Kind == logical.MarkJoin) && isWholeTable(node.Left)
	}
	_, ok := node.(*logical.Scan)
	return ok
}

// innerSide returns which operand of an equality is the subquery's own while the other comes from
// outside, or -1.
func innerSide(condition *logical.Expr) int {
	if condition.Calls("equal") {
		for i, operand := range condition.Args {
			if !isCorrelated(operand) && !operand.MayFail() && condition.Args[1-i].Within(nil) {
				return i
			}
		}
	}
	return -1
}

// pull takes the correlated conditions out of a tree that canPull allows.
func pull(node logical.Node) (logical.Node, []*logical.Expr) {
	if !logical.Contains(node, logical.ReadsOuter) {
		return node, nil
	}
	var order []logical.SortKey
	if limit, ok := node.(*logical.Limit); ok {
		order = takeOrder(limit)
	}
	var pulled []*logical.Expr
	for _, input := range node.Inputs() {
		var conditions []*logical.Expr
		*input, conditions = pull(*input)
		pulled = append(pulled, conditions...)
	}
	switch node := node.(type) {
	case *logical.Filter:
		pulled = append(pulled, takeCorrelated(&node.Conditions)...)
		return logical.Where(node.Input, node.Conditions), pulled
	case *logical.Join:
		pulled = append(pulled, takeCorrelated(&node.Conditions)...)
	case *logical.Sort:
		return node.Input, pulled
	case *logical.Limit:
		return limitEach(node, innerKeys(&node.Input, pulled), order), pulled
	case *logical.Aggregate:
		node.Keys = including(node.Keys, innerKeys(&node.Input, pulled))
	}
	return node, pulled
}

func takeCorrelated(conditions *[]*logical.Expr) (taken []*logical.Expr) {
	var rest []*logical.Expr
	for _, condition := range *conditions {
		if isCorrelated(condition) {
			taken = append(taken, condition)
		} else {
			rest = append(rest, condition)
		}
	}
	*conditions = rest
	return taken
}

// innerKeys computes the inner side of each equality as a column of input, and makes it read that.
func innerKeys(input *logical.Node, equalities []*logical.Expr) (keys []*logical.Column) {
	var compute logical.Compute
	for i, equality := range equalities {
		side := innerSide(equality)
		keys = append(keys, compute.Column(equality.Args[side]))
		equalities[i] = logical.Call(equality.Function, equality.Args[1-side], logical.Ref(keys[i]))
	}
	*input = compute.Over(*input)
	return keys
}
