package op_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"freshet/exec/exectest"
	"freshet/exec/op"
	"freshet/internal/compare"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type row = exectest.Row

var (
	numberedTypes = []types.Type{types.Int64, types.Text}
	errBroken     = errors.New("broken")
)

func numbered(n int) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{int64(i), []any{"a", "bc", nil}[i%3]}
	}
	return rows
}

func emitted(t *testing.T, ctx *op.Context, o op.Operator) (rows []row, err error) {
	rows = []row{}
	err = op.Emit(ctx, o, func(b *vector.Batch) error {
		require.Positive(t, b.Len)
		for _, col := range b.Cols {
			require.Equal(t, b.Len, col.Len)
		}
		rows = append(rows, exectest.Rows(b)...)
		return nil
	})
	return rows, err
}

func TestRowsArriveWholeAndInOrder(t *testing.T) {
	for seed := range exectest.Trials(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		rows, ctx := numbered(rng.IntN(500)), exectest.Context(t, rng)
		for _, o := range []op.Operator{exectest.Input(rng, numberedTypes, rows), op.NewValues(exectest.Batch(numberedTypes, rows))} {
			require.Equal(t, rows, exectest.Run(t, ctx, o), "seed %d", seed)
			got, err := emitted(t, ctx, o)
			require.NoError(t, err)
			require.Equal(t, rows, got, "seed %d", seed)
		}
	}
}

// failing calls fail at the batch that starts with a row's number.
type failing struct {
	op.Operator
	at   int64
	fail func() error
}

func (f *failing) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	input, err := f.Operator.Open(ctx, need)
	return op.Transform(input, func() op.Step {
		return func(b *op.Batch) (*op.Batch, error) {
			if exectest.Value(b.Cols[0], 0) == f.at {
				return b, f.fail()
			}
			return b, nil
		}
	}), err
}

func TestAFailureComesAfterTheRowsBeforeIt(t *testing.T) {
	failures := map[sqlerr.Code]func() error{
		sqlerr.DivisionByZero: func() error { return sqlerr.New(sqlerr.DivisionByZero, "returned") },
		sqlerr.LimitExceeded:  func() error { panic(sqlerr.New(sqlerr.LimitExceeded, "thrown")) },
	}
	for code, fail := range failures {
		for seed := range exectest.Trials(40) {
			rng := rand.New(rand.NewPCG(seed, 0))
			ctx, rows, at := exectest.Context(t, rng), numbered(2000), 4*rng.IntN(500)
			ctx.BatchRows = 4
			o := &failing{op.NewValues(exectest.Batch(numberedTypes, rows)), int64(at), fail}
			got := op.NewBuffer(ctx, numberedTypes, op.NeedAll(o).Columns)
			err := func() (err error) {
				defer sqlerr.Recover(&err)
				return got.AppendAll(ctx, o, op.NeedAll(o))
			}()
			require.Equal(t, code, sqlerr.CodeOf(err), "seed %d", seed)
			require.Equal(t, rows[:at], exectest.Rows(&got.Batch), "seed %d", seed)
			got.Release()
		}
	}
}

func TestAConsumerMayStopAnywhere(t *testing.T) {
	for seed := range exectest.Trials(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		ctx, left := exectest.Context(t, rng), rng.IntN(3000)
		err := op.Emit(ctx, op.NewValues(exectest.Batch(numberedTypes, numbered(3000))), func(b *vector.Batch) error {
			if left -= b.Len; left < 0 {
				return errBroken
			}
			return nil
		})
		require.ErrorIs(t, err, errBroken)
	}
}

func TestCancellationStopsReadingAndNamesItsCause(t *testing.T) {
	for cores := 1; cores <= 3; cores++ {
		parent, cancel := context.WithCancelCause(t.Context())
		ctx := op.NewContext(parent, memory.NewBudget(1<<20).NewAccount())
		ctx.Cores, ctx.BatchRows = cores, 2
		batches := 0
		err := op.Emit(ctx, op.NewValues(exectest.Batch(numberedTypes, numbered(1000))), func(*vector.Batch) error {
			batches++
			cancel(errBroken)
			return nil
		})
		require.ErrorIs(t, err, errBroken)
		require.Equal(t, 1, batches)
		require.Zero(t, ctx.Memory.Held())
	}
}

func TestASmallBudgetGivesEveryRowOrAnError(t *testing.T) {
	rows, outcomes := numbered(5000), map[bool]int{}
	for budget := int64(16); budget < 1<<21; budget *= 2 {
		ctx := op.NewContext(t.Context(), memory.NewBudget(budget).NewAccount())
		ctx.Cores, ctx.BatchRows = 3, 32
		got, err := emitted(t, ctx, op.NewValues(exectest.Batch(numberedTypes, rows)))
		if outcomes[err == nil]++; err == nil {
			require.Equal(t, rows, got)
		} else {
			require.Equal(t, sqlerr.OutOfMemory, sqlerr.CodeOf(err))
		}
		require.Zero(t, ctx.Memory.Held())
	}
	require.Len(t, outcomes, 2)
}

func TestParallelRunsEachTaskOnceAndStopsAtAFailure(t *testing.T) {
	ctx := exectest.Context(t, exectest.Rand(t, 1))
	ctx.Cores = 4
	byWorker := make([][]int, ctx.Workers(1000))
	require.NoError(t, op.Parallel(ctx, 1000, func(worker, task int) error {
		byWorker[worker] = append(byWorker[worker], task)
		return nil
	}))
	all := slices.Sorted(slices.Values(slices.Concat(byWorker...)))
	require.Len(t, all, 1000)
	require.Len(t, slices.Compact(all), 1000)
	for _, tasks := range byWorker {
		require.True(t, slices.IsSorted(tasks))
	}

	var started atomic.Int64
	require.ErrorIs(t, op.Parallel(ctx, 1000, func(int, int) error {
		started.Add(1)
		return errBroken
	}), errBroken)
	require.LessOrEqual(t, started.Load(), int64(ctx.Cores))
}

