package convert

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/calendar"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// What each cast gives is compared with PostgreSQL in exec/expr, where it can be written as SQL.

func texts(values ...string) *vector.Vector { return vector.OfStrings(types.Text, values...) }

var varchar3 = types.Type{Kind: types.KindText, Length: 3}

func TestAssignRefusesWhatCastWouldLose(t *testing.T) {
	for _, c := range []struct {
		src           *vector.Vector
		to            types.Type
		kept, message string
	}{
		{texts("héé   ", "héél"), varchar3, "héé", `"héél" is too long for type varchar(3)`},
		{texts("2024-01-01 00:00:00.123456000", "2024-01-01 00:00:00.1234561"), types.Timestamp, "2024-01-01 00:00:00.123456", "00.1234561\" has more fractional digits"},
		{vector.Of[int64](types.TimestampNano, -1000, 1), types.TimestampTZ, "1969-12-31 23:59:59.999999+00", "00.000000001\" has more fractional digits"},
		{texts("2024-01-01T00:00Z", "2024-01-01T00:00+02:00"), types.Timestamp, "2024-01-01 00:00:00", "has a time zone"},
	} {
		require.NoError(t, Cast(vector.New(c.to), c.src, nil, nil))
		var failure *RowError
		require.ErrorAs(t, Assign(vector.New(c.to), c.src, nil), &failure)
		require.Equal(t, 1, failure.Row)
		require.ErrorContains(t, failure, c.message)

		dst := vector.New(c.to)
		require.NoError(t, Assign(dst, new(c.src.Slice(0, 1)), nil))
		require.Equal(t, c.kept, string(AppendText(nil, dst, 0, nil)))
	}
	require.EqualError(t, Assign(vector.New(types.Bool), vector.Of[int32](types.Int32, 1), nil), "cannot store integer as boolean")
}

// An exponent keeps a number from the short way, and changes nothing else.
func TestPlainDecimalsReadAsAllOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func() string {
		return "0159"[random.IntN(5):] + strings.Repeat("9", random.IntN(20)/(1+random.IntN(8)))
	}
	for range 20_000 {
		precision := 1 + random.IntN(types.MaxDecimalDigits)
		to := types.Decimal(precision, random.IntN(precision+1))
		text := []string{"", "-", "+"}[random.IntN(3)] + digits() + []string{"", ".", ".", "x"}[random.IntN(4)] + digits()
		want, wantFault := parseDecimal(text+"e0", to)
		got, fault := parseDecimal(text, to)
		require.Equal(t, wantFault, fault, "%s as %s", text, to)
		require.Equal(t, want, got, "%s as %s", text, to)
	}
}

func TestAFailureNamesTheFirstSelectedRowInEveryForm(t *testing.T) {
	dictionary := texts("unused", "1", "x", "under a NULL")
	dictionary.NullFlags()[3] = true
	coded := &vector.Vector{Type: types.Text, Len: 5, Dict: dictionary, Codes: []uint32{3, 2, 1, 2, 2}}
	for _, src := range []*vector.Vector{coded, coded.Clone(), new(dictionary.Repeat(2, 5))} {
		var failure *RowError
		require.ErrorAs(t, Cast(vector.New(types.Int32), src, []uint32{3, 4}, nil), &failure)
		require.Equal(t, 3, failure.Row)
		require.EqualError(t, failure, `invalid input syntax for type integer: "x"`)
		require.Equal(t, sqlerr.InvalidText, sqlerr.CodeOf(failure))
	}
	dst := vector.New(types.Int32)
	require.NoError(t, Cast(dst, coded, []uint32{0, 2}, nil))
	require.True(t, dst.IsFlat() && dst.Len == 5 && dst.IsNull(0) && vector.Values[int32](dst)[2] == 1)
}

func TestAMessageStaysShort(t *testing.T) {
	err := Cast(vector.New(types.Date), texts(strings.Repeat("x", 1e6)), nil, nil)
	require.ErrorContains(t, err, "1000000 bytes")
	require.Less(t, len(err.Error()), 300)
}

func TestTextReadsBackAsTheSameValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	zone, err := calendar.LoadZone("America/St_Johns")
	require.NoError(t, err)
	number := func(bits int) int64 { return int64(rng.Uint64()) >> (64 - bits + rng.IntN(bits)) }
	for range 3000 {
		for _, v := range []*vector.Vector{
			vector.Of(types.Int64, number(64)),
			vector.Of(types.Float32, math.Float32frombits(rng.Uint32()&^(1<<23))),
			vector.Of(types.Float64, math.Float64frombits(rng.Uint64()&^(1<<52))),
			vector.Of(types.Decimal(18, rng.IntN(19)), number(60)),
			vector.Of(types.Decimal(38, rng.IntN(39)), types.Int128{Lo: rng.Uint64(), Hi: number(63)}),
			vector.Of(types.Date, int32(number(32))),
			vector.Of(types.Timestamp, number(64)),
			vector.Of(types.TimestampTZ, number(64)),
			vector.Of(types.TimestampTZNano, number(64)),
			vector.Of(types.Interval, types.IntervalValue{Months: int32(number(32)), Days: int32(number(31)), Micros: number(64)}),
			vector.OfStrings(types.Bytes, string(vector.Cast[byte]([]int64{number(64)}))),
		} {
			text, back := string(AppendText(nil, v, 0, zone)), vector.New(v.Type)
			require.NoError(t, Assign(back, texts(text), zone), text)
			require.Equal(t, v.Data, back.Data, text)
		}
	}
}

func TestMangledTextIsReadOrRefused(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	const letters = "0123456789 -+:./,TZPe\\x\xff"
	seeds := []string{"2024-01-31 23:59:59.5+05:30 BC", "Jan 8, 1999 1:02 PM UTC", "-1.5e10", "1 year -2.5 d 03:04:05.6 ago", "P1Y2MT3.5S", `\x00ff`, `a\101`}
	for range 5000 {
		text := seeds[rng.IntN(len(seeds))]
		for range 1 + rng.IntN(3) {
			at := rng.IntN(len(text) + 1)
			text = text[:at] + strings.Repeat(string(letters[rng.IntN(len(letters))]), rng.IntN(3)*rng.IntN(12)) + text[min(at+rng.IntN(9), len(text)):]
		}
		for _, to := range []types.Type{types.Bool, types.Float32, types.Numeric, types.Bytes, types.Date, types.TimestampTZNano, types.Interval} {
			if err := Assign(vector.New(to), texts(text), nil); err != nil {
				require.Contains(t, []string{"22", "0A"}, sqlerr.CodeOf(err).Class(), text)
			}
		}
	}
}

func TestCommon(t *testing.T) {
	for _, c := range [][3]types.Type{
		{types.Null, varchar3, varchar3},
		{varchar3, types.Text, types.Text},
		{types.Int16, types.Int64, types.Int64},
		{types.Int32, types.Decimal(4, 2), types.Decimal(12, 2)},
		{types.Decimal(38, 0), types.Numeric, types.Numeric},
		{types.Numeric, types.Float64, types.Float64},
		{types.Date, types.Timestamp, types.Timestamp},
		{types.TimestampNano, types.TimestampTZ, types.TimestampTZNano},
		{types.Text, types.Int32, types.Null},
		{types.Bool, types.Int32, types.Null},
	} {
		for i := range 2 {
			common, ok := Common(c[i], c[1-i])
			require.Equal(t, c[2], common)
			require.Equal(t, c[2] != types.Null, ok)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for text, to := range map[string]types.Type{"2024-01-31 23:59:59": types.Timestamp, "12345.67": types.Decimal(10, 2), "51.846": types.Float64} {
		src, dst := new(texts(text).Repeat(0, vector.BatchRows)).Clone(), vector.New(to)
		b.Run(to.String(), func(b *testing.B) {
			for b.Loop() {
				dst.Reset(to)
				require.NoError(b, Assign(dst, src, nil))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*src.Len), "ns/row")
		})
	}
}

func TestAFloatRoundsAsItsDigitsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		to := types.Decimal(types.MaxDecimalDigits, random.IntN(20))
		// Most lie within a few steps of a half.
		units := float64(random.Int64N(1<<random.IntN(56))) + [...]float64{0, 0.5, 0.5, random.Float64()}[random.IntN(4)]
		value := math.Float64frombits(math.Float64bits(units/math.Pow10(int(to.Scale))) ^ random.Uint64N(4) ^ random.Uint64N(2)<<63)
		want, _ := parseDecimal(strconv.FormatFloat(value, 'e', -1, 64), to)
		if got, _ := floatToDecimal(value, 64, to); got != want {
			require.Equal(t, want, got, "%v as %s", value, to)
		}
	}
}
