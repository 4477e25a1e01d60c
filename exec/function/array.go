package function

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"freshet/internal/array"
	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var arrayFunctions = []*Function{
	{
		Name: "make_array", Description: "An array of the arguments.", Example: "ARRAY[1, NULL, 3]", Gives: "{1,NULL,3}", seesNulls: true,
		overloads: []overload{takes(anyElement).gives(anyArray, makeArrays).repeating()},
	},
	{
		Name: "array_element", Description: "The element at a position, counted from 1, or NULL.", Example: "(ARRAY[10, 20])[2]", Gives: "20",
		overloads: []overload{takes(anyArray, bigint).gives(anyElement, subscript)},
	},
	{
		Name: "array_slice", Description: "The elements between two positions, both included.", Example: "(ARRAY[1, 2, 3])[2:]", Gives: "{2,3}",
		overloads: []overload{takes(anyArray, bigint, bigint).gives(anyArray, reshaping(func(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
			return append(dst, a.Slice(r.Bytes(0), arrayPosition(r, 1)-1, arrayPosition(r, 2))...), nil
		}))},
	},
	{
		Name: "array_cat", Aliases: []string{"||"}, Description: "The two arrays joined. A NULL array counts as empty, unless both are.",
		Example: "array_cat(ARRAY[1], ARRAY[2, 3])", Gives: "{1,2,3}", seesNulls: true,
		overloads: []overload{takes(anyArray, anyArray).gives(anyArray, building(func(dst []byte, r kernel.Row) ([]byte, error) {
			if isNullArg(r, 0) && isNullArg(r, 1) {
				return nil, nil
			}
			return append(append(dst, arrayOrEmpty(r, 0)...), arrayOrEmpty(r, 1)...), nil
		}))},
	},
	{
		Name: "array_append", Aliases: []string{"||"}, Description: "With one more element at the end.",
		Example: "array_append(ARRAY[1], 2)", Gives: "{1,2}", seesNulls: true,
		overloads: []overload{takes(anyArray, anyElement).gives(anyArray, building(func(dst []byte, r kernel.Row) ([]byte, error) {
			return array.Append(append(dst, arrayOrEmpty(r, 0)...), r.Args[1], r.Index), nil
		}))},
	},
	{
		Name: "array_prepend", Aliases: []string{"||"}, Description: "With one more element at the start.",
		Example: "array_prepend(0, ARRAY[1])", Gives: "{0,1}", seesNulls: true,
		overloads: []overload{takes(anyElement, anyArray).gives(anyArray, building(func(dst []byte, r kernel.Row) ([]byte, error) {
			return append(array.Append(dst, r.Args[0], r.Index), arrayOrEmpty(r, 1)...), nil
		}))},
	},
	{
		Name: "cardinality", Description: "The number of elements.", Example: "cardinality('{}'::int[])", Gives: "0",
		overloads: []overload{takes(anyArray).gives(integer, inspecting(func(a *arrays, r kernel.Row) (int32, bool, error) {
			return int32(a.Len(r.Bytes(0))), true, nil
		}))},
	},
	arrayBound("array_length", "The number of elements", "array_length(ARRAY[5, 6], 1)", "2", math.MaxInt32),
	arrayBound("array_upper", "The last position", "array_upper(ARRAY[5, 6], 1)", "2", math.MaxInt32),
	arrayBound("array_lower", "The first position", "array_lower(ARRAY[5, 6], 1)", "1", 1),
	{
		Name: "array_ndims", Description: "1, or NULL for an empty array.", Example: "array_ndims(ARRAY[5, 6])", Gives: "1",
		overloads: []overload{takes(anyArray).gives(integer, inspecting(func(_ *arrays, r kernel.Row) (int32, bool, error) {
			return 1, len(r.Bytes(0)) > 0, nil
		}))},
	},
	{
		Name: "array_dims", Description: "The first and last position, or NULL for an empty array.", Example: "array_dims(ARRAY[5, 6])", Gives: "[1:2]",
		overloads: []overload{takes(anyArray).gives(text, reshaping(func(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
			if n := a.Len(r.Bytes(0)); n > 0 {
				return append(strconv.AppendInt(append(dst, "[1:"...), int64(n), 10), ']'), nil
			}
			return nil, nil
		}))},
	},
	{
		Name: "array_fill", Description: "A value repeated as often as the one element of the second argument says.",
		Example: "array_fill(7, ARRAY[3])", Gives: "{7,7,7}", seesNulls: true,
		overloads: []overload{takes(anyElement, integerArray).gives(anyArray, fillArray)},
	},
	{
		Name: "trim_array", Description: "Without the last n elements.", Example: "trim_array(ARRAY[1, 2, 3], 2)", Gives: "{1}",
		overloads: []overload{takes(anyArray, bigint).gives(anyArray, reshaping(func(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
			n := a.Len(r.Bytes(0))
			return append(dst, a.Slice(r.Bytes(0), 0, n-arrayPosition(r, 1))...), checkElementCount(r.Int(1), n, sqlerr.ArraySubscript)
		}))},
	},
	{
		Name: "array_reverse", Description: "The elements backwards.", Example: "array_reverse(ARRAY[1, 2])", Gives: "{2,1}",
		overloads: []overload{takes(anyArray).gives(anyArray, reshaping(func(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
			slices.Reverse(a.split(r.Bytes(0)))
			return appendElements(dst, a.elements), nil
		}))},
	},
	{
		Name: "array_sort", Description: "The elements in order. The other arguments ask for descending order, and for NULLs first.",
		Example: "array_sort(ARRAY[2, NULL, 1])", Gives: "{1,2,NULL}",
		overloads: takes(anyArray, boolean, boolean).gives(anyArray, reshaping(sortArray)).optionalFrom(1),
	},
	{
		Name: "array_shuffle", Description: "The elements in a random order.", Example: "array_shuffle(ARRAY[1, 2, 3])", volatile: true,
		overloads: []overload{takes(anyArray).gives(anyArray, reshaping(func(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
			return appendElements(dst, a.shuffled(r.Bytes(0))), nil
		}))},
	},
	{
		Name: "array_sample", Description: "n of the elements, chosen at random.", Example: "array_sample(ARRAY[1, 2, 3], 2)", volatile: true,
		overloads: []overload{takes(anyArray, bigint).gives(anyArray, reshaping(func(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
			elements := a.shuffled(r.Bytes(0))
			if err := checkElementCount(r.Int(1), len(elements), sqlerr.InvalidParameterValue); err != nil {
				return nil, err
			}
			return appendElements(dst, elements[:r.Int(1)]), nil
		}))},
	},
	{
		Name: "array_to_string", Description: "The elements as text, between delimiters. A NULL is skipped, or written as the third argument.",
		Example: "array_to_string(ARRAY[1, NULL, 3], '-', '?')", Gives: "1-?-3", seesNulls: true, readsZone: true,
		overloads: takes(anyArray, text, text).gives(text, joinArray).lastOptional(),
	},
	{
		Name: "string_to_array", Description: "The parts between delimiters, or each character if the delimiter is NULL. A part that equals the third argument is NULL.",
		Example: "string_to_array('a,b,-', ',', '-')", Gives: "{a,b,NULL}", seesNulls: true,
		overloads: takes(text, text, text).gives(textArray, building(splitToArray)).lastOptional(),
	},
}

