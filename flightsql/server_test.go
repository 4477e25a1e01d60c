package flightsql

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	flightsqlspec "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"freshet/internal/sqlerr"
	"freshet/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

// fixture is a server with a stream s (n BIGINT), and arrow-go's stock client.
type fixture struct {
	*flightsqlspec.Client
	tb      testing.TB
	address string
}

func start(tb testing.TB) fixture {
	w, err := warehouse.Open(warehouse.Config{Dir: tb.TempDir()})
	require.NoError(tb, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	server := NewServer(w, "test", nil)
	var serving errgroup.Group
	serving.Go(func() error { return server.Serve(listener) })
	tb.Cleanup(func() {
		serving.Go(w.Close)
		server.Close()
		require.NoError(tb, serving.Wait())
	})
	f := fixture{tb: tb, address: listener.Addr().String()}.connect()
	f.run("CREATE STREAM s (n BIGINT)")
	return f
}

func (f fixture) connect() fixture {
	var err error
	f.Client, err = flightsqlspec.NewClient(f.address, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(f.tb, err)
	f.tb.Cleanup(func() { f.Close() })
	return f
}

func oneTrip(sql string) *flight.Ticket {
	return &flight.Ticket{Ticket: fmt.Appendf(nil, `{"sql": %q}`, sql)}
}

func (f fixture) run(sql string) []string { return f.fetch(oneTrip(sql)) }

// fetch returns each row as its values joined by bars.
func (f fixture) fetch(ticket *flight.Ticket) (rows []string) {
	reader, err := f.DoGet(f.tb.Context(), ticket)
	require.NoError(f.tb, err)
	for reader.Next() {
		for row := range int(reader.RecordBatch().NumRows()) {
			var values []string
			for _, column := range reader.RecordBatch().Columns() {
				values = append(values, column.ValueStr(row))
			}
			rows = append(rows, strings.Join(values, "|"))
		}
	}
	require.NoError(f.tb, reader.Err())
	return rows
}

func (f fixture) fetchInfo(info *flight.FlightInfo, err error) []string {
	require.NoError(f.tb, err)
	require.Len(f.tb, info.Endpoint, 1)
	require.Empty(f.tb, info.Endpoint[0].Location)
	return f.fetch(info.Endpoint[0].Ticket)
}

func numbers(values ...int64) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	builder.Field(0).(*array.Int64Builder).AppendValues(values, nil)
	return builder.NewRecordBatch()
}

func (f fixture) openEndless(ctx context.Context) (*flight.Writer, flight.FlightService_DoPutClient, error) {
	stream, err := f.Client.Client.DoPut(ctx)
	writer := flight.NewRecordWriter(stream)
	writer.SetFlightDescriptor(&flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{"public", "s"}})
	return writer, stream, err
}

func TestTicketHoldsItsSnapshotForOneReaderOnAnyConnection(t *testing.T) {
	f := start(t)
	info, err := f.Execute(t.Context(), "SELECT count(*) FROM s")
	f.run("INSERT INTO s VALUES (1)")
	require.Equal(t, []string{"0"}, f.connect().fetchInfo(info, err))
	_, err = f.DoGet(t.Context(), info.Endpoint[0].Ticket)
	require.Equal(t, codes.NotFound, status.Code(err))
}

func TestEveryStatementRunsOnBothPaths(t *testing.T) {
	f := start(t)
	info, err := f.Execute(t.Context(), "INSERT INTO s VALUES (1), (2)")
	require.Empty(t, f.fetchInfo(info, err))
	require.Empty(t, f.fetchInfo(info, err), "fetching again repeats nothing")
	require.EqualValues(t, 2, info.TotalRecords)

	count, err := f.ExecuteUpdate(t.Context(), "SELECT * FROM s")
	require.NoError(t, err)
	require.Zero(t, count)
	_, err = f.ExecuteUpdate(t.Context(), "SELECT * FROM s EMIT CHANGES")
	require.ErrorContains(t, err, "EMIT CHANGES as an update is not supported")

	prepared, err := f.Prepare(t.Context(), "INSERT INTO s VALUES (3)")
	require.NoError(t, err)
	require.Nil(t, prepared.DatasetSchema())
	count, err = prepared.ExecuteUpdate(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 1, count)
	require.Equal(t, []string{"6"}, f.run("SELECT sum(n) FROM s"))
}

func TestIngestOfASchemaAloneCreatesTheTable(t *testing.T) {
	f := start(t)
	empty, err := array.NewRecordReader(numbers().Schema(), nil)
	require.NoError(t, err)
	_, err = f.ExecuteIngest(t.Context(), empty, &flightsqlspec.ExecuteIngestOpts{Table: "t", TableDefinitionOptions: &flightsqlspec.TableDefinitionOptions{
		IfNotExist: flightsqlspec.TableDefinitionOptionsTableNotExistOptionCreate, IfExists: flightsqlspec.TableDefinitionOptionsTableExistsOptionFail,
	}})
	require.NoError(t, err)
	require.Equal(t, []string{"0"}, f.run("SELECT count(n) FROM t"))
}

func TestHandleWorksOnAnotherConnection(t *testing.T) {
	f := start(t)
	prepared, err := f.Prepare(t.Context(), "SELECT ?::bigint + 1")
	require.NoError(t, err)
	other := f.connect()
	moved := flightsqlspec.NewPreparedStatement(other.Client, prepared.Handle())
	moved.SetParameters(numbers(1, 2, 3))
	require.Equal(t, []string{"2", "3", "4"}, other.fetchInfo(moved.Execute(t.Context())))
	require.NoError(t, moved.Close(t.Context()))
	require.NoError(t, flightsqlspec.NewPreparedStatement(f.Client, []byte("unknown")).Close(t.Context()))
}

