package lakehouse

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A file is sorted in memory, so its rows may take this share of the budget and no more than
// maxFileBytes.
const (
	budgetShare  = 16
	maxFileBytes = 128 << 20
)

// copyRows adds the rows of a scan to an edit, and counts them. Unless only is nil, it takes just
// the rows whose _seq is in it.
func (x *exporter) copyRows(ctx context.Context, e *edit, request scan.Request, only *roaring64.Bitmap) (copied int64, err error) {
	s, err := x.Source.Scan(ctx, request)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	limit := min(x.lake.options.Budget.Limit()/budgetShare, maxFileBytes)
	buffer := newRowBuffer(x.shape, s)
	var sel []uint32
	var seqs vector.Vector
	err = eachBatch(ctx, s, func(batch *scan.Batch) error {
		sel = vector.Iota(sel, 0, batch.Len)
		if only != nil {
			values := vector.Values[uint64](batch.Cols[len(batch.Cols)-1].Flat(&seqs))
			sel = slices.DeleteFunc(sel, func(row uint32) bool { return !only.Contains(values[row]) })
		}
		copied += int64(len(sel))
		used, held := buffer.add(batch, sel)
		x.memory.Charge(held - x.memory.Held())
		if used < limit {
			return nil
		}
		return x.flush(ctx, e, buffer, true)
	})
	if err != nil {
		return 0, err
	}
	return copied, x.flush(ctx, e, buffer, false)
}

// flush writes a file for each partition in the buffer, and empties it.
func (x *exporter) flush(ctx context.Context, e *edit, buffer *rowBuffer, isFull bool) error {
	if buffer.rows == 0 {
		return nil
	}
	order, err := x.shape.sortOrder()
	if err != nil {
		return err
	}
	parts, keys := buffer.partitions(), buffer.sortKeys()
	for _, day := range slices.Sorted(maps.Keys(parts)) {
		rows := parts[day]
		buffer.sorter.Sort(rows, keys, nil)
		builder, err := x.addFile(ctx, e, parquetFile{fields: x.shape.fields, columns: buffer.columns, rows: rows}, day, iceberg.EntryContentData)
		if err != nil {
			return err
		}
		file := builder.SortOrderID(order.OrderID()).Build()
		e.added = append(e.added, file)
		if isFull && len(rows) >= buffer.rows/4 {
			e.full[file.FilePath()] = true
		}
	}
	buffer.reset()
	return nil
}

// rowBuffer gathers scanned rows. Series columns stay dictionaries, all on the one list of ids.
type rowBuffer struct {
	shape   *shape
	rows    int
	columns []*vector.Vector
	series  []uint32
	tags    []*vector.Vector
	sorter  compare.Sorter
}

// sortBytesPerRow is roughly what splitting and sorting add to a buffered row.
const sortBytesPerRow = 32

func newRowBuffer(shape *shape, s scan.Scan) *rowBuffer {
	b := &rowBuffer{shape: shape}
	for _, id := range shape.columns {
		b.columns = append(b.columns, vector.New(shape.def.Column(id).ValueType()))
	}
	if shape.byDay() {
		for _, id := range shape.def.SeriesColumns {
			b.tags = append(b.tags, s.Tags(id))
			b.columns[shape.def.Position(id)] = &vector.Vector{Type: s.Tags(id).Type, Dict: s.Tags(id)}
		}
	}
	return b
}

// add returns the bytes that the buffer's rows now take, and the bytes that it holds.
func (b *rowBuffer) add(batch *scan.Batch, sel []uint32) (used, held int64) {
	b.rows += len(sel)
	if len(b.tags) > 0 {
		ids := batch.Cols[b.shape.def.Position(b.shape.def.SeriesColumns[0])].Codes
		for _, row := range sel {
			b.series = append(b.series, ids[row])
		}
	}
	for i, column := range b.columns {
		switch {
		case column.Dict != nil:
			column.Codes, column.Len = b.series, b.rows
			continue
		case len(sel) == batch.Len:
			column.AppendRange(batch.Cols[i], 0, batch.Len)
		default:
			column.AppendRows(batch.Cols[i], sel)
		}
		used += int64(len(column.Data) + len(column.Nulls) + 4*len(column.Offsets))
		held += column.Footprint()
	}
	sorting := int64(b.rows) * sortBytesPerRow
	return used + sorting, held + sorting
}

func (b *rowBuffer) reset() {
	b.rows, b.series = 0, b.series[:0]
	for _, column := range b.columns {
		if column.Dict == nil {
			column.Reset(column.Type)
		}
	}
}

func (b *rowBuffer) column(id uint32) *vector.Vector {
	return b.columns[slices.Index(b.shape.columns, id)]
}

// partitions lists the rows that go to each file.
func (b *rowBuffer) partitions() map[partition][]uint32 {
	if !b.shape.byDay() {
		return map[partition][]uint32{anyDay: vector.Iota(nil, 0, b.rows)}
	}
	days := appendDays(make([]partition, 0, b.rows), b.column(b.shape.def.TimeColumn))
	parts := map[partition][]uint32{}
	for row := 0; row < len(days); {
		day := days[row]
		rows := parts[day]
		for ; row < len(days) && days[row] == day; row++ {
			rows = append(rows, uint32(row))
		}
		parts[day] = rows
	}
	thin := slices.DeleteFunc(slices.Collect(maps.Keys(parts)), func(day partition) bool { return len(parts[day]) >= thinRows })
	if len(thin) > maxThinDays {
		for _, day := range thin {
			parts[anyDay] = append(parts[anyDay], parts[day]...)
			delete(parts, day)
		}
	}
	return parts
}

// sortKeys returns columns that order the rows by the shape's sort columns, then as written.
func (b *rowBuffer) sortKeys() (keys []*vector.Vector) {
	if len(b.tags) > 0 {
		keys = append(keys, b.seriesRanks())
	}
	for _, id := range b.shape.sortColumns()[len(b.tags):] {
		keys = append(keys, b.column(id))
	}
	return append(keys, b.columns[len(b.columns)-1])
}

// seriesRanks stands in for the series columns, so that tags are compared once for each series.
func (b *rowBuffer) seriesRanks() *vector.Vector {
	rankOf := make([]int32, b.tags[0].Len)
	var present []uint32
	for _, id := range b.series {
		if rankOf[id] == 0 {
			rankOf[id], present = 1, append(present, id)
		}
	}
	b.sorter.Sort(present, b.tags, nil)
	for rank, id := range present {
		rankOf[id] = int32(rank)
	}
	ranks := vector.New(types.Int32)
	vector.Gather(vector.Extend[int32](ranks, b.rows), rankOf, b.series)
	return ranks
}
