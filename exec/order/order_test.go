package order

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/compare/comparetest"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func forSeeds(t *testing.T, seeds uint64, check func(t *testing.T, rng *rand.Rand)) {
	switch {
	case os.Getenv("FRESHET_TEST_LONG") != "":
		seeds *= 15
	case testing.Short():
		seeds /= 4
	}
	for seed := range seeds {
		t.Run("", func(t *testing.T) { check(t, exectest.Rand(t, seed)) })
	}
}

func sortedByModel(rows []exectest.Row, keys []op.SortKey) []exectest.Row {
	sorted := append([]exectest.Row{}, rows...)
	slices.SortStableFunc(sorted, func(a, b exectest.Row) int {
		for _, key := range keys {
			x, y, flipped := a[key.Column], b[key.Column], key.Descending
			if x == nil || y == nil {
				flipped = key.NullsFirst
			}
			if flipped {
				x, y = y, x
			}
			if order := exectest.Compare(x, y); order != 0 {
				return order
			}
		}
		return 0
	})
	return sorted
}

func randomKey(rng *rand.Rand, column int) op.SortKey {
	return op.SortKey{Column: column, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0}
}

// randomRows returns rows whose first column numbers them and whose others are keys.
func randomRows(rng *rand.Rand) (columnTypes []types.Type, rows []exectest.Row, keys []op.SortKey) {
	count := rng.IntN(1 + rng.IntN(600))
	batch := &vector.Batch{Len: count, Cols: []*vector.Vector{vector.Of(types.Int32, vector.Iota(nil, 0, count)...)}}
	columnTypes = []types.Type{types.Int32}
	for range 1 + rng.IntN(3) {
		keyType := comparetest.Types[rng.IntN(len(comparetest.Types))]
		keys, columnTypes = append(keys, randomKey(rng, len(columnTypes))), append(columnTypes, keyType)
		batch.Cols = append(batch.Cols, comparetest.Random(rng, keyType, count).Vector)
	}
	return columnTypes, exectest.Rows(batch), keys
}

// requireRows checks an operator's whole rows, and then its first column when no other is read.
func requireRows(t *testing.T, rng *rand.Rand, o op.Operator, want []exectest.Row) {
	got := exectest.Run(t, exectest.Context(t, rng), o)
	require.True(t, slices.EqualFunc(want, got, func(a, b exectest.Row) bool {
		return slices.CompareFunc(a, b, exectest.Compare) == 0
	}), "want %v\ngot %v", want, got)
	got, err := exectest.Try(exectest.Context(t, rng), o, op.NeedOnly(o, 0))
	require.NoError(t, err)
	require.True(t, slices.EqualFunc(want, got, func(a, b exectest.Row) bool { return a[0] == b[0] }))
}

func TestSortIsStable(t *testing.T) {
	forSeeds(t, 300, func(t *testing.T, rng *rand.Rand) {
		columnTypes, rows, keys := randomRows(rng)
		requireRows(t, rng, New(exectest.Input(rng, columnTypes, rows), keys), sortedByModel(rows, keys))
	})
}

func TestSpilledSortIsStable(t *testing.T) {
	forSeeds(t, 200, func(t *testing.T, rng *rand.Rand) {
		columnTypes, rows, keys := randomRows(rng)
		input, want := exectest.Input(rng, columnTypes, rows), sortedByModel(rows, keys)
		if rng.IntN(2) == 0 {
			input = op.NewValues(exectest.Batch(columnTypes, rows))
		}
		limit := rng.IntN(1 + len(rows))
		for o, want := range map[op.Operator][]exectest.Row{New(input, keys): want, NewTop(input, keys, int64(limit)): want[:limit]} {
			got, err := exectest.Try(exectest.Spilling(t, rng), o, op.NeedOnly(o, 0))
			require.NoError(t, err)
			require.LessOrEqual(t, len(got), len(rows))
			require.True(t, slices.EqualFunc(want, got[:len(want)], func(a, b exectest.Row) bool { return a[0] == b[0] }))
		}
	})
}

