package copydata

import (
	"bytes"
	"encoding/binary"

	"freshet/internal/delimited"
	"freshet/internal/kernel"
	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The binary format is
//
//	signature, flags (4 bytes), length of an extension (4 bytes) and its bytes, rows, trailer
//
// with each row as pgtypes.AppendRow writes it.
const (
	signature    = "PGCOPY\n\xff\r\n\x00"
	binaryHeader = signature + "\x00\x00\x00\x00\x00\x00\x00\x00"
	trailer      = "\xff\xff"
)

// tuples is the binary format. It has each column's type.
type tuples []*pgtypes.Type

// nullCell is no cell's place, since a length comes first.
var nullCell delimited.Cell

func newTuples(fields []types.Field) (t tuples) {
	for _, field := range fields {
		t = append(t, pgtypes.Of(field.Type))
	}
	return t
}

func (tuples) trimStart(data []byte) ([]byte, error) {
	if len(data) >= len(binaryHeader) && bytes.HasPrefix(data, []byte(signature)) {
		// The upper half of the flags is for changes that a reader must understand.
		if binary.BigEndian.Uint16(data[len(signature):]) != 0 {
			return nil, sqlerr.Unsupported("binary COPY data with flags in its header")
		}
		if _, rows, whole := pgtypes.CutValue(data[len(signature)+4:]); whole {
			return rows, nil
		}
	}
	return nil, badFormat("the data does not start with the header of the binary format")
}

func (tuples) trimEnd(data []byte) []byte { return data }

// endOfRows goes past what is no row, for split to refuse it.
func (t tuples) endOfRows(data []byte) int {
	for rest := data; ; {
		end := len(data) - len(rest)
		if len(rest) <= len(trailer) {
			return end
		}
		if int(binary.BigEndian.Uint16(rest)) != len(t) {
			return len(data)
		}
		rest = rest[2:]
		for range t {
			var whole bool
			if _, rest, whole = pgtypes.CutValue(rest); !whole {
				return end
			}
		}
	}
}

var errCutShort = badFormat("the data ends within the row")

func (t tuples) split(c *chunk) error {
	for rest := c.data; len(rest) > 0 && string(rest) != trailer; {
		switch {
		case len(rest) < 2:
			return errCutShort
		case string(rest[:2]) == trailer:
			return badFormat("more follows the mark that ends the data")
		case int(binary.BigEndian.Uint16(rest)) != len(t):
			return badFormat("there are %d values for %d columns", binary.BigEndian.Uint16(rest), len(t))
		}
		rest = rest[2:]
		for range t {
			value, after, whole := pgtypes.CutValue(rest)
			if !whole {
				return errCutShort
			}
			cell, hi := nullCell, len(c.data)-len(after)
			if value != nil {
				cell = delimited.Cell{Lo: uint32(hi - len(value)), Hi: uint32(hi)}
			}
			c.cells, rest = append(c.cells, cell), after
		}
	}
	return nil
}

func (t tuples) fill(to *vector.Vector, c *chunk, column int) error {
	to.Reset(t[column].Carrier())
	for row := range c.rows.Len {
		if cell := c.cells[row*len(t)+column]; cell == nullCell {
			to.AppendNulls(1)
		} else if err := t[column].Decode(to, c.text(cell)); err != nil {
			return kernel.Blame(row, err)
		}
	}
	return nil
}
