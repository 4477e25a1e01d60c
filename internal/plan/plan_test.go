package plan

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"

	"freshet/internal/int128"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestLiteralsAndTypesSurviveTheWire(t *testing.T) {
	for _, v := range []*vector.Vector{
		vector.Of(types.Bool, true, false),
		vector.Of[int16](types.Int16, math.MinInt16),
		vector.Of[int32](types.Int32, math.MaxInt32),
		vector.Of[int64](types.Int64, math.MinInt64),
		vector.Of[float32](types.Float32, 0.1),
		vector.Of(types.Float64, math.Inf(-1), math.NaN()),
		vector.Of[int64](types.Decimal(10, 2), -12345),
		vector.Of(types.Numeric, int128.Pow10(37), int128.FromInt64(-1)),
		vector.OfStrings(types.Text, "", "é"),
		vector.OfStrings(types.Type{Kind: types.KindText, Length: 1}, "é"),
		vector.OfStrings(types.Bytes, "\x00\xff"),
		vector.Of[int32](types.Date, -1),
		vector.Of[int64](types.Timestamp, -1),
		vector.Of[int64](types.TimestampTZNano, math.MaxInt64),
		vector.Of(types.Interval, types.IntervalValue{Months: -13, Days: 2, Micros: -1_500_000}, types.IntervalValue{Micros: math.MinInt64}),
		vector.Of[int64](types.Time, 0, 86_400e6),
		vector.Of(types.UUID, types.UUIDOfHalves(1<<63, 7)),
		vector.OfStrings(types.JSON, ` {"b":1, "a":2}`),
		vector.OfStrings(types.JSONB, `{"a": 2, "b": 1}`),
		vector.OfStrings(types.ArrayOf(types.JSONB), "", "\x01[]\x00\x02\x00"),
		vector.New(types.Null),
	} {
		v = v.Clone()
		v.AppendNulls(1)
		for row := range v.Len {
			wire, err := proto.Marshal(Literal(v, row))
			require.NoError(t, err)
			var received pb.Expression
			require.NoError(t, proto.Unmarshal(wire, &received))
			got, err := ParseLiteral(received.GetLiteral())
			require.NoError(t, err)
			want := new(v.Slice(row, row+1)).Clone()
			require.Equal(t, v.Type, got.Type)
			require.Equal(t, want.IsNull(0), got.IsNull(0))
			require.Equal(t, string(want.Data), string(got.Data), v.Type)
		}
	}
}

func TestBadLiteralsAreRefused(t *testing.T) {
	decimal := func(value []byte, precision int32) *pb.Expression_Literal {
		return &pb.Expression_Literal{LiteralType: &pb.Expression_Literal_Decimal_{Decimal: &pb.Expression_Literal_Decimal{Value: value, Precision: precision}}}
	}
	for message, literal := range map[string]*pb.Expression_Literal{
		"missing literal":       nil,
		"missing type":          {LiteralType: &pb.Expression_Literal_Null{}},
		"40000 is not an i16":   {LiteralType: &pb.Expression_Literal_I16{I16: 40000}},
		"map is not supported":  {LiteralType: &pb.Expression_Literal_Map_{}},
		"0 bytes instead of 16": {LiteralType: &pb.Expression_Literal_Uuid{}},
		"has no values":         {LiteralType: &pb.Expression_Literal_List_{}},
		"syntax for type json":  {LiteralType: &pb.Expression_Literal_String_{String_: "{"}, TypeVariationReference: jsonbVariation},
		"precision 3":           {LiteralType: &pb.Expression_Literal_PrecisionTimestamp_{PrecisionTimestamp: &pb.Expression_Literal_PrecisionTimestamp{Precision: 3}}},
		"1 bytes instead of 16": decimal([]byte{1}, 5),
		"decimal<39,0>":         decimal(make([]byte, 16), 39),
		"too many digits":       decimal(append([]byte{10}, make([]byte, 15)...), 1),
	} {
		_, err := ParseLiteral(literal)
		require.ErrorContains(t, err, message)
	}
}

func TestFields(t *testing.T) {
	column, ok := ParseField(Field(3))
	require.True(t, ok && column == 3)
	for _, e := range []*pb.Expression{nil, Field(-1), Literal(vector.Of(types.Bool, true), 0)} {
		_, ok := ParseField(e)
		require.False(t, ok)
	}
}

func TestAFunctionKeepsItsAnchor(t *testing.T) {
	var extensions Extensions
	add, own := extensions.Anchor(URNArithmetic, "add:i64_i64"), extensions.Anchor(URNFreshet, "add")
	require.Equal(t, add, extensions.Anchor(URNArithmetic, "add:i64_i64"))
	var p pb.Plan
	extensions.Declare(&p)
	require.Equal(t, map[uint32]string{add: "add", own: "add"}, FunctionNames(&p))
	require.Len(t, p.ExtensionUrns, 2)
}
