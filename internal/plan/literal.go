package plan

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/calendar"
	"freshet/internal/convert"
	"freshet/internal/int128"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Literal spells one row of v.
func Literal(v *vector.Vector, row int) *pb.Expression {
	literal := new(pb.Expression_Literal)
	if v.Type.Kind == types.KindNull || v.IsNull(row) {
		literal.LiteralType = &pb.Expression_Literal_Null{Null: Type(v.Type)}
	} else {
		literal.Nullable = true
		stored, i := v.Locate(row)
		setValue(literal, stored, i)
	}
	return &pb.Expression{RexType: &pb.Expression_Literal_{Literal: literal}}
}

func setValue(out *pb.Expression_Literal, v *vector.Vector, i int) {
	t := v.Type
	switch t.Kind {
	case types.KindBool:
		out.LiteralType = &pb.Expression_Literal_Boolean{Boolean: vector.Values[bool](v)[i]}
	case types.KindInt16:
		out.LiteralType = &pb.Expression_Literal_I16{I16: int32(vector.Values[int16](v)[i])}
	case types.KindInt32:
		out.LiteralType = &pb.Expression_Literal_I32{I32: vector.Values[int32](v)[i]}
	case types.KindInt64:
		out.LiteralType = &pb.Expression_Literal_I64{I64: vector.Values[int64](v)[i]}
	case types.KindFloat32:
		out.LiteralType = &pb.Expression_Literal_Fp32{Fp32: vector.Values[float32](v)[i]}
	case types.KindFloat64:
		out.LiteralType = &pb.Expression_Literal_Fp64{Fp64: vector.Values[float64](v)[i]}
	case types.KindDecimal:
		out.LiteralType = &pb.Expression_Literal_Decimal_{Decimal: decimalLiteral(v, i)}
	case types.KindText:
		text := string(v.Bytes(i))
		out.LiteralType = &pb.Expression_Literal_String_{String_: text}
		if t.Length > 0 {
			out.LiteralType = &pb.Expression_Literal_VarChar_{VarChar: &pb.Expression_Literal_VarChar{Value: text, Length: uint32(t.Length)}}
		}
	case types.KindBytes:
		out.LiteralType = &pb.Expression_Literal_Binary{Binary: append([]byte{}, v.Bytes(i)...)}
	case types.KindDate:
		out.LiteralType = &pb.Expression_Literal_Date{Date: vector.Values[int32](v)[i]}
	case types.KindTimestamp, types.KindTimestampTZ:
		instant := &pb.Expression_Literal_PrecisionTimestamp{Precision: int32(t.Precision), Value: vector.Values[int64](v)[i]}
		out.LiteralType = &pb.Expression_Literal_PrecisionTimestamp_{PrecisionTimestamp: instant}
		if t.Kind == types.KindTimestampTZ {
			out.LiteralType = &pb.Expression_Literal_PrecisionTimestampTz{PrecisionTimestampTz: instant}
		}
	case types.KindInterval:
		out.LiteralType = &pb.Expression_Literal_IntervalCompound_{IntervalCompound: intervalLiteral(vector.Values[types.IntervalValue](v)[i])}
	case types.KindTime:
		out.LiteralType = &pb.Expression_Literal_PrecisionTime_{PrecisionTime: &pb.Expression_Literal_PrecisionTime{Precision: 6, Value: vector.Values[int64](v)[i]}}
	case types.KindUUID:
		out.LiteralType = &pb.Expression_Literal_Uuid{Uuid: types.AppendUUID(nil, vector.Values[types.Int128](v)[i])}
	case types.KindJSON, types.KindJSONB:
		out.LiteralType, out.TypeVariationReference = &pb.Expression_Literal_String_{String_: string(v.Bytes(i))}, stringVariation(t)
	case types.KindArray:
		setList(out, t, v.Bytes(i))
	}
}

func decimalLiteral(v *vector.Vector, i int) *pb.Expression_Literal_Decimal {
	var value types.Int128
	if v.Type.Physical() == types.PhysInt64 {
		value = int128.FromInt64(vector.Values[int64](v)[i])
	} else {
		value = vector.Values[types.Int128](v)[i]
	}
	encoded := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, value.Lo), uint64(value.Hi))
	return &pb.Expression_Literal_Decimal{Value: encoded, Precision: int32(v.Type.Precision), Scale: int32(v.Type.Scale)}
}

// intervalLiteral leaves in the subseconds whatever the 32-bit seconds cannot hold.
func intervalLiteral(value types.IntervalValue) *pb.Expression_Literal_IntervalCompound {
	seconds := min(max(value.Micros/1e6, math.MinInt32), math.MaxInt32)
	return &pb.Expression_Literal_IntervalCompound{
		IntervalYearToMonth: &pb.Expression_Literal_IntervalYearToMonth{Years: value.Months / 12, Months: value.Months % 12},
		IntervalDayToSecond: &pb.Expression_Literal_IntervalDayToSecond{
			Days: value.Days, Seconds: int32(seconds), Subseconds: value.Micros - seconds*1e6,
			PrecisionMode: &pb.Expression_Literal_IntervalDayToSecond_Precision{Precision: 6},
		},
	}
}

