package bind

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/aggregate"
	"freshet/exec/function"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

func (b *Binder) call(node *pg.FuncCall, in context) *logical.Expr {
	if node = unwrapSummary(node); !b.only(node, "funcname", "args", "agg_filter", "agg_order", "agg_within_group", "over", "agg_star", "agg_distinct", "funcformat") {
		return failed()
	}
	name, at := builtInName(node.Funcname), node.Location
	if name == statement.InformationSchema+"."+expandArray {
		name = expandArray
	}
	if own := b.overloads(node); len(own) > 0 {
		if e := b.ownCall(node, own, in); e != nil {
			return e
		}
	}
	b.noteSequence(node, name)
	_, isWindow := windowFunctions[name]
	isAggregate := aggregate.Is(name)
	switch {
	case isEventWindowCall(name):
		return b.eventWindowCall(node, name, in)
	case isUnbuiltJSON(name):
		return b.refuse(at, "the function %s", name)
	case slices.Contains(recordFunctions, name):
		return b.fail(at, sqlerr.New(sqlerr.Syntax, "%s needs a list of column definitions", name).WithHint("write FROM %s(...) AS r(a int, b text)", name))
	case name == gapFillName:
		return b.gapFillCall(node, in)
	case name == "locf":
		return b.locf(node, in)
	case name == "interpolate":
		return b.interpolate(node, in)
	case node.AggStar && name != "count":
		return b.failf(at, sqlerr.UndefinedFunction, "function %s(*) does not exist", name)
	case node.AggOrder != nil && node.Over != nil:
		return b.refuse(at, "ORDER BY or WITHIN GROUP in the call of a window function")
	case node.AggWithinGroup && hypotheticals[name] != nil:
		return b.hypotheticalCall(node, name, in)
	case node.Over != nil && (isWindow || isAggregate):
		return b.windowCall(node, name, in)
	case isWindow:
		return b.failf(at, sqlerr.Windowing, "the window function %s needs OVER", name)
	case isTableFunction(name):
		return b.setInList(node, name, in)
	case isAggregate:
		if owner := b.aggregateOwner(node, in.scope); owner != nil {
			return b.outerAggregate(node, name, owner)
		}
		return b.aggregateCall(node, name, in)
	case node.Over != nil || node.AggDistinct || node.AggFilter != nil || node.AggOrder != nil:
		return b.fail(at, suggestFunction(sqlerr.New(sqlerr.UndefinedFunction, "%s is not an aggregate or window function, so it takes no OVER, DISTINCT, FILTER or ORDER BY", name), name))
	}
	args := b.arguments(name, b.inPosition(name, node), in)
	if name == "time_bucket" {
		b.typeBucketOptions(node, args)
	}
	if b.err != nil {
		return failed()
	}
	e := b.scalarCall(name, node, args)
	if sqlerr.CodeOf(b.err) == sqlerr.UndefinedFunction && !slices.Contains(function.Names(), name) {
		b.err = parse.ErrorAt(at, suggestFunction(sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", name), name))
	}
	return e
}

// WindowFunctions lists the functions that need OVER.
func WindowFunctions() []string { return slices.Sorted(maps.Keys(windowFunctions)) }

func suggestFunction(err *sqlerr.Error, name string) error {
	known := slices.Concat(aggregate.Names(), WindowFunctions(), TableFunctions(), function.Names(), []string{gapFillName, "locf", "interpolate", windowBeginName, windowEndName, "tumble", "hop", "session"})
	if slices.Contains(known, name) {
		return err
	}
	return lookup.Suggest(err, name, known)
}

// apply calls a scalar function or an operator.
func (b *Binder) apply(name string, location int32, args ...*logical.Expr) *logical.Expr {
	for i, arg := range args {
		// Another use of a parameter may have settled it since this one was bound.
		if isOpen(arg) && arg.Op == logical.OpParam {
			args[i] = located(logical.Param(arg.Param, b.params[arg.Param]), arg.Location)
		}
	}
	resolved, err := function.Resolve(name, logical.Types(args))
	if !b.ok(location, err) {
		return failed()
	}
	if resolved.ReadsCatalog && b.instants != nil {
		return b.refuse(location, "%s in a default or a check", name)
	}
	aliased := slices.ContainsFunc(args, hasAlias)
	retyped := aliased && b.spellsOIDs(resolved, args)
	for i, arg := range args {
		switch t := resolved.Args[i]; {
		case isQuoted(arg) && t.Kind == types.KindDecimal:
			args[i], retyped = b.quotedNumber(arg), true
		case isQuoted(arg) && t.Elem == types.KindDecimal:
			args[i], retyped = b.quotedNumbers(arg), true
		case isOpen(arg) && arg.IsNull() && resolved.Result.Elem == types.KindDecimal && (t == resolved.Result || t == resolved.Result.Element()):
			// A NULL needs no digits, so it must not widen the array.
			t.Precision, t.Scale = 1, 0
			args[i], retyped = located(logical.Null(t), arg.Location), true
		}
	}
	if retyped {
		return b.apply(name, location, args...)
	}
	if resolved.Volatility == function.Volatile {
		b.volatileCalls++
	}
	var written []*logical.Expr
	if aliased {
		written = slices.Clone(args)
	}
	args = b.coerceEach(args, resolved.Args)
	if b.err != nil {
		return failed()
	}
	constants := make([]*vector.Vector, len(args))
	for i, arg := range args {
		constants[i] = arg.Value
	}
	call := located(logical.Call(resolved, args...), location)
	call.ForNumeric = name == "extract" || givesNumeric(resolved.Name, resolved.Result, args)
	if call.Alias = resolved.Alias; aliased {
		return b.followAliases(call, written)
	}
	return logical.Cast(call, resolved.TightResult(constants))
}

func valueFunctionName(node *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(node.Op.String(), "SVFOP_"), "_N"))
}

func (b *Binder) valueFunction(node *pg.SQLValueFunction) *logical.Expr {
	name := valueFunctionName(node)
	switch node.Op {
	case pg.SQLValueFunctionOp_SVFOP_CURRENT_DATE, pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP, pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP,
		pg.SQLValueFunctionOp_SVFOP_LOCALTIME:
		return b.apply(name, node.Location)
	case pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP_N, pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP_N, pg.SQLValueFunctionOp_SVFOP_LOCALTIME_N:
		return b.apply("round_seconds", node.Location, b.apply(name, node.Location), logical.Int64(int64(node.Typmod)))
	case pg.SQLValueFunctionOp_SVFOP_CURRENT_USER, pg.SQLValueFunctionOp_SVFOP_SESSION_USER, pg.SQLValueFunctionOp_SVFOP_CURRENT_ROLE, pg.SQLValueFunctionOp_SVFOP_USER:
		return b.currentUser(node.Location)
	case pg.SQLValueFunctionOp_SVFOP_CURRENT_SCHEMA:
		return b.apply(name, node.Location)
	case pg.SQLValueFunctionOp_SVFOP_CURRENT_CATALOG:
		return b.apply("current_database", node.Location)
	}
	return b.refuse(node.Location, "%s", strings.ToUpper(name))
}
