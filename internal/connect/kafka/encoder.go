package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"freshet/internal/connect"
	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// encoder makes a sink's records. Those with equal keys go to one partition, and so keep their order.
type encoder struct {
	keyColumns []int
	key, value appendFunc
	// rowBytes is the size of a row in the last batch.
	rowBytes int
}

type appendFunc func(dst []byte, cols []*vector.Vector, row int) ([]byte, error)

func newEncoder(ctx context.Context, c cluster, sink *connect.Sink) (e *encoder, err error) {
	e = &encoder{keyColumns: sink.Table.Key}
	if e.value, err = appender(ctx, c, "-value", "Value", sink.Fields()); err != nil || len(e.keyColumns) == 0 {
		return e, err
	}
	e.key, err = appender(ctx, c, "-key", "Key", vector.Pick(nil, sink.Table.Fields, e.keyColumns))
	return e, err
}

// appender names an Avro schema's subject as Confluent's serializers do.
func appender(ctx context.Context, c cluster, subjectSuffix, recordName string, fields []types.Field) (appendFunc, error) {
	if c.format == formatAvro {
		records, err := c.registry.NewEncoder(ctx, c.topic+subjectSuffix, recordName, fields)
		if err != nil {
			return nil, err
		}
		return records.Append, nil
	}
	texts, err := message.NewEncoder(c.format, fields)
	return func(dst []byte, cols []*vector.Vector, row int) ([]byte, error) {
		return texts.Append(dst, cols, row), nil
	}, err
}

// encode returns new memory, which the client holds until the brokers have it.
func (e *encoder) encode(rows *vector.Batch) (_ []kgo.Record, err error) {
	records, keys, ops := make([]kgo.Record, rows.Len), vector.Pick(nil, rows.Cols, e.keyColumns), rows.Cols[len(rows.Cols)-2]
	buffer, size := make([]byte, 0, min((e.rowBytes+8)*rows.Len, 1<<20)), 0
	for row := range records {
		start := len(buffer)
		if e.key != nil {
			if buffer, err = e.key(buffer, keys, row); err != nil {
				return nil, err
			}
		}
		middle := len(buffer)
		if buffer, err = e.value(buffer, rows.Cols, row); err != nil {
			return nil, err
		}
		records[row].Value = buffer[middle:]
		// A result that is one row has no columns for a key, and its upserts share the empty one.
		if e.key != nil || string(ops.Bytes(row)) == "upsert" {
			records[row].Key = buffer[start:middle]
		}
		size += len(buffer) - start
	}
	e.rowBytes = size / rows.Len
	return records, nil
}
