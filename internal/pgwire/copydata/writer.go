package copydata

import (
	"slices"
	"strings"
	"time"

	"freshet/internal/array"
	"freshet/internal/convert"
	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
)

// Writer spells rows. Clients expect each result of its methods as a message of its own.
type Writer struct {
	format *statement.CopyFormat
	fields []types.Field
	zone   *time.Location
	// quoted marks the columns of FORCE_QUOTE, and inBinary all.
	quoted, inBinary []bool
	// finer lists the columns that can hold nanoseconds.
	finer []int
	// special marks the bytes that call for quotes or a backslash.
	special [256]bool
	// unsent is the binary header, which clients expect together with what follows it.
	unsent  string
	scratch []byte
}

// NewWriter returns a writer of rows with some fields.
func NewWriter(format *statement.CopyFormat, fields []types.Field, zone *time.Location) (w *Writer, err error) {
	w = &Writer{format: format, fields: fields, zone: zone}
	special := `\` + escapedBytes
	switch {
	case format.Binary:
		w.unsent, w.inBinary = binaryHeader, slices.Repeat([]bool{true}, len(fields))
		for i, field := range fields {
			if t := field.Type; t.Precision == 9 && (t.IsTimestamp() || t.Element().IsTimestamp()) {
				w.finer = append(w.finer, i)
			}
		}
	case format.CSV:
		special = string([]byte{format.Quote, '\r', '\n'})
	}
	for _, b := range append([]byte(special), format.Delimiter) {
		w.special[b] = true
	}
	w.quoted, err = flagsOf(format.ForceQuote, fields)
	return w, err
}

// Header returns the line of names, or nil if there is to be none.
func (w *Writer) Header() (line []byte) {
	if !w.format.Header {
		return nil
	}
	for i, field := range w.fields {
		line = w.delimit(line, i)
		line = w.protect(append(line, field.Name...), len(line), false)
	}
	return append(line, '\n')
}

// Trailer returns what follows the rows, or nil.
func (w *Writer) Trailer() []byte {
	if !w.format.Binary {
		return nil
	}
	return []byte(w.unsent + trailer)
}

// AppendRow writes one row of a batch.
func (w *Writer) AppendRow(dst []byte, rows *vector.Batch, row int) ([]byte, error) {
	if w.format.Binary {
		if err := w.checkExact(rows, row); err != nil {
			return nil, err
		}
		dst, w.unsent = append(dst, w.unsent...), ""
		return pgtypes.AppendRow(dst, rows, row, w.inBinary, nil)
	}
	for i, quoted := range w.quoted {
		if dst = w.delimit(dst, i); rows.Cols[i].IsNull(row) {
			dst = append(dst, w.format.Null...)
		} else {
			dst = w.protect(convert.AppendText(dst, rows.Cols[i], row, w.zone), len(dst), quoted)
		}
	}
	return append(dst, '\n'), nil
}

// checkExact refuses a row whose binary form would load as another.
func (w *Writer) checkExact(rows *vector.Batch, row int) error {
	for _, i := range w.finer {
		if hasNanoseconds(rows.Cols[i], row) {
			return sqlerr.New(sqlerr.DatetimeOverflow, "column %q has nanoseconds, for which the binary format has no room", w.fields[i].Name).
				WithHint("use the text or CSV format, or cast the column to microseconds")
		}
	}
	return nil
}

func hasNanoseconds(v *vector.Vector, row int) bool {
	if v.IsNull(row) {
		return false
	}
	v, at := v.Locate(row)
	if !v.Type.IsArray() {
		return vector.Values[int64](v)[at]%int64(time.Microsecond) != 0
	}
	elements := vector.New(v.Type.Element())
	array.Unpack(elements, v.Bytes(at))
	for i := range elements.Len {
		if hasNanoseconds(elements, i) {
			return true
		}
	}
	return false
}

func (w *Writer) delimit(dst []byte, column int) []byte {
	if column == 0 {
		return dst
	}
	return append(dst, w.format.Delimiter)
}

// protect quotes or escapes the value that dst has from start on, if it could be misread.
func (w *Writer) protect(dst []byte, start int, always bool) []byte {
	f, value := w.format, dst[start:]
	needed := always || f.CSV && (string(value) == f.Null || len(w.fields) == 1 && string(value) == endMark)
	for i := 0; i < len(value) && !needed; i++ {
		needed = w.special[value[i]]
	}
	if !needed {
		return dst
	}
	w.scratch, dst = append(w.scratch[:0], value...), dst[:start]
	if f.CSV {
		return w.appendQuoted(dst, w.scratch)
	}
	for _, b := range w.scratch {
		if w.special[b] {
			dst = append(dst, '\\')
			if at := strings.IndexByte(escapedBytes, b); at >= 0 {
				b = escapeLetters[at]
			}
		}
		dst = append(dst, b)
	}
	return dst
}

func (w *Writer) appendQuoted(dst, value []byte) []byte {
	f := w.format
	dst = append(dst, f.Quote)
	for _, b := range value {
		if b == f.Quote || b == f.Escape {
			dst = append(dst, f.Escape)
		}
		dst = append(dst, b)
	}
	return append(dst, f.Quote)
}
