package group_test

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/aggregate/aggregatetest"
	"freshet/exec/exectest"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The columns of readings: those of the table, then those that it computes.
const (
	ts = iota
	host
	rack
	val
	wanted
	seq
	bucket
	fraction
	period
)

// readings is a stored table under a projection, and perhaps a filter on wanted.
type readings struct {
	op.Operator
	table        *exectest.Table
	width, start int64
	filtered     bool
}

func newReadings(rng *rand.Rand, valueType types.Type, n int) *readings {
	return newReadingsBy(rng, valueType, n, host, rack)
}

func newReadingsBy(rng *rand.Rand, valueType types.Type, n int, series ...int) *readings {
	fields := []types.Field{{Type: types.Timestamp}, {Type: types.Text}, {Type: types.Int32}, {Type: valueType}, {Type: types.Bool}}
	table := exectest.NewTable("readings", fields, ts, series...)
	table.Summarizer, table.Def.Columns[val].Sketches = aggregate.Summarizer, rng.IntN(4) > 0
	value, timeless, hosts := aggregatetest.Values(rng, valueType), rng.IntN(3) == 0, 1+rng.IntN(3)
	for range n {
		row := exectest.Row{rng.Int64N(200) - 100, []any{"a", nil, "b"}[rng.IntN(hosts)], rng.Int64N(2), value(), rng.IntN(4) > 0}
		if timeless && rng.IntN(20) == 0 {
			row[ts] = nil
		}
		table.Append(row)
	}
	return &readings{Operator: exectest.Read(table.Source(rng)), table: table, width: []int64{3, 20, 70}[rng.IntN(3)], start: rng.Int64N(100) - 50}
}

func (r *readings) bucketOf(time any) any {
	if time == nil {
		return nil
	}
	return time.(int64) - ((time.(int64)-r.start)%r.width+r.width)%r.width
}

// periodOf changes at some of the borders of every other bucket.
func (r *readings) periodOf(time any) any {
	if time == nil {
		return nil
	}
	return (r.bucketOf(time).(int64) - r.start) / r.width >> 1 / 2
}

func (r *readings) rows() (rows []exectest.Row) {
	for _, row := range r.table.Rows() {
		if !r.filtered || row[wanted] == true {
			rows = append(rows, append(slices.Clone(row), r.bucketOf(row[ts]), 0.75, r.periodOf(row[ts])))
		}
	}
	return rows
}

func (r *readings) Types() []types.Type {
	return append(slices.Clone(r.Operator.Types()), types.Timestamp, types.Float64, types.Int64)
}

func (r *readings) Stored() *op.Stored {
	stored := *r.Operator.Stored()
	stored.Exact = !r.filtered
	stored.Columns = append(slices.Clone(stored.Columns),
		op.Origin{Role: op.Bucket, ID: r.table.Def.TimeColumn, Width: r.width, Start: r.start},
		op.Origin{Constant: vector.Of(types.Float64, 0.75)},
		op.Origin{Role: op.Period, ID: r.table.Def.TimeColumn, Width: 2 * r.width, Start: r.start})
	return &stored
}

func (r *readings) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	below := need
	below.Columns = slices.Clone(need.Columns[:bucket])
	below.Columns[ts] = need.Columns[ts] || need.Columns[bucket] || need.Columns[period]
	below.Columns[wanted] = need.Columns[wanted] || r.filtered
	if need.Columns[fraction] {
		below.Summaries = nil
	}
	stream, err := r.Operator.Open(ctx, below)
	if err != nil {
		return nil, err
	}
	return readingsStream{op.Transform(stream, func() op.Step {
		return func(b *op.Batch) (*op.Batch, error) { return r.extend(*b, need.Columns), nil }
	})}, nil
}

