package lookup

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// Catalog is what a statement may name, the tables that describe the server included.
type Catalog interface {
	Tables() []*catalogpb.Table
	// Find matches exactly, and returns nil if there is no such table.
	Find(schema, name string) *catalogpb.Table
	Objects() []*catalogpb.Object
	// Object returns nil if no object has the key.
	Object(key string) *catalogpb.Object
}

// Resolver finds things in a catalog for one statement.
type Resolver struct {
	Catalog Catalog
	Quoting
	// Path is the schemas in which a bare name is sought, in order. Empty means the default one.
	Path []string
	// Actor is refused what it may not know of, and what it may not create.
	Actor *access.Actor
}

// Schemas lists the schemas that exist, the built-in ones first.
func Schemas(catalog Catalog) []string {
	schemas := slices.Clone(statement.BuiltInSchemas)
	for _, object := range catalog.Objects() {
		if object.Kind() == catalogpb.SchemaKind && !slices.Contains(statement.BuiltInSchemas, object.Schema) {
			schemas = append(schemas, object.Schema)
		}
	}
	return schemas
}

// HasSchema reports whether a schema of exactly this name exists.
func HasSchema(catalog Catalog, schema string) bool {
	return slices.Contains(statement.BuiltInSchemas, schema) || schema == statement.CatalogSchema || catalog.Object(catalogpb.SchemaKind.Key(schema, "")) != nil
}

// Searched returns the schemas in which a name may lie: its own, which exists, or those of the path.
func (r Resolver) Searched(name *pg.RangeVar) ([]string, error) {
	var err error
	switch schema := name.Schemaname; {
	case name.Catalogname != "" && name.Catalogname != statement.Catalog:
		err = sqlerr.New(sqlerr.UndefinedSchema, "catalog %q does not exist", name.Catalogname).WithHint("the one catalog is %q", statement.Catalog)
	case schema == "" && len(r.Path) > 0:
		return r.Path, nil
	case schema == "":
		return []string{statement.DefaultSchema}, nil
	case HasSchema(r.Catalog, schema):
		return []string{schema}, nil
	default:
		schemas := Schemas(r.Catalog)
		if places := r.Match(schema, schemas); len(places) == 1 {
			return schemas[places[0]:][:1], nil
		}
		schemas = slices.DeleteFunc(schemas, func(other string) bool { return !r.Actor.Has(access.Any, access.Schema(r.Catalog, other)) })
		err = Suggest(sqlerr.New(sqlerr.UndefinedSchema, "schema %q does not exist", schema), schema, schemas)
	}
	return nil, parse.ErrorAt(name.Location, err)
}

// Home returns the schema in which something of a name is to be created.
func (r Resolver) Home(name *pg.RangeVar) (string, error) {
	schemas, err := r.Searched(name)
	if err != nil {
		return "", err
	}
	switch at := slices.IndexFunc(schemas, func(schema string) bool { return HasSchema(r.Catalog, schema) }); {
	case at < 0:
		err = sqlerr.New(sqlerr.UndefinedSchema, "no schema of search_path exists, so %q needs one of its own", name.Relname)
	case statement.IsUnstored(schemas[at]):
		err = sqlerr.New(sqlerr.ReservedName, "the schema %s is read-only", schemas[at])
	default:
		if err = r.Actor.Require(access.Create, access.Schema(r.Catalog, schemas[at])); err == nil {
			return schemas[at], nil
		}
	}
	return "", parse.ErrorAt(name.Location, err)
}

// Relation is a table, a view, a foreign table or a sequence, which share the names of a schema. One field is set.
type Relation struct {
	Table  *catalogpb.Table
	Object *catalogpb.Object
}

// Kind is the word for the relation in a message.
func (r Relation) Kind() string {
	if r.Table != nil {
		return "table"
	}
	return string(r.Object.Kind())
}

