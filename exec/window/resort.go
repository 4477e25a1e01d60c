package window

import (
	"freshet/exec/op"
	"freshet/internal/vector"
)

// resorted is a stream of partitions that are series, in an order other than the stored one.
// A morsel has whole series, so each cursor holds and sorts one morsel at a time.
type resorted struct {
	op.Closing
	window *Window
	ctx    *op.Context
	need   op.Need
}

// resort needs scan.SeriesOrder, and the order's columns among those needed.
func (w *Window) resort(ctx *op.Context, need op.Need) (op.Stream, error) {
	input, err := w.input.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	return &resorted{Closing: op.Closing{Stream: input}, window: w, ctx: ctx, need: need}, nil
}

func (s *resorted) NewCursor() op.Cursor {
	rows := s.window.newGathered(s.ctx, s.Stream, s.need)
	s.OnClose.Add(rows.release)
	return &resortedCursor{gatheredReader: rows.newReader(s.ctx), ctx: s.ctx, input: s.Stream.NewCursor()}
}

type resortedCursor struct {
	*gatheredReader
	ctx    *op.Context
	input  op.Cursor
	loaded bool
}

func (c *resortedCursor) Open(morsel int) {
	c.input.Open(morsel)
	c.loaded = false
}

func (c *resortedCursor) Next() (*op.Batch, error) {
	if !c.loaded {
		if err := c.load(); err != nil {
			return nil, err
		}
	}
	return c.gatheredReader.Next()
}

func (c *resortedCursor) load() error {
	c.rows.Reset()
	c.starts = c.starts[:0]
	var changes partitionChanges
	err := op.Each(c.ctx, c.input, func(b *op.Batch) error {
		for row := range changes.in(b) {
			c.starts = append(c.starts, uint32(c.rows.Len+row))
		}
		return c.add(b, 0)
	})
	if err != nil {
		return err
	}
	c.order, c.starts, c.loaded = vector.Iota(c.order, 0, c.rows.Len), append(c.starts, uint32(c.rows.Len)), true
	c.seek(0, len(c.starts)-1)
	return nil
}