func (r *readings) extend(b op.Batch, needed []bool) *op.Batch {
	b.Cols = append(slices.Clone(b.Cols), nil, nil, nil)
	if b.Nodes != nil {
		b.Nodes = append(slices.Clone(b.Nodes), nil, nil, nil)
	}
	if needed[fraction] {
		b.Cols[fraction] = new(vector.Of(types.Float64, 0.75).Repeat(0, b.Len))
	}
	var starts, periods []any
	for row := range b.Len {
		if r.filtered && exectest.Value(b.Cols[wanted], row) == true {
			b.Sel = append(b.Sel, uint32(row))
		}
		if needed[bucket] {
			starts = append(starts, r.bucketOf(exectest.Value(b.Cols[ts], row)))
		}
		if needed[period] {
			periods = append(periods, r.periodOf(exectest.Value(b.Cols[ts], row)))
		}
	}
	b.Cols[period] = exectest.Vector(types.Int64, periods...)
	if b.Cols[bucket] = exectest.Vector(types.Timestamp, starts...); r.filtered && b.Sel == nil {
		return nil
	}
	return &b
}

type readingsStream struct{ op.StoredStream }

func (s readingsStream) Tags(column int) *vector.Vector {
	if column >= bucket {
		return nil
	}
	return s.StoredStream.Tags(column)
}

func TestStoredGroupsAgreeWithTheModel(t *testing.T) {
	keyLists := [][]int{
		nil, {host}, {rack, host}, {host, host}, {bucket}, {bucket, host}, {host, bucket, rack}, {bucket, bucket}, {wanted, rack, bucket}, {ts},
		{period}, {host, period}, {period, bucket},
	}
	forSeeds(t, 600, func(t *testing.T, rng *rand.Rand) {
		r := newReadings(rng, aggregatetest.Types[rng.IntN(len(aggregatetest.Types))], []int{0, 8, 200, 200}[rng.IntN(4)])
		r.filtered = rng.IntN(4) == 0
		var measures []group.Measure
		for range rng.IntN(3) {
			m := randomMeasure(rng, r.Types(), []int{val, val, val, ts, host, rack, seq}[rng.IntN(7)], ts, seq, fraction)
			if m.Function.Pick >= aggregate.First || dependsOnOrder(m.Function) || rng.IntN(5) == 0 {
				m = measure(t, r.Types(), []string{"first", "last"}[rng.IntN(2)], []int{val, val, host, seq}[rng.IntN(4)], ts, seq)
			}
			if m.Distinct = len(m.Args) > 0 && rng.IntN(6) == 0; rng.IntN(10) == 0 {
				m.Filter = wanted
			}
			measures = append(measures, m)
		}
		keys := keyLists[rng.IntN(len(keyLists))]
		checkResult(t, r.rows(), keys, measures, exectest.Run(t, anyContext(t, rng), group.New(r, keys, measures)))
	})
}

