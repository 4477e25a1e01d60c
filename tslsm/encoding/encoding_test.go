package encoding

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/types"
	"freshet/internal/vector"
)

var allTypes = []types.Type{
	types.Bool, types.Int16, types.Int32, types.Int64, types.Float32, types.Float64, types.Decimal(10, 2),
	types.Numeric, types.Text, types.Bytes, types.Date, types.TimestampTZNano, types.Interval,
}

func rounds(quick int) int {
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		return 100 * quick
	}
	return quick
}

// shapedIntegers draws from the shapes that lead to each form, with outliers and extremes mixed in.
func shapedIntegers(random *rand.Rand, n int) []int64 {
	within := func(width int) int64 { return int64(random.Uint64()) >> (64 - width) }
	pool := make([]int64, 1+random.IntN(40))
	for i := range pool {
		pool[i] = within(1 + random.IntN(64))
	}
	extremes := []int64{math.MinInt64, math.MaxInt64, 0, -1, pool[0]}
	shape, width, level := random.IntN(6), 1+random.IntN(1+random.IntN(64)), pool[0]
	step := []int64{1, 1, 2, 1000, 1 << 33}[random.IntN(5)]
	outliers := []float64{0, 0, 0.003, 0.05, 0.4}[random.IntN(5)]
	values := make([]int64, n)
	for i := range values {
		switch shape {
		case 0:
			level = pool[0] + step*within(width)
		case 1:
			level += step * within(width)
		case 2:
			level += step
		case 3:
			level = pool[random.IntN(len(pool))]
		case 4:
			if random.IntN(50) == 0 {
				level = within(width)
			}
		}
		values[i] = level
		if random.Float64() < outliers {
			values[i] = []int64{extremes[random.IntN(len(extremes))], level + step*within(min(width+3, 64))}[random.IntN(2)]
		}
	}
	return values
}

func shapedFloats(random *rand.Rand, n int) []float64 {
	specials := []float64{
		math.NaN(), math.Float64frombits(0xfff8_0000_0000_0123), math.Inf(1), math.Inf(-1), math.Copysign(0, -1),
		math.MaxFloat64, math.SmallestNonzeroFloat64, 1 << 53, math.Pi,
	}
	shape, power, odd := random.IntN(5), math.Pow10(random.IntN(1+random.IntN(25))), random.IntN(3) == 0
	values := make([]float64, n)
	for i, v := range shapedIntegers(random, n) {
		values[i] = [...]float64{
			float64(v) / power, float64(int16(v)) / power, float64(int32(v))/power + 0.1,
			float64(float32(float64(int16(v)) / power)), math.Float64frombits(uint64(v)),
		}[shape]
		if odd && random.IntN(30) == 0 {
			values[i] = specials[random.IntN(len(specials))]
		}
	}
	return values
}

func randomFlat(random *rand.Rand, t types.Type, n int) *vector.Vector {
	v := vector.New(t)
	integers, others, floats := shapedIntegers(random, n), shapedIntegers(random, n), shapedFloats(random, n)
	variant := random.IntN(3)
	for i, x := range integers {
		switch t.Physical() {
		case types.PhysBool:
			vector.Append(v, x&1 != 0)
		case types.PhysInt16:
			vector.Append(v, int16(x))
		case types.PhysInt32:
			vector.Append(v, int32(x))
		case types.PhysInt64:
			vector.Append(v, x)
		case types.PhysFloat32:
			vector.Append(v, float32(floats[i]))
		case types.PhysFloat64:
			vector.Append(v, floats[i])
		case types.PhysInt128:
			vector.Append(v, types.Int128{Lo: uint64(x), Hi: [...]int64{x >> 63, others[i], 0}[variant]})
		case types.PhysInterval:
			vector.Append(v, types.IntervalValue{Months: int32(others[i]), Days: int32(others[i] >> 20), Micros: x})
		default:
			v.AppendBytes([...][]byte{
				fmt.Appendf(nil, "https://example.com/é/%d", x), bytes.Repeat([]byte{byte(x >> 8)}, int(x&7)*int(x&24)),
				vector.Cast[byte](integers[i : i+1]),
			}[variant])
		}
	}
	if share := []float64{-1, -1, -1, 0, 0.02, 0.5, 0.98, 1}[random.IntN(8)]; share >= 0 {
		for i := range v.NullFlags() {
			v.Nulls[i] = random.Float64() < share
		}
	}
	return v
}

// randomVector returns a vector of any form, size and shape.
func randomVector(random *rand.Rand, t types.Type, maxRows int) *vector.Vector {
	n := random.IntN(1 + []int{3, 70, maxRows, maxRows}[random.IntN(4)])
	switch random.IntN(6) {
	case 0:
		return new(randomFlat(random, t, 1).Repeat(0, n))
	case 1:
		v := &vector.Vector{Type: t, Len: n, Dict: randomFlat(random, t, 1+random.IntN(1+random.IntN(maxRows)))}
		for _, code := range shapedIntegers(random, n) {
			v.Codes = append(v.Codes, uint32(uint64(code)%uint64(v.Dict.Len)))
		}
		return v
	}
	return new(randomFlat(random, t, n+3).Slice(2, n+2))
}

