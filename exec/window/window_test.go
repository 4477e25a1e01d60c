package window_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/memory"
	"freshet/internal/plan"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const (
	colTime = iota
	colTag
	colInt
	colSmall
	colFloat
	colText
	colSeq
)

var columnTypes = []types.Type{types.Timestamp, types.Text, types.Int64, types.Int32, types.Float64, types.Text, types.Int64}

func newTable(series ...int) *exectest.Table {
	fields := make([]types.Field, colSeq)
	for i := range fields {
		fields[i].Type = columnTypes[i]
	}
	return exectest.NewTable("t", fields, colTime, series...)
}

// randomTable has floats that are multiples of a quarter, so that every order of addition agrees.
func randomTable(rng *rand.Rand) *exectest.Table {
	table := newTable([]int{colTag}[:min(1, rng.IntN(4))]...)
	tags, times, nullEvery := 1+rng.IntN(12), 1+rng.IntN(60), []int{4, 1 << 30}[rng.IntN(2)]
	for range rng.IntN(120) {
		r := row{
			int64(rng.IntN(times)), string(rune('a' + rng.IntN(tags))), []int64{math.MinInt64, -1, 0, 1, 2, math.MaxInt64}[rng.IntN(6)],
			int64(rng.IntN(4)), float64(rng.IntN(200)-100) / 4, string(rune('p' + rng.IntN(5))),
		}
		for i := range r {
			if rng.IntN(nullEvery) == 0 {
				r[i] = nil
			}
		}
		table.Append(r)
	}
	return table
}

func randomInput(rng *rand.Rand, table *exectest.Table) (op.Operator, []row) {
	switch rng.IntN(4) {
	case 0:
		return exectest.Input(rng, columnTypes, table.Rows()), table.Rows()
	case 1:
		keep := func(r row) bool { return r[colSmall] != int64(1) && r[colTag] != "b" }
		return exectest.Thinned(exectest.Read(table.Source(rng)), keep), slices.DeleteFunc(table.Rows(), func(r row) bool { return !keep(r) })
	}
	return exectest.Read(table.Source(rng)), table.Rows()
}

// randomSpec has no two rows tie if total is set.
func randomSpec(rng *rand.Rand, total bool) (spec window.Spec) {
	spec.Partition = [][]int{nil, {colTag}, {colTag}, {colTag}, {colSmall}, {colText, colTag}}[rng.IntN(6)]
	descending := rng.IntN(3) == 0
	for _, column := range [][]int{nil, {colTime}, {colTime}, {colTime}, {colTag, colTime}, {colFloat}, {colInt}, {colText, colSmall}}[rng.IntN(8)] {
		spec.Order = append(spec.Order, op.SortKey{Column: column, Descending: descending, NullsFirst: rng.IntN(2) == 0})
	}
	if total {
		spec.Order = append(spec.Order, op.SortKey{Column: colSeq, Descending: descending != (rng.IntN(8) == 0)})
	}
	return spec
}

func newWindow(input op.Operator, spec window.Spec, calls ...modelCall) *window.Window {
	for _, c := range calls {
		spec.Calls = append(spec.Calls, c.call)
	}
	return window.New(input, spec)
}

func randomContext(t *testing.T, rng *rand.Rand) *op.Context {
	if rng.IntN(2) == 0 {
		return exectest.Spilling(t, rng)
	}
	return exectest.Context(t, rng)
}

