package push

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// extension computes a further column for a batch, and lists the rows that stay, or nil for all.
// It belongs to one cursor.
type extension func(b *op.Batch) (column *vector.Vector, sel []uint32, err error)

// extended is an input with one more column.
type extended struct {
	input op.Operator
	types []types.Type
	// plan is asked at each Open which columns the extensions will read.
	plan func(ctx *op.Context) (columns []int, newStep func() extension)
}

func (e *extended) Types() []types.Type { return e.types }
func (*extended) Stored() *op.Stored    { return nil }

func (e *extended) Narrowed(w op.Wanted) op.Operator {
	if w.Column == len(e.types)-1 {
		return e
	}
	return &extended{op.Narrow(e.input, w), e.types, e.plan}
}

func (e *extended) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	columns, newStep := e.plan(ctx)
	below := op.Need{Columns: slices.Clone(need.Columns[:len(e.types)-1])}
	below.Add(columns...)
	stream, err := e.input.Open(ctx, below)
	if err != nil {
		return nil, err
	}
	// Only the stream's own methods show, since the input has no tags for the last column.
	return struct{ op.Stream }{op.Transform(stream, func() op.Step {
		extend := newStep()
		var out op.Batch
		var cols []*vector.Vector
		return func(b *op.Batch) (*op.Batch, error) {
			column, sel, err := extend(b)
			if err != nil || sel != nil && out.Narrow(b, sel) == nil {
				return nil, err
			}
			if cols = append(append(cols[:0], b.Cols...), column); sel == nil {
				out = *b
			}
			out.Cols = cols
			return &out, nil
		}
	})}, nil
}

// constant is the plan of a column that has one value throughout.
func constant(value *vector.Vector) func(*op.Context) ([]int, func() extension) {
	return func(*op.Context) ([]int, func() extension) {
		return nil, func() extension {
			var column vector.Vector
			return func(b *op.Batch) (*vector.Vector, []uint32, error) {
				column = value.Repeat(0, b.Len)
				return &column, b.Sel, nil
			}
		}
	}
}

// withConstant returns an input with one more column, a BIGINT that has one value throughout.
func withConstant(input op.Operator, value int64) op.Operator {
	return &extended{input: input, types: append(slices.Clip(input.Types()), types.Int64), plan: constant(vector.Of(types.Int64, value))}
}

// withComputed returns an input with one more column, a BIGINT that is computed from some others.
// A NULL among those is given as dawn.
func withComputed(input op.Operator, compute func(values []int64) int64, columns ...int) op.Operator {
	return &extended{input: input, types: append(slices.Clip(input.Types()), types.Int64), plan: func(*op.Context) ([]int, func() extension) {
		return columns, func() extension {
			var result vector.Vector
			read, values := make([][]int64, len(columns)), make([]int64, len(columns))
			return func(b *op.Batch) (*vector.Vector, []uint32, error) {
				for at, column := range columns {
					read[at] = keying{time: column}.timesOf(b, read[at])
				}
				result.Reset(types.Int64)
				out := vector.Extend[int64](&result, b.Len)
				for i := range b.Count() {
					for at := range values {
						values[at] = read[at][i]
					}
					out[b.Row(i)] = compute(values)
				}
				return &result, b.Sel, nil
			}
		}
	}}
}
