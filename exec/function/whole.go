package function

import (
	"bytes"
	"math"
	"math/bits"

	"freshet/internal/array"
	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// wholeNumbers are the functions that count or divide exactly.
var wholeNumbers = []*Function{
	{
		Name: "div", Description: "The quotient, cut toward zero to a whole number.", Example: "div(9.5, 2)", Gives: "4",
		overloads: []overload{
			takes(bigint, bigint).gives(numeric, shared(integerQuotients)).derived(func([]types.Type) (types.Type, error) { return decimalType(19, 0), nil }),
			takes(numeric, numeric).gives(numeric, wholeQuotients).derived(func(args []types.Type) (types.Type, error) {
				return decimalType(wholeDigits(args[0])+int(args[1].Scale), 0), nil
			}),
		},
	},
	{
		Name: "gcd", Description: "The greatest common divisor.", Example: "gcd(12, 18)", Gives: "6",
		overloads: []overload{
			uniform(integer, 2, kernel.Binary(commonDivisor[int32])), uniform(bigint, 2, kernel.Binary(commonDivisor[int64])),
			takes(numeric, numeric).gives(numeric, atFinerScale(decimalDivisor)).derived(sumType),
		},
	},
	{
		Name: "lcm", Description: "The least common multiple.", Example: "lcm(12, 18)", Gives: "36",
		overloads: []overload{
			uniform(integer, 2, kernel.Binary(commonMultiple[int32])), uniform(bigint, 2, kernel.Binary(commonMultiple[int64])),
			takes(numeric, numeric).gives(numeric, atFinerScale(decimalMultiple)).derived(func(args []types.Type) (types.Type, error) {
				return decimalType(types.MaxDecimalDigits, finerScale(args)), nil
			}),
		},
	},
	{
		Name: "factorial", Description: "The product of the numbers up to n, which is at most 33.", Example: "factorial(5)", Gives: "120",
		overloads: []overload{takes(bigint).gives(numeric, shared(kernel.Unary(factorial))).derived(always(widestWhole))},
	},
	{
		Name: "scale", Description: "The decimals of the value's type.", Example: "scale(8.40)", Gives: "2",
		overloads: []overload{takes(numeric).gives(integer, func(c call) kernel.Func {
			return kernel.EachRow(func(kernel.Row) (int32, error) { return int32(c.Args[0].Scale), nil })
		})},
	},
	{
		Name: "min_scale", Description: "The fewest decimals that hold the value.", Example: "min_scale(8.40)", Gives: "1",
		overloads: []overload{takes(numeric).gives(integer, shared(kernel.EachRow(leastScale)))},
	},
	{
		Name: "width_bucket", Description: "Which of n equal buckets between two bounds holds a value, from 1; 0 or n + 1 outside them. " +
			"Or how many of an ascending array's bounds it has reached.",
		Example: "width_bucket(5.35, 0, 10, 5)", Gives: "3",
		overloads: []overload{
			takes(float8, float8, float8, integer).gives(integer, shared(floatBuckets)),
			takes(numeric, numeric, numeric, integer).gives(integer, shared(kernel.EachRow(decimalBucket))),
			takes(anyElement, anyArray).gives(integer, boundsReached),
		},
	},
}

var widestWhole = types.Decimal(types.MaxDecimalDigits, 0)

func always(t types.Type) func([]types.Type) (types.Type, error) {
	return func([]types.Type) (types.Type, error) { return t, nil }
}

func decimalAt(r kernel.Row, arg int) int128.Int {
	values := decimalsOf(r.Args[arg])
	return values.at(r.Index)
}

// atFinerScale gives f its operands with the same number of decimals.
func atFinerScale(f func(a, b int128.Int) (int128.Int, bool)) builder {
	return func(c call) kernel.Func { return combineDecimals(false, aligned(c, f)) }
}

func aligned(c call, f func(a, b int128.Int) (int128.Int, bool)) func(a, b int128.Int) (int128.Int, bool) {
	scale := finerScale(c.Args)
	aFactor, bFactor := int128.Pow10(scale-int(c.Args[0].Scale)), int128.Pow10(scale-int(c.Args[1].Scale))
	if aFactor == bFactor {
		return f
	}
	return func(a, b int128.Int) (int128.Int, bool) {
		a, aFits := int128.Mul(a, aFactor)
		b, bFits := int128.Mul(b, bFactor)
		if !aFits || !bFits {
			return a, false
		}
		return f(a, b)
	}
}

func wholeQuotients(c call) kernel.Func { return combineDecimals(true, aligned(c, divideToward(0))) }

func integerQuotients(out *vector.Vector, args []*vector.Vector, rows int) error {
	a, aMask := kernel.Values[int64](args[0])
	b, bMask := kernel.Values[int64](args[1])
	results := vector.Extend[int128.Int](out, rows)
	for i := range results {
		switch x, y := a[i&aMask], b[i&bMask]; y {
		case 0:
			return errDivisionByZero
		case -1:
			results[i], _ = int128.Sub(int128.Int{}, int128.FromInt64(x))
		default:
			results[i] = int128.FromInt64(x / y)
		}
	}
	return nil
}

func magnitude[T types.Integer](x T) uint64 { return uint64(max(int64(x), -int64(x))) }

// binaryGCD halves and subtracts, which is several times quicker than dividing.
func binaryGCD(a, b uint64) uint64 {
	if a == 0 || b == 0 {
		return a | b
	}
	twos := bits.TrailingZeros64(a | b)
	for a >>= bits.TrailingZeros64(a); b != 0; {
		b >>= bits.TrailingZeros64(b)
		a, b = min(a, b), max(a, b)-min(a, b)
	}
	return a << twos
}

var errIntegerRange = sqlerr.New(sqlerr.OutOfRange, "integer out of range")

func narrowed[T types.Integer](high, low uint64) (T, error) {
	if high != 0 || T(low) < 0 || uint64(T(low)) != low {
		return 0, errIntegerRange
	}
	return T(low), nil
}

func commonDivisor[T types.Integer](a, b T) (T, error) {
	return narrowed[T](0, binaryGCD(magnitude(a), magnitude(b)))
}

func commonMultiple[T types.Integer](a, b T) (T, error) {
	x, y := magnitude(a), magnitude(b)
	return narrowed[T](bits.Mul64(x/max(binaryGCD(x, y), 1), y))
}

func decimalDivisor(a, b int128.Int) (int128.Int, bool) {
	for b != (int128.Int{}) {
		_, remainder, _ := int128.QuoRem(a, b)
		a, b = b, remainder
	}
	return int128.Abs(a)
}

func decimalMultiple(a, b int128.Int) (int128.Int, bool) {
	divisor, _ := decimalDivisor(a, b)
	if divisor == (int128.Int{}) {
		return divisor, true
	}
	a, _, _ = int128.QuoRem(a, divisor)
	multiple, ok := int128.Mul(a, b)
	multiple, _ = int128.Abs(multiple)
	return multiple, ok
}

// factorials holds all that have at most 38 digits.
var factorials = func() (table [34]int128.Int) {
	table[0] = int128.FromInt64(1)
	for n := 1; n < len(table); n++ {
		table[n], _ = int128.Mul(table[n-1], int128.FromInt64(int64(n)))
	}
	return table
}()

func factorial(n int64) (int128.Int, error) {
	if uint64(n) >= uint64(len(factorials)) {
		return int128.Int{}, sqlerr.New(sqlerr.OutOfRange, "factorial takes a number from 0 to %d, not %d", len(factorials)-1, n)
	}
	return factorials[n], nil
}

func leastScale(r kernel.Row) (int32, error) {
	value, scale := decimalAt(r, 0), int32(r.Args[0].Type.Scale)
	for ; scale > 0; scale-- {
		tens, digit, _ := int128.QuoRem(value, int128.Pow10(1))
		if digit != (int128.Int{}) {
			break
		}
		value = tens
	}
	return scale, nil
}

var errHistogram = sqlerr.New(sqlerr.InvalidWidthBucket, "width_bucket needs a value that is not NaN, finite bounds that differ, and a count above zero")

func floatBuckets(out *vector.Vector, args []*vector.Vector, rows int) (err error) {
	x, xMask := kernel.Values[float64](args[0])
	from, fromMask := kernel.Values[float64](args[1])
	to, toMask := kernel.Values[float64](args[2])
	count, countMask := kernel.Values[int32](args[3])
	results := vector.Extend[int32](out, rows)
	for i := range results {
		if results[i], err = floatBucket(x[i&xMask], from[i&fromMask], to[i&toMask], count[i&countMask]); err != nil {
			return kernel.Blame(i, err)
		}
	}
	return nil
}

func floatBucket(x, from, to float64, count int32) (int32, error) {
	if from > to {
		x, from, to = -x, -from, -to
	}
	switch {
	case count <= 0 || from == to || math.IsNaN(x) || !isFinite(from) || !isFinite(to):
		return 0, errHistogram
	case x < from:
		return 0, nil
	case x >= to:
		return narrowed[int32](0, uint64(count)+1)
	case !isFinite(to - from):
		x, from, to = x/2, from/2, to/2
	}
	return min(int32(float64(count)*((x-from)/(to-from))), count-1) + 1, nil
}

func decimalBucket(r kernel.Row) (int32, error) {
	count, scale := kernel.Get[int32](r, 3), max(finerScale([]types.Type{r.Args[0].Type, r.Args[1].Type}), int(r.Args[2].Type.Scale))
	fits := true
	checked := func(value int128.Int, ok bool) int128.Int {
		fits = fits && ok
		return value
	}
	at := func(arg int) int128.Int {
		return checked(int128.Rescale(decimalAt(r, arg), int(r.Args[arg].Type.Scale), scale))
	}
	from := at(1)
	past, width := checked(int128.Sub(at(0), from)), checked(int128.Sub(at(2), from))
	if int128.Sign(width) < 0 {
		past, width = checked(int128.Neg(past)), checked(int128.Neg(width))
	}
	switch {
	case !fits:
		return 0, errOverflow
	case count <= 0 || int128.Sign(width) == 0:
		return 0, errHistogram
	case int128.Sign(past) < 0:
		return 0, nil
	case int128.Compare(past, width) >= 0:
		return narrowed[int32](0, uint64(count)+1)
	}
	bucket, _, _ := int128.QuoRem(checked(int128.Mul(past, int128.FromInt64(int64(count)))), width)
	if !fits {
		return 0, errOverflow
	}
	return int32(bucket.Lo) + 1, nil
}

func boundsReached(c call) kernel.Func {
	layout := array.LayoutOf(c.Args[0])
	var value []byte
	return kernel.EachRow(func(r kernel.Row) (reached int32, _ error) {
		value = array.Append(value[:0], r.Args[0], r.Index)
		for bound := range layout.Elements(r.Bytes(1)) {
			if array.IsNull(bound) {
				return 0, sqlerr.New(sqlerr.NullNotAllowed, "the bounds of width_bucket cannot be NULL")
			}
			if bytes.Compare(bound, value) <= 0 {
				reached++
			}
		}
		return reached, nil
	})
}
