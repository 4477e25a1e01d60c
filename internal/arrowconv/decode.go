package arrowconv

import (
	"errors"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Limits on one incoming record batch.
const (
	// MaxBatchBytes holds as sent, and again once decompressed.
	MaxBatchBytes = 256 << 20
	MaxBatchRows  = MaxBatchBytes / 8
)

// Decoder checks record batches of one schema and views them as vectors.
type Decoder struct {
	fields  []types.Field
	columns []column
	batch   vector.Batch
}

// NewDecoder refuses a schema that has a type with no SQL counterpart.
func NewDecoder(schema *arrow.Schema) (*Decoder, error) {
	fields, err := Fields(schema)
	if err != nil {
		return nil, err
	}
	d := &Decoder{fields: fields, columns: make([]column, len(fields))}
	for i := range d.columns {
		d.batch.Cols = append(d.batch.Cols, &d.columns[i].Vector)
	}
	return d, nil
}

// Fields describes the vectors that Decode returns.
func (d *Decoder) Fields() []types.Field { return d.fields }

// Decode returns the record's rows, which stay valid as long as the record does, and until the
// next call.
func (d *Decoder) Decode(record arrow.RecordBatch) (*vector.Batch, error) {
	d.batch.Len = int(record.NumRows())
	if err := checkRows(d.batch.Len); err != nil {
		return nil, err
	}
	for i, array := range record.Columns() {
		var err error
		if array.Len() != d.batch.Len {
			err = malformed("it has %d rows in a batch of %d", array.Len(), d.batch.Len)
		} else {
			err = d.columns[i].decode(d.fields[i].Type, array.Data())
		}
		if known, ok := errors.AsType[*sqlerr.Error](err); ok {
			return nil, sqlerr.New(known.Code, "column %q: %w", d.fields[i].Name, known)
		}
	}
	return &d.batch, nil
}

func checkRows(rows int) error {
	switch {
	case rows < 0:
		return malformed("it claims %d rows", rows)
	case rows > MaxBatchRows:
		return sqlerr.New(sqlerr.LimitExceeded, "a batch of %d rows is over the limit of %d", rows, MaxBatchRows).
			WithHint("send smaller batches")
	}
	return nil
}

func malformed(format string, args ...any) error {
	return sqlerr.New(sqlerr.ProtocolViolation, "malformed Arrow data: "+format, args...)
}

// column is one decoded array. Its Vector points into the array or into the scratch beside it.
type column struct {
	vector.Vector
	scratch    vector.Vector
	nulls      []bool
	codes      []uint32
	dictionary dictionary
	// children are the arrays that a nested one is made of.
	children []column
}

var nullValue = vector.Vector{Type: types.Null, Const: true, Data: []byte{0}, Nulls: []bool{true}}

// decode fails only with a *sqlerr.Error.
func (c *column) decode(t types.Type, data arrow.ArrayData) (err error) {
	if t == types.Null {
		c.Vector = nullValue
		c.Len = data.Len()
		return nil
	}
	c.Vector = vector.Vector{Type: t, Len: data.Len()}
	c.scratch.Reset(t)
	if c.Len == 0 {
		c.Offsets = c.scratch.Offsets
		return nil
	}
	if data.NullN() != 0 {
		if c.nulls, err = unpackBits(c.nulls, data, 0, false); err != nil {
			return err
		}
		c.Nulls = c.nulls
	}
	dataType := data.DataType()
	if extension, ok := dataType.(arrow.ExtensionType); ok {
		dataType = extension.StorageType()
	}
	switch dataType := dataType.(type) {
	case *arrow.DictionaryType:
		return c.decodeDictionary(dataType.IndexType, data)
	case *arrow.RunEndEncodedType:
		return c.decodeRuns(data)
	case *arrow.StructType:
		return c.decodeStruct(dataType, data)
	case *arrow.MapType:
		return c.decodeMap(data)
	case arrow.ListLikeType:
		return c.decodeList(dataType, data)
	}
	if t.Width() == 0 {
		return c.decodeBytes(dataType, data)
	}
	return c.decodeFixed(dataType, data)
}

func bufferOf(data arrow.ArrayData, index int) []byte {
	if buffers := data.Buffers(); index < len(buffers) && buffers[index] != nil {
		return buffers[index].Bytes()
	}
	return nil
}

// unpackBits sets a flag for each row whose bit equals want.
func unpackBits(flags []bool, data arrow.ArrayData, buffer int, want bool) ([]bool, error) {
	bits, first := bufferOf(data, buffer), data.Offset()
	if 8*len(bits) < first+data.Len() {
		return nil, malformed("a bitmap of %d bytes is too short for %d rows", len(bits), data.Len())
	}
	flags = vector.Sized(flags, data.Len())
	for i := range flags {
		flags[i] = bitutil.BitIsSet(bits, first+i) == want
	}
	return flags, nil
}

// valuesOf views n elements of the array's second buffer, which holds its values, offsets or codes.
func valuesOf[T any](data arrow.ArrayData, n int) ([]T, error) { return viewBuffer[T](data, 1, n) }

func viewBuffer[T any](data arrow.ArrayData, buffer, n int) ([]T, error) {
	var zero T
	width, bytes := int(unsafe.Sizeof(zero)), bufferOf(data, buffer)
	if len(bytes) < (data.Offset()+n)*width {
		return nil, malformed("a buffer of %d bytes is too short for %d rows", len(bytes), data.Len())
	}
	first := unsafe.Pointer(&bytes[data.Offset()*width])
	if uintptr(first)%unsafe.Alignof(zero) != 0 {
		return nil, malformed("a buffer is not aligned to %d bytes", unsafe.Alignof(zero))
	}
	return unsafe.Slice((*T)(first), n), nil
}