func TestCallsAgreeWithModel(t *testing.T) {
	for seed := range min(exectest.Trials(2000), 12_000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		input, rows := randomInput(rng, randomTable(rng))
		total := rng.IntN(2) > 0
		spec := randomSpec(rng, total)
		choices := []modelCall{rank, denseRank, percentRank, cumeDist}
		for range 3 {
			choices = append(choices, randomAggregate(t, rng, randomRangeFrame(rng)))
		}
		if total {
			choices = append(choices, rowNumber, ntile(1+rng.IntN(9)), randomFrameValue(rng, randomRangeFrame(rng)))
			for range 3 {
				choices = append(choices, randomShift(rng), randomFrameValue(rng, randomRowsFrame(rng)),
					randomAggregate(t, rng, randomRowsFrame(rng)), randomAggregate(t, rng, randomRowsFrame(rng)))
			}
		}
		wandering := groupsFrame([]int{-window.Unbounded, -3, -1, 0, 2}[rng.IntN(5)], []int{window.Unbounded, 4, 1, 0, -1}[rng.IntN(5)])
		if len(spec.Order) == 1 && spec.Order[0].Column != colSeq {
			wandering = randomDistanceFrame(t, rng, spec.Order[0])
		}
		for _, f := range []modelFrame{wandering, wandering, randomRangeFrame(rng)} {
			if f = excluding(f, plan.Exclusion(max(0, rng.IntN(6)-2))); total {
				choices = append(choices, randomFrameValue(rng, f))
			}
			choices = append(choices, randomAggregate(t, rng, f))
		}
		if f := excluding(randomRowsFrame(rng), plan.Exclusion(1+rng.IntN(3))); total {
			choices = append(choices, randomFrameValue(rng, f), randomAggregate(t, rng, f))
		}
		var calls []modelCall
		var names []string
		for range 1 + rng.IntN(3) {
			c := choices[rng.IntN(len(choices))]
			calls, names = append(calls, c), append(names, c.name)
		}
		w, want := newWindow(input, spec, calls...), expected(rows, spec, calls)
		need := op.NeedAll(w)
		for i := range need.Columns {
			if need.Columns[i] = i == colSeq || i == colSeq+1 || rng.IntN(3) > 0; !need.Columns[i] {
				for _, r := range want {
					r[i] = nil
				}
			}
		}
		got, err := exectest.Try(randomContext(t, rng), w, need)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, exectest.Sorted(want), exectest.Sorted(got), "seed %d: %v over %+v", seed, names, spec)
	}
}

func TestMorePartitionsThanPilesAgreeWithModel(t *testing.T) {
	rng, table := exectest.Rand(t, 1), newTable()
	for i := range 4000 {
		table.Append(row{int64(i/3 + rng.IntN(5)), "a", int64(rng.IntN(1 + i)), int64(rng.IntN(4)), float64(i % 17), "text"})
	}
	for trial := range 8 {
		spec := window.Spec{Partition: []int{colInt}, Order: []op.SortKey{{Column: []int{colTime, colFloat}[trial%2]}, {Column: colSeq}}}
		calls := []modelCall{rowNumber, randomShift(rng)}
		got := exectest.Run(t, exectest.Context(t, rng), newWindow(exectest.Read(table.Source(rng)), spec, calls...))
		require.Equal(t, exectest.Sorted(expected(table.Rows(), spec, calls)), exectest.Sorted(got))
	}
}

func TestDealtRowsNeedLittleMoreMemoryOnceOpen(t *testing.T) {
	rng, table := exectest.Rand(t, 1), newTable()
	for i := range int64(20_000) {
		table.Append(row{i, "a", i % 2, int64(0), float64(i % 17), "text"})
	}
	ctx := exectest.Context(t, rng)
	ctx.BatchRows, ctx.Cores = 16, 1
	spec := window.Spec{Partition: []int{colInt}, Order: []op.SortKey{{Column: colFloat}}}
	numbered := newWindow(exectest.Read(table.Source(rng)), spec, rowNumber)
	stream, err := numbered.Open(ctx, op.NeedOnly(numbered, colSeq+1))
	require.NoError(t, err)
	defer stream.Close()
	held := ctx.Memory.Held()
	cursor := stream.NewCursor()
	cursor.Open(0)
	_, err = cursor.Next()
	require.NoError(t, err)
	require.Less(t, ctx.Memory.Held(), held+held/8)
}

