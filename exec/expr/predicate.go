package expr

import (
	"math"

	"freshet/internal/calendar"
	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// columnTest compares an input column with constants of its own type. Storage can prune by it,
// and it runs on vector instructions with no cast in between.
type columnTest struct {
	column int
	compare.Predicate
}

func testOf(e *Expr) *columnTest {
	switch {
	case e.resultType != types.Bool:
		return nil
	case e.kind == fieldKind:
		return testOn(e, isTrue)
	case e.calls("not") && e.args[0].kind == fieldKind:
		return testOn(e.args[0], isFalse)
	case e.calls("or"):
		return unionOf(e.args)
	case e.kind == memberKind && len(e.args) == 1:
		return testOn(e.args[0], e.list.Predicate)
	case e.calls("equal_any") && e.args[1].isConstant() && !e.args[1].value.IsNull(0):
		in, _ := compare.InArray(e.args[1].resultType, e.args[1].value.Bytes(0))
		return testOn(e.args[0], in)
	case e.kind != callKind:
		return nil
	}
	op, ok := e.function.Comparison()
	switch {
	case !ok:
		return nil
	case len(e.args) == 1:
		return testOn(e.args[0], compare.Predicate{Op: op})
	}
	operand, bound := e.args[0], e.args[1]
	if operand.isConstant() {
		operand, bound, op = bound, operand, op.Mirror()
	}
	switch {
	case !bound.isConstant():
		return nil
	case bound.value.IsNull(0):
		return testOn(operand, never(bound.resultType))
	}
	return testOn(operand, compare.Predicate{Op: op, Operands: bound.value})
}

func never(t types.Type) compare.Predicate { return compare.OneOf(vector.New(t)) }

// testOn moves a predicate down through casts and buckets, to the column under them.
func testOn(e *Expr, p compare.Predicate) *columnTest {
	ok := false
	switch e.kind {
	case fieldKind:
		return &columnTest{e.column, p}
	case castKind:
		if p, ok = beforeCast(e, p); ok {
			return testOn(e.args[0], p)
		}
	case callKind:
		if column, width, start, isBucket := e.Bucket(); isBucket {
			if p, ok = beforeBucket(p, width, start); ok {
				return &columnTest{column, p}
			}
		}
	}
	return nil
}

// unionOf turns a = 1 OR a IN (2, 3) into one list.
func unionOf(operands []*Expr) *columnTest {
	var values *vector.Vector
	for _, operand := range operands {
		test := operand.test
		if test == nil || test.column != operands[0].test.column || test.Op != compare.Equal && test.Op != compare.In {
			return nil
		}
		if values == nil {
			values = vector.New(test.Operands.Type)
		}
		values.AppendRange(test.Operands, 0, test.Operands.Len)
	}
	return &columnTest{operands[0].test.column, compare.OneOf(values)}
}

// beforeCast restates a predicate on a cast's result as one on its input. Each operand is cast
// back, to a neighbor in the input's type, and forth again to see on which side that neighbor is.
func beforeCast(cast *Expr, p compare.Predicate) (compare.Predicate, bool) {
	from := cast.args[0].resultType
	if !keepsOrder(cast, p.Operands) {
		return p, false
	}
	if p.Operands == nil {
		return p, true
	}
	neighbors, returned := vector.New(from), vector.New(cast.resultType)
	if convert.Cast(neighbors, p.Operands, nil, cast.zone) != nil || convert.Cast(returned, neighbors, nil, cast.zone) != nil {
		return p, false
	}
	if p.Op == compare.In {
		exact := vector.New(from)
		exact.AppendRows(neighbors, compare.Columns(compare.Equal, returned, p.Operands, nil, nil))
		return compare.OneOf(exact), true
	}
	side, op := compare.Rows(returned, 0, p.Operands, 0), p.Op
	switch wantsBelow := op == compare.Less || op == compare.LessEqual; {
	case side == 0:
	case op == compare.Equal:
		return never(from), true
	case op == compare.NotEqual:
		return compare.Predicate{Op: compare.IsNotNull}, true
	case wantsBelow && side < 0:
		op = compare.LessEqual
	case wantsBelow:
		op = compare.Less
	case side < 0:
		op = compare.Greater
	default:
		op = compare.GreaterEqual
	}
	return compare.Predicate{Op: op, Operands: neighbors}, true
}

// keepsOrder reports whether a cast keeps values in order and, near the operands, apart.
func keepsOrder(cast *Expr, operands *vector.Vector) bool {
	from, to := cast.args[0].resultType, cast.resultType
	switch common, _ := convert.Common(from, to); {
	case common != to, from.Kind == types.KindNull, from.IsArray(), from == types.Time, to == types.Float32:
		return false
	case from.Kind == types.KindText:
		// Casting an operand back must not cut it.
		return operands == nil || fitsLength(operands, from)
	case to == types.Float64 && from != types.Float32 && operands != nil:
		// Floats tell apart all decimals of up to 15 digits.
		limit := math.Pow10(15 - int(from.Scale))
		for _, operand := range vector.Values[float64](operands) {
			if !(math.Abs(operand) < limit) {
				return false
			}
		}
	case convert.DependsOnZone(from, to):
		return calendar.IsUTC(cast.zone)
	}
	return true
}

func fitsLength(operands *vector.Vector, t types.Type) bool {
	for i := range operands.Len {
		if len(operands.Bytes(i)) > int(t.Length) {
			return false
		}
	}
	return true
}

// beforeBucket restates a bound on a bucket's start as one on the time in it.
func beforeBucket(p compare.Predicate, width, start int64) (compare.Predicate, bool) {
	if p.Op < compare.Less || p.Op > compare.GreaterEqual {
		return p, false
	}
	bound := vector.Values[int64](p.Operands)[0]
	if bound < math.MinInt64+width || bound > math.MaxInt64-width {
		return p, false
	}
	// The first bucket that starts above the bound, or at it where that counts as above.
	_, past := calendar.Split(bound-start, width)
	edge := bound - past
	if past > 0 || p.Op == compare.LessEqual || p.Op == compare.Greater {
		edge += width
	}
	op := compare.GreaterEqual
	if p.Op == compare.Less || p.Op == compare.LessEqual {
		op = compare.Less
	}
	return compare.Predicate{Op: op, Operands: vector.Of(p.Operands.Type, edge)}, true
}
