package compare

import (
	"math"

	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Words is the number of ordinals that stand for a value: 1, 2 for the types of 16 bytes, and 0
// for text and bytes, which have none.
func Words(t types.Type) int { return (t.Width() + 7) / 8 }

// Ordinals returns, in out's memory, an integer for each listed row of v, or for all if rows is
// nil. Values order and equal each other as their ordinals do, word 0 first. An integer, date or
// timestamp is its own ordinal, and no ordinal is wider than its value. That of a NULL is
// arbitrary. v has any form, and rows any order.
func Ordinals(out []int64, v *vector.Vector, rows []uint32, word int) []int64 {
	out = vector.Sized(out, selected(v, rows))
	switch {
	case len(out) == 0:
	case v.Const:
		storedOrdinals(out[:1], v, nil, word)
		for i := range out {
			out[i] = out[0]
		}
	case v.Dict == nil:
		storedOrdinals(out, v, rows, word)
	case rows == nil:
		storedOrdinals(out, v.Dict, v.Codes[:v.Len], word)
	default:
		var codes [256]uint32
		for at := 0; at < len(rows); at += len(codes) {
			n := min(len(codes), len(rows)-at)
			vector.Gather(codes[:], v.Codes, rows[at:at+n])
			storedOrdinals(out[at:at+n], v.Dict, codes[:n], word)
		}
	}
	return out
}

// ViewOrdinals is Ordinals for a caller that only reads them, and so can share v's own memory.
// It uses scratch where it cannot.
func ViewOrdinals(scratch *[]int64, v *vector.Vector, rows []uint32) []int64 {
	if rows == nil && v.IsFlat() && v.Type.Physical() == types.PhysInt64 {
		return vector.Values[int64](v)[:v.Len]
	}
	*scratch = Ordinals(*scratch, v, rows, 0)
	return *scratch
}

func storedOrdinals(out []int64, v *vector.Vector, rows []uint32, word int) {
	switch v.Type.Physical() {
	case types.PhysBool:
		widen(out, v.Data, rows)
	case types.PhysInt16:
		widen(out, vector.Values[int16](v), rows)
	case types.PhysInt32:
		widen(out, vector.Values[int32](v), rows)
	case types.PhysInt64:
		widen(out, vector.Values[int64](v), rows)
	case types.PhysFloat32:
		widen(out, vector.Values[int32](v), rows)
		simd.OrderFloats(out, out, math.MaxInt32, 0x7f800000)
	case types.PhysFloat64:
		values := vector.Values[int64](v)
		if rows != nil {
			widen(out, values, rows)
			values = out
		}
		simd.OrderFloats(out, values, math.MaxInt64, 0x7ff0000000000000)
	default:
		wideOrdinals(out, v, rows, word)
	}
}

func widen[T types.Integer | uint8](out []int64, values []T, rows []uint32) {
	if rows == nil {
		simd.Widen(out, values)
		return
	}
	for i, row := range rows[:len(out)] {
		out[i] = int64(values[row])
	}
}

func wideOrdinals(out []int64, v *vector.Vector, rows []uint32, word int) {
	for i := range out {
		row := i
		if rows != nil {
			row = int(rows[i])
		}
		value := vector.Values[types.Int128](v)[row]
		if v.Type.Kind == types.KindInterval {
			value = micros(vector.Values[types.IntervalValue](v)[row])
		}
		out[i] = [2]int64{value.Hi, int64(value.Lo) ^ math.MinInt64}[word]
	}
}
