package compare

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/compare/comparetest"
	"freshet/internal/types"
	"freshet/internal/vector"
)

type orderedColumns struct {
	columns    []comparetest.Column
	directions []Direction
}

func randomOrderedColumns(rng *rand.Rand, first types.Type, rows int) (o orderedColumns) {
	directed := rng.IntN(4) > 0
	for t, more := first, true; more; t, more = comparetest.Types[rng.IntN(len(comparetest.Types))], rng.IntN(2) == 0 {
		o.columns = append(o.columns, comparetest.Random(rng, t, rows))
		if directed {
			o.directions = append(o.directions, Direction{Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0})
		}
	}
	return o
}

func (o orderedColumns) compare(a, b uint32) int {
	for i, column := range o.columns {
		x, y, direction := column.Ranks[a], column.Ranks[b], directionAt(o.directions, i)
		flipped := direction.Descending
		if max(x, y) == comparetest.NullRank {
			flipped = direction.NullsFirst
		}
		if flipped {
			x, y = y, x
		}
		if x != y {
			return cmp.Compare(x, y)
		}
	}
	return 0
}

func TestRowsFollowTheirDirection(t *testing.T) {
	forSeeds(t, 500, func(rng *rand.Rand, first types.Type) {
		const count = 30
		o := randomOrderedColumns(rng, first, count)
		o.columns = o.columns[:1]
		v, direction := o.columns[0].Vector, directionAt(o.directions, 0)
		for pair := range count * count {
			a, b := pair/count, pair%count
			require.True(t, direction.Rows(v, a, v, b) == o.compare(uint32(a), uint32(b)))
		}
	})
}

func TestSortIsStable(t *testing.T) {
	var sorter Sorter
	forSeeds(t, 1500, func(rng *rand.Rand, first types.Type) {
		count := rng.IntN(1 + rng.IntN(600))
		o := randomOrderedColumns(rng, first, count)
		_, rows := comparetest.Selection(rng, count)
		rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		want := slices.Clone(rows)
		slices.SortStableFunc(want, o.compare)
		sorter.Sort(rows, comparetest.Vectors(o.columns), o.directions)
		require.Equal(t, want, rows)
	})
}

func TestSortOfManyDistinctNumbers(t *testing.T) {
	forSeeds(t, 12, func(rng *rand.Rand, _ types.Type) {
		values, narrowed := make([]int64, rng.IntN(40_000)), 1+rng.IntN(63)
		for i := range values {
			values[i] = int64(rng.Uint64()) >> rng.IntN(narrowed)
		}
		rows := vector.Iota(nil, 0, len(values))
		want := slices.Clone(rows)
		slices.SortStableFunc(want, func(a, b uint32) int { return cmp.Compare(values[a], values[b]) })
		new(Sorter).Sort(rows, []*vector.Vector{vector.Of(types.Int64, values...)}, nil)
		require.True(t, slices.Equal(want, rows))
	})
}

func TestSortOfLongTextsThatDifferAtTheEnd(t *testing.T) {
	long := strings.Repeat("x", 1<<22)
	rows := []uint32{0, 1, 2, 3}
	new(Sorter).Sort(rows, []*vector.Vector{vector.OfStrings(types.Text, long+"b", long, long+"a", long)}, nil)
	require.Equal(t, []uint32{1, 3, 2, 0}, rows)
}

func TestKeysCompareAsTheirRows(t *testing.T) {
	forSeeds(t, 600, func(rng *rand.Rand, first types.Type) {
		count := 1 + rng.IntN(1+rng.IntN(2*keyRows))
		o := randomOrderedColumns(rng, first, count)
		keys, leading := vector.New(types.Bytes), vector.New(types.Bytes)
		AppendKeys(keys, comparetest.Vectors(o.columns), o.directions, count)
		AppendKeys(leading, comparetest.Vectors(o.columns[:1]), o.directions, count)
		require.Equal(t, count, keys.Len)
		for range 100 {
			a, b := rng.IntN(count), rng.IntN(count)
			require.True(t, bytes.Compare(keys.Bytes(a), keys.Bytes(b)) == o.compare(uint32(a), uint32(b)))
			require.True(t, bytes.HasPrefix(keys.Bytes(a), leading.Bytes(b)) == (o.columns[0].Ranks[a] == o.columns[0].Ranks[b]))
		}
	})
}

// Keys are stored, so these bytes may never change.
func TestKeyFormat(t *testing.T) {
	null := vector.New(types.Int64)
	null.AppendNulls(1)
	for _, c := range []struct {
		value     *vector.Vector
		direction Direction
		want      string
	}{
		{null, Direction{}, "02"},
		{null, Direction{NullsFirst: true, Descending: true}, "00"},
		{vector.Of(types.Bool, true), Direction{}, "01 81"},
		{vector.Of(types.Int16, int16(-2)), Direction{}, "01 7ffe"},
		{vector.Of(types.Int32, int32(1)), Direction{}, "01 80000001"},
		{vector.Of(types.Int32, int32(1)), Direction{Descending: true}, "01 7ffffffe"},
		{vector.Of(types.Float32, float32(1)), Direction{}, "01 bf800000"},
		{vector.Of(types.Float64, -1.0), Direction{}, "01 4010000000000000"},
		{vector.Of(types.Numeric, types.Int128{Lo: 5}), Direction{}, "01 8000000000000000 0000000000000005"},
		{vector.Of(types.Interval, types.IntervalValue{Days: 1}), Direction{}, "01 8000000000000000 000000141dd76000"},
		{vector.OfStrings(types.Text, "a\x00b"), Direction{}, "01 61 00ff 62 0001"},
		{vector.OfStrings(types.Text, "a"), Direction{Descending: true}, "01 9e fffe"},
	} {
		keys := vector.New(types.Bytes)
		AppendKeys(keys, []*vector.Vector{c.value}, []Direction{c.direction}, 1)
		require.Equal(t, strings.ReplaceAll(c.want, " ", ""), hex.EncodeToString(keys.Bytes(0)))
	}
}

func BenchmarkSort(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 0))
	floats, ids := make([]float64, 1<<20), make([]int32, 1<<16)
	for i := range floats {
		floats[i], ids[i%len(ids)] = rng.NormFloat64(), rng.Int32N(1_000_000)
	}
	for name, v := range map[string]*vector.Vector{"floats": vector.Of(types.Float64, floats...), "ids": vector.Of(types.Int32, ids...)} {
		b.Run(name, func(b *testing.B) {
			var sorter Sorter
			var rows []uint32
			for b.Loop() {
				rows = vector.Iota(rows, 0, v.Len)
				sorter.Sort(rows, []*vector.Vector{v}, nil)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*v.Len), "ns/row")
		})
	}
}
