package spill

import (
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const blocksPerMorsel = 16

// Run is rows in a file, in the order in which they were written. As an operator it gives the
// kept columns, flat, and nil for the others. It may be read any number of times, concurrently,
// until its file is closed.
type Run struct {
	file   *File
	types  []types.Type
	keep   []bool
	blocks []block
}

// Concat returns the rows of one or more runs, in turn. They share a file and their columns.
func Concat(runs ...*Run) *Run {
	all := *runs[0]
	all.blocks = nil
	for _, run := range runs {
		all.blocks = append(all.blocks, run.blocks...)
	}
	return &all
}

// Rows counts the run's rows.
func (r *Run) Rows() (rows int64) {
	for _, b := range r.blocks {
		rows += int64(b.rows)
	}
	return rows
}

// Types is op.Operator's.
func (r *Run) Types() []types.Type { return r.types }

// Stored is op.Operator's.
func (r *Run) Stored() *op.Stored { return nil }

// Open is op.Operator's.
func (r *Run) Open(*op.Context, op.Need) (op.Stream, error) { return runStream{r}, nil }

type runStream struct{ *Run }

func (s runStream) Morsels() int         { return (len(s.blocks) + blocksPerMorsel - 1) / blocksPerMorsel }
func (s runStream) NewCursor() op.Cursor { return s.NewReader() }
func (s runStream) Close()               {}

// Reader is a cursor of a run. The one block that it holds is its user's to account for.
type Reader struct {
	run *Run
	// The blocks [next, end) are left.
	next, end int
	data      []byte
	kept      []*vector.Vector
	out       op.Batch
}

// NewReader returns a cursor that, unless it is opened on a morsel, reads the whole run.
func (r *Run) NewReader() *Reader {
	reader := &Reader{run: r, end: len(r.blocks)}
	reader.out.Cols = make([]*vector.Vector, len(r.types))
	for i, t := range r.types {
		if r.keep[i] {
			reader.out.Cols[i] = &vector.Vector{Type: t}
			reader.kept = append(reader.kept, reader.out.Cols[i])
		}
	}
	return reader
}

// Open is op.Cursor's.
func (r *Reader) Open(morsel int) {
	r.next, r.end = morsel*blocksPerMorsel, min(len(r.run.blocks), (morsel+1)*blocksPerMorsel)
}

// Next is op.Cursor's. Every row of its batches counts.
func (r *Reader) Next() (*op.Batch, error) {
	if r.next == r.end {
		return nil, nil
	}
	r.next++
	return r.Block(r.run, r.next-1)
}

// Block returns the ith block of a run that keeps the reader's columns, valid until its next call.
func (r *Reader) Block(run *Run, i int) (*op.Batch, error) {
	if err := run.file.ctx.Interrupted(); err != nil {
		return nil, err
	}
	b := run.blocks[i]
	r.data = vector.Sized(r.data, b.size)
	if err := run.file.read(r.data, b); err != nil {
		return nil, err
	}
	unpack(r.kept, r.data, b.rows)
	r.out.Len = b.rows
	return &r.out, nil
}
