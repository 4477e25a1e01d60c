// Package aggregatetest is the plain model of every aggregate, in exact arithmetic, and the
// random values on which states are compared with it.
package aggregatetest

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/exectest"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Check fails the test unless got is the aggregate of rows, each of which holds the arguments.
func Check(t testing.TB, f *aggregate.Function, rows []exectest.Row, got any) {
	t.Helper()
	want, slack := model(f, rows)
	wantFloat, isFloat := want.(float64)
	gotFloat, gotIsFloat := got.(float64)
	if math.IsInf(slack, 1) || isFloat && gotIsFloat && math.Abs(wantFloat-gotFloat) <= slack {
		return
	}
	if mean, ok := got.(types.IntervalValue); ok && f.Name == "avg" {
		// Half a microsecond goes by the sign of the microseconds, not of the whole.
		below, above := mean, mean
		below.Micros, above.Micros = mean.Micros-1, mean.Micros+1
		if exectest.Compare(below, want) <= 0 && exectest.Compare(want, above) <= 0 {
			return
		}
	}
	if exectest.Compare(want, got) != 0 {
		require.Failf(t, "wrong aggregate", "%s%v is %v, not %v, over %v", f.Name, f.Args, want, got, rows[:min(len(rows), 50)])
	}
}

// model returns a result, and how far from it a float may be. If that is infinite, any will do.
func model(f *aggregate.Function, rows []exectest.Row) (result any, slack float64) {
	if f.Name == "first" || f.Name == "last" {
		return edge(rows, f.Name == "last"), 0
	}
	switch {
	case len(f.Args) == 0 || f.Name == "count_rows":
		return int64(len(rows)), 0
	case f.Name == "array_agg" || f.Name == "first_in_order" || f.Result == types.Bytes || f.Ordering == aggregate.ByTime:
		return inOnePass(f, rows), 0
	case len(f.Args) == 2 && !f.HasSetting:
		return regression(f.Name, rows)
	}
	var values []any
	for _, row := range rows {
		if row[0] != nil {
			values = append(values, row[0])
		}
	}
	slices.SortFunc(values, exectest.Compare)
	switch {
	case f.Name == "count":
		return int64(len(values)), 0
	case f.Name == "approx_count_distinct":
		return int64(len(slices.CompactFunc(values, func(a, b any) bool { return exectest.Compare(a, b) == 0 }))), 0
	case len(values) == 0:
		return nil, 0
	}
	switch f.Name {
	case "min", "bool_and", "any_value":
		return values[0], 0
	case "max", "bool_or":
		return values[len(values)-1], 0
	case "sum", "avg":
		return sum(f, values)
	case "bit_and", "bit_or", "bit_xor":
		return bitwise(f.Name, values), 0
	case "median", "percentile_cont":
		return interpolated(f, rows, values)
	case "mode":
		return mode(values), 0
	case "approx_quantile", "percentile_disc":
		rank := max(1, int(math.Ceil(rows[0][1].(float64)*float64(len(values)))))
		if f.Name == "percentile_disc" {
			return values[rank-1], 0
		}
		near := toFloat(values[rank-1], f.Args[0])
		if math.IsInf(near, 0) {
			return near, 0
		}
		return near, math.Abs(near) / 100
	}
	return spread(f, values)
}

// inOnePass is the aggregate's own answer when it sees the rows at once, in order. It shows that
// nothing else changes that answer, which the SQL scripts check against PostgreSQL.
func inOnePass(f *aggregate.Function, rows []exectest.Row) any {
	states, out := f.NewStates(), vector.New(f.Result)
	states.Grow(1)
	states.Update(&aggregate.Rows{Args: exectest.Batch(f.Args, rows).Cols, Len: len(rows), Groups: make([]uint32, len(rows))})
	if err := states.Finish(out, nil); err != nil {
		panic(err)
	}
	return exectest.Value(out, 0)
}

func interpolated(f *aggregate.Function, rows []exectest.Row, sorted []any) (result any, slack float64) {
	fraction := 0.5
	if f.HasSetting {
		fraction = rows[0][1].(float64)
	}
	whole, part := math.Modf(fraction * float64(len(sorted)-1))
	switch {
	case part == 0:
		return sorted[int(whole)], 0
	case f.Result == types.Interval:
		return inOnePass(f, rows), 0
	}
	lo, hi := sorted[int(whole)].(float64), sorted[int(whole)+1].(float64)
	if math.IsInf(lo, 0) || math.IsInf(hi, 0) {
		return lo + hi, 0
	}
	return (1-part)*lo + part*hi, 1e-15 * (math.Abs(lo) + math.Abs(hi))
}

