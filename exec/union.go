package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/op"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

func (b *builder) union(rel *pb.SetRel, limit int64) (_ relation, err error) {
	if rel.GetOp() != pb.SetRel_SET_OP_UNION_ALL {
		return relation{}, sqlerr.Unsupported("the Substrait set operation %s", rel.GetOp())
	}
	if len(rel.GetInputs()) == 0 {
		return relation{}, plan.Malformed("a union of nothing")
	}
	inputs := make(union, len(rel.GetInputs()))
	for i, input := range rel.GetInputs() {
		if inputs[i], err = b.rel(input, limit); err != nil {
			return relation{}, err
		}
		if !slices.Equal(inputs[i].Types(), inputs.Types()) {
			return relation{}, plan.Malformed("the inputs of a union differ in their types")
		}
	}
	return b.measured(inputs, "Union", inputs...), nil
}

// union has the morsels of each input in turn.
type union []relation

func (u union) Types() []types.Type { return u[0].Types() }
func (u union) Stored() *op.Stored  { return nil }

func (u union) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	s := new(unionStream)
	for _, input := range u {
		stream, err := input.Open(ctx, op.Need{Columns: slices.Clone(need.Columns)})
		if err != nil {
			s.Close()
			return nil, err
		}
		s.inputs, s.starts, s.morsels = append(s.inputs, stream), append(s.starts, s.morsels), s.morsels+stream.Morsels()
	}
	return s, nil
}

type unionStream struct {
	inputs []op.Stream
	// starts has the first morsel of each input.
	starts  []int
	morsels int
}

func (s *unionStream) Morsels() int { return s.morsels }

func (s *unionStream) NewCursor() op.Cursor {
	return &unionCursor{unionStream: s, cursors: make([]op.Cursor, len(s.inputs))}
}

func (s *unionStream) Close() {
	for _, input := range s.inputs {
		input.Close()
	}
}

type unionCursor struct {
	*unionStream
	cursors []op.Cursor
	current op.Cursor
	out     op.Batch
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
func (c *unionCursor) Next() (*op.Batch, error) {
	b, err := c.current.Next()
	if b == nil || err != nil {
		return nil, err
	}
	c.out.Len, c.out.Cols, c.out.Sel = b.Len, b.Cols, b.Sel
	return &c.out, nil
}
