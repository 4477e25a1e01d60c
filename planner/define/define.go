// Package define plans the statements that make, change, drop and maintain tables. It never
// changes a catalog record: an ALTER works on a copy.
package define

import (
	"slices"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// definer plans one statement.
type definer struct {
	*bind.Binder
	source *parse.Statement
	zone   *time.Location
}

// Statement plans any statement that has no rows and is not about the session.
func Statement(node *pg.Node, source *parse.Statement, binder *bind.Binder, zone *time.Location) (statement.Statement, error) {
	d := definer{binder, source, zone}
	if source.Params > 0 {
		return nil, sqlerr.Unsupported("a parameter in %s", source.Command())
	}
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		return d.createTable(n.CreateStmt)
	case *pg.Node_IndexStmt:
		return d.createIndex(n.IndexStmt)
	case *pg.Node_AlterTableStmt:
		if n.AlterTableStmt.Objtype == pg.ObjectType_OBJECT_TABLE {
			return d.alterTable(n.AlterTableStmt)
		}
	case *pg.Node_RenameStmt:
		return d.rename(n.RenameStmt)
	case *pg.Node_DropStmt:
		return d.drop(n.DropStmt)
	case *pg.Node_TruncateStmt:
		// There are no sequences to restart, and no foreign keys to cascade along.
		tables, err := d.tables(n.TruncateStmt.Relations, false, (*pg.Node).GetRangeVar)
		return &statement.Truncate{Tables: tables}, err
	case *pg.Node_VacuumStmt:
		if n.VacuumStmt.IsVacuumcmd {
			return d.vacuum(n.VacuumStmt)
		}
	case *pg.Node_CreateTableAsStmt:
		if n.CreateTableAsStmt.Objtype == pg.ObjectType_OBJECT_MATVIEW {
			return nil, sqlerr.Unsupported("CREATE MATERIALIZED VIEW")
		}
		return nil, sqlerr.Unsupported("creating a table or a stream AS a query").WithHint("create it, then INSERT ... SELECT")
	case *pg.Node_AlterObjectSchemaStmt:
		return nil, sqlerr.Unsupported("SET SCHEMA")
	}
	return nil, sqlerr.Unsupported("%s", source.Command())
}

// tables finds each table of a list, once.
func (d definer) tables(list []*pg.Node, missingOK bool, nameOf func(*pg.Node) *pg.RangeVar) (tables []*catalogpb.Table, err error) {
	for _, node := range list {
		table, err := d.existing(nameOf(node), missingOK)
		if err != nil {
			return nil, err
		}
		if table != nil && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// existing finds a table to change. With missingOK it is nil if there is none.
func (d definer) existing(name *pg.RangeVar, missingOK bool) (*catalogpb.Table, error) {
	table, err := d.WritableTable(name)
	if code := sqlerr.CodeOf(err); missingOK && (code == sqlerr.UndefinedTable || code == sqlerr.UndefinedSchema) {
		return nil, nil
	}
	return table, err
}

// droppedName reads a name as DROP lists it.
func droppedName(node *pg.Node) *pg.RangeVar {
	names := append([]string{"", ""}, parse.Names(node.GetList().GetItems())...)
	last := len(names) - 1
	return &pg.RangeVar{
		Catalogname: strings.Trim(strings.Join(names[:last-1], "."), "."), Schemaname: names[last-1], Relname: names[last], Location: parse.NoLocation,
	}
}

// drop takes CASCADE and RESTRICT alike, as nothing can depend on a table.
func (d definer) drop(node *pg.DropStmt) (statement.Statement, error) {
	switch node.RemoveType {
	case pg.ObjectType_OBJECT_INDEX:
		return d.dropIndexes(node)
	case pg.ObjectType_OBJECT_TABLE:
		tables, err := d.tables(node.Objects, node.MissingOk, droppedName)
		if len(tables) == 0 {
			return &statement.Nothing{}, err
		}
		return &statement.Drop{Tables: tables}, nil
	}
	return nil, sqlerr.Unsupported("%s", d.source.Command())
}

func (d definer) vacuum(node *pg.VacuumStmt) (statement.Statement, error) {
	for _, item := range node.Options {
		// These ask for no more than VACUUM always does.
		if option := item.GetDefElem(); d.source.Checkpoint || option.Defname != "full" && option.Defname != "analyze" {
			return nil, parse.ErrorAt(option.Location, sqlerr.Unsupported("%s (%s)", d.source.Command(), strings.ToUpper(option.Defname)))
		}
	}
	for _, item := range node.Rels {
		if err := parse.Only(item.GetVacuumRelation(), "relation"); err != nil {
			return nil, err
		}
	}
	tables, err := d.tables(node.Rels, false, func(item *pg.Node) *pg.RangeVar { return item.GetVacuumRelation().Relation })
	if d.source.Checkpoint {
		return &statement.Checkpoint{Tables: tables}, err
	}
	return &statement.Vacuum{Tables: tables}, err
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
