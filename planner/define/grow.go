package define

import (
	"google.golang.org/protobuf/proto"

	"freshet/internal/types"
	"freshet/proto/catalogpb"
)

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
