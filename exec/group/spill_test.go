package group_test

import (
	"context"
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/memory"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// cycle has the columns key and 1. The keys go round so many scattered values.
type cycle struct{ rows, keys int }

const (
	cycleMorselRows = 16 * vector.BatchRows
	// A key is its number times this, so the low bits give the number back.
	scatter = 1<<32 + 1
)

func (c cycle) Types() []types.Type                          { return []types.Type{types.Int64, types.Int32} }
func (c cycle) Stored() *op.Stored                           { return nil }
func (c cycle) Open(*op.Context, op.Need) (op.Stream, error) { return c, nil }
func (c cycle) Morsels() int                                 { return (c.rows + cycleMorselRows - 1) / cycleMorselRows }
func (c cycle) NewCursor() op.Cursor                         { return &cycleCursor{cycle: c} }
func (c cycle) Close()                                       {}

type cycleCursor struct {
	cycle
	at, end int
	keys    vector.Vector
}

func (c *cycleCursor) Open(morsel int) {
	c.at, c.end = morsel*cycleMorselRows, min(c.rows, (morsel+1)*cycleMorselRows)
}

func (c *cycleCursor) Next() (*op.Batch, error) {
	n := min(vector.BatchRows, c.end-c.at)
	if n == 0 {
		return nil, nil
	}
	c.keys.Reset(types.Int64)
	keys := vector.Extend[int64](&c.keys, n)
	for i := range keys {
		keys[i] = int64((c.at+i)%c.cycle.keys) * scatter
	}
	c.at += n
	return op.Selected(&vector.Batch{Len: n, Cols: []*vector.Vector{&c.keys, new(vector.Of(types.Int32, int32(1)).Repeat(0, n))}}, nil), nil
}

func budgeted(t testing.TB, bytes int64, cores int) *op.Context {
	ctx := exectest.Spilling(t, exectest.Rand(t, 1))
	ctx.Memory, ctx.SpillBytes, ctx.BatchRows, ctx.Cores = memory.NewBudget(bytes).NewAccount(), 0, vector.BatchRows, cores
	return ctx
}

func TestManyGroupsComeOutOnceEach(t *testing.T) {
	for _, c := range []struct {
		name                string
		keys, rounds, cores int
		budget              int64
	}{
		{"past the budget", 100_000, 3, 2, 4 << 20},
		{"partitions past the budget", 1_200_000, 1, 1, 1 << 20},
		{"keys that come round seldom", 300_000, 3, 1, 1 << 30},
		{"many cores", 400_000, 3, 4, 1 << 30},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx, input := budgeted(t, c.budget, c.cores), cycle{c.keys * c.rounds, c.keys}
			o := group.New(input, []int{0}, []group.Measure{measure(t, input.Types(), "count", 1)})
			seen, groups := make([]uint64, c.keys/64+1), 0
			require.NoError(t, op.Emit(ctx, o, func(b *vector.Batch) error {
				for i, key := range vector.Values[int64](b.Cols[0]) {
					if count := vector.Values[int64](b.Cols[1])[i]; count != int64(c.rounds) {
						require.Failf(t, "wrong count", "key %d has %d rows", key, count)
					}
					seen[uint32(key)/64] |= 1 << (key % 64)
				}
				groups += b.Len
				return nil
			}))
			require.Equal(t, c.keys, groups)
			for _, word := range seen {
				groups -= bits.OnesCount64(word)
			}
			require.Zero(t, groups)
			require.Equal(t, c.budget < 1<<30, ctx.Spilled.Load() > 0)
		})
	}
}

func TestTheDistinctValuesOfOneGroupSpill(t *testing.T) {
	ctx, input := budgeted(t, 4<<20, 2), cycle{600_000, 300_000}
	count := measure(t, input.Types(), "count", 0)
	count.Distinct = true
	require.Equal(t, []exectest.Row{{int64(300_000)}}, exectest.Run(t, ctx, group.New(input, nil, []group.Measure{count})))
	require.Positive(t, ctx.Spilled.Load())
}

func TestACancelledResultLeavesNothingBehind(t *testing.T) {
	ctx, input := budgeted(t, 4<<20, 2), cycle{200_000, 200_000}
	var cancel context.CancelFunc
	ctx.Context, cancel = context.WithCancel(ctx.Context)
	rows := 0
	err := op.Emit(ctx, group.New(input, []int{0}, nil), func(b *vector.Batch) error {
		rows += b.Len
		cancel()
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Less(t, rows, input.keys)
}

func BenchmarkManyGroups(b *testing.B) {
	const rows = 8 << 20
	for name, keys := range map[string]int{"unique": rows, "a million": 1 << 20, "100,000": 100_000} {
		b.Run(name, func(b *testing.B) {
			ctx, input := budgeted(b, 2<<30, 2), cycle{rows, keys}
			o := group.New(input, []int{0}, []group.Measure{measure(b, input.Types(), "count"), measure(b, input.Types(), "sum", 1)})
			for b.Loop() {
				require.NoError(b, op.Emit(ctx, o, func(*vector.Batch) error { return nil }))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
