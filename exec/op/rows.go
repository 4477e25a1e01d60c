package op

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

const batchesPerMorsel = 16

// StreamOf returns a stream over rows in memory, whose unneeded columns may be nil. If order is
// not nil the stream holds just the rows that it lists, as it lists them. Closing the stream
// calls release, unless that is nil.
func StreamOf(ctx *Context, rows *vector.Batch, order []uint32, release func()) Stream {
	count := rows.Len
	if order != nil {
		count = len(order)
	}
	return &rowStream{rows: rows, order: order, count: count, batchRows: ctx.BatchRows, release: release}
}

type rowStream struct {
	rows             *vector.Batch
	order            []uint32
	count, batchRows int
	release          func()
}

func (s *rowStream) morselRows() int { return s.batchRows * batchesPerMorsel }

func (s *rowStream) Morsels() int { return (s.count + s.morselRows() - 1) / s.morselRows() }

func (s *rowStream) NewCursor() Cursor {
	c := &rowCursor{rowStream: s, vectors: make([]vector.Vector, len(s.rows.Cols))}
	c.out.Cols = make([]*vector.Vector, len(s.rows.Cols))
	return c
}

func (s *rowStream) Close() {
	if s.release != nil {
		s.release()
	}
}

type rowCursor struct {
	*rowStream
	at, end int
	vectors []vector.Vector
	out     Batch
}

func (c *rowCursor) Open(morsel int) {
	c.at = morsel * c.morselRows()
	c.end = min(c.count, c.at+c.morselRows())
}

func (c *rowCursor) Next() (*Batch, error) {
	lo, hi := c.at, min(c.end, c.at+c.batchRows)
	if lo == hi {
		return nil, nil
	}
	if c.order == nil {
		hi, _ = vector.Fit(c.rows.Cols, lo, hi, vector.BatchBytes)
	} else {
		hi = lo + len(vector.FitRows(c.rows.Cols, c.order[lo:hi], vector.BatchBytes))
	}
	for i, col := range c.rows.Cols {
		if col == nil {
			continue
		}
		out := &c.vectors[i]
		if c.order == nil {
			*out = col.Slice(lo, hi)
		} else {
			out.Reset(col.Type)
			out.AppendRows(col, c.order[lo:hi])
		}
		c.out.Cols[i] = out
	}
	c.at, c.out.Len = hi, hi-lo
	return &c.out, nil
}

// NewValues returns the operator whose rows are given.
func NewValues(rows *vector.Batch) Operator {
	v := &values{rows: rows, types: make([]types.Type, len(rows.Cols))}
	for i, col := range rows.Cols {
		v.types[i] = col.Type
	}
	return v
}

type values struct {
	rows  *vector.Batch
	types []types.Type
}

func (v *values) Types() []types.Type { return v.types }
func (v *values) Stored() *Stored     { return nil }

func (v *values) Open(ctx *Context, need Need) (Stream, error) {
	return StreamOf(ctx, v.rows.Only(need.Columns), nil, nil), nil
}
