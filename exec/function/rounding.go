package function

import (
	"math"
	"slices"

	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/types"
)

var rounding = []*Function{
	{
		Name: "round",
		Description: "The nearest whole number, or the nearest with that many decimals. " +
			"Halves go away from zero, except that a float with no count of decimals goes to the even neighbor.",
		Example: "round(2.5)", Gives: "3", urn: plan.URNRounding,
		overloads: slices.Concat(toWhole(math.RoundToEven, int128.Div), toDecimals(math.Round, int128.Div)),
	},
	{
		Name: "trunc", Description: "The value cut toward zero, to a whole number or to that many decimals.",
		Example: "trunc(-2.7)", Gives: "-2",
		overloads: ownExtension(slices.Concat(toWhole(math.Trunc, divideToward(0)), toDecimals(math.Trunc, divideToward(0)))),
	},
	{
		Name: "floor", Description: "The nearest whole number at or below.", Example: "floor(-2.1)", Gives: "-3", urn: plan.URNRounding,
		overloads: toWhole(math.Floor, divideToward(-1)),
	},
	{
		Name: "ceil", Aliases: []string{"ceiling"}, Description: "The nearest whole number at or above.",
		Example: "ceil(2.1)", Gives: "3", urn: plan.URNRounding,
		overloads: toWhole(math.Ceil, divideToward(1)),
	},
}

func roundedType(r *Resolved, constants kernel.Row) types.Type {
	return decimalType(wholeDigits(r.Args[0])+1, int(min(max(constants.Int(1), 0), int64(r.Result.Scale))))
}

func ownExtension(overloads []overload) []overload {
	for i := range overloads {
		overloads[i].urn = plan.URNFreshet
	}
	return overloads
}

// division divides by a power of ten, and rounds in its own way.
type division func(a, unit int128.Int) (int128.Int, bool)

// divideToward rounds toward zero, or toward the infinity of a sign.
func divideToward(sign int) division {
	return func(a, unit int128.Int) (int128.Int, bool) {
		quotient, remainder, _ := int128.QuoRem(a, unit)
		if int128.Sign(remainder) == sign {
			return int128.Add(quotient, int128.FromInt64(int64(sign)))
		}
		return quotient, true
	}
}

func toWhole(onFloat func(float64) float64, divide division) []overload {
	wholeType := func(args []types.Type) (types.Type, error) { return decimalType(wholeDigits(args[0])+1, 0), nil }
	onDecimal := func(c call) kernel.Func {
		unit := int128.Pow10(int(c.Args[0].Scale))
		return mapDecimals(func(a int128.Int) (int128.Int, bool) { return divide(a, unit) })
	}
	return append(unchanged(integer, bigint),
		uniform(float8, 1, mapFloats[float64](onFloat)),
		takes(numeric).gives(numeric, onDecimal).derived(wholeType).in(plan.URNRoundingDecimal),
	)
}

func toDecimals(onFloat func(float64) float64, divide division) []overload {
	carryType := func(args []types.Type) (types.Type, error) {
		return decimalType(wholeDigits(args[0])+1, int(args[0].Scale)), nil
	}
	onDecimal := func(c call) kernel.Func {
		return configured(0, func(r kernel.Row) (kernel.Func, error) {
			scale := int64(c.Result.Scale)
			dropped := scale - min(max(r.Int(1), -2*types.MaxDecimalDigits), scale)
			if dropped > types.MaxDecimalDigits {
				return mapDecimals(func(int128.Int) (int128.Int, bool) { return int128.Int{}, true }), nil
			}
			unit := int128.Pow10(int(dropped))
			return mapDecimals(func(a int128.Int) (int128.Int, bool) {
				units, _ := divide(a, unit)
				return int128.Mul(units, unit)
			}), nil
		})
	}
	roundFloat := func(x float64, decimals int64) (float64, error) {
		const largestExponent = 308
		if decimals < -largestExponent && isFinite(x) {
			return 0, nil
		}
		unit := math.Pow10(int(min(max(decimals, -decimals), largestExponent)))
		if decimals < 0 {
			return checkFinite(onFloat(x/unit)*unit, x)
		}
		if scaled := x * unit; math.Abs(scaled) < 1<<52 && decimals <= largestExponent {
			// A value that already has so few decimals stays, on whichever side scaling left it.
			if math.Round(scaled)/unit != x {
				// Likewise one that prints as a half, such as 1.005, is one.
				if half := math.Floor(scaled) + 0.5; half/unit == x {
					scaled = half
				}
				x = onFloat(scaled) / unit
			}
		}
		return x, nil
	}
	return []overload{
		takes(float8, bigint).gives(float8, shared(kernel.Binary(roundFloat))),
		takes(numeric, bigint).gives(numeric, onDecimal).derived(carryType).tightened(roundedType).in(plan.URNRoundingDecimal),
	}
}
