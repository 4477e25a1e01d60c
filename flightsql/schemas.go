package flightsql

import (
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	flightsqlspec "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"freshet/internal/arrowconv"
	"freshet/internal/types"
	"freshet/proto/catalogpb"
	"freshet/warehouse"
)

var noFields = arrow.NewSchema(nil, nil)

func serialize(schema *arrow.Schema) []byte {
	return flight.SerializeSchema(schema, memory.DefaultAllocator)
}

// describedFields adds the metadata from which JDBC and SQLAlchemy take a column's SQL type.
func describedFields(fields []types.Field, zone *time.Location) []arrow.Field {
	described := arrowconv.Schema(fields, zone).Fields()
	for i, field := range fields {
		keys := append([]string{flightsqlspec.TypeNameKey}, described[i].Metadata.Keys()...)
		values := append([]string{typeName(field.Type)}, described[i].Metadata.Values()...)
		switch t := field.Type; {
		case t.Kind == types.KindDecimal:
			keys = append(keys, flightsqlspec.PrecisionKey, flightsqlspec.ScaleKey)
			values = append(values, strconv.Itoa(int(t.Precision)), strconv.Itoa(int(t.Scale)))
		case t.Length > 0:
			keys, values = append(keys, flightsqlspec.PrecisionKey), append(values, strconv.Itoa(int(t.Length)))
		}
		described[i].Metadata = arrow.NewMetadata(keys, values)
	}
	return described
}

func typeName(t types.Type) string {
	if t.IsArray() {
		return typeName(t.Element()) + "[]"
	}
	if t.Length > 0 {
		return "VARCHAR"
	}
	return strings.ToUpper(t.Kind.String())
}

func resultSchema(fields []types.Field, zone *time.Location) *arrow.Schema {
	return arrow.NewSchema(describedFields(fields, zone), nil)
}

// promisedSchema describes a result that a session has yet to ask for.
func promisedSchema(session *warehouse.Session, fields []types.Field) []byte {
	return serialize(resultSchema(sentFields(session, fields), session.Zone()))
}

// tableSchema adds what only a stored column has.
func tableSchema(table *catalogpb.Table, session *warehouse.Session) *arrow.Schema {
	var described []arrow.Field
	for _, column := range table.Columns {
		if column.Hidden {
			continue
		}
		field := describedFields(sentFields(session, []types.Field{{Name: column.Name, Type: column.ValueType()}}), session.Zone())[0]
		if field.Nullable = !column.NotNull; column.OwnedSequence != "" {
			metadata := field.Metadata.ToMap()
			metadata[flightsqlspec.IsAutoIncrementKey] = "1"
			field.Metadata = arrow.MetadataFrom(metadata)
		}
		described = append(described, field)
	}
	return arrow.NewSchema(described, nil)
}

// parameterSchema is shaped for JDBC, the one client that builds its values from it: it can put
// nothing in a field of the null type and no string in an extension type, and writes milliseconds
// into a timestamp of any unit.
func parameterSchema(params []types.Type) *arrow.Schema {
	fields := make([]types.Field, len(params))
	for i, t := range params {
		if t == types.Null || t == types.UUID || t.IsJSON() {
			t = types.Text
		}
		fields[i] = types.Field{Name: "$" + strconv.Itoa(i+1), Type: t}
	}
	described := describedFields(fields, time.UTC)
	for i := range described {
		if timestamp, ok := described[i].Type.(*arrow.TimestampType); ok {
			described[i].Type = &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: timestamp.TimeZone}
		}
	}
	return arrow.NewSchema(described, nil)
}
