package push

import (
	"slices"
	"time"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// clockGrain is how often a comparison with the clock moves. Each move reads the input, so it is
// not made for every commit. It depends on the moment alone, so a resumed flow judges alike.
const clockGrain = 250 * time.Millisecond

// Clocked returns the leaf for a comparison of each row with the server's clock, which compile
// makes for a given time. It filters the input, or else adds the outcome as a column.
func (f *Flow) Clocked(input op.Operator, compile func(now time.Time) (*expr.Expr, error), filters bool) op.Operator {
	c := &clocked{flow: f, input: input, compile: compile, filters: filters, types: input.Types()}
	if f.timed = true; !filters {
		c.types = append(slices.Clip(c.types), types.Bool)
	}
	return f.newLeaf(c.types, c)
}

// clocked holds no row. A step changes the rows that it brings, and the kept rows that lie between
// the old threshold and the new.
type clocked struct {
	flow    *Flow
	input   op.Operator
	types   []types.Type
	compile func(time.Time) (*expr.Expr, error)
	filters bool

	// test is the comparison as of judgedAt.
	test     *expr.Expr
	judgedAt time.Time
	// exact makes it move with each step. That is for a stored time that must be before the clock, so
	// that a row is not kept waiting just after it was written.
	exact bool
}

func (c *clocked) start(*op.Context) (err error) {
	if c.test, err = c.compile(c.flow.moment.Now); err != nil {
		return err
	}
	column, threshold, ok := thresholdOf(c.test)
	stored := c.input.Stored()
	c.exact = ok && (threshold.Op == compare.Less || threshold.Op == compare.LessEqual) && stored != nil && stored.Columns[column].Role == op.Time
	c.judgedAt = c.now()
	c.test, err = c.compile(c.judgedAt)
	return err
}

func (c *clocked) resume(ctx *op.Context) error { return c.start(ctx) }
func (*clocked) release()                       {}

func (c *clocked) now() time.Time {
	if c.exact {
		return c.flow.moment.Now
	}
	return c.flow.moment.Now.Truncate(clockGrain)
}

// thresholdOf returns the column that a test compares with one value, if it is no more than that.
func thresholdOf(test *expr.Expr) (column int, threshold compare.Predicate, ok bool) {
	column, threshold, ok = test.Predicate()
	ordered := slices.Contains([]compare.Op{compare.Equal, compare.Less, compare.LessEqual, compare.Greater, compare.GreaterEqual}, threshold.Op)
	return column, threshold, ok && ordered && threshold.Operands != nil && threshold.Operands.Len == 1
}

func (c *clocked) advance(ctx *op.Context) (gone, fresh rows, err error) {
	old, flipped := c.test, rows{}
	if now := c.now(); !now.Equal(c.judgedAt) && c.flow.freezing == nil && c.flow.erasing == nil {
		if c.test, err = c.compile(now); err == nil {
			flipped, err = c.flow.gather(ctx, c.flipped(old, c.test))
		}
		c.judgedAt = now
	}
	before, after := uncounted(inView(c.input, removed)).plus(flipped), flipped.plus(uncounted(inView(c.input, added)))
	return uncounted(c.judged(before.Operator, old)), uncounted(c.judged(after.Operator, c.test)), err
}

// flipped returns the kept rows for which two tests differ.
func (c *clocked) flipped(old, now *expr.Expr) rows {
	near := inView(c.input, kept)
	column, from, known := thresholdOf(old)
	if same, to, ok := thresholdOf(now); known && ok && same == column {
		lo, hi := from.Operands, to.Operands
		switch order := compare.Rows(lo, 0, hi, 0); {
		case order == 0 && from.Op == to.Op:
			return rows{}
		case order > 0:
			lo, hi = hi, lo
		}
		near = narrowed(near, []op.Wanted{{Column: column, Op: compare.GreaterEqual, Values: lo}, {Column: column, Op: compare.LessEqual, Values: hi}})
	}
	return uncounted(where(near, slices.Concat(old.Columns(), now.Columns()), func() selector {
		before, after := old.NewEvaluator(), now.NewEvaluator()
		return func(b *op.Batch, out []uint32) ([]uint32, error) {
			was, err := before.Eval(&b.Batch.Batch, b.Sel)
			if err != nil {
				return nil, err
			}
			is, err := after.Eval(&b.Batch.Batch, b.Sel)
			if err != nil {
				return nil, err
			}
			return compare.Columns(compare.NotEqual, was, is, b.Sel, out), nil
		}
	}))
}

func (c *clocked) present(_ *op.Context, wanted []op.Wanted) (op.Operator, error) {
	return narrowed(c.judged(inView(c.input, present), c.test), wanted), nil
}

// judged applies a test to some of the input's rows.
func (c *clocked) judged(some op.Operator, test *expr.Expr) op.Operator {
	if !c.filters {
		return &extended{input: some, types: c.types, plan: func(*op.Context) ([]int, func() extension) {
			return test.Columns(), func() extension {
				evaluator := test.NewEvaluator()
				return func(b *op.Batch) (*vector.Vector, []uint32, error) {
					outcome, err := evaluator.Eval(&b.Batch.Batch, b.Sel)
					return outcome, b.Sel, err
				}
			}
		}}
	}
	if column, threshold, ok := thresholdOf(test); ok {
		some = op.Narrow(some, op.Wanted{Column: column, Op: threshold.Op, Values: threshold.Operands})
	}
	return satisfying(some, test)
}
