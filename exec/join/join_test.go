package join

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/op"
	"freshet/internal/compare/comparetest"
	"freshet/internal/memory"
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

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// randomRows returns rows of awkward values, each followed by its own number.
func randomRows(rng *rand.Rand, columnTypes []types.Type, count int) []exectest.Row {
	batch := &vector.Batch{Len: count}
	for _, t := range columnTypes {
		batch.Cols = append(batch.Cols, comparetest.Random(rng, t, count).Vector)
	}
	batch.Cols = append(batch.Cols, vector.Of(types.Int32, vector.Iota(nil, 0, count)...))
	return exectest.Rows(batch)
}

func keysAreEqual(left, right exectest.Row, keys []int) bool {
	return !slices.ContainsFunc(keys, func(key int) bool {
		return left[key] == nil || exectest.Compare(left[key], right[key]) != 0
	})
}

// joinByModel puts each left row beside each right row that it matches.
func joinByModel(kind Kind, left []exectest.Row, rightWidth int, matches func(exectest.Row) []exectest.Row) (joined []exectest.Row) {
	for _, l := range left {
		found := matches(l)
		if len(found) == 0 && kind == Left {
			found = []exectest.Row{make(exectest.Row, rightWidth)}
		}
		for _, r := range found {
			joined = append(joined, slices.Concat(l, r))
		}
	}
	return joined
}

func anyContext(t *testing.T, rng *rand.Rand) *op.Context {
	return oneOf(rng, exectest.Context, exectest.Spilling)(t, rng)
}

// requireRows checks an operator's rows in any order: whole, and then in some columns alone.
func requireRows(t *testing.T, rng *rand.Rand, o op.Operator, want []exectest.Row) {
	need := op.NeedAll(o)
	for range 2 {
		got, err := exectest.Try(anyContext(t, rng), o, need)
		require.NoError(t, err)
		want, got = exectest.Sorted(want), exectest.Sorted(got)
		require.Len(t, got, len(want))
		for i := range want {
			if slices.CompareFunc(want[i], got[i], exectest.Compare) != 0 {
				t.Fatalf("want %v, got %v", want[i], got[i])
			}
		}
		for column := range need.Columns {
			if need.Columns[column] = rng.IntN(3) == 0; !need.Columns[column] {
				for _, row := range want {
					row[column] = nil
				}
			}
		}
	}
}

func drain(b *testing.B, o op.Operator, columns ...int) {
	ctx := op.NewContext(b.Context(), memory.NewBudget(4<<30).NewAccount())
	stream, err := o.Open(ctx, op.NeedOnly(o, columns...))
	require.NoError(b, err)
	defer stream.Close()
	require.NoError(b, op.Drain(ctx, stream, func(_, _ int, _ *op.Batch) error { return nil }))
}