func TestSortOfManyTimesTheBudget(t *testing.T) {
	const rows = 1_000_000
	values := make([]int64, rows)
	for i := range values {
		values[i] = int64(i) * 7919 % rows
	}
	input := op.NewValues(&vector.Batch{Len: rows, Cols: []*vector.Vector{vector.Of(types.Int64, values...)}})
	for _, o := range []op.Operator{New(input, []op.SortKey{{}}), NewTop(input, []op.SortKey{{}}, rows)} {
		ctx := op.NewContext(t.Context(), memory.NewBudget(2<<20).NewAccount())
		ctx.Spill, ctx.Cores = exectest.Spilling(t, exectest.Rand(t, 1)).Spill, 2
		var got []int64
		require.NoError(t, op.Emit(ctx, o, func(b *vector.Batch) error {
			got = append(got, vector.Values[int64](b.Cols[0])...)
			return nil
		}))
		require.True(t, len(got) == rows && slices.IsSorted(got) && len(slices.Compact(got)) == rows)
		require.Positive(t, ctx.Spilled.Load())
		require.Zero(t, ctx.Memory.Held())
	}
}

func TestTopIsThePrefixOfTheSort(t *testing.T) {
	forSeeds(t, 500, func(t *testing.T, rng *rand.Rand) {
		columnTypes, rows, keys := randomRows(rng)
		limit := []int{0, 1, 2, 5, 20, 100, math.MaxInt64}[rng.IntN(7)]
		top := NewTop(exectest.Input(rng, columnTypes, rows), keys, int64(limit))
		requireRows(t, rng, top, sortedByModel(rows, keys)[:min(limit, len(rows))])
	})
}

func newReadings() *exectest.Table {
	return exectest.NewTable("readings", []types.Field{{Name: "ts", Type: types.Timestamp}, {Name: "host", Type: types.Text}}, 0, 1)
}

func TestStoredRowsAreOrdered(t *testing.T) {
	forSeeds(t, 200, func(t *testing.T, rng *rand.Rand) {
		table, odd := newReadings(), []any{nil, int64(math.MinInt64), int64(1 << 60), int64(0), int64(0)}[rng.IntN(5)]
		for range rng.IntN(500) {
			row := exectest.Row{rng.Int64N(200), []any{"b", "a", nil, "", "c"}[rng.IntN(5)]}
			if rng.IntN(100) == 0 {
				row[0] = odd
			}
			table.Append(row)
		}
		input, first := exectest.Read(table.Source(rng)), rng.IntN(2)
		keys := []op.SortKey{randomKey(rng, first), randomKey(rng, 2)}
		want, limit := sortedByModel(table.Rows(), keys), 1+rng.IntN(12)
		requireRows(t, rng, New(input, keys), want)
		requireRows(t, rng, NewTop(input, keys, int64(limit)), want[:min(limit, len(want))])
	})
}

func TestPageIsAStretchOfTheSort(t *testing.T) {
	forSeeds(t, 400, func(t *testing.T, rng *rand.Rand) {
		fields := []types.Field{{Name: "ts", Type: types.Timestamp}, {Name: "host", Type: types.Text}, {Name: "n", Type: types.Int64}}
		table, values := exectest.NewTable("readings", fields, 0, 1), 1+rng.Int64N(200)
		for range rng.IntN(500) {
			table.Append(exectest.Row{rng.Int64N(200), []any{"b", "a", nil, "", "c"}[rng.IntN(5)], []any{nil, rng.Int64N(values)}[min(1, rng.IntN(4))]})
		}
		keys := []op.SortKey{randomKey(rng, rng.IntN(3)), randomKey(rng, 3)}
		want, offset := sortedByModel(table.Rows(), keys), rng.IntN(1+rng.IntN(600))
		end := offset + 1 + rng.IntN(12)
		top := NewTop(exectest.Read(table.Source(rng)), keys, int64(end))
		require.True(t, top.Skip(int64(offset), int64(end)))
		requireRows(t, rng, top, want[min(offset, len(want)):min(end, len(want))])
	})
}

func TestRowsBeforeAPageAreCountedAndNotHeld(t *testing.T) {
	rng := exectest.Rand(t, 1)
	table := exectest.NewTable("readings", []types.Field{{Name: "ts", Type: types.Timestamp}, {Name: "n", Type: types.Int64}}, 0)
	for time := range int64(20_000) {
		table.Append(exectest.Row{time, time})
	}
	for key, most := range []int{15_500, 44_000} {
		top := NewTop(exectest.Read(table.Source(rng)), []op.SortKey{{Column: key}}, 15_005)
		ctx := op.NewContext(t.Context(), memory.NewBudget(512<<10).NewAccount())
		ctx.BatchRows, ctx.Cores = 64, 1
		top.Skip(15_000, 15_005)
		require.Equal(t, table.Rows()[15_000:15_005], exectest.Run(t, ctx, top))
		_, returned := table.TakeWork()
		require.LessOrEqual(t, returned, most)
	}
}

