package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// holding lists what a step is to keep of each row.
type holding struct {
	fields  []types.Field
	sources []statement.Source
}

func (h *holding) add(name string, t types.Type, from statement.Origin, index int) int {
	h.fields, h.sources = append(h.fields, types.Field{Name: name, Type: t}), append(h.sources, statement.Source{From: from, Index: index})
	return len(h.fields) - 1
}

// hold makes the held table, and returns a scan of it.
func (b *Binder) hold(name string, h holding) (*statement.Held, *logical.Scan) {
	b.Effects.heldTables++
	table := catalogpb.Unstored(statement.HeldSchema, fmt.Sprintf("%s#%d", name, b.Effects.heldTables), h.fields...)
	return &statement.Held{Table: table, Sources: h.sources}, logical.NewScan(table, table.Name)
}

// heldQuery is a WITH query whose rows a step holds.
type heldQuery struct {
	name string
	// rows is nil for a write with no RETURNING. Its node is a scan of the held table.
	rows *relation
}

// holdWith takes over a statement's WITH clause if several plans would read it. Each of its
// queries then becomes a step, so that all see the same rows.
func (b *Binder) holdWith(node *pg.Node) {
	var place **pg.WithClause
	var later []*pg.Node
	switch n := node.Node.(type) {
	case *pg.Node_SelectStmt:
		place = &n.SelectStmt.WithClause
	case *pg.Node_InsertStmt:
		place, later = &n.InsertStmt.WithClause, laterClauses(n.InsertStmt)
	case *pg.Node_UpdateStmt:
		place, later = &n.UpdateStmt.WithClause, n.UpdateStmt.ReturningList
	case *pg.Node_DeleteStmt:
		place, later = &n.DeleteStmt.WithClause, n.DeleteStmt.ReturningList
	}
	writes := func(item *pg.Node) bool { return item.GetCommonTableExpr().Ctequery.GetSelectStmt() == nil }
	if place == nil || *place == nil || !slices.ContainsFunc((*place).Ctes, writes) && !readsTables(later...) {
		return
	}
	clause := *place
	*place = nil
	for _, item := range clause.Ctes {
		definition := item.GetCommonTableExpr()
		if slices.ContainsFunc(b.held, func(q heldQuery) bool { return q.name == definition.Ctename }) {
			b.failf(definition.Location, sqlerr.DuplicateTable, "WITH has two queries called %q", definition.Ctename)
		}
		if !b.fits(len(b.held), "WITH queries") {
			return
		}
		var rows *relation
		if !writes(item) {
			rows = new(b.query(readAll(item, clause.Recursive), nil))
		} else if rows = b.write(definition.Ctequery); rows != nil {
			*rows = b.aliased(*rows, &pg.Alias{Aliasname: definition.Ctename, Colnames: definition.Aliascolnames})
		}
		if rows != nil && b.err == nil {
			*rows = b.holdRows(definition.Ctename, b.speltRows(*rows))
		}
		b.held = append(b.held, heldQuery{definition.Ctename, rows})
	}
	for _, step := range b.Effects.Steps {
		step.Direct = nil
	}
}

// readAll returns the query "WITH item SELECT * FROM item".
func readAll(item *pg.Node, recursive bool) *pg.SelectStmt {
	star := pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, parse.NoLocation)
	return &pg.SelectStmt{
		Op: pg.SetOperation_SETOP_NONE, WithClause: &pg.WithClause{Ctes: []*pg.Node{item}, Recursive: recursive},
		TargetList: []*pg.Node{pg.MakeResTargetNodeWithVal(star, parse.NoLocation)},
		FromClause: []*pg.Node{pg.MakeSimpleRangeVarNode(item.GetCommonTableExpr().Ctename, parse.NoLocation)},
	}
}

// holdRows adds a step that holds some rows, unless they are columns of a held table already.
func (b *Binder) holdRows(name string, rows relation) relation {
	if scan, ok := rows.node.(*logical.Scan); ok && scan.Table.Schema == statement.HeldSchema {
		return rows
	}
	step := new(Step)
	var kept holding
	for _, e := range rows.scope {
		kept.add(e.name, e.column.Type, statement.Planned, step.add(e.name, logical.Ref(e.column)))
	}
	held, scan := b.hold(name, kept)
	step.Held = held
	b.addStep(step, rows.node)
	for i := range rows.scope {
		rows.scope[i].column = scan.All[i]
	}
	return relation{node: scan, scope: rows.scope}
}

// readHeld reads the held WITH query of a name, if there is one.
func (b *Binder) readHeld(name *pg.RangeVar) (relation, bool) {
	names := make([]string, len(b.held))
	for i, q := range b.held {
		names[i] = q.name
	}
	places := b.Match(name.Relname, names)
	if name.Schemaname != "" || len(places) == 0 {
		return relation{}, false
	}
	q := b.held[places[0]]
	if q.rows == nil {
		b.failf(name.Location, sqlerr.NotSupported, "the WITH query %q has no RETURNING clause, so it cannot be read", q.name)
	}
	if b.err != nil {
		return oneRow(), true
	}
	table := q.rows.node.(*logical.Scan).Table
	scan := logical.NewScan(table, table.Name)
	out := relation{node: scan}
	for _, e := range q.rows.scope {
		out.scope = append(out.scope, entry{table: q.name, name: e.name, column: scan.All[table.Position(e.column.Def.Id)]})
	}
	return b.aliased(out, name.Alias), true
}
