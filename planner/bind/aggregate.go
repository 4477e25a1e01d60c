package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/aggregate"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

type aggregateCall struct {
	// result is what the rest of the query reads in place of the call.
	result   *logical.Column
	function *aggregate.Function
	args     []*logical.Expr
	order    []ordering
	distinct bool
	// filter is TRUE if there is none.
	filter *logical.Expr
}

func (c aggregateCall) same(other aggregateCall) bool {
	return c.function.Name == other.function.Name && c.distinct == other.distinct && c.filter.Same(other.filter) &&
		slices.EqualFunc(c.args, other.args, (*logical.Expr).Same) &&
		slices.EqualFunc(c.order, other.order, func(a, b ordering) bool {
			return a.descending == b.descending && a.nullsFirst == b.nullsFirst && (*a.value).Same(*b.value)
		})
}

// startAggregate binds what any call of an aggregate may have besides its arguments, and returns
// the context of those.
func (b *Binder) startAggregate(node *pg.FuncCall, in context) (aggregateCall, context) {
	if in.grouping == nil {
		b.failf(node.Location, sqlerr.Grouping, "aggregate functions are not allowed in %s", in.clause)
	}
	inside := context{scope: in.scope, clause: "the arguments of an aggregate"}
	call := aggregateCall{distinct: node.AggDistinct, filter: logical.Bool(true)}
	call.order = b.orderings(node.AggOrder, func(key *pg.Node) **logical.Expr { return new(b.settle(b.expr(key, inside))) })
	if node.AggFilter != nil {
		call.filter = b.condition(node.AggFilter, context{scope: in.scope, clause: "FILTER"})
	}
	return call, inside
}

// addAggregate returns a call's result.
func (b *Binder) addAggregate(g *grouping, call aggregateCall, location int32) *logical.Expr {
	if b.err != nil || !b.fits(len(g.calls)+1, "aggregate calls") {
		return failed()
	}
	at := slices.IndexFunc(g.calls, call.same)
	if at < 0 {
		call.result = resultColumn(call.function.Name, call.function.Result, call.args[:min(1, len(call.args))])
		at, g.calls = len(g.calls), append(g.calls, call)
	}
	return located(logical.Ref(g.calls[at].result), location)
}

func (b *Binder) aggregateCall(node *pg.FuncCall, name string, in context) *logical.Expr {
	call, inside := b.startAggregate(node, in)
	if node.AggWithinGroup {
		b.withinGroup(&call, node, name, inside)
	} else if call.function, call.args = b.resolveAggregate(node, name, inside); b.err == nil {
		b.orderWithinAggregate(&call, node)
	}
	return b.addAggregate(in.grouping, call, node.Location)
}

// withinGroup makes the sorted value an ordered-set aggregate's first argument.
func (b *Binder) withinGroup(call *aggregateCall, node *pg.FuncCall, name string, in context) {
	direct := b.exprs(node.Args, in)
	if b.err != nil {
		return
	}
	if !aggregate.TakesWithinGroup(name) {
		b.failf(node.Location, sqlerr.UndefinedFunction, "%s is not an ordered-set aggregate, so it takes no WITHIN GROUP", name)
	} else if len(call.order) > 1 {
		b.failf(node.Location, sqlerr.UndefinedFunction, "%s takes one value in WITHIN GROUP", name)
	}
	if len(direct) == 1 && isQuoted(direct[0]) && slices.Contains(direct[0].Value.Bytes(0), '{') {
		direct[0] = b.coerce(direct[0], types.ArrayOf(types.Float64))
	}
	if call.function, call.args = b.resolveArguments(name, slices.Insert(direct, 0, *call.order[0].value), node.Location); b.err == nil {
		call.order[0].value = &call.args[0]
	}
}

func (b *Binder) orderWithinAggregate(call *aggregateCall, node *pg.FuncCall) {
	f := call.function
	for _, key := range call.order {
		at := slices.IndexFunc(call.args, func(arg *logical.Expr) bool { return arg.Equal(*key.value) || isConversionOf(arg, *key.value) })
		if call.distinct && at < 0 {
			b.failf((*key.value).Location, sqlerr.InvalidColumnRef, "in an aggregate with DISTINCT, what ORDER BY lists must be among the arguments")
		} else if at >= 0 && call.args[at].Equal(*key.value) {
			*key.value = call.args[at]
		}
	}
	switch {
	case f.Ordering == aggregate.AsListed && call.distinct:
		// PostgreSQL finds distinct values by sorting, and queries rely on the order that leaves.
		for i, arg := range call.args {
			if f.TakesJSON && arg.Calls("to_json") {
				call.order = append(call.order, ordering{value: &arg.Args[0]})
			} else {
				call.order = append(call.order, ordering{value: &call.args[i]})
			}
		}
	case f.Ordering == aggregate.AsListed || call.order == nil:
	case f.Ordering == aggregate.Unordered && f.Pick != aggregate.First && f.Pick != aggregate.Last:
		call.order = nil
	default:
		b.refuse(node.Location, "ORDER BY in %s, which has an order of its own,", f.Name)
	}
}

