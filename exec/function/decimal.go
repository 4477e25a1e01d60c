package function

import (
	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/simd"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A result type has the digits that its operands can need, up to 38. So a result of at most 18
// digits cannot overflow, and its operands are int64 too.

func onDecimals(derive func([]types.Type) (types.Type, error), build builder) overload {
	return takes(numeric, numeric).gives(numeric, build).derived(derive).in(plan.URNArithmeticDecimal)
}

func wholeDigits(t types.Type) int { return int(t.Precision - t.Scale) }

func decimalType(whole, scale int) types.Type {
	return types.Decimal(min(max(whole+scale, 1), types.MaxDecimalDigits), scale)
}

func finerScale(args []types.Type) int { return int(max(args[0].Scale, args[1].Scale)) }

func sumType(args []types.Type) (types.Type, error) {
	return decimalType(max(wholeDigits(args[0]), wholeDigits(args[1]))+1, finerScale(args)), nil
}

func productType(args []types.Type) (types.Type, error) {
	scale := int(args[0].Scale + args[1].Scale)
	if scale > types.MaxDecimalDigits {
		return types.Null, sqlerr.New(sqlerr.OutOfRange, "the product of %s and %s has %d decimals, and the limit is %d",
			args[0], args[1], scale, types.MaxDecimalDigits).WithHint("cast a factor to fewer decimals, or to double precision")
	}
	return decimalType(wholeDigits(args[0])+wholeDigits(args[1]), scale), nil
}

// quotientType keeps few enough decimals that quotients can still be multiplied together.
func quotientType(args []types.Type) (types.Type, error) {
	const leastScale, usualScale = 9, 12
	whole := wholeDigits(args[0]) + int(args[1].Scale)
	return decimalType(whole, max(min(usualScale, types.MaxDecimalDigits-whole), leastScale, finerScale(args))), nil
}

func remainderType(args []types.Type) (types.Type, error) {
	return decimalType(min(wholeDigits(args[0]), wholeDigits(args[1])), finerScale(args)), nil
}

func isShort(t types.Type) bool { return t.Physical() == types.PhysInt64 }

// decimals reads or writes a decimal vector of either width as 128-bit integers.
type decimals struct {
	short []int64
	long  []int128.Int
	mask  int
}

func decimalsOf(v *vector.Vector) (d decimals) {
	if isShort(v.Type) {
		d.short, d.mask = kernel.Values[int64](v)
	} else {
		d.long, d.mask = kernel.Values[int128.Int](v)
	}
	return d
}

func extendDecimals(out *vector.Vector, rows int) decimals {
	if isShort(out.Type) {
		return decimals{short: vector.Extend[int64](out, rows)}
	}
	return decimals{long: vector.Extend[int128.Int](out, rows)}
}

func (d *decimals) at(i int) int128.Int {
	if d.long == nil {
		return int128.FromInt64(d.short[i&d.mask])
	}
	return d.long[i&d.mask]
}

func (d *decimals) set(i int, value int128.Int) {
	if d.long == nil {
		d.short[i] = int64(value.Lo)
	} else {
		d.long[i] = value
	}
}

// decimalFunc maps one unscaled value to another, and reports whether that fits 128 bits.
type decimalFunc func(int128.Int) (int128.Int, bool)

func mapDecimals(f decimalFunc) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		a, results := decimalsOf(args[0]), extendDecimals(out, rows)
		for i := range rows {
			value, ok := f(a.at(i))
			if !ok || !int128.Fits(value, int(out.Type.Precision)) {
				return outOfRange(out.Type)
			}
			results.set(i, value)
		}
		return nil
	}
}

// combineDecimals refuses a zero on the right if f divides by it.
func combineDecimals(divides bool, f func(a, b int128.Int) (int128.Int, bool)) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		a, b, results := decimalsOf(args[0]), decimalsOf(args[1]), extendDecimals(out, rows)
		for i := range rows {
			y := b.at(i)
			if divides && y == (int128.Int{}) {
				return errDivisionByZero
			}
			value, ok := f(a.at(i), y)
			if !ok || !int128.Fits(value, int(out.Type.Precision)) {
				return outOfRange(out.Type)
			}
			results.set(i, value)
		}
		return nil
	}
}