// arrays is a kernel's view of the arrays in its arguments, which all have one type.
type arrays struct {
	array.Layout
	// order compares elements that are packed as arrays of one.
	order    func(a, b []byte) int
	collated bool
	elements [][]byte
	packed   []byte
}

func newArrays(c call) *arrays {
	t := c.Args[slices.IndexFunc(c.Args, types.Type.IsArray)]
	return &arrays{Layout: array.LayoutOf(t.Element()), order: compare.ByteOrder(t), collated: compare.Collated(t)}
}

// split lists an array's elements, until the next call.
func (a *arrays) split(packed []byte) [][]byte {
	a.elements = a.elements[:0]
	for element := range a.Elements(packed) {
		a.elements = append(a.elements, element)
	}
	return a.elements
}

func (a *arrays) shuffled(packed []byte) [][]byte {
	elements := a.split(packed)
	rand.Shuffle(len(elements), func(i, j int) { elements[i], elements[j] = elements[j], elements[i] })
	return elements
}

// pack returns an argument as an array of one, until the next call.
func (a *arrays) pack(r kernel.Row, arg int) []byte {
	a.packed = array.Append(a.packed[:0], r.Args[arg], r.Index)
	return a.packed
}

// same reports whether two packed elements are equal.
func (a *arrays) same(x, y []byte) bool {
	return string(x) == string(y) || a.collated && a.order(x, y) == 0
}

// reshaping is building for a function of arrays.
func reshaping(f func(a *arrays, dst []byte, r kernel.Row) ([]byte, error)) builder {
	return func(c call) kernel.Func {
		a := newArrays(c)
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) { return f(a, dst, r) })
	}
}

// inspecting builds a function of arrays whose result has a fixed width, and is NULL unless known.
func inspecting[R types.Fixed](f func(a *arrays, r kernel.Row) (result R, known bool, err error)) builder {
	return func(c call) kernel.Func {
		a := newArrays(c)
		return kernel.EachNullable(func(r kernel.Row) (R, bool, error) { return f(a, r) })
	}
}

func isNullArg(r kernel.Row, arg int) bool { return r.Args[arg].IsNull(r.Index) }

func arrayOrEmpty(r kernel.Row, arg int) []byte {
	if isNullArg(r, arg) {
		return nil
	}
	return r.Bytes(arg)
}

// arrayPosition brings an argument near enough to every array that sums of positions cannot overflow.
func arrayPosition(r kernel.Row, arg int) int {
	return int(min(max(r.Int(arg), math.MinInt32), math.MaxInt32))
}

func checkElementCount(count int64, length int, code sqlerr.Code) error {
	if count < 0 || count > int64(length) {
		return sqlerr.New(code, "the number of elements must be between 0 and %d, not %d", length, count)
	}
	return nil
}

