package array

import (
	"slices"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// Zip adds to dst an array for each row, of that row's values in columns. They all have one type of
// fixed width, so each element's place is known and they can be filled a column at a time.
func Zip(dst *vector.Vector, columns []*vector.Vector, rows int) {
	stride := LayoutOf(columns[0].Type).stride
	start, size := len(dst.Data), stride*len(columns)
	dst.Data = slices.Grow(dst.Data, rows*size)[:start+rows*size]
	for row := range rows {
		dst.Offsets = append(dst.Offsets, int32(start+(row+1)*size))
	}
	if dst.Len += rows; len(dst.Nulls) > 0 {
		dst.Nulls = append(dst.Nulls, make([]bool, rows)...)
	}
	for i, column := range columns {
		at := start + i*stride
		if column.Type.Physical() == types.PhysInt64 && column.IsFlat() && !column.MayHaveNulls() {
			for _, value := range vector.Values[uint64](column)[:rows] {
				dst.Data[at] = markValue
				bigEndian.PutUint64(dst.Data[at+1:], value^1<<63)
				at += size
			}
			continue
		}
		for row := range rows {
			Append(dst.Data[at+row*size:][:0], column, row)
		}
	}
}
