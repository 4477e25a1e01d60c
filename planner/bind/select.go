package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// Query binds a SELECT or a VALUES.
func (b *Binder) Query(node *pg.SelectStmt) (*logical.Plan, error) {
	plan := b.speltResult(b.query(node, nil))
	if len(plan.Output) == 0 {
		b.refuse(parse.NoLocation, "a query with no columns")
	}
	return plan, b.err
}

// block is one SELECT while it is bound. All its clauses are first bound over the columns of
// FROM; node then grows a step at a time, and the expressions are rewritten to read its columns.
type block struct {
	relation
	targets    []target
	having     []*logical.Expr
	order      []ordering
	distinctOn []ordering
	grouping   grouping
	windows    windows
	hasSets    bool
}

// target is a column of the select list.
type target struct {
	name  string
	value *logical.Expr
	// written is kept if the value has a subquery or a table function, which bind anew each time.
	written *pg.Node
	// literal is that of its entry.
	literal *logical.Expr
}

// query binds a query. If its rows are to be stored, into has the columns that its open values go to.
func (b *Binder) query(node *pg.SelectStmt, into []*catalogpb.Column) relation {
	if !b.only(node, "op", "all", "larg", "rarg", "with_clause", "distinct_clause", "target_list", "from_clause", "values_lists", "where_clause",
		"group_clause", "group_distinct", "having_clause", "window_clause", "sort_clause", "limit_offset", "limit_count", "limit_option", "locking_clause") {
		return oneRow()
	}
	defer b.restoreWith(b.with)
	defer b.restoreGaps(b.gaps)
	b.gaps = nil
	b.enterWith(node.WithClause)

	q := &block{windows: b.windowClause(node.WindowClause)}
	switch {
	case node.Op != pg.SetOperation_SETOP_NONE:
		q.relation = b.setOperation(node)
		q.selectAll()
	case node.ValuesLists != nil:
		q.relation = b.values(node.ValuesLists)
		q.selectAll()
	default:
		q.relation = b.from(node.FromClause)
	}
	b.lock(node.LockingClause, q.relation)
	q.node = b.where(q.relation, node.WhereClause)
	q.separateAliases(node.GroupClause)
	b.gaps = b.findGapFill(q, node)
	targets, added := b.splitTargets(node)
	keys := b.findEventWindow(q, node.GroupClause)
	b.selectList(q, targets, into)
	b.groupBy(q, keys, node.GroupDistinct)
	if node.HavingClause != nil {
		q.having = b.conjuncts(node.HavingClause, context{scope: q.scope, clause: "HAVING", grouping: &q.grouping})
	}
	q.targets = slices.Grow(q.targets, len(added)) // The ordering points into it.
	q.order = b.orderBy(q, node.SortClause)
	b.selectList(q, added, nil)
	distinct := len(node.DistinctClause) == 1 && node.DistinctClause[0].GetNode() == nil
	if !distinct && b.fits(len(node.DistinctClause), "DISTINCT ON keys") {
		for _, key := range node.DistinctClause {
			q.distinctOn = append(q.distinctOn, ordering{value: b.outputValue(q, key, "DISTINCT ON")})
		}
	}
	if b.err != nil {
		return oneRow()
	}

	b.expandSets(q, placesOf(q.grouping.keys))
	b.aggregate(q)
	b.fillGaps(q)
	b.computeWindows(q)
	b.expandSets(q, q.outputPlaces())
	if distinct {
		b.distinct(q)
	}
	q.keepFirstOfEach()
	b.sortAndLimit(q, node)
	return q.result()
}

func (b *Binder) where(input relation, condition *pg.Node) logical.Node {
	if condition == nil {
		return input.node
	}
	return logical.Where(input.node, b.conjuncts(condition, context{scope: input.scope, clause: "WHERE"}))
}

// context is where the select list, ORDER BY and DISTINCT ON are bound.
func (q *block) context(clause string) context {
	return context{scope: q.scope, clause: clause, grouping: &q.grouping, windows: &q.windows, sets: &q.hasSets}
}

func (b *Binder) selectList(q *block, list []*pg.Node, into []*catalogpb.Column) {
	for _, node := range list {
		item := node.GetResTarget()
		if star := item.Val.GetColumnRef(); isStar(star) {
			b.star(q, star)
		} else {
			value := b.expr(item.Val, q.context("the select list"))
			if at := len(q.targets); at < len(into) && isOpen(value) {
				value = b.assign(value, into[at], 0)
			}
			t := target{name: b.targetName(item, q.scope), value: b.settle(value)}
			if isOpen(value) && value.Op == logical.OpConstant {
				t.literal = value
			}
			if value.Has(logical.OpSubquery) || value.Find((*logical.Expr).IsSet) != nil {
				t.written = item.Val
			}
			q.targets = append(q.targets, t)
		}
		if !b.fits(len(q.targets), "columns") {
			return
		}
	}
}

