package encoding

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/types"
	"freshet/internal/vector"
)

const (
	blockRows  = 1024
	columnRows = 32 * blockRows
	// seriesRows is not a multiple of blockRows, so some blocks hold the border of two series.
	seriesRows = 2900
)

// column is data of a common shape, with the size that it must pack to.
type column struct {
	name         string
	values       *vector.Vector
	bitsPerValue float64
}

func generated[T types.Fixed](t types.Type, value func(i int) T) *vector.Vector {
	v := vector.New(t)
	for i := range columnRows {
		vector.Append(v, value(i))
	}
	return v
}

func generatedText(value func(i int) string) *vector.Vector {
	v := vector.New(types.Text)
	for i := range columnRows {
		v.AppendBytes([]byte(value(i)))
	}
	return v
}

func commonColumns() []column {
	random := rand.New(rand.NewPCG(1, 2))
	const start, second = 1_700_000_000_000_000, 1_000_000
	var level float64
	walk := func(i int) float64 {
		if i%seriesRows == 0 {
			level = 100 * random.Float64()
		}
		level = min(max(level+random.NormFloat64(), 0), 100)
		return level
	}
	cents := func(i int) float64 { return math.Floor(100*walk(i)) / 100 }
	sometimes := func(share float64) bool { return random.Float64() < share }
	var skipped, run int64
	ratios := []float64{math.Pi, math.E, 1.0 / 3, -2.0 / 7}
	sparse := generated(types.Float64, cents)
	for i := range sparse.NullFlags() {
		sparse.Nulls[i] = !sometimes(0.02)
	}
	return []column{
		{"whole walk", generated(types.Float64, func(i int) float64 { return math.Floor(walk(i)) }), 2.75},
		{"two-decimal walk", generated(types.Float64, cents), 9.3},
		{"two-decimal real", generated(types.Float32, func(i int) float32 { return float32(cents(i)) }), 9.3},
		{"walk with NaNs", generated(types.Float64, func(i int) float64 {
			if v := cents(i); !sometimes(0.005) {
				return v
			}
			return math.NaN()
		}), 10},
		{"sums of decimals", generated(types.Float64, func(i int) float64 { return cents(i) + 0.1 }), 11.5},
		{"reals widened", generated(types.Float64, func(i int) float64 { return float64(float32(cents(i))) }), 21.5},
		{"random doubles", generated(types.Float64, func(int) float64 { return random.NormFloat64() }), 58.5},
		{"few doubles", generated(types.Float64, func(int) float64 { return ratios[random.IntN(4)] }), 2.5},
		{"mostly NULL", sparse, 0.55},
		{"regular times", generated(types.Timestamp, func(i int) int64 { return start + int64(i%seriesRows)*10*second }), 0.2},
		{"times with gaps", generated(types.Timestamp, func(i int) int64 {
			if sometimes(0.01) {
				skipped++
			}
			return start + (int64(i)+skipped)*10*second
		}), 0.3},
		{"jittered times", generated(types.Timestamp, func(i int) int64 {
			return start + int64(i)*second + 1000*random.Int64N(16)
		}), 5.2},
		{"shuffled sequence", generated(types.Int64, func(i int) int64 { return int64(1000*(i%seriesRows) + random.IntN(1000)) }), 11.15},
		{"runs", generated(types.Int32, func(int) int32 {
			if sometimes(0.01) {
				run = random.Int64N(1 << 20)
			}
			return int32(run)
		}), 0.45},
		{"constant", generated(types.Int16, func(int) int16 { return 7 }), 0.04},
		{"flags", generated(types.Bool, func(int) bool { return sometimes(0.5) }), 1.04},
		{"small wide decimals", generated(types.Numeric, func(int) types.Int128 {
			v := (random.Int64N(1024) - 512) * 10_000_000
			return types.Int128{Lo: uint64(v), Hi: v >> 63}
		}), 10.2},
		{"labels", generatedText(func(int) string { return fmt.Sprint("eu-central-", random.IntN(8)) }), 3.6},
		{"addresses", generatedText(func(i int) string { return fmt.Sprintf("https://example.com/items/%d/reviews", 100_000+i) }), 45},
	}
}

func encodeBlocks(v *vector.Vector, appendBlock func([]byte, *vector.Vector) []byte) (blocks [][]byte, size int) {
	for lo := 0; lo < v.Len; lo += blockRows {
		block := appendBlock(nil, new(v.Slice(lo, lo+blockRows)))
		blocks, size = append(blocks, block), size+len(block)
	}
	return blocks, size
}

func TestSizes(t *testing.T) {
	var e Encoder
	for _, c := range commonColumns() {
		t.Run(c.name, func(t *testing.T) {
			_, size := encodeBlocks(c.values, e.Append)
			_, quickSize := encodeBlocks(c.values, e.AppendQuick)
			t.Logf("%.2f bits a value; %.2f when quick", 8*float64(size)/columnRows, 8*float64(quickSize)/columnRows)
			require.LessOrEqual(t, 8*float64(size)/columnRows, c.bitsPerValue)
			require.LessOrEqual(t, quickSize, len(c.values.Data)+columnRows/8, "a quick block is no larger than memory")
		})
	}
}

func TestWarmCodersDoNotAllocate(t *testing.T) {
	var e Encoder
	var d Decoder
	var block []byte
	for _, c := range commonColumns() {
		if c.values.MayHaveNulls() {
			continue // Under the race detector, a vector allocates each time it adds NULL flags.
		}
		v, out := c.values.Slice(0, blockRows), vector.New(c.values.Type)
		var err error
		require.Zero(t, testing.AllocsPerRun(3, func() {
			block = e.Append(e.AppendQuick(block[:0], &v)[:0], &v)
			out.Reset(v.Type)
			err = d.Decode(out, block, blockRows)
		}), c.name)
		require.NoError(t, err)
	}
}

func BenchmarkBlocks(b *testing.B) {
	var e Encoder
	var d Decoder
	var encoded []byte
	var view vector.Vector
	for _, c := range commonColumns() {
		blocks, _ := encodeBlocks(c.values, e.Append)
		out := vector.New(c.values.Type)
		measure := func(name string, each func(block int)) {
			b.Run(name+"/"+c.name, func(b *testing.B) {
				for b.Loop() {
					for i := range blocks {
						view = c.values.Slice(i*blockRows, (i+1)*blockRows)
						each(i)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/columnRows, "ns/value")
			})
		}
		measure("append", func(int) { encoded = e.Append(encoded[:0], &view) })
		measure("quick", func(int) { encoded = e.AppendQuick(encoded[:0], &view) })
		measure("decode", func(block int) {
			out.Reset(out.Type)
			if err := d.Decode(out, blocks[block], blockRows); err != nil {
				b.Fatal(err)
			}
		})
	}
}
