package types

import "encoding/binary"

// Physical is how values lie in memory. Kernels that move, compare or encode values branch on
// it rather than on the kind.
type Physical uint8

// The physical classes.
const (
	PhysBool Physical = iota
	PhysInt16
	PhysInt32
	PhysInt64
	PhysFloat32
	PhysFloat64
	PhysInt128
	PhysInterval
	PhysBytes
)

// Physical returns the class of t's values.
func (t Type) Physical() Physical {
	if t.Kind == KindDecimal && t.Precision > MaxShortDecimalDigits {
		return PhysInt128
	}
	return physicalOfKind[t.Kind]
}

// Width is the bytes that one value takes, or 0 where that varies.
func (t Type) Width() int { return int(widthOfPhysical[t.Physical()]) }

// IsKnown reports whether a type that was read from a file is of a kind that this build has.
func (t Type) IsKnown() bool { return int(max(t.Kind, t.Elem)) < len(physicalOfKind) }

var physicalOfKind = [...]Physical{
	KindNull: PhysBool, KindBool: PhysBool, KindInt16: PhysInt16, KindInt32: PhysInt32,
	KindInt64: PhysInt64, KindFloat32: PhysFloat32, KindFloat64: PhysFloat64,
	KindDecimal: PhysInt64, KindText: PhysBytes, KindBytes: PhysBytes, KindDate: PhysInt32,
	KindTimestamp: PhysInt64, KindTimestampTZ: PhysInt64, KindInterval: PhysInterval,
	KindTime: PhysInt64, KindUUID: PhysInt128, KindJSON: PhysBytes, KindJSONB: PhysBytes, KindArray: PhysBytes,
}

var widthOfPhysical = [...]uint8{
	PhysBool: 1, PhysInt16: 2, PhysInt32: 4, PhysInt64: 8, PhysFloat32: 4, PhysFloat64: 8,
	PhysInt128: 16, PhysInterval: 16, PhysBytes: 0,
}

// Int128 is a two's-complement integer, laid out as Arrow's decimal128.
type Int128 struct {
	Lo uint64
	Hi int64
}

// UUIDOf returns the value of a UUID's 16 bytes. Their first bit is flipped, so that UUIDs order
// as signed integers the way their bytes do.
func UUIDOf(bytes []byte) Int128 {
	return UUIDOfHalves(binary.BigEndian.Uint64(bytes), binary.BigEndian.Uint64(bytes[8:]))
}

// UUIDOfHalves is UUIDOf for the first and the last eight bytes, as numbers.
func UUIDOfHalves(first, second uint64) Int128 { return Int128{Hi: int64(first ^ 1<<63), Lo: second} }

// UUIDHalves is the inverse of UUIDOfHalves.
func UUIDHalves(value Int128) (first, second uint64) { return uint64(value.Hi) ^ 1<<63, value.Lo }

// AppendUUID is the inverse of UUIDOf.
func AppendUUID(dst []byte, value Int128) []byte {
	first, second := UUIDHalves(value)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, first), second)
}

// IntervalValue is PostgreSQL's interval. As there, it compares with a month as 30 days and a
// day as 24 hours.
type IntervalValue struct {
	Months, Days int32
	Micros       int64
}

// Integer is the Go types of integer-like values.
type Integer interface{ ~int16 | ~int32 | ~int64 }

// Float is the Go types of floating-point values.
type Float interface{ ~float32 | ~float64 }

// Number is the Go types that have native arithmetic and order.
type Number interface{ Integer | Float }

// IsNaN is math.IsNaN for any Number.
func IsNaN[T Number](x T) bool {
	return x != x //nolint:gocritic // Only NaN differs from itself, and integers pay nothing.
}

// Fixed is the Go types through which fixed-width values may be viewed.
type Fixed interface {
	Number | ~bool | ~uint8 | ~uint16 | ~uint32 | ~uint64 | Int128 | IntervalValue
}
