package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
)

// There is no type of rows. A row constructor is taken apart by the comparison that it stands in.

// row binds the fields of a row constructor, or any other value as a row of one.
func (b *Binder) row(node *pg.Node, in context) []*logical.Expr {
	row := node.GetRowExpr()
	switch {
	case row == nil:
		return []*logical.Expr{b.expr(node, in)}
	case len(row.Args) == 0:
		return []*logical.Expr{b.refuse(row.Location, "a row of no values")}
	}
	b.fits(len(row.Args), "values in a row")
	return b.exprs(row.Args, in)
}

// rowOperator binds an operator whose left operand is a row constructor.
func (b *Binder) rowOperator(node *pg.A_Expr, in context) *logical.Expr {
	if link := node.Rexpr.GetSubLink(); link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK && node.Kind == pg.A_Expr_Kind_AEXPR_OP {
		return b.subLink(&pg.SubLink{
			SubLinkType: pg.SubLinkType_ROWCOMPARE_SUBLINK, Testexpr: node.Lexpr, OperName: node.Name, Subselect: link.Subselect, Location: node.Location,
		}, in)
	}
	left, at := b.row(node.Lexpr, in), node.Location
	against := func(operator string, right *pg.Node) *logical.Expr {
		return b.compareRows(operator, at, slices.Clone(left), b.row(right, in))
	}
	items := node.Rexpr.GetList().GetItems()
	for _, field := range left {
		b.repeated(field, len(items)-1, "a comparison of rows")
	}
	switch operator := lastName(node.Name); node.Kind {
	case pg.A_Expr_Kind_AEXPR_OP:
		return against(operator, node.Rexpr)
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return b.negatedIf(node.Kind == pg.A_Expr_Kind_AEXPR_DISTINCT, against("is_not_distinct_from", node.Rexpr))
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		return b.negatedIf(node.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, b.connect("and", at, []*logical.Expr{against(">=", items[0]), against("<=", items[1])}))
	case pg.A_Expr_Kind_AEXPR_IN:
		matches := make([]*logical.Expr, len(items))
		for i, item := range items {
			matches[i] = against("=", item)
		}
		return b.negatedIf(operator == "<>", b.connect("or", at, matches))
	}
	return b.refuse(at, "this operator on a row constructor")
}

// nullTest binds IS NULL or IS NOT NULL, which holds for a row if it does for every field.
func (b *Binder) nullTest(node *pg.NullTest, in context) *logical.Expr {
	fields := b.row(node.Arg, in)
	for i, field := range fields {
		fields[i] = b.apply(nullTests[node.Nulltesttype], node.Location, field)
	}
	return b.connect("and", node.Location, fields)
}

func (b *Binder) connect(connective string, location int32, conditions []*logical.Expr) *logical.Expr {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return b.apply(connective, location, conditions...)
}

func (b *Binder) compareRows(operator string, location int32, left, right []*logical.Expr) *logical.Expr {
	if len(left) != len(right) {
		return b.failf(location, sqlerr.Syntax, "a row of %d values is compared with one of %d", len(left), len(right))
	}
	switch last := len(left) - 1; {
	case operator == "=" || operator == "is_not_distinct_from" || last == 0:
		pairs := make([]*logical.Expr, len(left))
		for i := range pairs {
			pairs[i] = b.apply(operator, location, left[i], right[i])
		}
		return b.connect("and", location, pairs)
	case operator == "<>":
		return b.negatedIf(true, b.compareRows("=", location, left, right))
	case !slices.Contains([]string{"<", "<=", ">", ">="}, operator):
		return b.failf(location, sqlerr.UndefinedFunction, "the operator %s does not compare rows", operator)
	}
	// The first field is bounded by a condition of its own, which a scan can use.
	l, r := b.repeated(left[0], 1, "a comparison of rows"), b.repeated(right[0], 1, "a comparison of rows")
	decided := b.apply("or", location, b.apply(operator[:1], location, l, r), b.compareRows(operator, location, left[1:], right[1:]))
	return b.apply("and", location, b.apply(operator[:1]+"=", location, l, r), decided)
}
