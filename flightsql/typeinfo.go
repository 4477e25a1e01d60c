package flightsql

import (
	"github.com/apache/arrow-go/v18/arrow/array"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"freshet/internal/types"
)

// xdbcType describes a SQL type to ODBC and JDBC tools.
type xdbcType struct {
	sql  types.Type
	code pb.XdbcDataType
	// size is in digits or characters, and 0 where there is no limit.
	size int32
}

// xdbcOther is JDBC's Types.OTHER, which the specification's list lacks.
const xdbcOther pb.XdbcDataType = 1111

// xdbcTypes is ordered by code and name, as the specification asks.
var xdbcTypes = []xdbcType{
	{types.Bool, pb.XdbcDataType_XDBC_BIT, 1},
	{types.Int64, pb.XdbcDataType_XDBC_BIGINT, 19},
	{types.Bytes, pb.XdbcDataType_XDBC_VARBINARY, 0},
	{types.Decimal(types.MaxDecimalDigits, 0), pb.XdbcDataType_XDBC_NUMERIC, types.MaxDecimalDigits},
	{types.Int32, pb.XdbcDataType_XDBC_INTEGER, 10},
	{types.Int16, pb.XdbcDataType_XDBC_SMALLINT, 5},
	{types.Float32, pb.XdbcDataType_XDBC_REAL, 7},
	{types.Float64, pb.XdbcDataType_XDBC_DOUBLE, 15},
	{types.Interval, pb.XdbcDataType_XDBC_INTERVAL, 0},
	{types.Text, pb.XdbcDataType_XDBC_VARCHAR, 0},
	{types.Date, pb.XdbcDataType_XDBC_DATE, 10},
	{types.Time, pb.XdbcDataType_XDBC_TIME, 15},
	{types.Timestamp, pb.XdbcDataType_XDBC_TIMESTAMP, 29},
	{types.TimestampTZ, pb.XdbcDataType_XDBC_TIMESTAMP, 35},
	{types.JSON, xdbcOther, 0},
	{types.JSONB, xdbcOther, 0},
	{types.UUID, xdbcOther, 36},
}

// appendTypeInfo leaves NULL in the columns that do not apply.
func appendTypeInfo(b *array.RecordBuilder, command *pb.CommandGetXdbcTypeInfo) {
	for _, t := range xdbcTypes {
		if command.DataType != nil && *command.DataType != int32(t.code) {
			continue
		}
		row := map[string]any{
			"type_name": typeName(t.sql), "data_type": int32(t.code), "sql_data_type": int32(t.code),
			"nullable": int32(pb.Nullable_NULLABILITY_NULLABLE), "searchable": int32(pb.Searchable_SEARCHABLE_BASIC),
			"case_sensitive": t.sql == types.Text, "fixed_prec_scale": false,
		}
		if t.size > 0 {
			row["column_size"] = t.size
		}
		switch {
		case t.sql.IsNumber():
			row["unsigned_attribute"], row["num_prec_radix"] = false, int32(10)
		case t.sql != types.Bool:
			row["literal_prefix"], row["literal_suffix"] = "'", "'"
		}
		if t.sql == types.Text {
			row["searchable"] = int32(pb.Searchable_SEARCHABLE_FULL)
		}
		for i, field := range b.Schema().Fields() {
			switch value := row[field.Name].(type) {
			case string:
				b.Field(i).(*array.StringBuilder).Append(value)
			case int32:
				b.Field(i).(*array.Int32Builder).Append(value)
			case bool:
				b.Field(i).(*array.BooleanBuilder).Append(value)
			default:
				b.Field(i).AppendNull()
			}
		}
	}
}
