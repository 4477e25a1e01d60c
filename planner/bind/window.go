package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/aggregate"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
)

const windowURN = plan.URNArithmetic

// windowFunction describes a function that only a window can call.
type windowFunction struct {
	// args has a letter per argument: v for a value of the result's type, n for a count of rows.
	args     string
	optional int
	// result is set where there is no v.
	result types.Type
	// framed says that it looks at its frame; seesPeers, that rows which tie get one answer.
	framed, seesPeers bool
}

var windowFunctions = map[string]windowFunction{
	"row_number":   {result: types.Int64},
	"rank":         {result: types.Int64, seesPeers: true},
	"dense_rank":   {result: types.Int64, seesPeers: true},
	"percent_rank": {result: types.Float64, seesPeers: true},
	"cume_dist":    {result: types.Float64, seesPeers: true},
	"ntile":        {args: "n", result: types.Int64},
	"lag":          {args: "vnv", optional: 2},
	"lead":         {args: "vnv", optional: 2},
	"first_value":  {args: "v", framed: true},
	"last_value":   {args: "v", framed: true},
	"nth_value":    {args: "vn", framed: true},
}

// windows is a block's WINDOW clause and its window calls.
type windows struct {
	named map[string]*pg.WindowDef
	calls []*windowCall
}

type windowCall struct {
	logical.WindowCall
	// aggregate is nil for one of windowFunctions.
	aggregate        *aggregate.Function
	partition, order []ordering
}

func (c *windowCall) same(other *windowCall) bool {
	sameOrdering := func(a, b ordering) bool {
		return a.descending == b.descending && a.nullsFirst == b.nullsFirst && (*a.value).Same(*b.value)
	}
	sameOrNone := func(a, b *logical.Expr) bool { return a == b || a != nil && b != nil && a.Same(b) }
	sameBound := func(a, b logical.Bound) bool { return a.Side == b.Side && sameOrNone(a.Offset, b.Offset) }
	f, g := c.Frame, other.Frame
	return c.Name == other.Name && slices.EqualFunc(c.Args, other.Args, (*logical.Expr).Same) && sameOrNone(c.Filter, other.Filter) &&
		f.Unit == g.Unit && f.Exclusion == g.Exclusion && sameBound(f.Start, g.Start) && sameBound(f.End, g.End) &&
		slices.EqualFunc(c.partition, other.partition, sameOrdering) && slices.EqualFunc(c.order, other.order, sameOrdering)
}

// places returns what the call needs as columns.
func (c *windowCall) places() []**logical.Expr {
	places := valuesOf(slices.Concat(c.partition, c.order))
	for i := range c.Args {
		if c.aggregate != nil || windowFunctions[c.Name].args[i] == 'v' || !c.Args[i].IsFixed() {
			places = append(places, &c.Args[i])
		}
	}
	if c.Filter != nil {
		places = append(places, &c.Filter)
	}
	return places
}

func (w *windows) places() (places []**logical.Expr) {
	for _, call := range w.calls {
		places = append(places, call.places()...)
	}
	return places
}

func (b *Binder) windowCall(node *pg.FuncCall, name string, in context) *logical.Expr {
	switch {
	case in.windows == nil:
		return b.failf(node.Location, sqlerr.Windowing, "window functions are not allowed in %s", in.clause)
	case node.AggDistinct:
		return b.refuse(node.Location, "DISTINCT in a window function")
	case node.AggFilter != nil && !aggregate.Is(name):
		return b.refuse(node.Location, "FILTER on a window function that is not an aggregate")
	}
	inside := context{scope: in.scope, clause: "a window or its function's arguments", grouping: in.grouping}
	bindKey := func(key *pg.Node) **logical.Expr { return new(b.settle(b.expr(key, inside))) }
	definition := b.completeWindow(node.Over, in.windows.named)
	call := &windowCall{order: b.orderings(definition.OrderClause, bindKey)}
	for _, key := range definition.PartitionClause {
		call.partition = append(call.partition, ordering{value: bindKey(key)})
	}
	call.Frame = b.frame(definition, call.order)
	if function, ok := windowFunctions[name]; ok {
		b.builtinWindowCall(call, node, name, function, inside)
	} else if call.aggregate, call.Args = b.resolveAggregate(node, name, inside); b.err == nil {
		call.Name, call.URN = call.aggregate.Name, call.aggregate.URN
		call.Result = resultColumn(call.Name, call.aggregate.Result, call.Args[:min(1, len(call.Args))])
	}
	if node.AggFilter != nil {
		b.filterWindowCall(call, b.condition(node.AggFilter, inside))
	}
	if !b.fits(len(in.windows.calls)+1, "window calls") || !b.fits(len(call.partition), "PARTITION BY keys") {
		return failed()
	}
	if at := slices.IndexFunc(in.windows.calls, call.same); at >= 0 {
		call = in.windows.calls[at]
	} else {
		in.windows.calls = append(in.windows.calls, call)
	}
	return located(logical.Ref(call.Result), node.Location)
}

