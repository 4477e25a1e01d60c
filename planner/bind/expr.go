package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// context is where an expression stands.
type context struct {
	scope scope
	// clause names the place in errors.
	clause string
	// grouping and windows collect aggregate and window calls. Each is nil where those are not allowed.
	grouping *grouping
	windows  *windows
	// sets is nil where table functions are not allowed, and is set when one is called.
	sets *bool
}

func (b *Binder) expr(node *pg.Node, in context) *logical.Expr {
	if !b.spend(1) {
		return failed()
	}
	switch n := node.Node.(type) {
	case *pg.Node_ColumnRef:
		return b.columnRef(n.ColumnRef, in.scope)
	case *pg.Node_AConst:
		return located(b.literal(n.AConst), n.AConst.Location)
	case *pg.Node_ParamRef:
		index := int(n.ParamRef.Number) - 1
		return located(logical.Param(index, b.params[index]), n.ParamRef.Location)
	case *pg.Node_AExpr:
		if n.AExpr.Lexpr.GetRowExpr() != nil {
			return b.rowOperator(n.AExpr, in)
		}
		return b.operator(n.AExpr, in)
	case *pg.Node_SubLink:
		return b.subLink(n.SubLink, in)
	case *pg.Node_BoolExpr:
		return b.logic(n.BoolExpr, in)
	case *pg.Node_FuncCall:
		return b.call(n.FuncCall, in)
	case *pg.Node_GroupingFunc:
		return b.groupingCall(n.GroupingFunc, in)
	case *pg.Node_AArrayExpr:
		return b.arrayConstructor(n.AArrayExpr, types.Null, in)
	case *pg.Node_AIndirection:
		return b.subscripted(n.AIndirection, in)
	case *pg.Node_JsonIsPredicate, *pg.Node_JsonObjectConstructor, *pg.Node_JsonArrayConstructor, *pg.Node_JsonParseExpr, *pg.Node_JsonScalarExpr, *pg.Node_JsonSerializeExpr:
		return b.standardJSON(node, in)
	case *pg.Node_TypeCast:
		return b.cast(n.TypeCast, in)
	case *pg.Node_CollateClause:
		return b.collated(n.CollateClause, in)
	case *pg.Node_CaseExpr:
		return b.caseExpr(n.CaseExpr, in)
	case *pg.Node_NullTest:
		return b.nullTest(n.NullTest, in)
	case *pg.Node_BooleanTest:
		return b.apply(booleanTests[n.BooleanTest.Booltesttype], n.BooleanTest.Location, b.boolean(b.expr(n.BooleanTest.Arg, in), "IS"))
	case *pg.Node_CoalesceExpr:
		return b.apply("coalesce", n.CoalesceExpr.Location, b.unify(b.exprs(n.CoalesceExpr.Args, in), "COALESCE")...)
	case *pg.Node_MinMaxExpr:
		name := extremes[n.MinMaxExpr.Op]
		return b.apply(name, n.MinMaxExpr.Location, b.unify(b.exprs(n.MinMaxExpr.Args, in), name)...)
	case *pg.Node_SqlvalueFunction:
		return b.valueFunction(n.SqlvalueFunction)
	}
	return b.fail(parse.NoLocation, parse.Refuse(node))
}

// The functions behind SQL's special syntax.
var (
	nullTests    = map[pg.NullTestType]string{pg.NullTestType_IS_NULL: "is_null", pg.NullTestType_IS_NOT_NULL: "is_not_null"}
	booleanTests = map[pg.BoolTestType]string{
		pg.BoolTestType_IS_TRUE: "is_true", pg.BoolTestType_IS_NOT_TRUE: "is_not_true",
		pg.BoolTestType_IS_FALSE: "is_false", pg.BoolTestType_IS_NOT_FALSE: "is_not_false",
		pg.BoolTestType_IS_UNKNOWN: "is_null", pg.BoolTestType_IS_NOT_UNKNOWN: "is_not_null",
	}
	extremes    = map[pg.MinMaxOp]string{pg.MinMaxOp_IS_GREATEST: "greatest", pg.MinMaxOp_IS_LEAST: "least"}
	connectives = map[pg.BoolExprType]string{pg.BoolExprType_AND_EXPR: "and", pg.BoolExprType_OR_EXPR: "or", pg.BoolExprType_NOT_EXPR: "not"}
)

