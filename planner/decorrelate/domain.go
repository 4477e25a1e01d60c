package decorrelate

import (
	"slices"

	"freshet/internal/types"
	"freshet/planner/logical"
)

// domain is the distinct arguments with which a subquery is called. Joining it in at the leaves, and
// making each node above work on each of its rows apart, evaluates all the calls in one pass.
type domain struct {
	*dependent
	rows *logical.Plan
	// place gives the column of rows that holds each argument in use.
	place map[int]int
	// byRow says that the last column of rows numbers the left rows, and alone tells calls apart.
	byRow bool
	// recursions are those that have taken on the domain's columns.
	recursions []*logical.Recursion
}

// overDomain returns right's rows for all calls, and the conditions that pick out those of a left row.
func (d *dependent) overDomain(right logical.Node) (logical.Node, []*logical.Expr) {
	m := &domain{dependent: d, place: map[int]int{}, byRow: logical.IsVolatile(right)}
	var keys []*logical.Column
	for _, index := range outerValues(right) {
		key := d.column(d.args[index])
		keys = including(keys, []*logical.Column{key})
		m.place[index], m.byRow = slices.Index(keys, key), m.byRow || !equalMeansSame(key.Type)
	}
	if m.byRow {
		var number *logical.Column
		d.left, number = numbered(d.left, nil, nil)
		keys = append(keys, number)
	}

	// Both the join and the domain read the left rows, which need not come out the same twice.
	left := &logical.Plan{Root: d.left, Output: slices.Clone(d.left.Columns())}
	d.left = &logical.Reference{Plan: left, Output: slices.Clone(left.Output), Source: slices.Clone(left.Output)}
	again := logical.NewReference(left)
	m.rows = &logical.Plan{Root: again}
	for _, key := range keys {
		m.rows.Output = append(m.rows.Output, again.Output[slices.Index(left.Output, key)])
	}
	if d.guard != nil {
		m.rows.Root = logical.Where(again, []*logical.Expr{logical.Ref(again.Output[slices.Index(left.Output, d.guard)])})
	}
	if !m.byRow {
		m.rows.Root = &logical.Aggregate{Unary: logical.Unary{Input: m.rows.Root}, Keys: slices.Clone(m.rows.Output), Distinct: true}
	}
	right, rightKeys := m.push(right)
	return right, m.sameCall(keys, rightKeys)
}

// outerValues lists the arguments that a tree reads.
func outerValues(root logical.Node) (indexes []int) {
	logical.Walk(&root, func(place *logical.Node) {
		for _, e := range (*place).Exprs() {
			(*e).Find(func(part *logical.Expr) bool {
				if part.Op == logical.OpOuter && !slices.Contains(indexes, part.Param) {
					indexes = append(indexes, part.Param)
				}
				return false
			})
		}
	})
	return indexes
}

// equalMeansSame is false where a subquery could tell equal values apart: 0 and -0, '1 day' and
// '24 hours', or the JSON numbers 1 and 1.0.
func equalMeansSame(t types.Type) bool {
	if t.IsArray() {
		t = t.Element()
	}
	return !t.IsJSON() && t != types.Interval && t != types.Float32 && t != types.Float64
}

func (m *domain) sameCall(left, right []*logical.Column) (conditions []*logical.Expr) {
	if last := len(left) - 1; m.byRow {
		return []*logical.Expr{logical.Builtin("equal", logical.Ref(left[last]), logical.Ref(right[last]))}
	}
	for i := range left {
		conditions = append(conditions, logical.Builtin("is_not_distinct_from", logical.Ref(left[i]), logical.Ref(right[i])))
	}
	return conditions
}

// varies reports whether a tree's rows depend on the call.
func (m *domain) varies(root logical.Node) bool {
	return logical.Contains(root, logical.ReadsOuter) || logical.Contains(root, m.isVaryingRound)
}

func (m *domain) isVaryingRound(node logical.Node) bool {
	working, ok := node.(*logical.Working)
	return ok && slices.Contains(m.recursions, working.Of)
}

