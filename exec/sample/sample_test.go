package sample

import (
	"testing"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/exectest"
	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestCensusSeesThroughClustering(t *testing.T) {
	const rows, stretchRows = 1 << 22, countedRows / stretches
	rng := exectest.Rand(t, 1)
	for distinct, value := range map[float64]func(row int64) int64{
		rows:     func(row int64) int64 { return row },
		rows / 4: func(row int64) int64 { return row / 4 },
		200_000:  func(int64) int64 { return rng.Int64N(200_000) },
		25:       func(int64) int64 { return rng.Int64N(25) },
	} {
		c := newCensus(types.Int64)
		for stretch := range int64(stretches) {
			values := make([]int64, stretchRows)
			for i := range values {
				values[i] = value(stretch*rows/stretches + int64(i))
			}
			c.add(vector.Of(types.Int64, values...))
		}
		require.InEpsilon(t, distinct, c.estimate(float64(countedRows)/rows), 0.2)
	}
}

func TestSampleOfASmallTable(t *testing.T) {
	table := exectest.NewTable("t", []types.Field{{Name: "ts", Type: types.Timestamp}, {Name: "flag", Type: types.Bool}}, 0)
	share := func(condition *pb.Expression) (float64, bool) {
		s, err := Take(t.Context(), table.Source(exectest.Rand(t, 1)))
		require.NoError(t, err)
		return s.Share(condition, nil, nil)
	}
	_, ok := share(plan.Field(1))
	require.False(t, ok, "no rows")
	for i := range int64(40) {
		table.Append(exectest.Row{i, i%4 == 0})
	}
	got, ok := share(plan.Field(1))
	require.True(t, ok)
	require.InDelta(t, 0.25, got, 1e-9)
	_, ok = share(plan.Field(9))
	require.False(t, ok, "no such column")
}