// missingDigits returns how many decimals each operand lacks of the result's.
func (c call) missingDigits() (a, b int) {
	return int(c.Result.Scale - c.Args[0].Scale), int(c.Result.Scale - c.Args[1].Scale)
}

func addDecimals(sign int64) builder {
	return func(c call) kernel.Func {
		aDigits, bDigits := c.missingDigits()
		if isShort(c.Result) {
			return addShortDecimals(int64(int128.Pow10(aDigits).Lo), sign*int64(int128.Pow10(bDigits).Lo))
		}
		combine := int128.Add
		if sign < 0 {
			combine = int128.Sub
		}
		return combineDecimals(false, aligned(c, combine))
	}
}

func addShortDecimals(aFactor, bFactor int64) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		results, a, b, aMask, bMask := operands[int64](out, args, rows)
		switch {
		case aMask == 0 && bMask != 0:
			copy(results, b)
			simd.MultiplyAdd(results, bFactor, a[0]*aFactor)
		case aMask != 0 && bMask == 0:
			copy(results, a)
			simd.MultiplyAdd(results, aFactor, b[0]*bFactor)
		default:
			for i := range results {
				results[i] = a[i&aMask]*aFactor + b[i&bMask]*bFactor
			}
		}
		return nil
	}
}

func multiplyDecimals(c call) kernel.Func {
	switch {
	case isShort(c.Result):
		return multiplyIntegers[int64]
	case isShort(c.Args[0]) && isShort(c.Args[1]):
		return multiplyShortDecimals
	}
	exact := combineDecimals(false, int128.Mul)
	var scratch [2]vector.Vector
	short := make([]*vector.Vector, 2)
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		// Most values of a wide type are small, and two that fit a word have a product of at most 38 digits.
		if short[0], short[1] = inWords(args[0], &scratch[0]), inWords(args[1], &scratch[1]); short[0] != nil && short[1] != nil {
			return multiplyShortDecimals(out, short, rows)
		}
		return exact(out, args, rows)
	}
}

// inWords returns a decimal's units as 64-bit integers, or nil if one does not fit.
func inWords(v, scratch *vector.Vector) *vector.Vector {
	if isShort(v.Type) {
		return v
	}
	values, _ := kernel.Values[int128.Int](v)
	scratch.Reset(types.Int64)
	words, lost := vector.Extend[int64](scratch, len(values)), int64(0)
	for i, value := range values {
		words[i] = int64(value.Lo)
		lost |= value.Hi ^ words[i]>>63
	}
	if lost != 0 {
		return nil
	}
	scratch.Const, scratch.Len = v.Const, v.Len
	return scratch
}

func multiplyShortDecimals(out *vector.Vector, args []*vector.Vector, rows int) error {
	a, aMask := kernel.Values[int64](args[0])
	b, bMask := kernel.Values[int64](args[1])
	results := vector.Extend[int128.Int](out, rows)
	if aMask&bMask != 0 {
		simd.MultiplyWide(results, a, b)
		return nil
	}
	for i := range results {
		results[i] = int128.Mul64(a[i&aMask], b[i&bMask])
	}
	return nil
}

func divideDecimals(c call) kernel.Func {
	digits := int(c.Result.Scale + c.Args[1].Scale - c.Args[0].Scale)
	return combineDecimals(true, func(a, b int128.Int) (int128.Int, bool) { return int128.ScaledDiv(a, digits, b) })
}

func decimalRemainders(c call) kernel.Func {
	aDigits, bDigits := c.missingDigits()
	return combineDecimals(true, func(a, b int128.Int) (int128.Int, bool) {
		return int128.ScaledRem(a, aDigits, b, bDigits), true
	})
}
