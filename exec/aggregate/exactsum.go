package aggregate

import (
	"math"
	"math/bits"

	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/simd"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// The states of exact sums are wide enough for any number of rows. So the order of the rows
// never decides whether a sum overflows: only a total past 128 bits, or a result that does not fit
// its type, is an error.

func plus(a, b types.Int128) types.Int128 {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi, _ := bits.Add64(uint64(a.Hi), uint64(b.Hi), carry)
	return types.Int128{Lo: lo, Hi: int64(hi)}
}

func minus(a, b types.Int128) types.Int128 {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi, _ := bits.Sub64(uint64(a.Hi), uint64(b.Hi), borrow)
	return types.Int128{Lo: lo, Hi: int64(hi)}
}

// exactForm turns an exact sum into a result.
type exactForm struct {
	scale   int
	average bool
}

func outOfRange(average bool, result types.Type) error {
	if average {
		return sqlerr.New(sqlerr.OutOfRange, "an average is out of range for type %s", result)
	}
	return sqlerr.New(sqlerr.OutOfRange, "a sum is out of range for type %s", result)
}

func (f exactForm) decimal(sum types.Int128, n int64, result types.Type) (types.Int128, bool) {
	ok := true
	if f.average {
		sum, ok = int128.ScaledDiv(sum, int(result.Scale)-f.scale, int128.FromInt64(n))
	}
	return sum, ok && int128.Fits(sum, int(result.Precision))
}

type integerTotal struct {
	n   int64
	sum types.Int128
}

// integerSum adds integers and short decimals.
type integerSum[T types.Integer] struct {
	array[integerTotal]
	exactForm
}

func (k *integerSum[T]) add(groups []uint32, in *input) {
	states, values := k.states, vector.Values[T](in.args[0])[:len(groups)]
	for i, g := range groups {
		s := &states[g]
		s.n++
		s.sum = plus(s.sum, int128.FromInt64(int64(values[i])))
	}
}

func (k *integerSum[T]) addRuns(groups, ends []uint32, in *input) {
	values, start := vector.Values[T](in.args[0]), uint32(0)
	for run, end := range ends {
		var sum types.Int128
		if part := values[start:end]; len(part) >= shortRun {
			sum = simd.SumInt(part)
		} else {
			for _, x := range part {
				sum = plus(sum, int128.FromInt64(int64(x)))
			}
		}
		s := &k.states[groups[run]]
		s.n += int64(end - start)
		s.sum = plus(s.sum, sum)
		start = end
	}
}

// slide may subtract the row that leaves the frame, because that is exact.
func (k *integerSum[T]) slide(ends []uint32, width int, in *input) bool {
	start := uint32(0)
	for _, end := range ends {
		states, values := k.states[start:end], vector.Values[T](in.args[0])[start:end]
		var sum types.Int128
		for i, x := range values {
			sum = plus(sum, int128.FromInt64(int64(x)))
			if i >= width {
				sum = minus(sum, int128.FromInt64(int64(values[i-width])))
			}
			states[i] = integerTotal{int64(min(i+1, width)), sum}
		}
		start = end
	}
	return true
}

func (k *integerSum[T]) merge(groups []uint32, from kernel, sources []uint32) {
	states, others := k.states, from.(*integerSum[T]).states
	for i, g := range groups {
		s, other := &states[g], &others[sources[i]]
		s.n += other.n
		s.sum = plus(s.sum, other.sum)
	}
}

func (k *integerSum[T]) negate() {
	for i, s := range k.states {
		k.states[i] = integerTotal{-s.n, minus(types.Int128{}, s.sum)}
	}
}

func (k *integerSum[T]) finish(dst *vector.Vector, groups []uint32) error {
	out := vector.Extend[uint8](dst, len(groups))
	floats, integers, decimals := vector.Cast[float64](out), vector.Cast[int64](out), vector.Cast[types.Int128](out)
	for i, g := range groups {
		s, ok := k.states[g], true
		switch {
		case s.n == 0:
			setNull(dst, len(groups), i)
		case dst.Type.Kind == types.KindFloat64:
			floats[i] = int128.ToFloat(s.sum) / float64(s.n)
		case dst.Type.Kind == types.KindInt64:
			integers[i], ok = int128.ToInt64(s.sum)
		default:
			decimals[i], ok = k.decimal(s.sum, s.n, dst.Type)
		}
		if !ok {
			return outOfRange(k.average, dst.Type)
		}
	}
	return nil
}

// wideTotal adds the parts of 16-byte values apart. An interval's are its months, days and
// microseconds; a wide decimal is parts[0] + parts[1] * 2^64.
type wideTotal struct {
	n     int64
	parts [3]types.Int128
}

func (s *wideTotal) add(a, b, c int64) {
	s.n++
	s.parts[0] = plus(s.parts[0], int128.FromInt64(a))
	s.parts[1] = plus(s.parts[1], int128.FromInt64(b))
	s.parts[2] = plus(s.parts[2], int128.FromInt64(c))
}

// wideSum adds wide decimals and intervals.
type wideSum struct {
	array[wideTotal]
	exactForm
}

func (k *wideSum) add(groups []uint32, in *input) {
	if in.args[0].Type == types.Interval {
		for i, x := range vector.Values[types.IntervalValue](in.args[0]) {
			k.states[groups[i]].add(int64(x.Months), int64(x.Days), x.Micros)
		}
		return
	}
	// The low part is signed, so that the high part of a small value is 0 whatever its sign.
	states, values := k.states, vector.Values[types.Int128](in.args[0])[:len(groups)]
	for i, g := range groups {
		s, x := &states[g], values[i]
		s.n++
		s.parts[0] = plus(s.parts[0], int128.FromInt64(int64(x.Lo)))
		if high := x.Hi + int64(x.Lo>>63); high != 0 {
			s.parts[1] = plus(s.parts[1], int128.FromInt64(high))
		}
	}
}

// addRuns sums each run in registers.
func (k *wideSum) addRuns(groups, ends []uint32, in *input) {
	if in.args[0].Type == types.Interval {
		k.add(ExpandRuns(groups, ends, nil), in)
		return
	}
	values, start := vector.Values[types.Int128](in.args[0]), uint32(0)
	for run, end := range ends {
		s := &k.states[groups[run]]
		low, high := sumWide(values[start:end])
		s.parts[0], s.parts[1] = plus(s.parts[0], int128.FromInt64(low)), plus(s.parts[1], high)
		s.n, start = s.n+int64(end-start), end
	}
}

// sumWide returns the sum of some values as low + high * 2^64.
func sumWide(values []types.Int128) (low int64, high types.Int128) {
	var lo, mid, top, carry uint64
	for _, x := range values {
		lo, carry = bits.Add64(lo, x.Lo, 0)
		mid, carry = bits.Add64(mid, uint64(x.Hi), carry)
		top, _ = bits.Add64(top, uint64(x.Hi>>63), carry)
	}
	return int64(lo), plus(types.Int128{Lo: mid, Hi: int64(top)}, types.Int128{Lo: lo >> 63})
}

func (k *wideSum) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*wideSum).states
	for i, g := range groups {
		s, other := &k.states[g], &others[sources[i]]
		s.n += other.n
		for part := range s.parts {
			s.parts[part] = plus(s.parts[part], other.parts[part])
		}
	}
}

