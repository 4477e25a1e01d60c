package op

import (
	"sync/atomic"

	"freshet/internal/halt"
	"freshet/internal/vector"
)

// Gauge is a stream that foretells its size from the morsels that have been read to their end.
type Gauge struct {
	Stream
	morsels, rows atomic.Int64
}

// Tags is StoredStream's.
func (g *Gauge) Tags(column int) *vector.Vector { return Tags(g.Stream, column) }

// NewCursor is Stream's.
func (g *Gauge) NewCursor() Cursor { return &gaugeCursor{Cursor: g.Stream.NewCursor(), gauge: g} }

func (g *Gauge) expectedRows() int {
	return int(float64(g.rows.Load()) * float64(g.Morsels()) / float64(max(1, g.morsels.Load())))
}

type gaugeCursor struct {
	Cursor
	gauge *Gauge
	rows  int64
}

func (c *gaugeCursor) Next() (*Batch, error) {
	b, err := c.Cursor.Next()
	if b != nil {
		c.rows += int64(b.Count())
		return b, err
	}
	c.gauge.morsels.Add(1)
	c.gauge.rows.Add(c.rows)
	c.rows = 0
	return nil, err
}

const (
	// leastForetoldRows is the size up to which doubling costs little.
	leastForetoldRows = 1 << 16
	// mostGrowth is how far a forecast is believed, as a multiple of the rows so far.
	mostGrowth = 16
)

// MakeRoom grows a large buffer straight to the size that a stream promises, where memory is
// plentiful. Doubling would copy the rows again and again, and map up to four times their pages.
// It returns the rows that there is room for, or 0 if it has not grown the buffer.
func (f *Buffer) MakeRoom(ctx *Context, from *Gauge) int {
	if f.Len < max(leastForetoldRows, f.room-f.room/16) || ctx.Spill == nil {
		return 0
	}
	expected := from.expectedRows()
	if expected <= max(f.room, f.Len) {
		return 0
	}
	// A forecast that keeps falling short still leaves the copying linear.
	f.room = max(min(expected+expected/8, mostGrowth*f.Len), f.Len+f.Len/2)
	factor := float64(f.room) / float64(f.Len)
	if ctx.MustSpill(int64(2 * factor * float64(f.Size()))) {
		return 0
	}
	for _, col := range f.Cols {
		if col != nil {
			col.Data, col.Nulls = scaled(&f.watch, col.Data, factor), scaled(&f.watch, col.Nulls, factor)
			col.Offsets, col.Codes = scaled(&f.watch, col.Offsets, factor), scaled(&f.watch, col.Codes, factor)
		}
	}
	return f.room
}

// scaled returns s with room for some times its length. A multiple of 16 is aligned for any value.
func scaled[T any](watch *halt.Watch, s []T, factor float64) []T {
	size := int(factor*float64(len(s))) &^ 15
	if size <= cap(s) {
		return s
	}
	grown := make([]T, len(s), size)
	halt.Copy(watch, grown, s)
	return grown
}
