package message

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func decoder(t testing.TB, format string, options Options, fields ...types.Field) *Decoder {
	d, err := NewDecoder(format, fields, options)
	require.NoError(t, err)
	return d
}

// decode spells each row, or its fault. A value that is absent is a dash.
func decode(d *Decoder, messages ...string) (lines []string) {
	var raw [][]byte
	for _, message := range messages {
		raw = append(raw, []byte(message))
	}
	rows := d.Decode(raw)
	for row := range rows.Len {
		var cells []string
		for i, column := range rows.Cols {
			if absent := rows.Absent.Of(i); absent != nil && absent[row] {
				cells = append(cells, "-")
			} else {
				cells = append(cells, spelt(column, row))
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	for _, fault := range rows.Faults {
		lines[fault.Row] = "fault: " + fault.Err.Error()
	}
	return lines
}

func spelt(column *vector.Vector, row int) string {
	if column.IsNull(row) {
		return "NULL"
	}
	return string(convert.AppendText(nil, column, row, nil))
}

var readings = []types.Field{{Name: "ts", Type: types.Timestamp}, {Name: "sid", Type: types.Int16}, {Name: "Note", Type: types.Text}}

func checkCases(t *testing.T, d *Decoder, cases [][2]string) {
	var messages []string
	for _, c := range cases {
		messages = append(messages, c[0])
	}
	for i, got := range decode(d, messages...) {
		if reason, ok := strings.CutPrefix(cases[i][1], "fault: "); ok {
			require.Regexp(t, "^fault: .*"+reason, got, cases[i][0])
		} else {
			require.Equal(t, cases[i][1], got, cases[i][0])
		}
	}
}

func TestJSON(t *testing.T) {
	checkCases(t, decoder(t, JSON, Options{}, readings...), [][2]string{
		{`{"ts":"2024-01-31T23:59:59.5Z","sid":-7,"note":"a\n\u00e9"}`, "2024-01-31 23:59:59.5|-7|a\né"},
		{"\ufeff { \"SID\" : 3.0 , \"extra\": {\"sid\": [1]}, \"Note\": null }\r\n", "-|3|NULL"},
		{`{"sid":"12","Note":{"a": 1},"ts":1700000000123,"_cursor":5}`, `2023-11-14 22:13:20.123|12|{"a": 1}`},
		{`{"ts":1700000000.25,"Note":""}`, "2023-11-14 22:13:20.25|-|"},
		{`{"ts":"Jan 8, 1999"}`, "1999-01-08 00:00:00|-|-"},
		{`{"ts":12}`, "fault: unit of the epoch time 12 is unclear"},
		{`{"ts":1700000000123456789}`, "fault: do not fit"},
		{`{"ts":"2024-01-31T23:59:59.1234567"}`, "fault: more fractional digits"},
		{`{"ts":"2024-02-30T00:00:00"}`, `fault: column "ts"`},
		{`{"sid":40000}`, `fault: column "sid".*40000`},
		{`{"sid":1.5}`, `fault: column "sid".*1.5`},
		{`{"sid":true}`, `fault: column "sid"`},
		{`{"sid":""}`, `fault: column "sid"`},
		{`{"sid":1,"SID":2}`, "fault: twice"},
		{`{"other":1}`, "fault: none of its keys"},
		{`{"sid":1,"_op":"progress"}`, "fault: not insert, upsert or delete"},
		{`{"sid":1}{"sid":2}`, "fault: not valid JSON"},
		{`[{"sid":1}]`, "fault: not an object"},
		{``, "fault: not an object"},
		{"{\"Note\":\"\xff\"}", "fault: not UTF-8"},
		{`{"Note":"\ud83d"}`, "fault: half of a surrogate"},
		{`{"sid":1}`, "-|1|-"},
	})
	refuse := func(key string) error { return errors.New("no " + key) }
	checkCases(t, decoder(t, JSON, Options{Epoch: "ms", Unknown: refuse}, readings...), [][2]string{
		{`{"ts":-1}`, "1969-12-31 23:59:59.999|-|-"}, {`{"ts":1,"x":1}`, "fault: no x"}, {`{"ts":1,"x":1}`, "fault: no x"}, {`{"ts":1e300}`, "fault: out of the range"},
	})
}

func TestCSV(t *testing.T) {
	checkCases(t, decoder(t, CSV, Options{}, readings...), [][2]string{
		{"2024-01-31 23:59:59,7,\"a,\"\"b\"\"\nc\"\r\n", "2024-01-31 23:59:59|7|a,\"b\"\nc"},
		{`,NA,NA`, "NULL|NULL|NA"},
		{`1700000000, 7 ,""`, "2023-11-14 22:13:20|7|"},
		{`,,`, "NULL|NULL|NULL"},
		{`,1`, "fault: 2 fields where 3"},
		{",1,a\n,2,b", "fault: more than one row"},
		{`,1,"a`, "fault: missing"},
		{`ts,sid,Note`, `fault: column "ts"`},
	})
	checkCases(t, decoder(t, CSV, Options{Separator: ";", Columns: []string{"note", "sid"}}, readings...), [][2]string{{"a,b;1", "-|1|a,b"}})
}

func TestPlainSpellingsMeanWhatTheyDoToSQL(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func(most int) string { return fmt.Sprintf("%019d", random.Int64())[19-1-random.IntN(most):] }
	number := func() string {
		return []string{"", "-"}[random.IntN(2)] + digits(17) + []string{"", "." + digits(6) + "1"}[random.IntN(2)]
	}
	moment := func() string {
		return fmt.Sprintf("%04d-%02d-%02dT%02d:%02d:%02d", random.IntN(2400), random.IntN(14), random.IntN(33), random.IntN(25), random.IntN(61), random.IntN(61)) +
			[]string{"", "." + digits(10)}[random.IntN(2)] + []string{"", "Z", "+00:00"}[random.IntN(3)]
	}
	// Any zone but UTC itself takes SQL through its whole grammar.
	zone := time.FixedZone("", 0)
	for _, to := range []types.Type{types.Int16, types.Int32, types.Int64, types.Float64, types.Decimal(9, 4), types.Decimal(18, 0), types.Decimal(5, 5), types.Timestamp, types.TimestampTZNano} {
		texts := make([]string, 1500)
		for i := range texts {
			if texts[i] = number(); to.IsTimestamp() {
				texts[i] = moment()
			}
		}
		for i, got := range decode(decoder(t, CSV, Options{}, types.Field{Name: "v", Type: to}), texts...) {
			if want := vector.New(to); convert.Assign(want, vector.OfStrings(types.Text, texts[i]), zone) != nil {
				require.Contains(t, got, "fault", "%s as %s", texts[i], to)
			} else {
				require.Equal(t, spelt(want, 0), got, "%s as %s", texts[i], to)
			}
		}
	}
}

func TestMangledJSONIsJudgedAsByTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const letters = "{}[]\",:\\ \t\x01e.-0nu"
	messages := make([]string, 20_000)
	for i := range messages {
		text := `{"Note": "a text that is \"longer\" than a word", "x": [-1.5e3, {"y": null}], "z": true}`
		for range 1 + random.IntN(2) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + strings.Repeat(string(letters[random.IntN(len(letters))]), random.IntN(2)) + text[min(at+random.IntN(3), len(text)):]
		}
		messages[i] = text
	}
	for i, got := range decode(decoder(t, JSON, Options{}, readings[2]), messages...) {
		var object map[string]any
		if json.Unmarshal([]byte(messages[i]), &object) != nil {
			require.Contains(t, got, "fault", messages[i])
		} else if note, ok := object["Note"].(string); ok {
			require.Equal(t, note, got, messages[i])
		}
	}
}

func TestEveryTypeComesBackFromItsMessage(t *testing.T) {
	var fields []types.Field
	var cols []*vector.Vector
	for to, texts := range map[types.Type][2]string{
		types.Bool: {"t", "f"}, types.Int64: {"-9223372036854775808", "0"}, types.Float32: {"1.1", "NaN"}, types.Float64: {"1e-300", "-Infinity"},
		types.Numeric: {"-12345678901234567890.000000001", "0"}, types.Text: {"", "\"a\",\n\\é"}, types.Bytes: {`\x`, `\x00ff`},
		types.Date: {"2024-02-29", "0044-03-15 BC"}, types.Time: {"24:00", "01:02:03.5"}, types.TimestampTZNano: {"1969-12-31 23:59:59.999999999+02", "epoch"},
		types.Interval: {"1 mon -2 days 00:00:03", "0"}, types.UUID: {"80000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-000000000000"},
		types.JSONB: {`{"a": [1, "b"]}`, `"text"`}, types.ArrayOf(types.Text): {`{"a\\b",NULL,"NULL",""}`, "{}"}, types.ArrayOf(types.Bytes): {`{"\\x01"}`, "{}"},
	} {
		column := vector.New(to)
		require.NoError(t, Assign(column, vector.OfStrings(types.Text, texts[:]...)))
		column.AppendNulls(1)
		fields, cols = append(fields, types.Field{Name: `a "` + to.String(), Type: to}), append(cols, column)
	}
	for _, format := range []string{JSON, CSV} {
		encoder, err := NewEncoder(format, fields)
		require.NoError(t, err)
		rows := decoder(t, format, Options{}, fields...).Decode([][]byte{encoder.Append(nil, cols, 0), encoder.Append(nil, cols, 1), encoder.Append(nil, cols, 2)})
		require.Empty(t, rows.Faults)
		for i, column := range cols {
			for row := range column.Len {
				require.Equal(t, spelt(column, row), spelt(rows.Cols[i], row), "%s in %s", column.Type, format)
			}
		}
	}
}

func BenchmarkJSON(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	messages := make([][]byte, vector.BatchRows)
	for i := range messages {
		messages[i] = fmt.Appendf(nil, `{"ts":"2024-01-31T23:%02d:%02d.%03d","sid":%d,"host":"host_%d","val":%.2f}`,
			random.IntN(60), random.IntN(60), random.IntN(1000), random.IntN(1e5), random.IntN(1000), 1000*random.Float64())
	}
	d := decoder(b, JSON, Options{}, readings[0], types.Field{Name: "sid", Type: types.Int32}, types.Field{Name: "host", Type: types.Text}, types.Field{Name: "val", Type: types.Float64})
	for b.Loop() {
		require.Empty(b, d.Decode(messages).Faults)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(messages)), "ns/message")
}
