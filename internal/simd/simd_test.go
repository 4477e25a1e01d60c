package simd

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/int128"
	"freshet/internal/types"
)

// lengths lie on and around the edges of every vector and of a mask word.
var lengths = []int{0, 1, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 100, 127, 128, 129, 255, 1000, 1024}

// atEachLevel runs a test on the portable twins and on each vector form that this CPU has. Every
// level gets the same inputs and is held to the same model.
func atEachLevel(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	defer func(chosen level) { active = chosen }(active)
	for active = portable; active <= supportedLevel(); active++ {
		t.Run(active.String(), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// numbers returns small numbers, so that many are equal, or else any of the type's values, with
// its extremes.
func numbers[T types.Number](random *rand.Rand, n int) []T {
	isFloat := T(1)/2 != 0
	specials := []float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1e-42, math.NaN()}
	style := random.IntN(3)
	values := make([]T, n+1)[1:] // not aligned to a vector
	for i := range values {
		switch {
		case style == 0:
			values[i] = T(random.IntN(9) - 4)
		case isFloat && random.IntN(n) < 2:
			values[i] = T(specials[random.IntN(len(specials))])
		case isFloat:
			values[i] = T(math.Round(random.NormFloat64()*1e4) / 100)
		case random.IntN(8) == 0:
			values[i] = T(int64(1)<<[]int{15, 31, 63}[random.IntN(3)] - random.Int64N(2))
		default:
			values[i] = T(random.Uint64())
		}
	}
	return values
}

func maskOf(n int, isSet func(i int) bool) []uint64 {
	mask := make([]uint64, MaskWords(n))
	for i := range n {
		if isSet(i) {
			mask[i/64] |= 1 << (i % 64)
		}
	}
	return mask
}

func dirtyMask(n int) []uint64 { return slices.Repeat([]uint64{math.MaxUint64}, MaskWords(n)) }

func TestCompare(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		checkCompare[int16](t, random)
		checkCompare[int32](t, random)
		checkCompare[int64](t, random)
		checkCompare[float32](t, random)
		checkCompare[float64](t, random)
	})
}

func checkCompare[T types.Number](t *testing.T, random *rand.Rand) {
	for _, n := range slices.Repeat(lengths, 4) {
		values := numbers[T](random, n+1)
		values, c := values[:n], values[random.IntN(n+1)]
		for op := Equal; op <= GreaterEqual; op++ {
			want := maskOf(n, func(i int) bool {
				v := values[i]
				return [...]bool{v == c, v != c, v < c, v <= c, v > c, v >= c}[op]
			})
			have := dirtyMask(n)
			Compare(have, values, op, c)
			require.Equal(t, want, have, "%T, %d values, op %d", c, n, op)
		}
	}
}

func TestOutside(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for _, n := range lengths {
			for _, width := range []int{0, 1, 2, 31, 62, 63, 64} {
				values, base := numbers[int64](random, n), numbers[int64](random, 1)[0]
				have := dirtyMask(n)
				Outside(have, values, base, width)
				require.Equal(t, maskOf(n, func(i int) bool { return uint64(values[i]-base)>>width != 0 }), have)
			}
		}
	})
}

func TestEither(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for _, n := range lengths {
			text, have := make([]byte, n), dirtyMask(n)
			for i := range text {
				text[i] = byte(random.IntN(4) * 85)
			}
			Either(have, text, 0, 170)
			require.Equal(t, maskOf(n, func(i int) bool { return text[i] == 0 || text[i] == 170 }), have)
		}
	})
}

func TestSelect(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for _, n := range lengths {
			for _, density := range []float64{0, 0.02, 0.2, 0.9, 1} {
				want := []uint32{}
				mask := maskOf(n, func(i int) bool {
					set := random.Float64() < density
					if set {
						want = append(want, uint32(i))
					}
					return set
				})
				memory := make([]uint32, n+64)
				require.Equal(t, want, Select(memory, mask))
				require.Zero(t, slices.Max(memory[len(want):]), "wrote past the result")
			}
		}
	})
}

