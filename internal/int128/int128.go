// Package int128 is checked arithmetic on the 128-bit integers that hold wide decimals and sums.
// A function that can overflow also returns whether its result is right. Nothing allocates.
package int128

import (
	"cmp"
	"math"
	"math/bits"

	"freshet/internal/types"
)

// Int is the integer that this package works on.
type Int = types.Int128

// FromInt64 widens x.
func FromInt64(x int64) Int { return Int{Lo: uint64(x), Hi: x >> 63} }

// ToInt64 narrows a.
func ToInt64(a Int) (int64, bool) { return int64(a.Lo), a.Hi == int64(a.Lo)>>63 }

// Compare returns -1, 0 or 1 as a is below, equal to or above b.
func Compare(a, b Int) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// Sign returns -1, 0 or 1.
func Sign(a Int) int { return Compare(a, Int{}) }

// Add returns a + b, wrapped around if it overflows.
func Add(a, b Int) (Int, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return Int{Lo: lo, Hi: hi}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Sub returns a - b, wrapped around if it overflows.
func Sub(a, b Int) (Int, bool) {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi := a.Hi - b.Hi - int64(borrow)
	return Int{Lo: lo, Hi: hi}, (a.Hi^b.Hi)&(a.Hi^hi) >= 0
}

// Neg returns -a.
func Neg(a Int) (Int, bool) { return Sub(Int{}, a) }

// Abs returns a without its sign.
func Abs(a Int) (Int, bool) {
	if a.Hi < 0 {
		return Neg(a)
	}
	return a, true
}

// Mul64 returns a * b, which always fits.
func Mul64(a, b int64) Int {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return Int{Lo: lo, Hi: int64(hi) - a>>63&b - b>>63&a}
}

// Mul returns a * b.
func Mul(a, b Int) (Int, bool) {
	if a.Hi == int64(a.Lo)>>63 && b.Hi == int64(b.Lo)>>63 {
		return Mul64(int64(a.Lo), int64(b.Lo)), true
	}
	product, _ := magnitude(a).times(magnitude(b))
	return product.signed(a.Hi^b.Hi < 0)
}

// QuoRem divides toward zero, as Go does. It fails when b is 0.
func QuoRem(a, b Int) (quotient, remainder Int, ok bool) {
	if b == (Int{}) {
		return Int{}, Int{}, false
	}
	if x, y := int64(a.Lo), int64(b.Lo); a.Hi == x>>63 && b.Hi == 0 && y > 0 {
		return FromInt64(x / y), FromInt64(x % y), true
	}
	q, r := magnitude(a).divide(magnitude(b))
	remainder, _ = r.signed(a.Hi < 0)
	quotient, ok = q.signed(a.Hi^b.Hi < 0)
	return quotient, remainder, ok
}

// Div returns a / b, rounded half away from zero. It fails when b is 0.
func Div(a, b Int) (Int, bool) { return ScaledDiv(a, 0, b) }

// ScaledDiv returns a * 10^digits / b, rounded half away from zero. Only the result has to fit.
// It fails when b is 0.
func ScaledDiv(a Int, digits int, b Int) (Int, bool) {
	// An average is mostly a small sum over a count, which takes one multiplication and one division.
	if a.Hi == 0 && b.Hi == 0 && digits >= 0 && digits <= types.MaxShortDecimalDigits {
		if hi, lo := bits.Mul64(a.Lo, Pow10(digits).Lo); hi == 0 && b.Lo > 0 {
			q, r := lo/b.Lo, lo%b.Lo
			if r >= b.Lo-r {
				q++
			}
			return Int{Lo: q}, true
		}
	}
	dividend, ok := magnitude(a).scaled(digits)
	if !ok || b == (Int{}) {
		return Int{}, false
	}
	divisor := magnitude(b)
	q, r := dividend.divide(divisor)
	if q[2]|q[3] == 0 && !r.plus(r).less(divisor) {
		q = q.plus(wide{1})
	}
	return q.signed(a.Hi^b.Hi < 0)
}

// ToFloat returns the float nearest to a.
func ToFloat(a Int) float64 {
	if small, ok := ToInt64(a); ok {
		return float64(small)
	}
	m := magnitude(a)
	shift := bits.Len64(m[1])
	top := m[1]<<(64-shift) | m[0]>>shift
	if m[0]<<(64-shift) != 0 {
		top |= 1 // the dropped bits only matter to break a tie
	}
	return math.Copysign(math.Ldexp(float64(top), shift), float64(a.Hi))
}
