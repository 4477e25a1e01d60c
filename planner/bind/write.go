package bind

import (
	"errors"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// Write is a bound INSERT, UPDATE or DELETE.
type Write struct {
	Table *catalogpb.Table
	Plan  logical.Plan
	// Direct is that of statement.Insert.
	Direct []int

	compute logical.Compute
}

func (b *Binder) beginWrite(name *pg.RangeVar, with *pg.WithClause) *Write {
	table, err := b.WritableTable(name)
	b.ok(name.Location, err)
	b.enterWith(with)
	return &Write{Table: table}
}

// add makes a value the plan's next column.
func (w *Write) add(def *catalogpb.Column, value *logical.Expr) {
	column := w.compute.Column(value)
	if column.Name == "" {
		column.Name = def.Name
	}
	w.Plan.Output, w.Plan.Names = append(w.Plan.Output, column), append(w.Plan.Names, def.Name)
}

func (w *Write) over(input logical.Node) *Write {
	w.Plan.Root = w.compute.Over(input)
	return w
}

// chooseRows starts the plan of an UPDATE or a DELETE with the _seq of the rows that it touches.
func (b *Binder) chooseRows(w *Write, name *pg.RangeVar, condition *pg.Node) (*logical.Scan, relation) {
	rows := b.scan(w.Table, name.Alias)
	scan := rows.node.(*logical.Scan)
	w.add(scan.Seq().Def, logical.Ref(scan.Seq()))
	rows.node = b.where(rows, condition)
	return scan, rows
}

// Delete binds a DELETE. Its plan is as statement.Delete describes.
func (b *Binder) Delete(node *pg.DeleteStmt) (*Write, error) {
	b.only(node, "relation", "where_clause", "with_clause")
	w := b.beginWrite(node.Relation, node.WithClause)
	if b.err != nil {
		return nil, b.err
	}
	_, rows := b.chooseRows(w, node.Relation, node.WhereClause)
	return w.over(rows.node), b.err
}

// Update binds an UPDATE. Its plan is as statement.Update describes.
func (b *Binder) Update(node *pg.UpdateStmt) (*Write, error) {
	b.only(node, "relation", "target_list", "where_clause", "with_clause")
	w := b.beginWrite(node.Relation, node.WithClause)
	if b.err != nil {
		return nil, b.err
	}
	scan, rows := b.chooseRows(w, node.Relation, node.WhereClause)
	assigned := b.assignedColumns(w.Table, node.TargetList)
	for i, column := range w.Table.Columns {
		at := slices.Index(assigned, column)
		if at < 0 {
			w.add(column, logical.Ref(scan.All[i]))
		} else if value := node.TargetList[at].GetResTarget().Val; value.GetSetToDefault() != nil {
			w.add(column, b.defaultOf(column))
		} else {
			w.add(column, b.assign(b.expr(value, context{scope: rows.scope, clause: "UPDATE"}), column, 0))
		}
	}
	return w.over(rows.node), b.err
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
	return e
}

// defaultOf returns what a column takes when a write gives it no value.
func (b *Binder) defaultOf(column *catalogpb.Column) *logical.Expr {
	e, err := StoredDefault(column, b.zone)
	if !b.ok(parse.NoLocation, err) {
		return failed()
	}
	return e
}
