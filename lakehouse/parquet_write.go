package lakehouse

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"golang.org/x/sync/errgroup"

	"freshet/internal/keymap"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/lakehouse/parquetscan"
)

const (
	rowGroupRows = 256 << 10
	// A page is the least that a reader can fetch and decode. It ends at either size.
	pageRows  = 8 << 10
	pageBytes = 512 << 10
	// parquet-go gives each column a buffer of its own, and ends a page when that is full. Those of a
	// wide table share this much.
	allBuffersBytes = 8 << 20
	// A column's dictionary gives way to plain values past this size, and one with a longer value has none.
	maxDictionaryBytes = 256 << 10
	// A dictionary that fails takes several times the memory of its values until the row group ends.
	// So in a table of more fields than this, a column gets one only if a sample of it repeats.
	manyFields  = 64
	sampledRows = 1024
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
		parquet.WriteBufferSize(0), parquet.PageBufferSize(min(parquet.DefaultPageBufferSize, allBuffersBytes/len(p.fields))),
	}
	for i, f := range p.fields {
		surveys[i] = f.survey(p.columns[f.source], p.rows)
		root.add(f.name, f.parquetNode(surveys[i].nulls > 0, p.mayRepeat(f, surveys[i])))
		if surveys[i].unbounded {
			options = append(options, parquet.SkipPageBounds(f.leafPath()...))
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
				return writeColumn(column, f, p.columns[f.source], rows, surveys[i])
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

// mayRepeat reports whether a dictionary is worth a try.
func (p parquetFile) mayRepeat(f field, s survey) bool {
	if f.id == seqFieldID || f.id == parquetscan.PositionFieldID || s.longest > maxDictionaryBytes {
		return false
	}
	if len(p.fields) <= manyFields || f.sourceType.IsArray() {
		return true
	}
	column, sample := p.columns[f.source], p.rows[:min(len(p.rows), sampledRows)]
	distinct := keymap.New([]types.Type{column.Type})
	distinct.Insert([]*vector.Vector{column}, column.Len, sample, nil)
	return 4*distinct.Len() <= 3*len(sample)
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
func (f field) parquetNode(hasNulls, mayRepeat bool) parquet.Node {
	node := parquetLeaf(f.leafType())
	if kind := node.Type().Kind(); mayRepeat && kind != parquet.Boolean && kind != parquet.FixedLenByteArray {
		node = parquet.Encoded(node, &parquet.RLEDictionary)
	}
	if f.sourceType.IsArray() {
		node = parquet.List(parquet.FieldID(parquet.Optional(node), f.elementID()))
	}
	if hasNulls {
		node = parquet.Optional(node)
	}
	return parquet.FieldID(node, f.id)
}

func (f field) leafPath() []string {
	if f.sourceType.IsArray() {
		return []string{f.name, "list", "element"}
	}
	return []string{f.name}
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
	case iceberg.UUIDType:
		return parquet.UUID()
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

func writeColumn(w *parquet.ColumnWriter, f field, column *vector.Vector, rows []uint32, s survey) error {
	b := boxer{field: f}
	for len(rows) > 0 {
		page := rows[:min(len(rows), pageRows)]
		if len(page)*s.longest > pageBytes {
			page = vector.FitRows([]*vector.Vector{column}, page, pageBytes)
		}
		rows = rows[len(page):]
		for part := range slices.Chunk(page, valuesAtOnce) {
			b.picked.Reset(column.Type)
			b.picked.AppendRows(column, part)
			if _, err := w.WriteRowValues(b.boxRows(s.nulls > 0)); err != nil {
				return err
			}
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	return w.Close()
}
