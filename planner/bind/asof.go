package bind

import (
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/planpb"
)

// asofComparisons gives each inequality as written, then with its sides swapped.
var asofComparisons = map[string][2]planpb.AsofJoin_Comparison{
	"gte": {planpb.AsofJoin_GREATER_EQUAL, planpb.AsofJoin_LESS_EQUAL},
	"gt":  {planpb.AsofJoin_GREATER, planpb.AsofJoin_LESS},
	"lte": {planpb.AsofJoin_LESS_EQUAL, planpb.AsofJoin_GREATER_EQUAL},
	"lt":  {planpb.AsofJoin_LESS, planpb.AsofJoin_GREATER},
}

// asofJoin reads a join's conditions as equal keys and one inequality of times.
func (b *Binder) asofJoin(join *logical.Join, clause *parse.Asof) logical.Node {
	out := &logical.AsofJoin{Kind: join.Kind}
	leftColumns, rightColumns := join.Left.Columns(), join.Right.Columns()
	var left, right logical.Compute
	for _, condition := range join.Conditions {
		l, r, swapped, ok := condition.Sides(leftColumns, rightColumns)
		switch {
		case !ok || condition.Calls("not_equal", "is_not_distinct_from"):
			b.fail(condition.Location, sqlerr.Unsupported("an ASOF JOIN condition that does not compare one side with the other").
				WithHint("filter in WHERE, or in a subquery"))
		case condition.Calls("equal"):
			l, r = asStored(l, r)
			out.LeftKeys, out.RightKeys = append(out.LeftKeys, left.Column(l)), append(out.RightKeys, right.Column(r))
		case out.LeftTime != nil:
			b.failf(condition.Location, sqlerr.Syntax, "ASOF JOIN takes only one inequality")
		default:
			if out.Comparison = asofComparisons[condition.Function.Name][0]; swapped {
				out.Comparison = asofComparisons[condition.Function.Name][1]
			}
			if clause.Tolerance != "" {
				furthest := b.furthest(l, out.Comparison, clause.Tolerance, condition.Location)
				l, r, out.Furthest = logical.Cast(l, furthest.Type), logical.Cast(r, furthest.Type), left.Column(furthest)
			}
			out.LeftTime, out.RightTime, out.RightSeq = left.Column(l), right.Column(r), logical.WriteOrder(r, join.Right)
		}
	}
	if out.LeftTime == nil {
		b.fail(join.Conditions[0].Location, sqlerr.New(sqlerr.Syntax, "ASOF JOIN needs an inequality").WithHint("compare the times with >=, >, <= or <"))
	}
	out.Left, out.Right = left.Over(join.Left), right.Over(join.Right)
	return out
}

// furthest returns the right time that lies a tolerance away from a left one. For a date it is a timestamp.
func (b *Binder) furthest(time *logical.Expr, comparison planpb.AsofJoin_Comparison, tolerance string, location int32) *logical.Expr {
	if time.Type != types.Date && !time.Type.IsTimestamp() {
		b.failf(location, sqlerr.DatatypeMismatch, "TOLERANCE needs dates or timestamps, not %s", time.Type)
		return time
	}
	interval := vector.New(types.Interval)
	if !b.ok(location, convert.Cast(interval, vector.OfStrings(types.Text, tolerance), nil, b.zone)) {
		return time
	}
	if value := vector.Values[types.IntervalValue](interval)[0]; value.Months < 0 || value.Days < 0 || value.Micros < 0 {
		b.failf(location, sqlerr.InvalidParameterValue, "TOLERANCE must not be negative")
	}
	operator := "-"
	if comparison == planpb.AsofJoin_LESS || comparison == planpb.AsofJoin_LESS_EQUAL {
		operator = "+"
	}
	return b.apply(operator, location, time, logical.Constant(interval))
}

// asStored undoes the casts to text that comparing two VARCHAR(n) adds. A join can use the
// stored order only on the series columns themselves.
func asStored(left, right *logical.Expr) (l, r *logical.Expr) {
	if l, r = left.Unwidened(), right.Unwidened(); l.Type == r.Type && convert.Relabels(l.Type, left.Type) {
		return l, r
	}
	return left, right
}
