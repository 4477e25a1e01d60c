package join

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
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
	"freshet/proto/planpb"
)

// In these tests column 0 of either input is the time, and the keys come next.

func randomSpec(rng *rand.Rand, keys int) *planpb.AsofJoin {
	columns := vector.Iota(nil, 1, 1+keys)
	spec := &planpb.AsofJoin{
		LeftKeys: columns, RightKeys: columns, KeepUnmatched: rng.IntN(2) == 0,
		Comparison: planpb.AsofJoin_Comparison(rng.IntN(4)),
	}
	if rng.IntN(8) == 0 {
		spec.Furthest = new(uint32(0))
	}
	return spec
}

// asofByModel takes right rows in the order that they were written, and a tolerance only of 0.
func asofByModel(spec *planpb.AsofJoin, left, right []exectest.Row, rightWidth int) []exectest.Row {
	kind, keys := Inner, ints(spec.LeftKeys)
	if spec.KeepUnmatched {
		kind = Left
	}
	return joinByModel(kind, left, rightWidth, func(l exectest.Row) (best []exectest.Row) {
		for _, r := range right {
			if l[0] == nil || r[0] == nil || !keysAreEqual(l, r, keys) {
				continue
			}
			order := exectest.Compare(l[0], r[0])
			if ![]bool{order >= 0, order > 0, order <= 0, order < 0}[spec.Comparison] {
				continue
			}
			if spec.Furthest != nil && order != 0 {
				continue
			}
			if best == nil || (exectest.Compare(r[0], best[0][0]) >= 0) == (spec.Comparison <= planpb.AsofJoin_GREATER) {
				best = []exectest.Row{r}
			}
		}
		return best
	})
}

func TestAsofOfAnyInputs(t *testing.T) {
	forSeeds(t, 400, func(t *testing.T, rng *rand.Rand) {
		columnTypes := []types.Type{oneOf(rng, types.Int64, types.Date, types.Float64, types.Int16)}
		for range rng.IntN(3) {
			columnTypes = append(columnTypes, oneOf(rng, comparetest.Types...))
		}
		spec := randomSpec(rng, len(columnTypes)-1)
		columnTypes = append(columnTypes, types.Text)
		left, right := randomRows(rng, columnTypes, rng.IntN(100)), randomRows(rng, columnTypes, rng.IntN(200))
		columnTypes = append(columnTypes, types.Int32)
		want := asofByModel(spec, left, right, len(columnTypes))
		if rng.IntN(2) == 0 {
			spec.RightSeq = new(uint32(len(columnTypes) - 1))
			rng.Shuffle(len(right), func(i, j int) { right[i], right[j] = right[j], right[i] })
		}
		requireRows(t, rng, NewAsof(exectest.Input(rng, columnTypes, left), exectest.Input(rng, columnTypes, right), spec), want)
	})
}

var tickFields = []types.Field{
	{Name: "ts", Type: types.Timestamp}, {Name: "sym", Type: types.Text}, {Name: "venue", Type: types.Int32}, {Name: "price", Type: types.Int64},
}

func newTicks(seriesColumns int) *exectest.Table {
	return exectest.NewTable("ticks", tickFields, 0, []int{1, 2}[:seriesColumns]...)
}

func randomTicks(rng *rand.Rand, seriesColumns, count int, span int64, venues int64) *exectest.Table {
	table, extremes := newTicks(seriesColumns), rng.IntN(4) == 0
	for range count {
		row := exectest.Row{rng.Int64N(span), oneOf[any](rng, "a", "a", "a", "b", "", nil), rng.Int64N(venues), rng.Int64N(10)}
		if extremes && rng.IntN(10) == 0 {
			row[0] = oneOf[any](rng, nil, int64(math.MinInt64), int64(lastTime))
		}
		table.Append(row)
	}
	return table
}

// sieve is a filter on the price that the scan does not apply itself.
type sieve struct{ op.Operator }

var cheap = compare.Predicate{Op: compare.Less, Operands: vector.Of(types.Int64, int64(6))}