func TestMinMax(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		checkMinMax[int16](t, random)
		checkMinMax[int32](t, random)
		checkMinMax[int64](t, random)
		checkMinMax[float32](t, random)
		checkMinMax[float64](t, random)
	})
}

func checkMinMax[T types.Number](t *testing.T, random *rand.Rand) {
	for _, n := range slices.Repeat(lengths[1:], 10) {
		values := numbers[T](random, n)
		lo, hi := MinMax(values)
		ordered := slices.DeleteFunc(slices.Clone(values), types.IsNaN)
		require.Equal(t, len(ordered) < n, types.IsNaN(hi))
		require.Equal(t, len(ordered) == 0, types.IsNaN(lo))
		require.True(t, types.IsNaN(lo) || lo == slices.Min(ordered), "%T: least of %v is not %v", lo, values, lo)
		require.True(t, types.IsNaN(hi) || hi == slices.Max(ordered), "%T: greatest of %v is not %v", hi, values, hi)
	}
	for at := range 150 {
		values := make([]T, 150)
		values[at], values[149-at] = -1, 1
		require.Equal(t, []T{-1, 1}, []T{Min(values), Max(values)}, "extreme at %d", at)
	}
}

func TestSums(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		checkSumInt[int16](t, random)
		checkSumInt[int32](t, random)
		checkSumInt[int64](t, random)
		checkSumFloat[float32](t, random)
		checkSumFloat[float64](t, random)
	})
}

func checkSumInt[T types.Integer](t *testing.T, random *rand.Rand) {
	for _, n := range slices.Repeat(lengths, 4) {
		values, want := numbers[T](random, n), new(big.Int)
		for _, v := range values {
			want.Add(want, big.NewInt(int64(v)))
		}
		sum := SumInt(values)
		have := big.NewInt(sum.Hi)
		have.Add(have.Lsh(have, 64), new(big.Int).SetUint64(sum.Lo))
		require.Equal(t, want.String(), have.String(), "%d of %T", n, values)
	}
}

func checkSumFloat[T types.Float](t *testing.T, random *rand.Rand) {
	for _, n := range slices.Repeat(lengths, 4) {
		values, want := numbers[T](random, n), 0.0
		for _, v := range values {
			want += float64(v)
		}
		if have := SumFloat(values); have != want {
			require.InDelta(t, want, have, 1e-8, "%d of %T", n, values)
		}
	}
}

func TestPackAndUnpack(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for width := range 65 {
			for _, n := range lengths {
				values, base := numbers[int64](random, n), int64(random.Uint64())
				want, fields := make([]byte, 1+PackedSize(n, width)), make([]int64, n)
				for i, v := range values {
					fields[i] = base + int64(uint64(v-base)&lowBits(width))
					for b := range width {
						want[1+(i*width+b)/8] |= byte((v-base)>>b&1) << ((i*width + b) % 8)
					}
				}
				dirty := slices.Repeat([]byte{0xff}, len(want)+100)
				require.Equal(t, want, Pack(append(dirty[:0], 0), values, base, width), "%d of %d bits", n, width)

				for _, packed := range [][]byte{slices.Clip(want[1:]), dirty[1:]} {
					have := make([]int64, n)
					Unpack(have, packed, base, width)
					require.True(t, slices.Equal(fields, have), "%d of %d bits", n, width)
				}
			}
		}
	})
}

func TestPrefixSumUndoesDeltas(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for _, n := range lengths {
			values, have := numbers[int64](random, n+1), make([]int64, n)
			Deltas(have, values)
			for i := range have {
				require.Equal(t, values[i+1]-values[i], have[i])
			}
			PrefixSum(have, values[0])
			require.Equal(t, values[1:], have)
		}
	})
}

