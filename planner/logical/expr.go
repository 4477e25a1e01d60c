package logical

import (
	"bytes"
	"fmt"
	"slices"

	"freshet/exec/function"
	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Op is the kind of an expression.
type Op uint8

// The kinds of expression, each with the fields it uses.
const (
	OpColumn   Op = iota // Column
	OpConstant           // Value
	OpParam              // Param
	OpCall               // Function, Args
	OpCast               // Args[0]
	OpCase               // Args: pairs of condition and result, then the ELSE
	OpIn                 // Args: the value, then the list, all of one type
	OpSubquery           // Subquery, Args
	OpOuter              // Param
)

// Expr is a typed scalar expression. Make one with the functions of this file.
type Expr struct {
	Op         Op
	Volatility function.Volatility
	Type       types.Type
	// ForNumeric marks a double that PostgreSQL would hold as a numeric, such as an average of
	// integers. Only the binder reads it, to round halves as PostgreSQL then does.
	ForNumeric bool
	// Alias is as the binder follows it, and means nothing once that is done.
	Alias types.Alias
	// Location is where the statement has it, for errors. The binder sets it.
	Location int32
	// Param counts from 0.
	Param int
	// Size counts the nodes that it has when written out, shared ones each time.
	Size   int
	Column *Column
	// Value is flat and has one row.
	Value    *vector.Vector
	Function *function.Resolved
	Subquery *Subquery
	Args     []*Expr
}

// Ref reads a column.
func Ref(column *Column) *Expr {
	return &Expr{Op: OpColumn, Type: column.Type, ForNumeric: column.ForNumeric, Alias: column.Alias, Column: column, Size: 1}
}

// Constant is a value.
func Constant(value *vector.Vector) *Expr {
	return &Expr{Op: OpConstant, Type: value.Type, Value: value, Size: 1}
}

// Null is the NULL of a type.
func Null(t types.Type) *Expr { return Constant(vector.Null(t)) }

// Bool is TRUE or FALSE.
func Bool(value bool) *Expr { return Constant(vector.Of(types.Bool, value)) }

// Int64 is a BIGINT.
func Int64(value int64) *Expr { return Constant(vector.Of(types.Int64, value)) }

// Param is a value that each execution gives.
func Param(index int, t types.Type) *Expr { return &Expr{Op: OpParam, Type: t, Param: index, Size: 1} }

// Call applies a function to arguments of exactly its types.
func Call(f *function.Resolved, args ...*Expr) *Expr {
	return Expr{Op: OpCall, Type: f.Result, Function: f}.with(args)
}

// Builtin is Call for the planner's own use of a function that is known to take these types.
func Builtin(name string, args ...*Expr) *Expr {
	f, err := function.Resolve(name, Types(args))
	if err != nil {
		panic(fmt.Sprintf("the planner misused %s: %v", name, err))
	}
	return Call(f, args...)
}

// And is true when all of some conditions are.
func And(conditions ...*Expr) *Expr {
	switch len(conditions) {
	case 0:
		return Bool(true)
	case 1:
		return conditions[0]
	}
	return Builtin("and", conditions...)
}

// Cast converts e, unless it has the type already.
func Cast(e *Expr, t types.Type) *Expr {
	if e.Type == t {
		return e
	}
	return Expr{Op: OpCast, Type: t, Location: e.Location}.with([]*Expr{e})
}

// Case takes pairs of a condition and a result, then the result for when none is true.
func Case(args ...*Expr) *Expr { return Expr{Op: OpCase, Type: args[len(args)-1].Type}.with(args) }

// In compares its first argument with each of the others.
func In(args ...*Expr) *Expr { return Expr{Op: OpIn, Type: types.Bool}.with(args) }

func (e Expr) with(args []*Expr) *Expr {
	e.Args, e.Size, e.Volatility = args, 1, function.Immutable
	if e.Function != nil {
		e.Volatility = e.Function.Volatility
	} else if e.Subquery != nil {
		e.Volatility = e.Subquery.volatility(args)
	}
	for _, arg := range args {
		e.Size += arg.Size
		e.Volatility = max(e.Volatility, arg.Volatility)
	}
	return &e
}

// Types lists the types of some expressions.
func Types(exprs []*Expr) []types.Type {
	list := make([]types.Type, len(exprs))
	for i, e := range exprs {
		list[i] = e.Type
	}
	return list
}

// MapArgs returns e with each argument rewritten to one of the same type, or e itself if none changed.
func (e *Expr) MapArgs(rewrite func(*Expr) *Expr) *Expr {
	var changed []*Expr
	for i, arg := range e.Args {
		if rewritten := rewrite(arg); rewritten != arg {
			if changed == nil {
				changed = slices.Clone(e.Args)
			}
			changed[i] = rewritten
		}
	}
	if changed == nil {
		return e
	}
	return e.with(changed)
}

// Substitute returns e with a value in place of a column.
func (e *Expr) Substitute(column *Column, value *Expr) *Expr {
	if e.Column == column {
		return value
	}
	return e.MapArgs(func(arg *Expr) *Expr { return arg.Substitute(column, value) })
}

// Find returns the first part of e that matches, parents first, or nil.
func (e *Expr) Find(match func(*Expr) bool) *Expr {
	if match(e) {
		return e
	}
	for _, arg := range e.Args {
		if found := arg.Find(match); found != nil {
			return found
		}
	}
	return nil
}

// EachColumn visits each use of a column.
func (e *Expr) EachColumn(visit func(*Column)) {
	if e.Op == OpColumn {
		visit(e.Column)
	}
	for _, arg := range e.Args {
		arg.EachColumn(visit)
	}
}

// Within reports whether e reads no columns but these.
func (e *Expr) Within(columns []*Column) bool {
	return e.Find(func(part *Expr) bool { return part.Op == OpColumn && !slices.Contains(columns, part.Column) }) == nil
}

// Equal reports whether two expressions are written alike.
func (e *Expr) Equal(other *Expr) bool {
	switch {
	case e == other:
		return true
	case e.Op != other.Op || e.Size != other.Size || e.Type != other.Type || e.Alias != other.Alias || e.Column != other.Column || e.Param != other.Param || e.Subquery != other.Subquery:
		return false
	case e.Op == OpConstant:
		return e.IsNull() == other.IsNull() && (e.IsNull() || bytes.Equal(e.Value.Data, other.Value.Data))
	case e.Op == OpCall && e.Function.Name != other.Function.Name:
		return false
	}
	return slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// Same reports whether one evaluation may serve for both. Two calls of random() are Equal, but
// not the Same.
func (e *Expr) Same(other *Expr) bool { return e == other || !e.IsVolatile() && e.Equal(other) }

// IsVolatile reports whether e may give another value each time it is evaluated.
func (e *Expr) IsVolatile() bool { return e.Volatility == function.Volatile }

// IsFixed reports whether e has one value throughout an execution.
func (e *Expr) IsFixed() bool {
	return !e.IsVolatile() && e.Find(func(part *Expr) bool { return part.Op == OpColumn || part.Op == OpOuter }) == nil
}

// IsNull reports whether e is a constant NULL.
func (e *Expr) IsNull() bool { return e.Op == OpConstant && e.Value.IsNull(0) }

// IsBool reports whether e is the constant TRUE, or FALSE.
func (e *Expr) IsBool(value bool) bool {
	return e.Op == OpConstant && e.Type == types.Bool && !e.IsNull() && vector.Values[bool](e.Value)[0] == value
}

// Int64 returns e's value, if e is a constant BIGINT that is not NULL.
func (e *Expr) Int64() (int64, bool) {
	if e.Op != OpConstant || e.Type != types.Int64 || e.IsNull() {
		return 0, false
	}
	return vector.Values[int64](e.Value)[0], true
}

// Calls reports whether e is a call of one of the named functions.
func (e *Expr) Calls(names ...string) bool {
	return e.Op == OpCall && slices.Contains(names, e.Function.Name)
}

// IsComparison reports whether e is one of the six comparisons, each of which is NULL if an operand is.
func (e *Expr) IsComparison() bool { return e.Calls("equal", "not_equal", "lt", "lte", "gt", "gte") }

// Unwidened returns what lies under any casts that the binder could have added by itself.
func (e *Expr) Unwidened() *Expr {
	for e.Op == OpCast {
		if wider, ok := convert.Common(e.Args[0].Type, e.Type); !ok || wider != e.Type {
			break
		}
		e = e.Args[0]
	}
	return e
}

// MayFail reports whether some row could make e raise an error that another would not.
func (e *Expr) MayFail() bool {
	return e.Find(func(part *Expr) bool {
		switch part.Op {
		case OpCall:
			return !part.IsComparison() && !part.Calls("and", "or", "not", "is_null", "is_not_null", "is_distinct_from", "is_not_distinct_from", "coalesce") && !part.IsFixed()
		case OpSubquery:
			return part.NeedsJoin()
		case OpCast:
			return part.Unwidened() == part && !part.IsFixed()
		}
		return false
	}) != nil
}

// Conjuncts appends the conditions that e joins with AND, in order.
func (e *Expr) Conjuncts(list []*Expr) []*Expr {
	if !e.Calls("and") {
		return append(list, e)
	}
	for _, arg := range e.Args {
		list = arg.Conjuncts(list)
	}
	return list
}

// Sides takes apart a comparison of one input of a join with the other. Swapped says that the
// right input was written first.
func (e *Expr) Sides(leftColumns, rightColumns []*Column) (left, right *Expr, swapped, ok bool) {
	if !e.IsComparison() && !e.Calls("is_not_distinct_from") || e.IsVolatile() || e.Args[0].IsFixed() || e.Args[1].IsFixed() {
		return nil, nil, false, false
	}
	left, right = e.Args[0], e.Args[1]
	if swapped = !left.Within(leftColumns); swapped {
		left, right = right, left
	}
	return left, right, swapped, left.Within(leftColumns) && right.Within(rightColumns)
}
