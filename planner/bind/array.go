package bind

import (
	"math"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/function"
	"freshet/internal/array"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

// arrayConstructor binds ARRAY[...]. A cast around it gives the type t, which is otherwise types.Null.
func (b *Binder) arrayConstructor(node *pg.A_ArrayExpr, t types.Type, in context) *logical.Expr {
	elements := b.exprs(node.Elements, in)
	for i, element := range elements {
		switch {
		case element.Type.IsArray():
			return b.fail(node.Location, errDimensions())
		case t.IsArray():
			elements[i] = b.castTo(element, t.Element(), node.Location)
		}
	}
	switch {
	case len(elements) > 0:
		return b.apply("make_array", node.Location, b.unify(elements, "ARRAY")...)
	case !t.IsArray():
		return b.fail(node.Location, sqlerr.New(sqlerr.IndeterminateDatatype, "an empty array has no type").WithHint("cast it, as in ARRAY[]::integer[]"))
	}
	return located(logical.Constant(vector.OfStrings(t, "")), node.Location)
}

// subscripted binds a[i] and a[i:j] of an array, and any run of subscripts of JSONB.
func (b *Binder) subscripted(node *pg.A_Indirection, in context) *logical.Expr {
	e := b.expr(node.Arg, in)
	for i, item := range node.Indirection {
		switch indices := item.GetAIndices(); {
		case b.err != nil:
			return failed()
		case indices == nil:
			e = b.field(e, item.GetString_().GetSval())
		case e.Type == types.JSONB && !indices.IsSlice:
			step := b.coerce(b.expr(indices.Uidx, in), types.Text)
			e = b.apply("jsonb_extract_path", e.Location, e, step)
		case i > 0:
			return b.fail(e.Location, errDimensions())
		case !e.Type.IsArray():
			return b.failf(e.Location, sqlerr.DatatypeMismatch, "a value of type %s takes no such subscript", e.Type)
		case indices.IsSlice:
			e = b.apply("array_slice", e.Location, e, b.position(e, indices.Lidx, 1, in), b.position(e, indices.Uidx, math.MaxInt32, in))
		default:
			e = b.apply("array_element", e.Location, e, b.position(e, indices.Uidx, 0, in))
		}
	}
	return e
}

func (b *Binder) position(array *logical.Expr, node *pg.Node, otherwise int64, in context) *logical.Expr {
	if node == nil {
		return logical.Int64(otherwise)
	}
	e := b.expr(node, in)
	if !isOpen(e) && !e.Type.IsNumber() {
		return b.failf(e.Location, sqlerr.DatatypeMismatch, "a subscript must be a number, not %s", e.Type)
	}
	return b.positionOf(array, b.coerce(e, types.Int64))
}

// The functions behind ANY and ALL. A comparison holds for all elements if its opposite holds for none.
var (
	comparisonsWithAny = map[string]string{"=": "equal_any", "<>": "not_equal_any", "<": "lt_any", "<=": "lte_any", ">": "gt_any", ">=": "gte_any"}
	oppositeComparison = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
)

// overArray binds "x op ANY (array)" and "x op ALL (array)".
func (b *Binder) overArray(node *pg.A_Expr, in context) *logical.Expr {
	name, at, all := lastName(node.Name), node.Location, node.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL
	subject, list := b.expr(node.Lexpr, in), b.expr(node.Rexpr, in)
	opposite, compares := oppositeComparison[name]
	switch {
	case b.err != nil:
		return failed()
	case !isOpen(list) && !list.Type.IsArray():
		return b.failf(list.Location, sqlerr.WrongObjectType, "ANY and ALL need an array or a subquery, not %s", list.Type)
	case !compares:
		return b.withEachElement(name, at, all, subject, list)
	case list.Op == logical.OpParam && list.Type.Elem == types.KindText && !isOpen(subject) && !subject.Type.IsArray():
		// Bound strings take the type of what they meet, in a list as they do alone.
		list = b.coerce(list, types.ArrayOf(openedBy(subject.Type)))
	}
	if all {
		name = opposite
	}
	e := b.apply(comparisonsWithAny[name], at, subject, list)
	if name == "=" && e.Op == logical.OpCall {
		// A list that is known now becomes IN, which scans and indexes can use.
		if elements := elementsOf(b.folded(e.Args[1])); len(elements) > 0 {
			e = located(logical.In(append([]*logical.Expr{e.Args[0]}, elements...)...), at)
		}
	}
	return b.negatedIf(all, e)
}

// openedBy returns the type that text takes to be compared with t, wide enough not to round or cut it.
func openedBy(t types.Type) types.Type {
	if equal, err := function.Resolve("equal", []types.Type{t, types.Null}); err == nil {
		return equal.Args[1]
	}
	return t
}

// withEachElement writes out an operator such as LIKE for each element.
func (b *Binder) withEachElement(name string, at int32, all bool, subject, list *logical.Expr) *logical.Expr {
	if subject = b.settle(subject); isOpen(list) {
		list = b.coerce(list, types.ArrayOf(unbounded(subject.Type)))
	}
	switch list = b.folded(list); {
	case list.IsNull():
		return logical.Null(types.Bool)
	case list.Op != logical.OpConstant && !list.Calls("make_array"):
		return b.refuse(at, "the operator %s with ANY or ALL of an array whose elements are not written out", name)
	}
	elements := elementsOf(list)
	subject = b.repeated(subject, max(len(elements)-1, 0), "ANY or ALL")
	tests := []*logical.Expr{logical.Bool(all)}
	for _, element := range elements {
		tests = append(tests, b.boolean(b.apply(name, at, subject, element), "ANY or ALL"))
	}
	if all {
		return b.apply("and", at, tests...)
	}
	return b.apply("or", at, tests...)
}

// elementsOf lists the elements of a constant array or of ARRAY[...], and none for any other.
func elementsOf(list *logical.Expr) []*logical.Expr {
	switch {
	case list.Calls("make_array"):
		return list.Args
	case list.Op != logical.OpConstant || list.IsNull():
		return nil
	}
	var elements []*logical.Expr
	t := list.Type.Element()
	for packed := range array.LayoutOf(t).Elements(list.Value.Bytes(0)) {
		value := vector.New(t)
		array.Unpack(value, packed)
		elements = append(elements, located(logical.Constant(value), list.Location))
	}
	return elements
}

// quotedNumbers is quotedNumber for an array.
func (b *Binder) quotedNumbers(e *logical.Expr) *logical.Expr {
	common := types.Decimal(1, 0)
	for _, element := range elementsOf(b.read(e, types.ArrayOf(types.Text), true)) {
		if element.IsNull() {
			continue
		}
		t, ok := decimalType(strings.TrimSpace(string(element.Value.Bytes(0))))
		if !ok {
			t = types.Numeric
		}
		common, _ = convert.Common(common, t)
	}
	return b.read(e, types.ArrayOf(common), true)
}
