package expr

import (
	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/kernel"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Evaluator runs an expression for one goroutine. It is a tree with the expression's shape, and
// each node keeps its buffers from batch to batch.
type Evaluator struct {
	expr   *Expr
	args   []*Evaluator
	inputs []*vector.Vector
	runner *kernel.Runner // built on first use, since a filter needs few of them
	merger kernel.Merger
	// view and dictionary borrow other vectors' memory, and flat has its own.
	view, dictionary, flat vector.Vector
	// open lists the rows that no operand has settled yet, and taken those that the last one did.
	open, taken []uint32
	// twin, unless nil, computes the same just before. result is what this last computed.
	twin   *Evaluator
	result *vector.Vector
	// finder is nil unless the expression has a lookup.
	finder *finder
}

// NewEvaluator returns an Evaluator of e.
func (e *Expr) NewEvaluator() *Evaluator {
	v := &Evaluator{expr: e, args: make([]*Evaluator, len(e.args)), inputs: make([]*vector.Vector, len(e.args))}
	for i, arg := range e.args {
		v.args[i] = arg.NewEvaluator()
	}
	if e.lookup != nil {
		v.finder = e.lookup.newFinder()
	}
	return v
}

var (
	isTrue    = compare.Predicate{Op: compare.Equal, Operands: vector.Of(types.Bool, true)}
	isFalse   = compare.Predicate{Op: compare.Equal, Operands: vector.Of(types.Bool, false)}
	isPresent = compare.Predicate{Op: compare.IsNotNull}
)

// Eval returns a vector of any form with rows.Len rows, which is valid until the next call and
// while rows is. Only the rows in sel can fail, and the others are arbitrary.
func (v *Evaluator) Eval(rows *vector.Batch, sel []uint32) (_ *vector.Vector, err error) {
	if v.twin != nil {
		return v.twin.result, nil
	}
	v.result, err = v.compute(rows, sel)
	return v.result, err
}

func (v *Evaluator) compute(rows *vector.Batch, sel []uint32) (*vector.Vector, error) {
	e := v.expr
	switch e.kind {
	case fieldKind:
		return rows.Cols[e.column], nil
	case constantKind:
		v.view = e.value.Repeat(0, rows.Len)
		return &v.view, nil
	case failureKind:
		if len(sel) > 0 || sel == nil && rows.Len > 0 {
			return nil, e.failure
		}
		v.view = null(e.resultType).value.Repeat(0, rows.Len)
		return &v.view, nil
	case caseKind:
		return v.evalCase(rows, sel)
	}
	if v.finder.evaluate(rows, sel) {
		v.taken = v.finder.selectFound(sel, v.taken)
		v.flat.Reset(types.Bool)
		kernel.AppendFlags(&v.flat, rows.Len, v.taken)
		v.finder.markUnknown(&v.flat)
		return &v.flat, nil
	}
	if err := v.evalArgs(rows, sel); err != nil {
		return nil, err
	}
	switch {
	case e.kind == memberKind:
		return v.evalMember(rows.Len, sel), nil
	case e.kind == castKind && convert.Relabels(e.args[0].resultType, e.resultType):
		return v.relabel(v.inputs[0]), nil
	case v.runner != nil:
	case e.kind == castKind:
		v.runner = convert.NewRunner(e.args[0].resultType, e.resultType, e.zone)
		v.runner.Watch = e.watch
	default:
		v.runner = e.function.NewRunner(e.now, e.zone, e.server, e.watch)
	}
	result, err := v.runner.Run(v.inputs, rows.Len, sel)
	if err != nil {
		return nil, kernel.Cause(err)
	}
	return result, nil
}

// settledBy returns the test for an operand's value that spares a row the later operands.
func (e *Expr) settledBy() *compare.Predicate {
	switch {
	case e.calls("and"):
		return &isFalse
	case e.calls("or"):
		return &isTrue
	case e.calls("coalesce"):
		return &isPresent
	}
	return nil
}

// evalArgs leaves an operand arbitrary in the rows that an earlier one settled. The function's
// result does not depend on it there.
func (v *Evaluator) evalArgs(rows *vector.Batch, sel []uint32) (err error) {
	// Sparing rows saves nothing on the columns and constants that end the list.
	settles, last := v.expr.settledBy(), len(v.args)-1
	for last > 0 && (v.expr.args[last].kind == fieldKind || v.expr.args[last].kind == constantKind) {
		last--
	}
	if settles != nil && last > 0 {
		v.open = kernel.Selection(v.open, sel, rows.Len)
		sel = v.open
	}
	for i, arg := range v.args {
		if v.inputs[i], err = arg.Eval(rows, sel); err != nil {
			return err
		}
		if settles != nil && i < last {
			v.taken = settles.Select(v.inputs[i], sel, v.taken)
			sel = kernel.Without(sel, v.taken)
		}
	}
	return nil
}

func (v *Evaluator) relabel(input *vector.Vector) *vector.Vector {
	v.view = *input
	v.view.Type = v.expr.resultType
	if input.Dict != nil {
		v.dictionary = *input.Dict
		v.dictionary.Type, v.view.Dict = v.view.Type, &v.dictionary
	}
	return &v.view
}

func (v *Evaluator) evalCase(rows *vector.Batch, sel []uint32) (*vector.Vector, error) {
	v.merger.Reset(v.expr.resultType, rows.Len)
	v.open = kernel.Selection(v.open, sel, rows.Len)
	takeAll := v.takeInTurn
	if v.finder.evaluate(rows, v.open) {
		takeAll = v.takeFound
	}
	if err := takeAll(rows); err != nil {
		return nil, err
	}
	if v.expr.resultType.Width() == 0 {
		return v.merger.Dictionary(), nil
	}
	return v.merger.Dictionary().Flat(&v.flat), nil
}

// takeInTurn gives the merger the results of the open rows, by trying each condition on those left.
func (v *Evaluator) takeInTurn(rows *vector.Batch) (err error) {
	last := len(v.args) - 1
	for i := 0; i < last && len(v.open) > 0; i += 2 {
		if v.taken, err = v.args[i].Select(rows, v.open, v.taken); err != nil {
			return err
		}
		if err := v.take(v.args[i+1], rows, v.taken); err != nil {
			return err
		}
		v.open = kernel.Without(v.open, v.taken)
	}
	return v.take(v.args[last], rows, v.open)
}

// take gives the merger one of a CASE's results, for some rows.
func (v *Evaluator) take(result *Evaluator, rows *vector.Batch, taken []uint32) error {
	if len(taken) == 0 {
		return nil
	}
	values, err := result.Eval(rows, taken)
	if err == nil {
		v.merger.Take(values, taken)
	}
	return err
}

// evalMember gives true where an option is equal, else NULL where anything is NULL.
func (v *Evaluator) evalMember(rows int, sel []uint32) *vector.Vector {
	list, value := v.expr.list, v.inputs[0]
	v.taken = list.Select(value, sel, v.taken)
	for _, option := range v.inputs[1:] {
		v.open = compare.Columns(compare.Equal, value, option, sel, v.open)
		v.taken = append(v.taken, v.open...)
	}
	v.flat.Reset(types.Bool)
	kernel.AppendFlags(&v.flat, rows, v.taken)
	found := vector.Values[bool](&v.flat)
	for i, input := range v.inputs {
		if alwaysNull := i == 0 && list.hasNull; alwaysNull || input.MayHaveNulls() {
			nulls := v.flat.NullFlags()
			for row := range nulls {
				nulls[row] = nulls[row] || !found[row] && (alwaysNull || input.IsNull(row))
			}
		}
	}
	return &v.flat
}
