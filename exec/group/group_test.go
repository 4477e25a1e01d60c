package group_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/aggregate/aggregatetest"
	"freshet/exec/exectest"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func forSeeds(t *testing.T, seeds uint64, check func(t *testing.T, rng *rand.Rand)) {
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		seeds *= 50
	}
	for seed := range seeds {
		if !t.Run("", func(t *testing.T) { check(t, exectest.Rand(t, seed)) }) {
			return
		}
	}
}

func measure(t testing.TB, input []types.Type, name string, args ...int) group.Measure {
	f, err := aggregate.Resolve(name, vector.Pick(nil, input, args))
	require.NoError(t, err)
	return group.Measure{Function: f, Args: args, Filter: -1}
}

func sameValues(a, b exectest.Row) bool { return slices.CompareFunc(a, b, exectest.Compare) == 0 }

// checkGroup compares one row of a result with the model, given all the input in order.
func checkGroup(t *testing.T, input []exectest.Row, keys []int, measures []group.Measure, got exectest.Row) (members int) {
	t.Helper()
	input = slices.DeleteFunc(slices.Clone(input), func(row exectest.Row) bool {
		return !sameValues(vector.Pick(nil, row, keys), got[:len(keys)])
	})
	for i, m := range measures {
		var rows []exectest.Row
		for _, row := range input {
			args := vector.Pick(nil, row, m.Args)
			repeated := m.Distinct && slices.ContainsFunc(rows, func(other exectest.Row) bool { return sameValues(args, other) })
			if !repeated && (m.Filter < 0 || row[m.Filter] == true) {
				rows = append(rows, args)
			}
		}
		aggregatetest.Check(t, m.Function, rows, got[len(keys)+i])
	}
	return len(input)
}

func checkResult(t *testing.T, input []exectest.Row, keys []int, measures []group.Measure, got []exectest.Row) {
	t.Helper()
	covered := 0
	for i, row := range exectest.Sorted(got) {
		members := checkGroup(t, input, keys, measures, row)
		require.True(t, members > 0 || len(keys) == 0 && i == 0, "group %v has no rows", row)
		covered += members
	}
	require.Equal(t, len(input), covered, "rows in some group")
	distinct := slices.CompactFunc(exectest.Sorted(got), func(a, b exectest.Row) bool { return sameValues(a[:len(keys)], b[:len(keys)]) })
	require.Len(t, got, len(distinct))
	require.True(t, len(keys) > 0 || len(got) == 1)
}

// The columns of a random relation.
const (
	valueColumn = iota
	timeColumn
	flagColumn
	keyColumn
	otherKeyColumn
	fractionColumn
	seqColumn
)

func randomRelation(rng *rand.Rand, n int) ([]types.Type, []exectest.Row) {
	anyType := func() types.Type { return aggregatetest.Types[rng.IntN(len(aggregatetest.Types))] }
	columnTypes := []types.Type{anyType(), types.Timestamp, types.Bool, anyType(), anyType()}
	rows := make([]exectest.Row, n)
	for _, t := range columnTypes {
		next := aggregatetest.Values(rng, t)
		for i := range rows {
			rows[i] = append(rows[i], next())
		}
	}
	for i := range rows {
		rows[i] = append(rows[i], 0.75, int64(i))
	}
	return append(columnTypes, types.Float64, types.Int64), rows
}

// randomMeasure takes some value column. Its function's other arguments are as aggregatetest has them.
func randomMeasure(rng *rand.Rand, input []types.Type, value, time, seq, fraction int) group.Measure {
	functions := aggregatetest.Functions(input[value])
	f := functions[rng.IntN(len(functions))]
	m := group.Measure{Function: f, Args: []int{value, time, seq}[:len(f.Args)], Filter: -1}
	if len(f.Args) == 2 && f.Args[1] == types.Float64 {
		m.Args[1] = fraction
	}
	return m
}

func dependsOnOrder(f *aggregate.Function) bool {
	return f.Ordering == aggregate.AsListed || f.Ordering == aggregate.ByTime
}

func randomQuery(rng *rand.Rand, input []types.Type) (keys []int, measures []group.Measure) {
	for range rng.IntN(4) {
		m := randomMeasure(rng, input, valueColumn, timeColumn, seqColumn, fractionColumn)
		if m.Distinct = len(m.Args) > 0 && m.Function.Pick < aggregate.First && !dependsOnOrder(m.Function) && rng.IntN(3) == 0; rng.IntN(3) == 0 {
			m.Filter = flagColumn
		}
		measures = append(measures, m)
	}
	return [][]int{nil, {keyColumn}, {flagColumn}, {otherKeyColumn, keyColumn}}[rng.IntN(4)], measures
}

