package aggregate_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/aggregate/aggregatetest"
	"freshet/exec/exectest"
	"freshet/internal/int128"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func resolve(t testing.TB, name string, args ...types.Type) *aggregate.Function {
	f, err := aggregate.Resolve(name, args)
	require.NoError(t, err)
	return f
}

// stateOf returns one group's state over whole columns.
func stateOf(f *aggregate.Function, args ...*vector.Vector) *aggregate.States {
	states := f.NewStates()
	states.Grow(1)
	states.Update(&aggregate.Rows{Args: args, Len: args[0].Len, Groups: make([]uint32, args[0].Len)})
	return states
}

func evaluate(t *testing.T, name string, args ...*vector.Vector) (any, error) {
	var argTypes []types.Type
	for _, arg := range args {
		argTypes = append(argTypes, arg.Type)
	}
	f := resolve(t, name, argTypes...)
	out := vector.New(f.Result)
	if err := stateOf(f, args...).Finish(out, nil); err != nil {
		return nil, err
	}
	return exectest.Value(out, 0), nil
}

func TestResultTypes(t *testing.T) {
	for _, c := range []struct {
		name      string
		arg, want types.Type
	}{
		{"sum", types.Int32, types.Int64},
		{"sum", types.Int64, types.Decimal(38, 0)},
		{"sum", types.Float32, types.Float64},
		{"sum", types.Decimal(10, 2), types.Decimal(38, 2)},
		{"avg", types.Int64, types.Float64},
		{"avg", types.Decimal(10, 2), types.Decimal(38, 9)},
		{"avg", types.Decimal(20, 12), types.Decimal(38, 12)},
		{"avg", types.Interval, types.Interval},
		{"stddev", types.Numeric, types.Float64},
		{"max", types.Null, types.Text},
		{"every", types.Null, types.Bool},
	} {
		require.Equal(t, c.want, resolve(t, c.name, c.arg).Result, "%s(%s)", c.name, c.arg)
	}
}

func TestAResolvedFunctionResolvesToItself(t *testing.T) {
	for _, valueType := range append(slices.Clone(aggregatetest.Types), types.Null) {
		for _, f := range aggregatetest.Functions(valueType) {
			again := resolve(t, f.Name, f.Args...)
			require.Equal(t, f.Args, again.Args)
			require.Equal(t, f.Result, again.Result)
		}
	}
}

func TestResolveNamesWhatIsWrong(t *testing.T) {
	_, err := aggregate.Resolve("sum", []types.Type{types.Text})
	require.EqualError(t, err, "function sum(text) does not exist; sum takes (number or interval)")
	_, err = aggregate.Resolve("last", []types.Type{types.Int32})
	require.Equal(t, sqlerr.UndefinedFunction, sqlerr.CodeOf(err))
	require.False(t, aggregate.Is("lower"))
}

func TestOnlyAResultThatDoesNotFitOverflows(t *testing.T) {
	wide := types.Decimal(38, 0)
	most, _ := int128.Sub(int128.Pow10(38), int128.FromInt64(1))
	least, _ := int128.Neg(most)
	sum, err := evaluate(t, "sum", vector.Of(wide, most, most, most, least, least))
	require.NoError(t, err)
	require.Equal(t, most, sum)

	for _, values := range []*vector.Vector{
		vector.Of(wide, most, int128.FromInt64(1)),
		vector.Of(wide, least, least, least, least),
		vector.Of(types.Interval, types.IntervalValue{Days: math.MaxInt32}, types.IntervalValue{Days: 1}),
	} {
		_, err = evaluate(t, "sum", values)
		require.Equal(t, sqlerr.OutOfRange, sqlerr.CodeOf(err))
	}
}

