package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/aggregate"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// enclosure is the place in an enclosing query where the subquery being bound stands.
type enclosure struct {
	context
	parent *enclosure
	// args collects the values that the subquery takes from there.
	args logical.Arguments
	// lateral says that the subquery is in FROM, and not in an expression.
	lateral bool
	// hidden is set while a WITH query that was defined further out is bound. It cannot see this
	// scope, though values from further out still pass through.
	hidden bool
}

// enclose binds something that may read the columns of a place, and returns those that it does.
func (b *Binder) enclose(place *enclosure, bind func()) logical.Arguments {
	place.parent, b.outer = b.outer, place
	bind()
	b.outer = place.parent
	return place.args
}

// provides reports whether a reference is for this scope to resolve, rightly or not.
func (b *Binder) provides(s scope, ref *pg.ColumnRef) bool {
	names := parse.Names(ref.Fields)
	if _, ok := s.exactly(names); ok {
		return true
	}
	if len(names) > 1 {
		return len(b.Match(names[len(names)-2], s.tables())) > 0
	}
	return len(b.Match(names[0], s.names())) > 0
}

// owner returns the enclosure whose scope resolves a reference, or nil if s does or none does.
func (b *Binder) owner(ref *pg.ColumnRef, s scope) *enclosure {
	if b.outer == nil || b.provides(s, ref) {
		return nil
	}
	place := b.outer
	for place != nil && (place.hidden || !b.provides(place.scope, ref)) {
		place = place.parent
	}
	return place
}

// inward passes a value of an enclosing query through each subquery from there to e.
func (e *enclosure) inward(owner *enclosure, value *logical.Expr) *logical.Expr {
	if e != owner {
		value = e.parent.inward(owner, value)
	}
	return located(e.args.Pass(value), value.Location)
}

// aggregateOwner returns the enclosing query that an aggregate call belongs to, because it reads
// columns of that and of none nearer; or nil.
func (b *Binder) aggregateOwner(call *pg.FuncCall, s scope) *enclosure {
	if b.outer == nil {
		return nil
	}
	owners, local := map[*enclosure]bool{}, false
	parse.Each(&pg.Node{Node: &pg.Node_FuncCall{FuncCall: call}}, func(ref *pg.ColumnRef) {
		owners[b.owner(ref, s)], local = true, local || b.provides(s, ref)
	})
	for place := b.outer; place != nil && !local; place = place.parent {
		if owners[place] {
			return place
		}
	}
	return nil
}

func (b *Binder) outerAggregate(call *pg.FuncCall, name string, owner *enclosure) *logical.Expr {
	inner := b.outer
	b.outer = owner.parent
	value := b.aggregateCall(call, name, owner.context)
	b.outer = inner
	return inner.inward(owner, value)
}

func (b *Binder) subLink(link *pg.SubLink, in context) *logical.Expr {
	if b.instants != nil {
		return b.refuse(link.Location, "a subquery in %s", in.clause)
	}
	if b.subqueryNames == nil {
		b.subqueryNames = map[*pg.SubLink]string{}
	}
	var operands []*logical.Expr
	if link.Testexpr != nil {
		operands = b.row(link.Testexpr, in)
	}
	var rows relation
	args := b.enclose(&enclosure{context: in}, func() {
		if b.countRelation() {
			rows = b.query(link.Subselect.GetSelectStmt(), nil)
		}
	})
	switch columns := max(1, len(operands)); {
	case b.err != nil:
		return failed()
	case link.SubLinkType == pg.SubLinkType_EXISTS_SUBLINK:
		b.subqueryNames[link] = "exists"
		return located(logical.Exists(rows.plan(), args), link.Location)
	case len(rows.scope) != columns:
		return b.failf(link.Location, sqlerr.Syntax, "the subquery has %d columns, but must have %d", len(rows.scope), columns)
	case link.SubLinkType == pg.SubLinkType_EXPR_SUBLINK:
		b.subqueryNames[link] = rows.scope[0].name
		column := rows.scope[0].column
		return logical.Aliased(marked(located(logical.Scalar(rows.plan(), args), link.Location), column.ForNumeric), column.Alias)
	case link.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK:
		b.subqueryNames[link] = "array"
		return b.arrayOf(b.speltRows(rows).plan(), args, link.Location)
	}
	return b.compareWithRows(link, operands, rows.plan(), args)
}

// compareWithRows binds IN, ANY, ALL, and the comparison of a row with a subquery's only one.
func (b *Binder) compareWithRows(link *pg.SubLink, operands []*logical.Expr, rows *logical.Plan, args logical.Arguments) *logical.Expr {
	operator, all := "=", link.SubLinkType == pg.SubLinkType_ALL_SUBLINK
	if len(link.OperName) > 0 {
		operator = lastName(link.OperName)
	}
	columns := make([]*logical.Expr, len(operands))
	for i, operand := range operands {
		if columns[i] = logical.Ref(rows.Output[i]); !isOpen(operand) {
			operands[i] = args.Pass(operand)
		}
	}
	// NOT IN by another name, whose equality a join can hash.
	if all && operator == "<>" {
		return b.negatedIf(true, located(logical.Any(rows, b.compareRows("=", link.Location, operands, columns), args), link.Location))
	}
	test := b.boolean(b.compareRows(operator, link.Location, operands, columns), "a comparison with a subquery")
	if link.SubLinkType == pg.SubLinkType_ROWCOMPARE_SUBLINK {
		var verdict logical.Compute
		rows.Output = []*logical.Column{verdict.Column(test)}
		rows.Root = verdict.Over(rows.Root)
		return located(logical.Scalar(rows, args), link.Location)
	}
	// ALL holds where its comparison fails for no row.
	return b.negatedIf(all, located(logical.Any(rows, b.negatedIf(all, test), args), link.Location))
}

// arrayOf binds ARRAY(query), whose elements come in the query's order.
func (b *Binder) arrayOf(rows *logical.Plan, args logical.Arguments, location int32) *logical.Expr {
	gather, err := aggregate.Resolve("array_agg", []types.Type{rows.Output[0].Type})
	if !b.ok(location, err) {
		return failed()
	}
	var element, result logical.Compute
	measure := logical.Measure{Result: &logical.Column{Type: gather.Result}, Function: gather, Order: orderOf(rows.Root)}
	measure.Args = []*logical.Column{element.Column(logical.Cast(logical.Ref(rows.Output[0]), gather.Args[0]))}
	empty := logical.Constant(vector.OfStrings(gather.Result, ""))
	rows.Output = []*logical.Column{result.Column(b.apply("coalesce", location, logical.Ref(measure.Result), empty))}
	rows.Root = result.Over(&logical.Aggregate{Unary: logical.Unary{Input: element.Over(rows.Root)}, Measures: []logical.Measure{measure}})
	return located(logical.Scalar(rows, args), location)
}

// orderOf returns the keys of a bound query's ORDER BY.
func orderOf(root logical.Node) []logical.SortKey {
	switch node := root.(type) {
	case *logical.Sort:
		return slices.Clone(node.Keys)
	case *logical.Compute, *logical.Limit, *logical.Filter:
		return orderOf(*node.Inputs()[0])
	}
	return nil
}
