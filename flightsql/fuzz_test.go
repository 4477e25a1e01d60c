package flightsql

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"freshet/proto/ticketpb"
)

// FuzzTicket sends the same bytes as a ticket and as a command. The server must not blame itself.
func FuzzTicket(f *testing.F) {
	f.Add([]byte(`{"sql": "SELECT n + ?, ?::jsonb, ?::int[], ?::numeric, ? FROM s", "params": [1, {"a": [true]}, [1, null, "2"], 1e-2, null]}`))
	f.Add([]byte(` {"sql": "SELECT 1; SELECT '\u00e9'"}`))
	handle, err := proto.Marshal(&ticketpb.Handle{Id: 1, Source: &ticketpb.Handle_Sql{Sql: "SELECT n FROM s"}})
	require.NoError(f, err)
	for _, message := range []proto.Message{
		&ticketpb.Result{Id: "unknown"}, &ticketpb.Result{},
		&pb.CommandStatementQuery{Query: "SELECT 1"},
		&pb.CommandPreparedStatementQuery{PreparedStatementHandle: handle},
		&pb.CommandStatementSubstraitPlan{},
		&pb.CommandGetTables{TableNameFilterPattern: new(`s\_%`), TableTypes: []string{"TABLE"}, IncludeSchema: true},
		&pb.CommandGetDbSchemas{Catalog: new("freshet"), DbSchemaFilterPattern: new("p_b%")},
		&pb.CommandGetPrimaryKeys{Table: "s"},
		&pb.CommandGetSqlInfo{Info: []uint32{0, 8, 500}},
		&pb.CommandGetXdbcTypeInfo{DataType: new(int32(4))},
	} {
		packed, err := pack(message)
		require.NoError(f, err)
		f.Add(packed)
	}
	client := start(f).Client.Client
	f.Fuzz(func(t *testing.T, sent []byte) {
		// The SQL may have become endless.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		stream, streamErr := client.DoGet(ctx, &flight.Ticket{Ticket: sent})
		for streamErr == nil {
			_, streamErr = stream.Recv()
		}
		_, commandErr := client.GetFlightInfo(ctx, &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: sent})
		for _, err := range []error{streamErr, commandErr} {
			if err != io.EOF { //nolint:errorlint // gRPC returns it bare.
				require.NotContains(t, []codes.Code{codes.Internal, codes.Unknown, codes.Unavailable}, status.Code(err), err)
			}
		}
	})
}
