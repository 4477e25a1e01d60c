package logical

import (
	"slices"

	"freshet/exec/function"
	"freshet/internal/types"
)

// Expand repeats each row of its input for the values of some table functions. They advance
// together, and those that end first are padded with NULLs.
type Expand struct {
	Unary
	Calls []Expansion
	// Ordinal, unless nil, counts from 1 the rows made of each input row.
	Ordinal *Column
}

// Expansion is a call of unnest if it has one argument, and of generate_series if it has three.
type Expansion struct {
	Result *Column
	Args   []*Column
}

// Unnest stands for each element of an array, until NewExpand takes it out of its expression.
func Unnest(array *Expr) *Expr { return setOf("unnest", array.Type.Element(), array) }

// Series is Unnest for the values from start to stop. All three arguments have one type, except
// that the step between timestamps is an interval.
func Series(start, stop, step *Expr) *Expr {
	return setOf("generate_series", start.Type, start, stop, step)
}

func setOf(name string, result types.Type, args ...*Expr) *Expr {
	return Call(&function.Resolved{Name: name, Args: Types(args), Result: result, Volatility: function.Stable}, args...)
}

// IsSet reports whether e was made by Unnest or Series.
func (e *Expr) IsSet() bool { return e.Calls("unnest", "generate_series") }

// NewExpand evaluates some calls made by Unnest or Series for each row of input.
func NewExpand(input Node, calls []*Expr) *Expand {
	var compute Compute
	node := new(Expand)
	for _, call := range calls {
		expansion := Expansion{Result: &Column{Name: call.Function.Name, Type: call.Type}}
		for _, arg := range call.Args {
			expansion.Args = append(expansion.Args, compute.Column(arg))
		}
		node.Calls = append(node.Calls, expansion)
	}
	node.Input = compute.Over(input)
	return node
}

// Columns implements Node.
func (e *Expand) Columns() []*Column {
	columns := slices.Clone(e.Input.Columns())
	for _, call := range e.Calls {
		columns = append(columns, call.Result)
	}
	if e.Ordinal != nil {
		columns = append(columns, e.Ordinal)
	}
	return columns
}

// Reads implements Node.
func (e *Expand) Reads() (columns []*Column) {
	for _, call := range e.Calls {
		columns = append(columns, call.Args...)
	}
	return columns
}