// isConversionOf reports whether arg is what the binder makes of a value to fit an aggregate.
func isConversionOf(arg, value *logical.Expr) bool {
	return (arg.Calls("to_json") || arg.Op == logical.OpCast && arg.Unwidened() != arg) && arg.Args[0].Equal(value)
}

// resolveAggregate binds the arguments of a call without WITHIN GROUP. The function is nil after an error.
func (b *Binder) resolveAggregate(node *pg.FuncCall, name string, in context) (*aggregate.Function, []*logical.Expr) {
	nodes := node.Args
	switch {
	case aggregate.TakesWithinGroup(name):
		b.failf(node.Location, sqlerr.UndefinedFunction, "%s needs WITHIN GROUP (ORDER BY value)", name)
	case name != "count":
	case len(nodes) == 0 && !node.AggStar:
		b.fail(node.Location, sqlerr.New(sqlerr.UndefinedFunction, "function count() does not exist").WithHint("count(*) counts rows"))
	case len(nodes) == 1 && !node.AggDistinct && len(b.tableNamed(nodes[0], in.scope)) > 0:
		return b.resolveArguments(name, []*logical.Expr{b.ifFound(b.tableNamed(nodes[0], in.scope), logical.Bool(true), node.Location)}, node.Location)
	case len(nodes) == 1 && nodes[0].GetRowExpr() != nil:
		name, nodes = "count_rows", nodes[0].GetRowExpr().Args
	}
	args := b.arguments(name, nodes, in)
	if name != "min" && name != "max" {
		args = b.eachSpelt(args)
	}
	if name == "count" && len(args) == 1 && args[0].Op == logical.OpConstant && !args[0].IsNull() && !node.AggDistinct {
		args = nil
	}
	return b.resolveArguments(name, args, node.Location)
}

func (b *Binder) resolveArguments(name string, args []*logical.Expr, location int32) (*aggregate.Function, []*logical.Expr) {
	name, args = aggregate.Canonical(name, args)
	function, err := aggregate.Resolve(name, logical.Types(args))
	if !b.ok(location, err) {
		return nil, nil
	}
	for i, arg := range args {
		if function.TakesJSON && arg.Type != types.JSON {
			args[i] = b.apply("to_json", arg.Location, b.settle(arg))
		}
	}
	args = b.coerceEach(args, function.Args)
	if setting := args[max(0, len(args)-1):]; function.HasSetting && !setting[0].IsFixed() {
		b.failf(setting[0].Location, sqlerr.InvalidParameterValue, "%s of %s must be the same for every row", settingNoun(setting[0]), name)
	}
	return function, args
}

func settingNoun(setting *logical.Expr) string {
	if setting.Type == types.Text {
		return "the method"
	}
	return "the fraction"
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

func (b *Binder) measure(call aggregateCall, compute *logical.Compute, input logical.Node) logical.Measure {
	measure := logical.Measure{Result: call.result, Distinct: call.distinct}
	var args []*logical.Expr
	measure.Function, args = b.breakTies(call.function, call.args, input)
	if !call.filter.IsBool(true) {
		measure.Filter = compute.Column(call.filter)
	}
	column := func(value *logical.Expr) *logical.Column {
		if measure.Filter != nil && value.MayFail() {
			// FILTER also spares the value from the rows that it drops.
			value = logical.Case(b.repeated(call.filter, 1, "FILTER"), value, logical.Null(value.Type))
		}
		return compute.Column(value)
	}
	for _, arg := range args {
		measure.Args = append(measure.Args, column(arg))
	}
	for _, key := range call.order {
		sorted := logical.SortKey{Descending: key.descending, NullsFirst: key.nullsFirst}
		if at := slices.Index(args, *key.value); at >= 0 {
			sorted.Column = measure.Args[at]
		} else {
			sorted.Column = column(*key.value)
		}
		measure.Order = append(measure.Order, sorted)
	}
	switch {
	case call.distinct:
	case call.function.Ordering == aggregate.AsListed:
		measure.Order = withWriteOrder(measure.Order, input)
	case call.function.Ordering == aggregate.ByTime:
		measure.Order = withWriteOrder([]logical.SortKey{{Column: measure.Args[1]}}, input)
	}
	return measure
}
