package flightsql

import (
	"errors"
	"io"

	"google.golang.org/grpc"

	"freshet/internal/arrowconv"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// upload is the messages of one DoPut. It belongs to one goroutine at a time.
type upload struct {
	stream grpc.ServerStream
	// message is the last one received. The first is read for its descriptor, and may also hold
	// the schema.
	message incoming
	unread  bool

	reader  *arrowconv.Reader
	decoder *arrowconv.Decoder
}

func openUpload(stream grpc.ServerStream) (*upload, error) {
	u := &upload{stream: stream}
	if err := u.receive(); errors.Is(err, io.EOF) {
		// ADBC 1.13 does this for a source with no batches. Success would claim a table made or emptied.
		return nil, badRequest("the DoPut ended before it named a table or a command").
			WithHint("to ingest no rows, send one empty record batch")
	} else if err != nil {
		return nil, err
	}
	if u.message.FlightDescriptor == nil {
		return nil, badRequest("the first message of a DoPut has no descriptor")
	}
	u.unread = len(u.message.DataHeader) > 0
	return u, nil
}

func (u *upload) receive() error {
	if err := u.stream.RecvMsg(&u.message); err != nil {
		return err
	}
	if u.message.err != nil {
		return badRequest("a message is not FlightData: %s", u.message.err.Error())
	}
	return nil
}

func (u *upload) nextMessage() (header, body []byte, err error) {
	if !u.unread {
		if err := u.receive(); err != nil {
			return nil, nil, err
		}
	}
	u.unread = false
	if len(u.message.DataHeader) == 0 {
		return nil, nil, badRequest("a message of a DoPut has no Arrow data")
	}
	return u.message.DataHeader, u.message.DataBody, nil
}

// readFields reads the schema, and must come before readRows.
func (u *upload) readFields() (fields []types.Field, err error) {
	if u.reader, err = arrowconv.NewReader(u.nextMessage); errors.Is(err, io.EOF) {
		return nil, badRequest("the DoPut ended before its schema")
	} else if err != nil {
		return nil, err
	}
	if u.decoder, err = arrowconv.NewDecoder(u.reader.Schema()); err != nil {
		return nil, err
	}
	return u.decoder.Fields(), nil
}

// readRows hands over each batch, valid during the call, with its app_metadata. It returns nil only
// when the client has ended the stream in good order.
func (u *upload) readRows(each func(rows *vector.Batch, appMetadata []byte) error) error {
	defer u.message.release()
	for {
		record, err := u.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		rows, err := u.decoder.Decode(record)
		if err != nil {
			return err
		}
		if err := each(rows, u.message.AppMetadata); err != nil {
			return err
		}
	}
}

// parameters copies all the rows of values into one batch, which is nil if there are no columns.
func (u *upload) parameters() (*vector.Batch, error) {
	defer u.message.release()
	return arrowconv.ReadParameters(u.nextMessage)
}