func (b *Binder) exprs(nodes []*pg.Node, in context) []*logical.Expr {
	bound := make([]*logical.Expr, len(nodes))
	for i, node := range nodes {
		bound[i] = b.expr(node, in)
	}
	return bound
}

func (b *Binder) condition(node *pg.Node, in context) *logical.Expr {
	return b.boolean(b.expr(node, in), in.clause)
}

// conjuncts binds a condition, and splits it at AND.
func (b *Binder) conjuncts(node *pg.Node, in context) []*logical.Expr {
	conditions := b.condition(node, in).Conjuncts(nil)
	b.fits(len(conditions), "conditions joined by AND")
	return conditions
}

func (b *Binder) boolean(e *logical.Expr, user string) *logical.Expr {
	if !isOpen(e) && e.Type != types.Bool {
		return b.failf(e.Location, sqlerr.DatatypeMismatch, "%s needs a boolean, not %s", user, e.Type)
	}
	return b.coerce(e, types.Bool)
}

func (b *Binder) logic(node *pg.BoolExpr, in context) *logical.Expr {
	name, args := connectives[node.Boolop], b.exprs(node.Args, in)
	for i, arg := range args {
		args[i] = b.boolean(arg, strings.ToUpper(name))
	}
	return b.apply(name, node.Location, args...)
}

func (b *Binder) cast(node *pg.TypeCast, in context) *logical.Expr {
	if text := node.Arg.GetAConst().GetSval(); text != nil && lastName(node.TypeName.Names) == "interval" && len(node.TypeName.Typmods) > 0 {
		return b.intervalOfField(text.Sval, node.TypeName)
	}
	if digits, ok := coarsePrecision(node.TypeName); ok {
		whole := b.castTo(b.expr(node.Arg, in), typeNames[lastName(node.TypeName.Names)], node.Location)
		return b.apply("round_seconds", node.Location, whole, logical.Int64(digits))
	}
	if e := b.catalogCast(node, in); e != nil {
		return e
	}
	t, err := Type(node.TypeName)
	if !b.ok(node.Location, err) {
		return failed()
	}
	return b.castNode(node, t, in)
}

func (b *Binder) castNode(node *pg.TypeCast, t types.Type, in context) *logical.Expr {
	if list := node.Arg.GetAArrayExpr(); list != nil {
		return b.castTo(b.arrayConstructor(list, t, in), t, node.Location)
	}
	return b.castTo(b.expr(node.Arg, in), t, node.Location)
}

func (b *Binder) castTo(e *logical.Expr, t types.Type, location int32) *logical.Expr {
	switch {
	case b.err != nil:
		return failed()
	case isQuoted(e):
		return b.read(e, t, true)
	case e.Op == logical.OpParam && b.given[e.Param].Kind == types.KindText:
		e = b.settle(e)
	case !isOpen(e):
		b.ok(location, convert.Check(e.Type, t))
	}
	return logical.Aliased(marked(b.coerce(e, t), false), aliasAfterCast(e, t))
}

// byteOrders has the collations that order text as it always is here.
var byteOrders = []string{"C", "POSIX", "ucs_basic", "pg_c_utf8", "default"}

func (b *Binder) collated(node *pg.CollateClause, in context) *logical.Expr {
	e := b.settle(b.expr(node.Arg, in))
	switch name := lastName(node.Collname); {
	case !slices.Contains(byteOrders, name):
		return b.fail(node.Location, sqlerr.Unsupported("the collation %q", name).WithHint(`text compares by its bytes, as in "C"`))
	case e.Type.Kind != types.KindText && e.Type.Elem != types.KindText:
		return b.failf(node.Location, sqlerr.DatatypeMismatch, "COLLATE needs text, not %s", e.Type)
	}
	return e
}

// repeated returns e, which the plan will evaluate some more times than the statement has it.
func (b *Binder) repeated(e *logical.Expr, more int, user string) *logical.Expr {
	if more > 0 && e.IsVolatile() {
		return b.fail(e.Location, sqlerr.Unsupported("a volatile function as the subject of %s", user).WithHint("compute it in a subquery"))
	}
	if !b.spend(more * e.Size) {
		return failed()
	}
	return e
}
