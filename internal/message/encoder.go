package message

import (
	"bytes"

	"freshet/internal/convert"
	"freshet/internal/jsonb"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Encoder spells rows as messages that a Decoder reads back, with instants in UTC.
type Encoder struct {
	// keys has what comes before each value of a JSON object. It is nil for CSV.
	keys    [][]byte
	scratch []byte
}

// NewEncoder returns an encoder of rows with the given fields.
func NewEncoder(format string, fields []types.Field) (*Encoder, error) {
	switch format {
	case CSV:
		return new(Encoder), nil
	case JSON:
		e := &Encoder{keys: make([][]byte, len(fields))}
		for i, field := range fields {
			e.keys[i] = append(jsonb.AppendQuoted(nil, field.Name), ':')
		}
		return e, nil
	}
	return nil, errNoFormat(format)
}

// Append adds one row, with no line end. cols has a vector for each field.
func (e *Encoder) Append(dst []byte, cols []*vector.Vector, row int) []byte {
	if e.keys == nil {
		return e.appendCSV(dst, cols, row)
	}
	dst = append(dst, '{')
	for i, key := range e.keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = convert.AppendJSON(append(dst, key...), cols[i], row, nil)
	}
	return append(dst, '}')
}

// appendCSV leaves a NULL empty, and so quotes empty text.
func (e *Encoder) appendCSV(dst []byte, cols []*vector.Vector, row int) []byte {
	for i, column := range cols {
		if i > 0 {
			dst = append(dst, ',')
		}
		if column.IsNull(row) {
			continue
		}
		e.scratch = convert.AppendText(e.scratch[:0], column, row, nil)
		if len(e.scratch) > 0 && !bytes.ContainsAny(e.scratch, ",\"\r\n"+byteOrderMark) {
			dst = append(dst, e.scratch...)
		} else {
			dst = append(append(append(dst, '"'), bytes.ReplaceAll(e.scratch, []byte(`"`), []byte(`""`))...), '"')
		}
	}
	return dst
}
