package lakehouse

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"

	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/lakehouse/parquetscan"
)

// survey is what must be known of a column before its file is begun.
type survey struct {
	nulls, nans int64
	// longest is the length of the longest text.
	longest int
	// unbounded says that the column must have no bounds. Engines sort NaN above every number,
	// yet prune by bounds that leave it out, and so would miss it. Spark misreads the bounds of UUIDs.
	unbounded bool
}

func (f field) survey(column *vector.Vector, rows []uint32) (s survey) {
	if column.MayHaveNulls() {
		for _, row := range rows {
			if column.IsNull(int(row)) {
				s.nulls++
			}
		}
	}
	switch stored, _ := column.Locate(0); column.Type.Physical() {
	case types.PhysFloat32:
		values := vector.Values[float32](stored)
		s.nans = countRows(column, rows, func(i int) bool { return math.IsNaN(float64(values[i])) })
	case types.PhysFloat64:
		values := vector.Values[float64](stored)
		s.nans = countRows(column, rows, func(i int) bool { return math.IsNaN(values[i]) })
	case types.PhysBytes:
		for _, row := range rows {
			if _, at := column.Locate(int(row)); !column.IsNull(int(row)) {
				s.longest = max(s.longest, len(stored.Bytes(at)))
			}
		}
		s.unbounded = f.id != parquetscan.PathFieldID && s.longest > maxBoundBytes
	}
	s.unbounded = s.unbounded || s.nans > 0 || f.sourceType == types.UUID || f.sourceType.IsArray()
	return s
}

// countRows counts the rows, not NULL, whose stored value matches.
func countRows(column *vector.Vector, rows []uint32, matches func(stored int) bool) (count int64) {
	for _, row := range rows {
		if _, at := column.Locate(int(row)); matches(at) && !column.IsNull(int(row)) {
			count++
		}
	}
	return count
}

// metrics is what a manifest records of a file, by field id, for readers to skip it by.
type metrics struct {
	sizes, values, nulls, nans map[int]int64
	lower, upper               map[int][]byte
	rowGroupOffsets            []int64
}

func metricsOf(file parquet.FileView, fields []field, surveys []survey) *metrics {
	m := &metrics{
		sizes: map[int]int64{}, values: map[int]int64{}, nulls: map[int]int64{}, nans: map[int]int64{},
		lower: map[int][]byte{}, upper: map[int][]byte{},
	}
	rowGroups := file.Metadata().RowGroups
	for _, group := range rowGroups {
		m.rowGroupOffsets = append(m.rowGroupOffsets, group.FileOffset)
	}
	for i, f := range fields {
		if f.sourceType.IsArray() {
			continue
		}
		t := parquetLeaf(f.leafType()).Type()
		var bounds []parquet.Value
		for _, group := range rowGroups {
			chunk := &group.Columns[i].MetaData
			m.sizes[f.id] += chunk.TotalCompressedSize
			m.values[f.id] += chunk.NumValues
			if stats := &chunk.Statistics; !surveys[i].unbounded && stats.NullCount < chunk.NumValues {
				bounds = append(bounds, t.Kind().Value(stats.MinValue), t.Kind().Value(stats.MaxValue))
			}
		}
		m.nulls[f.id] = surveys[i].nulls
		if f.sourceType.IsFloat() {
			m.nans[f.id] = surveys[i].nans
		}
		if len(bounds) > 0 {
			m.lower[f.id] = f.bound(slices.MinFunc(bounds, t.Compare), true)
			m.upper[f.id] = f.bound(slices.MaxFunc(bounds, t.Compare), false)
		}
	}
	return m
}

// bound spells a value as Iceberg does, which is as Parquet does but for decimals and zeros.
func (f field) bound(value parquet.Value, lower bool) []byte {
	spelt := value.AppendBytes([]byte{})
	switch kind := value.Kind(); {
	case f.sourceType.Kind == types.KindDecimal:
		if kind != parquet.FixedLenByteArray {
			slices.Reverse(spelt)
		}
		for len(spelt) > 1 && int8(spelt[0]) == int8(spelt[1])>>7 {
			spelt = spelt[1:]
		}
	case kind == parquet.Float && value.Float() == 0 || kind == parquet.Double && value.Double() == 0:
		// Iceberg puts -0 below 0, and the file may hold either.
		if clear(spelt); lower {
			spelt[len(spelt)-1] = 0x80
		}
	}
	return spelt
}

func (m *metrics) applyTo(file *iceberg.DataFileBuilder) {
	file.ColumnSizes(m.sizes).ValueCounts(m.values).NullValueCounts(m.nulls).NaNValueCounts(m.nans).
		LowerBoundValues(m.lower).UpperBoundValues(m.upper).SplitOffsets(m.rowGroupOffsets)
}

// spanOf returns the bounds of a 64-bit field. It has none if all its values are NULL.
func spanOf(file iceberg.DataFile, id int) (s span, ok bool) {
	lower, upper := file.LowerBoundValues()[id], file.UpperBoundValues()[id]
	if len(lower) != 8 || len(upper) != 8 {
		return span{}, false
	}
	return span{int64(binary.LittleEndian.Uint64(lower)), int64(binary.LittleEndian.Uint64(upper))}, true
}