func firstOnly(rows []row, k int64) []row {
	return exectest.Sorted(slices.DeleteFunc(rows, func(r row) bool { return r[colSeq+1].(int64) > k }))
}

func TestKeepFirstAgreesWithModel(t *testing.T) {
	for seed := range min(exectest.Trials(1000), 6_000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		input, rows := randomInput(rng, randomTable(rng))
		calls := [][]modelCall{{rank}, {denseRank}, {rowNumber}, {rowNumber}, {rowNumber, rank}, {rowNumber, cumeDist}}[rng.IntN(6)]
		spec, k := randomSpec(rng, calls[0].name == rowNumber.name), []int64{-1, 0, 1, 1, 1, 2, 3, 20, math.MaxInt64}[rng.IntN(9)]
		w := newWindow(input, spec, calls...)
		w.KeepFirst(colSeq+1, k)
		w.KeepFirst(colSmall, 0)
		got := exectest.Run(t, randomContext(t, rng), w)
		require.Equal(t, firstOnly(expected(rows, spec, calls), k), firstOnly(got, k), "seed %d: first %d of %+v", seed, k, spec)
	}
}

// longTable has rows, in time order, for each of ten series.
func longTable(rows int) *exectest.Table {
	table := newTable(colTag)
	for i := range 10 * rows {
		table.Append(row{int64(i / 10), string(rune('a' + i%10)), int64(i * 7919 % 100003), int64(i % 3), float64(i % 17), "text"})
	}
	return table
}

func byTime(descending bool) window.Spec {
	return window.Spec{Partition: []int{colTag}, Order: []op.SortKey{{Column: colTime, Descending: descending}, {Column: colSeq, Descending: descending}}}
}

func TestNewestRowOfEachSeriesIsNotScannedFor(t *testing.T) {
	rng, table := exectest.Rand(t, 1), longTable(100)
	for _, descending := range []bool{true, false} {
		w := newWindow(exectest.Read(table.Source(rng)), byTime(descending), rowNumber)
		w.KeepFirst(colSeq+1, 1)
		got := exectest.Run(t, exectest.Context(t, rng), w)
		require.Equal(t, firstOnly(expected(table.Rows(), byTime(descending), []modelCall{rowNumber}), 1), exectest.Sorted(got))
		_, read := table.TakeWork()
		require.Equal(t, 10, read)
	}
}

func TestNewestRowOfSeveralSeriesIsNotScannedFor(t *testing.T) {
	rng, table := exectest.Rand(t, 1), newTable(colTag, colSmall)
	for i := range 1200 {
		table.Append(row{int64(i / 20), string(rune('a' + i%4)), int64(i), int64(i % 3), 1.0, "text"})
	}
	for _, partition := range [][]int{nil, {colTag}, {colSmall}} {
		for _, descending := range []bool{true, false} {
			spec := byTime(descending)
			spec.Partition = partition
			w := newWindow(exectest.Read(table.Source(rng)), spec, rowNumber)
			w.KeepFirst(colSeq+1, 1)
			got := exectest.Run(t, exectest.Context(t, rng), w)
			require.Equal(t, firstOnly(expected(table.Rows(), spec, []modelCall{rowNumber}), 1), firstOnly(got, 1))
			_, read := table.TakeWork()
			require.Equal(t, 12, read)
		}
	}
}

