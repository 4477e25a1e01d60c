// Command floor is a stock Flight SQL server that does no work: every prepared query gives the same
// row, and every write is thrown away. It shows what a client and the transport cost by themselves.
// It prints its URL and serves until it is killed.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"runtime/debug"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

type floor struct {
	flightsql.BaseServer
	row arrow.RecordBatch
}

func (f *floor) CreatePreparedStatement(context.Context, flightsql.ActionCreatePreparedStatementRequest) (flightsql.ActionCreatePreparedStatementResult, error) {
	return flightsql.ActionCreatePreparedStatementResult{Handle: []byte("floor"), DatasetSchema: f.row.Schema()}, nil
}

func (*floor) ClosePreparedStatement(context.Context, flightsql.ActionClosePreparedStatementRequest) error {
	return nil
}

func (*floor) DoPutPreparedStatementQuery(_ context.Context, query flightsql.PreparedStatementQuery, values flight.MessageReader, _ flight.MetadataWriter) ([]byte, error) {
	for values.Next() {
		continue
	}
	return query.GetPreparedStatementHandle(), values.Err()
}

func (*floor) DoPutPreparedStatementUpdate(_ context.Context, _ flightsql.PreparedStatementUpdate, values flight.MessageReader) (int64, error) {
	for values.Next() {
		continue
	}
	return 1, values.Err()
}

func (f *floor) GetFlightInfoPreparedStatement(_ context.Context, _ flightsql.PreparedStatementQuery, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return &flight.FlightInfo{
		Schema:   flight.SerializeSchema(f.row.Schema(), memory.DefaultAllocator),
		Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: descriptor.Cmd}}},
	}, nil
}

func (f *floor) DoGetPreparedStatement(context.Context, flightsql.PreparedStatementQuery) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	chunks := make(chan flight.StreamChunk, 1)
	f.row.Retain()
	chunks <- flight.StreamChunk{Data: f.row}
	close(chunks)
	return f.row.Schema(), chunks, nil
}

// plain adds the two calls that are not Flight SQL's.
type plain struct {
	flight.FlightServer
	row, megabyte arrow.RecordBatch
}

// DoGet answers a ticket that is a number with that many megabytes, and then one row.
func (p *plain) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	megabytes, err := strconv.Atoi(string(ticket.Ticket))
	if err != nil {
		return p.FlightServer.DoGet(ticket, stream)
	}
	writer := flight.NewRecordWriter(stream, ipc.WithSchema(p.row.Schema()))
	for range megabytes {
		if err := writer.Write(p.megabyte); err != nil {
			return err
		}
	}
	return errors.Join(writer.Write(p.row), writer.Close())
}

// DoPut receives the messages that are sent to a path, and decodes none.
func (p *plain) DoPut(stream flight.FlightService_DoPutServer) error {
	first, err := stream.Recv()
	if err == nil && first.GetFlightDescriptor().GetType() != flight.DescriptorPATH {
		return p.FlightServer.DoPut(&replayed{stream, first})
	}
	for err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// replayed is a stream whose first message has been put back.
type replayed struct {
	flight.FlightService_DoPutServer
	first *flight.FlightData
}

func (r *replayed) Recv() (*flight.FlightData, error) {
	if first := r.first; first != nil {
		r.first = nil
		return first, nil
	}
	return r.FlightService_DoPutServer.Recv()
}

func zeros(rows int) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	builder.Field(0).AppendEmptyValues(rows)
	return builder.NewRecordBatch()
}

func main() {
	// It keeps next to nothing, and would otherwise collect after every few batches.
	debug.SetGCPercent(2000)
	row := zeros(1)
	server := flight.NewServerWithMiddleware(nil)
	server.RegisterFlightService(&plain{flightsql.NewFlightServer(&floor{row: row}), row, zeros(1 << 17)})
	if err := server.Init("127.0.0.1:0"); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("grpc://%s\n", server.Addr())
	log.Fatal(server.Serve())
}
