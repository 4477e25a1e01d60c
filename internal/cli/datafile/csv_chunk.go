package datafile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/sync/errgroup"
)

const (
	// chunkBytes lets a chunk and its cells stay in a core's cache while each column is walked.
	chunkBytes  = 256 << 10
	maxRowBytes = 64 << 20
)

// csvChunk is whole rows of a file. Chunks are split on all cores, and used in order.
type csvChunk struct {
	data      []byte
	firstLine int
	// cut is set if the data stops inside a row that is too long.
	cut bool
	// cells has width entries for each row that is not blank, and lines the line on which each starts.
	cells []span
	width int
	lines []int
	split chan error
}

type span struct{ lo, hi uint32 }

var chunks = sync.Pool{New: func() any { return &csvChunk{split: make(chan error, 1)} }}

// text is valid until the chunk is reused.
func (c *csvChunk) text(s span) string {
	return unsafe.String(unsafe.SliceData(c.data), len(c.data))[s.lo:s.hi]
}

func (c *csvChunk) cell(row, column int) string { return c.text(c.cells[row*c.width+column]) }

// scan hands over the rows below the header, a chunk at a time, each valid during the call.
func (l *csvLayout) scan(ctx context.Context, use func(*csvChunk) error) error {
	ordered := make(chan *csvChunk, 2*runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(ordered)
		return l.readChunks(func(chunk *csvChunk) error {
			go func() { chunk.split <- l.splitChunk(chunk) }()
			select {
			case ordered <- chunk:
				return ctx.Err()
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error {
		for chunk := range ordered {
			if err := <-chunk.split; err != nil {
				return err
			}
			if err := use(chunk); err != nil {
				return err
			}
			chunks.Put(chunk)
		}
		return nil
	})
	return group.Wait()
}

// readChunks starts at the header, since titles need not follow the rules of CSV.
func (l *csvLayout) readChunks(hand func(*csvChunk) error) error {
	text, line := bufio.NewReader(l.text()), 1
	for ; line < l.headerLine; line++ {
		if _, err := text.ReadString('\n'); err != nil {
			return err
		}
	}
	var rest []byte
	for {
		chunk := chunks.Get().(*csvChunk)
		data, end := chunk.data[:0], 0
		data = append(data, rest...)
		var err error
		for end == 0 && err == nil && len(data) < maxRowBytes {
			filled, more := len(data), max(chunkBytes, len(data))
			data = slices.Grow(data, more)
			var n int
			n, err = io.ReadFull(text, data[filled:filled+more])
			data = data[:filled+n]
			end = endOfRows(data)
		}
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !ended {
			return err
		}
		last := ended || end == 0
		if chunk.cut = last && !ended; last {
			data = append(data, '\n')
			end = len(data)
		}
		rest = append(rest[:0], data[end:]...)
		chunk.data, chunk.firstLine = data[:end], line
		line += bytes.Count(chunk.data, []byte{'\n'})
		if err := hand(chunk); err != nil || last {
			return err
		}
	}
}

// endOfRows is the place after the last line end that is outside quotes, or 0. A stray quote
// misleads it, but only past a row that is then refused.
func endOfRows(data []byte) int {
	quotes := bytes.Count(data, []byte{'"'})
	for end := len(data); ; {
		at := bytes.LastIndexByte(data[:end], '\n')
		if quotes -= bytes.Count(data[at+1:end], []byte{'"'}); at < 0 || quotes%2 == 0 {
			return at + 1
		}
		end = at
	}
}

// splitChunk finds the cells, and takes the quotes off them in place. The data ends with a line end.
func (l *csvLayout) splitChunk(c *csvChunk) error {
	data, separator, line := c.data, string(l.separator), c.firstLine
	if err := checkUTF8(data, line); err != nil && !c.cut {
		return err
	}
	// A word can be read at any place in the data.
	data = slices.Grow(data, wordBytes)
	c.data = data
	padded, mark := data[:len(data)+wordBytes], separator[0]
	cells, simple := c.cells[:0], len(separator) == 1 && !l.spaced
	c.lines, c.width = c.lines[:0], len(l.header)
	for at := 0; at < len(data); line++ {
		// With one column, only quotes tell a row that holds NULL from an empty line.
		first, rowLine, kept := len(cells), line, c.width == 1 && data[at] == '"'
		for ended := false; !ended; {
			if simple && data[at] != '"' {
				cells, at = appendBareCells(cells, padded, at, mark)
			}
			for l.spaced && data[at] == ' ' {
				at++
			}
			var hi int
			lo := at
			if data[at] == '"' {
				var breaks int
				lo++
				if hi, at, breaks = unquote(padded, lo, len(data)); at < 0 {
					return strayQuote(rowLine, `extraneous or missing " in a quoted field`)
				}
				if line += breaks; data[at] == '\r' && data[at+1] == '\n' {
					at++
				}
			} else {
				for at = nextStop(padded, at, mark); data[at] >= utf8.RuneSelf && !bytes.HasPrefix(data[at:], []byte(separator)); {
					at = nextStop(padded, at+1, mark)
				}
				if hi = at; data[at] == '\n' && hi > lo && data[hi-1] == '\r' {
					hi--
				}
			}
			cells = append(cells, span{uint32(lo), uint32(hi)})
			switch {
			case data[at] == mark && (len(separator) == 1 || bytes.HasPrefix(data[at:], []byte(separator))):
				at += len(separator)
			case data[at] == '\n':
				at, ended = at+1, true
			default:
				return strayQuote(rowLine, `a stray "`)
			}
		}
		if c.cut {
			return fmt.Errorf("line %d is longer than the limit of %d MiB", rowLine, maxRowBytes>>20)
		}
		row := cells[first:]
		reach := len(row)
		for reach > 0 && isBlank(c.text(row[reach-1])) {
			reach--
		}
		switch {
		case reach == 0 && !kept || rowLine == l.headerLine:
			cells = cells[:first]
		case len(row) < c.width || reach > c.width:
			return fmt.Errorf("line %d has %d fields but the header has %d: %.60q; mend or remove it, or check --separator and --header-line",
				rowLine, len(row), c.width, data[row[0].lo:row[len(row)-1].hi])
		default:
			cells, c.lines = cells[:first+c.width], append(c.lines, rowLine)
		}
	}
	c.cells = cells
	return nil
}

const wordBytes = 8

// matches has the high bit set in each byte of a word that equals b.
func matches(word uint64, b byte) uint64 {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	word ^= ones * uint64(b)
	return ^(word&lows + lows | word | lows)
}

// nextStop finds the next mark, quote or line end.
func nextStop(padded []byte, at int, mark byte) int {
	for ; ; at += wordBytes {
		word := binary.LittleEndian.Uint64(padded[at:])
		if found := matches(word, mark) | matches(word, '"') | matches(word, '\n'); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
}

// appendBareCells adds the cells that a mark ends before the next quote or line end, and returns
// where the cell after them starts.
func appendBareCells(cells []span, padded []byte, lo int, mark byte) ([]span, int) {
	for at := lo; ; at += wordBytes {
		word := binary.LittleEndian.Uint64(padded[at:])
		stops := matches(word, '"') | matches(word, '\n')
		for marks := matches(word, mark) & (stops&-stops - 1); marks != 0; marks &= marks - 1 {
			hi := at + bits.TrailingZeros64(marks)/8
			cells, lo = append(cells, span{uint32(lo), uint32(hi)}), hi+1
		}
		if stops != 0 {
			return cells, lo
		}
	}
}

// unquote makes padded[lo:hi] the text of the quoted field that starts at lo. It returns the place
// after the closing quote, or -1 if there is none before end, and the number of line ends passed.
func unquote(padded []byte, lo, end int) (hi, next, breaks int) {
	for hi, next = lo, lo; next < end; hi, next = hi+1, next+1 {
		stop := nextStop(padded, next, '"')
		if hi != next {
			copy(padded[hi:], padded[next:stop])
		}
		switch hi, next = hi+stop-next, stop; {
		case padded[stop] == '\n':
			breaks++
		case padded[stop+1] == '"':
			next++
		default:
			return hi, stop + 1, breaks
		}
		padded[hi] = padded[stop]
	}
	return 0, -1, 0
}

func strayQuote(line int, what string) error {
	return fmt.Errorf("line %d: %s; a field that holds a quote must be quoted, with that quote doubled", line, what)
}

// checkUTF8 takes whole lines, and the number of the first.
func checkUTF8(data []byte, line int) error {
	if utf8.Valid(data) {
		return nil
	}
	for text := range strings.Lines(string(data)) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;|\t\r\n", r) }) {
			if !utf8.ValidString(word) {
				return fmt.Errorf("line %d: %.40q is not UTF-8; pass --encoding, such as --encoding windows-1252", line, word)
			}
		}
		line++
	}
	return nil
}
