package datafile

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
)

// columnarSeeds returns the same rows as an Arrow stream, a compressed Arrow file and Parquet.
func columnarSeeds(f testing.TB) []string {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, {Name: "s", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "l", Type: arrow.ListOf(arrow.PrimitiveTypes.Int32), Nullable: true},
	}, nil)
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"n": 1, "s": "é", "l": [1, null]}, {}]`))
	require.NoError(f, err)
	var stream, file, parquet bytes.Buffer
	fileWriter, err := ipc.NewFileWriter(&file, ipc.WithSchema(schema), ipc.WithLZ4())
	require.NoError(f, err)
	require.NoError(f, errors.Join(fileWriter.Write(rows), fileWriter.Close()))
	arrowWriter := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	parquetWriter, err := pqarrow.NewFileWriter(schema, &parquet, nil, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	require.NoError(f, err)
	require.NoError(f, errors.Join(arrowWriter.Write(rows), arrowWriter.Close(), parquetWriter.Write(rows), parquetWriter.Close()))
	return []string{stream.String(), file.String(), parquet.String()}
}

// FuzzImport wants rows or a refusal, and never a panic.
func FuzzImport(f *testing.F) {
	const plain = "At,Site,Load\n2024-01-13 09:05:00+01,\"Kö\"\"ln\",1234.5\n2024-02-01T21:00:00.5Z,NA,\n"
	for _, content := range append(columnarSeeds(f),
		plain, utf16(plain), "\ufeffTitle\r\n\r\nsep;day;price\r\n\"a\r\nb\";13.01.2024 9:05;1.234,50\r\n",
		"time\tok\tid\n1700000000000\ttrue\t007\n1700000001000\tFALSE\t1e3\n", "d|p\n1/13/24 9:05 PM|$1,000\nJan 5, 2024|(3)\n",
		`{"ts": "2024-01-01", "n": 1.5e3, "o": {"a": [1]}, "s": "\ud83d\ude00"}`+"\n"+`{"n": null, "more": true}`,
	) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		_, err := load(t, nil, Options{}, content)
		if known, ok := errors.AsType[*sqlerr.Error](err); ok {
			require.NotEqual(t, sqlerr.Internal, known.Code, err)
		}
	})
}

// arrow-go allocates by the lengths that it reads, and running out of memory cannot be recovered from.
func TestAHugeLengthAnywhereInAColumnarFileIsSurvived(t *testing.T) {
	for _, seed := range columnarSeeds(t) {
		_, err := load(t, nil, Options{}, seed)
		require.NoError(t, err)
		refused := 0
		for at := 0; at+4 <= len(seed); at += 4 {
			if _, err := load(t, nil, Options{}, seed[:at]+"\xf0\xff\xff\x7f"+seed[at+4:]); err != nil {
				refused++
			}
		}
		require.Greater(t, refused, len(seed)/16)
	}
}
