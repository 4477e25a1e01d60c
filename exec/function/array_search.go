package function

import (
	"bytes"
	"slices"

	"freshet/internal/array"
	"freshet/internal/compare"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var arraySearches = []*Function{
	{
		Name: "array_position", Description: "Where a value, or NULL, first occurs from some position on; else NULL.",
		Example: "array_position(ARRAY['a', 'b'], 'b')", Gives: "2", seesNulls: true,
		overloads: takes(anyArray, anyElement, bigint).gives(integer, inspecting(firstPosition)).lastOptional(),
	},
	{
		Name: "array_positions", Description: "Every position of a value, or of NULL.", Example: "array_positions(ARRAY[7, 8, 7], 7)", Gives: "{1,3}", seesNulls: true,
		overloads: []overload{takes(anyArray, anyElement).gives(integerArray, allPositions)},
	},
	{
		Name: "array_remove", Description: "Without the elements that are a value, or NULL.", Example: "array_remove(ARRAY[1, NULL, 2], NULL)", Gives: "{1,2}", seesNulls: true,
		overloads: []overload{takes(anyArray, anyElement).gives(anyArray, reshaping(replaceElements))},
	},
	{
		Name: "array_replace", Description: "With each element that is the second argument changed to the third.",
		Example: "array_replace(ARRAY[1, 2, 1], 1, 0)", Gives: "{0,2,0}", seesNulls: true,
		overloads: []overload{takes(anyArray, anyElement, anyElement).gives(anyArray, reshaping(replaceElements))},
	},
	arrayTest("array_contains", "@>", "Whether the first has every element of the second.", "ARRAY[1, 2] @> ARRAY[2, 2]", 0, 1, true),
	arrayTest("array_contained", "<@", "Whether the second has every element of the first.", "ARRAY[2] <@ ARRAY[1, 2]", 1, 0, true),
	arrayTest("array_overlaps", "&&", "Whether the two share an element.", "ARRAY[1, 2] && ARRAY[2, 3]", 0, 1, false),
	withAny(compare.Equal, "equal_any", "equals", "2 = ANY (ARRAY[1, 2])"),
	withAny(compare.NotEqual, "not_equal_any", "differs from", "2 <> ANY (ARRAY[1, 2])"),
	withAny(compare.Less, "lt_any", "is below", "1 < ANY (ARRAY[1, 2])"),
	withAny(compare.LessEqual, "lte_any", "is at most", "2 <= ANY (ARRAY[1, 2])"),
	withAny(compare.Greater, "gt_any", "is above", "2 > ANY (ARRAY[1, 2])"),
	withAny(compare.GreaterEqual, "gte_any", "is at least", "1 >= ANY (ARRAY[1, 2])"),
}

func firstPosition(a *arrays, r kernel.Row) (position int32, found bool, err error) {
	from := 1
	if len(r.Args) > 2 && !isNullArg(r, 0) {
		if isNullArg(r, 2) {
			return 0, false, sqlerr.New(sqlerr.NullNotAllowed, "the position to search from cannot be NULL")
		}
		from = arrayPosition(r, 2)
	}
	wanted := a.pack(r, 1)
	for element := range a.Elements(arrayOrEmpty(r, 0)) {
		if position++; int(position) >= from && a.same(element, wanted) {
			return position, true, nil
		}
	}
	return 0, false, nil
}

func allPositions(c call) kernel.Func {
	positions := new(vector.Vector)
	return reshaping(func(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
		if isNullArg(r, 0) {
			return nil, nil
		}
		positions.Reset(types.Int32)
		wanted := a.pack(r, 1)
		for i, element := range a.split(r.Bytes(0)) {
			if a.same(element, wanted) {
				vector.Append(positions, int32(i+1))
			}
		}
		return array.Pack(dst, positions, 0, positions.Len), nil
	})(c)
}

// replaceElements removes them if there is no third argument.
func replaceElements(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
	if isNullArg(r, 0) {
		return nil, nil
	}
	wanted := a.pack(r, 1)
	for element := range a.Elements(r.Bytes(0)) {
		switch {
		case len(dst) > kernel.MaxTextBytes:
			return nil, kernel.ErrTooMuchText
		case !a.same(element, wanted):
			dst = append(dst, element...)
		case len(r.Args) > 2:
			dst = array.Append(dst, r.Args[2], r.Index)
		}
	}
	return dst, nil
}

// walkedElements is the most lookups for which walking an array each time beats sorting it.
const walkedElements = 16

// arrayTest looks for all the elements of one argument, or for any, in the other. NULL matches nothing.
func arrayTest(name, symbol, description, example string, whole, part int, all bool) *Function {
	test := func(a *arrays, r kernel.Row) (bool, bool, error) {
		held, sorted := a.split(r.Bytes(whole)), a.Len(r.Bytes(part)) > walkedElements
		if sorted {
			slices.SortFunc(held, a.order)
		}
		for wanted := range a.Elements(r.Bytes(part)) {
			var found bool
			switch {
			case array.IsNull(wanted):
			case sorted:
				_, found = slices.BinarySearchFunc(held, wanted, a.order)
			default:
				found = slices.ContainsFunc(held, func(element []byte) bool { return a.same(element, wanted) })
			}
			if found != all {
				return found, true, nil
			}
		}
		return all, true, nil
	}
	return &Function{
		Name: name, Aliases: []string{symbol}, Description: description, Example: example, Gives: "t",
		overloads: []overload{takes(anyArray, anyArray).gives(boolean, inspecting(test))},
	}
}

func withAny(op compare.Op, name, verb, example string) *Function {
	build := inspecting(func(a *arrays, r kernel.Row) (holds, known bool, err error) {
		if isNullArg(r, 1) || isNullArg(r, 0) {
			return false, !isNullArg(r, 1) && len(r.Bytes(1)) == 0, nil
		}
		value, known := a.pack(r, 0), true
		for element := range a.Elements(r.Bytes(1)) {
			if array.IsNull(element) {
				known = false
			} else if op.Holds(a.order(value, element)) {
				return true, true, nil
			}
		}
		return false, known, nil
	})
	if op == compare.Equal {
		build = searchingConstant(build)
	}
	return &Function{
		Name: name, Description: "Whether a value " + verb + " some element. If not, NULL where a NULL leaves that open.",
		Example: example, Gives: "t", seesNulls: true,
		overloads: []overload{takes(anyElement, anyArray).gives(boolean, build)},
	}
}

// searchingConstant runs = ANY as IN where all rows have the same array, such as a parameter.
func searchingConstant(general builder) builder {
	return func(c call) kernel.Func {
		eachRow := general(c)
		var listed []byte
		var in compare.Predicate
		var hasNull bool
		var passed []uint32
		return func(out *vector.Vector, args []*vector.Vector, rows int) error {
			if !args[1].Const || args[1].IsNull(0) || len(args[1].Bytes(0)) == 0 {
				return eachRow(out, args, rows)
			}
			if packed := args[1].Bytes(0); !bytes.Equal(packed, listed) {
				listed = append(listed[:0], packed...)
				in, hasNull = compare.InArray(c.Args[1], packed)
			}
			passed = in.Select(args[0], nil, passed)
			kernel.AppendFlags(out, rows, passed)
			if hasNull || args[0].MayHaveNulls() {
				nulls := out.NullFlags()[out.Len-rows:]
				for i, found := range vector.Values[bool](out)[out.Len-rows:] {
					nulls[i] = !found && (hasNull || args[0].IsNull(i))
				}
			}
			return nil
		}
	}
}
