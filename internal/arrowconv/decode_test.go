package arrowconv

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

func dictionaryOf(index arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: index, ValueType: arrow.BinaryTypes.String}
}

// everyType has two values of each Arrow type. Tests put a NULL between them.
var everyType = []struct {
	arrow       arrow.DataType
	first, last string
	sql         string
	spelt       [2]string
}{
	{arrow.Null, `null`, `null`, "unknown", [2]string{"NULL", "NULL"}},
	{arrow.FixedWidthTypes.Boolean, `true`, `false`, "boolean", [2]string{"t", "f"}},
	{arrow.PrimitiveTypes.Int8, `-128`, `127`, "smallint", [2]string{"-128", "127"}},
	{arrow.PrimitiveTypes.Uint8, `0`, `255`, "smallint", [2]string{"0", "255"}},
	{arrow.PrimitiveTypes.Int16, `-1`, `2`, "smallint", [2]string{"-1", "2"}},
	{arrow.PrimitiveTypes.Uint16, `0`, `65535`, "integer", [2]string{"0", "65535"}},
	{arrow.PrimitiveTypes.Int32, `-1`, `2`, "integer", [2]string{"-1", "2"}},
	{arrow.PrimitiveTypes.Uint32, `0`, `4294967295`, "bigint", [2]string{"0", "4294967295"}},
	{arrow.PrimitiveTypes.Int64, `-1`, `2`, "bigint", [2]string{"-1", "2"}},
	{arrow.PrimitiveTypes.Uint64, `0`, `18446744073709551615`, "numeric(20,0)", [2]string{"0", "18446744073709551615"}},
	{arrow.FixedWidthTypes.Float16, `1.5`, `-2`, "real", [2]string{"1.5", "-2"}},
	{arrow.PrimitiveTypes.Float32, `1.5`, `-2`, "real", [2]string{"1.5", "-2"}},
	{arrow.PrimitiveTypes.Float64, `0.1`, `-2`, "double precision", [2]string{"0.1", "-2"}},
	{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `"1.50"`, `"-999.99"`, "numeric(5,2)", [2]string{"1.50", "-999.99"}},
	{&arrow.Decimal64Type{Precision: 12, Scale: 2}, `"1.50"`, `"-9.99"`, "numeric(12,2)", [2]string{"1.50", "-9.99"}},
	{&arrow.Decimal128Type{Precision: 10, Scale: 2}, `"1.50"`, `"-9.99"`, "numeric(10,2)", [2]string{"1.50", "-9.99"}},
	{&arrow.Decimal128Type{Precision: 38, Scale: 1}, `"1.5"`, `"-12345678901234567890123.4"`, "numeric(38,1)", [2]string{"1.5", "-12345678901234567890123.4"}},
	{&arrow.Decimal256Type{Precision: 30, Scale: 1}, `"1.5"`, `"-9.9"`, "numeric(30,1)", [2]string{"1.5", "-9.9"}},
	{arrow.BinaryTypes.String, `"é"`, `""`, "text", [2]string{"é", ""}},
	{arrow.BinaryTypes.LargeString, `"a"`, `"bc"`, "text", [2]string{"a", "bc"}},
	{arrow.BinaryTypes.StringView, `"a"`, `"longer than twelve bytes"`, "text", [2]string{"a", "longer than twelve bytes"}},
	{arrow.BinaryTypes.Binary, `"/w=="`, `""`, "bytea", [2]string{`\xff`, `\x`}},
	{&arrow.FixedSizeBinaryType{ByteWidth: 1}, `"/w=="`, `"AA=="`, "bytea", [2]string{`\xff`, `\x00`}},
	{arrow.FixedWidthTypes.Date32, `"1969-12-31"`, `"2024-02-29"`, "date", [2]string{"1969-12-31", "2024-02-29"}},
	{arrow.FixedWidthTypes.Date64, `"1969-12-31"`, `"2024-02-29"`, "date", [2]string{"1969-12-31", "2024-02-29"}},
	{&arrow.TimestampType{Unit: arrow.Second}, `-1`, `1`, "timestamp", [2]string{"1969-12-31 23:59:59", "1970-01-01 00:00:01"}},
	{arrow.FixedWidthTypes.Timestamp_ms, `0`, `1`, "timestamptz", [2]string{"1970-01-01 00:00:00+00", "1970-01-01 00:00:00.001+00"}},
	{&arrow.TimestampType{Unit: arrow.Microsecond}, `0`, `1`, "timestamp", [2]string{"1970-01-01 00:00:00", "1970-01-01 00:00:00.000001"}},
	{&arrow.TimestampType{Unit: arrow.Nanosecond}, `0`, `1`, "timestamp(9)", [2]string{"1970-01-01 00:00:00", "1970-01-01 00:00:00.000000001"}},
	{arrow.FixedWidthTypes.Duration_ns, `1000`, `60000000000`, "interval", [2]string{"00:00:00.000001", "00:01:00"}},
	{arrow.FixedWidthTypes.MonthDayNanoInterval, `{"months": 1, "days": 2, "nanoseconds": 3000}`, `{}`, "interval", [2]string{"1 mon 2 days 00:00:00.000003", "00:00:00"}},
	{arrow.FixedWidthTypes.DayTimeInterval, `{"days": 2, "milliseconds": 3}`, `{}`, "interval", [2]string{"2 days 00:00:00.003", "00:00:00"}},
	{arrow.FixedWidthTypes.Time32ms, `0`, `1500`, "time", [2]string{"00:00:00", "00:00:01.5"}},
	{arrow.FixedWidthTypes.Time64ns, `0`, `1000`, "time", [2]string{"00:00:00", "00:00:00.000001"}},
	{JSONType, `"[1]"`, `"null"`, "json", [2]string{"[1]", "null"}},
	{arrow.ListOf(arrow.PrimitiveTypes.Int8), `[1, null]`, `[]`, "smallint[]", [2]string{"{1,NULL}", "{}"}},
	{arrow.LargeListOf(arrow.BinaryTypes.String), `[""]`, `["a", "b"]`, "text[]", [2]string{`{""}`, "{a,b}"}},
	{arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32), `[1, 2]`, `[3, 4]`, "real[]", [2]string{"{1,2}", "{3,4}"}},
	{dictionaryOf(arrow.PrimitiveTypes.Int8), `"x"`, `"y"`, "text", [2]string{"x", "y"}},
	{dictionaryOf(arrow.PrimitiveTypes.Int32), `"x"`, `"y"`, "text", [2]string{"x", "y"}},
	{dictionaryOf(arrow.PrimitiveTypes.Uint64), `"x"`, `"y"`, "text", [2]string{"x", "y"}},
}

