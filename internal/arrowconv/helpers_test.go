package arrowconv

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	textconvert "freshet/internal/convert"
	"freshet/internal/vector"
)

func arrayOf(t testing.TB, dataType arrow.DataType, values string) arrow.Array {
	t.Helper()
	parsed, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	require.NoError(t, err)
	return parsed
}

func recordOf(columns ...arrow.Array) arrow.RecordBatch {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: string(rune('a' + i)), Type: column.DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

func decode(record arrow.RecordBatch) (*vector.Batch, error) {
	decoder, err := NewDecoder(record.Schema())
	if err != nil {
		return nil, err
	}
	return decoder.Decode(record)
}

func spell(v *vector.Vector) []string {
	values := make([]string, v.Len)
	for row := range values {
		if values[row] = "NULL"; !v.IsNull(row) {
			values[row] = string(textconvert.AppendText(nil, v, row, nil))
		}
	}
	return values
}

// wire is the messages of an IPC stream.
type wire []struct{ header, body []byte }

func (w *wire) Send(data *flight.FlightData) error {
	*w = append(*w, struct{ header, body []byte }{bytes.Clone(data.DataHeader), bytes.Clone(data.DataBody)})
	return nil
}

func wireOf(t testing.TB, records []arrow.RecordBatch, options ...ipc.Option) (w wire) {
	writer := flight.NewRecordWriter(&w, options...)
	for _, record := range records {
		require.NoError(t, writer.Write(record))
	}
	return w
}

// source reuses one buffer for all bodies, as the door does.
func (w wire) source() MessageSource {
	var buffer []uint64
	return func() ([]byte, []byte, error) {
		if len(w) == 0 {
			return nil, nil, io.EOF
		}
		message := w[0]
		w, buffer = w[1:], vector.Sized(buffer, len(message.body)/8+1)
		body := vector.Cast[byte](buffer)
		return message.header, body[:copy(body, message.body)], nil
	}
}

// read spells every column of the stream.
func (w wire) read() (columns [][]string, err error) {
	reader, err := NewReader(w.source())
	if err != nil {
		return nil, err
	}
	decoder, err := NewDecoder(reader.Schema())
	if err != nil {
		return nil, err
	}
	columns = make([][]string, len(decoder.Fields()))
	for {
		record, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // The end of the stream must not be wrapped.
			return columns, nil
		} else if err != nil {
			return nil, err
		}
		rows, err := decoder.Decode(record)
		if err != nil {
			return nil, err
		}
		for i, v := range rows.Cols {
			columns[i] = append(columns[i], spell(v)...)
		}
	}
}
