package lakehouse

import (
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"freshet/internal/types"
	"freshet/proto/catalogpb"
)

// field is one column of an Iceberg table. A nanosecond timestamp is two of them, since version 2
// of the format stops at microseconds.
type field struct {
	id       int
	name     string
	required bool
	// source is the position of its column among those scanned, and sourceType that column's type.
	source     int
	sourceType types.Type
	// remainder marks the nanoseconds past the microsecond, from 0 to 999.
	remainder bool
}

// Field ids follow from column ids, which are never reused, so no mapping has to be stored.
const seqFieldID = 1

func fieldID(column uint32) int     { return 2 * int(column) }
func remainderID(column uint32) int { return 2*int(column) + 1 }

// elementID is the id of a list's elements. It is free, since an array has no remainder.
func (f field) elementID() int { return f.id + 1 }

// dayFieldName is the partition field's name, which no column may share.
const dayFieldName = "_day"

// reservedNames cannot name a column: Spark takes all but the first two for its own.
var reservedNames = []string{
	dayFieldName, catalogpb.SeqName, "_file", "_pos", "_deleted", "_spec_id", "_partition", "_row_id",
	"_last_updated_sequence_number", "_change_type", "_change_ordinal", "_commit_snapshot_id",
}

// shape is how a table's definition appears in Iceberg.
type shape struct {
	def *catalogpb.Table
	// columns is the ids to scan: the table's, then _seq.
	columns []uint32
	fields  []field
}

func shapeOf(def *catalogpb.Table) *shape {
	s := &shape{def: def}
	// Spark and DuckDB ignore case, and DuckDB opens no table in which two names then agree.
	taken := map[string]bool{}
	take := func(name string) (wasFree bool) {
		name = strings.ToLower(name)
		wasFree, taken[name] = !taken[name], true
		return wasFree
	}
	freeName := func(name string) string {
		for !take(name) {
			name += "_"
		}
		return name
	}
	for _, name := range reservedNames {
		take(name)
	}
	keepsName := make([]bool, len(def.Columns))
	for at, column := range def.Columns {
		keepsName[at] = take(column.Name)
	}
	for at, column := range def.Columns {
		f := field{id: fieldID(column.Id), name: column.Name, required: column.NotNull, source: at, sourceType: column.ValueType()}
		if !keepsName[at] {
			f.name = freeName(f.name)
		}
		s.columns, s.fields = append(s.columns, column.Id), append(s.fields, f)
		if hasNanos(f.sourceType) {
			f.id, f.name, f.remainder = remainderID(column.Id), freeName(f.name+"__ns"), true
			s.fields = append(s.fields, f)
		}
	}
	s.columns = append(s.columns, catalogpb.SeqColumn)
	s.fields = append(s.fields, field{id: seqFieldID, name: catalogpb.SeqName, required: true, source: len(def.Columns), sourceType: types.Int64})
	return s
}

func hasNanos(t types.Type) bool { return t.IsTimestamp() && t.Precision == 9 }

func (s *shape) timeType() types.Type { return s.def.Column(s.def.TimeColumn).ValueType() }

// byDay reports whether the table is partitioned. One kept by key is not: its rows' times change.
func (s *shape) byDay() bool { return s.def.Layout == catalogpb.Layout_LAYOUT_TIME }

func (f field) icebergType() iceberg.Type {
	if f.sourceType.IsArray() {
		return &iceberg.ListType{ElementID: f.elementID(), Element: f.leafType()}
	}
	return f.leafType()
}

// leafType is the type of the field's values, or of a list's elements.
func (f field) leafType() iceberg.Type {
	t := f.sourceType
	if t.IsArray() {
		t = t.Element()
	}
	switch {
	case f.remainder:
		return iceberg.PrimitiveTypes.Int32
	case f.spelt():
		return iceberg.PrimitiveTypes.String
	case t.Kind == types.KindDecimal:
		return iceberg.DecimalTypeOf(int(t.Precision), int(t.Scale))
	}
	return icebergTypes[t.Kind]
}

// spelt reports whether values go into the lake as their text. Iceberg has no interval, Spark
// opens no table that has a time, and a list has no room for remainders.
func (f field) spelt() bool {
	t := f.sourceType
	if t.IsArray() {
		t = t.Element()
	}
	return t == types.Interval || t == types.Time || f.sourceType.IsArray() && hasNanos(t)
}

var icebergTypes = map[types.Kind]iceberg.Type{
	types.KindBool:        iceberg.PrimitiveTypes.Bool,
	types.KindInt16:       iceberg.PrimitiveTypes.Int32,
	types.KindInt32:       iceberg.PrimitiveTypes.Int32,
	types.KindInt64:       iceberg.PrimitiveTypes.Int64,
	types.KindFloat32:     iceberg.PrimitiveTypes.Float32,
	types.KindFloat64:     iceberg.PrimitiveTypes.Float64,
	types.KindText:        iceberg.PrimitiveTypes.String,
	types.KindBytes:       iceberg.PrimitiveTypes.Binary,
	types.KindDate:        iceberg.PrimitiveTypes.Date,
	types.KindTimestamp:   iceberg.PrimitiveTypes.Timestamp,
	types.KindTimestampTZ: iceberg.PrimitiveTypes.TimestampTz,
	types.KindUUID:        iceberg.PrimitiveTypes.UUID,
	types.KindJSON:        iceberg.PrimitiveTypes.String,
	types.KindJSONB:       iceberg.PrimitiveTypes.String,
}

func (s *shape) schema() *iceberg.Schema {
	fields := make([]iceberg.NestedField, len(s.fields))
	for i, f := range s.fields {
		fields[i] = iceberg.NestedField{ID: f.id, Name: f.name, Type: f.icebergType(), Required: f.required}
	}
	return iceberg.NewSchema(0, fields...)
}

// fitsFilesOf reports whether files written under an older schema still give the right rows.
// They do not if a new column has a value in old rows: version 2 can only fill in NULL.
func (s *shape) fitsFilesOf(older *iceberg.Schema) bool {
	for _, f := range s.fields {
		was, existed := older.FindFieldByID(f.id)
		if f.required && !was.Required || !existed && s.def.Columns[f.source].Fill != nil {
			return false
		}
	}
	return true
}

// sortColumns lists the ids of the columns by which each file is sorted.
func (s *shape) sortColumns() []uint32 {
	if s.byDay() {
		return append(slices.Clone(s.def.SeriesColumns), s.def.TimeColumn)
	}
	return s.def.Indexes[0].Columns
}

// sortOrder stops at an interval or JSONB, whose text does not sort as its value does, and at an array.
func (s *shape) sortOrder() (table.SortOrder, error) {
	var order []table.SortField
	for _, id := range s.sortColumns() {
		if t := s.def.Column(id).ValueType(); t == types.Interval || t == types.JSONB || t.IsArray() {
			break
		}
		for _, f := range s.fields {
			if s.columns[f.source] == id {
				order = append(order, table.SortField{
					SourceIDs: []int{f.id}, Transform: iceberg.IdentityTransform{}, Direction: table.SortASC, NullOrder: table.NullsLast,
				})
			}
		}
	}
	if len(order) == 0 {
		return table.UnsortedSortOrder, nil
	}
	return table.NewSortOrder(table.InitialSortOrderID, order)
}