func recordOfEveryType(t testing.TB) arrow.RecordBatch {
	var columns []arrow.Array
	for _, c := range everyType {
		columns = append(columns, arrayOf(t, c.arrow, fmt.Sprintf("[%s, null, %s]", c.first, c.last)))
	}
	return recordOf(columns...)
}

func TestDecodeEveryType(t *testing.T) {
	record := recordOfEveryType(t)
	for _, bounds := range [][2]int64{{0, 3}, {1, 3}, {2, 3}, {0, 0}} {
		rows, err := decode(record.NewSlice(bounds[0], bounds[1]))
		require.NoError(t, err)
		for i, c := range everyType {
			require.Equal(t, c.sql, rows.Cols[i].Type.String(), c.arrow)
			require.Equal(t, []string{c.spelt[0], "NULL", c.spelt[1]}[bounds[0]:bounds[1]], spell(rows.Cols[i]), c.arrow)
		}
	}
}

func TestDictionariesOutliveTheirMessages(t *testing.T) {
	tags := dictionaryOf(arrow.PrimitiveTypes.Int32)
	var records []arrow.RecordBatch
	for _, values := range []string{`["a", "b"]`, `["a", "b", "a"]`, `["a", "b", "c"]`, `[null]`, `["z", null]`} {
		records = append(records, recordOf(arrayOf(t, tags, values)))
	}
	for _, option := range []ipc.Option{ipc.WithDictionaryDeltas(false), ipc.WithDictionaryDeltas(true), ipc.WithZstd(), ipc.WithLZ4()} {
		columns, err := wireOf(t, records, option).read()
		require.NoError(t, err)
		require.Equal(t, []string{"a", "b", "a", "b", "a", "a", "b", "c", "NULL", "z", "NULL"}, columns[0])
	}
}

