package keymap

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/compare"
	"freshet/internal/compare/comparetest"
	"freshet/internal/halt"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// model numbers keys with a Go map.
type model[K comparable] map[K]uint32

func (m model[K]) id(key K, insert bool) uint32 {
	id, known := m[key]
	switch {
	case known:
		return id
	case !insert:
		return Missing
	}
	m[key] = uint32(len(m))
	return m[key]
}

func TestIDsFollowFirstSight(t *testing.T) {
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 0))
		keyTypes := make([]types.Type, []int{0, 1, 1, 2, 3, 4}[rng.IntN(6)])
		for i := range keyTypes {
			keyTypes[i] = comparetest.Types[min(rng.IntN(12), len(comparetest.Types)-1)]
		}
		m, known := New(keyTypes), model[[4]int]{}
		for range 6 {
			rows, insert := rng.IntN(1+rng.IntN(3*chunkRows)), rng.IntN(3) > 0
			newColumn := []func(*rand.Rand, types.Type, int) comparetest.Column{comparetest.Random, comparetest.Coded}[rng.IntN(2)]
			var columns []comparetest.Column
			for _, keyType := range keyTypes {
				columns = append(columns, newColumn(rng, keyType, rows))
			}
			sel, listed := comparetest.Selection(rng, rows)
			var want []uint32
			for _, row := range listed {
				var ranks [4]int
				for i, column := range columns {
					ranks[i] = column.Ranks[row]
				}
				want = append(want, known.id(ranks, insert))
			}
			ids := m.resolve(comparetest.Vectors(columns), rows, sel, nil, insert)
			require.Equal(t, want, ids, "seed %d", seed)
			require.Equal(t, len(known), m.Len(), "seed %d", seed)
			for i, stored := range m.Keys() {
				require.Equal(t, m.Len(), stored.Len)
				for at, id := range ids {
					if id != Missing && compare.Rows(stored, int(id), columns[i].Vector, int(listed[at])) != 0 {
						t.Fatalf("seed %d: key %d is not stored as it came", seed, id)
					}
				}
			}
		}
	}
}

func TestIntegersSurviveChangesOfForm(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		m, known := New([]types.Type{types.Int64}), model[int64]{}
		origin := []int64{0, math.MaxInt64 - 5000, math.MinInt64 + 100, 1 << 40}[rng.IntN(4)]
		for step := range int64(12) {
			values, pattern, insert := make([]int64, rng.IntN(3000)), rng.IntN(12), rng.IntN(4) > 0
			want := make([]uint32, len(values))
			for i := range values {
				switch {
				case pattern < 3:
					values[i] = origin + step*1000 + int64(i)
				case pattern < 6:
					values[i] = origin - step*1000 - int64(i)
				case pattern < 11:
					values[i] = origin + rng.Int64N(30_000)
				default:
					values[i] = int64(rng.Uint64()) << 32
				}
				want[i] = known.id(values[i], insert)
			}
			ids := m.resolve([]*vector.Vector{vector.Of(types.Int64, values...)}, len(values), nil, nil, insert)
			require.True(t, slices.Equal(want, ids), "seed %d", seed)
		}
		require.Less(t, m.Footprint(), int64(100*m.Len()+1<<19), "seed %d", seed)
	}
}

func TestScatteredIntegersAreFoundBeyondFullLines(t *testing.T) {
	rng, m, known := rand.New(rand.NewPCG(1, 0)), New([]types.Type{types.Int64}), model[int64]{}
	m.Expect(60_000)
	for step := range 60 {
		values, insert := make([]int64, 1+rng.IntN(5000)), step%3 < 2
		want := make([]uint32, len(values))
		for i := range values {
			values[i] = (rng.Int64N(90_000) - 5) << 24
			want[i] = known.id(values[i], insert)
		}
		require.True(t, slices.Equal(want, m.resolve([]*vector.Vector{vector.Of(types.Int64, values...)}, len(values), nil, nil, insert)), "step %d", step)
	}
}

