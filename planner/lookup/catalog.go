package lookup

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// Catalog is the tables that a statement may name, those of the schema system included.
type Catalog interface {
	Tables() []*catalogpb.Table
	// Find matches exactly, and returns nil if there is no such table.
	Find(schema, name string) *catalogpb.Table
}

// Resolver finds things in a catalog for one statement.
type Resolver struct {
	Catalog Catalog
	Quoting
}

// Schema returns the schema that qualifies a name.
func Schema(name *pg.RangeVar) (string, error) {
	var err error
	schema := cmp.Or(name.Schemaname, statement.DefaultSchema)
	switch {
	case name.Catalogname != "" && name.Catalogname != statement.Catalog:
		err = sqlerr.New(sqlerr.UndefinedSchema, "catalog %q does not exist", name.Catalogname).WithHint("the one catalog is %q", statement.Catalog)
	case schema == "information_schema" || schema == "pg_catalog":
		err = sqlerr.Unsupported("the schema %s", schema).WithHint("system.tables lists the tables")
	case schema != statement.DefaultSchema && schema != statement.SystemSchema:
		err = Suggest(sqlerr.New(sqlerr.UndefinedSchema, "schema %q does not exist", schema), schema, []string{statement.DefaultSchema, statement.SystemSchema})
	}
	return schema, parse.ErrorAt(name.Location, err)
}

// Table finds a table or a stream.
func (r Resolver) Table(name *pg.RangeVar) (*catalogpb.Table, error) {
	schema, err := Schema(name)
	if err != nil {
		return nil, err
	}
	if table := r.Catalog.Find(schema, name.Relname); table != nil {
		return table, nil
	}
	var names []string
	for _, table := range r.Catalog.Tables() {
		if table.Schema == schema {
			names = append(names, table.Name)
		}
	}
	switch places := r.Match(name.Relname, names); len(places) {
	case 0:
		err = Suggest(sqlerr.New(sqlerr.UndefinedTable, "table %q does not exist", name.Relname), name.Relname, names)
	case 1:
		return r.Catalog.Find(schema, names[places[0]]), nil
	default:
		err = ambiguous("table", name.Relname, names, places)
	}
	return nil, parse.ErrorAt(name.Location, err)
}

// WritableTable is Table for a statement that changes it.
func (r Resolver) WritableTable(name *pg.RangeVar) (*catalogpb.Table, error) {
	table, err := r.Table(name)
	if err == nil && table.Schema == statement.SystemSchema {
		return nil, parse.ErrorAt(name.Location, sqlerr.New(sqlerr.ReservedName, "system.%s is read-only", table.Name))
	}
	return table, err
}

// Column finds one of a table's declared columns.
func (quoted Quoting) Column(table *catalogpb.Table, name string) (*catalogpb.Column, error) {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = column.Name
	}
	places := quoted.Match(name, names)
	switch {
	case name == catalogpb.SeqName || len(places) == 1 && table.Columns[places[0]].Hidden:
		return nil, sqlerr.New(sqlerr.ReservedName, "the column %q is kept by the server, and can only be read", name)
	case len(places) == 0:
		return nil, Suggest(sqlerr.New(sqlerr.UndefinedColumn, "column %q of %q does not exist", name, table.Name), name, names)
	case len(places) > 1:
		return nil, ambiguous("column", name, names, places)
	}
	return table.Columns[places[0]], nil
}

func ambiguous(noun, name string, names []string, places []int) error {
	return sqlerr.New(sqlerr.AmbiguousColumn, "the %s name %q is ambiguous", noun, name).
		WithHint("write %q or %q, in double quotes", names[places[0]], names[places[1]])
}
