package exec_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec"
	"freshet/exec/exectest"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func seriesTable(b *testing.B, rows, series int) *exectest.Table {
	rng, table := exectest.Rand(b, 1), newTable()
	table.BatchRows = vector.BatchRows
	for i := range int64(rows) {
		table.Append(row{i * 10e6, strconv.Itoa(rng.IntN(series)), i, rng.Int64N(100), rng.Float64()})
	}
	return table
}

func replayedEnv(b *testing.B, table *exectest.Table) exec.Env {
	rng := exectest.Rand(b, 1)
	env, source := newEnv(b, rng, table), exectest.Replay(table.Source(rng))
	env.BatchRows, env.Source = 0, func(string, string) (scan.Source, error) { return source, nil }
	return env
}

func benchmarkRun(b *testing.B, table *exectest.Table, rel *pb.Rel) {
	env, plan := replayedEnv(b, table), planOf(rel)
	drop := func(*vector.Batch) error { return nil }
	require.NoError(b, exec.Run(b.Context(), plan, env, drop))
	b.ReportAllocs()
	for b.Loop() {
		if err := exec.Run(b.Context(), plan, env, drop); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkSmallQuery is the fixed cost of building and running a plan.
func BenchmarkSmallQuery(b *testing.B) {
	condition := call("and", call("equal", col(colTag), literal(types.Text, "0")), call("gte", col(colTime), literal(types.Timestamp, int64(0))))
	buckets := compute(read(condition, colTime, colLevel), 2, minuteOfTime(), col(1))
	benchmarkRun(b, seriesTable(b, 360, 1), orderBy(groupBy(buckets, []int{0}, measure("max", 1)), false, 0))
}

func BenchmarkWindow(b *testing.B) {
	table := seriesTable(b, 100_000, 10)
	byTime := func(c *windowCall) *pb.Rel {
		return groupBy(windowed(read(nil), []int{colTag}, sorts(false, colTime, colSeq), c), nil, measure("max", width))
	}
	for _, c := range []struct {
		name string
		rel  *pb.Rel
	}{
		{"moving average", byTime(preceding(99, pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS, over("avg", col(colLevel))))},
		{"moving maximum", byTime(preceding(99, pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS, over("max", col(colLevel))))},
		{"running sum", byTime(over("sum", col(colLevel)))},
		{"lag", byTime(over("lag", col(colLevel)))},
		{"top 3", where(numberedByTag(colLevel), call("lte", col(1), bigint(3)))},
		{"newest 3", where(numberedByTag(colTime), call("lte", col(1), bigint(3)))},
		{"sorted rank", groupBy(windowed(read(nil), []int{colCount}, sorts(false, colLevel), over("rank")), nil, measure("max", width))},
	} {
		b.Run(c.name, func(b *testing.B) { benchmarkRun(b, table, c.rel) })
	}
}
