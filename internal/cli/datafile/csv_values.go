package datafile

import (
	"slices"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// exactDigits is the most digits of which a double holds every integer. One division of such an
// integer by a power of ten then rounds just as parsing would.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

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
		digits, places, negative, ok := shortNumber(cell)
		if !ok || whole && places > 0 || c.isNull(cell) {
			if _, null := c.respell(cell); !null {
				return false
			}
			to.NullFlags()[row] = true
			continue
		}
		value := T(float64(digits) / powersOfTen[places])
		if negative {
			value = -value
		}
		values[row] = value
	}
	return true
}

// shortNumber reads up to exactDigits digits, with perhaps a minus before them and a point among them.
func shortNumber(cell string) (digits int64, places int, negative, ok bool) {
	if negative = cell != "" && cell[0] == '-'; negative {
		cell = cell[1:]
	}
	if cell == "" || len(cell) > exactDigits {
		return 0, 0, false, false
	}
	for i := range len(cell) {
		switch digit := cell[i] - '0'; {
		case digit <= 9:
			digits = 10*digits + int64(digit)
		case cell[i] == '.' && places == 0 && i < len(cell)-1:
			places = len(cell) - 1 - i
		default:
			return 0, 0, false, false
		}
	}
	return digits, places, negative, true
}