func TestUniqueKeysAreNumberedInParts(t *testing.T) {
	for seed := range uint64(24) {
		// Many parts of a table that is as full as can be make some keys spill over a border.
		rng, values, tasks := rand.New(rand.NewPCG(seed, 0)), make([]int64, sparseSlots), []int{1, 3, 50}[seed%3]
		for i := range values {
			values[i] = int64(rng.Uint64()) | 1
		}
		repeats := seed%2 == 1
		if repeats {
			values[len(values)-1] = values[rng.IntN(len(values)-1)]
		}
		m, err := OfUnique(vector.Of(types.Int64, values...), halt.Watch{}, tasks, func(task func(int)) error {
			var all sync.WaitGroup
			for number := range tasks {
				all.Go(func() { task(number) })
			}
			all.Wait()
			return nil
		})
		require.NoError(t, err)
		if require.Equal(t, repeats, m == nil, "seed %d", seed); !repeats {
			found := m.Find([]*vector.Vector{vector.Of(types.Int64, append(values, 0)...)}, len(values)+1, nil, nil)
			require.True(t, slices.Equal(append(vector.Iota(nil, 0, len(values)), Missing), found), "seed %d", seed)
		}
	}
}

func TestTextsKeepTheirIDsAsTheyGrowLonger(t *testing.T) {
	for seed := range uint64(30) {
		rng, columns := rand.New(rand.NewPCG(seed, 0)), 1+int(seed%4)
		m, known := New(slices.Repeat([]types.Type{types.Text}, columns)), model[string]{}
		for longest := range 20 {
			for _, insert := range []bool{false, true} {
				texts, want := make([]string, 400), make([]uint32, 400)
				for i := range texts {
					// Zeros look like padding, and a last byte like a length.
					texts[i] = string(append(make([]byte, longest), byte(rng.IntN(17)))[rng.IntN(longest+2):])
					want[i] = known.id(texts[i], insert)
				}
				keys := slices.Repeat([]*vector.Vector{vector.OfStrings(types.Text, texts...)}, columns)
				require.True(t, slices.Equal(want, m.resolve(keys, len(texts), nil, nil, insert)), "seed %d, length %d", seed, longest)
			}
		}
	}
}

func TestShuffledDenseIntegersEndUpIndexed(t *testing.T) {
	m := New([]types.Type{types.Int64})
	values := make([]int64, 100_000)
	for i, value := range rand.New(rand.NewPCG(1, 0)).Perm(len(values)) {
		values[i] = int64(value)
	}
	for part := range slices.Chunk(values, 1000) {
		m.Insert([]*vector.Vector{vector.Of(types.Int64, part...)}, len(part), nil, nil)
	}
	require.LessOrEqual(t, m.table.footprint(), int64(8*len(values)))
}

// hostTags returns ten tags for each listed host, as plain text or as dictionaries.
func hostTags(hosts []uint32, coded bool) []*vector.Vector {
	var tags []*vector.Vector
	for i, distinct := range []uint32{math.MaxUint32, 9, 27, 100, 3, 2, 4, 20, 2, 3} {
		tag, codes := &vector.Vector{Type: types.Text, Len: len(hosts), Dict: vector.New(types.Text)}, model[uint32]{}
		for _, host := range hosts {
			code := codes.id(host%distinct, true)
			if tag.Codes = append(tag.Codes, code); int(code) == tag.Dict.Len {
				tag.Dict.AppendBytes(fmt.Appendf(nil, "%s%d", "tag_value"[:(5+4*i)%10], host%distinct))
			}
		}
		if !coded {
			tag = tag.Clone()
		}
		tags = append(tags, tag)
	}
	return tags
}

func newHostMap() *Map { return New(slices.Repeat([]types.Type{types.Text}, 10)) }

