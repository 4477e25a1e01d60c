package expr

import (
	"slices"

	"freshet/exec/function"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// opposites pairs the functions that negate each other. The order of values is total, so the
// pairs hold for NaN too.
var opposites = map[string]string{
	"equal": "not_equal", "not_equal": "equal", "lt": "gte", "gte": "lt", "gt": "lte", "lte": "gt",
	"is_null": "is_not_null", "is_not_null": "is_null",
}

// simplify finishes a call, after moving NOT into comparisons and flattening AND and OR.
func (c *compiler) simplify(e *Expr) (*Expr, error) {
	switch {
	case e.calls("not") && e.args[0].kind == callKind:
		if opposite, ok := opposites[e.args[0].function.Name]; ok {
			return c.call(opposite, e.args[0].args...)
		}
	case e.calls("and"), e.calls("or"):
		decisive := e.calls("or")
		var operands []*Expr
		for _, arg := range e.args {
			switch {
			case arg.is(decisive):
				return arg, nil
			case arg.calls(e.function.Name):
				operands = append(operands, arg.args...)
			case !arg.is(!decisive):
				operands = append(operands, arg)
			}
		}
		if len(operands) == 0 {
			return constant(vector.Of(types.Bool, !decisive)), nil
		}
		if e.args = operands; len(operands) == 1 {
			return operands[0], nil
		}
	}
	return c.finish(e), nil
}

// finish folds an expression of constants, or else looks for its column test. A constant that
// fails stays as it is, so that it raises its error only if a row reaches it.
func (c *compiler) finish(e *Expr) *Expr {
	e.now, e.zone, e.server, e.watch = c.Now, c.Zone, c.Server, c.Watch
	varies := e.kind == fieldKind || e.kind == callKind && e.function.Volatility == function.Volatile ||
		slices.ContainsFunc(e.args, func(arg *Expr) bool { return !arg.isConstant() })
	if varies {
		if e.test = testOf(e); e.calls("or") {
			e.lookup = newLookup(e.args)
		}
		return e
	}
	value, err := e.NewEvaluator().Eval(&vector.Batch{Len: 1}, nil)
	if err != nil {
		return e
	}
	return constant(value.Clone())
}
