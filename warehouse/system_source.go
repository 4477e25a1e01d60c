package warehouse

import (
	"context"
	"slices"
	"time"

	"freshet/internal/access"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// systemTable describes the server. Its rows are made when a query reads it.
type systemTable struct {
	def      *catalogpb.Table
	describe func(*describer) error
}

var systemTables = slices.Concat(serverTables, accessTables, informationTables)

func findSystemTable(schema, name string) *systemTable {
	for _, system := range systemTables {
		if schema == system.def.Schema && name == system.def.Name {
			return system
		}
	}
	return nil
}

func textFields(names ...string) []types.Field   { return typed(types.Text, names...) }
func bigintFields(names ...string) []types.Field { return typed(types.Int64, names...) }

func typed(t types.Type, names ...string) (fields []types.Field) {
	for _, name := range names {
		fields = append(fields, types.Field{Name: name, Type: t})
	}
	return fields
}

func newSystemTable(schema, name string, describe func(*describer) error, fields ...[]types.Field) *systemTable {
	def := catalogpb.Unstored(schema, name, slices.Concat(fields...)...)
	if ruleOf(def) != nil {
		def.Acl = access.OpenTo(access.Select)
	}
	return &systemTable{def, describe}
}

// describer makes the rows of a system table.
type describer struct {
	*execution
	ctx     context.Context
	catalog catalog
	def     *catalogpb.Table
	actor   *access.Actor
	// all lists the tables that the actor may know of, the system tables too.
	all  []*catalogpb.Table
	rows vector.Batch
}

func (x *execution) systemSource(system *systemTable, tables catalog) scan.Source {
	return unstoredSource{system.def, int64(len(tables.stored.Tables())), func(ctx context.Context) ([]*vector.Batch, error) {
		rows, err := x.describe(ctx, system, tables)
		return []*vector.Batch{rows}, err
	}}
}

func (x *execution) describe(ctx context.Context, system *systemTable, tables catalog) (*vector.Batch, error) {
	actor := x.settings.Login.Actor(tables)
	d := &describer{execution: x, ctx: ctx, catalog: tables, def: system.def, actor: actor, all: visibleTables(actor, tables.Tables())}
	for _, column := range system.def.Declared() {
		d.rows.Cols = append(d.rows.Cols, vector.New(column.ValueType()))
	}
	return &d.rows, system.describe(d)
}

// add appends a row, if the actor may see it. A value is nil, a bool, a string, an int, an int64, a float64, a time.Time or a time.Duration.
func (d *describer) add(values ...any) {
	if !d.shows(values) {
		return
	}
	d.rows.Len++
	for i, column := range d.rows.Cols {
		switch value := values[i].(type) {
		case nil:
			column.AppendNulls(1)
		case string:
			column.AppendBytes([]byte(value))
		case bool:
			vector.Append(column, value)
		case int:
			vector.Append(column, int32(value))
		case float64:
			vector.Append(column, value)
		case time.Time:
			vector.Append(column, value.UnixMicro())
		case time.Duration:
			vector.Append(column, types.IntervalValue{Micros: value.Microseconds()})
		default:
			vector.Append(column, value.(int64))
		}
	}
}

func valueIf(present bool, value any) any {
	if present {
		return value
	}
	return nil
}

func orNull(text string) any { return valueIf(text != "", text) }
