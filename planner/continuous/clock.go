package continuous

import (
	"cmp"
	"slices"
	"time"

	"freshet/exec/function"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

func isClock(e *logical.Expr) bool { return e.Op == logical.OpCall && e.Function.ReadsClock }

func readsClock(e *logical.Expr) bool { return e.Find(isClock) != nil }

// isClockTest reports whether e compares a row's value with one that only the clock changes.
func isClockTest(e *logical.Expr) bool {
	moves := func(threshold, value *logical.Expr) bool {
		return threshold.IsFixed() && readsClock(threshold) && !value.IsFixed() && !readsClock(value)
	}
	return e.IsComparison() && (moves(e.Args[0], e.Args[1]) || moves(e.Args[1], e.Args[0]))
}

// CheckVolatility refuses the functions whose value changes by itself, but for the clock where a
// row is compared with it. It restates those comparisons with the row's time alone on one side.
func CheckVolatility(plan *logical.Plan, zone *time.Location) (err error) {
	var check func(e *logical.Expr) *logical.Expr
	check = func(e *logical.Expr) *logical.Expr {
		if e.IsComparison() && readsClock(e) && !e.IsVolatile() {
			if e = solved(e, zone); isClockTest(e) {
				return e
			}
		}
		if isClock(e) || e.Op == logical.OpCall && (e.Function.Volatility == function.Volatile || e.Function.ReadsCatalog) {
			err = cmp.Or(err, refuseCall(e))
		}
		return e.MapArgs(check)
	}
	walk(plan, func(place *logical.Node) {
		for _, e := range (*place).Exprs() {
			*e = check(*e)
		}
	})
	return err
}

func refuseCall(call *logical.Expr) error {
	err := sqlerr.Unsupported("%s() in a push query or a materialized view", call.Function.Name)
	if isClock(call) {
		err = sqlerr.Unsupported("this use of %s() in a push query or a materialized view", call.Function.Name).
			WithHint("it may only be compared with a column, as in ts > now() - INTERVAL '5 minutes'")
	}
	return parse.ErrorAt(call.Location, err)
}

// solved rewrites "now() - t < span" and "t + span > now()", in any order, as t against now() moved.
func solved(comparison *logical.Expr, zone *time.Location) *logical.Expr {
	for side, operand := range comparison.Args {
		other := comparison.Args[1-side]
		if !operand.Calls("add", "subtract") || operand.IsFixed() || !other.IsFixed() {
			continue
		}
		left, right := operand.Args[0], operand.Args[1]
		var sides [2]*logical.Expr
		switch span, known := constantInterval(other, zone); {
		case known && left.Type.IsTimestamp() && right.Type.IsTimestamp():
			// Intervals compare with 30 days to the month and 24 hours to the day.
			length := logical.Interval((int64(span.Months)*30+int64(span.Days))*24*int64(time.Hour/time.Microsecond) + span.Micros)
			if sides = [2]*logical.Expr{left, logical.Builtin("add", right, length)}; left.IsFixed() {
				sides = [2]*logical.Expr{logical.Builtin("subtract", left, length), right}
			}
		case left.Type.IsTimestamp() && left.Type == other.Type:
			if span, known = constantInterval(right, zone); !known || span.Months != 0 || span.Days != 0 {
				continue
			}
			inverse := map[string]string{"add": "subtract", "subtract": "add"}[operand.Function.Name]
			sides = [2]*logical.Expr{left, logical.Builtin(inverse, other, right)}
		default:
			continue
		}
		return logical.Builtin(comparison.Function.Name, sides[side], sides[1-side])
	}
	return comparison
}

// constantInterval takes none so long that its microseconds could overflow.
func constantInterval(e *logical.Expr, zone *time.Location) (span types.IntervalValue, ok bool) {
	if e = e.Fold(zone); e.Op != logical.OpConstant || e.Type != types.Interval || e.IsNull() {
		return span, false
	}
	span = vector.Values[types.IntervalValue](e.Value)[0]
	const most = 1 << 18
	return span, max(span.Months, -span.Months, span.Days, -span.Days) < most && max(span.Micros, -span.Micros) < 1<<60
}

// IsolateClockTests gives each comparison with the clock a Clocked node of its own.
func IsolateClockTests(plan *logical.Plan) (err error) {
	walk(plan, func(place *logical.Node) {
		if !logical.HasExpr(*place, readsClock) {
			return
		}
		switch node := (*place).(type) {
		case *logical.Scan:
			var later []*logical.Expr
			node.Conditions, later = splitAtClock(node.Conditions)
			read := slices.Clone(node.Output)
			logical.And(later...).EachColumn(func(column *logical.Column) { read = append(read, column) })
			node.Output = slices.DeleteFunc(slices.Clone(node.All), func(column *logical.Column) bool { return !slices.Contains(read, column) })
			*place = filtered(node, later)
		case *logical.Filter:
			first, later := splitAtClock(node.Conditions)
			*place = filtered(logical.Where(node.Input, first), later)
		default:
			for _, e := range node.Exprs() {
				for _, input := range node.Inputs() {
					*e = hoisted(*e, input)
				}
				if call := (*e).Find(isClock); call != nil {
					err = parse.ErrorAt(call.Location, sqlerr.Unsupported("in a join's condition, comparing %s() with columns of both sides", call.Function.Name))
				}
			}
		}
	})
	return err
}

// splitAtClock returns the conditions that may be judged before any that reads the clock, and the others.
func splitAtClock(conditions []*logical.Expr) (first, later []*logical.Expr) {
	for _, condition := range logical.And(conditions...).Conjuncts(nil) {
		if readsClock(condition) || later != nil && condition.MayFail() {
			later = append(later, condition)
		} else {
			first = append(first, condition)
		}
	}
	return first, later
}

func filtered(node logical.Node, conditions []*logical.Expr) logical.Node {
	for _, condition := range conditions {
		if isClockTest(condition) {
			node = clocked(logical.Where(node, []*logical.Expr{condition}))
		} else {
			condition = hoisted(condition, &node)
			node = logical.Where(node, []*logical.Expr{condition})
		}
	}
	return node
}

// hoisted returns e reading, in place of each comparison with the clock, a column added to input.
func hoisted(e *logical.Expr, input *logical.Node) *logical.Expr {
	if !isClockTest(e) || !e.Within((*input).Columns()) {
		return e.MapArgs(func(arg *logical.Expr) *logical.Expr { return hoisted(arg, input) })
	}
	var compute logical.Compute
	result := compute.Column(e)
	*input = clocked(compute.Over(*input))
	return logical.Ref(result)
}

func clocked(node logical.Node) logical.Node {
	return &logical.Clocked{Unary: logical.Unary{Input: node}}
}