func (s sieve) Stored() *op.Stored {
	stored := *s.Operator.Stored()
	stored.Exact = false
	return &stored
}

func (s sieve) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	need.Columns = slices.Clone(need.Columns)
	need.Add(3)
	input, err := s.Operator.Open(ctx, need)
	return op.Transform(input, func() op.Step {
		return func(b *op.Batch) (*op.Batch, error) {
			kept := &op.Batch{Batch: b.Batch, Sel: cheap.Select(b.Cols[3], nil, nil)}
			if len(kept.Sel) == 0 {
				return nil, nil
			}
			return kept, nil
		}
	}), err
}

// readTicks returns a stored operator, which may be filtered, and its rows.
func readTicks(rng *rand.Rand, table *exectest.Table) (op.Operator, []exectest.Row) {
	source := table.Source(rng)
	cheapRows := slices.DeleteFunc(table.Rows(), func(row exectest.Row) bool { return row[3].(int64) >= 6 })
	switch rng.IntN(4) {
	case 0:
		return sieve{exectest.Read(source)}, cheapRows
	case 1:
		return exectest.Read(source, scan.Filter{Column: 4, Predicate: cheap}), cheapRows
	}
	return exectest.Read(source), table.Rows()
}

func TestAsofOfStoredInputs(t *testing.T) {
	forSeeds(t, 600, func(t *testing.T, rng *rand.Rand) {
		keys, span, venues := rng.IntN(3), oneOf[int64](rng, 10, 1000), oneOf[int64](rng, 2, 2, 40)
		seriesColumns := func() int { return oneOf(rng, keys, keys, keys, keys, rng.IntN(3)) }
		left, leftRows := readTicks(rng, randomTicks(rng, seriesColumns(), rng.IntN(1+rng.IntN(200)), span, venues))
		right, rightRows := readTicks(rng, randomTicks(rng, seriesColumns(), rng.IntN(400), span, venues))
		if rng.IntN(3) == 0 {
			left = exectest.Input(rng, left.Types(), leftRows)
		} else if rng.IntN(3) == 0 {
			right = exectest.Input(rng, right.Types(), rightRows)
		}
		spec := randomSpec(rng, keys)
		spec.RightSeq = new(uint32(len(tickFields)))
		requireRows(t, rng, NewAsof(left, right, spec), asofByModel(spec, leftRows, rightRows, len(right.Types())))
	})
}

func TestAsofOfTablesStoredByTimeAlone(t *testing.T) {
	forSeeds(t, 400, func(t *testing.T, rng *rand.Rand) {
		span, venues := oneOf[int64](rng, 10, 1000), oneOf[int64](rng, 1, 2, 40)
		left, leftRows := readTicks(rng, randomTicks(rng, 0, rng.IntN(oneOf(rng, 5, 200)), span, venues))
		right, rightRows := readTicks(rng, randomTicks(rng, 0, rng.IntN(500), span, venues))
		spec := randomSpec(rng, 1+rng.IntN(2))
		spec.RightSeq = new(uint32(len(tickFields)))
		requireRows(t, rng, NewAsof(left, right, spec), asofByModel(spec, leftRows, rightRows, len(right.Types())))
	})
}

func TestFewProbesReadOnlyTheTimesNearThem(t *testing.T) {
	rng, history, trades := exectest.Rand(t, 1), newTicks(0), newTicks(0)
	for time := range int64(10_000) {
		history.Append(exectest.Row{time, []any{"a", "a", "a", "b"}[time%4], int64(0), time})
	}
	for range 10 {
		trades.Append(exectest.Row{rng.Int64N(10_000), oneOf[any](rng, "a", "b"), int64(0), int64(0)})
	}
	for comparison := range planpb.AsofJoin_Comparison(4) {
		spec, ctx := &planpb.AsofJoin{LeftKeys: []uint32{1}, RightKeys: []uint32{1}, Comparison: comparison}, exectest.Context(t, rng)
		ctx.BatchRows = 16
		got := exectest.Run(t, ctx, NewAsof(exectest.Read(trades.Source(rng)), exectest.Read(history.Source(rng)), spec))
		require.Equal(t, exectest.Sorted(asofByModel(spec, trades.Rows(), history.Rows(), 5)), exectest.Sorted(got))
		_, read := history.TakeWork()
		require.Less(t, read, 200)
	}
}