func (b *Binder) filterWindowCall(call *windowCall, filter *logical.Expr) {
	call.Filter = filter
	for i, arg := range call.Args {
		if arg.MayFail() {
			// FILTER also spares the argument from the rows that it drops.
			call.Args[i] = logical.Case(b.repeated(filter, 1, "FILTER"), arg, logical.Null(arg.Type))
		}
	}
}

func (b *Binder) builtinWindowCall(call *windowCall, node *pg.FuncCall, name string, function windowFunction, in context) {
	if most := len(function.args); len(node.Args) > most || len(node.Args) < most-function.optional {
		b.failf(node.Location, sqlerr.UndefinedFunction, "the window function %s does not take %d arguments", name, len(node.Args))
		return
	}
	call.Name, call.URN, call.Args = name, windowURN, b.eachSpelt(b.exprs(node.Args, in))
	var values []*logical.Expr
	for i, arg := range call.Args {
		switch {
		case function.args[i] == 'v':
			values = append(values, arg)
		case !isOpen(arg) && !arg.Type.IsInteger():
			b.failf(arg.Location, sqlerr.DatatypeMismatch, "argument %d of %s must be an integer", i+1, name)
		case name == "ntile" && !arg.IsFixed():
			b.failf(arg.Location, sqlerr.DatatypeMismatch, "the argument of ntile must be the same for every row")
		}
	}
	if call.Result = (&logical.Column{Type: function.result}); len(values) > 0 {
		call.Result = resultColumn(name, b.commonType(values, name), values)
	}
	for i, arg := range call.Args {
		if function.args[i] == 'v' {
			call.Args[i] = b.coerce(arg, call.Result.Type)
		} else {
			call.Args[i] = b.coerce(arg, types.Int64)
		}
	}
	// The first row of a frame that starts with the partition does not depend on where it ends,
	// and a frame of rows lets equal times go by write order.
	if f := &call.Frame; name == "first_value" && f.Start.Unbounded() && f.End.Side == plan.Current && f.Exclusion == plan.ExcludeNone {
		f.Unit = plan.UnitRows
	}
	if !function.framed {
		call.Frame = logical.WholePartition
	}
}

// computeWindows adds a Window for each partitioning and order that the block's calls use.
func (b *Binder) computeWindows(q *block) {
	if b.err != nil || len(q.windows.calls) == 0 {
		return
	}
	for _, call := range q.windows.calls {
		if call.aggregate != nil {
			call.aggregate, call.Args = b.breakTies(call.aggregate, call.Args, q.node)
		}
	}
	q.materialize(q.windows.places()...)
	var nodes []*logical.Window
	for _, call := range q.windows.calls {
		partition := logical.Unique(q.materialize(valuesOf(call.partition)...))
		order := q.orderWithin(partition, call.order)
		if call.Frame.HasDistance() {
			order = q.sortKeys(call.order)
		} else if !call.Frame.SeesPeers() && !windowFunctions[call.Name].seesPeers {
			order = withWriteOrder(order, q.node)
		}
		at := slices.IndexFunc(nodes, func(node *logical.Window) bool {
			return slices.Equal(node.Partition, partition) && slices.Equal(node.Order, order)
		})
		if at < 0 {
			at, nodes = len(nodes), append(nodes, &logical.Window{Partition: partition, Order: order})
		}
		nodes[at].Calls = append(nodes[at].Calls, call.WindowCall)
	}
	for _, node := range nodes {
		node.Input, q.node = q.node, node
	}
}
