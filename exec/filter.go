package exec

import (
	"math"
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func (b *builder) filter(rel *pb.FilterRel) (relation, error) {
	input, err := b.rel(rel.GetInput(), allRows)
	if err != nil {
		return relation{}, err
	}
	conditions, err := b.conditions(rel.GetCondition(), input.Types())
	if err != nil {
		return relation{}, err
	}
	return b.keepWhere(input, conditions), nil
}

// conditions compiles the conjuncts of e, which may be nil, without those that always hold.
func (b *builder) conditions(e *pb.Expression, input []types.Type) ([]*expr.Expr, error) {
	if e == nil {
		return nil, nil
	}
	compiled, err := expr.Compile(e, input, &b.exprs)
	if err != nil {
		return nil, err
	}
	if kind := compiled.Type().Kind; kind != types.KindBool && kind != types.KindNull {
		return nil, plan.Malformed("a condition has the type %s", compiled.Type())
	}
	return slices.DeleteFunc(slices.Clone(compiled.Conjuncts()), func(condition *expr.Expr) bool {
		holds, known := truth(condition)
		return known && holds
	}), nil
}

// truth reports whether a condition holds, if that is known without any row.
func truth(condition *expr.Expr) (holds, known bool) {
	value, known := condition.Constant()
	return known && !value.IsNull(0) && vector.Values[bool](value)[0], known
}

// keepWhere returns the rows of input for which every condition holds.
func (b *builder) keepWhere(input relation, conditions []*expr.Expr) relation {
	if len(conditions) == 0 {
		return input
	}
	for _, condition := range conditions {
		if holds, known := truth(condition); known && !holds {
			return b.measured(op.NewValues(vector.NewBatch(input.Types())), "No rows")
		}
		if column, k, ok := upperBound(condition); ok {
			maker, column := input.maker(column)
			if w, ok := maker.(interface{ KeepFirst(column int, k int64) }); ok {
				w.KeepFirst(column, k)
			}
		}
	}
	f := &filter{input: input.Operator, conditions: conditions, stepped: b.flow != nil}
	if stored := input.Stored(); stored != nil {
		f.stored = new(*stored)
		f.stored.Exact = false
	}
	return b.measured(f, "Filter", input)
}

// upperBound returns the highest value of an integer column for which a condition can hold.
func upperBound(condition *expr.Expr) (column int, k int64, ok bool) {
	column, predicate, ok := condition.Predicate()
	if !ok || predicate.Operands == nil || predicate.Operands.Len != 1 || !predicate.Operands.Type.IsInteger() {
		return 0, 0, false
	}
	k = firstInteger(predicate.Operands)
	switch predicate.Op {
	case compare.Equal, compare.In, compare.LessEqual:
		return column, k, true
	case compare.Less:
		return column, k - 1, k > math.MinInt64
	}
	return 0, 0, false
}

// filter narrows each batch's selection, and moves no value. A condition sees only the rows
// that those before it kept, so it raises no error on the others.
type filter struct {
	input      op.Operator
	conditions []*expr.Expr
	stored     *op.Stored
	// stepped says that it is opened for each change, and so mostly for a few rows.
	stepped bool
}

func (f *filter) Types() []types.Type { return f.input.Types() }
func (f *filter) Stored() *op.Stored  { return f.stored }

func (f *filter) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	need.Columns, need.Summaries = slices.Clone(need.Columns), nil
	for _, condition := range f.conditions {
		need.Add(condition.Columns()...)
	}
	if f.stored != nil && !f.stepped {
		filters, err := f.seriesFilters(ctx)
		if err != nil {
			return nil, err
		}
		need.Filters = slices.Concat(need.Filters, filters)
	}
	input, err := f.input.Open(ctx, need)
	if err != nil {
		return nil, err
	}
	return op.Transform(input, f.newStep), nil
}

func (f *filter) newStep() op.Step {
	evaluators := make([]*expr.Evaluator, len(f.conditions))
	for i, condition := range f.conditions {
		evaluators[i] = condition.NewEvaluator()
	}
	var out op.Batch
	// Each condition reads one selection and writes the other.
	var selections [2][]uint32
	return func(b *op.Batch) (_ *op.Batch, err error) {
		sel := b.Sel
		for i, evaluator := range evaluators {
			if sel, err = evaluator.Select(&b.Batch.Batch, sel, selections[i%2]); err != nil {
				return nil, err
			}
			if selections[i%2] = sel; len(sel) == 0 {
				break
			}
		}
		return out.Narrow(b, sel), nil
	}
}
