package bind

import (
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

func isOpen(e *logical.Expr) bool { return e.Type == types.Null }

// isQuoted reports whether e is a quoted literal that is still open. Its Value is its text.
func isQuoted(e *logical.Expr) bool { return isOpen(e) && e.Op == logical.OpConstant && !e.IsNull() }

// settle makes an open value text, for want of any other context.
func (b *Binder) settle(e *logical.Expr) *logical.Expr {
	if isOpen(e) {
		return b.coerce(e, types.Text)
	}
	return e
}

// coerce gives e a type to which it is known to convert.
func (b *Binder) coerce(e *logical.Expr, t types.Type) *logical.Expr {
	return marked(b.converted(b.roundedFor(e, t), t), !isTrueFloat(e) && (!isOpen(e) || e.IsNull()))
}

func (b *Binder) converted(e *logical.Expr, t types.Type) *logical.Expr {
	switch {
	case e.Type == t || b.err != nil:
		return e
	case e.IsNull():
		return located(logical.Null(t), e.Location)
	case isQuoted(e):
		return b.read(e, t, false)
	case hasAlias(e) && t.Kind == types.KindText:
		e = b.spelt(e)
	case e.Op == logical.OpConstant:
		return b.folded(logical.Cast(e, t))
	case e.Op == logical.OpParam && isOpen(e):
		if b.params[e.Param] == types.Null {
			b.params[e.Param] = unbounded(t)
		}
		e = located(logical.Param(e.Param, b.params[e.Param]), e.Location)
		b.ok(e.Location, convert.Check(e.Type, t))
	}
	return logical.Cast(e, t)
}

// folded simplifies an expression. After an error its types may not fit, so it is left alone.
func (b *Binder) folded(e *logical.Expr) *logical.Expr {
	if b.err != nil {
		return e
	}
	return located(e.Fold(b.zone), e.Location)
}

// unbounded takes the length off VARCHAR(n).
func unbounded(t types.Type) types.Type {
	t.Length = 0
	return t
}

// read converts a quoted literal. Only a cast may drop part of what it says, such as its time zone.
func (b *Binder) read(quoted *logical.Expr, t types.Type, cast bool) *logical.Expr {
	value := vector.New(t)
	var err error
	if cast {
		err = convert.Cast(value, quoted.Value, nil, b.zone)
	} else {
		err = convert.Assign(value, quoted.Value, b.zone)
	}
	if !b.ok(quoted.Location, err) {
		return failed()
	}
	return b.constantFrom(quoted, value)
}

// constantFrom returns the value that a literal was converted to.
func (b *Binder) constantFrom(literal *logical.Expr, value *vector.Vector) *logical.Expr {
	if b.instants != nil && isQuoted(literal) && value.Type.HasInstants() {
		b.instants[literal.Location] = value
	}
	return located(logical.Constant(value), literal.Location)
}

func (b *Binder) coerceEach(exprs []*logical.Expr, to []types.Type) []*logical.Expr {
	for i, e := range exprs {
		exprs[i] = b.coerce(e, to[i])
	}
	return exprs
}

func (b *Binder) coerceAll(exprs []*logical.Expr, t types.Type) []*logical.Expr {
	for i, e := range exprs {
		exprs[i] = b.coerce(e, t)
	}
	return exprs
}

// unify gives one type to values that end up in one column.
func (b *Binder) unify(exprs []*logical.Expr, user string) []*logical.Expr {
	return b.coerceAll(exprs, b.commonType(exprs, user))
}

func (b *Binder) commonType(exprs []*logical.Expr, user string) types.Type {
	return b.meet(exprs, user, convert.Common)
}

// meet returns the type that some values share, given that of any two. The open ones take it
// too, so it is made wide enough not to round or cut them.
func (b *Binder) meet(exprs []*logical.Expr, user string, pair func(a, b types.Type) (types.Type, bool)) types.Type {
	common := types.Null
	include := func(t types.Type, location int32) {
		if common == types.Null || common == t {
			common = t
		} else if both, ok := pair(common, t); ok {
			common = both
		} else {
			b.failf(location, sqlerr.DatatypeMismatch, "%s cannot mix the types %s and %s", user, common, t)
		}
	}
	for _, e := range exprs {
		if !isOpen(e) {
			include(e.Type, e.Location)
		}
	}
	for _, e := range exprs {
		switch {
		case !isOpen(e) || e.IsNull():
		case common.Kind == types.KindText, common.Elem == types.KindText:
			common = unbounded(common)
		case common.Elem == types.KindDecimal && isQuoted(e):
			include(b.quotedNumbers(e).Type, e.Location)
		case common.Elem == types.KindDecimal:
			include(types.ArrayOf(types.Numeric), e.Location)
		case common.Kind == types.KindDecimal && isQuoted(e):
			include(b.quotedNumber(e).Type, e.Location)
		case common.Kind == types.KindDecimal:
			include(types.Numeric, e.Location)
		}
	}
	if common == types.Null {
		return types.Text
	}
	return common
}
