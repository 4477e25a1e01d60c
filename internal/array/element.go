package array

import (
	"bytes"
	"encoding/binary"
	"math"

	"freshet/internal/int128"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const (
	intervalBytes = 24
	microsPerDay  = 86_400e6
)

var bigEndian = binary.BigEndian

// Append adds a row of v, which has any form, to an array of v's type. The row may be NULL.
func Append(dst []byte, v *vector.Vector, row int) []byte {
	v, i := v.Locate(row)
	if len(v.Nulls) > 0 && v.Nulls[i] {
		return LayoutOf(v.Type).AppendNull(dst)
	}
	switch v.Type.Physical() {
	case types.PhysBool:
		return append(dst, markValue, v.Data[i])
	case types.PhysInt16:
		return bigEndian.AppendUint16(append(dst, markValue), vector.Values[uint16](v)[i]^1<<15)
	case types.PhysInt32:
		return bigEndian.AppendUint32(append(dst, markValue), vector.Values[uint32](v)[i]^1<<31)
	case types.PhysInt64:
		return bigEndian.AppendUint64(append(dst, markValue), vector.Values[uint64](v)[i]^1<<63)
	case types.PhysFloat32:
		return bigEndian.AppendUint32(append(dst, markValue), orderedFloat(vector.Values[uint32](v)[i], 1<<31, 0x7f800000))
	case types.PhysFloat64:
		return bigEndian.AppendUint64(append(dst, markValue), orderedFloat(vector.Values[uint64](v)[i], 1<<63, 0x7ff<<52))
	case types.PhysInt128:
		return appendWide(append(dst, markValue), vector.Values[types.Int128](v)[i])
	case types.PhysInterval:
		span := vector.Values[types.IntervalValue](v)[i]
		length, _ := int128.Add(calendarMicros(span), int128.FromInt64(span.Micros))
		dst = appendWide(append(dst, markValue), length)
		return bigEndian.AppendUint32(bigEndian.AppendUint32(dst, uint32(span.Months)), uint32(span.Days))
	}
	return AppendBytes(dst, v.Bytes(i))
}

// AppendBytes adds a value to an array of text, bytes or JSON.
func AppendBytes[S ~string | ~[]byte](dst []byte, value S) []byte {
	dst = append(dst, markValue)
	start := 0
	for i := range len(value) {
		if b := value[i]; b <= escape {
			dst, start = append(append(dst, value[start:i]...), escape, b+1), i+1
		}
	}
	return append(append(dst, value[start:]...), endOfText)
}

// Pack adds rows [lo, hi) of v, which has any form, to an array of v's type.
func Pack(dst []byte, v *vector.Vector, lo, hi int) []byte {
	for row := lo; row < hi; row++ {
		dst = Append(dst, v, row)
	}
	return dst
}

// Unpack adds an array's elements to dst, a flat vector of their type.
func Unpack(dst *vector.Vector, packed []byte) {
	layout := LayoutOf(dst.Type)
	if layout.stride > 0 {
		layout.unpackFixed(dst, packed)
		return
	}
	for element := range layout.Elements(packed) {
		if IsNull(element) {
			dst.AppendNulls(1)
		} else {
			dst.AppendBytes(Bytes(element))
		}
	}
}

func (l Layout) unpackFixed(dst *vector.Vector, packed []byte) {
	switch dst.Type.Physical() {
	case types.PhysBool:
		unpackEach(l, dst, packed, func(value []byte) bool { return value[0] != 0 })
	case types.PhysInt16:
		unpackEach(l, dst, packed, func(value []byte) uint16 { return bigEndian.Uint16(value) ^ 1<<15 })
	case types.PhysInt32:
		unpackEach(l, dst, packed, func(value []byte) uint32 { return bigEndian.Uint32(value) ^ 1<<31 })
	case types.PhysInt64:
		unpackEach(l, dst, packed, func(value []byte) uint64 { return bigEndian.Uint64(value) ^ 1<<63 })
	case types.PhysFloat32:
		unpackEach(l, dst, packed, func(value []byte) uint32 { return floatBits(bigEndian.Uint32(value), 1<<31) })
	case types.PhysFloat64:
		unpackEach(l, dst, packed, func(value []byte) uint64 { return floatBits(bigEndian.Uint64(value), 1<<63) })
	case types.PhysInt128:
		unpackEach(l, dst, packed, wide)
	default:
		unpackEach(l, dst, packed, intervalOf)
	}
}

func unpackEach[T types.Fixed](l Layout, dst *vector.Vector, packed []byte, read func([]byte) T) {
	first := dst.Len
	values := vector.Extend[T](dst, l.Len(packed))
	for i := range values {
		if element := packed[i*l.stride:]; IsNull(element) {
			values[i], dst.NullFlags()[first+i] = *new(T), true
		} else {
			values[i] = read(element[1:])
		}
	}
}

func intervalOf(value []byte) types.IntervalValue {
	span := types.IntervalValue{Months: int32(bigEndian.Uint32(value[16:])), Days: int32(bigEndian.Uint32(value[20:]))}
	span.Micros = int64(wide(value).Lo - calendarMicros(span).Lo)
	return span
}

// Bytes returns the value of an element of text, bytes or JSON that is not NULL. It shares the
// element's memory unless the value has a byte 00 or 01.
func Bytes(element []byte) []byte {
	value := element[1 : len(element)-1]
	if bytes.IndexByte(value, escape) < 0 {
		return value
	}
	plain := make([]byte, 0, len(value))
	for i := 0; i < len(value); i++ {
		if b := value[i]; b == escape && i+1 < len(value) {
			plain, i = append(plain, value[i+1]-1), i+1
		} else {
			plain = append(plain, b)
		}
	}
	return plain
}

// orderedFloat arranges a float's bits to sort as unsigned, with one NaN, above infinity.
func orderedFloat[T uint32 | uint64](bits, sign, infinity T) T {
	switch {
	case bits&^sign > infinity:
		return infinity | infinity>>1 | sign
	case bits&sign != 0:
		return ^bits
	}
	return bits | sign
}

func floatBits[T uint32 | uint64](ordered, sign T) T {
	if ordered&sign == 0 {
		return ^ordered
	}
	return ordered &^ sign
}

func appendWide(dst []byte, value types.Int128) []byte {
	return bigEndian.AppendUint64(bigEndian.AppendUint64(dst, uint64(value.Hi^math.MinInt64)), value.Lo)
}

func wide(value []byte) types.Int128 {
	return types.Int128{Hi: int64(bigEndian.Uint64(value)) ^ math.MinInt64, Lo: bigEndian.Uint64(value[8:])}
}

func calendarMicros(span types.IntervalValue) types.Int128 {
	return int128.Mul64(30*int64(span.Months)+int64(span.Days), microsPerDay)
}
