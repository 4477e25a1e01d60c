package datafile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"freshet/internal/delimited"
	"freshet/internal/message"
	"freshet/internal/sqlerr"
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
	// Where bad rows are set aside, written is the data before any quote was taken off, rows has
	// the place there of each of lines, and misfits has the rows that were left out.
	written []byte
	rows    []span
	misfits []misfit
}

type span = message.Span

type misfit struct {
	line  int
	whole span
	err   error
}

var chunks = sync.Pool{New: func() any { return &csvChunk{split: make(chan error, 1)} }}

// text is valid until the chunk is reused.
func (c *csvChunk) text(s span) string {
	return unsafe.String(unsafe.SliceData(c.data), len(c.data))[s.Lo:s.Hi]
}

func (c *csvChunk) cell(row, column int) string { return c.text(c.cells[row*c.width+column]) }

// scan hands over the rows below the header, a chunk at a time, each valid during the call.
func (l *csvLayout) scan(ctx context.Context, use func(*csvChunk) error) error {
	ordered := make(chan *csvChunk, 2*runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer close(ordered)
		defer sqlerr.Recover(&err)
		return l.readChunks(func(chunk *csvChunk) error {
			go func() {
				var err error
				defer func() { chunk.split <- err }()
				defer sqlerr.Recover(&err)
				err = l.splitChunk(chunk)
			}()
			select {
			case ordered <- chunk:
				return ctx.Err()
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() (err error) {
		defer sqlerr.Recover(&err)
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
			// A stray quote misleads this, but only past a row that is then refused.
			end = delimited.EndOfRows(data, '"')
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

// splitChunk finds the cells. The data ends with a line end.
func (l *csvLayout) splitChunk(c *csvChunk) error {
	unreadable := checkUTF8(c.data, c.firstLine)
	if unreadable != nil && !c.cut && l.reject == nil {
		return unreadable
	}
	if c.written, c.rows, c.misfits = c.written[:0], c.rows[:0], nil; l.reject != nil {
		c.written = append(c.written, c.data...)
	}
	c.data = slices.Grow(c.data, delimited.Padding)
	data, splitter, cells := c.data, message.Splitter{Separator: string(l.separator), Spaced: l.spaced}, c.cells[:0]
	c.lines, c.width = c.lines[:0], len(l.header)
	for at, line := 0, c.firstLine; at < len(data); {
		// With one column, only quotes tell a row that holds NULL from an empty line.
		first, start, kept := len(cells), at, c.width == 1 && data[at] == '"'
		var breaks int
		var err error
		if cells, at, breaks, err = splitter.Row(cells, data, at); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if c.cut {
			return fmt.Errorf("line %d is longer than the limit of %d MiB", line, maxRowBytes>>20)
		}
		row := cells[first:]
		reach := len(row)
		for reach > 0 && isBlank(c.text(row[reach-1])) {
			reach--
		}
		whole, fits := span{Lo: uint32(start), Hi: uint32(at)}, len(row) >= c.width && reach <= c.width
		switch {
		case reach == 0 && !kept || line == l.headerLine:
			cells = cells[:first]
		case !fits && l.reject == nil:
			return fmt.Errorf("line %d has %d fields but the header has %d: %.60q; mend or remove it, or check --separator and --header-line",
				line, len(row), c.width, data[row[0].Lo:row[len(row)-1].Hi])
		case !fits:
			cells, c.misfits = cells[:first], append(c.misfits, misfit{line, whole, fmt.Errorf("it has %d fields but the header has %d", len(row), c.width)})
		case unreadable != nil && !utf8.Valid(c.written[start:at]):
			cells, c.misfits = cells[:first], append(c.misfits, misfit{line, whole, message.ErrNotUTF8})
		default:
			if cells, c.lines = cells[:first+c.width], append(c.lines, line); l.reject != nil {
				c.rows = append(c.rows, whole)
			}
		}
		line += 1 + breaks
	}
	c.cells = cells
	return nil
}

func (c *csvChunk) place(row int) Place {
	if len(c.rows) == 0 {
		return linePlace(c.lines[row])
	}
	return c.placeOf(c.lines[row], c.rows[row])
}

func (c *csvChunk) placeOf(line int, whole span) Place {
	place := linePlace(line)
	place.Bytes = bytes.TrimRight(c.written[whole.Lo:whole.Hi], "\r\n")
	return place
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
