package datafile

import (
	"slices"

	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// fill replaces a vector's rows by the column's cells in a chunk: as numbers if all are short and
// plain, and otherwise as text for SQL to read.
func (c *textColumn) fill(to *vector.Vector, chunk *csvChunk) {
	pointed := c.spelling != nil && c.spelling.pointed
	switch {
	case c.Type.Kind == types.KindText:
		c.fillText(to, chunk)
	case c.Type.IsInteger() && fillNumbers[int64](c, to, types.Int64, chunk):
	case c.Type == types.Float64 && pointed && fillNumbers[float64](c, to, types.Float64, chunk):
	default:
		to.Reset(types.Text)
		for row := range chunk.lines {
			c.appendCell(to, chunk.cell(row, c.position))
		}
	}
}

func (c *textColumn) fillText(to *vector.Vector, chunk *csvChunk) {
	to.Reset(types.Text)
	data, offsets := to.Data, slices.Grow(to.Offsets, len(chunk.lines))
	var nullRows []int
	for row := range chunk.lines {
		if cell := chunk.cell(row, c.position); c.isNull(cell) {
			nullRows = append(nullRows, row)
		} else {
			data = append(data, cell...)
		}
		offsets = append(offsets, int32(len(data)))
	}
	to.Data, to.Offsets, to.Len = data, offsets, len(chunk.lines)
	for _, row := range nullRows {
		to.NullFlags()[row] = true
	}
}

// fillNumbers reports whether it could read every cell.
func fillNumbers[T int64 | float64](c *textColumn, to *vector.Vector, t types.Type, chunk *csvChunk) bool {
	to.Reset(t)
	values, whole := vector.Extend[T](to, len(chunk.lines)), t.IsInteger()
	for row := range values {
		cell := chunk.cell(row, c.position)
		value, hasPoint, ok := message.ShortNumber(cell)
		if !ok || whole && hasPoint || c.isNull(cell) {
			if _, null := c.respell(cell); !null {
				return false
			}
			to.NullFlags()[row] = true
			continue
		}
		values[row] = T(value)
	}
	return true
}
