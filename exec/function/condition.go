package function

import (
	"freshet/internal/compare"
	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

var conditions = []*Function{
	{
		Name: "and", Description: "False if any operand is, else NULL if any is. A row stops at its first false.",
		Example: "NULL AND false", Gives: "f", urn: plan.URNBoolean, seesNulls: true,
		overloads: []overload{takes(boolean).gives(boolean, decidedBy(false)).repeating()},
	},
	{
		Name: "or", Description: "True if any operand is, else NULL if any is. A row stops at its first true.",
		Example: "NULL OR true", Gives: "t", urn: plan.URNBoolean, seesNulls: true,
		overloads: []overload{takes(boolean).gives(boolean, decidedBy(true)).repeating()},
	},
	{
		Name: "not", Description: "The opposite.", Example: "NOT false", Gives: "t", urn: plan.URNBoolean,
		overloads: []overload{takes(boolean).gives(boolean, shared(not))},
	},
	truthTest("is_true", true, true, "True, and not NULL.", "true IS TRUE"),
	truthTest("is_not_true", true, false, "False or NULL.", "NULL IS NOT TRUE"),
	truthTest("is_false", false, true, "False, and not NULL.", "false IS FALSE"),
	truthTest("is_not_false", false, false, "True or NULL.", "NULL IS NOT FALSE"),
	{
		Name: "coalesce", Aliases: []string{"ifnull"}, Description: "The first argument that is not NULL. Later ones are not evaluated.",
		Example: "coalesce(NULL, 2, 3)", Gives: "2", urn: plan.URNComparison, seesNulls: true,
		overloads: []overload{takes(common).gives(common, coalesce).repeating()},
	},
	{
		Name: "nullif", Description: "NULL if the two are equal, else the first.",
		Example: "nullif(5, 0)", Gives: "5", urn: plan.URNComparison, seesNulls: true,
		overloads: []overload{takes(common, common).gives(common, nullif)},
	},
	{
		Name: "row_count", Description: "A count for the LIMIT or OFFSET that it names, and an error if it is negative.",
		Example: "(SELECT 7 LIMIT (SELECT 1))", Gives: "7",
		overloads: []overload{takes(bigint, text).gives(bigint, shared(kernel.EachRow(rowCount)))},
	},
	countingNulls("num_nulls", "NULL", "1", true), countingNulls("num_nonnulls", "not NULL", "2", false),
	{
		Name: "greatest_skip_null", Aliases: []string{"greatest"}, Description: "The highest argument that is not NULL.",
		Example: "greatest(1, NULL, 3)", Gives: "3", urn: plan.URNComparison, seesNulls: true,
		overloads: []overload{takes(common).gives(common, extreme(compare.Greater)).repeating()},
	},
	{
		Name: "least_skip_null", Aliases: []string{"least"}, Description: "The lowest argument that is not NULL.",
		Example: "least(1, NULL, 3)", Gives: "1", urn: plan.URNComparison, seesNulls: true,
		overloads: []overload{takes(common).gives(common, extreme(compare.Less)).repeating()},
	},
}

// decidedBy is AND for false and OR for true: one operand of that value settles a row.
func decidedBy(decisive bool) builder {
	return shared(func(out *vector.Vector, args []*vector.Vector, rows int) error {
		results := vector.Extend[bool](out, rows)
		clear(results) // until the end, whether the row is decided
		for _, arg := range args {
			values, mask := kernel.Values[bool](arg)
			if len(arg.Nulls) == 0 {
				for i, decided := range results {
					results[i] = either(decided, values[i&mask] == decisive)
				}
				continue
			}
			nulls := out.NullFlags()[out.Len-rows:]
			for i, decided := range results {
				nulls[i] = either(nulls[i], arg.Nulls[i&mask])
				results[i] = decided || !arg.Nulls[i&mask] && values[i&mask] == decisive
			}
		}
		if len(out.Nulls) > 0 {
			for i, nulls := 0, out.Nulls[out.Len-rows:]; i < rows; i++ {
				nulls[i] = nulls[i] && !results[i]
			}
		}
		for i, decided := range results {
			results[i] = decided == decisive
		}
		return nil
	})
}

// either has both operands at hand, so it compiles without a branch to mispredict.
func either(a, b bool) bool { return a || b }

func not(out *vector.Vector, args []*vector.Vector, rows int) error {
	values, mask := kernel.Values[bool](args[0])
	results := vector.Extend[bool](out, rows)
	for i := range results {
		results[i] = !values[i&mask]
	}
	return nil
}

func truthTest(name string, value, is bool, description, example string) *Function {
	test := kernel.EachRow(func(r kernel.Row) (bool, error) {
		return (!r.Args[0].IsNull(r.Index) && kernel.Get[bool](r, 0) == value) == is, nil
	})
	return &Function{
		Name: name, Description: description, Example: example, Gives: "t", urn: plan.URNComparison, seesNulls: true,
		overloads: []overload{takes(boolean).gives(boolean, shared(test))},
	}
}

func countingNulls(name, kind, gives string, wanted bool) *Function {
	each := kernel.EachRow(func(r kernel.Row) (count int32, _ error) {
		for i := range r.Args {
			if isNullArg(r, i) == wanted {
				count++
			}
		}
		return count, nil
	})
	return &Function{
		Name: name, Description: "How many of the arguments are " + kind + ".", Example: name + "(1, NULL, 'a')", Gives: gives, seesNulls: true,
		overloads: []overload{takes(anything).gives(integer, shared(each)).repeating()},
	}
}

func coalesce(call) kernel.Func {
	var merger kernel.Merger
	var open, absent []uint32
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		if !args[0].MayHaveNulls() {
			return kernel.Copy(out, args, rows)
		}
		merger.Reset(out.Type, rows)
		open = vector.Iota(open, 0, rows)
		for _, arg := range args {
			open, absent = kernel.SplitNulls(arg, open, absent[:0])
			merger.Take(arg, open)
			open, absent = absent, open
		}
		merger.SetNull(open)
		merger.AppendTo(out)
		return nil
	}
}

func nullif(call) kernel.Func {
	var equal []uint32
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		out.AppendRange(args[0], 0, rows)
		equal = compare.Columns(compare.Equal, args[0], args[1], nil, equal)
		for _, row := range equal {
			out.NullFlags()[out.Len-rows+int(row)] = true
		}
		return nil
	}
}

func extreme(beats compare.Op) builder {
	return func(call) kernel.Func {
		var merger kernel.Merger
		var best vector.Vector
		var held, missing []uint32
		return func(out *vector.Vector, args []*vector.Vector, rows int) error {
			best.Reset(out.Type)
			best.AppendRange(args[0], 0, rows)
			for _, arg := range args[1:] {
				merger.Reset(out.Type, rows)
				held, missing = kernel.SplitNulls(&best, vector.Iota(held, 0, rows), missing[:0])
				merger.Take(&best, held)
				merger.Take(arg, missing)
				merger.Take(arg, compare.Columns(beats, arg, &best, nil, held))
				best.Reset(out.Type)
				merger.AppendTo(&best)
			}
			out.AppendRange(&best, 0, rows)
			return nil
		}
	}
}

func rowCount(r kernel.Row) (int64, error) {
	if r.Int(0) < 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must not be negative", r.Text(1))
	}
	return r.Int(0), nil
}