// ParseLiteral returns a literal as a flat vector of one row.
func ParseLiteral(literal *pb.Expression_Literal) (*vector.Vector, error) {
	switch value := literal.GetLiteralType().(type) {
	case *pb.Expression_Literal_Null:
		t, err := ParseType(value.Null)
		return vector.Null(t), err
	case *pb.Expression_Literal_Boolean:
		return vector.Of(types.Bool, value.Boolean), nil
	case *pb.Expression_Literal_I16:
		if value.I16 != int32(int16(value.I16)) {
			return nil, Malformed("%d is not an i16", value.I16)
		}
		return vector.Of(types.Int16, int16(value.I16)), nil
	case *pb.Expression_Literal_I32:
		return vector.Of(types.Int32, value.I32), nil
	case *pb.Expression_Literal_I64:
		return vector.Of(types.Int64, value.I64), nil
	case *pb.Expression_Literal_Fp32:
		return vector.Of(types.Float32, value.Fp32), nil
	case *pb.Expression_Literal_Fp64:
		return vector.Of(types.Float64, value.Fp64), nil
	case *pb.Expression_Literal_Decimal_:
		return parseDecimal(value.Decimal)
	case *pb.Expression_Literal_String_:
		v := vector.New(stringType(literal.GetTypeVariationReference()))
		return v, convert.Cast(v, vector.OfStrings(types.Text, value.String_), nil, nil)
	case *pb.Expression_Literal_VarChar_:
		t, err := varcharType(int64(value.VarChar.GetLength()))
		if err == nil && utf8.RuneCountInString(value.VarChar.GetValue()) > int(t.Length) {
			err = Malformed("a literal is too long for %s", t)
		}
		if err != nil {
			return nil, err
		}
		return vector.OfStrings(t, value.VarChar.GetValue()), nil
	case *pb.Expression_Literal_Binary:
		return vector.OfStrings(types.Bytes, string(value.Binary)), nil
	case *pb.Expression_Literal_Date:
		return vector.Of(types.Date, value.Date), nil
	case *pb.Expression_Literal_PrecisionTimestamp_:
		t, err := timestampType(types.KindTimestamp, value.PrecisionTimestamp.GetPrecision())
		return vector.Of(t, value.PrecisionTimestamp.GetValue()), err
	case *pb.Expression_Literal_PrecisionTimestampTz:
		t, err := timestampType(types.KindTimestampTZ, value.PrecisionTimestampTz.GetPrecision())
		return vector.Of(t, value.PrecisionTimestampTz.GetValue()), err
	case *pb.Expression_Literal_IntervalCompound_:
		return parseInterval(value.IntervalCompound)
	case *pb.Expression_Literal_PrecisionTime_:
		t, err := timeType(value.PrecisionTime.GetPrecision())
		micros := value.PrecisionTime.GetValue()
		if err == nil && (micros < 0 || micros > calendar.MicrosPerDay) {
			err = Malformed("a time literal is out of range")
		}
		return vector.Of(t, micros), err
	case *pb.Expression_Literal_Uuid:
		if len(value.Uuid) != types.UUID.Width() {
			return nil, Malformed("a uuid literal has %d bytes instead of 16", len(value.Uuid))
		}
		return vector.Of(types.UUID, types.UUIDOf(value.Uuid)), nil
	case *pb.Expression_Literal_List_:
		return parseList(value.List)
	case *pb.Expression_Literal_EmptyList:
		t, err := parseListType(value.EmptyList)
		if err != nil {
			return nil, err
		}
		return vector.OfStrings(t, ""), nil
	}
	return nil, Refuse(literal, "literal_type", "literal")
}

func parseDecimal(literal *pb.Expression_Literal_Decimal) (*vector.Vector, error) {
	t, err := decimalType(literal.GetPrecision(), literal.GetScale())
	if err != nil {
		return nil, err
	}
	encoded := literal.GetValue()
	if len(encoded) != 16 {
		return nil, Malformed("a decimal literal has %d bytes instead of 16", len(encoded))
	}
	value := types.Int128{Lo: binary.LittleEndian.Uint64(encoded), Hi: int64(binary.LittleEndian.Uint64(encoded[8:]))}
	if !int128.Fits(value, int(t.Precision)) {
		return nil, Malformed("a literal has too many digits for %s", t)
	}
	if t.Physical() == types.PhysInt64 {
		return vector.Of(t, int64(value.Lo)), nil
	}
	return vector.Of(t, value), nil
}

func parseInterval(literal *pb.Expression_Literal_IntervalCompound) (*vector.Vector, error) {
	long, short := literal.GetIntervalYearToMonth(), literal.GetIntervalDayToSecond()
	if short != nil && short.GetPrecision() != 6 {
		return nil, sqlerr.Unsupported("a Substrait interval of precision %d", short.GetPrecision())
	}
	months := int64(long.GetYears())*12 + int64(long.GetMonths())
	total, _ := int128.Add(int128.Mul64(int64(short.GetSeconds()), 1e6), int128.FromInt64(short.GetSubseconds()))
	micros, fits := int128.ToInt64(total)
	if !fits || months != int64(int32(months)) {
		return nil, Malformed("an interval literal is out of range")
	}
	return vector.Of(types.Interval, types.IntervalValue{Months: int32(months), Days: short.GetDays(), Micros: micros}), nil
}
