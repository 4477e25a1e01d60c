// Package goadbc runs ADBC's own validation suite, through the Go driver, against the server at
// FRESHET_SERVER. It is a module of its own so that the product does not depend on the driver.
package goadbc

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	driver "github.com/apache/arrow-adbc/go/adbc/driver/flightsql"
	"github.com/apache/arrow-adbc/go/adbc/validation"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"github.com/stretchr/testify/suite"
)

type quirks struct{}

func (quirks) SetupDriver(*testing.T) adbc.Driver     { return driver.NewDriver(memory.DefaultAllocator) }
func (quirks) TearDownDriver(*testing.T, adbc.Driver) {}
func (quirks) Alloc() memory.Allocator                { return memory.DefaultAllocator }
func (quirks) BindParameter(int) string               { return "?" }
func (quirks) Catalog() string                        { return "freshet" }
func (quirks) DBSchema() string                       { return "public" }

func (quirks) SupportsConcurrentStatements() bool    { return true }
func (quirks) SupportsCurrentCatalogSchema() bool    { return true }
func (quirks) SupportsGetSetOptions() bool           { return true }
func (quirks) SupportsExecuteSchema() bool           { return true }
func (quirks) SupportsPartitionedData() bool         { return true }
func (quirks) SupportsGetParameterSchema() bool      { return true }
func (quirks) SupportsDynamicParameterBinding() bool { return true }
func (quirks) SupportsStatistics() bool              { return false }
func (quirks) SupportsTransactions() bool            { return false }

// The suite's checks of ingest fail inside this driver, whatever the server: they query on the
// statement that has ingested, and want a SQLSTATE. TestIngest stands in for them.
func (quirks) SupportsBulkIngest(string) bool              { return false }
func (quirks) SupportsErrorIngestIncompatibleSchema() bool { return false }

func (quirks) DatabaseOptions() map[string]string {
	return map[string]string{
		adbc.OptionKeyURI: os.Getenv("FRESHET_SERVER"), adbc.OptionKeyUsername: "admin", adbc.OptionKeyPassword: os.Getenv("FRESHET_PASSWORD"),
	}
}

func (quirks) GetMetadata(code adbc.InfoCode) any {
	return map[adbc.InfoCode]any{
		adbc.InfoDriverName:         "ADBC Flight SQL Driver - Go",
		adbc.InfoDriverVersion:      "(unknown or development build)",
		adbc.InfoDriverArrowVersion: "(unknown or development build)",
		adbc.InfoDriverADBCVersion:  adbc.AdbcVersion1_1_0,
		adbc.InfoVendorName:         "Freshet",
		adbc.InfoVendorVersion:      os.Getenv("FRESHET_VERSION"),
		adbc.InfoVendorArrowVersion: arrow.PkgVersion,
	}[code]
}

func (quirks) SampleTableSchemaMetadata(_ string, t arrow.DataType) arrow.Metadata {
	name := map[arrow.Type]string{arrow.INT64: "BIGINT", arrow.STRING: "TEXT"}[t.ID()]
	return arrow.MetadataFrom(map[string]string{flightsql.TypeNameKey: name})
}

func (q quirks) CreateSampleTable(name string, rows arrow.RecordBatch) error {
	return q.connected(func(connection adbc.Connection) error {
		return ingest(connection, name, adbc.OptionValueIngestModeReplace, rows)
	})
}

func (q quirks) connected(use func(adbc.Connection) error) error {
	database, err := q.SetupDriver(nil).NewDatabase(q.DatabaseOptions())
	if err != nil {
		return err
	}
	defer database.Close()
	connection, err := database.Open(context.Background())
	if err != nil {
		return err
	}
	return errors.Join(use(connection), connection.Close())
}

func ingest(connection adbc.Connection, table, mode string, rows arrow.RecordBatch) error {
	reader, err := array.NewRecordReader(rows.Schema(), []arrow.RecordBatch{rows})
	if err == nil {
		_, err = adbc.IngestStream(context.Background(), connection, reader, table, mode, adbc.IngestStreamOptions{})
	}
	return err
}

func (quirks) DropTable(connection adbc.Connection, name string) error {
	statement, err := connection.NewStatement()
	if err != nil {
		return err
	}
	if err = statement.SetSqlQuery("DROP TABLE IF EXISTS " + name); err == nil {
		_, err = statement.ExecuteUpdate(context.Background())
	}
	return errors.Join(err, statement.Close())
}

func TestDatabase(t *testing.T)   { suite.Run(t, &validation.DatabaseTests{Quirks: quirks{}}) }
func TestConnection(t *testing.T) { suite.Run(t, &validation.ConnectionTests{Quirks: quirks{}}) }
func TestStatement(t *testing.T)  { suite.Run(t, &validation.StatementTests{Quirks: quirks{}}) }

func TestIngest(t *testing.T) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	builder.Field(0).(*array.Int64Builder).AppendValues([]int64{1, 2}, nil)
	rows := builder.NewRecordBatch()
	require.NoError(t, quirks{}.connected(func(connection adbc.Connection) error {
		for _, step := range []struct {
			mode   string
			status adbc.Status
			sum    string
		}{
			{mode: adbc.OptionValueIngestModeAppend, status: adbc.StatusNotFound},
			{mode: adbc.OptionValueIngestModeCreate, sum: "3"},
			{mode: adbc.OptionValueIngestModeCreate, status: adbc.StatusAlreadyExists},
			{mode: adbc.OptionValueIngestModeAppend, sum: "6"},
			{mode: adbc.OptionValueIngestModeCreateAppend, sum: "9"},
			{mode: adbc.OptionValueIngestModeReplace, sum: "3"},
		} {
			err := ingest(connection, "loaded", step.mode, rows)
			if step.status != adbc.StatusOK {
				failure, _ := errors.AsType[adbc.Error](err)
				require.Equal(t, step.status, failure.Code, err)
				continue
			}
			require.NoError(t, err)
			query, err := connection.NewStatement()
			require.NoError(t, err)
			require.NoError(t, query.SetSqlQuery("SELECT sum(n) FROM loaded"))
			result, _, err := query.ExecuteQuery(t.Context())
			require.NoError(t, err)
			require.True(t, result.Next())
			require.Equal(t, step.sum, result.RecordBatch().Column(0).ValueStr(0))
			result.Release()
			require.NoError(t, query.Close())
		}
		return nil
	}))
}
