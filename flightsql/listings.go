package flightsql

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"freshet/proto/catalogpb"
	"freshet/warehouse"
)

// The table types. A stream is listed as a table, which is how tools can use it.
const (
	userTable   = "TABLE"
	systemTable = "SYSTEM TABLE"
	view        = "VIEW"
)

// typeSpelling suits the table types to a driver: JDBC's tools look for capitals, and SQLAlchemy over ADBC for none.
func typeSpelling(ctx context.Context) func(string) string {
	if strings.HasPrefix(header(ctx, "user-agent"), "ADBC Flight SQL Driver") {
		return strings.ToLower
	}
	return strings.ToUpper
}

// listing answers one of Flight SQL's metadata commands. Its schema is the specification's own,
// which drivers compare exactly, and its rows go in one batch, as some read no further.
type listing struct {
	schema *arrow.Schema
	// fill is nil if there are never any rows.
	fill func(*array.RecordBuilder)
}

func (l listing) record() arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, l.schema)
	if l.fill != nil {
		l.fill(builder)
	}
	return builder.NewRecordBatch()
}

func (s *service) listingFor(ctx context.Context, command proto.Message) (listing, error) {
	session, spell := clientOf(ctx).session, typeSpelling(ctx)
	switch command := command.(type) {
	case *pb.CommandGetSqlInfo:
		return listing{schema_ref.SqlInfo, func(b *array.RecordBuilder) { appendSQLInfo(b, s.version, command.Info) }}, nil
	case *pb.CommandGetCatalogs:
		return listing{schema_ref.Catalogs, func(b *array.RecordBuilder) { appendText(b, warehouse.CatalogName) }}, nil
	case *pb.CommandGetDbSchemas:
		return listing{schema_ref.DBSchemas, func(b *array.RecordBuilder) { appendSchemas(b, command, session) }}, nil
	case *pb.CommandGetTableTypes:
		return listing{schema_ref.TableTypes, func(b *array.RecordBuilder) {
			for _, tableType := range []string{systemTable, userTable, view} {
				appendText(b, spell(tableType))
			}
		}}, nil
	case *pb.CommandGetTables:
		schema := schema_ref.Tables
		if command.IncludeSchema {
			schema = schema_ref.TablesWithIncludedSchema
		}
		return listing{schema, func(b *array.RecordBuilder) { appendTables(b, command, session, spell) }}, nil
	case *pb.CommandGetPrimaryKeys:
		return listing{schema_ref.PrimaryKeys, func(b *array.RecordBuilder) { appendPrimaryKey(b, command, session) }}, nil
	case *pb.CommandGetXdbcTypeInfo:
		return listing{schema_ref.XdbcTypeInfo, func(b *array.RecordBuilder) { appendTypeInfo(b, command) }}, nil
	case *pb.CommandGetImportedKeys, *pb.CommandGetExportedKeys, *pb.CommandGetCrossReference:
		return listing{schema: schema_ref.ImportedExportedKeysAndCrossReference}, nil
	}
	return listing{}, unsupported(command)
}

// appendText fills the leading columns of a row.
func appendText(b *array.RecordBuilder, values ...string) {
	for i, value := range values {
		b.Field(i).(*array.StringBuilder).Append(value)
	}
}

func appendSchemas(b *array.RecordBuilder, command *pb.CommandGetDbSchemas, session *warehouse.Session) {
	wanted := likePattern(command.DbSchemaFilterPattern)
	for _, schema := range session.Schemas() {
		if checkCatalog(command.GetCatalog()) == nil && wanted.MatchString(schema) {
			appendText(b, warehouse.CatalogName, schema)
		}
	}
}

func appendTables(b *array.RecordBuilder, command *pb.CommandGetTables, session *warehouse.Session, spell func(string) string) {
	schemas, names := likePattern(command.DbSchemaFilterPattern), likePattern(command.TableNameFilterPattern)
	tables := slices.DeleteFunc(session.Tables(), func(t *catalogpb.Table) bool {
		return checkCatalog(command.GetCatalog()) != nil || !schemas.MatchString(t.Schema) || !names.MatchString(t.Name) ||
			!hasType(t, command.TableTypes)
	})
	// Clients pass a plain name as the pattern and take the first row, so a_b must precede a1b.
	sortName := func(t *catalogpb.Table) string {
		if t.Name == command.GetTableNameFilterPattern() {
			return ""
		}
		return t.Name
	}
	slices.SortFunc(tables, func(a, b *catalogpb.Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(sortName(a), sortName(b)))
	})
	for _, table := range tables {
		appendText(b, warehouse.CatalogName, table.Schema, table.Name, spell(typeOf(table)))
		if command.IncludeSchema {
			b.Field(4).(*array.BinaryBuilder).Append(serialize(tableSchema(table, session)))
		}
	}
}

func typeOf(table *catalogpb.Table) string {
	switch {
	case warehouse.IsSystemSchema(table.Schema):
		return systemTable
	case table.Id == 0:
		return view
	}
	return userTable
}

// hasType accepts the spellings that tools use: TABLE, table and BASE TABLE.
func hasType(table *catalogpb.Table, wanted []string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(name string) bool {
		return strings.TrimPrefix(strings.ToUpper(name), "BASE ") == typeOf(table)
	})
}

func appendPrimaryKey(b *array.RecordBuilder, command *pb.CommandGetPrimaryKeys, session *warehouse.Session) {
	schema := cmp.Or(command.GetDbSchema(), warehouse.DefaultSchema)
	for _, table := range session.Tables() {
		key := table.Key()
		if checkCatalog(command.GetCatalog()) != nil || table.Schema != schema || table.Name != command.Table || !key.GetPrimary() {
			continue
		}
		for i, column := range key.Columns {
			appendText(b, warehouse.CatalogName, schema, table.Name, table.Column(column).Name)
			b.Field(4).(*array.Int32Builder).Append(int32(i + 1))
			b.Field(5).(*array.StringBuilder).Append(key.Name)
		}
	}
}

// likeTokens splits a pattern into characters, each with the backslash that escapes it.
var likeTokens = regexp.MustCompile(`(?s)\\?.`)

// likePattern translates a LIKE pattern. A missing one matches everything.
func likePattern(pattern *string) *regexp.Regexp {
	if pattern == nil {
		pattern = new("%")
	}
	translated := likeTokens.ReplaceAllStringFunc(*pattern, func(token string) string {
		switch {
		case token == "%":
			return ".*"
		case token == "_":
			return "."
		case len(token) > 1:
			token = strings.TrimPrefix(token, `\`)
		}
		return regexp.QuoteMeta(token)
	})
	return regexp.MustCompile("(?s)^" + translated + "$")
}
