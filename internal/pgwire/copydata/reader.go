// Package copydata reads and writes the data of COPY, in PostgreSQL's text, CSV and binary formats.
// A Reader or a Writer belongs to one goroutine.
package copydata

import (
	"errors"
	"runtime"
	"time"

	"freshet/internal/convert"
	"freshet/internal/delimited"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
)

const (
	// chunkBytes lets a chunk and its cells stay in a core's cache while each column is walked.
	chunkBytes  = 128 << 10
	maxRowBytes = 256 << 20
)

// syntax is what differs between the formats.
type syntax interface {
	// trimStart and trimEnd take off what comes before the first row and after the last.
	trimStart(data []byte) ([]byte, error)
	trimEnd(data []byte) []byte
	// endOfRows is the place after the last whole row, or 0.
	endOfRows(data []byte) int
	// split finds a chunk's cells, and fill reads those of one column. Both may run on any goroutine.
	split(c *chunk) error
	fill(to *vector.Vector, c *chunk, column int) error
}

// Reader cuts what it is given into chunks of whole rows, parses those on all cores, and hands
// their rows on in order, on its caller's goroutine. One that has failed is simply dropped.
type Reader struct {
	syntax syntax
	fields []types.Field
	zone   *time.Location
	use    func(*vector.Batch) error

	// filling is cut once it has cutAt bytes. parsing has the chunks before it, oldest first.
	filling        *chunk
	cutAt          int
	parsing, spare []*chunk
	// used counts the rows handed on.
	used int64
}

type chunk struct {
	data    []byte
	isFirst bool
	// cells has an entry for each column of each row.
	cells []delimited.Cell
	// isSuspect says that some cell may have bytes that are not allowed.
	isSuspect bool
	read      vector.Vector
	rows      *vector.Batch
	parsed    chan error
}

// fault is an error in a row of a chunk, or if column is not -1 in one of its cells.
type fault struct {
	error
	row, column int
}

// NewReader returns a reader that gives use the rows in their fields' types, each batch valid during the call.
func NewReader(format *statement.CopyFormat, fields []types.Field, zone *time.Location, use func(*vector.Batch) error) (_ *Reader, err error) {
	r := &Reader{fields: fields, zone: zone, use: use, cutAt: chunkBytes}
	if format.Binary {
		r.syntax = newTuples(fields)
	} else if r.syntax, err = newLines(format, fields); err != nil {
		return nil, err
	}
	r.filling = r.newChunk()
	r.filling.isFirst = true
	return r, nil
}

func (r *Reader) newChunk() *chunk {
	if last := len(r.spare) - 1; last >= 0 {
		c := r.spare[last]
		r.spare, c.data, c.isFirst = r.spare[:last], c.data[:0], false
		return c
	}
	return &chunk{rows: vector.NewBatchOf(r.fields), parsed: make(chan error, 1)}
}

// Add takes the next bytes, which may end anywhere.
func (r *Reader) Add(data []byte) error {
	for len(data) > 0 {
		n := min(len(data), r.cutAt-len(r.filling.data))
		if r.filling.data, data = append(r.filling.data, data[:n]...), data[n:]; len(r.filling.data) == r.cutAt {
			if err := r.cut(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) cut() error {
	c := r.filling
	rows, err := r.rowsOf(c)
	if err != nil {
		return err
	}
	// The last line stays behind, since it may turn out to be the mark that ends the data.
	end := r.syntax.endOfRows(rows[:max(len(rows)-1, 0)])
	switch {
	case end == 0 && r.cutAt >= maxRowBytes:
		if err := r.handOn(0); err != nil {
			return err
		}
		return sqlerr.New(sqlerr.LimitExceeded, "row %d is longer than the limit of %d MiB", r.used+1, maxRowBytes>>20).WithHint("look for a stray quote, and check FORMAT")
	case end == 0:
		r.cutAt = min(2*r.cutAt, maxRowBytes)
		return nil
	}
	r.filling = r.newChunk()
	r.filling.data, c.data = append(r.filling.data, rows[end:]...), rows[:end]
	r.cutAt = len(r.filling.data) + chunkBytes
	r.start(c)
	if len(c.data) > 2*chunkBytes {
		// Huge rows go one at a time.
		return r.handOn(0)
	}
	return r.handOn(2 * runtime.GOMAXPROCS(0))
}

func (r *Reader) rowsOf(c *chunk) ([]byte, error) {
	if c.isFirst {
		return r.syntax.trimStart(c.data)
	}
	return c.data, nil
}

// Finish hands on the rest of the rows.
func (r *Reader) Finish() error {
	rows, err := r.rowsOf(r.filling)
	if err != nil {
		return err
	}
	r.filling.data = r.syntax.trimEnd(rows)
	r.start(r.filling)
	return r.handOn(0)
}

func (r *Reader) start(c *chunk) {
	r.parsing = append(r.parsing, c)
	go func() { c.parsed <- r.parse(c) }()
}

func (r *Reader) parse(c *chunk) (err error) {
	defer sqlerr.Recover(&err)
	c.cells = c.cells[:0]
	if err := r.syntax.split(c); err != nil {
		return fault{err, len(c.cells) / len(r.fields), -1}
	}
	c.rows.Len = len(c.cells) / len(r.fields)
	for i, column := range c.rows.Cols {
		err := r.syntax.fill(&c.read, c, i)
		if err == nil {
			column.Reset(column.Type)
			err = convert.Assign(column, &c.read, r.zone)
		}
		if failed, ok := errors.AsType[*convert.RowError](err); ok {
			return fault{failed.Err, failed.Row, i}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// handOn returns when no more than some chunks are being parsed.
func (r *Reader) handOn(left int) error {
	for ; len(r.parsing) > left; r.parsing = r.parsing[1:] {
		c := r.parsing[0]
		if err := <-c.parsed; err != nil {
			return r.explain(err)
		}
		if err := r.use(c.rows); err != nil {
			return err
		}
		r.used, r.spare = r.used+int64(c.rows.Len), append(r.spare, c)
	}
	return nil
}

func (r *Reader) explain(err error) error {
	f, ok := errors.AsType[fault](err)
	if !ok {
		return err
	}
	row := r.used + int64(f.row) + 1
	if f.column < 0 {
		return sqlerr.Within(f.error, "row %d", row)
	}
	return sqlerr.Within(f.error, "row %d, column %q", row, r.fields[f.column].Name)
}

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadFileFormat, format, args...)
}
