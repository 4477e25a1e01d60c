package logical

import (
	"slices"
	"time"

	"freshet/exec/function"
	"freshet/internal/convert"
	"freshet/internal/vector"
)

// Fold simplifies an expression. A part that fails is left as it is, so that it fails only if
// some row reaches it.
func (e *Expr) Fold(zone *time.Location) *Expr {
	e = e.MapArgs(func(arg *Expr) *Expr { return arg.Fold(zone) })
	switch {
	case e.Calls("and"):
		return foldLogic(e, false)
	case e.Calls("or"):
		return foldLogic(e, true)
	case e.Op == OpCase:
		return foldCase(e)
	case slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Op != OpConstant }):
		return e
	case e.Op == OpCast:
		if value := vector.New(e.Type); convert.Cast(value, e.Args[0].Value, nil, zone) == nil {
			return Constant(value)
		}
	case e.Op == OpCall && e.Volatility == function.Immutable && !slices.ContainsFunc(e.Args, isHuge):
		args := make([]*vector.Vector, len(e.Args))
		for i, arg := range e.Args {
			args[i] = arg.Value
		}
		if value, err := function.Fold(e.Function, args, zone); err == nil {
			return Constant(value)
		}
	}
	return e
}

// isHuge reports whether work on a constant is left to the execution, which can be cancelled.
func isHuge(e *Expr) bool { return len(e.Value.Data) > 1<<16 }

// foldLogic simplifies AND, which any FALSE decides, or OR, which any TRUE does.
func foldLogic(e *Expr, deciding bool) *Expr {
	var undecided []*Expr
	for _, arg := range e.Args {
		if arg.IsBool(deciding) {
			return arg
		}
		if !arg.IsBool(!deciding) {
			undecided = append(undecided, arg)
		}
	}
	switch len(undecided) {
	case 0:
		return Bool(!deciding)
	case 1:
		return undecided[0]
	case len(e.Args):
		return e
	}
	return Builtin(e.Function.Name, undecided...)
}

func foldCase(e *Expr) *Expr {
	var kept []*Expr
	otherwise := e.Args[len(e.Args)-1]
	for i := 0; i+1 < len(e.Args); i += 2 {
		condition, result := e.Args[i], e.Args[i+1]
		if condition.IsBool(true) {
			otherwise = result
			break
		}
		if condition.Op != OpConstant {
			kept = append(kept, condition, result)
		}
	}
	if len(kept) == 0 {
		return otherwise
	}
	return Case(append(kept, otherwise)...)
}