func TestNewestRowsAreFoundWithoutReadingTheRest(t *testing.T) {
	rng, table := exectest.Rand(t, 1), newReadings()
	for time := range int64(20_000) {
		table.Append(exectest.Row{time, []any{"a", "b", "c"}[time%3]})
	}
	for _, descending := range []bool{true, false} {
		keys := []op.SortKey{{Column: 0, Descending: descending}}
		got := exectest.Run(t, exectest.Context(t, rng), NewTop(exectest.Read(table.Source(rng)), keys, 5))
		require.Equal(t, sortedByModel(table.Rows(), keys)[:5], got)
		_, returned := table.TakeWork()
		require.Less(t, returned, 100)
	}
	earlier := exectest.Read(table.Source(rng), scan.Where(1, compare.Less, vector.Of(types.Timestamp, int64(9000))))
	got := exectest.Run(t, exectest.Context(t, rng), NewTop(earlier, []op.SortKey{{Column: 0, Descending: true}}, 1))
	require.Equal(t, table.Rows()[8999:9000], got)
	_, returned := table.TakeWork()
	require.Less(t, returned, 100)
}

func ascending(count int) op.Operator {
	return op.NewValues(&vector.Batch{Len: count, Cols: []*vector.Vector{vector.Of(types.Int32, vector.Iota(nil, 0, count)...)}})
}

func TestSmallBudgetFailsTheSortButNotTheTop(t *testing.T) {
	input, keys := ascending(500_000), []op.SortKey{{Column: 0, Descending: true}}
	for _, budget := range []int64{1 << 20, 3 << 20, 8 << 20} {
		ctx := op.NewContext(t.Context(), memory.NewBudget(budget).NewAccount())
		for _, o := range []op.Operator{New(input, keys), NewTop(input, keys, 400_000)} {
			_, err := exectest.Try(ctx, o, op.NeedAll(o))
			require.Equal(t, sqlerr.OutOfMemory, sqlerr.CodeOf(err))
		}
		require.Equal(t, []exectest.Row{{int64(499_999)}, {int64(499_998)}}, exectest.Run(t, ctx, NewTop(input, keys, 2)))
		require.Zero(t, ctx.Memory.Held())
	}
}

func TestCancelledSortStops(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	ctx, o := op.NewContext(cancelled, memory.NewBudget(1<<30).NewAccount()), New(ascending(100), []op.SortKey{{}})
	_, err := exectest.Try(ctx, o, op.NeedAll(o))
	require.ErrorIs(t, err, context.Canceled)
	require.Zero(t, ctx.Memory.Held())
}

func BenchmarkOrder(b *testing.B) {
	rng, values := exectest.Rand(b, 1), make([]float64, 4<<20)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	random := op.NewValues(&vector.Batch{Len: len(values), Cols: []*vector.Vector{vector.Of(types.Float64, values...)}})
	keys := []op.SortKey{{Column: 0, Descending: true}}
	for name, o := range map[string]op.Operator{
		"sort": New(random, keys), "top": NewTop(random, keys, 10), "top-improving": NewTop(ascending(len(values)), keys, 10),
	} {
		b.Run(name, func(b *testing.B) {
			ctx := op.NewContext(b.Context(), memory.NewBudget(1<<30).NewAccount())
			for b.Loop() {
				require.NoError(b, op.Emit(ctx, o, func(*vector.Batch) error { return nil }))
			}
		})
	}
}

func TestOffsetPassesOverMorselsOfKnownSize(t *testing.T) {
	forSeeds(t, 100, func(t *testing.T, rng *rand.Rand) {
		table := exectest.NewTable("t", []types.Field{{Type: types.Timestamp}}, 0)
		for range rng.IntN(100) {
			table.Append(exectest.Row{rng.Int64N(50)})
		}
		input := exectest.Read(table.Source(rng))
		all, offset, count := exectest.Run(t, exectest.Context(t, rng), input), rng.IntN(110), 1+rng.IntN(40)
		requireRows(t, rng, NewLimit(input, int64(offset), int64(count)), all[min(offset, len(all)):min(offset+count, len(all))])
	})
}
