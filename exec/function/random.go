package function

import (
	"math/rand/v2"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

var randoms = []*Function{
	{
		Name: "random", Description: "A new number for each row: from 0 up to 1, or from one integer to another, both included.",
		Example: "random()", volatile: true,
		overloads: []overload{
			takes().gives(float8, drawing(func(source *rand.Rand, _ kernel.Row) (float64, error) { return source.Float64(), nil })),
			takes(integer, integer).gives(integer, drawing(drawBetween[int32])),
			takes(bigint, bigint).gives(bigint, drawing(drawBetween[int64])),
		},
	},
	{
		Name: "random_normal", Description: "A new number for each row, from the normal distribution of a mean, or 0, and a deviation, or 1.",
		Example: "random_normal(20, 2.5)", Parameters: []string{"mean", "stddev"}, volatile: true,
		overloads: takes(float8, float8).gives(float8, drawing(func(source *rand.Rand, r kernel.Row) (float64, error) {
			return valueOr(r, 0, 0.0) + valueOr(r, 1, 1.0)*source.NormFloat64(), nil
		})).optionalFrom(0),
	},
}

func drawing[T int32 | int64 | float64](draw func(*rand.Rand, kernel.Row) (T, error)) builder {
	return func(call) kernel.Func {
		source := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
		return kernel.EachRow(func(r kernel.Row) (T, error) { return draw(source, r) })
	}
}

func drawBetween[T int32 | int64](source *rand.Rand, r kernel.Row) (T, error) {
	low, high := kernel.Get[T](r, 0), kernel.Get[T](r, 1)
	if low > high {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the lower bound of random, %d, is above the upper, %d", low, high)
	}
	if choices := uint64(int64(high)-int64(low)) + 1; choices != 0 {
		return low + T(source.Uint64N(choices)), nil
	}
	return T(source.Uint64()), nil
}