func TestFirstRowsAreKeptWithoutHistories(t *testing.T) {
	const rows, sensors = 40_000, 100
	sensor, serial, label := vector.New(types.Int32), vector.New(types.Int64), vector.New(types.Text)
	for i := range rows {
		vector.Append(sensor, int32(i%sensors))
		vector.Append(serial, int64(i))
		label.AppendBytes(fmt.Appendf(nil, "one long prefix %06d", i))
	}
	input := op.NewValues(&vector.Batch{Len: rows, Cols: []*vector.Vector{sensor, serial, label}})
	for _, key := range []int{1, 2} {
		ctx := op.NewContext(t.Context(), memory.NewBudget(400<<10).NewAccount())
		ctx.BatchRows, ctx.Cores = 32, 1
		w := window.New(input, window.Spec{Partition: []int{0}, Order: []op.SortKey{{Column: key, Descending: true}}, Calls: []window.Call{window.RowNumber()}})
		w.KeepFirst(3, 1)
		first := slices.DeleteFunc(exectest.Run(t, ctx, w), func(r row) bool { return r[3] != int64(1) })
		require.Len(t, first, sensors)
		for _, r := range first {
			require.Equal(t, rows-sensors+r[0].(int64), r[1])
		}
	}
}

func TestFewRowsBesidesTheFirstAreSorted(t *testing.T) {
	rng, table := exectest.Rand(t, 2), longTable(1000)
	for _, order := range [][]op.SortKey{{{Column: colInt}}, {{Column: colTime, Descending: true}}, nil} {
		w := newWindow(exectest.Read(table.Source(rng)), window.Spec{Partition: []int{colSmall}, Order: order}, rowNumber)
		w.KeepFirst(colSeq+1, 3)
		got := exectest.Run(t, exectest.Context(t, rng), w)
		require.Less(t, len(got), 500)
		require.Len(t, firstOnly(got, 3), 9)
	}
}

func TestFirstRowsOfLongRunsAgreeWithModel(t *testing.T) {
	rng, table := exectest.Rand(t, 2), longTable(400)
	table.BatchRows = 500
	for i, column := range []int{colInt, colInt, colFloat, colFloat} {
		spec, k := window.Spec{Partition: []int{colTag}, Order: []op.SortKey{{Column: column, Descending: i%2 == 0}}}, int64(1+i)
		w := newWindow(exectest.Read(table.Source(rng)), spec, rank)
		w.KeepFirst(colSeq+1, k)
		require.Equal(t, firstOnly(expected(table.Rows(), spec, []modelCall{rank}), k), firstOnly(exectest.Run(t, exectest.Context(t, rng), w), k))
	}
}

func TestStoredOrderTakesLittleMemory(t *testing.T) {
	rng, table := exectest.Rand(t, 3), newTable()
	const rows = 50_000
	for i := range rows {
		table.Append(row{int64(i), "a", int64(i), int64(1), 1.0, "text"})
	}
	calls := []modelCall{
		aggregateCall(t, "avg", rowsFrame(-99, 0), colFloat), aggregateCall(t, "sum", rowsFrame(-window.Unbounded, 0), colSmall),
		{call: window.Lead(colInt, types.Int64, 2, window.NoDefault)}, rank,
	}
	run := func(descending bool) (last row, err error) {
		ctx := op.NewContext(t.Context(), memory.NewBudget(256<<10).NewAccount())
		ctx.BatchRows = 256
		defer func() { require.Zero(t, ctx.Memory.Held()) }()
		table.BatchRows = ctx.BatchRows
		w := newWindow(exectest.Read(table.Source(rng)), window.Spec{Order: []op.SortKey{{Column: colTime, Descending: descending}}}, calls...)
		stream, err := w.Open(ctx, op.NeedAll(w))
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		err = op.Drain(ctx, stream, func(_, _ int, b *op.Batch) error {
			last = exectest.Rows(&b.Batch.Batch)[b.Len-1]
			return nil
		})
		return last, err
	}
	last, err := run(false)
	require.NoError(t, err)
	require.Equal(t, row{1.0, int64(rows), nil, int64(rows)}, last[colSeq+1:])
	requests, _ := table.TakeWork()
	require.Equal(t, scan.SeriesOrder, requests[0].Order)

	_, err = run(true)
	require.Equal(t, sqlerr.OutOfMemory, sqlerr.CodeOf(err), "a window that must be sorted fails rather than drop rows")
}
