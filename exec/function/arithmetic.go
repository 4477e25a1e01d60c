package function

import (
	"math"
	"slices"

	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

var arithmetic = []*Function{
	{
		Name: "add", Aliases: []string{"+"}, Description: "The sum. An integer added to a date counts days.",
		Example: "date '2024-01-31' + interval '1 month'", Gives: "2024-02-29 00:00:00", urn: plan.URNArithmetic, readsZone: true,
		overloads: slices.Concat(
			onIntegers(2, addIntegers[int16], addIntegers[int32], addIntegers[int64]),
			onFloats(2, addFloats[float32](1), addFloats[float64](1)),
			[]overload{onDecimals(sumType, addDecimals(1))},
			timeAdditions,
		),
	},
	{
		Name: "subtract", Aliases: []string{"-"},
		Description: "The difference: days between dates, and an interval, rounded to microseconds, between timestamps.",
		Example:     "timestamp '2024-03-02 12:00' - timestamp '2024-03-01'", Gives: "1 day 12:00:00", urn: plan.URNArithmetic, readsZone: true,
		overloads: slices.Concat(
			onIntegers(2, subtractIntegers[int16], subtractIntegers[int32], subtractIntegers[int64]),
			onFloats(2, addFloats[float32](-1), addFloats[float64](-1)),
			[]overload{onDecimals(sumType, addDecimals(-1))},
			timeSubtractions,
		),
	},
	{
		Name: "multiply", Aliases: []string{"*"}, Description: "The product. That of decimals has the sum of their scales.",
		Example: "1.5 * 0.25", Gives: "0.375", urn: plan.URNArithmetic,
		overloads: slices.Concat(
			onIntegers(2, multiplyIntegers[int16], multiplyIntegers[int32], multiplyIntegers[int64]),
			onFloats(2, multiplyFloats[float32], multiplyFloats[float64]),
			[]overload{onDecimals(productType, multiplyDecimals)},
			commuting(takes(interval, float8).gives(interval, shared(kernel.Binary(multiplyInterval))).in(plan.URNFreshet)),
		),
	},
	{
		Name: "divide", Aliases: []string{"/"},
		Description: "The quotient: cut toward zero for integers, and rounded to 12 decimals for decimals, or to 9 where 38 digits leave no room.",
		Example:     "7 / 2", Gives: "3", urn: plan.URNArithmetic,
		overloads: slices.Concat(
			onIntegers(2, divideIntegers[int16], divideIntegers[int32], divideIntegers[int64]),
			onFloats(2, divideFloats[float32], divideFloats[float64]),
			[]overload{
				onDecimals(quotientType, divideDecimals),
				takes(interval, float8).gives(interval, shared(kernel.Binary(divideInterval))).in(plan.URNFreshet),
			},
		),
	},
	{
		Name: "modulus", Aliases: []string{"%", "mod"}, Description: "The remainder, with the sign of the dividend.",
		Example: "-7 % 3", Gives: "-1", urn: plan.URNArithmetic,
		overloads: append(
			onIntegers(2, integerRemainders[int16], integerRemainders[int32], integerRemainders[int64]),
			onDecimals(remainderType, decimalRemainders),
			takes(float8, float8).gives(float8, shared(kernel.Binary(floatRemainder))).in(plan.URNFreshet),
		),
	},
	{
		Name: "negate", Aliases: []string{"-"}, Description: "The value with the other sign.",
		Example: "-(2 + 3)", Gives: "-5", urn: plan.URNArithmetic,
		overloads: append(
			onSigns(false, func(x float64) float64 { return -x }, int128.Neg, plan.URNFreshet),
			takes(interval).gives(interval, shared(kernel.Unary(negateInterval))).in(plan.URNFreshet),
		),
	},
	{
		Name: "positive", Aliases: []string{"+"}, Description: "The value itself.", Example: "+(2 - 3)", Gives: "-1",
		overloads: unchanged(smallint, integer, bigint, float4, float8, numeric),
	},
	{
		Name: "abs", Aliases: []string{"@"}, Description: "The value without its sign.", Example: "abs(-2.5)", Gives: "2.5", urn: plan.URNArithmetic,
		overloads: onSigns(true, math.Abs, int128.Abs, plan.URNArithmeticDecimal),
	},
	bitwise("bitwise_and", "&", "The bits set in both.", "12 & 10", "8", func(a, b int64) int64 { return a & b }),
	bitwise("bitwise_or", "|", "The bits set in either.", "12 | 10", "14", func(a, b int64) int64 { return a | b }),
	bitwise("bitwise_xor", "#", "The bits set in just one.", "12 # 10", "6", func(a, b int64) int64 { return a ^ b }),
	{
		Name: "bitwise_not", Aliases: []string{"~"}, Description: "Every bit flipped.", Example: "~5", Gives: "-6", urn: plan.URNArithmetic,
		overloads: onIntegers(1, kernel.Unary(flip[int16]), kernel.Unary(flip[int32]), kernel.Unary(flip[int64])),
	},
	shift("shift_left", "<<", "The bits moved up, by a count modulo the type's width.", "1 << 4", "16", func(a int64, n int32) int64 { return a << n }),
	shift("shift_right", ">>", "The bits moved down, keeping the sign.", "-16 >> 2", "-4", func(a int64, n int32) int64 { return a >> n }),
}

var (
	errDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")
	errOverflow       = sqlerr.New(sqlerr.OutOfRange, "value out of range: overflow")
	errUnderflow      = sqlerr.New(sqlerr.OutOfRange, "value out of range: underflow")
)

func outOfRange(t types.Type) error { return sqlerr.New(sqlerr.OutOfRange, "%s out of range", t) }

func uniform(p param, arity int, f kernel.Func) overload {
	return takes(slices.Repeat([]param{p}, arity)...).gives(p, shared(f))
}

func onIntegers(arity int, of16, of32, of64 kernel.Func) []overload {
	return []overload{uniform(smallint, arity, of16), uniform(integer, arity, of32), uniform(bigint, arity, of64)}
}

// onFloats computes a real that meets another kind of number as a double.
func onFloats(arity int, of32, of64 kernel.Func) []overload {
	return []overload{uniform(float8, arity, of64), uniform(float4, arity, of32).exactly()}
}

func unchanged(params ...param) (overloads []overload) {
	for _, p := range params {
		overloads = append(overloads, uniform(p, 1, kernel.Copy).in(plan.URNFreshet))
	}
	return overloads
}

func bitwise(name, symbol, description, example, gives string, f func(a, b int64) int64) *Function {
	return &Function{
		Name: name, Aliases: []string{symbol}, Description: description, Example: example, Gives: gives, urn: plan.URNArithmetic,
		overloads: onIntegers(2, combineBits[int16](f), combineBits[int32](f), combineBits[int64](f)),
	}
}

func combineBits[T types.Integer](f func(a, b int64) int64) kernel.Func {
	return kernel.Binary(func(a, b T) (T, error) { return T(f(int64(a), int64(b))), nil })
}

func flip[T types.Integer](a T) (T, error) { return ^a, nil }

func shift(name, symbol, description, example, gives string, f func(a int64, n int32) int64) *Function {
	of32 := kernel.Binary(func(a, n int32) (int32, error) { return int32(f(int64(a), n&31)), nil })
	of64 := kernel.Binary(func(a int64, n int32) (int64, error) { return f(a, n&63), nil })
	return &Function{
		Name: name, Aliases: []string{symbol}, Description: description, Example: example, Gives: gives, urn: plan.URNArithmetic,
		overloads: []overload{uniform(integer, 2, of32), takes(bigint, integer).gives(bigint, shared(of64))},
	}
}
