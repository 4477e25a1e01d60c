package int128

import (
	"math"
	"strconv"
	"unsafe"

	"freshet/internal/types"
)

var powersOfTen = func() (powers [types.MaxDecimalDigits + 1]Int) {
	power := wide{1}
	for i := range powers {
		powers[i], _ = power.signed(false)
		power, _ = power.times(wide{10})
	}
	return powers
}()

// Pow10 returns 10^n, for n from 0 to 38.
func Pow10(n int) Int { return powersOfTen[n] }

// Fits reports whether a has at most that many digits, up to 38.
func Fits(a Int, digits int) bool {
	a, _ = Abs(a)
	limit := powersOfTen[digits]
	return uint64(a.Hi) < uint64(limit.Hi) || a.Hi == limit.Hi && a.Lo < limit.Lo
}

// Rescale changes how many of a's digits are decimals, rounding half away from zero.
func Rescale(a Int, from, to int) (Int, bool) {
	switch {
	case to-from > types.MaxDecimalDigits:
		return Int{}, a == Int{}
	case to >= from:
		return Mul(a, Pow10(to-from))
	case from-to > types.MaxDecimalDigits:
		return Int{}, true
	}
	return Div(a, Pow10(from-to))
}

// ScaledRem returns the remainder of a * 10^aDigits by b * 10^bDigits, with the sign of a.
// At most one of the two counts is above 0, and b is not 0.
func ScaledRem(a Int, aDigits int, b Int, bDigits int) Int {
	divisor, ok := Rescale(b, 0, bDigits)
	if !ok {
		return a
	}
	dividend, _ := magnitude(a).scaled(aDigits)
	_, r := dividend.divide(magnitude(divisor))
	remainder, _ := r.signed(a.Hi < 0)
	return remainder
}

// DecimalToFloat returns the float nearest to a / 10^scale.
func DecimalToFloat(a Int, scale int) float64 {
	// The quotient of two exact floats is rounded once. Anything else would be rounded twice.
	if small, ok := ToInt64(a); ok && -1<<53 <= small && small <= 1<<53 && scale <= 22 {
		return float64(small) / math.Pow10(scale)
	}
	var buffer [48]byte
	text := AppendDecimal(buffer[:0], a, scale)
	nearest, _ := strconv.ParseFloat(unsafe.String(&text[0], len(text)), 64)
	return nearest
}

// AppendDecimal spells a / 10^scale with exactly scale decimals.
func AppendDecimal(dst []byte, a Int, scale int) []byte {
	var digits [40]byte
	at := len(digits)
	for rest := magnitude(a); rest != (wide{}); {
		var group wide
		rest, group = rest.divide(wide{1e18})
		for n, stop := group[0], at-18; at > stop && (n > 0 || rest != (wide{})); n /= 10 {
			at--
			digits[at] = byte('0' + n%10)
		}
	}
	point := len(digits) - scale
	for ; at >= point; at-- {
		digits[at-1] = '0'
	}
	if a.Hi < 0 {
		dst = append(dst, '-')
	}
	dst = append(dst, digits[at:point]...)
	if scale > 0 {
		dst = append(append(dst, '.'), digits[point:]...)
	}
	return dst
}