// push returns a tree's rows for all calls, and the columns that say of which call each one is.
func (m *domain) push(node logical.Node) (_ logical.Node, keys []*logical.Column) {
	if !m.varies(node) {
		calls := logical.NewReference(m.rows)
		return &logical.Join{Binary: logical.Binary{Left: node, Right: calls}}, slices.Clone(calls.Output)
	}
	switch node := node.(type) {
	case *logical.Filter, *logical.Compute, *logical.Expand, *logical.Lateral, *logical.EventWindow:
		return node, m.pushInto(node)
	case *logical.Sort:
		return m.push(node.Input)
	case *logical.Limit:
		order := takeOrder(node)
		keys = m.pushInto(node)
		return limitEach(node, keys, order), keys
	case *logical.Window:
		if logical.ReadsOuter(node) {
			m.refuse("a column of an enclosing query as a window function's count of rows")
		}
		keys = m.pushInto(node)
		node.Partition = including(node.Partition, keys)
		return node, keys
	case *logical.Aggregate:
		return m.aggregate(node)
	case *logical.GroupingSets:
		return m.groupingSets(node)
	case *logical.Join:
		return m.pushIntoJoin(node)
	case *logical.AsofJoin:
		if m.varies(node.Right) {
			m.refuse("a column of an enclosing query on the right of an ASOF JOIN")
		}
		return node, m.pushInto(node)
	case *logical.Union:
		return node, m.union(node)
	case *logical.Recursion:
		m.recursions = append(m.recursions, node)
		parts := (&logical.Plan{Root: node}).Parts()
		if slices.ContainsFunc(parts[:len(parts)-1], func(part *logical.Plan) bool { return logical.Contains(part.Root, m.isVaryingRound) }) {
			m.refuse("a shared relation that reads a correlated recursion")
		}
		return node, m.union(&node.Union)
	case *logical.Working:
		keys = logical.Like(m.rows.Output)
		node.Output = append(slices.Clip(node.Output), keys...)
		return node, keys
	}
	m.refuse("gap fill in a correlated subquery")
	return node, logical.Like(m.rows.Output)
}

// pushInto pushes the domain into a node's first input, and has the node take its arguments from there.
func (m *domain) pushInto(node logical.Node) (keys []*logical.Column) {
	input := node.Inputs()[0]
	*input, keys = m.push(*input)
	m.readArguments(node, keys)
	return keys
}

func (m *domain) readArguments(node logical.Node, keys []*logical.Column) {
	args := make([]*logical.Expr, len(m.args))
	for index, place := range m.place {
		args[index] = logical.Ref(keys[place])
	}
	for _, place := range node.Exprs() {
		*place = (*place).Bound(args)
	}
}

func (m *domain) aggregate(node *logical.Aggregate) (logical.Node, []*logical.Column) {
	keys, grouped := m.pushInto(node), len(node.Keys) > 0
	if node.Keys = including(node.Keys, keys); grouped || node == m.total {
		return node, keys
	}
	calls := logical.NewReference(m.rows)
	every := &logical.Join{Binary: logical.Binary{Left: calls, Right: node}, Kind: logical.LeftJoin, Conditions: m.sameCall(calls.Output, keys)}
	return zeroWhenAbsent(node).Over(every), slices.Clone(calls.Output)
}

// pushIntoJoin gives the domain to each side that varies, or whose rows are kept without a match.
func (m *domain) pushIntoJoin(join *logical.Join) (logical.Node, []*logical.Column) {
	switch join.Kind {
	case logical.RightJoin, logical.RightSemiJoin, logical.RightAntiJoin:
		join.Mirror()
	case logical.InnerJoin:
		if !m.varies(join.Left) && m.varies(join.Right) {
			join.Mirror()
		}
	}
	var left, right []*logical.Column
	if join.Left, left = m.push(join.Left); join.Kind != logical.FullJoin && !m.varies(join.Right) {
		m.readArguments(join, left)
		return join, left
	}
	join.Right, right = m.push(join.Right)
	m.readArguments(join, left)
	if join.Conditions = append(m.sameCall(left, right), join.Conditions...); join.Kind != logical.FullJoin {
		return join, left
	}
	either := &logical.Compute{Unary: logical.Unary{Input: join}, Added: logical.Like(left)}
	for i := range left {
		either.Values = append(either.Values, logical.Case(logical.Builtin("is_null", logical.Ref(left[i])), logical.Ref(right[i]), logical.Ref(left[i])))
	}
	return either, slices.Clone(either.Added)
}

func (m *domain) union(node *logical.Union) (keys []*logical.Column) {
	for i := range node.Branches {
		branch := &node.Branches[i]
		branch.Input, keys = m.push(branch.Input)
		branch.Source = append(slices.Clip(branch.Source), keys...)
	}
	keys = logical.Like(m.rows.Output)
	node.Output = append(slices.Clip(node.Output), keys...)
	return keys
}
