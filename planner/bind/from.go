package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// relation is rows, and the names of their columns.
type relation struct {
	node  logical.Node
	scope scope
}

// plan makes all of a query's columns a result.
func (r relation) plan() *logical.Plan {
	plan := &logical.Plan{Root: r.node, Names: r.scope.names()}
	for _, e := range r.scope {
		plan.Output = append(plan.Output, e.column)
	}
	return plan
}

func relationOf(plan *logical.Plan) relation {
	out := relation{node: plan.Root}
	for i, column := range plan.Output {
		out.scope = append(out.scope, entry{name: plan.Names[i], column: column})
	}
	return out
}

// oneRow is what a query without FROM reads.
func oneRow() relation { return relation{node: &logical.Values{Rows: 1}} }

func (b *Binder) from(items []*pg.Node) relation {
	if len(items) == 0 {
		return oneRow()
	}
	all := b.fromItem(items[0])
	for _, item := range items[1:] {
		next, args := b.fromItemAfter(all, item)
		if b.err != nil {
			break
		}
		join := &logical.Join{Binary: logical.Binary{Left: all.node, Right: next.node}}
		if all = (relation{join, b.beside(all.scope, next.scope)}); len(args) > 0 {
			all.node = logical.NewLateral(join, args)
		}
	}
	return all
}

// fromItemAfter binds an item that may be LATERAL, and returns the values that it takes from outside.
func (b *Binder) fromItemAfter(left relation, item *pg.Node) (right relation, args logical.Arguments) {
	if !hasLateral(item) {
		return b.fromItem(item), nil
	}
	args = b.enclose(&enclosure{context: context{scope: left.scope, clause: "FROM"}, lateral: true}, func() { right = b.fromItem(item) })
	if slices.ContainsFunc(args, func(arg *logical.Expr) bool { return arg.Op == logical.OpColumn }) {
		return right, args
	}
	if len(args) > 0 && b.err == nil {
		// It reads only enclosing queries, so it can be joined like any other item.
		right.node = logical.NewLateral(&logical.Join{Binary: logical.Binary{Left: oneRow().node, Right: right.node}}, args)
	}
	return right, nil
}

func hasLateral(item *pg.Node) bool {
	if join := item.GetJoinExpr(); join != nil {
		return hasLateral(join.Larg) || hasLateral(join.Rarg)
	}
	return item.GetRangeFunction() != nil || item.GetRangeSubselect().GetLateral()
}

func (b *Binder) lateral(join *logical.Join, args logical.Arguments, written *pg.JoinExpr) logical.Node {
	if kind := written.Jointype; kind != pg.JoinType_JOIN_INNER && kind != pg.JoinType_JOIN_LEFT || b.source.Asof[written] != nil {
		b.failf(args[0].Location, sqlerr.InvalidColumnRef, "only the right side of an inner or LEFT JOIN can read the left side")
	}
	if b.err != nil {
		return join
	}
	return logical.NewLateral(join, args)
}

// beside joins the scopes of two items, whose tables must have different names.
func (b *Binder) beside(left, right scope) scope {
	leftTables := left.tables()
	for _, table := range right.tables() {
		if slices.Contains(leftTables, table) {
			b.fail(parse.NoLocation, sqlerr.New(sqlerr.DuplicateTable, "FROM has two tables called %q", table).WithHint("give one an alias"))
		}
	}
	return slices.Concat(left, right)
}

func (b *Binder) fromItem(item *pg.Node) relation {
	if join := item.GetJoinExpr(); join != nil {
		joined := b.join(join)
		if join.Alias != nil {
			joined.scope = joined.scope.where(func(e entry) bool { return !e.merged })
		}
		return b.aliased(joined, join.Alias)
	}
	b.countRelation()
	switch node := item.Node.(type) {
	case *pg.Node_RangeFunction:
		if rows, ok := b.ownCallInFrom(node.RangeFunction); ok {
			return rows
		}
		return b.functionsInFrom(node.RangeFunction)
	case *pg.Node_RangeVar:
		return b.named(node.RangeVar)
	case *pg.Node_RangeTableSample:
		return b.sampled(node.RangeTableSample)
	case *pg.Node_RangeSubselect:
		if sub := node.RangeSubselect; b.only(sub, "subquery", "alias", "lateral") {
			return b.aliased(b.query(sub.Subquery.GetSelectStmt(), nil), sub.Alias)
		}
	default:
		b.fail(parse.NoLocation, parse.Refuse(item))
	}
	return oneRow()
}

// countRelation reports whether the statement may have one more table or subquery.
func (b *Binder) countRelation() bool {
	if b.relations++; b.relations > maxRelations {
		b.failf(parse.NoLocation, sqlerr.TooComplex, "a statement may read at most %d tables and subqueries", maxRelations)
	}
	return b.err == nil
}

func (b *Binder) named(name *pg.RangeVar) relation {
	if with := b.findWith(name); with != nil {
		return b.aliased(b.useWith(with, name.Location), name.Alias)
	}
	return b.stored(name)
}

func (b *Binder) scan(table *catalogpb.Table, alias *pg.Alias) relation {
	scan := logical.NewScan(table, cmp.Or(alias.GetAliasname(), table.Name))
	columns := scan.All
	if statement.HasNoStorage(table) {
		columns = columns[:len(table.Declared())]
	}
	out := relation{scan, make(scope, len(columns))}
	for i, column := range columns {
		out.scope[i] = entry{schema: table.Schema, table: table.Name, name: column.Name, column: column, hidden: column.Def.Hidden}
	}
	return b.aliased(out, alias)
}

// aliased renames a relation, and its first columns if the alias lists any.
func (b *Binder) aliased(r relation, alias *pg.Alias) relation {
	if alias == nil {
		return r
	}
	names := parse.Names(alias.Colnames)
	for i := range r.scope {
		e := &r.scope[i]
		e.schema, e.table = "", alias.Aliasname
		if len(names) > 0 && !e.hidden {
			e.name, names = names[0], names[1:]
			if e.column.Def == nil {
				e.column.Name = e.name
			}
		}
	}
	if len(names) > 0 {
		b.failf(parse.NoLocation, sqlerr.InvalidColumnRef, "%q has fewer columns than the %d names given for them", alias.Aliasname, len(alias.Colnames))
	}
	return r
}
