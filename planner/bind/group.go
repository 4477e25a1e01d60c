package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/aggregate"
	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// grouping is a block's GROUP BY and its aggregate calls, over the columns of FROM.
type grouping struct {
	keys  []*logical.Expr
	calls []aggregateCall
}

type aggregateCall struct {
	// result is what the rest of the query reads in place of the call.
	result   *logical.Column
	function *aggregate.Function
	args     []*logical.Expr
	distinct bool
	// filter is TRUE if there is none.
	filter *logical.Expr
}

func (b *Binder) groupBy(q *block, keys []*pg.Node) {
	if !b.fits(len(keys), "GROUP BY keys") {
		return
	}
	for _, key := range keys {
		var place **logical.Expr
		// Here a column of FROM comes before a name in the select list.
		if name := bareName(key); name == "" || len(b.Match(name, q.scope.names())) == 0 {
			place = b.targetOf(q, key, "GROUP BY")
		}
		if place == nil {
			place = new(b.settle(b.expr(key, context{scope: q.scope, clause: "GROUP BY"})))
		} else if !(*place).Within(q.node.Columns()) {
			b.failf(parse.Location(key), sqlerr.Grouping, "aggregate and window functions are not allowed in GROUP BY")
		}
		q.grouping.keys = append(q.grouping.keys, *place)
	}
}

func (b *Binder) aggregateCall(node *pg.FuncCall, name string, in context) *logical.Expr {
	if in.grouping == nil {
		return b.failf(node.Location, sqlerr.Grouping, "aggregate functions are not allowed in %s", in.clause)
	}
	inside := context{scope: in.scope, clause: "the arguments of an aggregate"}
	call := aggregateCall{distinct: node.AggDistinct, filter: logical.Bool(true)}
	call.function, call.args = b.resolveAggregate(node, name, inside)
	if node.AggFilter != nil {
		call.filter = b.condition(node.AggFilter, context{scope: in.scope, clause: "FILTER"})
	}
	if !b.fits(len(in.grouping.calls)+1, "aggregate calls") {
		return failed()
	}
	at := slices.IndexFunc(in.grouping.calls, func(other aggregateCall) bool {
		return other.function.Name == call.function.Name && other.distinct == call.distinct &&
			slices.EqualFunc(other.args, call.args, (*logical.Expr).Same) && other.filter.Same(call.filter)
	})
	if at < 0 {
		call.result = &logical.Column{Type: call.function.Result}
		at, in.grouping.calls = len(in.grouping.calls), append(in.grouping.calls, call)
	}
	return located(logical.Ref(in.grouping.calls[at].result), node.Location)
}

// resolveAggregate binds an aggregate's arguments. The function is nil after an error.
func (b *Binder) resolveAggregate(node *pg.FuncCall, name string, in context) (*aggregate.Function, []*logical.Expr) {
	args := b.exprs(node.Args, in)
	if name == "count" {
		if len(args) == 0 && !node.AggStar {
			b.fail(node.Location, sqlerr.New(sqlerr.UndefinedFunction, "function count() does not exist").WithHint("count(*) counts rows"))
		}
		if len(args) == 1 && args[0].Op == logical.OpConstant && !args[0].IsNull() && !node.AggDistinct {
			args = nil
		}
	}
	function, err := aggregate.Resolve(name, logical.Types(args))
	if !b.ok(node.Location, err) {
		return nil, nil
	}
	args = b.coerceEach(args, function.Args)
	if function.Name == "approx_quantile" && !args[1].IsFixed() {
		b.failf(args[1].Location, sqlerr.InvalidParameterValue, "the fraction of approx_quantile must be the same for every row")
	}
	return function, args
}

// breakTies gives first and last the write order as a third argument, where input has it.
func (b *Binder) breakTies(function *aggregate.Function, args []*logical.Expr, input logical.Node) (*aggregate.Function, []*logical.Expr) {
	if function.Pick != aggregate.First && function.Pick != aggregate.Last || len(args) != 2 {
		return function, args
	}
	seq := logical.WriteOrder(args[1], input)
	if seq == nil {
		return function, args
	}
	args = append(slices.Clip(args), logical.Ref(seq))
	function, err := aggregate.Resolve(function.Name, logical.Types(args))
	b.ok(parse.NoLocation, err)
	return function, args
}

// aggregate groups a block's rows, if it asks for that, and applies HAVING.
func (b *Binder) aggregate(q *block) {
	g := &q.grouping
	if len(g.keys) == 0 && len(g.calls) == 0 {
		if q.having == nil {
			return
		}
		// HAVING alone makes one group, and an Aggregate needs something to compute for it.
		b.aggregateCall(&pg.FuncCall{AggStar: true}, "count", q.context("HAVING"))
	}
	var compute logical.Compute
	r := regrouper{Binder: b, exprs: g.keys, ungrouped: q.node.Columns()}
	for _, key := range g.keys {
		r.columns = append(r.columns, compute.Column(key))
	}
	r.keys = unique(r.columns)
	node := new(logical.Aggregate)
	for _, call := range g.calls {
		node.Measures = append(node.Measures, b.measure(call, &compute, q.node))
	}
	places := slices.Concat(q.targetPlaces(), valuesOf(q.order), valuesOf(q.distinctOn), q.windows.places())
	for i := range q.having {
		places = append(places, &q.having[i])
	}
	for _, place := range places {
		*place = r.rewrite(*place)
	}
	node.Input, node.Keys = compute.Over(q.node), r.keys
	q.node = logical.Where(node, q.having)
}

func (b *Binder) measure(call aggregateCall, compute *logical.Compute, input logical.Node) logical.Measure {
	measure := logical.Measure{Result: call.result, Distinct: call.distinct}
	var args []*logical.Expr
	measure.Function, args = b.breakTies(call.function, call.args, input)
	if !call.filter.IsBool(true) {
		measure.Filter = compute.Column(call.filter)
	}
	for _, arg := range args {
		if measure.Filter != nil && arg.MayFail() {
			// FILTER also spares the argument from the rows that it drops.
			arg = logical.Case(b.repeated(call.filter, 1, "FILTER"), arg, logical.Null(arg.Type))
		}
		measure.Args = append(measure.Args, compute.Column(arg))
	}
	return measure
}

// regrouper makes expressions over the rows of FROM read the groups instead.
type regrouper struct {
	*Binder
	// columns[i] holds exprs[i].
	exprs   []*logical.Expr
	columns []*logical.Column
	// keys grows by the columns that a primary key among them determines.
	keys      []*logical.Column
	ungrouped []*logical.Column
}

func (r *regrouper) rewrite(e *logical.Expr) *logical.Expr {
	if at := slices.IndexFunc(r.exprs, e.Equal); at >= 0 {
		return located(logical.Ref(r.columns[at]), e.Location)
	}
	if e.Op != logical.OpColumn {
		return e.MapArgs(r.rewrite)
	}
	switch {
	case !slices.Contains(r.ungrouped, e.Column), slices.Contains(r.keys, e.Column):
	case r.determines(e.Column):
		r.keys = append(r.keys, e.Column)
	default:
		r.failf(e.Location, sqlerr.Grouping, "column %q must be in GROUP BY or inside an aggregate function", e.Column.Name)
	}
	return e
}

// determines reports whether the keys hold the key of the table that a column is from.
func (r *regrouper) determines(column *logical.Column) bool {
	return column.Scan != nil && logical.Covers(r.keys, column.Scan.Key())
}
