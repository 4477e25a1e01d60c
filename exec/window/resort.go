package window

import (
	"freshet/exec/op"
	"freshet/exec/order"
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

// resort needs scan.SeriesOrder, and a column of the partition and those of the order among those needed.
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
	return &resortedCursor{gatheredReader: rows.newReader(), input: s.Stream.NewCursor()}
}

type resortedCursor struct {
	*gatheredReader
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
	if c.overflow != nil {
		return c.overflow.Next()
	}
	return c.gatheredReader.Next()
}

func (c *resortedCursor) load() error {
	c.rows.Reset()
	c.endOverflow()
	c.starts = c.starts[:0]
	var changes partitionChanges
	err := op.Each(c.ctx, c.input, func(b *op.Batch) error {
		if c.overflow != nil {
			return c.overflow.add(b)
		}
		for row := range changes.in(b) {
			c.starts = append(c.starts, uint32(c.rows.Len+row))
		}
		if err := c.add(b, 0); err != nil || !order.Outgrown(c.ctx, c.rows, c.ctx.Cores) {
			return err
		}
		return c.spill()
	})
	if c.loaded = true; err != nil {
		return err
	}
	if c.overflow != nil {
		return c.overflow.finish()
	}
	c.order, c.starts = vector.Iota(c.order, 0, c.rows.Len), append(c.starts, uint32(c.rows.Len))
	c.seek(0, len(c.starts)-1)
	return nil
}