func TestTablePatterns(t *testing.T) {
	f := start(t)
	f.run(`CREATE TABLE a1b (n INT); CREATE TABLE a_b (n INT); CREATE TABLE "a.b(" (n INT)`)
	for pattern, want := range map[string]string{"a_b": "a_b a1b", `a\_b`: "a_b", "%(": "a.b(", "a.b": "", `\`: ""} {
		var got []string
		for _, row := range f.fetchInfo(f.GetTables(t.Context(), &flightsqlspec.GetTablesOpts{
			TableNameFilterPattern: &pattern, TableTypes: []string{"base table"},
		})) {
			got = append(got, strings.Split(row, "|")[2])
		}
		require.Equal(t, want, strings.Join(got, " "), pattern)
	}
}

func TestSQLInfoHasEveryStandardKey(t *testing.T) {
	f := start(t)
	require.Equal(t, []string{`0|[0,"Freshet"]`}, f.fetchInfo(f.GetSqlInfo(t.Context(), []flightsqlspec.SqlInfo{0, 9999})))
	var dialect []flightsqlspec.SqlInfo
	for key := flightsqlspec.SqlInfo(500); key <= 576; key++ {
		dialect = append(dialect, key)
	}
	require.Len(t, f.fetchInfo(f.GetSqlInfo(t.Context(), dialect)), len(dialect))
}

func TestErrorsCarryTheirSQLState(t *testing.T) {
	var trailer metadata.MD
	_, err := start(t).Execute(t.Context(), "SELECT * FROM missing", grpc.Trailer(&trailer))
	require.Equal(t, codes.NotFound, status.Code(err))
	require.Equal(t, []string{string(sqlerr.UndefinedTable)}, trailer.Get(SQLStateTrailer))
}

func TestMalformedPuts(t *testing.T) {
	f := start(t)
	path := &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{"s"}}
	for message, first := range map[string]*flight.FlightData{
		"has no descriptor":           {},
		"ended before its schema":     {FlightDescriptor: path},
		"header of a message":         {FlightDescriptor: path, DataHeader: []byte("not a flatbuffer")},
		"neither [table] nor":         {FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorPATH}},
		"is not a Flight SQL command": {FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: []byte("s")}},
	} {
		stream, err := f.Client.Client.DoPut(t.Context())
		require.NoError(t, err)
		require.NoError(t, stream.Send(first))
		require.NoError(t, stream.CloseSend())
		_, err = stream.Recv()
		require.Equal(t, codes.InvalidArgument, status.Code(err), err)
		require.ErrorContains(t, err, message)
	}
}

func TestCommitsBeforeAFailureAreAcknowledged(t *testing.T) {
	f := start(t)
	writer, stream, err := f.openEndless(t.Context())
	require.NoError(t, err)
	for n := range int64(20) {
		require.NoError(t, writer.Write(numbers(n)))
	}
	require.NoError(t, writer.WriteWithAppMetadata(numbers(20), []byte("not JSON")))
	for range 20 {
		_, err := stream.Recv()
		require.NoError(t, err)
	}
	_, err = stream.Recv()
	require.ErrorContains(t, err, "does not name a batch")
	require.Equal(t, []string{"20"}, f.run("SELECT count(*) FROM s"))
}

// Copies of one producer race, as after a failover, and between them store each batch once.
func TestRacingProducers(t *testing.T) {
	const batches = 100
	f := start(t)
	var producers errgroup.Group
	for range 4 {
		producers.Go(func() error {
			writer, stream, err := f.openEndless(t.Context())
			for n := int64(0); n < batches && err == nil; n++ {
				err = writer.WriteWithAppMetadata(numbers(n), fmt.Appendf(nil, `{"producer": "p", "offset": %d}`, n))
			}
			for err = stream.CloseSend(); err == nil; {
				_, err = stream.Recv()
			}
			return err
		})
	}
	require.ErrorIs(t, producers.Wait(), io.EOF)
	require.Equal(t, []string{"100|100"}, f.run("SELECT count(*), count(DISTINCT n) FROM s"))
}

func TestAbandonedCallsLeaveNothingRunning(t *testing.T) {
	f := start(t)
	before := runtime.NumGoroutine()
	ctx, abandon := context.WithCancel(t.Context())
	defer abandon()
	for range 1000 {
		_, err := f.DoGet(ctx, oneTrip("SELECT n, count(*) FROM s GROUP BY n EMIT CHANGES"))
		require.NoError(t, err)
	}
	writer, stream, err := f.openEndless(ctx)
	require.NoError(t, err)
	require.NoError(t, writer.Write(numbers(1)))
	_, err = stream.Recv()
	require.NoError(t, err)
	abandon()
	// Eventually runs its condition on one more goroutine.
	require.Eventually(t, func() bool { return runtime.NumGoroutine() <= before+2 }, time.Minute, 10*time.Millisecond)
}

func BenchmarkOneTrip(b *testing.B) {
	f := start(b)
	for b.Loop() {
		f.run("SELECT max(n) FROM s")
	}
}

func BenchmarkEndlessPut(b *testing.B) {
	writer, stream, err := start(b).openEndless(b.Context())
	require.NoError(b, err)
	batch := numbers(make([]int64, 100_000)...)
	b.SetBytes(8 * batch.NumRows())
	for b.Loop() {
		require.NoError(b, writer.Write(batch))
		_, err := stream.Recv()
		require.NoError(b, err)
	}
}
