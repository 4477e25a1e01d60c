package parquetscan

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/lakehouse/filestore"
	"freshet/proto/catalogpb"
)

// oneFile is a remote store of one file, which counts what is asked of it.
type oneFile struct {
	filestore.Reader
	data         []byte
	calls, bytes atomic.Int64
}

func (f *oneFile) Open(context.Context, string) (filestore.File, error) { return f, nil }
func (f *oneFile) Remote() bool                                         { return true }
func (f *oneFile) Close() error                                         { return nil }

func (f *oneFile) ReadAt(p []byte, offset int64) (int, error) {
	f.calls.Add(1)
	f.bytes.Add(int64(len(p)))
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

// sample is a column as arrow-go stores it, the type to read it as, and each row's value in JSON
// and as Freshet prints it.
type sample struct {
	stored arrow.DataType
	as     types.Type
	value  func(row int) (json, printed string)
}

func both(format string, args ...any) (string, string) {
	return fmt.Sprintf(format, args...), fmt.Sprintf(format, args...)
}

func quoted(format string, args ...any) (string, string) {
	return strconv.Quote(fmt.Sprintf(format, args...)), fmt.Sprintf(format, args...)
}

// The first is never NULL, and each other is in every seventh row.
var samples = []sample{
	{arrow.PrimitiveTypes.Int32, types.Int64, func(n int) (string, string) { return both("%d", n) }},
	{arrow.FixedWidthTypes.Boolean, types.Bool, func(n int) (string, string) { return fmt.Sprint(n%3 == 0), "tff"[n%3:][:1] }},
	{arrow.PrimitiveTypes.Float32, types.Float64, func(n int) (string, string) { return both("%d.5", n%50) }},
	{arrow.BinaryTypes.String, types.Text, func(n int) (string, string) { return quoted("é%d", n) }},
	{&arrow.Decimal128Type{Precision: 9, Scale: 2}, types.Decimal(30, 2), func(n int) (string, string) { return quoted("-%d.25", n) }},
	{&arrow.Decimal128Type{Precision: 12, Scale: 1}, types.Decimal(12, 1), func(n int) (string, string) { return quoted("-%d.5", n) }},
	{&arrow.TimestampType{Unit: arrow.Millisecond}, types.Timestamp, func(n int) (string, string) { return quoted("1969-12-31 23:59:%02d.001", n%60) }},
	{arrow.FixedWidthTypes.Time64us, types.Time, func(n int) (string, string) { return quoted("01:02:%02d", n%60) }},
	{arrow.ListOfField(arrow.Field{Name: "element", Type: arrow.PrimitiveTypes.Int64, Nullable: true}), types.ArrayOf(types.Int64), func(n int) (string, string) {
		elements := strings.Join([]string{strconv.Itoa(n), "null", "3"}[:n%4], ",")
		return "[" + elements + "]", "{" + strings.ToUpper(elements) + "}"
	}},
}

// written returns a file by another writer than the lake's, and its rows as text.
func written(t *testing.T, rows int, options ...parquet.WriterProperty) (*oneFile, []string) {
	fields, columns, want := make([]arrow.Field, len(samples)), make([]arrow.Array, len(samples)), make([]string, rows)
	for i, s := range samples {
		values := make([]string, rows)
		for row := range values {
			json, printed := s.value(row)
			if i > 0 && (row+i)%7 == 0 {
				json, printed = "null", "NULL"
			}
			values[row], want[row] = json, want[row]+printed+" "
		}
		var err error
		columns[i], _, err = array.FromJSON(arrowmemory.DefaultAllocator, s.stored, strings.NewReader("["+strings.Join(values, ",")+"]"))
		require.NoError(t, err)
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: s.stored, Nullable: i > 0, Metadata: arrow.MetadataFrom(map[string]string{"PARQUET:field_id": fmt.Sprint(i + 1)})}
	}
	schema, out := arrow.NewSchema(fields, nil), new(bytes.Buffer)
	options = append(options, parquet.WithDataPageSize(512), parquet.WithBatchSize(100))
	table := array.NewTableFromRecords(schema, []arrow.RecordBatch{array.NewRecordBatch(schema, columns, int64(rows))})
	require.NoError(t, pqarrow.WriteTable(table, struct{ io.Writer }{out}, int64(rows/3+1), parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps()))
	return &oneFile{data: out.Bytes()}, want
}

func readAll(t *testing.T, cache *Cache, store *oneFile, deleted []int64, filters ...scan.Filter) (rows []string, err error) {
	fields, request := map[uint32]Field{}, scan.Request{Filters: filters}
	for i, s := range samples {
		fields[uint32(i+1)], request.Columns = Field{ID: i + 1, Type: s.as}, append(request.Columns, uint32(i+1))
	}
	input := Input{File: cache.File("sample.parquet", int64(len(store.data)), store), Deleted: func() ([]int64, error) { return deleted, nil }}
	s, err := Scan(t.Context(), []Input{input}, fields, request)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return rowsOf(s)
}