func TestTheCheapestReadIsAskedFor(t *testing.T) {
	rng := exectest.Rand(t, 1)
	r := newReadings(rng, types.Float64, 300)
	r.table.Def.Columns[val].Sketches = true
	of := func(name string, args ...int) group.Measure { return measure(t, r.Types(), name, args...) }
	distinctly := func(m group.Measure) group.Measure {
		m.Distinct = true
		return m
	}
	type read struct {
		edge      scan.Edge
		summaries *scan.SummaryRequest
	}
	whole, buckets := read{summaries: &scan.SummaryRequest{}}, read{summaries: &scan.SummaryRequest{Width: r.width, Origin: r.start}}
	totals, bucketTotals := read{summaries: &scan.SummaryRequest{Totals: true}}, read{summaries: &scan.SummaryRequest{Width: r.width, Origin: r.start, Totals: true}}
	for name, c := range map[string]struct {
		keys     []int
		measures []group.Measure
		want     []read
	}{
		"newest per host": {[]int{host}, []group.Measure{of("last", val, ts, seq), of("max", ts)}, []read{{edge: scan.LastRow}}},
		"time span":       {nil, []group.Measure{of("min", ts), of("max", ts)}, []read{{edge: scan.FirstRow}, {edge: scan.LastRow}}},
		"hosts":           {nil, []group.Measure{distinctly(of("count", host))}, []read{{edge: scan.FirstRow}}},
		"totals":          {nil, []group.Measure{of("count"), of("stddev", val)}, []read{totals}},
		"sum and newest":  {nil, []group.Measure{of("sum", val), of("last", val, ts, seq)}, []read{whole}},
		"sum and hosts":   {nil, []group.Measure{of("sum", val), distinctly(of("count", host))}, []read{whole}},
		"bars":            {[]int{host, bucket}, []group.Measure{of("first", val, ts, seq), of("max", val), of("sum", val)}, []read{buckets}},
		"sketches":        {[]int{rack}, []group.Measure{of("approx_quantile", val, fraction), of("approx_count_distinct", val)}, []read{whole}},
		"two grains":      {[]int{period, bucket}, []group.Measure{of("avg", val)}, []read{bucketTotals}},
		"by value":        {[]int{wanted}, []group.Measure{of("count")}, []read{{}}},
		"distinct values": {nil, []group.Measure{distinctly(of("sum", val))}, []read{{}}},
	} {
		checkResult(t, r.rows(), c.keys, c.measures, exectest.Run(t, exectest.Context(t, rng), group.New(r, c.keys, c.measures)))
		requests, _ := r.table.TakeWork()
		var got []read
		for _, request := range requests {
			got = append(got, read{request.Edge, request.Summaries})
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestSmallGroupsOfSeriesAndBucketAreReadInStoredOrder(t *testing.T) {
	var ordered atomic.Int64
	t.Cleanup(func() { require.Greater(t, ordered.Load(), int64(20)) })
	forSeeds(t, 100, func(t *testing.T, rng *rand.Rand) {
		r := newReadings(rng, aggregatetest.Types[rng.IntN(len(aggregatetest.Types))], 200)
		r.width, r.filtered = 12, rng.IntN(3) == 0
		measures := []group.Measure{measure(t, r.Types(), "last", val, ts, seq), measure(t, r.Types(), "count")}
		if m := randomMeasure(rng, r.Types(), val, ts, seq, fraction); m.Function.Pick < aggregate.First && !dependsOnOrder(m.Function) {
			measures = append(measures, m)
		}
		ctx, keys := anyContext(t, rng), []int{host, bucket, rack}
		ctx.BatchRows = 2
		checkResult(t, r.rows(), keys, measures, exectest.Run(t, ctx, group.New(r, keys, measures)))
		if requests, _ := r.table.TakeWork(); requests[len(requests)-1].Order == scan.SeriesOrder {
			ordered.Add(1)
		}
	})
}

func TestGroupsOfBucketAndOtherKeysAreReadByEras(t *testing.T) {
	var byEras atomic.Int64
	t.Cleanup(func() { require.Greater(t, byEras.Load(), int64(5)) })
	forSeeds(t, 100, func(t *testing.T, rng *rand.Rand) {
		r := newReadingsBy(rng, aggregatetest.Types[rng.IntN(len(aggregatetest.Types))], 200)
		r.filtered = rng.IntN(3) == 0
		measures := []group.Measure{measure(t, r.Types(), "last", val, ts, seq), measure(t, r.Types(), "count")}
		if m := randomMeasure(rng, r.Types(), val, ts, seq, fraction); m.Function.Pick < aggregate.First && !dependsOnOrder(m.Function) {
			measures = append(measures, m)
		}
		keys := [][]int{{host, bucket}, {bucket, rack, period}}[rng.IntN(2)]
		checkResult(t, r.rows(), keys, measures, exectest.Run(t, anyContext(t, rng), group.New(r, keys, measures)))
		if requests, _ := r.table.TakeWork(); requests[len(requests)-1].Order == scan.SeriesOrder {
			byEras.Add(1)
		}
	})
}

func TestErasKeepNoTableOnceRead(t *testing.T) {
	var checked atomic.Int64
	t.Cleanup(func() { require.Greater(t, checked.Load(), int64(5)) })
	forSeeds(t, 200, func(t *testing.T, rng *rand.Rand) {
		// Of so few rows, the filter leaves some eras none.
		r := newReadingsBy(rng, types.Int64, 12)
		r.filtered = true
		ctx, grouped := exectest.Context(t, rng), group.New(r, []int{host, bucket}, nil)
		result, err := grouped.Open(ctx, op.NeedAll(grouped))
		require.NoError(t, err)
		defer result.Close()
		require.NoError(t, op.Drain(ctx, result, func(int, int, *op.Batch) error { return nil }))
		if tables, byEras := group.TablesOfEras(result); byEras {
			checked.Add(1)
			require.Zero(t, tables)
		}
	})
}
