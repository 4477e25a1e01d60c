package aggregate

import (
	"freshet/internal/calendar"
	"freshet/internal/compare"
	"freshet/internal/int128"
	"freshet/internal/plan"
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func resolveExtreme(pick Pick) resolver {
	return func(args []types.Type) *Function {
		if len(args) != 1 || args[0].IsJSON() {
			return nil
		}
		return extreme(settle(args[0], types.Text), pick)
	}
}

// resolveAny takes the least value, which makes the choice repeatable and lets summaries answer.
func resolveAny(args []types.Type) *Function {
	if len(args) != 1 {
		return nil
	}
	f := extreme(settle(args[0], types.Text), Least)
	f.URN = plan.URNAggregateGeneric
	return f
}

func extreme(t types.Type, pick Pick) *Function {
	only := []types.Type{t}
	return &Function{
		URN: arithmeticURN(t), Args: only, Result: t, Fields: only, IgnoresRepeats: true, Pick: pick,
		family: picking, newKernel: func(*Function) kernel { return newExtreme(t, pick == Greatest) },
	}
}

// resolveLogical makes bool_and the least boolean and bool_or the greatest.
func resolveLogical(pick Pick) resolver {
	return func(args []types.Type) *Function {
		if len(args) != 1 || settle(args[0], types.Bool) != types.Bool {
			return nil
		}
		f := extreme(types.Bool, pick)
		f.URN = plan.URNBoolean
		return f
	}
}

func newExtreme(t types.Type, greatest bool) kernel {
	order := compare.ByteOrder(t)
	switch t.Physical() {
	case types.PhysInt16:
		return &numberExtreme[int16]{greatest: greatest}
	case types.PhysInt32:
		return &numberExtreme[int32]{greatest: greatest}
	case types.PhysInt64:
		return &numberExtreme[int64]{greatest: greatest}
	case types.PhysFloat32:
		return &numberExtreme[float32]{greatest: greatest}
	case types.PhysFloat64:
		return &numberExtreme[float64]{greatest: greatest}
	case types.PhysInt128:
		order = func(a, b []byte) int {
			return int128.Compare(vector.Cast[types.Int128](a)[0], vector.Cast[types.Int128](b)[0])
		}
	case types.PhysInterval:
		order = func(a, b []byte) int {
			return int128.Compare(span(vector.Cast[types.IntervalValue](a)[0]), span(vector.Cast[types.IntervalValue](b)[0]))
		}
	}
	k := &valueExtreme{cells: newCells(t), order: order, sign: -1}
	if greatest {
		k.sign = 1
	}
	return k
}

// span is the microseconds by which intervals compare.
func span(v types.IntervalValue) types.Int128 {
	return plus(int128.Mul64(calendar.DaysPerMonth*int64(v.Months)+int64(v.Days), calendar.MicrosPerDay), int128.FromInt64(v.Micros))
}

type best[T types.Number] struct {
	value T
	seen  bool
}

// offer keeps x if it is better, in the order where NaN is above every number.
func (b *best[T]) offer(x T, greatest bool) {
	low, high := x, b.value
	if greatest {
		low, high = high, low
	}
	if low < high || types.IsNaN(high) || !b.seen {
		*b = best[T]{x, true}
	}
}

// numberExtreme is min or max of a type that has a native order.
type numberExtreme[T types.Number] struct {
	array[best[T]]
	greatest bool
}

func (k *numberExtreme[T]) add(groups []uint32, in *input) {
	states, values, greatest := k.states, vector.Values[T](in.args[0])[:len(groups)], k.greatest
	for i, g := range groups {
		states[g].offer(values[i], greatest)
	}
}

func (k *numberExtreme[T]) addRuns(groups, ends []uint32, in *input) {
	states, values, start := k.states, vector.Values[T](in.args[0]), uint32(0)
	for run, end := range ends {
		part := values[start:end]
		x := part[0]
		// The built-in min and max take no branch, which a short run would often mispredict.
		switch {
		case k.greatest && len(part) < shortRun:
			for _, next := range part[1:] {
				x = max(x, next)
			}
		case k.greatest:
			x = simd.Max(part)
		case len(part) < shortRun:
			for _, next := range part[1:] {
				x = min(x, next)
			}
			if types.IsNaN(x) {
				x = simd.Min(part)
			}
		default:
			x = simd.Min(part)
		}
		states[groups[run]].offer(x, k.greatest)
		start = end
	}
}

// slide gives each row of a block the prefix of that block and the suffix of the one before.
func (k *numberExtreme[T]) slide(ends []uint32, width int, in *input) bool {
	start, greatest := uint32(0), k.greatest
	for _, end := range ends {
		states, values := k.states[start:end], vector.Values[T](in.args[0])[start:end]
		for block := 0; block < len(values); block += width {
			var prefix, suffix best[T]
			out := states[block:min(block+width, len(values))]
			for i := range out {
				prefix.offer(values[block+i], greatest)
				out[i] = prefix
			}
			for i := width - 2; i >= 0 && block > 0; i-- {
				if suffix.offer(values[block-width+i+1], greatest); i < len(out) {
					out[i].offer(suffix.value, greatest)
				}
			}
		}
		start = end
	}
	return true
}

func (k *numberExtreme[T]) merge(groups []uint32, from kernel, sources []uint32) {
	states, others, greatest := k.states, from.(*numberExtreme[T]).states, k.greatest
	for i, g := range groups {
		if other := others[sources[i]]; other.seen {
			states[g].offer(other.value, greatest)
		}
	}
}

func (k *numberExtreme[T]) finish(dst *vector.Vector, groups []uint32) error {
	k.encode([]*vector.Vector{dst}, groups)
	return nil
}

func (k *numberExtreme[T]) encode(fields []*vector.Vector, groups []uint32) {
	out := vector.Extend[T](fields[0], len(groups))
	for i, g := range groups {
		if out[i] = k.states[g].value; !k.states[g].seen {
			setNull(fields[0], len(groups), i)
		}
	}
}

func (k *numberExtreme[T]) decode(fields []*vector.Vector) error {
	for i, x := range vector.Values[T](fields[0]) {
		k.states[i] = best[T]{x, !fields[0].IsNull(i)}
	}
	return nil
}

// valueExtreme is min or max of any other type.
type valueExtreme struct {
	cells
	order func(a, b []byte) int
	sign  int
}

func (k *valueExtreme) offer(g uint32, value []byte) {
	if !k.present[g] || k.order(value, k.get(g)) == k.sign {
		k.set(g, value)
	}
}

func (k *valueExtreme) add(groups []uint32, in *input) {
	for i, g := range groups {
		k.offer(g, k.bytesOf(in.args[0], i))
	}
}

func (k *valueExtreme) merge(groups []uint32, from kernel, sources []uint32) {
	others := from.(*valueExtreme)
	for i, g := range groups {
		if others.present[sources[i]] {
			k.offer(g, others.get(sources[i]))
		}
	}
}

func (k *valueExtreme) finish(dst *vector.Vector, groups []uint32) error {
	k.appendTo(dst, groups)
	return nil
}

func (k *valueExtreme) encode(fields []*vector.Vector, groups []uint32) {
	k.appendTo(fields[0], groups)
}

func (k *valueExtreme) decode(fields []*vector.Vector) error {
	k.load(fields[0])
	return nil
}
