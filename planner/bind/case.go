package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/types"
	"freshet/planner/logical"
)

func (b *Binder) caseExpr(node *pg.CaseExpr, in context) *logical.Expr {
	var subject *logical.Expr
	if node.Arg != nil {
		subject = b.settle(b.expr(node.Arg, in))
	}
	var tests, results []*logical.Expr
	for _, item := range node.Args {
		when := item.GetCaseWhen()
		tests, results = append(tests, b.expr(when.Expr, in)), append(results, b.expr(when.Result, in))
	}
	otherwise := logical.Null(types.Null)
	if node.Defresult != nil {
		otherwise = b.expr(node.Defresult, in)
	}
	results = b.unify(append(results, otherwise), "CASE")
	if subject != nil {
		if subject.IsVolatile() && isLookup(tests, results) {
			return b.lookedUp(subject, tests, results, node.Location)
		}
		subject = b.repeated(subject, len(tests)-1, "CASE")
	}
	var args []*logical.Expr
	for i, test := range tests {
		if subject != nil {
			test = b.apply("=", node.Args[i].GetCaseWhen().Location, subject, test)
		}
		args = append(args, b.boolean(test, "WHEN"), results[i])
	}
	chosen := located(logical.Case(append(args, results[len(tests)])...), node.Location)
	return logical.Aliased(marked(chosen, !slices.ContainsFunc(results, isTrueFloat)), sharedAlias(results))
}

// isLookup reports whether a CASE only maps constants to values that need no guard.
func isLookup(tests, results []*logical.Expr) bool {
	return !slices.ContainsFunc(tests, func(e *logical.Expr) bool { return e.Op != logical.OpConstant || e.IsNull() || e.Type.IsArray() }) &&
		!slices.ContainsFunc(results, func(e *logical.Expr) bool {
			return e.Op != logical.OpConstant && e.Op != logical.OpColumn || e.Type.IsArray()
		})
}

// lookedUp is a CASE that evaluates its subject once, as CASE floor(random() * 3) WHEN ... needs.
func (b *Binder) lookedUp(subject *logical.Expr, tests, results []*logical.Expr, at int32) *logical.Expr {
	values := b.unify(append(tests, subject), "CASE")
	place := b.apply("array_position", at, b.apply("make_array", at, values[:len(tests):len(tests)]...), values[len(tests)])
	place = b.apply("coalesce", at, b.coerce(place, types.Int64), logical.Int64(int64(len(results))))
	return b.apply("array_element", at, b.apply("make_array", at, results...), place)
}
