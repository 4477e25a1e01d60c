package decorrelate

import (
	"math"
	"slices"

	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/planner/logical"
)

// dependent is the joining of one subquery to the rows that give it its arguments.
type dependent struct {
	*rewriter
	left logical.Node
	args []*logical.Expr
	// guard, unless nil, is a column of left that is true where the result will be used.
	guard *logical.Column
	// total is an aggregate without keys that may give no row for no input, as the caller makes up for it.
	total *logical.Aggregate
}

func (r *rewriter) newDependent(left logical.Node, args []*logical.Expr, guard *logical.Expr) *dependent {
	d := &dependent{rewriter: r, left: left, args: slices.Clone(args)}
	if guard != nil {
		d.guard = d.column(guard)
	}
	for i, arg := range args {
		if d.guard != nil && arg.MayFail() {
			arg = logical.Case(logical.Ref(d.guard), arg, logical.Null(arg.Type))
		}
		if arg.IsVolatile() {
			arg = logical.Ref(d.column(arg))
		}
		d.args[i] = arg
	}
	return d
}

// column computes a value for each left row.
func (d *dependent) column(e *logical.Expr) *logical.Column {
	var compute logical.Compute
	column := compute.Column(e)
	d.left = compute.Over(d.left)
	return column
}

// join returns the join of each left row with the rows that right gives for it.
func (d *dependent) join(kind logical.JoinKind, right logical.Node) *logical.Join {
	join := &logical.Join{Kind: kind}
	if d.canPull(right, false) {
		join.Right, join.Conditions = pull(right)
		d.bind(join)
	} else {
		join.Right, join.Conditions = d.overDomain(right)
	}
	if d.guard != nil && kind == logical.SingleJoin {
		join.Conditions = append(join.Conditions, logical.Ref(d.guard))
	}
	join.Left = d.left
	return join
}

func (d *dependent) bind(node logical.Node) {
	for _, place := range node.Exprs() {
		*place = (*place).Bound(d.args)
	}
}

// joinTotal is join for an aggregate without keys, which has one row for each left row.
func (d *dependent) joinTotal(total *logical.Aggregate) logical.Node {
	d.total = total
	zeros := zeroWhenAbsent(total)
	return zeros.Over(d.join(logical.LeftJoin, total))
}

// asTotal returns a node that is a correlated aggregate without keys, or nil.
func asTotal(node logical.Node) *logical.Aggregate {
	if total, ok := node.(*logical.Aggregate); ok && len(total.Keys) == 0 && logical.Contains(total, logical.ReadsOuter) {
		return total
	}
	return nil
}

// zeroWhenAbsent returns what gives back an aggregate's counts, above an outer join that has left
// NULLs for a group with no rows.
func zeroWhenAbsent(total *logical.Aggregate) *logical.Compute {
	zeros := new(logical.Compute)
	for i, measure := range total.Measures {
		if measure.Function.Counts {
			counted := &logical.Column{Type: measure.Result.Type}
			total.Measures[i].Result = counted
			zeros.Added = append(zeros.Added, measure.Result)
			zeros.Values = append(zeros.Values, logical.Builtin("coalesce", logical.Ref(counted), logical.Int64(0)))
		}
	}
	return zeros
}

// lateral returns left joined with right. What right does to each row on its own is done above the
// join instead, which is all there is to a table function.
func (d *dependent) lateral(kind logical.JoinKind, right logical.Node) logical.Node {
	if total := asTotal(right); total != nil {
		return d.joinTotal(total)
	}
	if values, ok := right.(*logical.Values); ok && values.Rows == 1 && len(values.Output) == 0 {
		return d.left
	}
	lifts := false
	switch right.(type) {
	case *logical.Compute:
		lifts = kind == logical.InnerJoin || asTotal(*right.Inputs()[0]) != nil
	case *logical.Filter, *logical.Expand:
		lifts = kind == logical.InnerJoin
	}
	if !lifts {
		return d.join(kind, right)
	}
	input := right.Inputs()[0]
	*input = d.lateral(kind, *input)
	d.bind(right)
	return right
}

