package flightsql

import (
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"

	"freshet/internal/arrowconv"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// delivery is a result and the form in which its client was promised it.
type delivery struct {
	result *warehouse.Result
	schema *arrow.Schema
	// fields are the result's own, or those to which it is cast in the time zone.
	fields       []types.Field
	zone         *time.Location
	dictionaries bool
}

// newDelivery takes the function that describes fields to this kind of client.
func newDelivery(session *warehouse.Session, result *warehouse.Result, describe func([]types.Field, *time.Location) *arrow.Schema) delivery {
	d := delivery{result: result, fields: sentFields(session, result.Fields), zone: session.Zone()}
	d.schema = describe(d.fields, d.zone)
	return d
}

// sendTo computes the result as the client reads it, and closes it.
func (d delivery) sendTo(stream grpc.ServerStream) error {
	defer d.result.Close()
	var encoder *arrowconv.Encoder
	encoder = arrowconv.NewEncoder(d.schema, recordWriter(stream, func() func() { return encoder.Lend() }).Write)
	encoder.Dictionaries = d.dictionaries
	if !d.result.Endless {
		if err := d.stream(stream.Context(), encoder.Add); err != nil {
			return err
		}
		return encoder.Flush()
	}
	encoder.SendFew = func(rows int, columns []arrowconv.Layout) error { return sendFramed(stream, rows, columns) }
	feed, err := openFeed(encoder)
	defer feed.close()
	if err != nil {
		return err
	}
	return d.stream(stream.Context(), feed.send)
}

func (d delivery) stream(ctx context.Context, emit func(*vector.Batch) error) error {
	if !slices.Equal(d.fields, d.result.Fields) {
		emit = castTo(d.fields, d.zone, emit)
	}
	interrupt := func(cause error) { endCall(ctx, cause) }
	return d.result.Stream(ctx, func(rows *vector.Batch) error {
		return warehouse.SendWhile(d.result.Running(), func() error { return emit(rows) }, interrupt)
	})
}

// recordWriter takes its schema from the first batch, and needs no closing after that. lend is outgoing's.
func recordWriter(stream grpc.ServerStream, lend func() func()) *ipc.Writer {
	return ipc.NewWriterWithPayloadWriter(payloadSender{stream, lend})
}

type payloadSender struct {
	stream grpc.ServerStream
	lend   func() func()
}

func (payloadSender) Start() error { return nil }
func (payloadSender) Close() error { return nil }

func (s payloadSender) WritePayload(payload ipc.Payload) error {
	return s.stream.SendMsg(&outgoing{payload, s.lend})
}
