package function

import (
	"math"
	"slices"
	"strings"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// Resolve chooses the overload that needs the least widening, and the first listed among equals.
// types.Null stands for an argument whose type is still open: NULL, a string literal or a
// parameter. Resolving the result's Name and Args gives the same result again.
func Resolve(name string, args []types.Type) (*Resolved, error) {
	var r Resolved
	least := math.MaxInt
	for _, f := range byName[name] {
		for i := range f.overloads {
			if cost, ok := f.overloads[i].cost(args); ok && cost < least {
				least, r.function, r.overload = cost, f, &f.overloads[i]
			}
		}
	}
	if r.function == nil {
		return nil, undefined(name, args)
	}
	f := r.function
	r.Name, r.URN, r.ReadsClock = f.Name, f.urnOf(r.overload), r.overload.readsClock
	r.ReadsCatalog, r.Alias = f.readsCatalog, f.alias
	var err error
	if r.Args, r.Result, err = r.overload.bind(args); err != nil {
		return nil, err
	}
	switch {
	case f.volatile:
		r.Volatility = Volatile
	case r.ReadsClock, r.ReadsCatalog, r.overload.readsZone, f.readsZone && slices.ContainsFunc(r.Args, isInstant):
		r.Volatility = Stable
	}
	return &r, nil
}

func isInstant(t types.Type) bool { return t.HasInstants() }

// Any widening costs more than all guesses at open types together.
const widening = 100

func (o *overload) cost(args []types.Type) (cost int, ok bool) {
	if len(args) != len(o.params) && (!o.variadic || len(args) < len(o.params)) {
		return 0, false
	}
	if slices.Contains(o.params, anyArray) && !slices.ContainsFunc(args, types.Type.IsArray) {
		// An open value is taken for an array only when nothing else fits, as in array_append(NULL, 1).
		cost = 10 * widening
	}
	for i, arg := range args {
		p := o.param(i)
		switch wanted := p.wanted(); {
		case p == common, p == compared:
			t, ok := commonType(args)
			return 0, ok && (p == common || t != types.JSON)
		case p == anyArray, p == anyElement:
			if arg != types.Null && arg.IsArray() != (p == anyArray) {
				return 0, false
			}
		case p == anything:
			cost += widening
		case arg.Kind == wanted.Kind && arg.Elem == wanted.Elem:
		case arg.Kind == types.KindNull:
			cost += guessCost(p, args)
		case o.exact, !convert.Allowed(arg, wanted, convert.Implicit):
			return 0, false
		default:
			cost += widening * (convert.Rank(wanted.Kind) - convert.Rank(arg.Kind))
		}
	}
	_, ok = o.elementType(args)
	return cost, ok
}

// elementType returns the type that anyElement stands for.
func (o *overload) elementType(args []types.Type) (types.Type, bool) {
	var elements []types.Type
	for i, arg := range args {
		switch p := o.param(i); {
		case p == anyArray && arg.IsArray():
			elements = append(elements, arg.Element())
		case p == anyArray, p == anyElement:
			elements = append(elements, arg)
		}
	}
	return commonType(elements)
}

// guessCost prefers, as PostgreSQL does, the type of the other operand, then text, then the
// widest type of a family.
func guessCost(p param, args []types.Type) int {
	switch {
	case len(args) == 2 && (param(args[0].Kind) == p || param(args[1].Kind) == p):
		return 0
	case p == text:
		return 1
	case p == float8, p == timestamptz, p == bigint:
		return 2
	}
	return 3
}

func (o *overload) bind(args []types.Type) (bound []types.Type, result types.Type, err error) {
	precision := types.Timestamp.Precision
	for _, arg := range args {
		if arg.IsTimestamp() {
			precision = max(precision, arg.Precision)
		}
	}
	bound = make([]types.Type, len(args))
	element, _ := o.elementType(args)
	for i, arg := range args {
		switch p := o.param(i); {
		case p == anyElement:
			bound[i] = element
		case p == anyArray:
			bound[i] = types.ArrayOf(element)
		case p.isWildcard() && p != anything && i > 0:
			bound[i] = bound[0]
		case p == common:
			bound[i], _ = commonType(args)
		case p == compared:
			bound[i] = comparedType(args)
		case p == anything && arg.Kind == types.KindNull:
			bound[i] = types.Text
		case p == anything:
			bound[i] = arg
		case p == numeric && arg.Kind != types.KindNull:
			bound[i] = convert.AsDecimal(arg)
		default:
			bound[i] = p.plainType(precision)
		}
	}
	switch {
	case o.derive != nil:
		result, err = o.derive(bound)
	case o.result == anyElement:
		result = element
	case o.result == anyArray:
		result = types.ArrayOf(element)
	case o.result == numeric, o.result.isWildcard():
		result = bound[0]
	default:
		result = o.result.plainType(precision)
	}
	return bound, result, err
}

func (p param) plainType(timestampPrecision uint8) types.Type {
	switch p {
	case numeric:
		return types.Numeric
	case timestamp, timestamptz:
		return types.Type{Kind: types.Kind(p), Precision: timestampPrecision}
	}
	return p.wanted()
}

// openScale leaves 20 digits before the point, enough for any BIGINT.
const openScale = 18

func commonType(args []types.Type) (t types.Type, ok bool) {
	for _, arg := range args {
		if t, ok = convert.Common(t, arg); !ok {
			return t, false
		}
	}
	if t.IsArray() && slices.Contains(args, types.Null) {
		t, _ = commonType([]types.Type{t.Element(), types.Null})
		return types.ArrayOf(t), true
	}
	if t.Kind == types.KindNull || t.Kind == types.KindText {
		return types.Text, true
	}
	if t.Kind == types.KindDecimal && slices.Contains(args, types.Null) {
		// An open value must not be rounded to the scale that another argument happens to have.
		t = types.Decimal(types.MaxDecimalDigits, max(int(t.Scale), openScale))
	}
	return t, true
}

func comparedType(args []types.Type) types.Type {
	t, _ := commonType(args)
	if t == types.Float32 && slices.ContainsFunc(args, func(arg types.Type) bool { return arg.IsNumber() && arg != t }) {
		return types.Float64
	}
	return t
}

func undefined(name string, args []types.Type) error {
	spelled := make([]string, len(args))
	for i, arg := range args {
		spelled[i] = arg.BareName()
	}
	err := sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(spelled, ", "))
	if IsOperator(name) && len(args) > 0 {
		operation := slices.Insert(spelled, len(args)-1, name)
		err = sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", strings.Join(operation, " "))
	}
	if len(byName[name]) > 0 {
		return err.WithHint("check the number of arguments, or add a cast")
	}
	return err
}
