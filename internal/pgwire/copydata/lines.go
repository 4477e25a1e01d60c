package copydata

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"freshet/internal/delimited"
	"freshet/internal/kernel"
	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
)

// endMark, alone on the last line, is how older clients end the data.
const endMark = `\.`

// literal is set in the Hi of a cell that had quotes or escapes, and so is not the word for NULL.
const literal = 1 << 31

// lines is the text and the CSV format.
type lines struct {
	*statement.CopyFormat
	fields              []types.Field
	neverNull, evenNull []bool
}

func newLines(format *statement.CopyFormat, fields []types.Field) (l *lines, err error) {
	l = &lines{CopyFormat: format, fields: fields}
	if l.neverNull, err = flagsOf(format.ForceNotNull, fields); err == nil {
		l.evenNull, err = flagsOf(format.ForceNull, fields)
	}
	return l, err
}

// flagsOf marks the fields that an option names.
func flagsOf(columns statement.CopyColumns, fields []types.Field) ([]bool, error) {
	flags := slices.Repeat([]bool{columns.All}, len(fields))
	for _, name := range columns.Names {
		at := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name })
		if at < 0 {
			at = slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
		}
		if at < 0 {
			return nil, sqlerr.New(sqlerr.InvalidColumnRef, "an option names the column %q, which is not among those copied", name)
		}
		flags[at] = true
	}
	return flags, nil
}

func (l *lines) trimStart(data []byte) ([]byte, error) {
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}

func (l *lines) trimEnd(data []byte) []byte {
	if len(data) > 0 && data[len(data)-1] != '\n' {
		data = append(data, '\n')
	}
	start := l.endOfRows(data[:max(len(data)-1, 0)])
	if string(bytes.TrimRight(data[start:], "\r\n")) == endMark {
		return data[:start]
	}
	return data
}