func rowsOf(s scan.Scan) (rows []string, err error) {
	err = scan.Each(s, func(batch *scan.Batch) error {
		rows = append(rows, printed(batch)...)
		return nil
	})
	return rows, err
}

func printed(batch *scan.Batch) (rows []string) {
	for row := range batch.Len {
		var line []byte
		for _, col := range batch.Cols {
			if col.IsNull(row) {
				line = append(line, "NULL "...)
			} else {
				line = append(convert.AppendText(line, col, row, nil), ' ')
			}
		}
		rows = append(rows, string(line))
	}
	return rows
}

func newCache() *Cache { return NewCache(memory.NewBudget(1 << 30)) }

func TestFilesOfEveryMake(t *testing.T) {
	indexed, plain := parquet.WithPageIndexEnabled(true), parquet.WithDictionaryDefault(false)
	for name, options := range map[string][]parquet.WriterProperty{
		"no page index":          {parquet.WithCompression(compress.Codecs.Snappy)},
		"dictionary, then plain": {indexed, parquet.WithDictionaryPageSizeLimit(1000), parquet.WithCompression(compress.Codecs.Gzip)},
		"integer decimals":       {indexed, plain, parquet.WithStoreDecimalAsInteger(true)},
		"version 2":              {indexed, parquet.WithDataPageVersion(parquet.DataPageV2), parquet.WithCompression(compress.Codecs.Zstd)},
		"deltas": {
			indexed, plain, parquet.WithEncodingFor("c0", parquet.Encodings.DeltaBinaryPacked), parquet.WithEncodingFor("c1", parquet.Encodings.RLE),
			parquet.WithEncodingFor("c2", parquet.Encodings.ByteStreamSplit), parquet.WithEncodingFor("c3", parquet.Encodings.DeltaByteArray),
		},
	} {
		t.Run(name, func(t *testing.T) {
			store, want := written(t, 5000, options...)
			got, err := readAll(t, newCache(), store, nil)
			require.NoError(t, err)
			require.Equal(t, want, got)

			got, err = readAll(t, newCache(), store, []int64{0, 1700, 1702},
				scan.Where(1, compare.GreaterEqual, vector.Of(types.Int64, int64(1600))), scan.Where(4, compare.Less, vector.OfStrings(types.Text, "é1705")))
			require.NoError(t, err)
			require.Equal(t, slices.DeleteFunc(slices.Concat(want[1600:1700], want[1701:1702], want[1703:1705]), func(row string) bool { return !strings.Contains(row, "é") }), got)
		})
	}
}

func TestALookupFetchesLittleAndAScanAsksSeldom(t *testing.T) {
	const rows = 60000
	store, want := written(t, rows, parquet.WithPageIndexEnabled(true), parquet.WithDictionaryDefault(false))
	got, err := readAll(t, newCache(), store, nil, scan.Where(1, compare.Equal, vector.Of(types.Int64, int64(31000))))
	require.NoError(t, err)
	require.Equal(t, want[31000:31001], got)
	require.Less(t, store.bytes.Load(), int64(len(store.data)/20))

	budget := memory.NewBudget(8 << 20)
	cache := NewCache(budget)
	store.calls.Store(0)
	got, err = readAll(t, cache, store, nil)
	require.NoError(t, err)
	require.Len(t, got, rows)
	require.Less(t, store.calls.Load(), int64(10*len(samples)*3))
	require.LessOrEqual(t, budget.Used(), budget.Limit()/budgetShare)
	cache.Close()
	require.Zero(t, budget.Used())
}

func TestMissingFieldsAndWrongTypes(t *testing.T) {
	store, _ := written(t, 2)
	input := Input{File: newCache().File("sample.parquet", int64(len(store.data)), store), FirstSeq: 10}
	read := func(field Field) (rows []string, err error) {
		s, err := Scan(t.Context(), []Input{input}, map[uint32]Field{1: field}, scan.Request{Columns: []uint32{1, catalogpb.SeqColumn}})
		require.NoError(t, err)
		return rowsOf(s)
	}
	input.Fills = map[uint32]*vector.Vector{1: vector.Of(types.Float64, math.Inf(1))}
	rows, err := read(Field{ID: 99, Type: types.Float64})
	require.NoError(t, err)
	require.Equal(t, []string{"Infinity 10 ", "Infinity 11 "}, rows)
	for _, field := range []Field{{ID: 1, Type: types.Text}, {ID: 5, Type: types.Decimal(9, 3)}, {ID: 9, Type: types.Int64}} {
		_, err = read(field)
		require.Equal(t, sqlerr.DatatypeMismatch, sqlerr.CodeOf(err), err)
		require.ErrorContains(t, err, "sample.parquet")
	}
}
