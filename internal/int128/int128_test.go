package int128

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func toBig(a Int) *big.Int {
	n := big.NewInt(a.Hi)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(a.Lo))
}

func bigPow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func scaled(n *big.Int, digits int) *big.Int { return new(big.Int).Mul(n, bigPow10(digits)) }

func roundedQuotient(a, b *big.Int) *big.Int {
	rounded, _ := new(big.Int).SetString(new(big.Rat).SetFrac(a, b).FloatString(0), 10)
	return rounded
}

// random favors the words at which carries and guessed digits go wrong.
func random(rng *rand.Rand) Int {
	word := func() uint64 {
		return [...]uint64{0, 1, 1 << 63, 1<<63 - 1, 1<<64 - 1, rng.Uint64(), rng.Uint64() >> rng.IntN(64), -(rng.Uint64() >> rng.IntN(64))}[rng.IntN(8)]
	}
	switch rng.IntN(8) {
	case 0:
		near, _ := Add(Pow10(rng.IntN(39)), FromInt64(rng.Int64N(3)-1))
		return near
	case 1, 2:
		return FromInt64(int64(word()))
	}
	return Int{Lo: word(), Hi: int64(word())}
}

func TestAgainstBigIntegers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	least, most := toBig(Int{Hi: -1 << 63}), toBig(Int{Lo: 1<<64 - 1, Hi: 1<<63 - 1})
	for range 20_000 {
		a, b, digits, other := random(rng), random(rng), rng.IntN(39), rng.IntN(39)
		x, y := toBig(a), toBig(b)
		expect := func(name string, want *big.Int) func(Int, bool) {
			return func(got Int, ok bool) {
				if fits := want.Cmp(least) >= 0 && want.Cmp(most) <= 0; fits != ok || ok && want.Cmp(toBig(got)) != 0 {
					t.Fatalf("%s of %v, %v with %d and %d digits gives %v, %v instead of %v", name, x, y, digits, other, toBig(got), ok, want)
				}
			}
		}
		expect("Add", new(big.Int).Add(x, y))(Add(a, b))
		expect("Sub", new(big.Int).Sub(x, y))(Sub(a, b))
		expect("Mul", new(big.Int).Mul(x, y))(Mul(a, b))
		expect("Abs", new(big.Int).Abs(x))(Abs(a))
		expect("Rescale", roundedQuotient(scaled(x, other), bigPow10(digits)))(Rescale(a, digits, other))
		require.Equal(t, x.Cmp(y), Compare(a, b))
		require.Equal(t, x.CmpAbs(bigPow10(digits)) < 0, Fits(a, digits))

		decimal := new(big.Rat).SetFrac(x, bigPow10(digits))
		require.Equal(t, decimal.FloatString(digits), string(AppendDecimal(nil, a, digits)))
		nearest, _ := decimal.Float64()
		require.Equal(t, nearest, DecimalToFloat(a, digits))
		nearest, _ = x.Float64()
		require.Equal(t, nearest, ToFloat(a))

		quotient, remainder, ok := QuoRem(a, b)
		if y.Sign() == 0 {
			require.False(t, ok)
			continue
		}
		expect("Quo", new(big.Int).Quo(x, y))(quotient, ok)
		expect("Rem", new(big.Int).Rem(x, y))(remainder, true)
		expect("ScaledDiv", roundedQuotient(scaled(x, digits+other), y))(ScaledDiv(a, digits+other, b))
		expect("ScaledRem", new(big.Int).Rem(scaled(x, digits), y))(ScaledRem(a, digits, b, 0), true)
		if Fits(a, 38) {
			expect("ScaledRem", new(big.Int).Rem(x, scaled(y, digits)))(ScaledRem(a, 0, b, digits), true)
		}
	}
}
