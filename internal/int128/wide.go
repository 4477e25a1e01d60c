package int128

import (
	"math"
	"math/bits"

	"freshet/internal/types"
)

// wide is an unsigned 256-bit integer, least significant word first. It holds products on their
// way to a result that fits.
type wide [4]uint64

func magnitude(a Int) wide {
	a, _ = Abs(a) // the least Int wraps to itself, which read unsigned is its magnitude
	return wide{a.Lo, uint64(a.Hi)}
}

func (w wide) signed(negative bool) (Int, bool) {
	a := Int{Lo: w[0], Hi: int64(w[1])}
	if negative && a != (Int{}) {
		a, _ = Neg(a)
		return a, w[2]|w[3] == 0 && a.Hi < 0
	}
	return a, w[2]|w[3] == 0 && a.Hi >= 0
}

func (w wide) less(x wide) bool {
	var borrow uint64
	for i := range w {
		_, borrow = bits.Sub64(w[i], x[i], borrow)
	}
	return borrow != 0
}

func (w wide) plus(x wide) wide {
	var carry uint64
	for i := range w {
		w[i], carry = bits.Add64(w[i], x[i], carry)
	}
	return w
}

// times multiplies by an x of at most two words.
func (w wide) times(x wide) (wide, bool) {
	var product [6]uint64
	for i, factor := range x[:2] {
		if factor == 0 {
			continue
		}
		var carry uint64
		for j, word := range w {
			hi, lo := bits.Mul64(word, factor)
			lo, first := bits.Add64(lo, carry, 0)
			lo, second := bits.Add64(lo, product[i+j], 0)
			product[i+j], carry = lo, hi+first+second
		}
		product[i+len(w)] = carry
	}
	return wide(product[:4]), product[4]|product[5] == 0
}

// scaled multiplies by 10^digits.
func (w wide) scaled(digits int) (wide, bool) {
	ok := true
	for ; ok && digits > 0; digits -= types.MaxDecimalDigits {
		w, ok = w.times(magnitude(Pow10(min(digits, types.MaxDecimalDigits))))
	}
	return w, ok
}

// divide is long division by a d of one or two words.
func (w wide) divide(d wide) (quotient, remainder wide) {
	if d[1] == 0 {
		for i := len(w) - 1; i >= 0; i-- {
			if remainder[0] == 0 && w[i] < d[0] {
				remainder[0] = w[i]
			} else {
				quotient[i], remainder[0] = bits.Div64(remainder[0], w[i], d[0])
			}
		}
		return quotient, remainder
	}
	// With the divisor's top bit set, a digit guessed from the top words is at most 2 too high.
	shift := bits.LeadingZeros64(d[1])
	d1, d0 := d[1]<<shift|d[0]>>(64-shift), d[0]<<shift
	r1, r0 := w[3]>>(64-shift), w[3]<<shift|w[2]>>(64-shift)
	next := [3]uint64{w[0] << shift, w[1]<<shift | w[0]>>(64-shift), w[2]<<shift | w[1]>>(64-shift)}
	for i := len(next) - 1; i >= 0; i-- {
		quotient[i], r1, r0 = divideStep(r1, r0, next[i], d1, d0)
	}
	return quotient, wide{r0>>shift | r1<<(64-shift), r1 >> shift}
}

// divideStep divides three words by two, given that (u2, u1) is below (d1, d0).
func divideStep(u2, u1, u0, d1, d0 uint64) (digit, r1, r0 uint64) {
	digit = math.MaxUint64
	if u2 < d1 {
		digit, _ = bits.Div64(u2, u1, d1)
	}
	for ; ; digit-- {
		product, _ := wide{d0, d1}.times(wide{digit})
		if !(wide{u0, u1, u2}).less(product) {
			r0, borrow := bits.Sub64(u0, product[0], 0)
			return digit, u1 - product[1] - borrow, r0
		}
	}
}
