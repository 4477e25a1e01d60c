package define

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

func (d definer) createSchema(node *pg.CreateSchemaStmt) (statement.Statement, error) {
	if err := parse.Only(node, "schemaname", "if_not_exists", "authrole"); err != nil {
		return nil, err
	}
	schema := &catalogpb.Object{Schema: node.Schemaname}
	if node.Authrole != nil {
		owner, err := d.User(node.Authrole)
		if err != nil {
			return nil, err
		}
		schema.Schema, schema.Acl = cmp.Or(schema.Schema, owner.Name), access.OwnedBy(nil, owner.Name)
	}
	switch name, exists := schema.Schema, lookup.HasSchema(d.Catalog, schema.Schema); {
	case exists && node.IfNotExists:
		return &statement.Nothing{}, nil
	case exists:
		return nil, sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", name)
	case strings.HasPrefix(name, "pg_"):
		return nil, sqlerr.New(sqlerr.ReservedName, "the name of a schema may not start with pg_")
	default:
		return put(schema), checkName("schema", name)
	}
}

func (d definer) findSchema(name string) (*catalogpb.Object, error) {
	found, err := d.Searched(&pg.RangeVar{Schemaname: name, Location: parse.NoLocation})
	if err != nil {
		return nil, err
	}
	if found[0] != statement.DefaultSchema && !statement.IsUnstored(found[0]) {
		return access.Schema(d.Catalog, found[0]), nil
	}
	return nil, sqlerr.New(sqlerr.ReservedName, "the schema %s is built in, and cannot be dropped", name)
}

func put(object *catalogpb.Object) *statement.Define {
	return &statement.Define{PutObjects: []*catalogpb.Object{object}}
}

// claim returns the schema of a new table, view or sequence. If its name is taken, the error has
// the code DuplicateTable.
func (d definer) claim(noun string, name *pg.RangeVar) (schema string, err error) {
	if name.Relpersistence != "p" {
		return "", sqlerr.Unsupported("a temporary or unlogged %s", noun)
	}
	if schema, err = d.Home(name); err != nil {
		return "", err
	}
	return schema, d.checkFree(noun, schema, name.Relname)
}

func (d definer) checkFree(noun, schema, name string) error {
	if holder, taken := lookup.Exactly(d.Catalog, schema, name); taken {
		return sqlerr.New(sqlerr.DuplicateTable, "%s %q already exists", holder.Kind(), name)
	}
	return checkName(noun, name)
}

// unclaimed is the outcome of a CREATE whose claim failed.
func unclaimed(err error, ifNotExists bool) (statement.Statement, error) {
	if ifNotExists && sqlerr.CodeOf(err) == sqlerr.DuplicateTable {
		return &statement.Nothing{}, nil
	}
	return nil, err
}
