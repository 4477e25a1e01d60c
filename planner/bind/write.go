package bind

import (
	"errors"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// write adds the steps of an INSERT, an UPDATE or a DELETE, and returns the rows of its RETURNING
// list, or nil if it has none.
func (b *Binder) write(node *pg.Node) *relation {
	defer b.restoreWith(b.with)
	switch n := node.Node.(type) {
	case *pg.Node_InsertStmt:
		return b.insert(n.InsertStmt)
	case *pg.Node_UpdateStmt:
		s := n.UpdateStmt
		b.only(s, "relation", "target_list", "from_clause", "where_clause", "returning_list", "with_clause")
		return b.change(b.newStep(statement.Update, s.Relation, s.WithClause), s.Relation, s.FromClause, s.TargetList, s.WhereClause, s.ReturningList)
	case *pg.Node_DeleteStmt:
		s := n.DeleteStmt
		b.only(s, "relation", "using_clause", "where_clause", "returning_list", "with_clause")
		return b.change(b.newStep(statement.Delete, s.Relation, s.WithClause), s.Relation, s.UsingClause, nil, s.WhereClause, s.ReturningList)
	}
	b.refuse(parse.NoLocation, "MERGE")
	return nil
}

func (b *Binder) newStep(action statement.Action, name *pg.RangeVar, with *pg.WithClause) *Step {
	table, err := b.WritableTable(name)
	b.ok(name.Location, err)
	b.require(actionPrivileges[action], table, name.Location)
	b.enterWith(with)
	return &Step{Step: statement.Step{Action: action, Table: table}}
}

// change binds an UPDATE or a DELETE. Of the rows that join one of the table's, the first counts.
func (b *Binder) change(step *Step, name *pg.RangeVar, others, assignments []*pg.Node, condition *pg.Node, returning []*pg.Node) (returned *relation) {
	if b.err != nil {
		return nil
	}
	rows := b.scan(step.Table, name.Alias)
	b.requireIfRead(step.Table, rows.scope, name.Location, slices.Concat(others, assignments, returning, []*pg.Node{condition})...)
	target := rows.node.(*logical.Scan)
	if len(others) > 0 {
		joined := b.from(others)
		rows = relation{node: &logical.Join{Binary: logical.Binary{Left: target, Right: joined.node}}, scope: b.beside(rows.scope, joined.scope)}
		step.Repeats = statement.SkipRepeats
	}
	if step.Action == statement.Update {
		b.setColumns(step, target.All, assignments, rows.scope)
	} else {
		step.add(catalogpb.SeqName, logical.Ref(target.Seq()))
	}
	rows.node = b.where(rows, condition)
	if len(returning) > 0 && b.err == nil {
		step.Held, returned = b.returning(returning, offer(returning, step, target, rows.scope), -1)
	}
	b.addStep(step, rows.node)
	return returned
}

// setColumns starts the plan of an Update, given the stored row: its columns, then its _seq.
func (b *Binder) setColumns(step *Step, stored []*logical.Column, assignments []*pg.Node, visible scope) {
	step.add(catalogpb.SeqName, logical.Ref(stored[len(stored)-1]))
	assigned := b.assignedColumns(step.Table, assignments)
	step.KeepsKeys = !slices.ContainsFunc(step.Table.Indexes, func(index *catalogpb.Index) bool {
		isInIndex := func(column *catalogpb.Column) bool { return slices.Contains(index.Columns, column.Id) }
		return (index.Unique || index.Primary) && slices.ContainsFunc(assigned, isInIndex)
	})
	for i, column := range step.Table.Columns {
		value := logical.Ref(stored[i])
		if at := slices.Index(assigned, column); at >= 0 {
			node := b.assignedValue(assignments[at].GetResTarget())
			if node.GetSetToDefault() != nil {
				step.Inputs = append(step.Inputs, -1)
				continue
			}
			b.checkGiven(column, parse.Location(node))
			value = b.assign(b.expr(node, context{scope: visible, clause: "UPDATE"}), column, 0)
		}
		step.Inputs = append(step.Inputs, step.add(column.Name, value))
	}
}

// assignedValue takes a column's own part of SET (a, b) = (1, 2).
func (b *Binder) assignedValue(assignment *pg.ResTarget) *pg.Node {
	several := assignment.Val.GetMultiAssignRef()
	switch row := several.GetSource().GetRowExpr(); {
	case row == nil:
	case len(row.Args) != int(several.Ncolumns):
		b.failf(row.Location, sqlerr.Syntax, "SET gives %d values for %d columns", len(row.Args), several.Ncolumns)
	default:
		return row.Args[several.Colno-1]
	}
	return assignment.Val
}

// checkGiven fails if a statement may not give a column a value.
func (b *Binder) checkGiven(column *catalogpb.Column, location int32) {
	if column.AlwaysGenerated {
		b.fail(location, sqlerr.New(sqlerr.GeneratedAlways, "column %q is GENERATED ALWAYS, so it takes only DEFAULT", column.Name).
			WithHint("an INSERT may say OVERRIDING SYSTEM VALUE"))
	}
}

func (b *Binder) assignedColumns(table *catalogpb.Table, targets []*pg.Node) (columns []*catalogpb.Column) {
	for _, node := range targets {
		target := node.GetResTarget()
		column, err := b.Column(table, target.Name)
		if !b.ok(target.Location, err) || !b.only(target, "name", "val") {
			return nil
		}
		if slices.Contains(columns, column) {
			b.failf(target.Location, sqlerr.DuplicateColumn, "column %q is given twice", column.Name)
		}
		columns = append(columns, column)
	}
	return columns
}

// assign checks that a value can be stored in a column. A constant is converted now, where the
// error can point at it; any other value keeps its type. row counts a VALUES list from 1, or is 0.
func (b *Binder) assign(e *logical.Expr, column *catalogpb.Column, row int) *logical.Expr {
	t := column.ValueType()
	switch {
	case e.Type == t || b.err != nil:
		return e
	case hasAlias(e) && t.Kind == types.KindText:
		return b.coerce(e, types.Text)
	case !convert.Allowed(e.Type, t, convert.Assignment):
		return b.fail(e.Location, sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s, but the value is of type %s", column.Name, t, e.Type).WithHint("cast the value"))
	case e.IsNull():
		return b.coerce(e, t)
	case e.Op == logical.OpConstant:
		value := vector.New(t)
		if failure, ok := errors.AsType[*sqlerr.Error](convert.Assign(value, e.Value, b.zone)); ok {
			named := *failure
			if named.Message = fmt.Sprintf("column %q: %s", column.Name, failure.Message); row > 0 {
				named.Message = fmt.Sprintf("row %d, %s", row, named.Message)
			}
			return b.fail(e.Location, &named)
		}
		return b.constantFrom(e, value)
	case isOpen(e):
		return b.coerce(e, unbounded(t))
	}
	return b.roundedFor(e, t)
}

// defaultOf returns what a column takes when a write gives it no value.
func (b *Binder) defaultOf(column *catalogpb.Column) *logical.Expr {
	e, err := StoredDefault(column, b.zone)
	if !b.ok(parse.NoLocation, err) {
		return failed()
	}
	return e
}
