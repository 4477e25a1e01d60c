package datafile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sampleBytes is how much of a file its layout is found from.
const sampleBytes = 1 << 20

// csvLayout is where the fields of a file are.
type csvLayout struct {
	in        *input
	decode    func(io.Reader) io.Reader
	separator rune
	// bareReturns is set if lines end in a carriage return alone, and spaced if each separator is
	// followed by a space.
	bareReturns, spaced bool
	// header has a name, perhaps empty, for each column. The rows are below headerLine.
	header     []string
	headerLine int
	reject     func(Place, error)
}

// record is a row of fields and the line on which it starts.
type record struct {
	cells []string
	line  int
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

// reach is the number of cells up to the last that is filled.
func (r record) reach() int {
	n := len(r.cells)
	for n > 0 && isBlank(r.cells[n-1]) {
		n--
	}
	return n
}

func (r record) filled() int { return len(slices.DeleteFunc(slices.Clone(r.cells), isBlank)) }

// decoderFor returns what makes UTF-8 of a file. Bytes that claim to be that already pass unchanged,
// so that bad ones can be reported rather than replaced.
func decoderFor(name string) (func(io.Reader) io.Reader, error) {
	encoding, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("--encoding %q is not a known encoding, such as windows-1252", name)
	}
	return func(raw io.Reader) io.Reader {
		buffered := bufio.NewReaderSize(raw, chunkBytes/4)
		if start, _ := buffered.Peek(1); encoding == unicode.UTF8 && len(start) == 1 && start[0] < utf8.RuneSelf {
			// There is no byte-order mark, and so nothing to change.
			return buffered
		}
		var decoder transform.Transformer = encoding.NewDecoder()
		if encoding == unicode.UTF8 {
			decoder = transform.Nop
		}
		return transform.NewReader(buffered, unicode.BOMOverride(decoder))
	}, nil
}

func (l *csvLayout) text() io.Reader {
	if l.bareReturns {
		return returnsToNewlines{l.decode(l.in.reader())}
	}
	return l.decode(l.in.reader())
}

type returnsToNewlines struct{ io.Reader }

func (r returnsToNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func findLayout(in *input, options Options) (*csvLayout, error) {
	decode, err := decoderFor(options.Encoding)
	if err != nil {
		return nil, err
	}
	l := &csvLayout{in: in, decode: decode, reject: options.reject}
	sample, err := io.ReadAll(io.LimitReader(l.text(), sampleBytes))
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(sample, 0) >= 0 {
		return nil, errors.New("it has zero bytes, so it is not UTF-8 text; if it is UTF-16, pass --encoding utf-16le")
	}
	if l.bareReturns = !bytes.Contains(sample, []byte("\n")); l.bareReturns {
		sample = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
	}
	separators, err := separatorsFor(options.Separator)
	if err != nil {
		return nil, err
	}
	records, width := l.chooseSeparator(sample, separators)
	if options.Columns != nil {
		l.header = options.Columns
		return l, nil
	}
	if err := l.findHeader(records, width, options); err != nil {
		return nil, err
	}
	// The header is split again, now that it is known whether spaces follow the separators.
	for _, r := range l.split(sample) {
		if r.line == l.headerLine {
			l.header = r.cells[:r.reach()]
		}
	}
	return l, nil
}

func separatorsFor(option string) ([]rune, error) {
	switch {
	case option == "":
		return []rune{'\t', ';', '|', ','}, nil
	case option == "tab" || option == `\t`:
		return []rune{'\t'}, nil
	case utf8.RuneCountInString(option) == 1 && !strings.ContainsAny(option, "\"\r\n"):
		return []rune(option), nil
	}
	return nil, fmt.Errorf("--separator %q is neither one character nor the word tab", option)
}

// sampleRecords is how many of a file's first rows its layout is found from.
const sampleRecords = 200

// chooseSeparator takes the one that splits most rows alike. A comma comes last among equals, as
// it also occurs in numbers and sentences. It returns the first rows, and their usual width.
func (l *csvLayout) chooseSeparator(sample []byte, separators []rune) (records []record, width int) {
	best, bestAlike := separators[len(separators)-1], 0
	for _, l.separator = range separators {
		split := l.split(sample)
		usual, alike := mode(split, func(r record) int { return len(r.cells) })
		if usual > 1 && 2*alike >= len(split) && alike > bestAlike {
			best, bestAlike = l.separator, alike
		}
	}
	l.separator = best
	records = l.split(sample)
	width, _ = mode(records, record.reach)
	return records, width
}

// split returns the first rows that are not blank, as far as they can be read.
func (l *csvLayout) split(sample []byte) (records []record) {
	reader := csv.NewReader(bytes.NewReader(sample))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.LazyQuotes = l.separator, -1, l.spaced, true
	for len(records) < sampleRecords {
		cells, err := reader.Read()
		if err != nil {
			break
		}
		r := record{cells: cells}
		if r.line, _ = reader.FieldPos(0); r.reach() > 0 {
			records = append(records, r)
		}
	}
	return records
}

// mode returns the commonest measure, the larger among equals, and how many records have it.
func mode(records []record, measure func(record) int) (commonest, count int) {
	counts := map[int]int{}
	for _, r := range records {
		m := measure(r)
		if counts[m]++; counts[m] > count || counts[m] == count && m > commonest {
			commonest, count = m, counts[m]
		}
	}
	return commonest, count
}

// findHeader passes over titles: rows that stop short of the table's width and fill at most half of it.
func (l *csvLayout) findHeader(records []record, width int, options Options) error {
	for _, r := range records {
		isTitle := r.reach() < width && 2*r.filled() <= width || strings.HasPrefix(r.cells[0], "sep=") || isComment(r, width)
		if r.line < options.HeaderLine || options.HeaderLine == 0 && isTitle {
			options.Note(fmt.Sprintf("%s: line %d is above the header, and is left out", l.in.name, r.line))
			continue
		}
		l.headerLine = r.line
		l.spaced = len(r.cells) > 1 && l.separator != '\t' &&
			!slices.ContainsFunc(r.cells[1:], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
		return nil
	}
	return errors.New("it has no header line")
}

func isComment(r record, width int) bool {
	return strings.HasPrefix(r.cells[0], "#") && r.reach() != width
}
