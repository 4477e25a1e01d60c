package function

import (
	"math"
	"slices"

	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The loops of this file are spelled out, where others call a function for each row, because
// nearly every query runs them.

// operands returns what a loop over two arguments of the result's type needs.
func operands[T types.Fixed](out *vector.Vector, args []*vector.Vector, rows int) (results, a, b []T, aMask, bMask int) {
	a, aMask = kernel.Values[T](args[0])
	b, bMask = kernel.Values[T](args[1])
	return vector.Extend[T](out, rows), a, b, aMask, bMask
}

func addIntegers[T types.Integer](out *vector.Vector, args []*vector.Vector, rows int) error {
	results, a, b, aMask, bMask := operands[T](out, args, rows)
	for i := range results {
		x, y := a[i&aMask], b[i&bMask]
		sum := x + y
		if results[i] = sum; (x^sum)&(y^sum) < 0 {
			return outOfRange(out.Type)
		}
	}
	return nil
}

func subtractIntegers[T types.Integer](out *vector.Vector, args []*vector.Vector, rows int) error {
	results, a, b, aMask, bMask := operands[T](out, args, rows)
	for i := range results {
		x, y := a[i&aMask], b[i&bMask]
		difference := x - y
		if results[i] = difference; (x^y)&(x^difference) < 0 {
			return outOfRange(out.Type)
		}
	}
	return nil
}

func multiplyIntegers[T types.Integer](out *vector.Vector, args []*vector.Vector, rows int) error {
	results, a, b, aMask, bMask := operands[T](out, args, rows)
	for i := range results {
		product := int128.Mul64(int64(a[i&aMask]), int64(b[i&bMask]))
		narrow := T(product.Lo)
		if results[i] = narrow; int128.FromInt64(int64(narrow)) != product {
			return outOfRange(out.Type)
		}
	}
	return nil
}

func divideIntegers[T types.Integer](out *vector.Vector, args []*vector.Vector, rows int) error {
	results, a, b, aMask, bMask := operands[T](out, args, rows)
	for i := range results {
		x, y := a[i&aMask], b[i&bMask]
		if y == 0 {
			return errDivisionByZero
		}
		quotient := x / y
		if results[i] = quotient; x&y&quotient < 0 {
			return outOfRange(out.Type)
		}
	}
	return nil
}

func integerRemainders[T types.Integer](out *vector.Vector, args []*vector.Vector, rows int) error {
	results, a, b, aMask, bMask := operands[T](out, args, rows)
	for i := range results {
		y := b[i&bMask]
		if y == 0 {
			return errDivisionByZero
		}
		results[i] = a[i&aMask] % y
	}
	return nil
}

func isFinite[T types.Float](x T) bool { return x*0 == 0 }

func addFloats[T types.Float](sign T) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		results, a, b, aMask, bMask := operands[T](out, args, rows)
		for i := range results {
			x, y := a[i&aMask], b[i&bMask]
			sum := x + sign*y
			if results[i] = sum; !isFinite(sum) && isFinite(x) && isFinite(y) {
				return errOverflow
			}
		}
		return nil
	}
}

// checkProduct blames finite factors other than zero for a product that is zero or infinite.
func checkProduct[T types.Float](product, x, y T) error {
	switch {
	case x == 0 || y == 0 || !isFinite(x) || !isFinite(y):
		return nil
	case product == 0:
		return errUnderflow
	}
	return errOverflow
}

func multiplyFloats[T types.Float](out *vector.Vector, args []*vector.Vector, rows int) error {
	results, a, b, aMask, bMask := operands[T](out, args, rows)
	for i := range results {
		x, y := a[i&aMask], b[i&bMask]
		product := x * y
		if results[i] = product; product == 0 || !isFinite(product) {
			if err := checkProduct(product, x, y); err != nil {
				return err
			}
		}
	}
	return nil
}

func divideFloats[T types.Float](out *vector.Vector, args []*vector.Vector, rows int) error {
	results, a, b, aMask, bMask := operands[T](out, args, rows)
	for i := range results {
		x, y := a[i&aMask], b[i&bMask]
		quotient := x / y
		if results[i] = quotient; quotient == 0 || !isFinite(quotient) {
			if y == 0 && !math.IsNaN(float64(x)) {
				return errDivisionByZero
			}
			if err := checkProduct(quotient, x, y); err != nil {
				return err
			}
		}
	}
	return nil
}

func floatRemainder(x, y float64) (float64, error) {
	if y == 0 {
		return 0, errDivisionByZero
	}
	return math.Mod(x, y), nil
}

// onSigns builds abs, which keeps what is positive, and negate, which does not.
func onSigns(keepsPositive bool, onFloat func(float64) float64, onDecimal decimalFunc, decimalURN string) []overload {
	return slices.Concat(
		onIntegers(1, flipSigns[int16](keepsPositive), flipSigns[int32](keepsPositive), flipSigns[int64](keepsPositive)),
		onFloats(1, mapFloats[float32](onFloat), mapFloats[float64](onFloat)),
		[]overload{takes(numeric).gives(numeric, func(call) kernel.Func { return mapDecimals(onDecimal) }).in(decimalURN)},
	)
}

func flipSigns[T types.Integer](keepsPositive bool) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		values, mask := kernel.Values[T](args[0])
		results := vector.Extend[T](out, rows)
		for i := range results {
			x := values[i&mask]
			if x&-x < 0 {
				return outOfRange(out.Type)
			}
			if results[i] = -x; keepsPositive {
				results[i] = max(x, -x)
			}
		}
		return nil
	}
}

func mapFloats[T types.Float](f func(float64) float64) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		values, mask := kernel.Values[T](args[0])
		results := vector.Extend[T](out, rows)
		for i := range results {
			results[i] = T(f(float64(values[i&mask])))
		}
		return nil
	}
}
