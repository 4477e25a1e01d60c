package join

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/exectest"
	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/compare/comparetest"
	"freshet/internal/memory"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

// lessThan compiles "column a < column b".
func lessThan(t *testing.T, input []types.Type, a, b int) *expr.Expr {
	call := &pb.Expression_ScalarFunction{FunctionReference: 1}
	for _, column := range []int{a, b} {
		call.Arguments = append(call.Arguments, &pb.FunctionArgument{ArgType: &pb.FunctionArgument_Value{Value: plan.Field(column)}})
	}
	e, err := expr.Compile(&pb.Expression{RexType: &pb.Expression_ScalarFunction_{ScalarFunction: call}}, input,
		&expr.Env{Functions: map[uint32]string{1: "lt"}})
	require.NoError(t, err)
	return e
}

func TestHashJoinEqualsNestedLoops(t *testing.T) {
	forSeeds(t, 600, func(t *testing.T, rng *rand.Rand) {
		var columnTypes []types.Type
		var keys []int
		for key := range oneOf(rng, 0, 1, 1, 1, 2, 3) {
			columnTypes, keys = append(columnTypes, oneOf(rng, comparetest.Types...)), append(keys, key)
		}
		columnTypes = append(columnTypes, oneOf(rng, types.Text, types.Int64))
		left, right := randomRows(rng, columnTypes, rng.IntN(60)), randomRows(rng, columnTypes, rng.IntN(1+rng.IntN(60)))
		if rng.IntN(2) == 0 {
			right = slices.CompactFunc(exectest.Sorted(right), func(a, b exectest.Row) bool { return keysAreEqual(a, b, keys) })
		}
		columnTypes = append(columnTypes, types.Int32)
		spec, value := Hash{Kind: oneOf(rng, Inner, Left), LeftKeys: keys, RightKeys: keys}, len(keys)
		if rng.IntN(3) == 0 {
			spec.Residual = lessThan(t, slices.Concat(columnTypes, columnTypes), value, len(columnTypes)+value)
		}
		want := joinByModel(spec.Kind, left, len(columnTypes), func(l exectest.Row) []exectest.Row {
			return slices.DeleteFunc(slices.Clone(right), func(r exectest.Row) bool {
				return !keysAreEqual(l, r, keys) || spec.Residual != nil && (r[value] == nil || exectest.Compare(l[value], r[value]) >= 0)
			})
		})
		requireRows(t, rng, NewHash(exectest.Input(rng, columnTypes, left), exectest.Input(rng, columnTypes, right), spec), want)
	})
}

func TestHashJoinOfStoredRows(t *testing.T) {
	forSeeds(t, 100, func(t *testing.T, rng *rand.Rand) {
		left, leftRows := readTicks(rng, randomTicks(rng, rng.IntN(3), rng.IntN(60), 100, 4))
		right, rightRows := readTicks(rng, randomTicks(rng, rng.IntN(3), rng.IntN(12), 100, 4))
		kind, keys := oneOf(rng, Inner, Left), oneOf(rng, []int{1}, []int{2}, []int{2, 1}, []int{1, 3})
		want := joinByModel(kind, leftRows, len(right.Types()), func(l exectest.Row) []exectest.Row {
			return slices.DeleteFunc(slices.Clone(rightRows), func(r exectest.Row) bool { return !keysAreEqual(l, r, keys) })
		})
		requireRows(t, rng, NewHash(left, right, Hash{Kind: kind, LeftKeys: keys, RightKeys: keys}), want)
	})
}

func TestInnerJoinReadsOnlyTheSeriesThatCanMatch(t *testing.T) {
	rng := exectest.Rand(t, 1)
	ticks, wanted := randomTicks(rng, 2, 300, 100, 3), []exectest.Row{{"b"}, {"nowhere"}, {nil}}
	for _, kind := range []Kind{Inner, Left} {
		right := exectest.Input(rng, []types.Type{types.Text}, wanted)
		o := NewHash(exectest.Read(ticks.Source(rng)), right, Hash{Kind: kind, LeftKeys: []int{1}, RightKeys: []int{0}})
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
	o := NewHash(valuesOf([]int64{last, -1, 3}), valuesOf(multiples(int(last+1), 1)), Hash{LeftKeys: []int{0}, RightKeys: []int{0}})
	ctx := op.NewContext(t.Context(), memory.NewBudget(1<<30).NewAccount())
	require.Equal(t, []exectest.Row{{last, last}, {int64(3), int64(3)}}, exectest.Run(t, ctx, o))
}

func TestJoinsPastTheBudgetFailAndHoldNothing(t *testing.T) {
	input := valuesOf(multiples(100_000, 1000))
	for _, budget := range []int64{1 << 16, 3 << 20, 6 << 20} {
		for _, o := range []op.Operator{
			NewHash(input, input, Hash{LeftKeys: []int{0}, RightKeys: []int{0}}),
			NewAsof(input, input, &planpb.AsofJoin{LeftKeys: []uint32{0}, RightKeys: []uint32{0}}),
		} {
			ctx := op.NewContext(t.Context(), memory.NewBudget(budget).NewAccount())
			_, err := o.Open(ctx, op.NeedAll(o))
			require.Equal(t, sqlerr.OutOfMemory, sqlerr.CodeOf(err))
			require.Zero(t, ctx.Memory.Held())
		}
	}
}

func TestCrossJoinThatMatchesNothingCanBeCancelled(t *testing.T) {
	running, cancel := context.WithCancel(t.Context())
	ctx, input := op.NewContext(running, memory.NewBudget(1<<30).NewAccount()), valuesOf(make([]int64, 200_000))
	o := NewHash(input, input, Hash{Residual: lessThan(t, []types.Type{types.Int64, types.Int64}, 0, 1)})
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
				o := NewHash(valuesOf(left), valuesOf(right, right), Hash{LeftKeys: []int{0}, RightKeys: []int{0}})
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