func (l *lines) endOfRows(data []byte) (end int) {
	switch {
	case !l.CSV:
		for {
			at := bytes.LastIndexByte(data, '\n')
			if at < 0 || (at-len(bytes.TrimRight(data[:at], `\`)))%2 == 0 {
				return at + 1
			}
			data = data[:at]
		}
	case l.Escape == l.Quote:
		return delimited.EndOfRows(data, l.Quote)
	}
	for at, quoted := 0, false; at < len(data); at++ {
		switch b := data[at]; {
		case quoted && b == l.Escape:
			at++
		case b == l.Quote:
			quoted = !quoted
		case b == '\n' && !quoted:
			end = at + 1
		}
	}
	return end
}

func (l *lines) split(c *chunk) (err error) {
	c.data = slices.Grow(c.data, delimited.Padding)
	data, padded := c.data, c.data[:len(c.data)+delimited.Padding]
	returns := bytes.Count(data, []byte("\r"))
	c.isSuspect = !pgtypes.IsText(data) || returns > 0 && returns != bytes.Count(data, []byte("\r\n"))
	special, inHeader := byte('\\'), c.isFirst && l.Header
	if l.CSV {
		special = l.Quote
	}
	if !inHeader && returns == 0 && bytes.IndexByte(data, special) < 0 {
		if cells, ok := delimited.AppendGrid(c.cells, data, l.Delimiter, len(l.fields)); ok {
			c.cells = cells
			return nil
		}
	}
	for at := 0; at < len(data); {
		// c.cells stays whole rows, so that an error can be numbered.
		cells := c.cells
		for ended := false; !ended; {
			if data[at] == special && l.CSV && l.Escape == l.Quote {
				cells, at = l.appendQuoted(cells, padded, at)
			}
			cells, at = delimited.AppendBareCells(cells, padded, at, l.Delimiter, special)
			stop := delimited.NextStop(padded, at, l.Delimiter, special)
			hi := stop
			switch {
			case data[stop] == special && l.CSV:
				hi, stop, err = l.unquote(data, at, stop)
			case data[stop] == special:
				hi, stop, err = l.unescape(c, at, stop)
			case stop > at && data[stop-1] == '\r':
				hi--
			}
			if err != nil {
				return err
			}
			cells = append(cells, delimited.Cell{Lo: uint32(at), Hi: uint32(hi)})
			at, ended = stop+1, data[stop] == '\n'
		}
		switch row := cells[len(c.cells):]; {
		case len(l.fields) > 1 && len(row) == 1 && row[0].Lo == row[0].Hi:
			// An empty line is neither a row nor the header.
		case inHeader:
			if inHeader, err = false, l.checkHeader(c, row); err != nil {
				return err
			}
		case len(row) == len(l.fields):
			c.cells = cells
		default:
			return l.wrongWidth(c, row)
		}
	}
	return nil
}

func (l *lines) appendQuoted(cells []delimited.Cell, padded []byte, at int) ([]delimited.Cell, int) {
	first := len(cells)
	cells, at = delimited.AppendQuotedCells(cells, padded, at, l.Delimiter, l.Quote)
	for i := first; i < len(cells); i++ {
		cells[i].Hi |= literal
	}
	return cells, at
}

func (c *chunk) text(cell delimited.Cell) []byte { return c.data[cell.Lo : cell.Hi&^literal] }

var errCarriageReturn = badFormat("a carriage return stands alone").WithHint(`lines end with \n or \r\n; within a value, quote or escape it`)

func (l *lines) checkCell(c *chunk, cell delimited.Cell) error {
	if cell.Hi&literal == 0 && bytes.IndexByte(c.text(cell), '\r') >= 0 {
		return errCarriageReturn
	}
	return pgtypes.CheckText(c.text(cell))
}

func (l *lines) checkCells(c *chunk, row []delimited.Cell) error {
	for _, cell := range row {
		if err := l.checkCell(c, cell); err != nil {
			return err
		}
	}
	return nil
}

func (l *lines) wrongWidth(c *chunk, row []delimited.Cell) error {
	if err := l.checkCells(c, row); err != nil {
		return err
	}
	return badFormat("there are %d values for %d columns, starting with %.40q", len(row), len(l.fields), c.text(row[0])).
		WithHint("the delimiter is %q", l.Delimiter)
}

func (l *lines) checkHeader(c *chunk, row []delimited.Cell) error {
	if err := l.checkCells(c, row); err != nil || !l.MatchHeader {
		return err
	}
	if len(row) != len(l.fields) {
		return badFormat("the header above it has %d names for %d columns", len(row), len(l.fields))
	}
	for i, cell := range row {
		if string(c.text(cell)) != l.fields[i].Name {
			return badFormat("the header above it has %.80q in place of %q", c.text(cell), l.fields[i].Name)
		}
	}
	return nil
}

func (l *lines) endsCell(b byte) bool { return b == l.Delimiter || b == '\n' || b == '\r' }

// endLiteral returns what unquote does, once the text reaches hi and the byte at a place endsCell.
func endLiteral(data []byte, hi, at int) (markedHi, stop int, err error) {
	if data[at] == '\r' {
		if at++; data[at] != '\n' {
			return 0, 0, errCarriageReturn
		}
	}
	return hi | literal, at, nil
}

// unquote finishes in place a cell of CSV that starts at lo, from its first quote on. It returns the
// cell's Hi, and the place of the delimiter or line end after it.
func (l *lines) unquote(data []byte, lo, at int) (hi, stop int, err error) {
	// Two inch marks in a file that quotes nothing must not make one value of the rows between them.
	quoted, opensLate := false, len(bytes.TrimLeft(data[lo:at], " ")) > 0
	for hi = at; at < len(data); at++ {
		switch b := data[at]; {
		case quoted && b == l.Escape && (data[at+1] == l.Quote || data[at+1] == l.Escape):
			at++
		case b == l.Quote:
			quoted = !quoted
			continue
		case quoted && opensLate && b == '\n':
			return 0, 0, badFormat("a quote opens within a value, and is never closed on its line").WithHint("quote all of a value that has %c in it", l.Quote)
		case !quoted && l.endsCell(b):
			return endLiteral(data, hi, at)
		}
		data[hi] = data[at]
		hi++
	}
	return 0, 0, badFormat("a quoted value is never closed").WithHint("look for a stray %c", l.Quote)
}

// The letters that stand for control characters after a backslash.
const escapeLetters, escapedBytes = "bfnrtv", "\b\f\n\r\t\v"

// unescape is unquote for the text format.
func (l *lines) unescape(c *chunk, lo, at int) (hi, stop int, err error) {
	data := c.data
	if hi = lo + len(l.Null); hi < len(data) && string(data[lo:hi]) == l.Null {
		if stop = hi; data[stop] == '\r' && data[stop+1] == '\n' {
			stop++
		}
		if data[stop] == l.Delimiter || data[stop] == '\n' {
			return hi, stop, nil
		}
	}
	for hi = at; at < len(data); at++ {
		b := data[at]
		switch {
		case l.endsCell(b):
			return endLiteral(data, hi, at)
		case b == '\\' && data[at+1] == '.':
			return 0, 0, badFormat(`%s ends the data, and must be alone on the last line`, endMark)
		case b == '\\':
			var length int
			b, length = escaped(data[at+1:])
			at, c.isSuspect = at+length, c.isSuspect || b == 0 || b >= utf8.RuneSelf
		}
		data[hi] = b
		hi++
	}
	return 0, 0, badFormat("the data ends with a backslash")
}

// escaped reads what follows a backslash: a letter, up to three octal digits, x and up to two
// hexadecimal ones, or else any byte, which stands for itself.
func escaped(data []byte) (b byte, length int) {
	if at := strings.IndexByte(escapeLetters, data[0]); at >= 0 {
		return escapedBytes[at], 1
	}
	digits, start := "01234567", 0
	if data[0] == 'x' {
		digits, start = "0123456789abcdef", 1
	}
	for length = start; length < min(3, len(data)); length++ {
		next := data[length]
		if next >= 'A' {
			next |= 'a' - 'A'
		}
		digit := strings.IndexByte(digits, next)
		if digit < 0 {
			break
		}
		b = b*byte(len(digits)) + byte(digit)
	}
	if length == start {
		return data[0], 1
	}
	return b, length
}

// shortCell is the size of the one move that copies any short cell. The next overwrites its excess.
const shortCell = 32

func (l *lines) fill(to *vector.Vector, c *chunk, column int) error {
	to.Reset(types.Text)
	to.Len = c.rows.Len
	mayBeNull, evenLiteral := !l.neverNull[column], l.evenNull[column]
	for row := 0; row < to.Len && c.isSuspect; row++ {
		if err := l.checkCell(c, c.cells[row*len(l.fields)+column]); err != nil {
			return kernel.Blame(row, err)
		}
	}
	to.Offsets = vector.Sized(to.Offsets, to.Len+1)
	to.Offsets[0] = 0
	data, ends, end := vector.Sized(to.Data, len(c.data)+shortCell), to.Offsets[1:], 0
	for row := range ends {
		cell := c.cells[row*len(l.fields)+column]
		switch text, isLiteral := c.text(cell), cell.Hi&literal != 0; {
		case string(text) == l.Null && (isLiteral && evenLiteral || !isLiteral && mayBeNull):
			to.NullFlags()[row] = true
		case len(text) <= shortCell && cap(text) >= shortCell:
			*(*[shortCell]byte)(data[end:]) = [shortCell]byte(text[:shortCell])
			end += len(text)
		default:
			end += copy(data[end:], text)
		}
		ends[row] = int32(end)
	}
	to.Data = data[:end]
	return nil
}
