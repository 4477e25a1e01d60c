package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// Query binds a SELECT or a VALUES.
func (b *Binder) Query(node *pg.SelectStmt) (*logical.Plan, error) {
	result := b.query(node, nil)
	plan := &logical.Plan{Root: result.node, Names: result.scope.names()}
	for _, e := range result.scope {
		plan.Output = append(plan.Output, e.column)
	}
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
}

// target is a column of the select list.
type target struct {
	name  string
	value *logical.Expr
}

var setOperations = map[pg.SetOperation]string{
	pg.SetOperation_SETOP_UNION: "UNION", pg.SetOperation_SETOP_INTERSECT: "INTERSECT", pg.SetOperation_SETOP_EXCEPT: "EXCEPT",
}

// query binds a query. If its rows are to be stored, into has the columns that its open values go to.
func (b *Binder) query(node *pg.SelectStmt, into []*catalogpb.Column) relation {
	if node.Op != pg.SetOperation_SETOP_NONE {
		b.refuse(parse.NoLocation, "%s", setOperations[node.Op])
	}
	if !b.only(node, "op", "with_clause", "distinct_clause", "target_list", "from_clause", "values_lists", "where_clause",
		"group_clause", "having_clause", "window_clause", "sort_clause", "limit_offset", "limit_count", "limit_option") {
		return oneRow()
	}
	defer b.restoreWith(b.with)
	b.enterWith(node.WithClause)

	q := &block{windows: b.windowClause(node.WindowClause)}
	if node.ValuesLists != nil {
		q.relation = b.values(node.ValuesLists)
		q.expand(q.scope, parse.NoLocation)
	} else {
		q.relation = b.from(node.FromClause)
	}
	q.node = b.where(q.relation, node.WhereClause)
	b.selectList(q, node.TargetList, into)
	b.groupBy(q, node.GroupClause)
	if node.HavingClause != nil {
		q.having = b.conjuncts(node.HavingClause, context{scope: q.scope, clause: "HAVING", grouping: &q.grouping})
	}
	q.order = b.orderBy(q, node.SortClause)
	distinct := len(node.DistinctClause) == 1 && node.DistinctClause[0].GetNode() == nil
	if !distinct && b.fits(len(node.DistinctClause), "DISTINCT ON keys") {
		for _, key := range node.DistinctClause {
			q.distinctOn = append(q.distinctOn, ordering{value: b.outputValue(q, key, "DISTINCT ON")})
		}
	}
	if b.err != nil {
		return oneRow()
	}

	b.aggregate(q)
	b.computeWindows(q)
	if distinct {
		b.distinct(q)
	}
	q.keepFirstOfEach()
	q.sort()
	q.node = b.limit(q.node, node)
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
	return context{scope: q.scope, clause: clause, grouping: &q.grouping, windows: &q.windows}
}

func (b *Binder) selectList(q *block, list []*pg.Node, into []*catalogpb.Column) {
	for _, node := range list {
		item := node.GetResTarget()
		if star := item.Val.GetColumnRef(); isStar(star) {
			if len(q.scope) == 0 {
				b.failf(star.Location, sqlerr.Syntax, "SELECT * needs a table in FROM")
			}
			q.expand(b.qualified(q.scope, parse.Names(star.Fields[:len(star.Fields)-1]), star.Location), star.Location)
		} else {
			value := b.expr(item.Val, q.context("the select list"))
			if at := len(q.targets); at < len(into) && isOpen(value) {
				value = b.assign(value, into[at], 0)
			}
			q.targets = append(q.targets, target{b.targetName(item, q.scope), b.settle(value)})
		}
		if !b.fits(len(q.targets), "columns") {
			return
		}
	}
}

func (q *block) expand(star scope, location int32) {
	for _, e := range star {
		if !e.hidden {
			q.targets = append(q.targets, target{e.name, located(logical.Ref(e.column), location)})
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
		return b.entryOf(node.ColumnRef, s).name
	case *pg.Node_FuncCall:
		return lastName(node.FuncCall.Funcname)
	case *pg.Node_TypeCast:
		if name := b.impliedName(node.TypeCast.Arg, s); name != unnamed && name != "case" {
			return name
		}
		return lastName(node.TypeCast.TypeName.Names)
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

// result computes what is left of the select list. It comes last, so only for the rows that LIMIT keeps.
func (q *block) result() relation {
	columns := q.materialize(q.targetPlaces()...)
	out := relation{q.node, make(scope, len(columns))}
	for i, column := range columns {
		out.scope[i] = entry{name: q.targets[i].name, column: column}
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
	keys := unique(q.materialize(targets...))
	q.node = &logical.Aggregate{Unary: logical.Unary{Input: q.node}, Keys: keys, Distinct: true}
}

func unique(columns []*logical.Column) (once []*logical.Column) {
	for _, column := range columns {
		if !slices.Contains(once, column) {
			once = append(once, column)
		}
	}
	return once
}

func (b *Binder) limit(input logical.Node, node *pg.SelectStmt) logical.Node {
	if node.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		b.refuse(parse.Location(node.LimitCount), "FETCH WITH TIES")
	}
	limit := &logical.Limit{Unary: logical.Unary{Input: input}, Offset: b.rowCount(node.LimitOffset, "OFFSET"), Count: b.rowCount(node.LimitCount, "LIMIT")}
	if limit.Offset == nil && limit.Count == nil {
		return input
	}
	return limit
}

// rowCount binds a BIGINT that reads no column. It is nil if there is none, or it is NULL.
func (b *Binder) rowCount(node *pg.Node, clause string) *logical.Expr {
	if node == nil {
		return nil
	}
	e := b.expr(node, context{clause: clause})
	if !isOpen(e) && !e.Type.IsNumber() {
		b.failf(e.Location, sqlerr.DatatypeMismatch, "%s must be a number, not %s", clause, e.Type)
	}
	count := b.folded(b.coerce(e, types.Int64))
	if value, ok := count.Int64(); ok && value < 0 {
		b.failf(e.Location, sqlerr.InvalidParameterValue, "%s must not be negative", clause)
	}
	if count.IsNull() {
		return nil
	}
	return count
}
