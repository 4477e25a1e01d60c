package bind

import (
	"slices"

	"freshet/internal/types"
	"freshet/planner/logical"
)

// PostgreSQL rounds a numeric's half away from zero, and a double's to the even neighbor. Some of
// its numerics are doubles here, so the binder follows those through the query as ForNumeric, and
// round(avg(n)) of 2 and 3 is 3 in both.

// keepNumeric has the functions, aggregates and window functions that give a numeric in PostgreSQL
// unless an argument is a float.
var keepNumeric = []string{
	"add", "subtract", "multiply", "divide", "modulus", "negate", "positive", "abs", "round", "trunc", "floor", "ceil",
	"coalesce", "nullif", "greatest_skip_null", "least_skip_null",
	"avg", "sum", "min", "max", "any_value", "first", "last", "mode", "percentile_disc",
	"stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop",
	"lag", "lead", "first_value", "last_value", "nth_value",
}

func isTrueFloat(e *logical.Expr) bool { return e.Type.IsFloat() && !e.ForNumeric }

func givesNumeric(name string, result types.Type, args []*logical.Expr) bool {
	return result == types.Float64 && slices.Contains(keepNumeric, name) && !slices.ContainsFunc(args, isTrueFloat)
}

// marked returns e, or a copy of it if it is a double whose mark must change.
func marked(e *logical.Expr, forNumeric bool) *logical.Expr {
	if e.Type != types.Float64 || e.ForNumeric == forNumeric {
		return e
	}
	e = new(*e)
	e.ForNumeric = forNumeric
	return e
}

// roundedFor returns e ready to be converted to a type.
func (b *Binder) roundedFor(e *logical.Expr, t types.Type) *logical.Expr {
	if e.ForNumeric && t.IsInteger() {
		return b.apply("round", e.Location, e, logical.Int64(0))
	}
	return e
}

// resultColumn is that of an aggregate or a window function of some values.
func resultColumn(name string, t types.Type, values []*logical.Expr) *logical.Column {
	return &logical.Column{Type: t, ForNumeric: givesNumeric(name, t, values)}
}

var roundings = []string{"round", "trunc", "floor", "ceil", "ceiling"}

// rounding gives the result the type that it has in PostgreSQL, which decides how it divides and prints.
func (b *Binder) rounding(name string, at int32, args []*logical.Expr) *logical.Expr {
	switch value := args[0]; {
	case len(args) == 1 && value.Type.IsInteger():
		return marked(b.coerce(value, types.Float64), false)
	case len(args) == 1 && value.ForNumeric && name == "round":
		return b.apply(name, at, value, logical.Int64(0))
	case len(args) == 2 && value.ForNumeric:
		rounded := b.apply(name, at, args...)
		if decimals, known := args[1].Int64(); known && b.err == nil && decimals >= 0 && decimals <= int64(types.Numeric.Scale) {
			return logical.Cast(rounded, types.Decimal(types.MaxDecimalDigits, int(decimals)))
		}
		return rounded
	}
	return b.apply(name, at, args...)
}
