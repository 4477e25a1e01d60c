package define

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// createTableAs makes a table with a query's columns and, unless told otherwise, its rows.
func (d definer) createTableAs(node *pg.CreateTableAsStmt) (statement.Statement, error) {
	into := node.Into
	switch {
	case node.Query.GetSelectStmt() == nil:
		return nil, parse.Refuse(node.Query)
	case into.OnCommit != pg.OnCommitAction_ONCOMMIT_NOOP:
		return nil, sqlerr.Unsupported("ON COMMIT")
	case node.Objtype == pg.ObjectType_OBJECT_MATVIEW || d.source.Emit != nil:
		return d.createDerived(node)
	}
	if err := parse.Only(into, "rel", "col_names", "options", "on_commit", "skip_data"); err != nil {
		return nil, err
	}
	table, err := d.newTable(into.Rel)
	if err != nil {
		return unclaimed(err, node.IfNotExists)
	}
	plan, err := d.Statement(node.Query)
	if err != nil {
		return nil, err
	}
	if err := table.addColumns(catalogpb.ColumnsOf(plan.Fields()), into.ColNames); err != nil {
		return nil, err
	}
	created, err := table.created(into.Options)
	if err != nil || into.SkipData {
		return created, err
	}
	d.Fill(table.def, plan)
	return d.finisher.Write()
}

// addColumns gives a new table a query's columns, the first under the names that are listed.
func (d *draft) addColumns(columns []*catalogpb.Column, names []*pg.Node) error {
	if err := nameColumns(d.def.Name, columns, names); err != nil {
		return err
	}
	return each(columns, func(column *catalogpb.Column) error {
		_, err := d.addColumn(column.Name, column.ValueType())
		return err
	})
}
