package lakehouse

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"golang.org/x/sync/errgroup"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const (
	rowGroupRows = 256 << 10
	// A column's dictionary gives way to plain values past this size.
	maxDictionaryBytes = 256 << 10
	// A column with a longer value gets no bounds, which would hold it whole.
	maxBoundBytes = 1024
	// valuesAtOnce keeps the boxed values that parquet-go takes within the first-level cache.
	valuesAtOnce = 512
)

var compression = &zstd.Codec{Level: zstd.SpeedFastest}

// parquetFile is some rows on their way into a file.
type parquetFile struct {
	fields []field
	// columns are indexed by field.source, and rows lists which of their rows to write, in order.
	columns []*vector.Vector
	rows    []uint32
	cores   int
}

// write returns what a manifest records of each field. It keeps to version 1 pages and to the
// plain and dictionary encodings, which are all that every Iceberg reader takes.
func (p parquetFile) write(ctx context.Context, out io.Writer) (*metrics, error) {
	surveys := make([]survey, len(p.fields))
	root := orderedGroup{Group: parquet.Group{}}
	options := []parquet.WriterOption{
		parquet.DataPageVersion(1), parquet.DataPageStatistics(false), parquet.Compression(compression),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain), parquet.DictionaryMaxBytes(maxDictionaryBytes),
		parquet.WriteBufferSize(0),
	}
	for i, f := range p.fields {
		surveys[i] = f.survey(p.columns[f.source], p.rows)
		root.add(f.name, f.parquetNode(surveys[i].nulls > 0))
		if surveys[i].unbounded {
			options = append(options, parquet.SkipPageBounds(f.name))
		}
	}
	w := parquet.NewWriter(out, append(options, parquet.NewSchema("table", root))...)
	for rows := range slices.Chunk(p.rows, rowGroupRows) {
		var group errgroup.Group
		group.SetLimit(p.cores)
		for i, column := range w.ColumnWriters() {
			group.Go(func() (err error) {
				defer sqlerr.Recover(&err)
				if err := ctx.Err(); err != nil {
					return err
				}
				f := p.fields[i]
				return writeColumn(column, f, p.columns[f.source], rows, surveys[i].nulls > 0)
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if err := w.Flush(); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return metricsOf(w.File(), p.fields, surveys), nil
}

// orderedGroup keeps its fields in the order given, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (g *orderedGroup) add(name string, node parquet.Node) {
	g.Group[name] = node
	g.fields = append(g.fields, parquet.Group{name: node}.Fields()...)
}

// parquetNode declares a column required in each file where it has no NULL, which is faster both
// to write and to read.
func (f field) parquetNode(hasNulls bool) parquet.Node {
	node := parquetLeaf(f.icebergType())
	if kind := node.Type().Kind(); kind != parquet.Boolean && kind != parquet.FixedLenByteArray && f.id != seqFieldID && f.id != positionFieldID {
		node = parquet.Encoded(node, &parquet.RLEDictionary)
	}
	if hasNulls {
		node = parquet.Optional(node)
	}
	return parquet.FieldID(node, f.id)
}

func parquetLeaf(t iceberg.Type) parquet.Node {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return parquet.Leaf(parquet.BooleanType)
	case iceberg.Int32Type:
		return parquet.Leaf(parquet.Int32Type)
	case iceberg.Int64Type:
		return parquet.Leaf(parquet.Int64Type)
	case iceberg.Float32Type:
		return parquet.Leaf(parquet.FloatType)
	case iceberg.Float64Type:
		return parquet.Leaf(parquet.DoubleType)
	case iceberg.DecimalType:
		return parquet.Decimal(t.Scale(), t.Precision(), decimalStorage(t.Precision()))
	case iceberg.StringType:
		return parquet.String()
	case iceberg.DateType:
		return parquet.Date()
	case iceberg.TimestampType:
		return parquet.TimestampAdjusted(parquet.Microsecond, false)
	case iceberg.TimestampTzType:
		return parquet.TimestampAdjusted(parquet.Microsecond, true)
	}
	return parquet.Leaf(parquet.ByteArrayType)
}

// decimalStorage is the physical type that Iceberg prescribes for a precision.
func decimalStorage(precision int) parquet.Type {
	switch {
	case precision <= 9:
		return parquet.Int32Type
	case precision <= types.MaxShortDecimalDigits:
		return parquet.Int64Type
	}
	return parquet.FixedLenByteArrayType(int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8)))
}

