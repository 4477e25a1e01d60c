package join

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/op"
	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

func on(left, right int) []Key { return []Key{{Pair: Pair{left, right}}} }

// Stored rows take a join's keys as filters, and so does a join of them below another.
func TestJoinsOfStoredRows(t *testing.T) {
	forSeeds(t, 300, func(t *testing.T, rng *rand.Rand) {
		o, rows := readTicks(rng, randomTicks(rng, rng.IntN(3), rng.IntN(60), 100, 4))
		width := len(o.Types())
		for kind := Semi; len(o.Types()) == width && rng.IntN(8) > 0; kind = Kind(rng.IntN(int(Mark))) {
			right, rightRows := readTicks(rng, randomTicks(rng, rng.IntN(3), rng.IntN(30), 100, 4))
			spec, equal := Hash{Kind: kind}, terms{}
			for _, key := range oneOf(rng, []int{0}, []int{1}, []int{2}, []int{2, 1}, []int{1, 3}) {
				spec.Keys, equal = append(spec.Keys, on(key, key)...), append(equal, term{"equal", Pair{key, key}})
			}
			if joined, ok := nestedLoops(kind, rows, rightRows, width, equal, nil); ok {
				o, rows = NewHash(o, right, spec), joined
			}
		}
		column, wanted := rng.IntN(len(o.Types())), []exectest.Row{}
		for _, row := range rows[:rng.IntN(len(rows)+1)/2] {
			wanted = append(wanted, exectest.Row{row[column]})
		}
		rows, _ = nestedLoops(Semi, rows, wanted, 0, terms{{"equal", Pair{column, 0}}}, nil)
		requireRows(t, rng, NewHash(o, exectest.Input(rng, o.Types()[column:column+1], wanted), Hash{Kind: Semi, Keys: on(column, 0)}), rows)
	})
}

func TestInnerJoinReadsOnlyTheSeriesThatCanMatch(t *testing.T) {
	rng := exectest.Rand(t, 1)
	ticks, wanted := randomTicks(rng, 2, 300, 100, 3), []exectest.Row{{"b"}, {"nowhere"}, {nil}}
	for _, kind := range []Kind{Inner, Left} {
		right := exectest.Input(rng, []types.Type{types.Text}, wanted)
		o := NewHash(exectest.Read(ticks.Source(rng)), right, Hash{Kind: kind, Keys: on(1, 0)})
		want := joinByModel(kind, ticks.Rows(), 1, func(l exectest.Row) []exectest.Row { return wanted[:bit(l[1] == "b")] })
		require.Equal(t, exectest.Sorted(want), exectest.Sorted(exectest.Run(t, exectest.Context(t, rng), o)))
		_, returned := ticks.TakeWork()
		require.Equal(t, len(want), returned)
	}
}

func valuesOf(cols ...[]int64) op.Operator {
	batch := &vector.Batch{Len: len(cols[0])}
	for _, values := range cols {
		batch.Cols = append(batch.Cols, vector.Of(types.Int64, values...))
	}
	return op.NewValues(batch)
}

func multiples(count int, stride int64) []int64 {
	values := make([]int64, count)
	for i := range values {
		values[i] = int64(i) * stride
	}
	return values
}

func TestRightSideLargerThanOneInsert(t *testing.T) {
	last := int64(buildRows + 9)
	o := NewHash(valuesOf([]int64{last, -1, 3}), valuesOf(multiples(int(last+1), 1)), Hash{Keys: on(0, 0)})
	ctx := op.NewContext(t.Context(), memory.NewBudget(1<<30).NewAccount())
	require.Equal(t, []exectest.Row{{last, last}, {int64(3), int64(3)}}, exectest.Run(t, ctx, o))
}

func TestScatteredKeysThatLookUnique(t *testing.T) {
	const stride = 1 << 30
	for repeats := range 2 {
		held := append(multiples(sharedBuildRows, stride), make([]int64, repeats)...)
		o := NewHash(valuesOf([]int64{77_777 * stride, 1, 0}), valuesOf(held), Hash{Keys: on(0, 0)})
		want := append([]exectest.Row{{held[77_777], held[77_777]}}, slices.Repeat([]exectest.Row{{int64(0), int64(0)}}, 1+repeats)...)
		require.Equal(t, want, exectest.Run(t, op.NewContext(t.Context(), memory.NewBudget(1<<30).NewAccount()), o))
	}
}

func TestOneKeyWithMoreRowsThanOneSort(t *testing.T) {
	times := multiples(sortedAloneRows+9, -10)
	o := NewAsof(valuesOf([]int64{-25, 7}), valuesOf(times), new(planpb.AsofJoin))
	require.Equal(t, []exectest.Row{{int64(-25), int64(-30)}, {int64(7), int64(0)}}, exectest.Run(t, exectest.Context(t, exectest.Rand(t, 1)), o))
}

