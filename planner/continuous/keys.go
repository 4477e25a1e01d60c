package continuous

import (
	"slices"

	"freshet/planner/logical"
)

// key is columns by which a node's rows differ, NULLs being equal. An empty one allows one row.
type key = []*logical.Column

// VisibleKey returns the places in a plan's output of a key that it shows whole, if there is one.
func VisibleKey(plan *logical.Plan) (places []int) {
	keys := keysOf(plan.Root)
	at := slices.IndexFunc(keys, func(k key) bool { return logical.Covers(plan.Output, k) })
	if at < 0 {
		return nil
	}
	for _, column := range keys[at] {
		places = append(places, slices.Index(plan.Output, column))
	}
	slices.Sort(places)
	return places
}

// keysOf lists a node's keys, the preferred ones first. They stem from GROUP BY, a primary key or
// DISTINCT ON, and from nothing else that happens to be unique.
func keysOf(node logical.Node) []key {
	switch node := node.(type) {
	case *logical.Scan:
		if k := storedKey(node); k != nil {
			return []key{k}
		}
	case *logical.Reference:
		return referencedKeys(node)
	case *logical.Aggregate:
		return groupKeys(node)
	case *logical.GapFill:
		return []key{append(key{node.Bucket}, node.Keys...)}
	case *logical.Window:
		// The filter above it keeps one row of each partition.
		if node.DistinctOn {
			return append([]key{node.Partition}, rankedKeys(node.Input)...)
		}
		return rankedKeys(node.Input)
	case *logical.Limit:
		return rankedKeys(node.Input)
	case *logical.Filter, *logical.Compute, *logical.Sort, *logical.AsofJoin:
		return keysOf(*node.Inputs()[0])
	case *logical.Join:
		return joinKeys(node)
	}
	return nil
}

// rankedKeys is keysOf for a reader that keeps expired rows, whose keys new rows may take.
func rankedKeys(input logical.Node) []key {
	if listsExpiringRows(input) {
		return nil
	}
	return keysOf(input)
}

func listsExpiringRows(node logical.Node) bool {
	switch node := node.(type) {
	case *logical.Scan:
		return node.Table.RetentionMicros != nil && storedKey(node) != nil
	case *logical.Reference:
		return listsExpiringRows(node.Plan.Root)
	case *logical.Aggregate:
		return false
	}
	return slices.ContainsFunc(node.Inputs(), func(input *logical.Node) bool { return listsExpiringRows(*input) })
}

// storedKey also takes the primary key of a stored result, whose columns may be NULL.
func storedKey(scan *logical.Scan) (k key) {
	index := scan.Table.Key()
	if !index.GetPrimary() {
		return scan.Key()
	}
	for _, id := range index.Columns {
		k = append(k, scan.All[scan.Table.Position(id)])
	}
	return k
}

func referencedKeys(reference *logical.Reference) (keys []key) {
	for _, k := range keysOf(reference.Plan.Root) {
		if len(k) > 0 && !logical.Covers(reference.Source, k) {
			continue
		}
		renamed := make(key, len(k))
		for i, column := range k {
			renamed[i] = reference.Output[slices.Index(reference.Source, column)]
		}
		keys = append(keys, renamed)
	}
	return keys
}

// groupKeys knows that either bound names a window.
func groupKeys(node *logical.Aggregate) []key {
	if node.Distinct {
		return nil
	}
	window, ok := node.Input.(*logical.EventWindow)
	if !ok {
		return []key{node.Keys}
	}
	others := slices.DeleteFunc(slices.Clone(node.Keys), func(column *logical.Column) bool { return column == window.Begin || column == window.End })
	others = slices.Clip(others)
	return []key{append(others, window.Begin, window.End), append(others, window.Begin), append(others, window.End)}
}

// keepsLeftRows reports whether a join gives each left row at most once, whatever it matches.
func keepsLeftRows(kind logical.JoinKind) bool {
	return kind == logical.SemiJoin || kind == logical.AntiJoin || kind == logical.MarkJoin || kind == logical.SingleJoin
}

// joinKeys has those of a side each of whose rows meets at most one row.
func joinKeys(join *logical.Join) (keys []key) {
	left, right := keysOf(join.Left), keysOf(join.Right)
	if keepsLeftRows(join.Kind) {
		return left
	}
	var leftEquated, rightEquated key
	leftColumns, rightColumns := join.Left.Columns(), join.Right.Columns()
	for _, condition := range logical.And(join.Conditions...).Conjuncts(nil) {
		if l, r, _, ok := condition.Sides(leftColumns, rightColumns); ok && condition.Calls("equal") {
			leftEquated, rightEquated = append(leftEquated, exactly(l)), append(rightEquated, exactly(r))
		}
	}
	pinned := func(keys []key, equated key) bool {
		return slices.ContainsFunc(keys, func(k key) bool { return len(k) == 0 || logical.Covers(equated, k) })
	}
	if (join.Kind == logical.InnerJoin || join.Kind == logical.LeftJoin) && pinned(right, rightEquated) {
		keys = left
	}
	if (join.Kind == logical.InnerJoin || join.Kind == logical.RightJoin) && pinned(left, leftEquated) {
		keys = slices.Concat(keys, right)
	}
	return keys
}

// exactly returns the column that e is, unless a cast may have made two of its values one.
func exactly(e *logical.Expr) *logical.Column {
	if bare := e.Unwidened(); bare.Type.Kind == e.Type.Kind || bare.Type.IsInteger() && e.Type.IsInteger() {
		return bare.Column
	}
	return nil
}