// metered hands out a stored operator's rows in small batches, as storage would, and counts them.
type metered struct {
	op.Operator
	rows *atomic.Int64
}

type meteredStream struct {
	op.StoredStream
	rows *atomic.Int64
}

type meteredCursor struct {
	op.StoredCursor
	rows  *atomic.Int64
	batch *op.Batch
	at    int
}

func meter(table *exectest.Table, rng *rand.Rand) metered {
	return metered{exectest.Read(table.Source(rng)), new(atomic.Int64)}
}

func (m metered) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	input, err := m.Operator.Open(ctx, need)
	return meteredStream{input.(op.StoredStream), m.rows}, err
}

func (s meteredStream) NewCursor() op.Cursor {
	return &meteredCursor{StoredCursor: s.StoredStream.NewCursor().(op.StoredCursor), rows: s.rows}
}

func (c *meteredCursor) OpenSeries(series uint32, times scan.TimeRange, edge scan.Edge) {
	c.batch = nil
	c.StoredCursor.OpenSeries(series, times, edge)
}

func (c *meteredCursor) Next() (_ *op.Batch, err error) {
	if c.batch == nil || c.at == c.batch.Len {
		if c.batch, err = c.StoredCursor.Next(); c.batch == nil {
			return nil, err
		}
		c.at = 0
	}
	lo, hi := c.at, min(c.at+256, c.batch.Len)
	c.at = hi
	c.rows.Add(int64(hi - lo))
	return op.Selected(&c.batch.Batch.Batch, vector.Iota(nil, lo, hi)), nil
}

func longHistory(rows int64) *exectest.Table {
	history := newTicks(1)
	history.Append(exectest.Row{int64(0), "gone", int64(0), int64(0)})
	for time := range rows {
		history.Append(exectest.Row{time, []any{"a", "a", "a", "b"}[time%4], int64(0), time})
	}
	return history
}

func TestFewProbesReadFewRowsOfALongHistory(t *testing.T) {
	rng, history, trades := exectest.Rand(t, 1), longHistory(60_000), newTicks(1)
	trades.Append(exectest.Row{int64(59_000), "gone", int64(0), int64(0)})
	for range 20 {
		trades.Append(exectest.Row{rng.Int64N(60_000), oneOf[any](rng, "a", "b"), int64(0), int64(0)})
	}
	stored, right := exectest.Read(trades.Source(rng)), meter(history, rng)
	for _, left := range []op.Operator{stored, exectest.Input(rng, stored.Types(), trades.Rows())} {
		spec := randomSpec(rng, 1)
		ctx := op.NewContext(t.Context(), memory.NewBudget(1<<16).NewAccount())
		got := exectest.Run(t, ctx, NewAsof(left, right, spec))
		require.Equal(t, exectest.Sorted(asofByModel(spec, trades.Rows(), history.Rows(), 5)), exectest.Sorted(got))
		require.LessOrEqual(t, right.rows.Swap(0), int64(21))
	}
}

