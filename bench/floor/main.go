// Command floor is a stock Flight SQL server that does no work: every prepared query gives the same
// row. It shows what a client and the transport cost by themselves. It prints its URL and serves
// until it is killed.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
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

func main() {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	builder.Field(0).AppendEmptyValue()
	server := flight.NewServerWithMiddleware(nil)
	server.RegisterFlightService(flightsql.NewFlightServer(&floor{row: builder.NewRecordBatch()}))
	if err := server.Init("127.0.0.1:0"); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("grpc://%s\n", server.Addr())
	log.Fatal(server.Serve())
}
