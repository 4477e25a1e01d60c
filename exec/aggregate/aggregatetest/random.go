package aggregatetest

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"freshet/exec/aggregate"
	"freshet/internal/int128"
	"freshet/internal/types"
)

// Types has a type of every kind and physical class.
var Types = []types.Type{
	types.Bool, types.Int16, types.Int32, types.Int64, types.Float32, types.Float64, types.Decimal(10, 2),
	types.Decimal(30, 9), types.Text, types.Date, types.Timestamp, types.Interval,
}

// Functions lists every aggregate that takes a value of type t as it is. After that value it may
// take a timestamp and perhaps a bigint, or a double, which is a fraction if it HasSetting.
func Functions(t types.Type) (functions []*aggregate.Function) {
	for _, name := range aggregate.Names() {
		for _, args := range [][]types.Type{{}, {t}, {t, types.Timestamp}, {t, types.Timestamp, types.Int64}, {t, types.Float64}} {
			f, err := aggregate.Resolve(name, args)
			if err == nil && f.Name == name && slices.Equal(f.Args, args) && (len(args) != 2 || args[1] != types.Float64 || f.Pick == aggregate.NoPick) {
				functions = append(functions, f)
			}
		}
	}
	return functions
}

// Values returns a generator for one column. It chooses at random whether there are NULLs, how
// often values repeat and, for floats, whether they are huge and close together or not finite.
func Values(rng *rand.Rand, t types.Type) func() any {
	nulls, spread, style := []int{0, 0, 1, 9}[rng.IntN(4)], []int64{2, 30, 30_000}[rng.IntN(3)], rng.IntN(4)
	return func() any {
		if rng.IntN(10) < nulls {
			return nil
		}
		n := rng.Int64N(2*spread) - spread
		switch t.Physical() {
		case types.PhysBool:
			return n > 1
		case types.PhysInt64:
			if t == types.Int64 && style == 0 {
				return n << 48
			}
		case types.PhysFloat32:
			return float64(float32(float(rng, n, style)))
		case types.PhysFloat64:
			return float(rng, n, style)
		case types.PhysInt128:
			return int128.Mul64(n, 1<<(20*style))
		case types.PhysInterval:
			return types.IntervalValue{Months: int32(n % 3), Days: int32(n % 40), Micros: n * 720_720}
		case types.PhysBytes:
			return strings.Repeat(string(rune('m'+n%7)), int(max(n, -n)%40))
		}
		return n
	}
}

func float(rng *rand.Rand, n int64, style int) float64 {
	switch {
	case style == 0:
		return 1e12 + float64(n)/1000
	case style == 1 && rng.IntN(20) == 0:
		return []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[rng.IntN(4)]
	}
	return float64(n) / 100
}
