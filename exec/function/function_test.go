package function

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/stretchr/testify/require"

	"freshet/internal/calendar"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// What each function gives is compared with PostgreSQL in exec/expr, where it can be written as SQL.

func TestResolve(t *testing.T) {
	money, open := types.Decimal(10, 2), types.Null
	for _, c := range []struct {
		name       string
		args, want []types.Type // want ends with the result
		volatility Volatility
	}{
		{"+", []types.Type{types.Int16, types.Int64}, []types.Type{types.Int64, types.Int64, types.Int64}, Immutable},
		{"+", []types.Type{types.Float32, types.Int16}, []types.Type{types.Float64, types.Float64, types.Float64}, Immutable},
		{"*", []types.Type{money, types.Int32}, []types.Type{money, types.Decimal(10, 0), types.Decimal(20, 2)}, Immutable},
		{"/", []types.Type{money, money}, []types.Type{money, money, types.Decimal(22, 12)}, Immutable},
		{"<", []types.Type{money, open}, []types.Type{types.Decimal(38, 18), types.Decimal(38, 18), types.Bool}, Immutable},
		{"=", []types.Type{open, open}, []types.Type{types.Text, types.Text, types.Bool}, Immutable},
		{"+", []types.Type{types.TimestampTZNano, open}, []types.Type{types.TimestampTZNano, types.Interval, types.TimestampTZNano}, Stable},
		{"-", []types.Type{types.Date, types.Interval}, []types.Type{types.Timestamp, types.Interval, types.Timestamp}, Immutable},
		{"time_bucket", []types.Type{open, types.TimestampTZ, open}, []types.Type{types.Interval, types.TimestampTZ, types.Text, types.TimestampTZ}, Immutable},
		{"random", nil, []types.Type{types.Float64}, Volatile},
	} {
		r, err := Resolve(c.name, c.args)
		require.NoError(t, err)
		require.Equal(t, c.want, append(r.Args, r.Result), c.name)
		require.Equal(t, c.volatility, r.Volatility, c.name)
	}
}

func TestANameInAPlanIsOneFunction(t *testing.T) {
	for name, functions := range byName {
		require.True(t, len(functions) == 1 || IsOperator(name), name)
	}
}

func fold(name string, args ...*vector.Vector) (*vector.Vector, error) {
	argTypes := make([]types.Type, len(args))
	for i, arg := range args {
		argTypes[i] = arg.Type
	}
	r, err := Resolve(name, argTypes)
	if err != nil {
		return nil, err
	}
	return Fold(r, args, time.UTC)
}

func TestDecimalsAgainstArbitraryPrecision(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	exact := apd.BaseContext.WithPrecision(200)
	random := func() (*vector.Vector, *apd.Decimal) {
		precision := 1 + rng.IntN(38)
		scale, digits := rng.IntN(precision+1)/(1+rng.IntN(3)), "0"
		for range 1 + rng.IntN(precision) {
			digits += string("0123456789999"[rng.IntN(13)])
		}
		value, _, _ := apd.NewFromString(digits)
		value.Exponent, value.Negative = int32(-scale), rng.IntN(2) == 0
		v := vector.New(types.Decimal(precision, scale))
		require.NoError(t, convert.Cast(v, vector.OfStrings(types.Text, value.String()), nil, nil))
		return v, value
	}
	operations := map[string]func(result, x, y *apd.Decimal) (apd.Condition, error){
		"+": exact.Add, "-": exact.Sub, "*": exact.Mul, "/": exact.Quo, "%": exact.Rem,
	}
	for range 4000 {
		a, x := random()
		b, y := random()
		for symbol, operation := range operations {
			r, err := Resolve(symbol, []types.Type{a.Type, b.Type})
			if err != nil {
				require.Greater(t, int(a.Type.Scale+b.Type.Scale), 38)
				continue
			}
			got, err := Fold(r, []*vector.Vector{a, b}, nil)
			var want apd.Decimal
			if _, failure := operation(&want, x, y); failure != nil {
				require.Equal(t, sqlerr.DivisionByZero, sqlerr.CodeOf(err))
				continue
			}
			condition, _ := exact.Quantize(&want, &want, -int32(r.Result.Scale))
			require.True(t, symbol == "/" || !condition.Inexact())
			if want.NumDigits() > 38 {
				require.Equal(t, sqlerr.OutOfRange, sqlerr.CodeOf(err))
				continue
			}
			require.NoError(t, err, "%s %s %s", x, symbol, y)
			want.Negative = want.Negative && !want.IsZero()
			require.Equal(t, want.Text('f'), string(convert.AppendText(nil, got, 0, nil)), "%s %s %s", x, symbol, y)
		}
	}
}

func TestBucketsInAZoneNeverStartAfterTheirRows(t *testing.T) {
	for zone, day := range map[string]string{
		"America/New_York": "2013-11-03", "Europe/London": "2024-03-31", "Australia/Lord_Howe": "2024-04-07",
		"America/Havana": "2023-11-05", "America/Sao_Paulo": "2018-11-04", "Pacific/Apia": "2011-12-30",
	} {
		middle, err := time.Parse(time.DateOnly, day)
		require.NoError(t, err)
		for _, minutes := range []int64{7, 30, 60, 90, 24 * 60} {
			rows := map[int64]int{}
			for step := range int64(6 * 24 * 6) {
				instant := middle.UnixMicro() + step*10*calendar.MicrosPerMinute - 3*calendar.MicrosPerDay
				bucket := func(instant int64) int64 {
					width := vector.Of(types.Interval, types.IntervalValue{Micros: minutes * calendar.MicrosPerMinute})
					start, err := fold("time_bucket", width, vector.Of(types.TimestampTZ, instant), vector.OfStrings(types.Text, zone))
					require.NoError(t, err)
					return vector.Values[int64](start)[0]
				}
				start := bucket(instant)
				require.LessOrEqual(t, start, instant, "%s, %d minutes", zone, minutes)
				require.Equal(t, start, bucket(start), "%s, %d minutes", zone, minutes)
				rows[start]++
			}
			if zone == "America/New_York" && minutes == 24*60 {
				require.Equal(t, 25*6, rows[middle.Add(4*time.Hour).UnixMicro()])
			}
		}
	}
}
