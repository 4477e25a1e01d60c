package lakehouse

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// A file is sorted in memory, so its rows may take this share of the budget and no more than
// maxFileBytes.
const (
	budgetShare  = 16
	maxFileBytes = 128 << 20
)

func (x *exporter) bufferBytes() int64 {
	return min(x.lake.options.Budget.Limit()/budgetShare, maxFileBytes)
}

// bufferRows guesses how many rows fill a buffer.
func (x *exporter) bufferRows() int64 {
	stored := x.Source.Estimate()
	return max(1, x.bufferBytes()/max(x.shape.bufferedRowBytes(), stored.Bytes/max(1, stored.Rows)))
}

// selection is some of the source's rows.
type selection struct {
	after   uint64
	filters []scan.Filter
	// only, unless nil, keeps just the rows whose _seq is in it.
	only *roaring64.Bitmap
}

func (x *exporter) open(ctx context.Context, rows selection, columns []uint32) (scan.Scan, error) {
	return x.Source.Scan(ctx, scan.Request{Columns: columns, After: rows.after, Filters: rows.filters})
}

// each reads a scan whose last column is _seq, and lists the selected rows of each batch.
func (rows selection) each(s scan.Scan, use func(batch *scan.Batch, sel []uint32) error) error {
	var sel []uint32
	var flat vector.Vector
	return scan.Each(s, func(batch *scan.Batch) error {
		sel = vector.Iota(sel, 0, batch.Len)
		if rows.only != nil {
			seqs := vector.Values[uint64](batch.Cols[len(batch.Cols)-1].Flat(&flat))
			sel = slices.DeleteFunc(sel, func(row uint32) bool { return !rows.only.Contains(seqs[row]) })
		}
		return use(batch, sel)
	})
}

// copyRows adds rows to an edit, and counts them.
func (x *exporter) copyRows(ctx context.Context, e *edit, rows selection) (copied int64, err error) {
	periods, err := x.splitByTime(ctx, rows)
	if err != nil {
		return 0, err
	}
	for _, filters := range periods {
		period := rows
		period.filters = slices.Concat(rows.filters, filters)
		n, err := x.copyPeriod(ctx, e, period)
		if err != nil {
			return 0, err
		}
		copied += n
	}
	return copied, nil
}

// splitByTime returns the filters of periods of whole days, each about a buffer's worth of rows.
// A source may give a year's rows series by series, and a buffer of those would hold a little of
// every day.
func (x *exporter) splitByTime(ctx context.Context, rows selection) (periods [][]scan.Filter, err error) {
	if !x.shape.byDay() {
		return [][]scan.Filter{nil}, nil
	}
	counts, err := x.countByDay(ctx, rows)
	if err != nil {
		return nil, err
	}
	column, timeType, room := x.shape.def.TimeColumn, x.shape.timeType(), x.bufferRows()
	for days := slices.Sorted(maps.Keys(counts)); len(days) > 0; {
		n, total := 1, counts[days[0]]
		for ; n < len(days) && total+counts[days[n]] <= room; n++ {
			total += counts[days[n]]
		}
		switch {
		case n == len(counts):
			return [][]scan.Filter{nil}, nil
		case days[0] == nullDay:
			periods = append(periods, []scan.Filter{scan.Where(column, compare.IsNull, nil)})
		default:
			if days[n-1] == nullDay {
				n--
			}
			periods = append(periods, within(column, timeType, days[0].times(timeType).union(days[n-1].times(timeType))))
		}
		days = days[n:]
	}
	return periods, nil
}

func (x *exporter) countByDay(ctx context.Context, rows selection) (map[partition]int64, error) {
	s, err := x.open(ctx, rows, []uint32{x.shape.def.TimeColumn, catalogpb.SeqColumn})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	counts := map[partition]int64{}
	var times vector.Vector
	var days []partition
	return counts, rows.each(s, func(batch *scan.Batch, sel []uint32) error {
		times.Reset(batch.Cols[0].Type)
		times.AppendRows(batch.Cols[0], sel)
		days = appendDays(days[:0], &times)
		eachRun(days, func(day partition, lo, hi int) { counts[day] += int64(hi - lo) })
		return nil
	})
}

func (x *exporter) copyPeriod(ctx context.Context, e *edit, rows selection) (copied int64, err error) {
	s, err := x.open(ctx, rows, x.shape.columns)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	buffer := newRowBuffer(x.shape, s)
	if err := rows.each(s, func(batch *scan.Batch, sel []uint32) error {
		copied += int64(len(sel))
		x.memory.Charge(buffer.add(batch, sel) - x.memory.Held())
		if buffer.bytes < x.bufferBytes() {
			return nil
		}
		return x.flush(ctx, e, buffer)
	}); err != nil {
		return 0, err
	}
	return copied, x.flush(ctx, e, buffer)
}

// flush writes a file for each partition in the buffer, and empties it.
func (x *exporter) flush(ctx context.Context, e *edit, buffer *rowBuffer) error {
	if buffer.rows == 0 {
		return nil
	}
	order, err := x.shape.sortOrder()
	if err != nil {
		return err
	}
	capacity := min(x.bufferRows(), x.bufferBytes()*int64(buffer.rows)/buffer.bytes)
	parts, keys := buffer.partitions(), buffer.sortKeys()
	for _, day := range slices.Sorted(maps.Keys(parts)) {
		rows := parts[day]
		buffer.sorter.Sort(rows, keys, nil)
		kind := rowFile
		if int64(len(rows)) >= capacity/4 {
			kind = fullFile
		}
		builder, err := x.addFile(ctx, e, parquetFile{fields: x.shape.fields, columns: buffer.columns, rows: rows}, day, kind)
		if err != nil {
			return err
		}
		file := builder.SortOrderID(order.OrderID()).Build()
		e.added = append(e.added, file)
		if x.Copied != nil {
			x.Copied(file.Count())
		}
	}
	buffer.reset()
	return nil
}