func TestLongGapsBetweenProbesAreSkipped(t *testing.T) {
	const rows = 6 * gapRows
	history, trades := newTicks(0), newTicks(0)
	for time := range int64(rows) {
		history.Append(exectest.Row{time, "a", int64(0), time})
	}
	for _, start := range []int64{0, rows - 200} {
		for time := range int64(200) {
			trades.Append(exectest.Row{start + time, "a", int64(0), int64(0)})
		}
	}
	rng := exectest.Rand(t, 2)
	left, right := op.NewValues(exectest.Batch([]types.Type{types.Timestamp}, trades.Rows())), meter(history, rng)
	for _, comparison := range []planpb.AsofJoin_Comparison{planpb.AsofJoin_GREATER_EQUAL, planpb.AsofJoin_LESS_EQUAL} {
		ctx := op.NewContext(t.Context(), memory.NewBudget(1<<20).NewAccount())
		got := exectest.Run(t, ctx, NewAsof(left, right, &planpb.AsofJoin{Comparison: comparison}))
		require.Len(t, got, 400)
		for _, row := range got {
			require.Equal(t, row[0], row[4])
		}
		require.Less(t, right.rows.Swap(0), int64(2*gapRows))
	}
}

func TestAsofByTextIsRefusedByName(t *testing.T) {
	rng := exectest.Rand(t, 1)
	input := exectest.Input(rng, []types.Type{types.Text}, nil)
	o := NewAsof(input, input, &planpb.AsofJoin{})
	_, err := exectest.Try(exectest.Context(t, rng), o, op.NeedAll(o))
	require.Equal(t, sqlerr.NotSupported, sqlerr.CodeOf(err))
	require.ErrorContains(t, err, "ASOF join ordered by text")
}

func TestAdvanceCountsFromAnyStart(t *testing.T) {
	for length := range 80 {
		times := make([]int64, length)
		for i := range times {
			times[i] = int64(i / 2)
		}
		for bound := int64(-1); bound <= int64(length/2); bound++ {
			want := min(length, int(2*bound+2))
			for from := range want + 1 {
				require.True(t, advance(times, from, bound) == want, "%d times, from %d up to %d", length, from, bound)
			}
		}
	}
}

func TestFewProbesHoldLittleOfAnUnorderedHistory(t *testing.T) {
	rng, history, trades := exectest.Rand(t, 1), longHistory(30_000), newTicks(0)
	for range 20 {
		trades.Append(exectest.Row{rng.Int64N(30_000), oneOf[any](rng, "a", "b", "gone", nil), int64(0), int64(0)})
	}
	left := exectest.Read(trades.Source(rng))
	right := op.NewValues(exectest.Batch(left.Types(), history.Rows()))
	for comparison := range planpb.AsofJoin_Comparison(4) {
		spec := &planpb.AsofJoin{LeftKeys: []uint32{1}, RightKeys: []uint32{1}, Comparison: comparison, KeepUnmatched: true}
		got := exectest.Run(t, op.NewContext(t.Context(), memory.NewBudget(1<<16).NewAccount()), NewAsof(left, right, spec))
		require.Equal(t, exectest.Sorted(asofByModel(spec, trades.Rows(), history.Rows(), 5)), exectest.Sorted(got))
	}
}

// grown is a source whose estimate dates from when it had one row, as an attached table's may.
type grown struct{ scan.Source }

func (grown) Estimate() scan.Estimate { return scan.Estimate{Rows: 1, Times: scan.AllTime} }

func TestProbesThatOutnumberTheirEstimateAreNotHeld(t *testing.T) {
	rng, history, trades := exectest.Rand(t, 1), longHistory(10), newTicks(0)
	for time := range int64(2 * fewProbes) {
		trades.Append(exectest.Row{time, "unknown", int64(0), time})
	}
	trades.Append(exectest.Row{int64(9), "a", int64(0), int64(0)}, exectest.Row{int64(9), "b", int64(0), int64(0)})
	left := exectest.Read(grown{trades.Source(rng)})
	right := op.NewValues(exectest.Batch(left.Types(), history.Rows()))
	spec := &planpb.AsofJoin{LeftKeys: []uint32{1}, RightKeys: []uint32{1}}
	ctx := op.NewContext(t.Context(), memory.NewBudget(1<<19).NewAccount())
	ctx.Cores = 1
	got := exectest.Run(t, ctx, NewAsof(left, right, spec))
	require.Equal(t, exectest.Sorted(asofByModel(spec, trades.Rows(), history.Rows(), 5)), exectest.Sorted(got))
}
