// Package arrowconv turns Arrow data into vectors and back.
//
// A Reader and its Decoder take bytes that nobody has vouched for: whatever they return may be
// indexed without further checks. An Encoder cuts vectors into record batches of a size that every
// client accepts. Each belongs to one goroutine, and shares memory wherever the layouts agree.
package arrowconv

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// KeyMetadata marks the fields by which a push query's upserts and deletes apply.
const KeyMetadata = "freshet.key"

// Schema describes fields to a client whose session has the given time zone. Every field is
// nullable, so that a schema announced before a query runs is the one that its rows have.
func Schema(fields []types.Field, zone *time.Location) *arrow.Schema {
	described := make([]arrow.Field, len(fields))
	for i, field := range fields {
		described[i] = arrow.Field{Name: field.Name, Type: arrowType(field.Type, zone), Nullable: true}
		if field.Key {
			described[i].Metadata = arrow.NewMetadata([]string{KeyMetadata}, []string{"true"})
		}
	}
	return arrow.NewSchema(described, nil)
}

var plainArrowTypes = [...]arrow.DataType{
	types.KindNull:     arrow.Null,
	types.KindBool:     arrow.FixedWidthTypes.Boolean,
	types.KindInt16:    arrow.PrimitiveTypes.Int16,
	types.KindInt32:    arrow.PrimitiveTypes.Int32,
	types.KindInt64:    arrow.PrimitiveTypes.Int64,
	types.KindFloat32:  arrow.PrimitiveTypes.Float32,
	types.KindFloat64:  arrow.PrimitiveTypes.Float64,
	types.KindText:     arrow.BinaryTypes.String,
	types.KindBytes:    arrow.BinaryTypes.Binary,
	types.KindDate:     arrow.FixedWidthTypes.Date32,
	types.KindInterval: arrow.FixedWidthTypes.MonthDayNanoInterval,
	types.KindTime:     arrow.FixedWidthTypes.Time64us,
	types.KindUUID:     extensions.NewUUIDType(),
	types.KindJSON:     JSONType,
	types.KindJSONB:    JSONType,
}

// JSONType is the canonical extension arrow.json.
var JSONType = &extensions.JSONType{ExtensionBase: arrow.ExtensionBase{Storage: arrow.BinaryTypes.String}}

func arrowType(t types.Type, zone *time.Location) arrow.DataType {
	switch {
	case t.IsArray():
		return arrow.ListOf(arrowType(t.Element(), zone))
	case t.Kind == types.KindDecimal:
		// Java reads no narrower decimal.
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.IsTimestamp():
		timestamp := &arrow.TimestampType{Unit: arrow.Microsecond}
		if t.Precision == 9 {
			timestamp.Unit = arrow.Nanosecond
		}
		if t.Kind == types.KindTimestampTZ {
			timestamp.TimeZone = zoneName(zone)
		}
		return timestamp
	}
	return plainArrowTypes[t.Kind]
}

// zoneName keeps only names of the form Area/City, since clients disagree on the others. The zone
// changes how an instant is shown, never which instant it is.
func zoneName(zone *time.Location) string {
	if name := zone.String(); strings.Contains(name, "/") {
		return name
	}
	return "UTC"
}

// Fields gives each field of a schema the narrowest SQL type that holds all its values.
func Fields(schema *arrow.Schema) ([]types.Field, error) {
	fields := make([]types.Field, schema.NumFields())
	for i := range fields {
		field := schema.Field(i)
		if !utf8.ValidString(field.Name) {
			return nil, sqlerr.New(sqlerr.InvalidEncoding, "the column name %q is not valid UTF-8", field.Name)
		}
		t, ok := sqlType(field.Type)
		if !ok {
			return nil, sqlerr.Unsupported("the Arrow type %s of column %q", field.Type, field.Name)
		}
		fields[i] = types.Field{Name: field.Name, Type: t}
	}
	return fields, nil
}

const uint64Digits = 20

var plainSQLTypes = map[arrow.Type]types.Type{
	arrow.NULL: types.Null, arrow.BOOL: types.Bool,
	arrow.INT8: types.Int16, arrow.UINT8: types.Int16, arrow.INT16: types.Int16,
	arrow.UINT16: types.Int32, arrow.INT32: types.Int32,
	arrow.UINT32: types.Int64, arrow.INT64: types.Int64, arrow.UINT64: types.Decimal(uint64Digits, 0),
	arrow.FLOAT16: types.Float32, arrow.FLOAT32: types.Float32, arrow.FLOAT64: types.Float64,
	arrow.STRING: types.Text, arrow.LARGE_STRING: types.Text, arrow.STRING_VIEW: types.Text,
	arrow.BINARY: types.Bytes, arrow.LARGE_BINARY: types.Bytes, arrow.BINARY_VIEW: types.Bytes,
	arrow.FIXED_SIZE_BINARY: types.Bytes, arrow.DATE32: types.Date, arrow.DATE64: types.Date,
	arrow.DURATION: types.Interval, arrow.INTERVAL_MONTHS: types.Interval,
	arrow.INTERVAL_DAY_TIME: types.Interval, arrow.INTERVAL_MONTH_DAY_NANO: types.Interval,
	arrow.TIME32: types.Time, arrow.TIME64: types.Time,
}

func isJSON(dataType arrow.DataType) bool {
	_, ok := dataType.(*extensions.JSONType)
	return ok
}

func sqlType(dataType arrow.DataType) (types.Type, bool) {
	switch dataType := dataType.(type) {
	case *extensions.UUIDType:
		return types.UUID, true
	case *extensions.JSONType:
		return types.JSON, true
	case *arrow.StructType:
		return nestedType(dataType.Fields()...)
	case *arrow.MapType:
		return nestedType(dataType.KeyField(), dataType.ItemField())
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType, *arrow.ListViewType, *arrow.LargeListViewType:
		element, ok := sqlType(dataType.(arrow.ListLikeType).Elem())
		if element.IsArray() || element.IsJSON() && !isJSON(dataType.(arrow.ListLikeType).Elem()) {
			// An array has one dimension, and a list of structs is one document.
			return types.JSON, ok
		}
		return types.ArrayOf(element), ok
	case *arrow.RunEndEncodedType:
		return sqlType(dataType.Encoded())
	case arrow.ExtensionType:
		return sqlType(dataType.StorageType())
	case *arrow.DictionaryType:
		return sqlType(dataType.ValueType)
	case arrow.DecimalType:
		// Arrow allows 0.001 to be one digit at scale 3; SQL counts the zeros.
		scale := int(dataType.GetScale())
		precision := max(int(dataType.GetPrecision()), scale)
		return types.Decimal(precision, scale), scale >= 0 && precision >= 1 && precision <= types.MaxDecimalDigits
	case *arrow.TimestampType:
		t := types.Timestamp
		if dataType.TimeZone != "" {
			t = types.TimestampTZ
		}
		if dataType.Unit == arrow.Nanosecond {
			t.Precision = 9
		}
		return t, dataType.Unit >= arrow.Second && dataType.Unit <= arrow.Nanosecond
	}
	t, ok := plainSQLTypes[dataType.ID()]
	return t, ok
}
