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
	"github.com/stretchr/testify/suite"
)

type quirks struct{}

func (quirks) SetupDriver(*testing.T) adbc.Driver     { return driver.NewDriver(memory.DefaultAllocator) }
func (quirks) TearDownDriver(*testing.T, adbc.Driver) {}
func (quirks) Alloc() memory.Allocator                { return memory.DefaultAllocator }
func (quirks) BindParameter(int) string               { return "?" }
func (quirks) Catalog() string                        { return "freshet" }
func (quirks) DBSchema() string                       { return "public" }

func (quirks) SupportsBulkIngest(string) bool        { return true }
func (quirks) SupportsConcurrentStatements() bool    { return true }
func (quirks) SupportsCurrentCatalogSchema() bool    { return true }
func (quirks) SupportsGetSetOptions() bool           { return true }
func (quirks) SupportsExecuteSchema() bool           { return true }
func (quirks) SupportsPartitionedData() bool         { return true }
func (quirks) SupportsGetParameterSchema() bool      { return true }
func (quirks) SupportsDynamicParameterBinding() bool { return true }
func (quirks) SupportsStatistics() bool              { return false }
func (quirks) SupportsTransactions() bool            { return false }

// SupportsErrorIngestIncompatibleSchema is false because that check wants the status Internal for
// a table that exists, where Freshet answers AlreadyExists.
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
	database, err := q.SetupDriver(nil).NewDatabase(q.DatabaseOptions())
	if err != nil {
		return err
	}
	defer database.Close()
	connection, err := database.Open(context.Background())
	if err != nil {
		return err
	}
	defer connection.Close()
	reader, err := array.NewRecordReader(rows.Schema(), []arrow.RecordBatch{rows})
	if err == nil {
		_, err = adbc.IngestStream(context.Background(), connection, reader, name, adbc.OptionValueIngestModeReplace, adbc.IngestStreamOptions{})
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
