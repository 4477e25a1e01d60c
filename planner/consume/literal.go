package consume

import (
	"math"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/plan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

// Freshet writes each type and literal in one way, which package plan reads. This file reads those
// that only other producers write, each as the narrowest of Freshet's that holds it.

// unsigned is the type variation by which Arrow's producers mark an integer that has no sign.
const unsigned = 1

func (r *reader) typeOf(t *pb.Type) types.Type {
	switch kind := t.GetKind().(type) {
	case *pb.Type_I8_:
		return types.Int16
	case *pb.Type_I16_:
		if kind.I16.TypeVariationReference == unsigned {
			return types.Int32
		}
	case *pb.Type_I32_:
		if kind.I32.TypeVariationReference == unsigned {
			return types.Int64
		}
	case *pb.Type_FixedChar_:
		return types.Text
	case *pb.Type_FixedBinary_:
		return types.Bytes
	case *pb.Type_Time_:
		return types.Time
	case *pb.Type_IntervalYear_, *pb.Type_IntervalDay_:
		return types.Interval
	case *pb.Type_Timestamp_:
		return types.Timestamp
	case *pb.Type_TimestampTz:
		return types.TimestampTZ
	case *pb.Type_PrecisionTimestamp_:
		if isCoarse(kind.PrecisionTimestamp.Precision) {
			return types.Timestamp
		}
	case *pb.Type_PrecisionTimestampTz:
		if isCoarse(kind.PrecisionTimestampTz.Precision) {
			return types.TimestampTZ
		}
	case *pb.Type_UserDefined_:
		if r.namesNull(kind.UserDefined.TypeReference) {
			return types.Null
		}
	}
	parsed, err := plan.ParseType(t)
	r.ok(err)
	return parsed
}

func isCoarse(precision int32) bool { return precision >= 0 && precision < 6 }

// namesNull reports whether an anchor is that of Arrow's type for a bare NULL.
func (r *reader) namesNull(anchor uint32) bool {
	for _, declaration := range r.plan.Extensions {
		if t := declaration.GetExtensionType(); t != nil && t.TypeAnchor == anchor {
			return t.Name == "null"
		}
	}
	return false
}

func (r *reader) literal(literal *pb.Expression_Literal) *logical.Expr {
	value := r.foreignValue(literal)
	if value == nil {
		var err error
		value, err = plan.ParseLiteral(literal)
		r.ok(err)
	}
	if r.err != nil {
		return r.fail(nil)
	}
	return logical.Constant(value)
}

// foreignValue returns nil for a literal that package plan reads.
//
//nolint:staticcheck // Ibis writes the deprecated literals.
func (r *reader) foreignValue(literal *pb.Expression_Literal) *vector.Vector {
	switch value := literal.GetLiteralType().(type) {
	case *pb.Expression_Literal_Null:
		return logical.Null(r.typeOf(value.Null)).Value
	case *pb.Expression_Literal_I8:
		if value.I8 < math.MinInt8 || value.I8 > math.MaxUint8 {
			r.malformed("%d is not an i8", value.I8)
		}
		return vector.Of(types.Int16, int16(value.I8))
	case *pb.Expression_Literal_I16:
		if literal.TypeVariationReference == unsigned {
			return vector.Of(types.Int32, value.I16)
		}
	case *pb.Expression_Literal_I32:
		if literal.TypeVariationReference == unsigned {
			return vector.Of(types.Int64, int64(uint32(value.I32)))
		}
	case *pb.Expression_Literal_I64:
		if literal.TypeVariationReference == unsigned && value.I64 < 0 {
			r.refuse("an unsigned Substrait integer past the range of bigint")
		}
	case *pb.Expression_Literal_FixedChar:
		return vector.OfStrings(types.Text, value.FixedChar)
	case *pb.Expression_Literal_FixedBinary:
		return vector.OfStrings(types.Bytes, string(value.FixedBinary))
	case *pb.Expression_Literal_Time:
		return r.literal(&pb.Expression_Literal{LiteralType: &pb.Expression_Literal_PrecisionTime_{
			PrecisionTime: &pb.Expression_Literal_PrecisionTime{Precision: 6, Value: value.Time},
		}}).Value
	case *pb.Expression_Literal_Timestamp:
		return vector.Of(types.Timestamp, value.Timestamp)
	case *pb.Expression_Literal_TimestampTz:
		return vector.Of(types.TimestampTZ, value.TimestampTz)
	case *pb.Expression_Literal_PrecisionTimestamp_:
		return r.coarseInstant(types.Timestamp, value.PrecisionTimestamp)
	case *pb.Expression_Literal_PrecisionTimestampTz:
		return r.coarseInstant(types.TimestampTZ, value.PrecisionTimestampTz)
	case *pb.Expression_Literal_IntervalYearToMonth_:
		return r.interval(value.IntervalYearToMonth, nil)
	case *pb.Expression_Literal_IntervalDayToSecond_:
		return r.interval(nil, value.IntervalDayToSecond)
	case *pb.Expression_Literal_IntervalCompound_:
		return r.interval(value.IntervalCompound.IntervalYearToMonth, value.IntervalCompound.IntervalDayToSecond)
	}
	return nil
}

func (r *reader) coarseInstant(t types.Type, instant *pb.Expression_Literal_PrecisionTimestamp) *vector.Vector {
	if !isCoarse(instant.Precision) {
		return nil
	}
	return vector.Of(t, r.micros(instant.Value, instant.Precision))
}

func (r *reader) interval(long *pb.Expression_Literal_IntervalYearToMonth, short *pb.Expression_Literal_IntervalDayToSecond) *vector.Vector {
	micros := int64(short.GetMicroseconds()) //nolint:staticcheck // Older producers write it.
	if micros == 0 {
		micros = r.micros(short.GetSubseconds(), short.GetPrecision())
	}
	value, err := plan.ParseLiteral(&pb.Expression_Literal{LiteralType: &pb.Expression_Literal_IntervalCompound_{
		IntervalCompound: &pb.Expression_Literal_IntervalCompound{
			IntervalYearToMonth: long,
			IntervalDayToSecond: &pb.Expression_Literal_IntervalDayToSecond{
				Days: short.GetDays(), Seconds: short.GetSeconds(), Subseconds: micros,
				PrecisionMode: &pb.Expression_Literal_IntervalDayToSecond_Precision{Precision: 6},
			},
		},
	}})
	r.ok(err)
	return value
}

// micros restates a count of 10^-precision seconds, which it must do exactly.
func (r *reader) micros(ticks int64, precision int32) int64 {
	if precision < 0 || precision > 12 {
		r.malformed("%d is not the precision of a time", precision)
		return 0
	}
	factor := int64(math.Pow10(int(max(precision-6, 6-precision))))
	switch {
	case precision > 6 && ticks%factor == 0:
		return ticks / factor
	case precision <= 6 && ticks*factor/factor == ticks:
		return ticks * factor
	}
	r.refuse("a Substrait time that 64 bits of microseconds cannot hold")
	return 0
}