// anyContext spills half the time.
func anyContext(t *testing.T, rng *rand.Rand) *op.Context {
	if rng.IntN(2) == 0 {
		return exectest.Spilling(t, rng)
	}
	return exectest.Context(t, rng)
}

func TestGroupsAgreeWithTheModel(t *testing.T) {
	forSeeds(t, 400, func(t *testing.T, rng *rand.Rand) {
		columnTypes, rows := randomRelation(rng, []int{0, 5, 120}[rng.IntN(3)])
		keys, measures := randomQuery(rng, columnTypes)
		o := group.New(exectest.Input(rng, columnTypes, rows), keys, measures)
		checkResult(t, rows, keys, measures, exectest.Run(t, anyContext(t, rng), o))
	})
}

func TestEachSetAgreesWithTheModel(t *testing.T) {
	forSeeds(t, 100, func(t *testing.T, rng *rand.Rand) {
		columnTypes, rows := randomRelation(rng, []int{0, 5, 60}[rng.IntN(3)])
		_, measures := randomQuery(rng, columnTypes)
		keys, sets := []int{keyColumn, flagColumn}, [][]int{{0, 1}, {1}, {}, {1}}
		got := exectest.Run(t, exectest.Spilling(t, rng), group.NewSets(exectest.Input(rng, columnTypes, rows), keys, sets, measures))
		for number, set := range sets {
			var own []exectest.Row
			for _, row := range got {
				if last := len(row) - 1; row[last] == int64(number) {
					own = append(own, append(vector.Pick(nil, row, set), row[len(keys):last]...))
					require.True(t, row[0] == nil || number == 0, "a key that the set lacks is NULL")
				}
			}
			checkResult(t, rows, vector.Pick(nil, keys, set), measures, own)
		}
	})
}

func TestMeasuresThatAreNotNeededAreLeftOut(t *testing.T) {
	rng, input := exectest.Rand(t, 1), []types.Type{types.Text, types.Int32}
	rows := []exectest.Row{{"a", int64(1)}, {"b", int64(2)}, {"a", int64(4)}}
	o := group.New(exectest.Input(rng, input, rows), []int{0}, []group.Measure{measure(t, input, "min", 1), measure(t, input, "sum", 1)})
	got, err := exectest.Try(exectest.Context(t, rng), o, op.NeedOnly(o, 2))
	require.NoError(t, err)
	require.ElementsMatch(t, []exectest.Row{{nil, nil, int64(5)}, {nil, nil, int64(2)}}, got)
}

func TestGroupsPastTheBudgetAreAnError(t *testing.T) {
	rng, input := exectest.Rand(t, 1), []types.Type{types.Int64}
	rows := make([]exectest.Row, 20_000)
	for i := range rows {
		rows[i] = exectest.Row{int64(i)}
	}
	ctx := op.NewContext(t.Context(), memory.NewBudget(100_000).NewAccount())
	o := group.New(exectest.Input(rng, input, rows), []int{0}, []group.Measure{measure(t, input, "count")})
	_, err := exectest.Try(ctx, o, op.NeedAll(o))
	require.Equal(t, sqlerr.OutOfMemory, sqlerr.CodeOf(err))
	require.Zero(t, ctx.Memory.Held())
}

func TestRunsOfLargeBatchesAgreeWithTheModel(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, rng *rand.Rand) {
		columnTypes, rows := randomRelation(rng, 700)
		// Three keys come either in stretches or in no order.
		stretch := []int{1, 40}[rng.IntN(2)]
		var model exectest.Row
		for i, row := range rows {
			if i%stretch == 0 {
				model = rows[rng.IntN(min(i+1, 3))]
			}
			row[keyColumn], row[otherKeyColumn] = model[keyColumn], model[otherKeyColumn]
		}
		keys, measures := randomQuery(rng, columnTypes)
		measures = append(measures, measure(t, columnTypes, "array_agg", seqColumn))
		input := op.NewValues(exectest.Batch(columnTypes, rows))
		if rng.IntN(2) == 0 {
			input, rows = withoutFirstRow{input}, rows[1:]
		}
		ctx := exectest.Context(t, rng)
		ctx.BatchRows = 500
		checkResult(t, rows, keys, measures, exectest.Run(t, ctx, group.New(input, keys, measures)))
	})
}

// withoutFirstRow unselects the first row of its input's one morsel.
type withoutFirstRow struct{ op.Operator }

func (w withoutFirstRow) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	input, err := w.Operator.Open(ctx, need)
	first := 1
	return op.Transform(input, func() op.Step {
		return func(b *op.Batch) (*op.Batch, error) {
			sel := vector.Iota(nil, first, b.Len)
			first = 0
			return new(op.Batch).Narrow(b, sel), nil
		}
	}), err
}