func (b *Binder) star(q *block, star *pg.ColumnRef) {
	s := q.scope
	if owner := b.owner(star, s); owner != nil {
		s = owner.scope
	} else if len(s) == 0 {
		b.failf(star.Location, sqlerr.Syntax, "SELECT * needs a table in FROM")
	}
	for _, e := range b.qualified(s, parse.Names(star.Fields[:len(star.Fields)-1]), star.Location) {
		if !e.hidden {
			q.targets = append(q.targets, target{name: e.name, value: b.valueOf(e, star, q.scope)})
		}
	}
}

// selectAll makes the select list of a query that has none.
func (q *block) selectAll() {
	for _, e := range q.scope {
		if !e.hidden {
			q.targets = append(q.targets, target{name: e.name, value: located(logical.Ref(e.column), parse.NoLocation)})
		}
	}
}

const unnamed = "?column?"

// targetName names a column of the result as PostgreSQL does.
func (b *Binder) targetName(item *pg.ResTarget, s scope) string {
	if item.Name != "" || b.err != nil {
		return item.Name
	}
	return b.impliedName(item.Val, s)
}

func (b *Binder) impliedName(node *pg.Node, s scope) string {
	switch node := node.Node.(type) {
	case *pg.Node_ColumnRef:
		if b.spelledOut(node.ColumnRef, s) != node.ColumnRef {
			return lastName(node.ColumnRef.Fields)
		}
		return b.entryOf(node.ColumnRef, s).name
	case *pg.Node_CollateClause:
		return b.impliedName(node.CollateClause.Arg, s)
	case *pg.Node_FuncCall:
		return lastName(node.FuncCall.Funcname)
	case *pg.Node_TypeCast:
		inner := node.TypeCast.Arg
		for inner.GetTypeCast() != nil {
			inner = inner.GetTypeCast().Arg
		}
		if name := b.impliedName(inner, s); name != unnamed && name != "case" {
			return name
		}
		return lastName(node.TypeCast.TypeName.Names)
	case *pg.Node_SubLink:
		return cmp.Or(b.subqueryNames[node.SubLink], unnamed)
	case *pg.Node_AArrayExpr:
		return "array"
	case *pg.Node_AIndirection:
		if field := lastName(node.AIndirection.Indirection); field != "" {
			return field
		}
		return b.impliedName(node.AIndirection.Arg, s)
	case *pg.Node_GroupingFunc:
		return "grouping"
	case *pg.Node_CaseExpr:
		return "case"
	case *pg.Node_CoalesceExpr:
		return "coalesce"
	case *pg.Node_MinMaxExpr:
		return extremes[node.MinMaxExpr.Op]
	case *pg.Node_SqlvalueFunction:
		return valueFunctionName(node.SqlvalueFunction)
	case *pg.Node_AExpr:
		if node.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif"
		}
	}
	return unnamed
}

func lastName(names []*pg.Node) string { return names[len(names)-1].GetString_().GetSval() }

// materialize computes some values as columns, and makes them and the select list read those.
func (q *block) materialize(places ...**logical.Expr) []*logical.Column {
	var compute logical.Compute
	columns := make([]*logical.Column, len(places))
	for i, place := range places {
		columns[i] = compute.Column(*place)
		*place = logical.Ref(columns[i])
	}
	for i, t := range q.targets {
		if column := compute.Holding(t.value); column != nil {
			q.targets[i].value = logical.Ref(column)
		}
	}
	q.node = compute.Over(q.node)
	return columns
}

func (q *block) targetPlaces() []**logical.Expr {
	places := make([]**logical.Expr, len(q.targets))
	for i := range q.targets {
		places[i] = &q.targets[i].value
	}
	return places
}

// outputPlaces returns the select list, and the keys that order it.
func (q *block) outputPlaces() []**logical.Expr {
	return slices.Concat(q.targetPlaces(), valuesOf(q.order), valuesOf(q.distinctOn))
}

func placesOf(exprs []*logical.Expr) []**logical.Expr {
	places := make([]**logical.Expr, len(exprs))
	for i := range exprs {
		places[i] = &exprs[i]
	}
	return places
}

// result computes what is left of the select list. It comes last, so only for the rows that LIMIT keeps.
func (q *block) result() relation {
	columns := q.materialize(q.targetPlaces()...)
	out := relation{q.node, make(scope, len(columns))}
	for i, column := range columns {
		out.scope[i] = entry{name: q.targets[i].name, column: column, literal: q.targets[i].literal}
		if column.Name == "" && q.targets[i].name != unnamed {
			column.Name = q.targets[i].name
		}
	}
	return out
}

func (b *Binder) distinct(q *block) {
	targets := q.targetPlaces()
	for _, key := range q.order {
		if !slices.Contains(targets, key.value) {
			b.failf((*key.value).Location, sqlerr.InvalidColumnRef, "with SELECT DISTINCT, what ORDER BY lists must be in the select list")
		}
	}
	keys := logical.Unique(q.materialize(targets...))
	q.node = &logical.Aggregate{Unary: logical.Unary{Input: q.node}, Keys: keys, Distinct: true}
}
