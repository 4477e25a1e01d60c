package convert

import (
	"math"
	"strconv"
	"unsafe"

	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// betweenNumbers treats an integer as a decimal of scale 0, so its kernels go by physical class.
func (c cast) betweenNumbers() kernel.Func {
	switch c.from.Physical() {
	case types.PhysBool:
		return fromExact[uint8](c)
	case types.PhysInt16:
		return fromExact[int16](c)
	case types.PhysInt32:
		return fromExact[int32](c)
	case types.PhysInt64:
		return fromExact[int64](c)
	case types.PhysFloat32:
		return fromFloat[float32](c)
	case types.PhysFloat64:
		return fromFloat[float64](c)
	}
	scale := int(c.from.Scale)
	if c.to.IsFloat() {
		return toFloat(c, func(a int128.Int) float64 { return int128.DecimalToFloat(a, scale) })
	}
	return toExact(c, c.rescale)
}

type shortExact interface{ types.Integer | uint8 }

func fromExact[A shortExact](c cast) kernel.Func {
	scale := int(c.from.Scale)
	switch {
	case c.to == types.Bool:
		return converting(c, func(a A) (bool, fault) { return a != 0, none })
	case c.to == types.Float32 && scale == 0:
		return widen[A, float32]
	case c.to == types.Float64 && scale == 0:
		return widen[A, float64]
	case c.to == types.Float64 && c.from.Precision <= 15:
		return divideBy[A](math.Pow10(scale))
	case c.to.IsFloat():
		return toFloat(c, func(a A) float64 { return int128.DecimalToFloat(int128.FromInt64(int64(a)), scale) })
	case c.to == types.Int64 && scale == 0:
		return widen[A, int64]
	case c.to.Kind == types.KindDecimal && c.holdsEveryValue() && c.to.Scale-c.from.Scale <= types.MaxShortDecimalDigits:
		return multiplyBy[A](int64(int128.Pow10(int(c.to.Scale) - scale).Lo))
	case c.to.IsInteger() && scale == 0:
		return toExact(c, func(a A) (int128.Int, fault) { return int128.FromInt64(int64(a)), none })
	}
	return toExact(c, func(a A) (int128.Int, fault) { return c.rescale(int128.FromInt64(int64(a))) })
}

func (c cast) holdsEveryValue() bool {
	from := AsDecimal(c.from)
	return c.to.Scale >= from.Scale && c.to.Precision-c.to.Scale >= from.Precision-from.Scale
}

func (c cast) rescale(a int128.Int) (int128.Int, fault) {
	a, ok := int128.Rescale(a, int(c.from.Scale), int(c.to.Scale))
	return a, rangeFault(ok)
}

func widen[A shortExact | float32, R types.Number](out *vector.Vector, args []*vector.Vector, rows int) error {
	values, mask := kernel.Values[A](args[0])
	results := vector.Extend[R](out, rows)
	for i := range results {
		results[i] = R(values[i&mask])
	}
	return nil
}

// divideBy rounds once, because up to 15 digits both operands are exact.
func divideBy[A shortExact](divisor float64) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		values, mask := kernel.Values[A](args[0])
		results := vector.Extend[float64](out, rows)
		for i := range results {
			results[i] = float64(values[i&mask]) / divisor
		}
		return nil
	}
}

// multiplyBy rescales to a decimal type that is known to hold every result.
func multiplyBy[A shortExact](factor int64) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		values, mask := kernel.Values[A](args[0])
		if out.Type.Physical() == types.PhysInt64 {
			results := vector.Extend[int64](out, rows)
			for i := range results {
				results[i] = int64(values[i&mask]) * factor
			}
			return nil
		}
		results := vector.Extend[int128.Int](out, rows)
		for i := range results {
			results[i] = int128.Mul64(int64(values[i&mask]), factor)
		}
		return nil
	}
}

func fromFloat[A types.Float](c cast) kernel.Func {
	switch {
	case c.to == types.Float64:
		return widen[float32, float64]
	case c.to == types.Float32:
		return converting(c, func(a float64) (float32, fault) {
			narrow := float32(a)
			return narrow, rangeFault((narrow == 0) == (a == 0) && math.IsInf(float64(narrow), 0) == math.IsInf(a, 0))
		})
	case c.to.IsInteger():
		return toExact(c, func(a A) (int128.Int, fault) {
			whole := math.RoundToEven(float64(a))
			return int128.FromInt64(int64(whole)), rangeFault(whole >= -0x1p63 && whole < 0x1p63)
		})
	}
	return toExact(c, func(a A) (int128.Int, fault) { return floatToDecimal(float64(a), bitsOf[A](), c.to) })
}

func bitsOf[T types.Number]() int { return 8 * int(unsafe.Sizeof(T(0))) }

// floatToDecimal rounds the digits that the float prints as, so that 2.675 gives 2.68 although
// its binary value is a little less.
func floatToDecimal(a float64, bits int, t types.Type) (int128.Int, fault) {
	if bits == 64 && t.Scale <= 22 {
		// No other number of at most 15 digits has the same nearest float. Failing that, the digits and the
		// product each err by at most 2⁻⁵³ of the value, which matters only so close to a half.
		unit := math.Pow10(int(t.Scale))
		product := float64(a * unit)
		scaled, size := math.RoundToEven(product), math.Abs(product)
		if math.Abs(product-scaled) < 0.5-size*0x1p-51 || size < 1e15 && scaled/unit == a {
			return int128.FromInt64(int64(scaled)), none
		}
	}
	var buffer [32]byte
	return parseDecimal(string(strconv.AppendFloat(buffer[:0], a, 'e', -1, bits)), t)
}

func toFloat[A types.Fixed](c cast, f func(A) float64) kernel.Func {
	if c.to == types.Float32 {
		return converting(c, func(a A) (float32, fault) { return float32(f(a)), none })
	}
	return converting(c, func(a A) (float64, fault) { return f(a), none })
}

// toExact stores what f gives, at the target's scale, if the target holds it.
func toExact[A types.Fixed](c cast, f func(A) (int128.Int, fault)) kernel.Func {
	switch c.to.Physical() {
	case types.PhysInt16:
		return toShortExact[A, int16](c, f)
	case types.PhysInt32:
		return toShortExact[A, int32](c, f)
	case types.PhysInt64:
		return toShortExact[A, int64](c, f)
	}
	return converting(c, func(a A) (int128.Int, fault) {
		value, failed := f(a)
		return value, max(failed, rangeFault(int128.Fits(value, int(c.to.Precision))))
	})
}

func toShortExact[A types.Fixed, R types.Integer](c cast, f func(A) (int128.Int, fault)) kernel.Func {
	highest := int64(1)<<(bitsOf[R]()-1) - 1
	lowest := -highest - 1
	if c.to.Kind == types.KindDecimal {
		highest = int64(int128.Pow10(int(c.to.Precision)).Lo) - 1
		lowest = -highest
	}
	return converting(c, func(a A) (R, fault) {
		wide, failed := f(a)
		value, ok := int128.ToInt64(wide)
		return R(value), max(failed, rangeFault(ok && lowest <= value && value <= highest))
	})
}