func rawArray(dataType arrow.DataType, rows int, buffers ...*memory.Buffer) arrow.Array {
	return array.MakeFromData(array.NewData(dataType, rows, append([]*memory.Buffer{nil}, buffers...), nil, 0, 0))
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	text := func(bytes string, offsets ...int32) arrow.Array {
		return rawArray(arrow.BinaryTypes.String, len(offsets)-1, bufferOver(offsets), bufferOver([]byte(bytes)))
	}
	codes := func(values string) arrow.Array {
		return array.NewDictionaryArray(dictionaryOf(arrow.PrimitiveTypes.Int32), arrayOf(t, arrow.PrimitiveTypes.Int32, values), text("ab", 0, 1, 2))
	}
	lists := func(offsets ...int32) arrow.Array {
		elements := []arrow.ArrayData{text("ab", 0, 1, 2).Data()}
		return array.MakeFromData(array.NewData(arrow.ListOf(arrow.BinaryTypes.String), len(offsets)-1, []*memory.Buffer{nil, bufferOver(offsets)}, elements, 0, 0))
	}
	nested := func(dataType arrow.DataType, rows int, buffers []*memory.Buffer, children ...arrow.Array) arrow.Array {
		var parts []arrow.ArrayData
		for _, child := range children {
			parts = append(parts, child.Data())
		}
		return array.MakeFromData(array.NewData(dataType, rows, buffers, parts, 0, 0))
	}
	runs := arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String)
	for _, c := range []struct {
		message string
		column  arrow.Array
	}{
		{`column "a": malformed Arrow data: its offsets do not ascend`, text("abc", 0, 2, 1, 3)},
		{`its offsets do not ascend`, text("abc", 0, 2e9, -2e9, 1, 3)},
		{`column "a": row 2: "\xff" is not valid UTF-8`, text("a\xff", 0, 1, 2)},
		{`row 1: "\xc3" is not valid UTF-8`, text("é", 0, 1, 2)},
		{`row 2 has the code 2 in a dictionary of 2 values`, codes(`[0, 2]`)},
		{`row 1 has the code -1`, codes(`[-1]`)},
		{`does not fit numeric(3,0)`, rawArray(&arrow.Decimal128Type{Precision: 3}, 1, bufferOver([]types.Int128{{Lo: 1000}}))},
		{`does not fit numeric(3,0)`, rawArray(&arrow.Decimal128Type{Precision: 3}, 1, bufferOver([]types.Int128{{Hi: 1}}))},
		{`row 1: the duration[ns] value 1 does not fit interval`, arrayOf(t, arrow.FixedWidthTypes.Duration_ns, `[1]`)},
		{`does not fit timestamptz`, arrayOf(t, arrow.FixedWidthTypes.Timestamp_s, `[9300000000000]`)},
		{`does not fit date`, arrayOf(t, arrow.FixedWidthTypes.Date64, `[1]`)},
		{`is over the limit`, array.NewNull(MaxBatchRows + 1)},
		{`does not fit time`, rawArray(arrow.FixedWidthTypes.Time32s, 1, bufferOver([]int32{86401}))},
		{`its offsets do not ascend within its 2 elements`, lists(0, 2, 1, 2)},
		{`its offsets do not ascend within its 2 elements`, lists(0, 3, 2)},
		{`the Arrow type struct<d: decimal256(50, 0)`, arrayOf(t, arrow.StructOf(arrow.Field{Name: "d", Type: &arrow.Decimal256Type{Precision: 50}}), `[]`)},
		{`its offsets do not ascend within its 2 elements`, nested(arrow.ListViewOf(arrow.BinaryTypes.String), 1, []*memory.Buffer{nil, bufferOver([]int32{1}), bufferOver([]int32{2})}, text("ab", 0, 1, 2))},
		{`its offsets do not ascend`, nested(arrow.StructOf(arrow.Field{Name: "s", Type: arrow.BinaryTypes.String}), 2, []*memory.Buffer{nil}, text("ab", 0, 3, 2))},
		{`its runs do not ascend`, nested(runs, 3, []*memory.Buffer{nil}, arrayOf(t, arrow.PrimitiveTypes.Int32, `[2, 2]`), text("ab", 0, 1, 2))},
		{`its runs do not ascend`, nested(runs, 3, []*memory.Buffer{nil}, arrayOf(t, arrow.PrimitiveTypes.Int32, `[1, 2]`), text("ab", 0, 1, 2))},
	} {
		_, err := decode(recordOf(c.column))
		require.ErrorContains(t, err, c.message)
	}
}

func TestDecompressionIsBounded(t *testing.T) {
	stream := wireOf(t, []arrow.RecordBatch{recordOf(arrayOf(t, arrow.PrimitiveTypes.Int64, `[1, 2]`))}, ipc.WithZstd())
	binary.LittleEndian.PutUint64(stream[1].body, 1<<40)
	_, err := stream.read()
	require.Equal(t, sqlerr.LimitExceeded, sqlerr.CodeOf(err), err)
}

func TestViewColumnsNeedTheirBufferCounts(t *testing.T) {
	views := arrayOf(t, arrow.BinaryTypes.StringView, `["a"]`)
	stream := wireOf(t, []arrow.RecordBatch{recordOf(views, views)})
	stream[1] = wireOf(t, []arrow.RecordBatch{recordOf(views)})[1]
	_, err := stream.read()
	require.ErrorContains(t, err, "the header of a message is damaged")
}