func appendElements(dst []byte, elements [][]byte) []byte {
	for _, element := range elements {
		dst = append(dst, element...)
	}
	return dst
}

func makeArrays(c call) kernel.Func {
	if c.Args[0].Width() == 0 {
		return kernel.EachText(packArguments)
	}
	size := len(c.Args) * len(array.LayoutOf(c.Args[0]).AppendNull(nil))
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		if len(out.Data)+rows*size > kernel.MaxTextBytes {
			return kernel.ErrTooMuchText
		}
		array.Zip(out, args, rows)
		return nil
	}
}

func packArguments(dst []byte, r kernel.Row) ([]byte, error) {
	for _, arg := range r.Args {
		dst = array.Append(dst, arg, r.Index)
	}
	return dst, nil
}

func subscript(c call) kernel.Func {
	a := newArrays(c)
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		a.packed = a.packed[:0]
		for i := range rows {
			r := kernel.Row{Args: args, Index: i}
			at := arrayPosition(r, 1)
			if element := a.Slice(r.Bytes(0), at-1, at); len(element) > 0 {
				a.packed = append(a.packed, element...)
			} else {
				a.packed = a.AppendNull(a.packed)
			}
			if len(a.packed) > kernel.MaxTextBytes {
				return kernel.Blame(i, kernel.ErrTooMuchText)
			}
		}
		array.Unpack(out, a.packed)
		return nil
	}
}

func arrayBound(name, meaning, example, gives string, most int) *Function {
	return &Function{
		Name: name, Description: meaning + " in dimension 1. NULL for another dimension, or an empty array.", Example: example, Gives: gives,
		overloads: []overload{takes(anyArray, bigint).gives(integer, inspecting(func(a *arrays, r kernel.Row) (int32, bool, error) {
			n := a.Len(r.Bytes(0))
			return int32(min(n, most)), n > 0 && r.Int(1) == 1, nil
		}))},
	}
}

func fillArray(call) kernel.Func {
	var counts vector.Vector
	var element []byte
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		counts.Reset(types.Int32)
		array.Unpack(&counts, arrayOrEmpty(r, 1))
		switch {
		case isNullArg(r, 1) || counts.MayHaveNulls():
			return nil, sqlerr.New(sqlerr.NullNotAllowed, "the size of an array cannot be NULL")
		case counts.Len > 1:
			return nil, sqlerr.Unsupported("an array of several dimensions")
		case counts.Len == 0:
			return dst, nil
		}
		count := int(vector.Values[int32](&counts)[0])
		if element = array.Append(element[:0], r.Args[0], r.Index); count < 0 || count > kernel.MaxTextBytes/len(element) {
			return nil, sqlerr.New(sqlerr.LimitExceeded, "an array cannot have %d elements", count)
		}
		for range count {
			dst = append(dst, element...)
		}
		return dst, nil
	})
}

func sortArray(a *arrays, dst []byte, r kernel.Row) ([]byte, error) {
	descending := valueOr(r, 1, false)
	nullsFirst := valueOr(r, 2, descending)
	slices.SortFunc(a.split(r.Bytes(0)), func(x, y []byte) int {
		if hasNull := array.IsNull(x) || array.IsNull(y); hasNull && nullsFirst || !hasNull && descending {
			x, y = y, x
		}
		return a.order(x, y)
	})
	return appendElements(dst, a.elements), nil
}

func joinArray(c call) kernel.Func {
	var elements vector.Vector
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		if isNullArg(r, 0) || isNullArg(r, 1) {
			return nil, nil
		}
		elements.Reset(c.Args[0].Element())
		array.Unpack(&elements, r.Bytes(0))
		delimiter, spellsNulls := "", len(r.Args) > 2 && !isNullArg(r, 2)
		for i := 0; i < elements.Len && len(dst) <= kernel.MaxTextBytes; i++ {
			switch {
			case !elements.IsNull(i):
				dst = convert.AppendText(append(dst, delimiter...), &elements, i, c.location)
			case spellsNulls:
				dst = append(append(dst, delimiter...), r.Text(2)...)
			default:
				continue
			}
			delimiter = r.Text(1)
		}
		return dst, nil
	})
}

func splitToArray(dst []byte, r kernel.Row) ([]byte, error) {
	if isNullArg(r, 0) {
		return nil, nil
	}
	readsNulls := len(r.Args) > 2 && !isNullArg(r, 2)
	for rest, more := r.Text(0), r.Text(0) != ""; more; {
		part := rest
		switch {
		case isNullArg(r, 1):
			_, size := utf8.DecodeRuneInString(rest)
			part, rest, more = rest[:size], rest[size:], size < len(rest)
		case r.Text(1) == "":
			more = false
		default:
			part, rest, more = strings.Cut(rest, r.Text(1))
		}
		if readsNulls && part == r.Text(2) {
			dst = array.LayoutOf(types.Text).AppendNull(dst)
		} else {
			dst = array.AppendBytes(dst, part)
		}
	}
	return dst, nil
}
