package op

import (
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// Step turns a batch into another that has the same Len and Runs, or into nil if it keeps no
// row. It belongs to one cursor, so it may reuse its result's memory from call to call.
type Step func(*Batch) (*Batch, error)

// Transform returns a stream whose cursors each put input's batches through a step of their own.
// It has input's tags, opens series if input does, and closes input.
func Transform(input Stream, newStep func() Step) StoredStream {
	return &transformStream{Stream: input, newStep: newStep}
}

type transformStream struct {
	Stream
	newStep func() Step
}

func (s *transformStream) Tags(column int) *vector.Vector { return Tags(s.Stream, column) }

func (s *transformStream) NewCursor() Cursor {
	return &transformCursor{Cursor: s.Stream.NewCursor(), step: s.newStep()}
}

type transformCursor struct {
	Cursor
	step Step
}

func (c *transformCursor) OpenSeries(series uint32, times scan.TimeRange, edge scan.Edge) {
	c.Cursor.(StoredCursor).OpenSeries(series, times, edge)
}

func (c *transformCursor) Next() (*Batch, error) {
	for {
		b, err := c.Cursor.Next()
		if b == nil || err != nil {
			return nil, err
		}
		if b, err = c.step(b); b != nil || err != nil {
			return b, err
		}
	}
}

// Narrow sets b to the listed rows of from and returns it, or nil if there are none.
func (b *Batch) Narrow(from *Batch, sel []uint32) *Batch {
	b.Batch, b.Sel = from.Batch, sel
	switch len(sel) {
	case 0:
		return nil
	case from.Len:
		b.Sel = nil
	}
	return b
}
