package warehouse

import (
	"context"
	"slices"

	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/warehouse/system"
)

// systemTable describes the server. Its rows are made when a query reads it.
type systemTable struct {
	def      *catalogpb.Table
	describe func(*describer) error
}

var systemTables = slices.Concat(serverTables, catalogTables())

func newSystemTable(name string, describe func(*describer) error, fields ...[]types.Field) *systemTable {
	return &systemTable{system.Define(SystemSchema, name, fields...), describe}
}

func catalogTables() (tables []*systemTable) {
	for _, table := range system.CatalogTables {
		tables = append(tables, &systemTable{table.Def, func(d *describer) error {
			table.Describe(d.Rows)
			return nil
		}})
	}
	return tables
}

func findSystemTable(schema, name string) *systemTable {
	for _, table := range systemTables {
		if schema == table.def.Schema && name == table.def.Name {
			return table
		}
	}
	return nil
}

func (x *execution) systemSource(table *systemTable, tables catalog) scan.Source {
	return unstoredSource{table.def, int64(len(tables.stored.Tables())), func(ctx context.Context) ([]*vector.Batch, error) {
		rows, err := x.describe(ctx, table, tables)
		return []*vector.Batch{rows}, err
	}}
}

// describer is what the rows of a system table are made from.
type describer struct {
	*execution
	*system.Rows
	ctx     context.Context
	catalog catalog
}

func (x *execution) describe(ctx context.Context, table *systemTable, tables catalog) (*vector.Batch, error) {
	rows := system.NewRows(table.def, tables, x.settings.Login.Actor(tables))
	return &rows.Batch, table.describe(&describer{x, rows, ctx, tables})
}