// Exactly returns the relation that has just this name, if there is one.
func Exactly(catalog Catalog, schema, name string) (found Relation, ok bool) {
	if found.Table = catalog.Find(schema, name); found.Table != nil {
		return found, true
	}
	for _, kind := range []catalogpb.ObjectKind{catalogpb.ViewKind, catalogpb.SequenceKind, catalogpb.ForeignKind} {
		if found.Object = catalog.Object(kind.Key(schema, name)); found.Object != nil {
			return found, true
		}
	}
	return found, false
}

// Relation finds a relation of one of some kinds, of which the first names it in an error.
func (r Resolver) Relation(name *pg.RangeVar, kinds ...string) (Relation, error) {
	found, err := r.anyRelation(name, kinds[0])
	if err == nil {
		err = r.Actor.Require(access.Any, found.Record())
	}
	if err == nil && !slices.Contains(kinds, found.Kind()) {
		err = sqlerr.New(sqlerr.WrongObjectType, "%q is a %s, not a %s", name.Relname, found.Kind(), kinds[0])
		if found.Object.GetForeignTable() != nil {
			err = sqlerr.New(sqlerr.WrongObjectType, "%q is a foreign table, which is read-only", name.Relname).WithHint("DROP FOREIGN TABLE detaches it")
		}
	}
	if err != nil {
		return Relation{}, parse.ErrorAt(name.Location, err)
	}
	return found, nil
}

func (r Resolver) anyRelation(name *pg.RangeVar, noun string) (Relation, error) {
	schemas, err := r.Searched(name)
	if err != nil {
		return Relation{}, err
	}
	if name.Schemaname == "" && !slices.Contains(schemas, statement.CatalogSchema) {
		if table := r.Catalog.Find(statement.CatalogSchema, name.Relname); table != nil {
			return Relation{Table: table}, nil
		}
	}
	for _, schema := range schemas {
		if found, ok := Exactly(r.Catalog, schema, name.Relname); ok {
			return found, nil
		}
	}
	var names []string
	var relations []Relation
	for _, table := range r.Catalog.Tables() {
		if slices.Contains(schemas, table.Schema) && r.Actor.Has(access.Any, table) {
			names, relations = append(names, table.Name), append(relations, Relation{Table: table})
		}
	}
	for _, object := range r.Catalog.Objects() {
		if slices.Contains(schemas, object.Schema) && (object.HasRows() || object.GetSequence() != nil) && r.Actor.Has(access.Any, object) {
			names, relations = append(names, object.Name), append(relations, Relation{Object: object})
		}
	}
	switch places := r.Match(name.Relname, names); len(places) {
	case 0:
		return Relation{}, Suggest(sqlerr.New(sqlerr.UndefinedTable, "%s %q does not exist", noun, name.Relname), name.Relname, names)
	case 1:
		return relations[places[0]], nil
	default:
		return Relation{}, ambiguous(noun, name.Relname, names, places)
	}
}

// Table finds a table or a stream.
func (r Resolver) Table(name *pg.RangeVar) (*catalogpb.Table, error) {
	found, err := r.Relation(name, "table")
	return found.Table, err
}

// WritableTable is Table for a statement that changes it.
func (r Resolver) WritableTable(name *pg.RangeVar) (*catalogpb.Table, error) {
	table, err := r.Table(name)
	if err == nil && statement.IsUnstored(table.Schema) {
		return nil, parse.ErrorAt(name.Location, sqlerr.New(sqlerr.ReservedName, "%s.%s is read-only", table.Schema, table.Name))
	}
	return table, err
}

// Sequence finds the sequence that a text value names.
func (r Resolver) Sequence(text string, location int32) (*catalogpb.Object, error) {
	found, err := r.Relation(Qualified(SplitNames(text), location), "sequence")
	return found.Object, err
}

// Functions returns the SQL functions that a name may mean, in the order of the path.
func (r Resolver) Functions(name *pg.RangeVar) (functions []*catalogpb.Object, err error) {
	schemas, err := r.Searched(name)
	for _, schema := range schemas {
		for _, object := range r.Catalog.Objects() {
			if object.Name == name.Relname && object.Schema == schema && object.GetFunction() != nil {
				functions = append(functions, object)
			}
		}
	}
	return functions, err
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
