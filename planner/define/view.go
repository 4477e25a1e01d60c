package define

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

func (d definer) createView(node *pg.ViewStmt) (statement.Statement, error) {
	if err := parse.Only(node, "view", "aliases", "query", "replace", "with_check_option"); err != nil {
		return nil, err
	}
	switch {
	case node.WithCheckOption != pg.ViewCheckOption_NO_CHECK_OPTION:
		return nil, sqlerr.Unsupported("WITH CHECK OPTION")
	case d.source.HasWordBefore("recursive", "view"):
		return nil, sqlerr.Unsupported("CREATE RECURSIVE VIEW").WithHint("write WITH RECURSIVE in the view's query")
	}
	schema, err := d.claim("view", node.View)
	old := d.Catalog.Object(catalogpb.ViewKind.Key(schema, node.View.Relname))
	if err != nil && (old == nil || !node.Replace) {
		return nil, err
	}
	object := &catalogpb.Object{Schema: schema, Name: node.View.Relname}
	if err := d.View(object, node.Query, d.source.TextAfter("as")); err != nil {
		return nil, err
	}
	columns := object.GetView().Columns
	if err := nameColumns(object.Name, columns, node.Aliases); err != nil {
		return nil, err
	}
	// What was built on the old view goes on reading its columns.
	for i, kept := range old.GetView().GetColumns() {
		if i >= len(columns) || columns[i].Name != kept.Name || columns[i].ValueType() != kept.ValueType() {
			return nil, sqlerr.New(sqlerr.InvalidDefinition, "column %d of view %q must stay %q, of type %s", i+1, object.Name, kept.Name, kept.ValueType()).
				WithHint("a replacement may only add columns at the end")
		}
	}
	return put(object), d.checkReplaceable(object)
}

// nameColumns gives a query's first columns the names that are listed for them.
func nameColumns(owner string, columns []*catalogpb.Column, names []*pg.Node) error {
	if len(names) > len(columns) {
		return sqlerr.New(sqlerr.Syntax, "%q has fewer columns than the %d names given for them", owner, len(names))
	}
	for i, name := range parse.Names(names) {
		columns[i].Name = name
	}
	for i, column := range columns {
		if slices.ContainsFunc(columns[:i], func(other *catalogpb.Column) bool { return other.Name == column.Name }) {
			return sqlerr.New(sqlerr.DuplicateColumn, "%q would have two columns called %q", owner, column.Name).WithHint("name them with AS")
		}
	}
	return nil
}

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
