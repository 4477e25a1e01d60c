package arrowconv

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/stretchr/testify/require"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// encode returns the stream and its schema, having checked each batch with arrow-go's validator.
func encode(t *testing.T, dictionaries bool, batches ...*vector.Batch) (w wire, schema *arrow.Schema) {
	var fields []types.Field
	for i, v := range batches[0].Cols {
		fields = append(fields, types.Field{Name: fmt.Sprint("c", i), Type: v.Type})
	}
	writer := flight.NewRecordWriter(&w)
	encoder := NewEncoder(Schema(fields, time.UTC), func(record arrow.RecordBatch) error {
		require.NoError(t, array.ValidateRecordFull(record))
		schema = record.Schema()
		return writer.Write(record)
	})
	encoder.Dictionaries = dictionaries
	for _, batch := range batches {
		require.NoError(t, encoder.Add(batch))
	}
	require.NoError(t, encoder.Flush())
	return w, schema
}

func requireRoundTrip(t *testing.T, w wire, batches ...*vector.Batch) {
	columns, err := w.read()
	require.NoError(t, err)
	for i, got := range columns {
		var want []string
		for _, batch := range batches {
			want = append(want, spell(batch.Cols[i])...)
		}
		require.True(t, strings.Join(want, "|") == strings.Join(got, "|"), "column %d differs", i)
	}
}

func batchOf(columns ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Len: columns[0].Len, Cols: columns}
}

func TestEncodeEveryTypeInEveryForm(t *testing.T) {
	flat, err := decode(recordOfEveryType(t))
	require.NoError(t, err)
	constant, coded, empty := &vector.Batch{Len: 9}, &vector.Batch{Len: 4}, &vector.Batch{}
	for _, v := range flat.Cols {
		constant.Cols = append(constant.Cols, new(v.Repeat(2, constant.Len)))
		coded.Cols = append(coded.Cols, &vector.Vector{Type: v.Type, Len: coded.Len, Dict: v.Clone(), Codes: []uint32{2, 1, 0, 2}})
		empty.Cols = append(empty.Cols, vector.New(v.Type))
	}
	w, _ := encode(t, false, flat, constant, coded)
	require.Len(t, w, 2, "small batches are joined")
	requireRoundTrip(t, w, flat, constant, coded)

	w, _ = encode(t, false, empty)
	require.Len(t, w, 2, "an empty result has a schema")
	requireRoundTrip(t, w, empty)
}

func TestMessagesStaySmall(t *testing.T) {
	long := vector.OfStrings(types.Text, strings.Repeat("x", 10_000)).Repeat(0, 1000)
	w, schema := encode(t, false, batchOf(&long))
	require.Equal(t, arrow.BinaryTypes.String, schema.Field(0).Type)
	for _, message := range w {
		require.Less(t, len(message.body), 2*MessageBytes)
	}
	requireRoundTrip(t, w, batchOf(&long))
}

func TestLargeResultsSendRepeatedTextAsDictionaries(t *testing.T) {
	const run = 100
	var batches []*vector.Batch
	for series := range 2000 {
		// The first column outgrows its dictionary several times.
		tags := vector.OfStrings(types.Text, fmt.Sprintf("%0200d", series), "")
		tags.AppendNulls(1)
		unique := vector.New(types.Text)
		for row := range run {
			unique.AppendBytes(fmt.Append(nil, series, row))
		}
		distinct := &vector.Vector{Type: types.Text, Len: run, Dict: unique, Codes: vector.Iota(nil, 0, run)}
		batches = append(batches, batchOf(new(tags.Repeat(0, run)), new(tags.Repeat(1+series%2, run)), distinct))
	}
	w, schema := encode(t, true, batches...)
	require.Equal(t, textDictionaryType, schema.Field(0).Type)
	require.Equal(t, textDictionaryType, schema.Field(1).Type)
	require.Equal(t, arrow.BinaryTypes.String, schema.Field(2).Type)
	requireRoundTrip(t, w, batches...)

	_, schema = encode(t, true, batches[0])
	require.Equal(t, arrow.BinaryTypes.String, schema.Field(0).Type, "a small result is plain")
}

func TestReplacedDictionaryDiffersOnlyByZeroBytes(t *testing.T) {
	value := strings.Repeat("x", MessageBytes/2)
	var batches []*vector.Batch
	for _, suffix := range []string{"", "\x00", "\x00\x00"} {
		batches = append(batches, batchOf(new(vector.OfStrings(types.Text, value+value+suffix).Repeat(0, 1))))
	}
	first := batchOf(new(vector.OfStrings(types.Text, value).Repeat(0, 2)))
	batches = append([]*vector.Batch{first}, batches...)
	w, schema := encode(t, true, batches...)
	require.Equal(t, textDictionaryType, schema.Field(0).Type)
	requireRoundTrip(t, w, batches...)
}

func TestIntervalBeyondArrow(t *testing.T) {
	encoder := NewEncoder(Schema([]types.Field{{Name: "age", Type: types.Interval}}, time.UTC), nil)
	require.NoError(t, encoder.Add(batchOf(vector.Of(types.Interval, types.IntervalValue{Micros: math.MaxInt64}))))
	require.ErrorContains(t, encoder.Flush(), `column "age" has an interval of more hours than Arrow can hold`)
}