func bitwise(name string, values []any) int64 {
	bits := values[0].(int64)
	for _, value := range values[1:] {
		x := value.(int64)
		bits = map[string]int64{"bit_and": bits & x, "bit_or": bits | x, "bit_xor": bits ^ x}[name]
	}
	return bits
}

func mode(sorted []any) (commonest any) {
	most, run := 0, 0
	for i, value := range sorted {
		if run++; i > 0 && exectest.Compare(sorted[i-1], value) != 0 {
			run = 1
		}
		if run > most {
			commonest, most = value, run
		}
	}
	return commonest
}

func edge(rows []exectest.Row, last bool) any {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row exectest.Row) bool { return row[1] == nil })
	slices.SortStableFunc(rows, func(a, b exectest.Row) int { return slices.CompareFunc(a[1:], b[1:], exectest.Compare) })
	switch {
	case len(rows) == 0:
		return nil
	case last:
		return rows[len(rows)-1][0]
	}
	return rows[0][0]
}

func pow10(n uint8) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil))
}

// exact is nil for a float that is not finite.
func exact(value any, t types.Type) *big.Rat {
	unscaled := new(big.Int)
	switch value := value.(type) {
	case float64:
		return new(big.Rat).SetFloat64(value)
	case int64:
		unscaled.SetInt64(value)
	case types.Int128:
		unscaled.Lsh(big.NewInt(value.Hi), 64).Add(unscaled, new(big.Int).SetUint64(value.Lo))
	}
	return new(big.Rat).SetFrac(unscaled, pow10(t.Scale).Num())
}

func toFloat(value any, t types.Type) float64 {
	if x, ok := value.(float64); ok {
		return x
	}
	return nearest(exact(value, t))
}

func nearest(x *big.Rat) float64 {
	near, _ := x.Float64()
	return near
}

// rounded rounds half away from zero.
func rounded(x *big.Rat) *big.Int {
	whole, _ := new(big.Int).SetString(x.FloatString(0), 10)
	return whole
}

// total returns the exact sum, or nil and the float sum if some value is not finite.
func total(values []any, t types.Type) (sum *big.Rat, notFinite float64) {
	sum = new(big.Rat)
	for _, value := range values {
		if x := exact(value, t); x != nil {
			sum.Add(sum, x)
		} else {
			notFinite += value.(float64)
		}
	}
	if notFinite != 0 {
		return nil, notFinite
	}
	return sum, 0
}

func sum(f *aggregate.Function, values []any) (result any, slack float64) {
	n := big.NewRat(1, 1)
	if f.Name == "avg" {
		n.SetInt64(int64(len(values)))
	}
	if f.Result == types.Interval {
		return sumIntervals(values, n), 0
	}
	x, notFinite := total(values, f.Args[0])
	if x == nil {
		return notFinite, 0
	}
	x.Quo(x, n)
	switch f.Result.Kind {
	case types.KindFloat64:
		for _, value := range values {
			slack += 1e-13 * math.Abs(toFloat(value, f.Args[0])) / nearest(n)
		}
		return nearest(x), slack
	case types.KindInt64:
		return x.Num().Int64(), 0
	}
	unscaled := rounded(x.Mul(x, pow10(f.Result.Scale)))
	low := new(big.Int).And(unscaled, new(big.Int).SetUint64(math.MaxUint64))
	return types.Int128{Lo: low.Uint64(), Hi: unscaled.Rsh(unscaled, 64).Int64()}, 0
}

// sumIntervals returns an interval that is equal to the result, if not spelt like it.
func sumIntervals(values []any, n *big.Rat) types.IntervalValue {
	var micros int64
	for _, value := range values {
		v := value.(types.IntervalValue)
		micros += (30*int64(v.Months)+int64(v.Days))*86_400e6 + v.Micros
	}
	return types.IntervalValue{Micros: rounded(new(big.Rat).Quo(big.NewRat(micros, 1), n)).Int64()}
}

func spread(f *aggregate.Function, values []any) (result any, slack float64) {
	freedom := len(values)
	if strings.HasSuffix(f.Name, "_samp") {
		freedom--
	}
	if freedom == 0 {
		return nil, 0
	}
	mean, _ := total(values, f.Args[0])
	if mean == nil {
		return math.NaN(), 0
	}
	mean.Quo(mean, big.NewRat(int64(len(values)), 1))
	squares := new(big.Rat)
	for _, value := range values {
		apart := new(big.Rat).Sub(exact(value, f.Args[0]), mean)
		squares.Add(squares, apart.Mul(apart, apart))
	}
	variance := nearest(squares) / float64(freedom)
	if strings.HasPrefix(f.Name, "stddev") {
		variance = math.Sqrt(variance)
	}
	return variance, 1e-11 * variance
}
