package datafile

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"freshet/internal/arrowconv"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// parquetSource reads through Arrow, so a file's types mean what they do in any other load.
type parquetSource struct {
	path    string
	decoder *arrowconv.Decoder
}

func hasParquetMagic(path string) bool {
	const magic = "PAR1"
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, len(magic))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == magic
}

func surveyParquet(ctx context.Context, path string) (source, error) {
	s := &parquetSource{path: path}
	return s, s.withRecords(ctx, func(records pqarrow.RecordReader) (err error) {
		s.decoder, err = arrowconv.NewDecoder(records.Schema())
		return err
	})
}

func (s *parquetSource) withRecords(ctx context.Context, use func(pqarrow.RecordReader) error) error {
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled = true
	f, err := parquetfile.OpenParquetFile(s.path, false, parquetfile.WithReadProps(properties))
	if err != nil {
		return fmt.Errorf("it cannot be read as Parquet: %w", err)
	}
	defer f.Close()
	reader, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{BatchSize: 4 * vector.BatchRows}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	records, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return err
	}
	defer records.Release()
	return use(records)
}

func (s *parquetSource) fields() []types.Field { return s.decoder.Fields() }

func (s *parquetSource) read(ctx context.Context, emit func(*vector.Batch, func(int) string) error) error {
	return s.withRecords(ctx, func(records pqarrow.RecordReader) error {
		before := 0
		for records.Next() {
			rows, err := s.decoder.Decode(records.RecordBatch())
			if err != nil {
				return fmt.Errorf("counting from row %d, %w", before+1, err)
			}
			if err := emit(rows, func(row int) string { return fmt.Sprintf("row %d", before+row+1) }); err != nil {
				return err
			}
			before += rows.Len
		}
		return records.Err()
	})
}