// Whatever is damaged, the outcome is either rows that can be read or an error that blames the input.
func TestDamagedStreams(t *testing.T) {
	trials := 4000
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		trials = 1_000_000
	}
	random := rand.New(rand.NewPCG(1, 2))
	var intact []wire
	for _, column := range recordOfEveryType(t).Columns()[1:] {
		records := []arrow.RecordBatch{recordOf(column, column)}
		intact = append(intact, wireOf(t, records), wireOf(t, records, ipc.WithZstd()))
	}
	refused := 0
	for trial := range trials {
		stream := slices.Clone(intact[trial%len(intact)])
		message := &stream[random.IntN(len(stream))]
		part := &message.header
		if len(message.body) > 0 && random.IntN(3) == 0 {
			part = &message.body
		}
		*part = slices.Clone(*part)
		switch at := random.IntN(len(*part)); random.IntN(4) {
		case 0:
			*part = (*part)[:at]
		case 1:
			copy((*part)[at&^3:], []byte{0xff, 0xff, 0xff, 0x7f})
		default:
			(*part)[at] ^= 1 << random.IntN(8)
		}
		if _, err := stream.read(); err != nil {
			require.NotEqual(t, sqlerr.Internal, sqlerr.CodeOf(err), "trial %d: %v", trial, err)
			refused++
		}
	}
	require.Greater(t, refused, trials/4)
}

func TestUnionParameters(t *testing.T) {
	union := arrow.DenseUnionOf([]arrow.Field{
		{Name: "0", Type: arrow.PrimitiveTypes.Int64}, {Name: "1", Type: arrow.BinaryTypes.String},
	}, []arrow.UnionTypeCode{0, 1})
	rows, err := ReadParameters(wireOf(t, []arrow.RecordBatch{recordOf(arrayOf(t, union, `[[1, "x"]]`), arrayOf(t, union, `[[0, 7]]`))}).source())
	require.NoError(t, err)
	require.Equal(t, []string{"x"}, spell(rows.Cols[0]))
	require.Equal(t, []string{"7"}, spell(rows.Cols[1]))
	require.Equal(t, types.Int64, rows.Cols[1].Type)
}

func TestParametersOweNothingToEarlierStreams(t *testing.T) {
	streamOf := func(dataType arrow.DataType, batches ...string) wire {
		var records []arrow.RecordBatch
		for _, values := range batches {
			records = append(records, recordOf(arrayOf(t, dataType, values)))
		}
		return wireOf(t, records)
	}
	numbers, tags := streamOf(arrow.PrimitiveTypes.Int32, `[1]`, `[null, 3]`), streamOf(dictionaryOf(arrow.PrimitiveTypes.Int32), `["a"]`)
	// A stream that has no values here is to be refused.
	streams := []struct {
		wire
		values []string
	}{
		{numbers, []string{"1", "NULL", "3"}},
		{numbers[:2], []string{"1"}},
		{streamOf(arrow.PrimitiveTypes.Float32, `[2.5]`), []string{"2.5"}},
		{tags, []string{"a"}},
		{wire{tags[0], tags[2]}, nil},
		{numbers[1:], nil},
		{slices.Concat(numbers, numbers), nil},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		stream := streams[random.IntN(len(streams))]
		rows, err := ReadParameters(stream.source())
		if stream.values == nil {
			require.Equal(t, sqlerr.ProtocolViolation, sqlerr.CodeOf(err))
			continue
		}
		require.NoError(t, err)
		require.Equal(t, stream.values, spell(rows.Cols[0]))
	}
}

func TestSmallParametersHoldNoMemoryOfLargeOnes(t *testing.T) {
	const rows = 4 << 20
	bind := func(count int) {
		values := array.NewUint32Builder(memory.DefaultAllocator)
		values.AppendValues(make([]uint32, count), nil)
		bound, err := ReadParameters(wireOf(t, []arrow.RecordBatch{recordOf(values.NewArray())}).source())
		require.NoError(t, err)
		require.Equal(t, count, bound.Len)
	}
	liveAmidCalls := func() int64 {
		for range 3 {
			bind(1)
			runtime.GC()
		}
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	// On one core, each call is handed the reader of the call before.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	before := liveAmidCalls()
	bind(rows)
	require.Less(t, liveAmidCalls()-before, int64(rows))
}

func BenchmarkDecodeTags(b *testing.B) {
	const rows = 10_000
	for _, dataType := range []arrow.DataType{arrow.BinaryTypes.String, dictionaryOf(arrow.PrimitiveTypes.Int32)} {
		builder := array.NewBuilder(memory.DefaultAllocator, dataType)
		for row := range rows {
			require.NoError(b, builder.AppendValueFromString(fmt.Sprint("host_", row%1000)))
		}
		record := recordOf(slices.Repeat([]arrow.Array{builder.NewArray()}, 10)...)
		decoder, err := NewDecoder(record.Schema())
		require.NoError(b, err)
		b.Run(dataType.Name(), func(b *testing.B) {
			for b.Loop() {
				_, err = decoder.Decode(record)
			}
			require.NoError(b, err)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
