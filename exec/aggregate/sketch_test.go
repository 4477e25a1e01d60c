package aggregate_test

import (
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/exectest"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestQuantilesAreWithinOnePercentAtEveryMagnitude(t *testing.T) {
	rng := exectest.Rand(t, 1)
	values := []float64{math.MaxFloat64, math.MaxFloat64, 0}
	for range 20_000 {
		values = append(values, rng.NormFloat64()*math.Pow10(rng.IntN(600)-300))
	}
	sorted := slices.Sorted(slices.Values(values))
	for _, fraction := range []float64{0, 0.001, 0.25, 0.5, 0.9, 0.99, 0.9999, 1} {
		constant := vector.Of(types.Float64, fraction).Repeat(0, len(values))
		got, err := evaluate(t, "approx_quantile", vector.Of(types.Float64, values...), &constant)
		require.NoError(t, err)
		require.InEpsilon(t, sorted[max(0, int(math.Ceil(fraction*float64(len(values))))-1)], got, 0.008)
	}
}

func TestAQuantileNeedsOneFractionInRange(t *testing.T) {
	for _, fractions := range [][]float64{{1.5, 1.5}, {-0.1, -0.1}, {0.5, 0.6}, {math.NaN(), math.NaN()}} {
		_, err := evaluate(t, "approx_quantile", vector.Of(types.Float64, 1.0, 2.0), vector.Of(types.Float64, fractions...))
		require.Equal(t, sqlerr.InvalidParameterValue, sqlerr.CodeOf(err))
	}
}

func TestDistinctCountsAreCloseHoweverTheyAreMerged(t *testing.T) {
	f := resolve(t, "approx_count_distinct", types.Int64)
	for _, n := range []int{1, 1000, 1024, 1500, 10_000, 40_000, 500_000} {
		values := vector.New(types.Int64)
		for i := range n {
			vector.Append(values, int64(i)*1000)
		}
		whole := finish(t, f, stateOf(f, values))[0]
		if n <= 1000 {
			require.EqualValues(t, n, whole)
		}
		require.InEpsilon(t, n, whole, 0.025)

		merged := stateOf(f, new(values.Slice(0, n/20)))
		merged.Merge([]uint32{0}, stateOf(f, new(values.Slice(0, n/2))), nil)
		fields := exectest.Batch(f.Fields, nil).Cols
		stateOf(f, new(values.Slice(n/3, n))).Encode(fields, nil)
		require.NoError(t, merged.Absorb([]uint32{0}, fields))
		require.Equal(t, whole, finish(t, f, merged)[0])
		require.Less(t, merged.Footprint(), int64(256<<10))
	}
}

func TestDamagedSketchesAreErrors(t *testing.T) {
	states := resolve(t, "approx_count_distinct", types.Int64).NewStates()
	states.Grow(1)
	for _, encoded := range []string{"", "\x07", "\x00\x80", "\x00\x00", "\x01short"} {
		err := states.Absorb([]uint32{0}, []*vector.Vector{vector.OfStrings(types.Bytes, encoded)})
		require.Equal(t, sqlerr.Corrupt, sqlerr.CodeOf(err), "%q", encoded)
	}
}

func TestHashesOfStoredSketchesDoNotChange(t *testing.T) {
	var encoded []byte
	for _, value := range []*vector.Vector{
		vector.Of(types.Bool, true), vector.Of(types.Int32, int32(-7)), vector.Of(types.Float32, float32(-1.5)),
		vector.Of(types.Float64, -1.5), vector.Of(types.Numeric, types.Int128{Lo: 3, Hi: -2}),
		vector.Of(types.Interval, types.IntervalValue{Months: 1, Days: 2, Micros: 3}), vector.OfStrings(types.Text, "host_1"),
	} {
		f := resolve(t, "approx_count_distinct", value.Type)
		fields := exectest.Batch(f.Fields, nil).Cols
		stateOf(f, value).Encode(fields, nil)
		encoded = append(encoded, fields[0].Bytes(0)...)
	}
	require.Equal(t, map[int]uint32{1: 0x1312499e}[aggregate.Version], crc32.ChecksumIEEE(encoded), "raise Version with any change")
}
