package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	flightsqlspec "github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"freshet/flightsql"
	"freshet/internal/arrowconv"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// client is one connection to a server, and so one session.
type client struct{ *flightsqlspec.Client }

// resultRows is a running statement.
type resultRows struct {
	fields []types.Field
	// zone is the session's, if a column depends on it.
	zone *time.Location
	// affected counts the rows written by a statement that has no fields.
	affected int64
	// count is the rows handed over so far.
	count int64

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
	rows.fields = slices.Clone(rows.decoder.Fields())
	if affected, ok := schema.Metadata().GetValue(flightsql.AffectedMetadata); ok {
		rows.affected, err = strconv.ParseInt(affected, 10, 64)
	}
	for i, field := range schema.Fields() {
		_, rows.fields[i].Key = field.Metadata.GetValue(arrowconv.KeyMetadata)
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
		r.count += int64(batch.Len)
	}
	return r.reader.Err()
}

// cells returns the whole of a small result.
func (c client) cells(ctx context.Context, sql string) (all [][]cell, err error) {
	rows, err := c.query(ctx, sql)
	if err != nil {
		return nil, err
	}
	err = rows.each(func(batch *vector.Batch) error {
		all = append(all, cellsOf(batch, rows.zone)...)
		return nil
	})
	return all, err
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
