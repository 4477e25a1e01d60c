package message

import (
	"slices"
	"strings"
	"unicode/utf8"

	"freshet/internal/delimited"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// csvFormat reads one row with no header.
type csvFormat struct {
	splitter Splitter
	// order has the field of each cell.
	order []int
	// copies has the messages, since splitting changes them. A line end comes before each, so that
	// no cell ends at 0, and the byte before a cell tells whether it was quoted.
	copies []byte
	cells  []Span
}

func newCSVFormat(fields []types.Field, separator string, columns []string) (*csvFormat, error) {
	if separator == "tab" || separator == `\t` {
		separator = "\t"
	}
	if utf8.RuneCountInString(separator) != 1 || strings.ContainsAny(separator, "\"\r\n") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the separator %q is neither one character nor the word tab", separator)
	}
	f := &csvFormat{splitter: Splitter{Separator: separator}}
	for _, name := range columns {
		field := FindField(fields, name)
		if field < 0 || slices.Contains(f.order, field) {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the option columns has %q, which is no column or is listed twice", name)
		}
		f.order = append(f.order, field)
	}
	for field := 0; columns == nil && field < len(fields); field++ {
		f.order = append(f.order, field)
	}
	return f, nil
}

func (f *csvFormat) reset() { f.copies = f.copies[:0] }

func (f *csvFormat) split(message []byte, cells []Span) (text []byte, op Op, err error) {
	start := len(f.copies)
	f.copies = append(append(f.copies, '\n'), strings.TrimRight(asString(message), "\r\n")...)
	f.copies = slices.Grow(append(f.copies, '\n'), delimited.Padding)
	text = f.copies[start:]
	var next int
	switch f.cells, next, _, err = f.splitter.Row(f.cells[:0], text, 1); {
	case err != nil:
		return nil, op, sqlerr.New(sqlerr.BadFileFormat, "%w", err)
	case next < len(text):
		return nil, op, sqlerr.New(sqlerr.BadFileFormat, "it has more than one row")
	case len(f.cells) != len(f.order):
		return nil, op, sqlerr.New(sqlerr.BadFileFormat, "it has %d fields where %d are expected", len(f.cells), len(f.order))
	}
	for i, cell := range f.cells {
		cells[f.order[i]] = cell
	}
	return text, op, nil
}

func (*csvFormat) spell(text []byte, cell Span, t types.Type, _ *[]byte) ([]byte, bool) {
	value := text[cell.Lo:cell.Hi]
	if t.Width() == 0 {
		return value, len(value) == 0 && text[cell.Lo-1] != '"'
	}
	trimmed := strings.TrimSpace(asString(value))
	return value, trimmed == "" || IsMissing(trimmed)
}