// rowsOf gives each row's bytes, so that NaNs and zeros compare by their bits.
func rowsOf(v *vector.Vector) []string {
	rows := make([]string, v.Len)
	for row := range rows {
		stored, i := v.Locate(row)
		switch width := v.Type.Width(); {
		case v.IsNull(row):
			rows[row] = "NULL"
		case width == 0:
			rows[row] = "=" + string(stored.Bytes(i))
		default:
			rows[row] = "=" + string(stored.Data[i*width:(i+1)*width])
		}
	}
	return rows
}

func TestRoundTrip(t *testing.T) {
	var e Encoder
	var d Decoder
	for seed := range rounds(2600) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		typ := allTypes[seed%len(allTypes)]
		v, have := randomVector(random, typ, 1100), randomFlat(random, typ, random.IntN(3))
		want := slices.Concat(rowsOf(have), rowsOf(v), rowsOf(v))
		for _, appendBlock := range []func([]byte, *vector.Vector) []byte{e.Append, e.AppendQuick} {
			block, ok := bytes.CutPrefix(appendBlock([]byte("before"), v), []byte("before"))
			require.True(t, ok, "seed %d", seed)
			require.NoError(t, d.Decode(have, slices.Clip(block), v.Len), "seed %d", seed)
		}
		if !slices.Equal(want, rowsOf(have)) {
			require.Equal(t, want, rowsOf(have), "seed %d, %v", seed, typ)
		}
	}
}

func TestLargeBlock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, typ := range []types.Type{types.Int64, types.Float64, types.Text} {
		v, have := randomFlat(random, typ, 100_000), vector.New(typ)
		require.NoError(t, new(Decoder).Decode(have, new(Encoder).Append(nil, v), v.Len))
		require.True(t, slices.Equal(rowsOf(v), rowsOf(have)), "%v", typ)
	}
}

func TestBadBytesAreRefusedOrDecodeToWellFormedRows(t *testing.T) {
	var e Encoder
	var d Decoder
	for seed := range rounds(520) {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		typ := allTypes[seed%len(allTypes)]
		v, kept := randomVector(random, typ, 200), randomFlat(random, typ, 2)
		block, before := e.Append(nil, v), rowsOf(kept)

		require.ErrorIs(t, d.Decode(kept, block[:random.IntN(len(block))], v.Len), ErrMalformed, "seed %d", seed)
		require.ErrorIs(t, d.Decode(kept, append(block, 0), v.Len), ErrMalformed, "seed %d", seed)
		require.Equal(t, before, rowsOf(kept), "seed %d", seed)

		for range 40 {
			spoilt, have := slices.Clone(block), vector.New(typ)
			spoilt[random.IntN(1+random.IntN(len(spoilt)))] ^= byte(1 << random.IntN(8))
			if err := d.Decode(have, spoilt, v.Len); err != nil {
				require.ErrorIs(t, err, ErrMalformed)
				require.Zero(t, have.Len)
			} else {
				require.Len(t, rowsOf(have), v.Len, "seed %d", seed)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, typ := range slices.Repeat(allTypes, 4) {
		v := randomVector(random, typ, 200)
		f.Add(new(Encoder).Append(nil, v), uint8(i), uint8(v.Len))
	}
	f.Fuzz(func(t *testing.T, block []byte, typ, rows uint8) {
		have := vector.New(allTypes[int(typ)%len(allTypes)])
		if new(Decoder).Decode(have, block, int(rows)) == nil {
			require.Len(t, rowsOf(have), int(rows))
		}
	})
}

// These are the examples in docs/formats/blocks.md. They pin the format, not the encoder's choices.
func TestDocumentedBlocks(t *testing.T) {
	withNull := vector.Of[int32](types.Int32, 7, 0, 9)
	withNull.NullFlags()[1] = true
	for _, example := range []struct {
		block []byte
		want  *vector.Vector
	}{
		{[]byte{0x00, 0x00, 0x00, 0x0a}, vector.Of[int64](types.Int64, 5, 5, 5, 5)},
		{[]byte{0x00, 0x03, 0x14, 0x0a, 0x00, 0x00, 0x02}, vector.Of[int64](types.Int64, 10, 20, 30, 40)},
		{[]byte{0x00, 0x00, 0x82, 0x00, 0xc9, 0x01, 0x00, 0x04, 0x00, 0x30}, vector.Of[int64](types.Int64, 1, 2, 100, 3)},
		{[]byte{0x00, 0x01, 0x00, 0x04, 0x1e, 0xa0}, vector.Of(types.Float64, 1.5, 2.5)},
		{[]byte{0x01, 0x00, 0x01, 0x00, 0x02, 0x00, 0x02, 0x0e, 0x08}, withNull},
		{
			[]byte{0x00, 0x02, 0x02, 0x00, 0x00, 0x00, 0x04, 'e', 'u', 'u', 's', 0x00, 0x01, 0x00, 0x04},
			vector.OfStrings(types.Text, "eu", "eu", "us", "eu"),
		},
	} {
		have := vector.New(example.want.Type)
		require.NoError(t, new(Decoder).Decode(have, example.block, example.want.Len))
		require.Equal(t, rowsOf(example.want), rowsOf(have))
	}
}
