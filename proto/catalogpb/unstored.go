package catalogpb

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Unstored describes rows that a plan reads like a table's, but that the store does not have.
// Its id is 0, and column i has the id i+1. The key layout tells the executor not to ask for
// rows by series and time.
func Unstored(schema, name string, fields ...types.Field) *Table {
	return unstored(schema, name, ColumnsOf(fields))
}

func unstored(schema, name string, columns []*Column) *Table {
	def := &Table{Schema: schema, Name: name, Layout: Layout_LAYOUT_KEY, Columns: columns}
	def.LastId = uint32(len(columns) + 1)
	def.TimeColumn = def.LastId
	def.Columns = append(def.Columns, &Column{Id: def.LastId, Name: ArrivalName, Type: TypeOf(types.TimestampTZ), Hidden: true})
	return def
}

// UnstoredColumn finds a column of an Unstored table among rows of its declared ones. A hidden one is NULL.
func (t *Table) UnstoredColumn(rows *vector.Batch, id uint32) *vector.Vector {
	if column := t.Column(id); column.Hidden {
		return new(column.FillValue().Repeat(0, rows.Len))
	}
	return rows.Cols[id-1]
}

// ColumnsOf returns a column for each field, with ids from 1.
func ColumnsOf(fields []types.Field) []*Column {
	columns := make([]*Column, len(fields))
	for i, field := range fields {
		columns[i] = &Column{Id: uint32(i + 1), Name: field.Name, Type: TypeOf(field.Type)}
	}
	return columns
}

// Declared returns the columns that are not hidden.
func (t *Table) Declared() []*Column {
	if last := len(t.Columns) - 1; t.Columns[last].Hidden {
		return t.Columns[:last:last]
	}
	return t.Columns
}