func TestJoinsWithNowhereToSpillFailAndHoldNothing(t *testing.T) {
	input := valuesOf(multiples(100_000, 1000))
	for _, budget := range []int64{1 << 16, 3 << 20, 5 << 20} {
		for _, o := range []op.Operator{
			NewHash(input, input, Hash{Keys: on(0, 0)}),
			NewAsof(input, input, &planpb.AsofJoin{LeftKeys: []uint32{0}, RightKeys: []uint32{0}}),
		} {
			ctx := op.NewContext(t.Context(), memory.NewBudget(budget).NewAccount())
			_, err := o.Open(ctx, op.NeedAll(o))
			require.Equal(t, sqlerr.OutOfMemory, sqlerr.CodeOf(err))
			require.Zero(t, ctx.Memory.Held())
		}
	}
}

func TestJoinsLargerThanTheBudgetFinishWithinIt(t *testing.T) {
	const rows = 400_000
	many, same, few := valuesOf(multiples(rows, 1000)), valuesOf(make([]int64, rows)), valuesOf([]int64{0, 1})
	for name, c := range map[string]struct {
		o    op.Operator
		want int
	}{
		"by key":        {NewHash(many, many, Hash{Kind: Full, Keys: on(0, 0)}), rows},
		"one key":       {NewHash(few, same, Hash{Keys: on(0, 0)}), rows},
		"left, one key": {NewHash(few, same, Hash{Kind: Left, Keys: on(0, 0)}), rows + 1},
		"full, one key": {NewHash(valuesOf([]int64{1, 2}), same, Hash{Kind: Full, Keys: on(0, 0)}), rows + 2},
		"left, no key":  {NewHash(few, many, Hash{Kind: Left}), 2 * rows},
		"no key":        {NewHash(few, many, Hash{}), 2 * rows},
		"exists":        {NewHash(few, same, Hash{Kind: Anti, Keys: on(0, 0)}), 1},
		"asof":          {NewAsof(many, many, &planpb.AsofJoin{LeftKeys: []uint32{0}, RightKeys: []uint32{0}}), rows},
	} {
		ctx := exectest.Spilling(t, exectest.Rand(t, 1))
		ctx.Memory, ctx.SpillBytes, ctx.BatchRows, ctx.Cores = memory.NewBudget(8<<20).NewAccount(), 0, vector.BatchRows, 2
		stream, err := c.o.Open(ctx, op.NeedAll(c.o))
		require.NoError(t, err, name)
		got := 0
		require.NoError(t, inTurn(ctx, stream, func(b *op.Batch) error { got += b.Count(); return nil }), name)
		stream.Close()
		require.Equal(t, c.want, got, name)
		require.Equal(t, name != "exists", ctx.Spilled.Load() > 0, name)
	}
}

func TestCrossJoinThatMatchesNothingCanBeCancelled(t *testing.T) {
	running, cancel := context.WithCancel(t.Context())
	ctx, input := op.NewContext(running, memory.NewBudget(1<<30).NewAccount()), valuesOf(make([]int64, 200_000))
	o := NewHash(input, input, Hash{Residual: terms{{"lt", Pair{}}}.compile(t, input.Types())})
	stream, err := o.Open(ctx, op.NeedAll(o))
	require.NoError(t, err)
	defer stream.Close()
	cursor := stream.NewCursor()
	cursor.Open(0)
	cancel()
	_, err = cursor.Next()
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkHashJoin(b *testing.B) {
	for _, keys := range []int{1000, 1_000_000} {
		for _, stride := range []int64{1, 7919} {
			b.Run(fmt.Sprintf("keys=%d/stride=%d", keys, stride), func(b *testing.B) {
				rng, right, left := exectest.Rand(b, 1), multiples(keys, stride), make([]int64, 10_000_000)
				for i := range left {
					left[i] = right[rng.IntN(keys)]
				}
				o := NewHash(valuesOf(left), valuesOf(right, right), Hash{Keys: on(0, 0)})
				for b.Loop() {
					drain(b, o, 2)
				}
			})
		}
	}
}

func BenchmarkHeldAsofJoin(b *testing.B) {
	rng := exectest.Rand(b, 1)
	ticks := func(rows int, stride int64) op.Operator {
		zipf, symbols := rand.NewZipf(rng, 1.01, 1, 999), make([]int64, rows)
		for i := range symbols {
			symbols[i] = int64(zipf.Uint64())
		}
		return valuesOf(multiples(rows, stride), symbols, symbols)
	}
	o := NewAsof(ticks(2_000_000, 5), ticks(10_000_000, 1), &planpb.AsofJoin{LeftKeys: []uint32{1}, RightKeys: []uint32{1}})
	for b.Loop() {
		drain(b, o, 5)
	}
}
