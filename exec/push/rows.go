package push

import (
	"slices"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// rows is some rows that can be read, as often as need be, until the step ends. The zero value
// has none.
type rows struct {
	op.Operator
	// count is 0 only if there are none. Otherwise it may be a guess.
	count int64
}

// uncounted returns the rows of an operator that has not run.
func uncounted(o op.Operator) rows { return rows{o, 1} }

func (r rows) none() bool { return r.count == 0 }

// or returns the rows as an operator, which has the given types if there are none.
func (r rows) or(columnTypes []types.Type) op.Operator {
	if r.none() {
		return op.NewValues(vector.NewBatch(columnTypes))
	}
	return r.Operator
}

// plus returns the rows of both.
func (r rows) plus(more rows) rows {
	switch {
	case r.none():
		return more
	case more.none():
		return r
	}
	return rows{op.NewUnion(r.Operator, more.Operator), r.count + more.count}
}

// newPile returns a pile that lasts until the step ends.
func (f *Flow) newPile(ctx *op.Context, columnTypes []types.Type) *spill.Pile {
	return f.newPileOf(ctx, columnTypes, slices.Repeat([]bool{true}, len(columnTypes)))
}

// newPileOf is newPile for some of the columns.
func (f *Flow) newPileOf(ctx *op.Context, columnTypes []types.Type, keep []bool) *spill.Pile {
	pile := spill.NewPile(ctx, columnTypes, keep)
	f.piles = append(f.piles, pile)
	return pile
}

// newBuffer returns a buffer that keeps every column.
func newBuffer(ctx *op.Context, columnTypes []types.Type) *op.Buffer {
	return op.NewBuffer(ctx, columnTypes, slices.Repeat([]bool{true}, len(columnTypes)))
}

func piled(pile *spill.Pile) rows { return rows{pile, pile.Len()} }

// gather computes some rows once, and counts them.
func (f *Flow) gather(ctx *op.Context, r rows) (rows, error) {
	if _, done := r.Operator.(*spill.Pile); done || r.none() {
		return r, nil
	}
	pile := f.newPile(ctx, r.Types())
	err := r.each(ctx, op.NeedAll(r), pile.Append)
	return piled(pile), err
}

// each gives consume the rows in order, on the caller's goroutine.
func (r rows) each(ctx *op.Context, need op.Need, consume func(*op.Batch) error) error {
	if r.none() {
		return nil
	}
	return op.DeliverAll(ctx, r.Operator, op.Need{Columns: slices.Clone(need.Columns)}, consume)
}

// selector lists, in out's memory, those of a batch's rows that pass some test.
type selector func(b *op.Batch, out []uint32) ([]uint32, error)

// where returns the rows of input that a test of some columns passes. Each cursor has its own test.
func where(input op.Operator, columns []int, newTest func() selector) op.Operator {
	return &filtered{input, columns, newTest}
}

// passing returns the rows of input in which a column passes a test.
func passing(input op.Operator, column int, test compare.Predicate) op.Operator {
	return where(input, []int{column}, func() selector {
		return func(b *op.Batch, out []uint32) ([]uint32, error) { return test.Select(b.Cols[column], b.Sel, out), nil }
	})
}

// satisfying returns the rows of input for which a condition holds.
func satisfying(input op.Operator, condition *expr.Expr) op.Operator {
	return where(input, condition.Columns(), func() selector {
		evaluator := condition.NewEvaluator()
		return func(b *op.Batch, out []uint32) ([]uint32, error) { return evaluator.Select(&b.Batch.Batch, b.Sel, out) }
	})
}

type filtered struct {
	op.Operator
	columns []int
	newTest func() selector
}

func (*filtered) Stored() *op.Stored { return nil }

func (f *filtered) Narrowed(w op.Wanted) op.Operator {
	return where(op.Narrow(f.Operator, w), f.columns, f.newTest)
}

func (f *filtered) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	need = op.Need{Columns: slices.Clone(need.Columns)}
	need.Add(f.columns...)
	stream, err := f.Operator.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	return op.Transform(stream, func() op.Step {
		test := f.newTest()
		var out op.Batch
		var sel []uint32
		return func(b *op.Batch) (_ *op.Batch, err error) {
			if sel, err = test(b, sel[:0]); err != nil {
				return nil, err
			}
			return out.Narrow(b, sel), nil
		}
	}), nil
}

// pick returns the listed columns of input.
func pick(input op.Operator, columns []int) op.Operator {
	return &picked{input, columns, vector.Pick(nil, input.Types(), columns)}
}

// span lists the columns [lo, hi).
func span(lo, hi int) (columns []int) {
	for column := lo; column < hi; column++ {
		columns = append(columns, column)
	}
	return columns
}

type picked struct {
	input   op.Operator
	columns []int
	types   []types.Type
}

func (p *picked) Types() []types.Type { return p.types }
func (*picked) Stored() *op.Stored    { return nil }

func (p *picked) Narrowed(w op.Wanted) op.Operator {
	return pick(op.Narrow(p.input, w.At(p.columns[w.Column])), p.columns)
}

func (p *picked) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	below := op.NeedOnly(p.input)
	for i, column := range p.columns {
		if need.Columns[i] {
			below.Add(column)
		}
	}
	stream, err := p.input.Open(ctx, below)
	if err != nil {
		return nil, err
	}
	// Only the stream's own methods show, since its tags go by the input's columns.
	return struct{ op.Stream }{op.Transform(stream, func() op.Step {
		var out op.Batch
		return func(b *op.Batch) (*op.Batch, error) {
			out.Len, out.Sel, out.Cols = b.Len, b.Sel, vector.Pick(out.Cols, b.Cols, p.columns)
			return &out, nil
		}
	})}, nil
}