// scalar returns left joined with a subquery, and the subquery's value.
func (d *dependent) scalar(subquery *logical.Plan) (logical.Node, *logical.Expr) {
	right, value := inlineSelectList(withoutOuterCells(subquery.Root), logical.Ref(subquery.Output[0]))
	value = value.Bound(d.args)
	if total := asTotal(right); total != nil {
		return d.joinTotal(total), value
	}
	join := d.join(logical.SingleJoin, right)
	if value.Op == logical.OpColumn && slices.Contains(join.Right.Columns(), value.Column) {
		return join, value
	}
	var found logical.Compute
	value = logical.Case(logical.Ref(found.Column(logical.Bool(true))), value, logical.Null(value.Type))
	join.Right = found.Over(join.Right)
	return join, value
}

// match returns the semi, anti or mark join of left with an EXISTS or ANY subquery.
func (d *dependent) match(kind logical.JoinKind, subquery *logical.Subquery) *logical.Join {
	right, test := withoutOuterCells(subquery.Plan.Root), subquery.Test
	if test == nil {
		right = withoutPresentation(right)
	} else if logical.Contains(right, logical.ReadsOuter) {
		right, test = inlineSelectList(right, test)
	}
	join := d.join(kind, right)
	if kind == logical.MarkJoin {
		join.Mark = &logical.Column{Type: types.Bool}
	}
	switch {
	case test == nil:
	case kind == logical.MarkJoin:
		join.Test = test.Bound(d.args)
	default:
		join.Conditions = test.Bound(d.args).Conjuncts(join.Conditions)
	}
	return join
}

// inlineSelectList moves what a subquery computes last into an expression over its columns.
func inlineSelectList(root logical.Node, e *logical.Expr) (logical.Node, *logical.Expr) {
	compute, ok := root.(*logical.Compute)
	if !ok || logical.HasExpr(compute, staysPut) {
		return root, e
	}
	for i, column := range compute.Added {
		e = e.Substitute(column, compute.Values[i])
	}
	return compute.Input, e
}

// staysPut reports whether an expression must be evaluated where it was written.
func staysPut(e *logical.Expr) bool { return e.IsVolatile() || needsJoin(e) }

// withoutPresentation drops the last steps of a query that do not decide whether it has a row.
func withoutPresentation(root logical.Node) logical.Node {
	switch node := root.(type) {
	case *logical.Compute, *logical.Sort, *logical.Window:
	case *logical.Aggregate:
		if !node.Distinct {
			return root
		}
	case *logical.Limit:
		if node.Offset != nil {
			return root
		}
		if count, _ := node.Count.Int64(); count == 0 {
			return root
		}
	default:
		return root
	}
	return withoutPresentation(*root.Inputs()[0])
}

// numbered numbers the rows of each partition, from 1.
func numbered(input logical.Node, partition []*logical.Column, order []logical.SortKey) (logical.Node, *logical.Column) {
	number := &logical.Column{Name: "row_number", Type: types.Int64}
	call := logical.WindowCall{Result: number, Name: "row_number", URN: plan.URNArithmetic, Frame: logical.WholePartition}
	return &logical.Window{Unary: logical.Unary{Input: input}, Partition: partition, Order: order, Calls: []logical.WindowCall{call}}, number
}

// takeOrder removes the Sort below a Limit, and returns its keys.
func takeOrder(limit *logical.Limit) []logical.SortKey {
	sort, ok := limit.Input.(*logical.Sort)
	if !ok {
		return nil
	}
	limit.Input = sort.Input
	return sort.Keys
}

// limitEach applies a Limit to each value of some keys.
func limitEach(limit *logical.Limit, keys []*logical.Column, order []logical.SortKey) logical.Node {
	order = slices.DeleteFunc(order, func(key logical.SortKey) bool { return slices.Contains(keys, key.Column) })
	rows, number := numbered(limit.Input, including(nil, keys), order)
	place := logical.Ref(number)
	var conditions []*logical.Expr
	if limit.Offset != nil {
		offset := logical.Builtin("coalesce", logical.RowCount(limit.Offset, "OFFSET"), logical.Int64(0))
		conditions, place = append(conditions, logical.Builtin("gt", place, offset)), logical.Builtin("subtract", place, offset)
	}
	if limit.Count != nil {
		conditions = append(conditions, logical.Builtin("lte", place, logical.Builtin("coalesce", logical.RowCount(limit.Count, "LIMIT"), logical.Int64(math.MaxInt64))))
	}
	return logical.Where(rows, conditions)
}

// including returns columns, and then those of more that it lacks.
func including(columns, more []*logical.Column) []*logical.Column {
	columns = slices.Clip(columns)
	for _, column := range more {
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns
}