func TestMultiplyAddUndoesDivideExactly(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for _, n := range lengths[1:] {
			for _, divisor := range []uint64{2, 3, 10_000_000, 1 << 40, 1<<63 + 1} {
				base := int64(random.Uint64())
				quotients, values, have := make([]int64, n), make([]int64, n), make([]int64, n)
				for i := range values {
					quotients[i] = int64(random.Uint64N(math.MaxUint64/divisor + 1))
					values[i] = base + quotients[i]*int64(divisor)
				}
				require.Equal(t, n, DivideExactly(have, values, base, divisor))
				require.Equal(t, quotients, have)
				MultiplyAdd(have, int64(divisor), base)
				require.Equal(t, values, have)

				spoilt := random.IntN(n)
				values[spoilt] = base + 1
				require.Equal(t, spoilt, DivideExactly(have, values, base, divisor))
			}
		}
	})
}

func TestScale(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		checkScale[float32](t, random)
		checkScale[float64](t, random)
	})
}

func checkScale[T types.Float](t *testing.T, random *rand.Rand) {
	for _, n := range slices.Repeat(lengths, 2) {
		for _, factor := range []float64{1, 10, 100, 1e14, 1e22} {
			values := numbers[T](random, n)
			scaled, corrections, quotients := make([]int64, n), make([]int64, n), make([]T, n)
			exact := Scale(scaled, corrections, values, factor)
			require.Equal(t, !slices.ContainsFunc(corrections, func(c int64) bool { return c != 0 }), exact)
			Unscale(quotients, scaled, factor)
			for i, v := range values {
				integer, _ := scaleOne(v, factor)
				if integer != scaled[i] || floatBits(quotients[i])+corrections[i] != floatBits(v) {
					require.Failf(t, "not undone", "%T %v times %v: %d, %d", v, v, factor, scaled[i], corrections[i])
				}
			}
		}
	}
}

func TestKernelsNameTheirInstructions(t *testing.T) {
	atEachLevel(t, func(t *testing.T, _ *rand.Rand) {
		for _, name := range []string{"compare", "select", "unpack", "sum", "min", "max"} {
			require.Contains(t, Kernels(), Kernel{name, active.String()})
		}
	})
}

func TestDiffer(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for i, n := range slices.Repeat(lengths, 8) {
			a, b, below, above := numbers[int64](random, n), numbers[int64](random, n), i&1 != 0, i&2 != 0
			have := dirtyMask(n)
			Differ(have, a, b, below, above)
			require.Equal(t, maskOf(n, func(i int) bool { return below && a[i] < b[i] || above && a[i] > b[i] }), have)
		}
	})
}

func TestOrderFloats(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for _, n := range slices.Repeat(lengths, 4) {
			values, ordinals := numbers[float64](random, n), make([]int64, n)
			for i := range values {
				values[i] = math.Copysign(values[i], random.NormFloat64())
				ordinals[i] = int64(math.Float64bits(values[i]))
			}
			OrderFloats(ordinals, ordinals, math.MaxInt64, int64(math.Float64bits(math.Inf(1))))
			for i := range values {
				// Go puts NaN below every number, so the order of the negated values is SQL's reversed.
				other := random.IntN(n)
				require.True(t, cmp.Compare(ordinals[i], ordinals[other]) == cmp.Compare(-values[other], -values[i]), "%v, %v", values[i], values[other])
			}
		}
	})
}

func TestConversions(t *testing.T) {
	atEachLevel(t, func(t *testing.T, random *rand.Rand) {
		for _, n := range slices.Repeat(lengths, 8) {
			a, b := numbers[int64](random, n), numbers[int64](random, n)
			narrowed, widened, products := make([]int32, n), make([]int64, n), make([]types.Int128, n)
			Narrow(narrowed, a)
			Widen(widened, narrowed)
			for i, shift := 0, random.IntN(64); i < n; i++ {
				b[i] >>= shift
			}
			MultiplyWide(products, widened, b)
			for i := range n {
				require.True(t, widened[i] == int64(int32(a[i])) && products[i] == int128.Mul64(widened[i], b[i]), "%d of %d", i, n)
			}
		}
	})
}
