package warehouse

import (
	"slices"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// catalog is the stored tables and the system tables, as the planner sees them.
type catalog struct{ stored *tslsm.Catalog }

func (c catalog) Tables() []*catalogpb.Table {
	tables := slices.Clone(c.stored.Tables())
	for _, system := range systemTables {
		tables = append(tables, system.def)
	}
	return tables
}

func (c catalog) Find(schema, name string) *catalogpb.Table {
	if system := findSystemTable(schema, name); system != nil {
		return system.def
	}
	return c.stored.Find(schema, name)
}

// sources opens the tables that a plan names.
func (w *Warehouse) sources(snapshot *tslsm.Snapshot) func(schema, name string) (scan.Source, error) {
	return func(schema, name string) (scan.Source, error) {
		if system := findSystemTable(schema, name); system != nil {
			return systemSource{system, w, snapshot}, nil
		}
		if def := snapshot.Catalog().Find(schema, name); def != nil {
			return snapshot.Source(def.Id), nil
		}
		return nil, sqlerr.New(sqlerr.UndefinedTable, "table %q does not exist", name)
	}
}