func writeColumn(w *parquet.ColumnWriter, f field, column *vector.Vector, rows []uint32, hasNulls bool) error {
	b := boxer{field: f, values: make([]parquet.Value, min(len(rows), valuesAtOnce))}
	for part := range slices.Chunk(rows, valuesAtOnce) {
		b.picked.Reset(column.Type)
		b.picked.AppendRows(column, part)
		values := b.box()
		if hasNulls {
			for i := range values {
				if b.picked.IsNull(i) {
					values[i] = parquet.NullValue()
				} else {
					values[i] = values[i].Level(0, 1, 0)
				}
			}
		}
		if _, err := w.WriteRowValues(values); err != nil {
			return err
		}
	}
	return w.Close()
}

// boxer turns the picked rows of a column into a field's Parquet values.
type boxer struct {
	field
	picked vector.Vector
	values []parquet.Value
	bytes  []byte
}

// box returns arbitrary values for NULLs.
func (b *boxer) box() []parquet.Value {
	v, t := &b.picked, b.sourceType
	values := b.values[:v.Len]
	switch t.Physical() {
	case types.PhysBool:
		for i, x := range vector.Values[bool](v) {
			values[i] = parquet.BooleanValue(x)
		}
	case types.PhysInt16:
		boxInt32s(values, vector.Values[int16](v))
	case types.PhysInt32:
		boxInt32s(values, vector.Values[int32](v))
	case types.PhysInt64:
		b.boxInt64s(values, vector.Values[int64](v))
	case types.PhysFloat32:
		for i, x := range vector.Values[float32](v) {
			values[i] = parquet.FloatValue(x)
		}
	case types.PhysFloat64:
		for i, x := range vector.Values[float64](v) {
			values[i] = parquet.DoubleValue(x)
		}
	case types.PhysInt128:
		width := decimalStorage(int(t.Precision)).Length()
		b.bytes = b.bytes[:0]
		for i, x := range vector.Values[types.Int128](v) {
			b.bytes = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b.bytes, uint64(x.Hi)), x.Lo)
			values[i] = parquet.FixedLenByteArrayValue(b.bytes[len(b.bytes)-width:])
		}
	case types.PhysInterval:
		b.bytes = b.bytes[:0]
		for i := range values {
			if start := len(b.bytes); !v.IsNull(i) {
				b.bytes = convert.AppendText(b.bytes, v, i, time.UTC)
				values[i] = parquet.ByteArrayValue(b.bytes[start:])
			}
		}
	case types.PhysBytes:
		for i := range values {
			values[i] = parquet.ByteArrayValue(v.Bytes(i))
		}
	}
	return values
}

func boxInt32s[T types.Integer](values []parquet.Value, numbers []T) {
	for i, x := range numbers {
		values[i] = parquet.Int32Value(int32(x))
	}
}

// boxInt64s changes numbers, which are the boxer's own copy.
func (b *boxer) boxInt64s(values []parquet.Value, numbers []int64) {
	if hasNanos(b.sourceType) {
		for i, nanos := range numbers {
			if numbers[i] = floorDiv(nanos, 1000); b.remainder {
				numbers[i] = nanos - 1000*numbers[i]
			}
		}
	}
	if parquetLeaf(b.icebergType()).Type().Kind() == parquet.Int32 {
		boxInt32s(values, numbers)
		return
	}
	for i, x := range numbers {
		values[i] = parquet.Int64Value(x)
	}
}