func TestFiniteFloatsThatOverflowAreAnError(t *testing.T) {
	const huge = math.MaxFloat64
	long := slices.Repeat([]float64{huge / 8}, 40)
	for _, name := range []string{"sum", "avg", "var_pop"} {
		for _, values := range [][]float64{{huge, huge / 2, 1}, {-huge, -huge, huge, 0}, append(long, 0)} {
			_, err := evaluate(t, name, vector.Of(types.Float64, values...))
			require.Equal(t, sqlerr.OutOfRange, sqlerr.CodeOf(err), "%s of %v", name, values)
		}
	}
	sum, err := evaluate(t, "sum", vector.Of(types.Float64, huge, huge, math.Inf(-1)))
	require.NoError(t, err)
	require.Equal(t, math.Inf(-1), sum)

	f := resolve(t, "sum", types.Float64)
	whole := &aggregate.Rows{Args: []*vector.Vector{vector.Of(types.Float64, long...)}, Len: 40, Groups: []uint32{0}, Ends: []uint32{40}}
	run, fields, again := f.NewStates(), exectest.Batch(f.Fields, nil).Cols, f.NewStates()
	run.Grow(1)
	run.Update(whole)
	run.Encode(fields, nil)
	again.Grow(1)
	require.NoError(t, again.Absorb([]uint32{0}, fields))
	require.Equal(t, sqlerr.OutOfRange, sqlerr.CodeOf(again.Finish(vector.New(f.Result), nil)))

	require.NoError(t, run.Scan(whole, aggregate.Frame{Preceding: 9}))
	require.NoError(t, run.FinishRange(vector.New(f.Result), 0, 7))
	require.Equal(t, sqlerr.OutOfRange, sqlerr.CodeOf(run.Finish(vector.New(f.Result), nil)))
}

func TestClearedRowsAreLetGo(t *testing.T) {
	f := resolve(t, "median", types.Float64)
	states := stateOf(f, vector.Of(types.Float64, 1.0, 2, 4))
	states.Grow(2)
	rows := &aggregate.Rows{Args: []*vector.Vector{vector.Of(types.Float64, 7.0, 9)}, Len: 2, Groups: []uint32{1, 1}}
	for range 10_000 {
		states.Clear([]uint32{1})
		states.Update(rows)
	}
	require.Equal(t, []any{2.0, 8.0}, finish(t, f, states))
	require.Less(t, states.Footprint(), int64(4096))
}

func TestAnAverageOfIntervalsSpillsIntoSmallerUnits(t *testing.T) {
	avg, err := evaluate(t, "avg", vector.Of(types.Interval, types.IntervalValue{Months: 3, Days: 1}, types.IntervalValue{Micros: 2}))
	require.NoError(t, err)
	require.Equal(t, types.IntervalValue{Months: 1, Days: 15, Micros: 12*3600e6 + 1}, avg)
}

func TestFirstAndLastOrderFloatsAsSQLDoes(t *testing.T) {
	names := vector.OfStrings(types.Text, "nan", "low", "zero", "high")
	by := vector.Of(types.Float64, math.NaN(), -2, 0, math.Inf(1))
	for name, want := range map[string]string{"first": "low", "last": "nan"} {
		got, err := evaluate(t, name, names, by)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestAHugeValueDoesNotOutliveItsFrames(t *testing.T) {
	f := resolve(t, "sum", types.Float64)
	states := f.NewStates()
	values := vector.Of(types.Float64, 1e300, math.Inf(1), 1, 2, 3, 4)
	rows := &aggregate.Rows{Args: []*vector.Vector{values}, Len: values.Len, Ends: []uint32{6}}
	require.NoError(t, states.Scan(rows, aggregate.Frame{Preceding: 1}))
	require.Equal(t, []any{1e300, math.Inf(1), math.Inf(1), 3.0, 5.0, 7.0}, finish(t, f, states))
}

func TestStatesReportTheirMemory(t *testing.T) {
	const groups = 50_000
	for _, valueType := range []types.Type{types.Float64, types.Text} {
		for _, f := range aggregatetest.Functions(valueType) {
			states := f.NewStates()
			states.Grow(groups)
			require.GreaterOrEqual(t, states.Footprint(), int64(8*groups), f.Name)
			out := vector.New(f.Result)
			require.NoError(t, states.FinishRange(out, groups-2, groups))
			require.Equal(t, 2, out.Len)
			aggregatetest.Check(t, f, nil, exectest.Value(out, 1))
		}
	}
}
