package aggregate

import (
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// averageScale is the fewest decimals that the average of decimals keeps.
const averageScale = 9

// wideInteger is the type of a field that holds any Int128.
var wideInteger = types.Decimal(types.MaxDecimalDigits, 0)

// resolveSum leaves the argument's type alone, as a cast would hide a column from its summaries.
func resolveSum(average bool) resolver {
	return func(args []types.Type) *Function {
		if len(args) != 1 {
			return nil
		}
		t := settle(args[0], types.Float64)
		if !t.IsNumber() && t != types.Interval {
			return nil
		}
		f := &Function{
			URN: arithmeticURN(t), Args: []types.Type{t}, Result: sumResult(t, average),
			Fields: sumFields(t), Retractable: !t.IsFloat(), family: summing,
		}
		f.newKernel = func(*Function) kernel { return newSum(t, average) }
		return f
	}
}

func sumResult(t types.Type, average bool) types.Type {
	switch {
	case t == types.Interval:
		return t
	case t.Kind == types.KindDecimal && average:
		return types.Decimal(types.MaxDecimalDigits, max(int(t.Scale), averageScale))
	case t.IsFloat() || average:
		return types.Float64
	case t == types.Int16 || t == types.Int32:
		return types.Int64
	}
	return types.Decimal(types.MaxDecimalDigits, int(t.Scale))
}

func sumFields(t types.Type) []types.Type {
	switch {
	case t.IsFloat():
		return []types.Type{types.Int64, types.Float64}
	case t.Width() <= 8:
		return []types.Type{types.Int64, wideInteger}
	}
	return []types.Type{types.Int64, wideInteger, wideInteger, wideInteger}
}

func newSum(t types.Type, average bool) kernel {
	form := exactForm{scale: int(t.Scale), average: average}
	switch t.Physical() {
	case types.PhysFloat32:
		return &floatSum[float32]{average: average}
	case types.PhysFloat64:
		return &floatSum[float64]{average: average}
	case types.PhysInt16:
		return &integerSum[int16]{exactForm: form}
	case types.PhysInt32:
		return &integerSum[int32]{exactForm: form}
	case types.PhysInt64:
		return &integerSum[int64]{exactForm: form}
	}
	return &wideSum{exactForm: form}
}

type floatTotal struct {
	n   int64
	sum float64
}

// floatSum adds in double precision.
type floatSum[T types.Float] struct {
	array[floatTotal]
	average bool
}

func (k *floatSum[T]) add(groups []uint32, in *input) {
	states, values := k.states, vector.Values[T](in.args[0])[:len(groups)]
	for i := addFinite(states, groups, values); i < len(groups); i++ {
		s := &states[groups[i]]
		s.n++
		s.sum = addChecked(s.sum, float64(values[i]))
	}
}

// addFinite adds and counts the leading values that leave their sums finite. It makes no call, so its
// state stays in registers.
func addFinite[T types.Float](states []floatTotal, groups []uint32, values []T) int {
	for i, x := range values[:len(groups)] {
		s := &states[groups[i]]
		sum := s.sum + float64(x)
		if sum*0 != 0 {
			return i
		}
		s.n, s.sum = s.n+1, sum
	}
	return len(groups)
}

func (k *floatSum[T]) addRuns(groups, ends []uint32, in *input) {
	values, start := vector.Values[T](in.args[0]), uint32(0)
	for run, end := range ends {
		var sum float64
		part := values[start:end]
		if len(part) >= shortRun {
			sum = simd.SumFloat(part)
		}
		if len(part) < shortRun || !isFinite(sum) {
			sum = 0
			for _, x := range part {
				sum = addChecked(sum, float64(x))
			}
		}
		s := &k.states[groups[run]]
		s.n += int64(end - start)
		s.sum = addChecked(s.sum, sum)
		start = end
	}
}

// slide declines values so large that a frame could overflow.
func (k *floatSum[T]) slide(ends []uint32, width int, in *input) bool {
	values, start := vector.Values[T](in.args[0]), uint32(0)
	if least, greatest := simd.MinMax(values); !isFinite(2 * float64(width) * float64(max(-least, greatest))) {
		return false
	}
	for _, end := range ends {
		slideFloats(k.states[start:end], values[start:end], width)
		start = end
	}
	return true
}

// slideFloats gives each row of a block the prefix of that block and the suffix of the one before.
func slideFloats[T types.Float](states []floatTotal, values []T, width int) {
	var prefix float64
	for i, x := range values[:min(width, len(values))] {
		prefix += float64(x)
		states[i] = floatTotal{int64(i + 1), prefix}
	}
	for block := width; block < len(values); block += width {
		out := states[block:min(block+width, len(values))]
		before, current := values[block-width:block], values[block:][:len(out)]
		var suffix, prefix float64
		for i := len(before) - 1; i >= len(out); i-- {
			suffix += float64(before[i])
		}
		// The scans run against each other in one loop, so that neither waits for its last addition.
		before = before[:len(out)]
		for i, x := range current {
			back := len(out) - 1 - i
			prefix += float64(x)
			out[i] = floatTotal{int64(width), out[i].sum + prefix}
			out[back].sum += suffix
			suffix += float64(before[back])
		}
	}
}

func (k *floatSum[T]) merge(groups []uint32, from kernel, sources []uint32) {
	states, others := k.states, from.(*floatSum[T]).states
	for i, g := range groups {
		s, other := &states[g], others[sources[i]]
		s.n += other.n
		s.sum = addChecked(s.sum, other.sum)
	}
}

func (k *floatSum[T]) finish(dst *vector.Vector, groups []uint32) error {
	states, out := k.states, vector.Extend[float64](dst, len(groups))[:len(groups)]
	for i, g := range groups {
		switch s := states[g]; {
		case s.n == 0:
			setNull(dst, len(groups), i)
		case hasOverflowed(s.sum):
			return outOfRange(k.average, dst.Type)
		case k.average:
			out[i] = s.sum / float64(s.n)
		default:
			out[i] = s.sum
		}
	}
	return nil
}
