package flightsql

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"

	"freshet/internal/arrowconv"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// delivery is a result and the form in which its client was promised it.
type delivery struct {
	result       *warehouse.Result
	schema       *arrow.Schema
	dictionaries bool
}

// sendTo computes the result as the client reads it, and closes it.
func (d delivery) sendTo(stream grpc.ServerStream) error {
	defer d.result.Close()
	encoder := arrowconv.NewEncoder(d.schema, recordWriter(stream).Write)
	encoder.Dictionaries = d.dictionaries
	emit := encoder.Add
	if d.result.Endless {
		// A subscriber gets the schema before anything changes, and then each step at once.
		if err := encoder.Flush(); err != nil {
			return err
		}
		emit = func(rows *vector.Batch) error {
			if err := encoder.Add(rows); err != nil {
				return err
			}
			return encoder.Flush()
		}
	}
	if err := d.result.Stream(stream.Context(), emit); err != nil {
		return err
	}
	return encoder.Flush()
}

// recordWriter takes its schema from the first batch, and needs no closing after that.
func recordWriter(stream grpc.ServerStream) *ipc.Writer {
	return ipc.NewWriterWithPayloadWriter(payloadSender{stream})
}

type payloadSender struct{ stream grpc.ServerStream }

func (payloadSender) Start() error { return nil }
func (payloadSender) Close() error { return nil }

func (s payloadSender) WritePayload(payload ipc.Payload) error {
	return s.stream.SendMsg(&outgoing{payload})
}
