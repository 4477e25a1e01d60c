package lakehouse

import (
	"cmp"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// rowBuffer gathers scanned rows. Series columns stay dictionaries, all on the one list of ids.
type rowBuffer struct {
	shape   *shape
	rows    int
	bytes   int64
	columns []*vector.Vector
	series  []uint32
	tags    []*vector.Vector
	sorter  compare.Sorter
}

const (
	// sortBytesPerRow is roughly what splitting and sorting add to a buffered row.
	sortBytesPerRow = 32
	usualTextBytes  = 24
)

// bufferedRowBytes guesses the size of a row in a buffer.
func (s *shape) bufferedRowBytes() int64 {
	bytes := sortBytesPerRow
	for _, id := range s.columns {
		if !s.def.IsSeries(id) {
			bytes += cmp.Or(s.def.Column(id).ValueType().Width(), usualTextBytes)
		}
	}
	return int64(bytes)
}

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

// add returns the memory that the buffer now holds, spare room included.
func (b *rowBuffer) add(batch *scan.Batch, sel []uint32) (held int64) {
	b.rows += len(sel)
	b.bytes = int64(b.rows) * sortBytesPerRow
	held = b.bytes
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
		b.bytes += int64(len(column.Data) + len(column.Nulls) + 4*len(column.Offsets))
		held += column.Footprint()
	}
	return held
}

func (b *rowBuffer) reset() {
	b.rows, b.bytes, b.series = 0, 0, b.series[:0]
	for _, column := range b.columns {
		if column.Dict == nil {
			column.Reuse(column.Type)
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
	eachRun(days, func(day partition, lo, hi int) {
		rows := parts[day]
		for row := lo; row < hi; row++ {
			rows = append(rows, uint32(row))
		}
		parts[day] = rows
	})
	poolThinDays(parts, func(rows []uint32) int64 { return int64(len(rows)) })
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
