// Package define plans the statements that make, change, drop and maintain tables and objects. It
// never changes a catalog record: an ALTER works on a copy.
package define

import (
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// definer plans one statement.
type definer struct {
	*bind.Binder
	source   *parse.Statement
	zone     *time.Location
	finisher Finisher
}

// Finisher optimizes and writes out what the binder has made.
type Finisher interface {
	// Write finishes the steps that the binder has gathered.
	Write() (statement.Statement, error)
	// Derived finishes the query of a materialized view or of a derived stream.
	Derived(plan *logical.Plan, materialized bool) (*statement.Query, error)
}

// Statement plans any statement that has no rows and is not about the session.
func Statement(node *pg.Node, source *parse.Statement, binder *bind.Binder, zone *time.Location, finisher Finisher) (statement.Statement, error) {
	d := definer{binder, source, zone, finisher}
	if source.Params > 0 && node.GetCreateFunctionStmt() == nil {
		return nil, sqlerr.Unsupported("a parameter in %s", source.Command())
	}
	if source.Link != nil {
		return d.link(node, source.Link)
	}
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		return d.createTable(n.CreateStmt)
	case *pg.Node_CreateForeignTableStmt:
		return d.createForeignTable(n.CreateForeignTableStmt)
	case *pg.Node_IndexStmt:
		return d.createIndex(n.IndexStmt)
	case *pg.Node_AlterTableStmt:
		if n.AlterTableStmt.Objtype == pg.ObjectType_OBJECT_TABLE {
			return d.alterTable(n.AlterTableStmt)
		}
		if n.AlterTableStmt.Objtype == pg.ObjectType_OBJECT_MATVIEW {
			return d.alterMaterialized(n.AlterTableStmt)
		}
	case *pg.Node_RefreshMatViewStmt:
		return d.refresh(n.RefreshMatViewStmt)
	case *pg.Node_RenameStmt:
		return d.rename(n.RenameStmt)
	case *pg.Node_DropStmt:
		return d.drop(n.DropStmt)
	case *pg.Node_TruncateStmt:
		return d.truncate(n.TruncateStmt)
	case *pg.Node_VacuumStmt:
		if n.VacuumStmt.IsVacuumcmd {
			return d.vacuum(n.VacuumStmt)
		}
	case *pg.Node_CreateTableAsStmt:
		return d.createTableAs(n.CreateTableAsStmt)
	case *pg.Node_ViewStmt:
		return d.createView(n.ViewStmt)
	case *pg.Node_CreateSchemaStmt:
		return d.createSchema(n.CreateSchemaStmt)
	case *pg.Node_CreateSeqStmt:
		return d.createSequence(n.CreateSeqStmt)
	case *pg.Node_AlterSeqStmt:
		return d.alterSequence(n.AlterSeqStmt)
	case *pg.Node_CreateFunctionStmt:
		return d.createFunction(n.CreateFunctionStmt)
	case *pg.Node_AlterObjectSchemaStmt:
		return nil, sqlerr.Unsupported("SET SCHEMA")
	}
	return nil, sqlerr.Unsupported("%s", source.Command())
}

// tables finds each table of a list, once.
func (d definer) tables(list []*pg.Node, nameOf func(*pg.Node) *pg.RangeVar) (tables []*catalogpb.Table, err error) {
	for _, node := range list {
		table, err := d.WritableTable(nameOf(node))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// existing finds a table to change. With missingOK it is nil if there is none.
func (d definer) existing(name *pg.RangeVar, missingOK bool) (*catalogpb.Table, error) {
	table, err := d.WritableTable(name)
	if missingOK && isMissing(err) {
		return nil, nil
	}
	return table, err
}

// each applies a step to the items of a list until one fails.
func each[T any](items []T, step func(T) error) error {
	for _, item := range items {
		if err := step(item); err != nil {
			return err
		}
	}
	return nil
}
