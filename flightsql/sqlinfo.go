package flightsql

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
)

// noConversions is the empty value of SQL_SUPPORTS_CONVERT, which describes JDBC's CONVERT.
type noConversions struct{}

// flags is a bitmask over one of the specification's enums.
func flags[Enum ~int32](members ...Enum) (mask int32) {
	for _, member := range members {
		mask |= 1 << member
	}
	return mask
}

// sqlInfo describes the dialect. JDBC fails on a missing key from 500 to 576, and on a value of
// another width than it expects.
func sqlInfo(version string) map[pb.SqlInfo]any {
	info := map[pb.SqlInfo]any{
		pb.SqlInfo_FLIGHT_SQL_SERVER_NAME:          "Freshet",
		pb.SqlInfo_FLIGHT_SQL_SERVER_VERSION:       version,
		pb.SqlInfo_FLIGHT_SQL_SERVER_ARROW_VERSION: arrow.PkgVersion,
		pb.SqlInfo_FLIGHT_SQL_SERVER_TRANSACTION:   int32(pb.SqlSupportedTransaction_SQL_SUPPORTED_TRANSACTION_NONE),

		pb.SqlInfo_SQL_IDENTIFIER_CASE:        int32(pb.SqlSupportedCaseSensitivity_SQL_CASE_SENSITIVITY_LOWERCASE),
		pb.SqlInfo_SQL_QUOTED_IDENTIFIER_CASE: int32(pb.SqlSupportedCaseSensitivity_SQL_CASE_SENSITIVITY_UNKNOWN),
		pb.SqlInfo_SQL_NULL_ORDERING:          int32(pb.SqlNullOrdering_SQL_NULLS_SORTED_HIGH),
		pb.SqlInfo_SQL_IDENTIFIER_QUOTE_CHAR:  `"`,
		pb.SqlInfo_SQL_SEARCH_STRING_ESCAPE:   `\`,
		pb.SqlInfo_SQL_EXTRA_NAME_CHARACTERS:  "$",
		pb.SqlInfo_SQL_SCHEMA_TERM:            "schema",
		pb.SqlInfo_SQL_PROCEDURE_TERM:         "function",
		pb.SqlInfo_SQL_CATALOG_TERM:           "catalog",
		pb.SqlInfo_SQL_KEYWORDS:               []string{"ASOF", "CHANGES", "CHECKPOINT", "EMIT", "STREAM", "TOKEN", "VACUUM"},
		pb.SqlInfo_SQL_SUPPORTS_CONVERT:       noConversions{},

		pb.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT_MIN_VERSION: "0.56.0",
		pb.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT_MAX_VERSION: "0.85.0",

		pb.SqlInfo_SQL_SUPPORTED_GROUP_BY: flags(pb.SqlSupportedGroupBy_SQL_GROUP_BY_UNRELATED, pb.SqlSupportedGroupBy_SQL_GROUP_BY_BEYOND_SELECT),
		pb.SqlInfo_SQL_SUPPORTED_UNIONS:   flags(pb.SqlSupportedUnions_SQL_UNION, pb.SqlSupportedUnions_SQL_UNION_ALL),
		pb.SqlInfo_SQL_SUPPORTED_SUBQUERIES: flags(
			pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_COMPARISONS, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_EXISTS,
			pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_INS, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_QUANTIFIEDS),
		pb.SqlInfo_SQL_SUPPORTED_GRAMMAR:             flags(pb.SupportedSqlGrammar_SQL_MINIMUM_GRAMMAR),
		pb.SqlInfo_SQL_OUTER_JOINS_SUPPORT_LEVEL:     flags(pb.SqlOuterJoinsSupportLevel_SQL_FULL_OUTER_JOINS),
		pb.SqlInfo_SQL_SUPPORTED_RESULT_SET_TYPES:    flags(pb.SqlSupportedResultSetType_SQL_RESULT_SET_TYPE_FORWARD_ONLY),
		pb.SqlInfo_SQL_DEFAULT_TRANSACTION_ISOLATION: int64(pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_NONE),

		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_FORWARD_ONLY: flags(pb.SqlSupportedResultSetConcurrency_SQL_RESULT_SET_CONCURRENCY_READ_ONLY),
	}
	set := func(value any, keys ...pb.SqlInfo) {
		for _, key := range keys {
			info[key] = value
		}
	}
	set(true,
		pb.SqlInfo_FLIGHT_SQL_SERVER_SQL, pb.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT, pb.SqlInfo_FLIGHT_SQL_SERVER_BULK_INGESTION, pb.SqlInfo_SQL_DDL_TABLE,
		pb.SqlInfo_SQL_DDL_SCHEMA, pb.SqlInfo_SQL_SELECT_FOR_UPDATE_SUPPORTED, pb.SqlInfo_SQL_SUPPORTS_COLUMN_ALIASING, pb.SqlInfo_SQL_NULL_PLUS_NULL_IS_NULL,
		pb.SqlInfo_SQL_SUPPORTS_TABLE_CORRELATION_NAMES, pb.SqlInfo_SQL_SUPPORTS_EXPRESSIONS_IN_ORDER_BY,
		pb.SqlInfo_SQL_SUPPORTS_ORDER_BY_UNRELATED, pb.SqlInfo_SQL_SUPPORTS_LIKE_ESCAPE_CLAUSE,
		pb.SqlInfo_SQL_SUPPORTS_NON_NULLABLE_COLUMNS, pb.SqlInfo_SQL_CATALOG_AT_START, pb.SqlInfo_SQL_BATCH_UPDATES_SUPPORTED,
		pb.SqlInfo_SQL_CORRELATED_SUBQUERIES_SUPPORTED)
	set(false,
		pb.SqlInfo_FLIGHT_SQL_SERVER_READ_ONLY, pb.SqlInfo_FLIGHT_SQL_SERVER_CANCEL,
		pb.SqlInfo_FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED, pb.SqlInfo_SQL_DDL_CATALOG, pb.SqlInfo_SQL_ALL_TABLES_ARE_SELECTABLE,
		pb.SqlInfo_SQL_SUPPORTS_DIFFERENT_TABLE_CORRELATION_NAMES, pb.SqlInfo_SQL_SUPPORTS_INTEGRITY_ENHANCEMENT_FACILITY,
		pb.SqlInfo_SQL_STORED_PROCEDURES_SUPPORTED,
		pb.SqlInfo_SQL_MAX_ROW_SIZE_INCLUDES_BLOBS,
		pb.SqlInfo_SQL_TRANSACTIONS_SUPPORTED, pb.SqlInfo_SQL_DATA_DEFINITION_CAUSES_TRANSACTION_COMMIT,
		pb.SqlInfo_SQL_DATA_DEFINITIONS_IN_TRANSACTIONS_IGNORED, pb.SqlInfo_SQL_SAVEPOINTS_SUPPORTED,
		pb.SqlInfo_SQL_NAMED_PARAMETERS_SUPPORTED, pb.SqlInfo_SQL_LOCATORS_UPDATE_COPY,
		pb.SqlInfo_SQL_STORED_FUNCTIONS_USING_CALL_SYNTAX_SUPPORTED)
	// These name the functions of JDBC's {fn ...} escapes, which the parser does not take.
	set([]string{},
		pb.SqlInfo_SQL_NUMERIC_FUNCTIONS, pb.SqlInfo_SQL_STRING_FUNCTIONS, pb.SqlInfo_SQL_SYSTEM_FUNCTIONS, pb.SqlInfo_SQL_DATETIME_FUNCTIONS)
	set(flags(pb.SqlSupportedElementActions_SQL_ELEMENT_IN_INDEX_DEFINITIONS),
		pb.SqlInfo_SQL_SCHEMAS_SUPPORTED_ACTIONS, pb.SqlInfo_SQL_CATALOGS_SUPPORTED_ACTIONS)
	set(int32(0),
		pb.SqlInfo_SQL_ANSI92_SUPPORTED_LEVEL, pb.SqlInfo_SQL_SUPPORTED_POSITIONED_COMMANDS,
		pb.SqlInfo_SQL_SUPPORTED_TRANSACTIONS_ISOLATION_LEVELS,
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_UNSPECIFIED,
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_SENSITIVE,
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_INSENSITIVE)
	// A maximum of 0 states no limit.
	for key := pb.SqlInfo_SQL_MAX_BINARY_LITERAL_LENGTH; key <= pb.SqlInfo_SQL_MAX_USERNAME_LENGTH; key++ {
		if info[key] == nil {
			info[key] = int64(0)
		}
	}
	return info
}

// The members of the union in schema_ref.SqlInfo.
const (
	infoText arrow.UnionTypeCode = iota
	infoBool
	infoInt64
	infoBitmask
	infoTextList
	infoMap
)

// appendSQLInfo leaves out the keys that have no value. No keys at all means every one.
func appendSQLInfo(b *array.RecordBuilder, version string, wanted []uint32) {
	info := sqlInfo(version)
	union := b.Field(1).(*array.DenseUnionBuilder)
	member := func(code arrow.UnionTypeCode) array.Builder {
		union.Append(code)
		return union.Child(int(code))
	}
	for _, key := range slices.Sorted(maps.Keys(info)) {
		if len(wanted) > 0 && !slices.Contains(wanted, uint32(key)) {
			continue
		}
		b.Field(0).(*array.Uint32Builder).Append(uint32(key))
		switch value := info[key].(type) {
		case string:
			member(infoText).(*array.StringBuilder).Append(value)
		case bool:
			member(infoBool).(*array.BooleanBuilder).Append(value)
		case int64:
			member(infoInt64).(*array.Int64Builder).Append(value)
		case int32:
			member(infoBitmask).(*array.Int32Builder).Append(value)
		case []string:
			list := member(infoTextList).(*array.ListBuilder)
			list.Append(true)
			list.ValueBuilder().(*array.StringBuilder).AppendValues(value, nil)
		case noConversions:
			member(infoMap).(*array.MapBuilder).Append(true)
		}
	}
}
