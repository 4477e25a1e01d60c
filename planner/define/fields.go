package define

import (
	"cmp"
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"freshet/internal/types"
	"freshet/planner/bind"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// draftOf starts a table outside any statement. A field with no type is text.
func draftOf(schema, name string, fields []types.Field) (*draft, error) {
	if err := checkName("table", name); err != nil {
		return nil, err
	}
	def := &catalogpb.Table{Schema: cmp.Or(schema, statement.DefaultSchema), Name: name}
	d := &draft{definer: definer{Binder: new(bind.Binder)}, def: def}
	for _, field := range fields {
		switch field.Type {
		case types.Null:
			field.Type = types.Text
		case types.ArrayOf(types.Null):
			field.Type = types.ArrayOf(types.Text)
		}
		if _, err := d.addColumn(field.Name, field.Type); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// FromFields returns the table that CREATE TABLE would make for some fields, or with any of WITH's
// options the one that CREATE STREAM would.
func FromFields(schema, name string, fields []types.Field, streamOptions map[string]string) (*catalogpb.Table, error) {
	d, err := draftOf(schema, name, fields)
	if err != nil {
		return nil, err
	}
	d.def.Stream = len(streamOptions) > 0
	var with []*pg.Node
	for _, option := range slices.Sorted(maps.Keys(streamOptions)) {
		with = append(with, pg.MakeSimpleDefElemNode(option, pg.MakeStrNode(streamOptions[option]), parse.NoLocation))
	}
	_, err = d.created(with)
	return d.def, err
}

// Mirror returns the table that CREATE TABLE would make for one in another database. key has
// positions among the fields, and notNull a flag for each or none.
func Mirror(schema, name string, fields []types.Field, key []int, notNull []bool) (*catalogpb.Table, error) {
	d, err := draftOf(schema, name, fields)
	if err != nil {
		return nil, err
	}
	for i, required := range notNull {
		d.def.Columns[i].NotNull = required
	}
	if len(key) > 0 {
		primary := &catalogpb.Index{Id: d.nextID(), Name: name + "_pkey", Unique: true, Primary: true}
		for _, i := range key {
			d.def.Columns[i].NotNull, primary.Columns = true, append(primary.Columns, d.def.Columns[i].Id)
		}
		d.def.Indexes = []*catalogpb.Index{primary}
	}
	return d.def, d.lay()
}

// CheckNewColumn fails if a name cannot be that of one more of a table's columns.
func CheckNewColumn(table *catalogpb.Table, name string) error {
	d := &draft{def: table}
	if err := d.checkNewColumnName(name); err != nil {
		return err
	}
	return d.checkNotNanoseconds(name)
}

// WithColumns returns the table that ADD COLUMN would make for each of some fields.
func WithColumns(table *catalogpb.Table, fields []types.Field) (*catalogpb.Table, error) {
	d := &draft{def: proto.CloneOf(table)}
	for _, field := range fields {
		if _, err := d.addColumn(field.Name, field.Type); err != nil {
			return nil, err
		}
	}
	return d.def, d.validate()
}
