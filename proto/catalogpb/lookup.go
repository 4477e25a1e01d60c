// Package catalogpb holds the catalog's records, and the accessors that read them.
package catalogpb

import (
	"slices"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// The hidden columns.
const (
	// SeqColumn is the id of _seq in every table.
	SeqColumn uint32 = 0
	SeqName          = "_seq"
	// ArrivalName is the time column of a table that declares none.
	ArrivalName = "_time"
)

var seqColumn = &Column{Id: SeqColumn, Name: SeqName, Type: TypeOf(types.Int64), NotNull: true, Hidden: true}

// TypeOf returns the record of a type.
func TypeOf(t types.Type) *Type {
	return &Type{Kind: uint32(t.Kind), Elem: uint32(t.Elem), Precision: uint32(t.Precision), Scale: uint32(t.Scale), Length: t.Length}
}

// ValueType returns the column's type.
func (c *Column) ValueType() types.Type { return c.Type.Value() }

// Value returns the type that t records.
func (t *Type) Value() types.Type {
	return types.Type{Kind: types.Kind(t.Kind), Elem: types.Kind(t.Elem), Precision: uint8(t.Precision), Scale: uint8(t.Scale), Length: t.Length}
}

// FillValue returns Fill, which is a value as it lies in memory, as a vector of one row.
func (c *Column) FillValue() *vector.Vector {
	value := vector.New(c.ValueType())
	switch {
	case c.Fill == nil:
		value.AppendNulls(1)
	case value.Type.Width() == 0:
		value.AppendBytes(c.Fill)
	default:
		copy(vector.Extend[byte](value, 1), c.Fill)
	}
	return value
}

// Position returns the index in Columns of a column id, or -1.
func (t *Table) Position(id uint32) int {
	return slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Id == id })
}

// Column returns the column with an id, _seq included, or nil.
func (t *Table) Column(id uint32) *Column {
	if id == SeqColumn {
		return seqColumn
	}
	if at := t.Position(id); at >= 0 {
		return t.Columns[at]
	}
	return nil
}

// IsSeries reports whether a column is one of the series columns.
func (t *Table) IsSeries(id uint32) bool { return slices.Contains(t.SeriesColumns, id) }

// Key returns the primary key, or else the first UNIQUE constraint, or nil.
func (t *Table) Key() *Index {
	var unique *Index
	for _, index := range t.Indexes {
		if index.Primary {
			return index
		}
		if index.Unique && unique == nil {
			unique = index
		}
	}
	return unique
}
