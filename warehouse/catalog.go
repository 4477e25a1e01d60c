package warehouse

import (
	"slices"
	"sync"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/pgcatalog"
)

// catalog is the store's catalog and the system tables, as the planner sees them.
type catalog struct{ stored *tslsm.Catalog }

func (c catalog) Tables() []*catalogpb.Table {
	tables := slices.Clone(c.stored.Tables())
	for _, table := range systemTables {
		tables = append(tables, table.def)
	}
	return tables
}

func (c catalog) Find(schema, name string) *catalogpb.Table {
	if !statement.IsUnstored(schema) {
		return c.stored.Find(schema, name)
	}
	if schema == statement.CatalogSchema {
		return pgcatalog.Table(name)
	}
	if table := findSystemTable(schema, name); table != nil {
		return table.def
	}
	return nil
}

func (c catalog) Objects() []*catalogpb.Object        { return c.stored.Objects() }
func (c catalog) Object(key string) *catalogpb.Object { return c.stored.Object(key) }

// IsSystemSchema reports whether a schema's tables describe the server.
func IsSystemSchema(schema string) bool { return statement.IsUnstored(schema) }

// sources opens the tables that a plan names.
func (x *execution) sources(snapshot *tslsm.Snapshot) func(schema, name string) (scan.Source, error) {
	// A plan that names a foreign table twice reads one snapshot of it.
	var attached sync.Map
	return func(schema, name string) (scan.Source, error) {
		if def := snapshot.Catalog().Find(schema, name); def != nil {
			return snapshot.Source(def.Id), nil
		}
		if schema == statement.CatalogSchema && pgcatalog.Table(name) != nil {
			return x.w.pgCatalog(snapshot.Catalog(), x.settings, x.session).Source(name), nil
		}
		if table := findSystemTable(schema, name); table != nil {
			return x.systemSource(table, catalog{snapshot.Catalog()}), nil
		}
		if foreign := snapshot.Catalog().Object(catalogpb.ForeignKind.Key(schema, name)); foreign != nil {
			source, _ := attached.LoadOrStore(foreign, x.w.reach.Source(foreign.AsTable()))
			return source.(scan.Source), nil
		}
		return nil, sqlerr.New(sqlerr.UndefinedTable, "table %q does not exist", name)
	}
}
