package expr

import (
	"freshet/internal/compare"
	"freshet/internal/kernel"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Select returns the rows of sel where a boolean expression is true, in out's memory, which may
// be sel's own. The result is never nil. Conditions narrow the selection directly, and build no
// vector of booleans.
func (v *Evaluator) Select(rows *vector.Batch, sel, out []uint32) (_ []uint32, err error) {
	e := v.expr
	if sel != nil && len(sel) == 0 {
		return kernel.NoRows(out), nil
	}
	if len(sel) == rows.Len {
		sel = nil
	}
	switch {
	case e.test != nil:
		return e.test.Select(rows.Cols[e.test.column], sel, out), nil
	case e.calls("and"):
		for _, arg := range v.args {
			if out, err = arg.Select(rows, sel, out); err != nil {
				return nil, err
			}
			sel = out
		}
		return out, nil
	case e.calls("or") && v.finder.evaluate(rows, sel):
		return v.finder.selectFound(sel, out), nil
	case e.calls("or"):
		return v.selectAny(rows, sel, out)
	case e.kind == callKind && len(e.args) == 2:
		if op, ok := e.function.Comparison(); ok {
			if err := v.evalArgs(rows, sel); err != nil {
				return nil, err
			}
			return compare.Columns(op, v.inputs[0], v.inputs[1], sel, out), nil
		}
	case e.resultType == types.Null:
		return kernel.NoRows(out), nil
	}
	values, err := v.Eval(rows, sel)
	if err != nil {
		return nil, err
	}
	return isTrue.Select(values, sel, out), nil
}

func (v *Evaluator) selectAny(rows *vector.Batch, sel, out []uint32) (_ []uint32, err error) {
	v.open = kernel.Selection(v.open, sel, rows.Len)
	for _, arg := range v.args {
		if v.taken, err = arg.Select(rows, v.open, v.taken); err != nil {
			return nil, err
		}
		v.open = kernel.Without(v.open, v.taken)
	}
	return kernel.Without(kernel.Selection(out, sel, rows.Len), v.open), nil
}
