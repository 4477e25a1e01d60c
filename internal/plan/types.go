// Package plan spells types, literals, columns and function names in Substrait, for the planner
// that writes plans and the executor that reads them. Parsing never trusts a message.
package plan

import (
	"math"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

const nullable = pb.Type_NULLABILITY_NULLABLE

// Type spells t, as nullable. Substrait has no type for a bare NULL, so the empty struct stands in.
func Type(t types.Type) *pb.Type {
	out := new(pb.Type)
	precision := int32(t.Precision)
	switch t.Kind {
	case types.KindNull:
		out.Kind = &pb.Type_Struct_{Struct: &pb.Type_Struct{Nullability: nullable}}
	case types.KindBool:
		out.Kind = &pb.Type_Bool{Bool: &pb.Type_Boolean{Nullability: nullable}}
	case types.KindInt16:
		out.Kind = &pb.Type_I16_{I16: &pb.Type_I16{Nullability: nullable}}
	case types.KindInt32:
		out.Kind = &pb.Type_I32_{I32: &pb.Type_I32{Nullability: nullable}}
	case types.KindInt64:
		out.Kind = &pb.Type_I64_{I64: &pb.Type_I64{Nullability: nullable}}
	case types.KindFloat32:
		out.Kind = &pb.Type_Fp32{Fp32: &pb.Type_FP32{Nullability: nullable}}
	case types.KindFloat64:
		out.Kind = &pb.Type_Fp64{Fp64: &pb.Type_FP64{Nullability: nullable}}
	case types.KindDecimal:
		out.Kind = &pb.Type_Decimal_{Decimal: &pb.Type_Decimal{Precision: precision, Scale: int32(t.Scale), Nullability: nullable}}
	case types.KindText:
		out.Kind = &pb.Type_String_{String_: &pb.Type_String{Nullability: nullable}}
		if t.Length > 0 {
			out.Kind = &pb.Type_Varchar{Varchar: &pb.Type_VarChar{Length: t.Length, Nullability: nullable}}
		}
	case types.KindBytes:
		out.Kind = &pb.Type_Binary_{Binary: &pb.Type_Binary{Nullability: nullable}}
	case types.KindDate:
		out.Kind = &pb.Type_Date_{Date: &pb.Type_Date{Nullability: nullable}}
	case types.KindTimestamp:
		out.Kind = &pb.Type_PrecisionTimestamp_{PrecisionTimestamp: &pb.Type_PrecisionTimestamp{Precision: precision, Nullability: nullable}}
	case types.KindTimestampTZ:
		out.Kind = &pb.Type_PrecisionTimestampTz{PrecisionTimestampTz: &pb.Type_PrecisionTimestampTZ{Precision: precision, Nullability: nullable}}
	case types.KindInterval:
		out.Kind = &pb.Type_IntervalCompound_{IntervalCompound: &pb.Type_IntervalCompound{Precision: 6, Nullability: nullable}}
	case types.KindTime:
		out.Kind = &pb.Type_PrecisionTime_{PrecisionTime: &pb.Type_PrecisionTime{Precision: 6, Nullability: nullable}}
	case types.KindUUID:
		out.Kind = &pb.Type_Uuid{Uuid: &pb.Type_UUID{Nullability: nullable}}
	case types.KindJSON, types.KindJSONB:
		out.Kind = &pb.Type_String_{String_: &pb.Type_String{TypeVariationReference: stringVariation(t), Nullability: nullable}}
	case types.KindArray:
		out.Kind = &pb.Type_List_{List: &pb.Type_List{Type: Type(t.Element()), Nullability: nullable}}
	}
	return out
}

// ParseType is the inverse of Type.
func ParseType(t *pb.Type) (types.Type, error) {
	switch kind := t.GetKind().(type) {
	case *pb.Type_Bool:
		return types.Bool, nil
	case *pb.Type_I16_:
		return types.Int16, nil
	case *pb.Type_I32_:
		return types.Int32, nil
	case *pb.Type_I64_:
		return types.Int64, nil
	case *pb.Type_Fp32:
		return types.Float32, nil
	case *pb.Type_Fp64:
		return types.Float64, nil
	case *pb.Type_Decimal_:
		return decimalType(kind.Decimal.GetPrecision(), kind.Decimal.GetScale())
	case *pb.Type_String_:
		return stringType(kind.String_.GetTypeVariationReference()), nil
	case *pb.Type_Varchar:
		return varcharType(int64(kind.Varchar.GetLength()))
	case *pb.Type_Binary_:
		return types.Bytes, nil
	case *pb.Type_Date_:
		return types.Date, nil
	case *pb.Type_PrecisionTimestamp_:
		return timestampType(types.KindTimestamp, kind.PrecisionTimestamp.GetPrecision())
	case *pb.Type_PrecisionTimestampTz:
		return timestampType(types.KindTimestampTZ, kind.PrecisionTimestampTz.GetPrecision())
	case *pb.Type_IntervalCompound_:
		return types.Interval, nil
	case *pb.Type_PrecisionTime_:
		return timeType(kind.PrecisionTime.GetPrecision())
	case *pb.Type_Uuid:
		return types.UUID, nil
	case *pb.Type_List_:
		return parseListType(kind.List)
	case *pb.Type_Struct_:
		if len(kind.Struct.GetTypes()) == 0 {
			return types.Null, nil
		}
	}
	return types.Null, Refuse(t, "kind", "type")
}

// JSON and JSONB are variations of string. Their numbers keep clear of the small ones by which
// other producers mark Arrow's layouts of text.
const jsonVariation, jsonbVariation = 1001, 1002

func stringVariation(t types.Type) uint32 {
	if t == types.JSON {
		return jsonVariation
	}
	return jsonbVariation
}

func stringType(variation uint32) types.Type {
	switch variation {
	case jsonVariation:
		return types.JSON
	case jsonbVariation:
		return types.JSONB
	}
	return types.Text
}

func timeType(precision int32) (types.Type, error) {
	if precision != 6 {
		return types.Null, sqlerr.Unsupported("a Substrait time of precision %d", precision)
	}
	return types.Time, nil
}

func decimalType(precision, scale int32) (types.Type, error) {
	if precision < 1 || precision > types.MaxDecimalDigits || scale < 0 || scale > precision {
		return types.Null, Malformed("decimal<%d,%d> is not a type", precision, scale)
	}
	return types.Decimal(int(precision), int(scale)), nil
}

func varcharType(length int64) (types.Type, error) {
	if length < 1 || length > math.MaxInt32 {
		return types.Null, Malformed("varchar<%d> is not a type", length)
	}
	return types.Type{Kind: types.KindText, Length: int32(length)}, nil
}

func timestampType(kind types.Kind, precision int32) (types.Type, error) {
	if precision != 6 && precision != 9 {
		return types.Null, sqlerr.Unsupported("a Substrait timestamp of precision %d", precision)
	}
	return types.Type{Kind: kind, Precision: uint8(precision)}, nil
}

// Malformed reports a plan that breaks Substrait's rules.
func Malformed(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "malformed Substrait plan: "+format, args...)
}

// Refuse names the variant that a message's oneof holds as not supported. The noun says what
// the message is.
func Refuse(message proto.Message, oneof protoreflect.Name, noun string) error {
	reflected := message.ProtoReflect()
	variant := reflected.WhichOneof(reflected.Descriptor().Oneofs().ByName(oneof))
	if variant == nil {
		return Malformed("missing %s", noun)
	}
	return sqlerr.Unsupported("the Substrait %s %s", noun, variant.Name())
}
