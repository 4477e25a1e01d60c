package datafile

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/arrio"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"freshet/internal/arrowconv"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// columnarFormat is one that is read through Arrow, so that its types mean what they do in any other load.
type columnarFormat struct {
	name string
	open func(context.Context, *io.SectionReader) (*arrow.Schema, arrio.Reader, error)
}

var (
	parquetFormat     = columnarFormat{"Parquet", openParquet}
	arrowFileFormat   = columnarFormat{"Arrow", openArrowFile}
	arrowStreamFormat = columnarFormat{"Arrow", openArrowStream}
)

type columnarSource struct {
	columnarFormat
	in      *input
	decoder *arrowconv.Decoder
}

// recoverDamage reports the panics with which arrow-go meets some damaged files.
func (f columnarFormat) recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it cannot be read as %s: %v", f.name, cause)
	}
}

func (f columnarFormat) survey(ctx context.Context, in *input) (_ source, err error) {
	defer f.recoverDamage(&err)
	described, _, err := f.open(ctx, in.reader())
	if err != nil {
		return nil, fmt.Errorf("it cannot be read as %s: %w", f.name, err)
	}
	decoder, err := arrowconv.NewDecoder(described)
	return &columnarSource{f, in, decoder}, err
}

func (s *columnarSource) fields() []types.Field { return s.decoder.Fields() }

func (s *columnarSource) read(ctx context.Context, emit emitter) (err error) {
	defer s.recoverDamage(&err)
	_, records, err := s.open(ctx, s.in.reader())
	if err != nil {
		return err
	}
	for before := 0; ctx.Err() == nil; {
		record, err := records.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var rows *vector.Batch
		if err == nil {
			rows, err = s.decoder.Decode(record)
		}
		if err != nil {
			return fmt.Errorf("counting from row %d, %w", before+1, err)
		}
		if err := emit(rows, func(row int) Place { return Place{Name: fmt.Sprintf("row %d", before+row+1)} }); err != nil {
			return err
		}
		before += rows.Len
	}
	return ctx.Err()
}

func openArrowFile(_ context.Context, data *io.SectionReader) (*arrow.Schema, arrio.Reader, error) {
	if err := arrowconv.CheckFile(data); err != nil {
		return nil, nil, err
	}
	reader, err := ipc.NewFileReader(data, ipc.WithAllocator(arrowconv.FileAllocator(data.Size())))
	if err != nil {
		return nil, nil, err
	}
	return reader.Schema(), reader, nil
}

func openArrowStream(_ context.Context, data *io.SectionReader) (*arrow.Schema, arrio.Reader, error) {
	if err := arrowconv.CheckStream(data); err != nil {
		return nil, nil, err
	}
	reader, err := ipc.NewReader(data, ipc.WithAllocator(arrowconv.FileAllocator(data.Size())))
	if err != nil {
		return nil, nil, err
	}
	return reader.Schema(), wholeStream{reader, data}, nil
}

// wholeStream tells the end of a stream from a file that was cut short, which arrow-go may report alike.
type wholeStream struct {
	*ipc.Reader
	data *io.SectionReader
}

func (s wholeStream) Read() (arrow.RecordBatch, error) {
	const endMark = "\xff\xff\xff\xff\x00\x00\x00\x00"
	record, err := s.Reader.Read()
	if errors.Is(err, io.EOF) {
		tail := make([]byte, len(endMark))
		if _, err := s.data.ReadAt(tail, s.data.Size()-int64(len(tail))); err != nil || string(tail) != endMark {
			return nil, errors.New("the stream stops before its end mark")
		}
	}
	return record, err
}

func openParquet(ctx context.Context, data *io.SectionReader) (*arrow.Schema, arrio.Reader, error) {
	allocator := arrowconv.FileAllocator(data.Size())
	properties := parquet.NewReaderProperties(allocator)
	properties.BufferedStreamEnabled = true
	f, err := parquetfile.NewParquetReader(data, parquetfile.WithReadProps(properties))
	if err != nil {
		return nil, nil, err
	}
	if err := checkStoredSchema(f.MetaData().KeyValueMetadata().FindValue("ARROW:schema")); err != nil {
		return nil, nil, err
	}
	reader, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{BatchSize: 4 * vector.BatchRows}, allocator)
	if err != nil {
		return nil, nil, err
	}
	records, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	return withTextTypes(reader, records.Schema()), records, nil
}

// checkStoredSchema takes the IPC message, in base64, that Arrow's writers leave in a Parquet footer.
func checkStoredSchema(encoded *string) error {
	if encoded == nil {
		return nil
	}
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(*encoded, "="))
	if err != nil {
		return err
	}
	return arrowconv.CheckStream(io.NewSectionReader(bytes.NewReader(message), 0, int64(len(message))))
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
