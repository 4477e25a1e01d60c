package arrowconv

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// DecodeParameters is Decode for the values bound to a statement. Some clients send each of
// those as a dense union, and it takes the type of the member that it holds.
func DecodeParameters(record arrow.RecordBatch) (*vector.Batch, error) {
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