func TestManyKeysAreFoundConcurrently(t *testing.T) {
	const count = 50_000
	m, hosts := newHostMap(), vector.Iota(nil, 0, 2*count)
	require.True(t, slices.Equal(hosts[:count], m.Insert(hostTags(hosts[:count], false), count, nil, nil)))
	tags, found := hostTags(hosts, true), make([][]uint32, 3)
	var finders sync.WaitGroup
	for i := range found {
		finders.Go(func() { found[i] = m.Find(tags, len(hosts), nil, nil) })
	}
	finders.Wait()
	for _, ids := range found {
		require.True(t, slices.Equal(slices.Concat(hosts[:count], slices.Repeat([]uint32{Missing}, count)), ids))
	}
}

func TestColumnsThatShareCodes(t *testing.T) {
	tags, m := hostTags(vector.Iota(nil, 0, 5000), false), newHostMap()
	m.Insert(tags, 5000, nil, nil)
	series := slices.Repeat([]uint32{4097, 4097, 1, 1, 1, 4097, 4097, 4097, 33, 33, 33, 33}, 2)
	for i, tag := range tags {
		tags[i] = &vector.Vector{Type: tag.Type, Len: len(series), Dict: tag, Codes: series}
	}
	require.Equal(t, series, m.Find(tags, len(series), nil, nil))
}

func reportPerRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
}

func BenchmarkKnownTags(b *testing.B) {
	for _, count := range []int{1000, 100_000} {
		for _, coded := range []bool{false, true} {
			b.Run(fmt.Sprintf("hosts=%d/coded=%t", count, coded), func(b *testing.B) {
				rng, m := rand.New(rand.NewPCG(1, 0)), newHostMap()
				var batches [][]*vector.Vector
				for range 20 {
					hosts := make([]uint32, 10_000)
					for i := range hosts {
						hosts[i] = uint32(rng.IntN(count))
					}
					batches = append(batches, hostTags(hosts, coded))
				}
				var ids []uint32
				for b.Loop() {
					for _, tags := range batches {
						ids = m.Insert(tags, 10_000, nil, ids)
					}
				}
				reportPerRow(b, 200_000)
			})
		}
	}
}

func BenchmarkNewTags(b *testing.B) {
	tags := hostTags(vector.Iota(nil, 0, 1_000_000), false)
	for b.Loop() {
		newHostMap().Insert(tags, tags[0].Len, nil, nil)
	}
	reportPerRow(b, tags[0].Len)
}

func BenchmarkIntegers(b *testing.B) {
	for _, c := range []struct{ keys, stride int64 }{{1000, 1}, {1000, 7919}, {1_000_000, 1}, {1_000_000, 7919}} {
		b.Run(fmt.Sprintf("keys=%d/stride=%d", c.keys, c.stride), func(b *testing.B) {
			rng, m, values := rand.New(rand.NewPCG(1, 0)), New([]types.Type{types.Int64}), make([]int64, 4<<20)
			for i := range values {
				values[i] = rng.Int64N(c.keys) * c.stride
			}
			var ids []uint32
			for b.Loop() {
				for part := range slices.Chunk(values, vector.BatchRows) {
					ids = m.Insert([]*vector.Vector{vector.Of(types.Int64, part...)}, len(part), nil, ids)
				}
			}
			reportPerRow(b, len(values))
		})
	}
}

func TestAMapThatIsResetForgetsItsKeys(t *testing.T) {
	ints := func(values ...int64) *vector.Vector { return vector.Of(types.Int64, values...) }
	for _, columns := range []int{1, 2, 3} {
		m := New(slices.Repeat([]types.Type{types.Int64}, columns))
		insert := func(key *vector.Vector) []uint32 {
			return m.Insert(slices.Repeat([]*vector.Vector{key}, columns), key.Len, nil, nil)
		}
		for _, scale := range []int64{1, 1, 1 << 40, 1} {
			require.Equal(t, []uint32{0, 1, 0}, insert(ints(7*scale, 0, 7*scale)))
			m.Reset()
			require.Equal(t, []uint32{0, 1}, insert(ints(0, 7*scale)))
			require.Equal(t, []int64{0, 7 * scale}, vector.Values[int64](m.Keys()[0]))
			m.Reset()
		}
	}
}
