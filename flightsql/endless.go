package flightsql

import (
	"context"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// maxUnacknowledged is how many commits a stream may have ahead of its replies.
const maxUnacknowledged = 4096

// Acknowledgement is the reply, as JSON, to each batch of an endless DoPut once it is on disk.
type Acknowledgement struct {
	Cursor uint64 `json:"cursor"`
	// Duplicate says that the batch was dropped, because its producer had committed it before.
	Duplicate bool `json:"duplicate"`
}

// writeEndlessly commits batches on one goroutine while this one waits for the disk and replies,
// so that batches share syncs. Every commit before a failure is acknowledged before it is reported.
func writeEndlessly(path []string, u *upload, stream flight.FlightService_DoPutServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	writer, err := openWriter(ctx, path, u)
	if err != nil {
		return err
	}
	receipts := make(chan warehouse.Receipt, maxUnacknowledged)
	var failure error
	go func() {
		defer close(receipts)
		defer sqlerr.Recover(&failure)
		failure = u.readRows(func(rows *vector.Batch, appMetadata []byte) error {
			return commit(ctx, writer, rows, appMetadata, receipts)
		})
	}()
	for receipt := range receipts {
		if err := receipt.Wait(); err != nil {
			return err
		}
		reply, err := json.Marshal(Acknowledgement{Cursor: receipt.Cursor, Duplicate: receipt.Duplicate})
		if err != nil {
			return err
		}
		if err := stream.Send(&flight.PutResult{AppMetadata: reply}); err != nil {
			return err
		}
	}
	return failure
}

func openWriter(ctx context.Context, path []string, u *upload) (*warehouse.Writer, error) {
	if err := checkPath(path); err != nil {
		return nil, err
	}
	schema, table := "", path[len(path)-1]
	if len(path) == 2 {
		schema = path[0]
	}
	fields, err := u.readFields()
	if err != nil {
		return nil, err
	}
	return clientOf(ctx).session.OpenWriter(ctx, schema, table, fields)
}

func commit(ctx context.Context, writer *warehouse.Writer, rows *vector.Batch, appMetadata []byte, receipts chan<- warehouse.Receipt) error {
	mark, err := producerMark(appMetadata)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	receipt, err := writer.Write(ctx, rows, mark)
	if err != nil {
		return err
	}
	select {
	case receipts <- receipt:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// producerMark refuses metadata that it does not fully understand, since ignoring it would quietly
// turn exactly once into at least once.
func producerMark(appMetadata []byte) (*warehouse.ProducerMark, error) {
	if len(appMetadata) == 0 {
		return nil, nil
	}
	var mark struct {
		Producer    string `json:"producer"`
		Offset      *int64 `json:"offset"`
		FirstOffset *int64 `json:"first_offset"`
	}
	err := decodeJSON(appMetadata, &mark)
	switch {
	case err != nil:
	case mark.Producer == "" || mark.Offset == nil:
		err = badRequest("it needs a producer and an offset")
	case mark.FirstOffset != nil && *mark.FirstOffset > *mark.Offset:
		err = badRequest("first_offset is above offset")
	default:
		return &warehouse.ProducerMark{Producer: mark.Producer, Offset: *mark.Offset, FirstOffset: mark.FirstOffset}, nil
	}
	return nil, badRequest("the app_metadata %.100q does not name a batch: %w", appMetadata, err).
		WithHint(`write {"producer": "p0", "offset": 41}`)
}
