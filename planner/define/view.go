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
