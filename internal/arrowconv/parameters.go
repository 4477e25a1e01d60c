package arrowconv

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// parameterReader reads one stream of bound values after another, as if they were one, for as long
// as they repeat its schema. Reading that costs more than a row does.
type parameterReader struct {
	schemaHeader []byte
	reader       *Reader
	// decoder is nil until a batch without unions has come.
	decoder *Decoder

	source MessageSource
	// While isAhead, header and body are a message that reader has still to take.
	header, body []byte
	isAhead      bool
	// handled bounds the bytes of this stream that reader and decoder still hold.
	handled int
}

// mostKeptBytes keeps a reader that has grown for many values from living on among small calls.
const mostKeptBytes = 256 << 10

var parameterReaders = sync.Pool{New: func() any { return new(parameterReader) }}

// ReadParameters copies all the values that a stream binds to a statement into one batch, which is nil
// if there are no columns.
func ReadParameters(source MessageSource) (all *vector.Batch, err error) {
	p := parameterReaders.Get().(*parameterReader)
	p.source, p.handled = source, 0
	if all, err = p.read(); err == nil && p.reader != nil && !p.reader.checked.hadDictionary && p.handled <= mostKeptBytes {
		p.source, p.header, p.body = nil, nil, nil
		parameterReaders.Put(p)
	}
	return all, err
}

func (p *parameterReader) read() (*vector.Batch, error) {
	if err := p.readSchema(); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil || p.reader.Schema().NumFields() == 0 {
		return nil, err
	}
	all, size := vector.NewBatch(slices.Repeat([]types.Type{types.Null}, p.reader.Schema().NumFields())), 0
	for {
		rows, err := p.readRows()
		if errors.Is(err, io.EOF) {
			p.handled += size
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if size += PlainBytes(rows, 0, rows.Len); size > MaxBatchBytes {
			return nil, sqlerr.New(sqlerr.LimitExceeded, "the bound values are over the limit of %d MiB", MaxBatchBytes>>20).
				WithHint("use bulk ingest")
		}
		if err := appendParameters(all, rows); err != nil {
			return nil, err
		}
	}
}

// lookAhead keeps the end of a stream from the reader, which would not go on after it.
func (p *parameterReader) lookAhead() (err error) {
	p.header, p.body, err = p.source()
	p.isAhead = err == nil
	return err
}

func (p *parameterReader) nextMessage() (header, body []byte, err error) {
	if !p.isAhead {
		return p.source()
	}
	p.isAhead = false
	return p.header, p.body, nil
}

func (p *parameterReader) readSchema() (err error) {
	if err := p.lookAhead(); err != nil || p.reader != nil && bytes.Equal(p.header, p.schemaHeader) {
		return err
	}
	p.schemaHeader, p.decoder = append(p.schemaHeader[:0], p.header...), nil
	p.reader, err = NewReader(p.nextMessage)
	return err
}

func (p *parameterReader) readRows() (*vector.Batch, error) {
	if err := p.lookAhead(); err != nil {
		return nil, err
	}
	record, err := p.reader.Next()
	p.handled += len(p.body) + p.reader.checked.allocated
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(record.Columns(), func(column arrow.Array) bool { return column.DataType().ID() == arrow.DENSE_UNION }):
		return decodeUnions(record)
	case p.decoder == nil:
		if p.decoder, err = NewDecoder(record.Schema()); err != nil {
			return nil, err
		}
	}
	return p.decoder.Decode(record)
}

func appendParameters(all, rows *vector.Batch) error {
	for i, column := range all.Cols {
		if all.Len == 0 {
			column.Reset(rows.Cols[i].Type)
		} else if column.Type != rows.Cols[i].Type {
			return sqlerr.New(sqlerr.DatatypeMismatch, "parameter %d is bound as both %s and %s", i+1, column.Type, rows.Cols[i].Type)
		}
		column.AppendRange(rows.Cols[i], 0, rows.Len)
	}
	all.Len += rows.Len
	return nil
}

// decodeUnions is Decode for the clients that send each bound value as a dense union. That takes the
// type of the member that it holds.
func decodeUnions(record arrow.RecordBatch) (*vector.Batch, error) {
	fields, columns := slices.Clone(record.Schema().Fields()), slices.Clone(record.Columns())
	for i, column := range columns {
		union, ok := column.(*array.DenseUnion)
		if !ok {
			continue
		}
		if record.NumRows() != 1 {
			return nil, sqlerr.Unsupported("binding a union of %d rows", record.NumRows())
		}
		member, err := memberOf(union)
		if err != nil {
			return nil, err
		}
		fields[i].Type, columns[i] = member.DataType(), member
	}
	schema := arrow.NewSchema(fields, nil)
	decoder, err := NewDecoder(schema)
	if err != nil {
		return nil, err
	}
	return decoder.Decode(array.NewRecordBatch(schema, columns, record.NumRows()))
}

func memberOf(union *array.DenseUnion) (arrow.Array, error) {
	if codes, offsets := union.RawTypeCodes(), union.RawValueOffsets(); len(codes) > 0 && len(offsets) > 0 {
		if id := slices.Index(union.UnionType().TypeCodes(), codes[0]); id >= 0 {
			if member, at := union.Field(id), int64(offsets[0]); at >= 0 && at < int64(member.Len()) {
				return array.NewSlice(member, at, at+1), nil
			}
		}
	}
	return nil, malformed("a union points at no value")
}
