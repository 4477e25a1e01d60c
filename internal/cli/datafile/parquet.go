package datafile

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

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
	return s, s.withRecords(ctx, func(file *pqarrow.FileReader, records pqarrow.RecordReader) (err error) {
		s.decoder, err = arrowconv.NewDecoder(withTextTypes(file, records.Schema()))
		return err
	})
}

// withTextTypes restores the JSON and enum columns, which arrow-go reads as binary.
func withTextTypes(file *pqarrow.FileReader, read *arrow.Schema) *arrow.Schema {
	fields := slices.Clone(read.Fields())
	for i, field := range file.Manifest.Fields {
		if !field.IsLeaf() {
			continue
		}
		switch file.ParquetReader().MetaData().Schema.Column(field.ColIndex).LogicalType().(type) {
		case schema.JSONLogicalType:
			fields[i].Type = arrowconv.JSONType
		case schema.EnumLogicalType:
			fields[i].Type = arrow.BinaryTypes.String
		}
	}
	return arrow.NewSchema(fields, nil)
}

func (s *parquetSource) withRecords(ctx context.Context, use func(*pqarrow.FileReader, pqarrow.RecordReader) error) error {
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
	return use(reader, records)
}

func (s *parquetSource) fields() []types.Field { return s.decoder.Fields() }

func (s *parquetSource) read(ctx context.Context, emit func(*vector.Batch, func(int) string) error) error {
	return s.withRecords(ctx, func(_ *pqarrow.FileReader, records pqarrow.RecordReader) error {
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
