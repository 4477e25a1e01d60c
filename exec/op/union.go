package op

import (
	"slices"

	"freshet/internal/types"
)

// NewUnion returns the operator that has the morsels of each input in turn. All have the same
// types.
func NewUnion(inputs ...Operator) Operator { return union(inputs) }

type union []Operator

func (u union) Types() []types.Type { return u[0].Types() }
func (u union) Stored() *Stored     { return nil }

func (u union) Narrowed(w Wanted) Operator {
	narrowed := make(union, len(u))
	for i, input := range u {
		narrowed[i] = Narrow(input, w)
	}
	return narrowed
}

func (u union) Open(ctx *Context, need Need) (Stream, error) {
	s := new(unionStream)
	for _, input := range u {
		stream, err := input.Open(ctx, Need{Columns: slices.Clone(need.Columns)})
		if err != nil {
			s.Close()
			return nil, err
		}
		s.inputs, s.starts, s.morsels = append(s.inputs, stream), append(s.starts, s.morsels), s.morsels+stream.Morsels()
	}
	return s, nil
}

type unionStream struct {
	inputs []Stream
	// starts has the first morsel of each input.
	starts  []int
	morsels int
}

func (s *unionStream) Morsels() int { return s.morsels }

func (s *unionStream) NewCursor() Cursor {
	return &unionCursor{unionStream: s, cursors: make([]Cursor, len(s.inputs))}
}

func (s *unionStream) Close() {
	for _, input := range s.inputs {
		input.Close()
	}
}

type unionCursor struct {
	*unionStream
	cursors []Cursor
	current Cursor
	out     Batch
}

func (c *unionCursor) Open(morsel int) {
	after, _ := slices.BinarySearch(c.starts, morsel+1)
	input := after - 1
	if c.cursors[input] == nil {
		c.cursors[input] = c.inputs[input].NewCursor()
	}
	c.current = c.cursors[input]
	c.current.Open(morsel - c.starts[input])
}

// Next leaves out the runs, since the series of one table mean nothing in another.
func (c *unionCursor) Next() (*Batch, error) {
	b, err := c.current.Next()
	if b == nil || err != nil {
		return nil, err
	}
	c.out.Len, c.out.Cols, c.out.Sel = b.Len, b.Cols, b.Sel
	return &c.out, nil
}
