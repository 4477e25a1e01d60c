// Package types names the SQL types and says how a value of each lies in memory.
package types

import "fmt"

// Kind is a SQL type without its parameters. The numbers are stored in the catalog, so none is
// ever changed or reused.
type Kind uint8

// The kinds, each with its value in memory.
const (
	KindNull        Kind = 0  // the type of a bare NULL; a byte that is never read
	KindBool        Kind = 1  // bool
	KindInt16       Kind = 2  // int16
	KindInt32       Kind = 3  // int32
	KindInt64       Kind = 4  // int64
	KindFloat32     Kind = 5  // float32
	KindFloat64     Kind = 6  // float64
	KindDecimal     Kind = 7  // the unscaled int64 up to 18 digits, else Int128
	KindText        Kind = 8  // UTF-8 bytes
	KindBytes       Kind = 9  // bytes
	KindDate        Kind = 10 // int32 days since 1970
	KindTimestamp   Kind = 11 // int64 microseconds since 1970, or nanoseconds at precision 9
	KindTimestampTZ Kind = 12 // as KindTimestamp, in UTC
	KindInterval    Kind = 13 // IntervalValue
	KindTime        Kind = 14 // int64 microseconds since midnight, up to 24:00
	KindUUID        Kind = 15 // Int128, as UUIDOf lays it
	KindJSON        Kind = 16 // valid JSON text, as it was written
	KindJSONB       Kind = 17 // JSON text in the normal form of package jsonb
	KindArray       Kind = 18 // elements of one dimension, packed by package array
)

// MaxColumns bounds the columns of a table, and of any result.
const MaxColumns = 4096

// Limits of NUMERIC.
const (
	MaxDecimalDigits      = 38
	MaxShortDecimalDigits = 18
)

// Type is a SQL type. Two types are the same exactly when they are ==.
type Type struct {
	Kind Kind
	// Elem is the kind of an array's elements, which the other fields then describe.
	Elem Kind
	// Precision is a decimal's digits, or a timestamp's fractional digits: 6 or 9.
	Precision uint8
	Scale     uint8
	// Length is the n of VARCHAR(n), in characters, and 0 for TEXT.
	Length int32
}

// The types that take no parameters.
var (
	Null            = Type{Kind: KindNull}
	Bool            = Type{Kind: KindBool}
	Int16           = Type{Kind: KindInt16}
	Int32           = Type{Kind: KindInt32}
	Int64           = Type{Kind: KindInt64}
	Float32         = Type{Kind: KindFloat32}
	Float64         = Type{Kind: KindFloat64}
	Text            = Type{Kind: KindText}
	Bytes           = Type{Kind: KindBytes}
	Date            = Type{Kind: KindDate}
	Timestamp       = Type{Kind: KindTimestamp, Precision: 6}
	TimestampTZ     = Type{Kind: KindTimestampTZ, Precision: 6}
	TimestampNano   = Type{Kind: KindTimestamp, Precision: 9}
	TimestampTZNano = Type{Kind: KindTimestampTZ, Precision: 9}
	Interval        = Type{Kind: KindInterval}
	Time            = Type{Kind: KindTime}
	UUID            = Type{Kind: KindUUID}
	JSON            = Type{Kind: KindJSON}
	JSONB           = Type{Kind: KindJSONB}
	// Numeric is what a bare NUMERIC means.
	Numeric = Decimal(MaxDecimalDigits, 9)
)

// Decimal returns NUMERIC(precision, scale).
func Decimal(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: uint8(precision), Scale: uint8(scale)}
}

// ArrayOf returns the type of arrays of a type that is not an array itself.
func ArrayOf(element Type) Type {
	element.Kind, element.Elem = KindArray, element.Kind
	return element
}

// Element returns the type of an array type's elements.
func (t Type) Element() Type {
	t.Kind, t.Elem = t.Elem, KindNull
	return t
}

// IsArray reports whether t is an array type.
func (t Type) IsArray() bool { return t.Kind == KindArray }

// IsJSON reports whether t is JSON or JSONB.
func (t Type) IsJSON() bool { return t.Kind == KindJSON || t.Kind == KindJSONB }

// IsInteger reports whether t is SMALLINT, INT or BIGINT.
func (t Type) IsInteger() bool { return t.Kind >= KindInt16 && t.Kind <= KindInt64 }

// IsFloat reports whether t is REAL or DOUBLE PRECISION.
func (t Type) IsFloat() bool { return t.Kind == KindFloat32 || t.Kind == KindFloat64 }

// IsNumber reports whether t is an integer, a float or a decimal.
func (t Type) IsNumber() bool { return t.Kind >= KindInt16 && t.Kind <= KindDecimal }

// IsTimestamp reports whether t is a timestamp, with or without a time zone.
func (t Type) IsTimestamp() bool { return t.Kind == KindTimestamp || t.Kind == KindTimestampTZ }

// HasInstants reports whether t is TIMESTAMPTZ or an array of it, whose text depends on a time zone.
func (t Type) HasInstants() bool { return t.Kind == KindTimestampTZ || t.Elem == KindTimestampTZ }

// TicksPerSecond is the unit of a timestamp type's values.
func (t Type) TicksPerSecond() int64 {
	if t.Precision == 9 {
		return 1e9
	}
	return 1e6
}

var kindNames = [...]string{
	KindNull: "unknown", KindBool: "boolean", KindInt16: "smallint", KindInt32: "integer",
	KindInt64: "bigint", KindFloat32: "real", KindFloat64: "double precision",
	KindDecimal: "numeric", KindText: "text", KindBytes: "bytea", KindDate: "date",
	KindTimestamp: "timestamp", KindTimestampTZ: "timestamptz", KindInterval: "interval",
	KindTime: "time", KindUUID: "uuid", KindJSON: "json", KindJSONB: "jsonb", KindArray: "array",
}

func (k Kind) String() string { return kindNames[k] }

// BareName spells the type without its precision or length.
func (t Type) BareName() string {
	if t.IsArray() {
		return t.Elem.String() + "[]"
	}
	return t.Kind.String()
}

// String spells the type as SQL does.
func (t Type) String() string {
	switch {
	case t.IsArray():
		return t.Element().String() + "[]"
	case t.Kind == KindDecimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Length > 0:
		return fmt.Sprintf("varchar(%d)", t.Length)
	case t.IsTimestamp() && t.Precision == 9:
		return t.Kind.String() + "(9)"
	}
	return t.Kind.String()
}

// Field is a named column of a result or of incoming rows.
type Field struct {
	Name string
	Type Type
	// Key marks a column of the key by which a push query's upserts and deletes apply.
	Key bool
	// Int2Vector marks text that is written from an int2vector, which psqlODBC must be told of.
	Int2Vector bool
}