func (k *wideSum) negate() {
	for i := range k.states {
		s := &k.states[i]
		s.n = -s.n
		for part := range s.parts {
			s.parts[part] = minus(types.Int128{}, s.parts[part])
		}
	}
}

func (k *wideSum) finish(dst *vector.Vector, groups []uint32) error {
	out := vector.Extend[types.Int128](dst, len(groups))
	for i, g := range groups {
		s, ok := &k.states[g], true
		switch {
		case s.n == 0:
			setNull(dst, len(groups), i)
		case dst.Type == types.Interval:
			vector.Cast[types.IntervalValue](out)[i], ok = k.interval(s)
		default:
			var high int64
			if high, ok = int128.ToInt64(plus(s.parts[1], int128.FromInt64(s.parts[0].Hi))); ok {
				out[i], ok = k.decimal(types.Int128{Lo: s.parts[0].Lo, Hi: high}, s.n, dst.Type)
			}
		}
		if !ok {
			return outOfRange(k.average, dst.Type)
		}
	}
	return nil
}

// interval averages as PostgreSQL does: what is left of a month becomes days, and of a day time.
func (k *wideSum) interval(s *wideTotal) (types.IntervalValue, bool) {
	months, days, micros := s.parts[0], s.parts[1], s.parts[2]
	if k.average {
		n := int128.FromInt64(s.n)
		var monthsLeft, daysLeft types.Int128
		months, monthsLeft, _ = int128.QuoRem(months, n)
		days, daysLeft, _ = int128.QuoRem(days, n)
		spilt, partOfMonth := int64(monthsLeft.Lo)*calendar.DaysPerMonth/s.n, int64(monthsLeft.Lo)*calendar.DaysPerMonth%s.n
		partOfDay := partOfMonth + int64(daysLeft.Lo)
		days = plus(days, int128.FromInt64(spilt+partOfDay/s.n))
		micros, _ = int128.Div(plus(micros, int128.Mul64(partOfDay%s.n, calendar.MicrosPerDay)), n)
	}
	m, monthsFit := int128.ToInt64(months)
	d, daysFit := int128.ToInt64(days)
	us, microsFit := int128.ToInt64(micros)
	fits := monthsFit && daysFit && microsFit && min(m, d) >= math.MinInt32 && max(m, d) <= math.MaxInt32
	return types.IntervalValue{Months: int32(m), Days: int32(d), Micros: us}, fits
}
