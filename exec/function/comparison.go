package function

import (
	"freshet/internal/compare"
	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/vector"
)

var comparisons = []*Function{
	comparison(compare.Equal, "equal", []string{"="}, "Equal. NaN equals NaN, and text compares by its bytes.", "1 = 1.0"),
	comparison(compare.NotEqual, "not_equal", []string{"<>", "!="}, "Not equal.", "'a' <> 'A'"),
	comparison(compare.Less, "lt", []string{"<"}, "Less than.", "false < true"),
	comparison(compare.LessEqual, "lte", []string{"<="}, "At most.", "interval '24 hours' <= interval '1 day'"),
	comparison(compare.Greater, "gt", []string{">"}, "Greater than. NaN is above every number.", "'NaN'::float8 > 1e300::float8"),
	comparison(compare.GreaterEqual, "gte", []string{">="}, "At least.", "date '2024-01-02' >= timestamp '2024-01-01 12:00'"),
	nullTest(compare.IsNull, "is_null", "Whether a value is NULL.", "NULL IS NULL"),
	nullTest(compare.IsNotNull, "is_not_null", "Whether a value is not NULL.", "0 IS NOT NULL"),
	{
		Name: "is_distinct_from", Description: "Not equal, with NULL as a value like any other.",
		Example: "1 IS DISTINCT FROM NULL", Gives: "t", urn: plan.URNComparison, seesNulls: true,
		overloads: []overload{takes(compared, compared).gives(boolean, distinctness(true))},
	},
	{
		Name: "is_not_distinct_from", Description: "Equal, with NULL as a value like any other.",
		Example: "NULL IS NOT DISTINCT FROM NULL", Gives: "t", urn: plan.URNComparison, seesNulls: true,
		overloads: []overload{takes(compared, compared).gives(boolean, distinctness(false))},
	},
}

func comparison(op compare.Op, name string, symbols []string, description, example string) *Function {
	return &Function{
		Name: name, Aliases: symbols, Description: description, Example: example, Gives: "t",
		urn: plan.URNComparison, comparison: &op,
		overloads: []overload{takes(compared, compared).gives(boolean, flagging(func(args []*vector.Vector, rows []uint32) []uint32 {
			return compare.Columns(op, args[0], args[1], nil, rows)
		}))},
	}
}

func nullTest(op compare.Op, name, description, example string) *Function {
	return &Function{
		Name: name, Description: description, Example: example, Gives: "t",
		urn: plan.URNComparison, comparison: &op, seesNulls: true,
		overloads: []overload{takes(anything).gives(boolean, flagging(func(args []*vector.Vector, rows []uint32) []uint32 {
			return compare.Predicate{Op: op}.Select(args[0], nil, rows)
		}))},
	}
}

// flagging turns a selection into booleans.
func flagging(passing func(args []*vector.Vector, out []uint32) []uint32) builder {
	return func(call) kernel.Func {
		var passed []uint32
		return func(out *vector.Vector, args []*vector.Vector, rows int) error {
			passed = passing(args, passed)
			kernel.AppendFlags(out, rows, passed)
			return nil
		}
	}
}

func distinctness(distinct bool) builder {
	return func(call) kernel.Func {
		var rows []uint32
		return func(out *vector.Vector, args []*vector.Vector, count int) error {
			results := vector.Extend[bool](out, count)
			for i := range results {
				results[i] = distinct
			}
			rows = compare.Columns(compare.Equal, args[0], args[1], nil, rows)
			for _, row := range rows {
				results[row] = !distinct
			}
			rows = compare.Predicate{Op: compare.IsNull}.Select(args[0], nil, rows)
			for _, row := range rows {
				results[row] = args[1].IsNull(int(row)) != distinct
			}
			return nil
		}
	}
}
