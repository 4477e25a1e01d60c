// Package expand runs the table functions, unnest and generate_series. It makes a batch at a time,
// so a series of any length takes no more memory than that.
package expand

import (
	"slices"
	"time"

	"freshet/exec/op"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// New returns the operator that planpb.Expand describes. Timestamps step in a time zone.
func New(input op.Operator, spec *planpb.Expand, zone *time.Location) (op.Operator, error) {
	e := &expand{input: input, ordinal: spec.GetOrdinal(), types: slices.Clone(input.Types())}
	for _, written := range spec.GetCalls() {
		var c call
		for _, arg := range written.GetArgs() {
			if int(arg) >= len(input.Types()) {
				return nil, plan.Malformed("a table function reads field %d of %d", arg, len(input.Types()))
			}
			c.args = append(c.args, int(arg))
		}
		argTypes := vector.Pick(nil, input.Types(), c.args)
		result, newGenerator := resolve(argTypes, zone)
		if newGenerator == nil {
			return nil, plan.Malformed("no table function takes the types %v", argTypes)
		}
		c.newGenerator = newGenerator
		e.calls, e.types = append(e.calls, c), append(e.types, result)
	}
	if e.ordinal {
		e.types = append(e.types, types.Int64)
	}
	return e, nil
}

type expand struct {
	input   op.Operator
	calls   []call
	ordinal bool
	types   []types.Type
}

type call struct {
	args         []int
	newGenerator func() generator
}

// generator gives the values of one call, for one row at a time.
type generator interface {
	// start moves to a row whose arguments are not NULL.
	start(args []*vector.Vector, row int) error
	// fill appends up to limit more values, and gives fewer only when it has no more.
	fill(dst *vector.Vector, limit int) (int, error)
}

func (e *expand) Types() []types.Type { return e.types }
func (e *expand) Stored() *op.Stored  { return nil }

func (e *expand) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	inputNeed := op.Need{Columns: slices.Clone(need.Columns[:len(e.input.Types())])}
	for _, c := range e.calls {
		inputNeed.Add(c.args...)
	}
	input, err := e.input.Open(ctx, inputNeed)
	if err != nil {
		return nil, err
	}
	return &stream{Stream: input, expand: e, ctx: ctx, needed: need.Columns}, nil
}

type stream struct {
	op.Stream
	expand *expand
	ctx    *op.Context
	needed []bool
}

func (s *stream) NewCursor() op.Cursor {
	c := &cursor{stream: s, input: s.Stream.NewCursor(), vectors: make([]vector.Vector, len(s.needed))}
	c.out.Cols = make([]*vector.Vector, len(s.needed))
	for _, call := range s.expand.calls {
		c.calls = append(c.calls, running{generator: call.newGenerator(), columns: call.args})
	}
	return c
}

type cursor struct {
	*stream
	input op.Cursor
	calls []running
	// The row being expanded is the at'th of batch, and has given made rows.
	batch *op.Batch
	at    int
	made  int64
	// sources has the input row of each row of the batch being made.
	sources []uint32
	vectors []vector.Vector
	out     op.Batch
}

type running struct {
	generator
	columns []int
	args    []*vector.Vector
	ended   bool
	// filled is what the last fill gave.
	filled int
}

func (c *cursor) Open(morsel int) {
	c.input.Open(morsel)
	c.batch, c.made = nil, 0
}

func (c *cursor) Next() (_ *op.Batch, err error) {
	for i := range c.vectors {
		c.vectors[i].Reset(c.expand.types[i])
	}
	for c.sources = c.sources[:0]; len(c.sources) == 0; {
		if err := c.ctx.Interrupted(); err != nil {
			return nil, err
		}
		if c.batch == nil || c.at == c.batch.Count() {
			if c.batch, err = c.input.Next(); c.batch == nil || err != nil {
				return nil, err
			}
			c.at = 0
		}
		for c.at < c.batch.Count() && len(c.sources) < c.ctx.BatchRows {
			if err := c.expandRow(c.batch.Row(c.at), c.ctx.BatchRows-len(c.sources)); err != nil {
				return nil, err
			}
		}
	}
	c.out.Len = len(c.sources)
	for i, needed := range c.needed {
		if needed {
			c.out.Cols[i] = c.column(i)
		}
	}
	return &c.out, nil
}

// column returns a column of the batch being made. The values of one input row are not copied, as
// they may be as long as the array that is taken apart.
func (c *cursor) column(i int) *vector.Vector {
	switch {
	case i >= len(c.batch.Cols):
	case c.sources[0] == c.sources[len(c.sources)-1]:
		return new(c.batch.Cols[i].Repeat(int(c.sources[0]), len(c.sources)))
	case c.batch.Cols[i].IsFlat() && c.expand.types[i].Physical() == types.PhysBytes:
		return &vector.Vector{Type: c.expand.types[i], Len: len(c.sources), Dict: c.batch.Cols[i], Codes: c.sources}
	default:
		c.vectors[i].AppendRows(c.batch.Cols[i], c.sources)
	}
	return &c.vectors[i]
}

// expandRow makes up to room more rows of an input row, and moves on if it has no more.
func (c *cursor) expandRow(row, room int) (err error) {
	results, longest := c.vectors[len(c.expand.input.Types()):], 0
	for i := range c.calls {
		call := &c.calls[i]
		if c.made == 0 {
			if err := call.begin(c.batch, row); err != nil {
				return err
			}
		}
		if call.filled = 0; !call.ended {
			if call.filled, err = call.fill(&results[i], room); err != nil {
				return err
			}
		}
		call.ended, longest = call.filled < room, max(longest, call.filled)
	}
	for i := range c.calls {
		if short := longest - c.calls[i].filled; short > 0 {
			results[i].AppendNulls(short)
		}
	}
	c.sources = slices.Grow(c.sources, longest)
	for range longest {
		c.sources = append(c.sources, uint32(row))
	}
	if c.expand.ordinal {
		numbers := vector.Extend[int64](&results[len(c.calls)], longest)
		for i := range numbers {
			numbers[i] = c.made + int64(i) + 1
		}
	}
	if c.made += int64(longest); longest < room {
		c.at, c.made = c.at+1, 0
	}
	return nil
}

func (r *running) begin(b *op.Batch, row int) error {
	r.args = vector.Pick(r.args, b.Cols, r.columns)
	if r.ended = slices.ContainsFunc(r.args, func(arg *vector.Vector) bool { return arg.IsNull(row) }); r.ended {
		return nil
	}
	return r.start(r.args, row)
}