func readings() *exectest.Table {
	table := exectest.NewTable("t", []types.Field{{Type: types.Timestamp}, {Type: types.Text}, {Type: types.Int64}}, 0, 1)
	for i := range int64(300) {
		table.Append(row{i, []any{"a", "b", nil}[i%3], i % 7})
	}
	return table
}

func TestSeriesColumnsStayDictionaries(t *testing.T) {
	table := readings()
	for seed := range exectest.Trials(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		keep := func(r row) bool { return r[2] != int64(3) }
		var got []row
		require.NoError(t, op.Emit(exectest.Context(t, rng), exectest.Thinned(exectest.Read(table.Source(rng)), keep), func(b *vector.Batch) error {
			require.NotNil(t, b.Cols[1].Dict)
			got = append(got, exectest.Rows(b)...)
			return nil
		}))
		require.Equal(t, slices.DeleteFunc(table.Rows(), func(r row) bool { return !keep(r) }), exectest.Sorted(got))
	}
}

func TestReadScansOnlyWhatIsNeeded(t *testing.T) {
	rng, table := exectest.Rand(t, 1), readings()
	read := exectest.Read(table.Source(rng), scan.Where(1, compare.Less, vector.Of(types.Timestamp, int64(10))))
	need := op.NeedOnly(read, 0)
	need.Filters = []scan.Filter{scan.Where(3, compare.Equal, vector.Of(types.Int64, int64(2)))}
	got, err := exectest.Try(exectest.Context(t, rng), read, need)
	require.NoError(t, err)
	require.Equal(t, []row{{int64(2), nil, nil, nil}, {int64(9), nil, nil, nil}}, exectest.Sorted(got))
	requests, _ := table.TakeWork()
	require.Equal(t, []uint32{1}, requests[0].Columns)
}

func TestStoredKnowsItsSeriesAndTimes(t *testing.T) {
	rng, table := exectest.Rand(t, 1), readings()
	stored := exectest.Read(table.Source(rng)).Stored()
	require.True(t, stored.IsSeries([]int{1, 1}))
	require.False(t, stored.IsSeries(nil))
	require.False(t, stored.IsSeries([]int{1, 2}))
	require.False(t, stored.MayLackTime())

	table.Append(row{nil, "a", int64(0)})
	require.True(t, exectest.Read(table.Source(rng)).Stored().MayLackTime())
	stored = exectest.Read(table.Source(rng),
		scan.Where(1, compare.GreaterEqual, vector.Of(types.Timestamp, int64(5))),
		scan.Where(1, compare.LessEqual, vector.Of(types.Timestamp, int64(20))),
		scan.Where(3, compare.Less, vector.Of(types.Int64, int64(6)))).Stored()
	require.Equal(t, scan.TimeRange{Min: 5, Max: 20}, stored.Times())
	require.False(t, stored.MayLackTime())
}

func TestABufferGrowsStraightToTheSizeForetold(t *testing.T) {
	const rows = 700_000
	values := make([]int64, rows)
	for i := range values {
		values[i] = int64(i)
	}
	input := op.NewValues(&vector.Batch{Len: rows, Cols: []*vector.Vector{vector.Of(types.Int64, values...)}})
	ctx, need := exectest.Spilling(t, exectest.Rand(t, 1)), op.NeedAll(input)
	ctx.BatchRows, ctx.SpillBytes = vector.BatchRows, 0
	stream, err := input.Open(ctx, need)
	require.NoError(t, err)
	gauge, buffer, growths := &op.Gauge{Stream: stream}, op.NewBuffer(ctx, input.Types(), need.Columns), 0
	defer buffer.Release()
	require.NoError(t, op.Deliver(ctx, gauge, input.Types(), need.Columns, func(b *op.Batch) error {
		if buffer.MakeRoom(ctx, gauge) > 0 {
			growths++
		}
		return buffer.Append(b)
	}))
	require.True(t, slices.Equal(values, vector.Values[int64](buffer.Cols[0])))
	require.Equal(t, 1, growths)
	require.Less(t, vector.Footprint(buffer.Cols), int64(10*rows))
}

func TestProgressCountsErasAndNoUnreadScan(t *testing.T) {
	rng, table := exectest.Rand(t, 1), exectest.NewTable("t", []types.Field{{Type: types.Timestamp}}, 0)
	for time := range int64(100) {
		table.Append(row{time})
	}
	ctx, input := exectest.Context(t, rng), exectest.Read(table.Source(rng))
	ctx.Progress = new(op.Progress)
	unordered, err := input.Open(ctx, op.NeedAll(input))
	require.NoError(t, err)
	defer unordered.Close()
	eras, err := op.Eras{scan.AllTime.Min, 25, 50, 75}.Open(ctx, input, op.NeedAll(input))
	require.NoError(t, err)
	defer eras.Close()
	cursor, discard := eras.NewCursor(), func(*op.Batch) error { return nil }
	for era, want := range []float64{0.25, 0.5, 0.75, 1} {
		cursor.Open(era)
		require.NoError(t, op.Each(ctx, cursor, discard))
		done, _ := ctx.Progress.Fraction()
		require.InDelta(t, want, done, 0)
	}
}
