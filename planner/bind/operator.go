package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/function"
	"freshet/internal/types"
	"freshet/planner/logical"
)

func (b *Binder) operator(node *pg.A_Expr, in context) *logical.Expr {
	name, at := lastName(node.Name), node.Location
	switch {
	case builtInName(node.Name) != name:
		return b.refuse(at, "OPERATOR() with a schema other than pg_catalog")
	case node.Kind == pg.A_Expr_Kind_AEXPR_OP_ANY || node.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL:
		return b.overArray(node, in)
	case node.Lexpr == nil:
		return b.apply(name, at, b.expr(node.Rexpr, in))
	}
	left := b.expr(node.Lexpr, in)
	switch node.Kind {
	case pg.A_Expr_Kind_AEXPR_IN:
		return b.negatedIf(name == "<>", b.in(left, b.exprs(node.Rexpr.GetList().Items, in), at))
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		ends := b.exprs(node.Rexpr.GetList().Items, in)
		return b.negatedIf(node.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, b.between(left, ends[0], ends[1], at))
	case pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		ends := b.exprs(node.Rexpr.GetList().Items, in)
		return b.negatedIf(node.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM, b.betweenSymmetric(left, ends[0], ends[1], at))
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		name = "is_distinct_from"
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		name = "is_not_distinct_from"
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		name = "nullif"
	}
	return b.apply(name, at, left, b.expr(node.Rexpr, in))
}

func (b *Binder) negatedIf(negated bool, e *logical.Expr) *logical.Expr {
	if negated {
		return b.apply("not", e.Location, e)
	}
	return e
}

func (b *Binder) between(subject, low, high *logical.Expr, location int32) *logical.Expr {
	// PostgreSQL too evaluates the subject for each end, a volatile one included.
	b.spend(subject.Size)
	return b.apply("and", location, b.apply(">=", location, subject, low), b.apply("<=", location, subject, high))
}

func (b *Binder) in(subject *logical.Expr, list []*logical.Expr, location int32) *logical.Expr {
	if len(list) == 1 {
		return b.apply("=", location, subject, list[0])
	}
	args := append([]*logical.Expr{subject}, list...)
	t := b.meet(args, "IN", func(a, b types.Type) (types.Type, bool) {
		equal, err := function.Resolve("equal", []types.Type{a, b})
		if err != nil {
			return types.Null, false
		}
		return equal.Args[0], true
	})
	return located(logical.In(b.coerceAll(args, t)...), location)
}
