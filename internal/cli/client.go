package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	flightsqlspec "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"freshet/flightsql"
	"freshet/internal/arrowconv"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// client is one connection to a server, and so one session.
type client struct{ *flightsqlspec.Client }

func serverFlag(flags *pflag.FlagSet) *string {
	return flags.String("server", "grpc://"+defaultFlightAddress, "the server's Flight SQL `URL`")
}

// connect returns once the server has answered.
func connect(ctx context.Context, server string) (client, error) {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Scheme != "grpc" && parsed.Scheme != "grpc+tcp" || parsed.Port() == "" {
		return client{}, errors.New("--server must have the form grpc://HOST:PORT")
	}
	connection, err := flightsqlspec.NewClientCtx(ctx, parsed.Host, nil, nil,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(arrowconv.MaxBatchBytes)),
		// A connection that idled out would come back with a new session.
		grpc.WithIdleTimeout(0))
	if err != nil {
		return client{}, err
	}
	if _, err = connection.GetCatalogs(ctx); status.Code(err) == codes.Unavailable {
		err = fmt.Errorf("no server answers at grpc://%s; start one with `freshet serve`", parsed.Host)
	}
	if err != nil {
		connection.Close()
	}
	return client{connection}, err
}

// resultRows is a running statement.
type resultRows struct {
	fields []types.Field
	// zone is the session's, if a column depends on it.
	zone *time.Location
	// affected counts the rows written by a statement that has no fields.
	affected int64

	reader  *flight.Reader
	decoder *arrowconv.Decoder
}

// query runs SQL by the one-trip DoGet. Ending ctx stops it.
func (c client) query(ctx context.Context, sql string) (*resultRows, error) {
	ticket, err := json.Marshal(flightsql.Query{SQL: sql})
	if err != nil {
		return nil, err
	}
	rows := &resultRows{zone: time.UTC}
	if rows.reader, err = c.DoGet(ctx, &flight.Ticket{Ticket: ticket}); err != nil {
		return nil, err
	}
	schema := rows.reader.Schema()
	if rows.decoder, err = arrowconv.NewDecoder(schema); err != nil {
		return nil, err
	}
	rows.fields = rows.decoder.Fields()
	if affected, ok := schema.Metadata().GetValue(flightsql.AffectedMetadata); ok {
		rows.affected, err = strconv.ParseInt(affected, 10, 64)
	}
	for _, field := range schema.Fields() {
		if timestamp, ok := field.Type.(*arrow.TimestampType); ok && timestamp.TimeZone != "" {
			rows.zone, err = timestamp.GetZone()
		}
	}
	return rows, err
}

// each hands over the batches, each valid during the call.
func (r *resultRows) each(use func(*vector.Batch) error) error {
	for r.reader.Next() {
		batch, err := r.decoder.Decode(r.reader.RecordBatch())
		if err != nil {
			return err
		}
		if err := use(batch); err != nil {
			return err
		}
	}
	return r.reader.Err()
}

// put is the sending side of a DoPut.
type put struct {
	*arrowconv.Encoder
	stream flight.FlightService_DoPutClient
}

// startPut opens a DoPut. Ending ctx before finish abandons it.
func (c client) startPut(ctx context.Context, descriptor *flight.FlightDescriptor, fields []types.Field) (*put, error) {
	stream, err := c.Client.Client.DoPut(ctx)
	if err != nil {
		return nil, err
	}
	p, writer := &put{stream: stream}, flight.NewRecordWriter(stream)
	writer.SetFlightDescriptor(descriptor)
	p.Encoder = arrowconv.NewEncoder(arrowconv.Schema(fields, time.UTC), func(record arrow.RecordBatch) error {
		err := writer.Write(record)
		if errors.Is(err, io.EOF) {
			// The server has ended the call, and only receiving tells why.
			_, err = p.lastReply()
		}
		return err
	})
	return p, nil
}

// finish ends the stream and returns the server's last reply.
func (p *put) finish() ([]byte, error) {
	if err := p.Flush(); err != nil {
		return nil, err
	}
	if err := p.stream.CloseSend(); err != nil {
		return nil, err
	}
	return p.lastReply()
}

func (p *put) lastReply() (last []byte, err error) {
	for {
		reply, err := p.stream.Recv()
		if errors.Is(err, io.EOF) {
			return last, nil
		} else if err != nil {
			return nil, err
		}
		last = reply.AppMetadata
	}
}
