package group_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The columns of chunks.
const (
	chunkTime = iota
	chunkHost
	chunkValue
	chunkSeq
	chunkBucket
	chunkID
)

// chunks is a stored operator over ready batches, a morsel each, so that only grouping is timed.
type chunks struct {
	stored  op.Stored
	tags    *vector.Vector
	batches []*op.Batch
}

// newChunks has rows 10 seconds apart for each host, in runs of the given length.
func newChunks(b *testing.B, rows, hosts, run int, width int64, seriesColumns int) *chunks {
	rng, c := exectest.Rand(b, 1), &chunks{tags: vector.New(types.Text)}
	c.stored = op.Stored{SeriesColumns: seriesColumns, Columns: []op.Origin{
		{Role: op.Time}, {Role: op.Series}, {Role: op.Value}, {Role: op.Seq}, {Role: op.Bucket, Width: width}, {Role: op.Value},
	}}
	for host := range hosts {
		c.tags.AppendBytes([]byte("host_" + strconv.Itoa(host)))
	}
	var batch *op.Batch
	for row := range rows {
		if row%vector.BatchRows == 0 {
			batch = op.Selected(exectest.Batch(c.Types(), nil), nil)
			batch.Cols[chunkHost].Dict, c.batches = c.tags, append(c.batches, batch)
		}
		host, time := uint32(row/run%hosts), int64(row/run/hosts*run+row%run)*10e6
		if batch.Len++; row%run == 0 || batch.Len == 1 {
			batch.Runs = append(batch.Runs, scan.Run{Series: host})
		}
		batch.Runs[len(batch.Runs)-1].End = uint32(batch.Len)
		batch.Cols[chunkHost].Codes, batch.Cols[chunkHost].Len = append(batch.Cols[chunkHost].Codes, host), batch.Len
		vector.Append(batch.Cols[chunkTime], time)
		vector.Append(batch.Cols[chunkValue], rng.Float64())
		vector.Append(batch.Cols[chunkSeq], int64(row))
		vector.Append(batch.Cols[chunkBucket], time-time%width)
		vector.Append(batch.Cols[chunkID], rng.Int64N(int64(hosts))*7919)
	}
	return c
}

func (c *chunks) Types() []types.Type {
	return []types.Type{types.Timestamp, types.Text, types.Float64, types.Int64, types.Timestamp, types.Int64}
}
func (c *chunks) Stored() *op.Stored                           { return &c.stored }
func (c *chunks) Open(*op.Context, op.Need) (op.Stream, error) { return c, nil }
func (c *chunks) Morsels() int                                 { return len(c.batches) }
func (c *chunks) NewCursor() op.Cursor                         { return &chunkCursor{chunks: c} }
func (c *chunks) Close()                                       {}

func (c *chunks) Tags(column int) *vector.Vector {
	if column == chunkHost {
		return c.tags
	}
	return nil
}

type chunkCursor struct {
	*chunks
	next *op.Batch
}

func (c *chunkCursor) Open(morsel int) { c.next = c.batches[morsel] }

func (c *chunkCursor) Next() (b *op.Batch, _ error) {
	b, c.next = c.next, nil
	return b, nil
}

func BenchmarkGroup(b *testing.B) {
	const million, minute, hour = 1 << 20, 60e6, 3600e6
	of := func(name string, args ...int) group.Measure { return measure(b, new(chunks).Types(), name, args...) }
	mean, most := []group.Measure{of("avg", chunkValue)}, []group.Measure{of("max", chunkValue)}
	bars := []group.Measure{
		of("first", chunkValue, chunkTime, chunkSeq), of("max", chunkValue), of("min", chunkValue), of("last", chunkValue, chunkTime, chunkSeq),
	}
	distinct := of("count", chunkID)
	distinct.Distinct = true
	for _, c := range []struct {
		name                            string
		rows, hosts, run, seriesColumns int
		width                           int64
		keys                            []int
		measures                        []group.Measure
	}{
		{"one host by minute", 360, 1, 360, 1, minute, []int{chunkBucket}, most},
		{"all hosts by minute", million, 1000, 64, 1, minute, []int{chunkBucket}, most},
		{"host and hour", million, 1000, 64, 10, hour, []int{chunkBucket, chunkHost}, mean},
		{"bars", million, 1000, 64, 1, 10 * minute, []int{chunkHost, chunkBucket}, bars},
		{"bars of two rows", 60_000, 1000, 60, 1, 20e6, []int{chunkHost, chunkBucket}, bars},
		{"short series", million, 200_000, 1, 1, hour, []int{chunkHost, chunkBucket}, mean},
		{"many integers", million, 200_000, 64, 1, hour, []int{chunkID}, mean},
		{"distinct", million, 1000, 64, 1, hour, []int{chunkBucket}, []group.Measure{distinct}},
	} {
		b.Run(c.name, func(b *testing.B) {
			o := group.New(newChunks(b, c.rows, c.hosts, c.run, c.width, c.seriesColumns), c.keys, c.measures)
			ctx := op.NewContext(b.Context(), memory.NewBudget(1<<30).NewAccount())
			b.ReportAllocs()
			for b.Loop() {
				stream, err := o.Open(ctx, op.NeedAll(o))
				require.NoError(b, err)
				require.NoError(b, op.Drain(ctx, stream, func(int, int, *op.Batch) error { return nil }))
				stream.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*c.rows), "ns/row")
		})
	}
}
