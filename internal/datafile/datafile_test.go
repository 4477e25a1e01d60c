package datafile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// load returns the columns and then the rows, a line each.
func load(t *testing.T, table []types.Field, options Options, contents ...string) (string, error) {
	var paths []string
	for i, content := range contents {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint(i, ".txt")))
		require.NoError(t, os.WriteFile(paths[i], []byte(content), 0o600))
	}
	options.Note, options.Progress = func(string) {}, func(string, float64) {}
	files, err := Survey(t.Context(), paths, table, options)
	if err != nil {
		return "", err
	}
	defer files.Close()
	var cells []string
	for _, field := range files.Fields {
		cells = append(cells, field.Name+" "+field.Type.String())
	}
	lines := []string{strings.Join(cells, "|")}
	err = files.Read(t.Context(), func(rows *vector.Batch) error {
		for row := range rows.Len {
			for i, v := range rows.Cols {
				if cells[i] = "NULL"; !v.IsNull(row) {
					cells[i] = string(convert.AppendText(nil, v, row, nil))
				}
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
		return nil
	})
	return strings.Join(lines, "\n"), err
}

func utf16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, r := range text {
		encoded = append(encoded, byte(r), byte(r>>8))
	}
	return string(encoded)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "At,Site,Load\n2024-01-13 09:05:00,Köln,1234.5\n2024-02-01 21:00:00,NA,\n"
	const want = "At timestamp|Site text|Load double precision\n2024-01-13 09:05:00|Köln|1234.5\n2024-02-01 21:00:00|NA|NULL"
	for name, content := range map[string]string{
		"plain":            plain,
		"no final newline": strings.TrimSpace(plain),
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"byte-order mark":  "\ufeff" + plain,
		"UTF-16 and tabs":  utf16(strings.ReplaceAll(plain, ",", "\t")),
		"pipes":            strings.ReplaceAll(plain, ",", "|"),
		"spaces":           strings.ReplaceAll(plain, ",", ", "),
		"title":            "Load by site\n\n" + plain,
		"padded title":     "Load by site,,\n,,\n" + plain + ",,\n\n",
		"separator line":   "sep=;\n" + strings.ReplaceAll(plain, ",", ";"),
		"empty columns":    strings.ReplaceAll(","+strings.TrimSpace(plain), "\n", ",,\n,"),
		"German":           "At;Site;Load\n13.01.2024 09:05;Köln;1.234,5\n01.02.2024 21:00;NA;NA\n",
		"American":         "At,Site,Load\n1/13/2024 9:05 AM,Köln,\"1,234.5\"\n2/1/2024 9:00 pm,NA,#N/A\n",
		"month names":      "At,Site,Load\n13 Jan 2024 09:05,Köln,1.2345E+03\n\"February 1, 2024, 9:00 PM\",NA,null\n",
	} {
		got, err := load(t, nil, Options{}, content)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestColumnTypesLoseNothing(t *testing.T) {
	for values, want := range map[string]string{
		"1\n-2":                            "bigint\n1\n-2",
		"1\n2.125":                         "double precision\n1\n2.125",
		"007\n12":                          "text\n007\n12",
		"TRUE\nfalse":                      "boolean\nt\nf",
		"1\nNaN":                           "double precision\n1\nNaN",
		"12345678901234567890123":          "numeric(38,0)\n12345678901234567890123",
		"9007199254740993\n0.5":            "numeric(38,1)\n9007199254740993.0\n0.5",
		"0.12345678901234567891":           "numeric(38,20)\n0.12345678901234567891",
		"2024-02-29":                       "date\n2024-02-29",
		"2014-11-10T13:53:41.690+0100":     "timestamptz\n2014-11-10 12:53:41.69+00",
		"2024-01-01 00:00:00.000000001":    "timestamp(9)\n2024-01-01 00:00:00.000000001",
		"2024-01-01\n2024-01-02T03:04:05Z": "timestamptz\n2024-01-01 00:00:00+00\n2024-01-02 03:04:05+00",
		"1\nx\ny":                          "text\n1\nx\ny",
		"1\n\"\"\n\n2":                     "bigint\n1\nNULL\n2",
		"NA":                               "text\nNA",
		"+15550100123":                     "text\n+15550100123",
		"+5\n-3":                           "bigint\n5\n-3",
	} {
		got, err := load(t, nil, Options{}, "v\n"+values)
		require.NoError(t, err, values)
		require.Equal(t, "v "+want, got)
	}
}

func TestDoubtNamesTheLineAndTheFlag(t *testing.T) {
	for _, c := range []struct {
		content, message string
		flags            Options
		want             string
	}{
		{"d\n01/02/2024\n", `line 2, column "d": "01/02/2024" is ambiguous; pass --date-order dmy or --date-order mdy`, Options{DateOrder: "dmy"}, "d date\n2024-02-01"},
		{"a;b\n1;1.234\n", `"1.234" is ambiguous; pass --decimal point or --decimal comma`, Options{Decimal: "comma"}, "a bigint|b bigint\n1|1234"},
		{"a,b\n1,\"1,234\"\n", `"1,234" is ambiguous`, Options{Decimal: "comma"}, "a bigint|b double precision\n1|1.234"},
		{"v\n1\n2\n-\n", `line 4, column "v": "-" is not a number`, Options{Nulls: []string{"-"}}, "v bigint\n1\n2\nNULL"},
		{"v\n1\n2\n3b\n", `pass --text "v"`, Options{Text: []string{"v"}}, "v text\n1\n2\n3b"},
		{"x,1\ny,2\n", "line 1 looks like data", Options{Columns: []string{"a", "b"}}, "a text|b bigint\nx|1\ny|2"},
		{"1,,NA\n2,3,4\n", "line 1 looks like data", Options{Columns: []string{"a", "b", "c"}}, "a bigint|b bigint|c bigint\n1|NULL|NULL\n2|3|4"},
		{"v\n9007199254740993\nNaN\n", "pass --null NaN", Options{Nulls: []string{"NaN"}}, "v bigint\n9007199254740993\nNULL"},
		{"site,2024\ny,2\n", "--header-line 1", Options{HeaderLine: 1}, "site text|2024 bigint\ny|2"},
		{"v\nK\xf6ln\n", `line 2: "K\xf6ln" is not UTF-8`, Options{Encoding: "windows-1252"}, "v text\nKöln"},
	} {
		_, err := load(t, nil, Options{}, c.content)
		require.ErrorContains(t, err, c.message)
		got, err := load(t, nil, c.flags, c.content)
		require.NoError(t, err)
		require.Equal(t, c.want, got)
	}
}

func TestBrokenFiles(t *testing.T) {
	for content, message := range map[string]string{
		"":                               "no header line",
		"a,b\n1,2\n3,4\n5\n":             "line 4 has 1 fields but the header has 2",
		"a,b\n1,2\n3,4\n5,6,7":           "line 4 has 3 fields",
		"a,b\n1,\"x\n2,y\n3,z\n":         "line 2: extraneous or missing \"",
		"a,a\n1,2\n":                     `two columns are named "a"`,
		strings.Repeat("a,", 5000) + "a": "5001 columns, and the limit is 4096",
		"a\n" + strings.Repeat("x", 2*maxRowBytes): "line 2 is longer than the limit",
		"a\x00b": "zero bytes",
	} {
		_, err := load(t, nil, Options{}, content)
		require.ErrorContains(t, err, message)
	}
}

func TestTheTableDecidesTypes(t *testing.T) {
	table := []types.Field{{Name: "n", Type: types.Int16}, {Name: "code", Type: types.Text}, {Name: "price", Type: types.Decimal(5, 2)}}
	got, err := load(t, table, Options{}, "PRICE;Code;N\n1,5;1,50;3.0\n")
	require.NoError(t, err)
	require.Equal(t, "PRICE numeric(5,2)|Code text|N smallint\n1.50|1,50|3", got)

	_, err = load(t, table, Options{}, "n\n1\n\n70000\n")
	require.ErrorContains(t, err, `0.txt: line 4, column "n"`)
	require.ErrorContains(t, err, "70000")

	_, err = load(t, []types.Field{{Name: "day", Type: types.Date}}, Options{}, "day\n01/02/2024\nepoch\n")
	require.ErrorContains(t, err, "ambiguous")
}

func TestNoValueIsChangedToFit(t *testing.T) {
	day := []types.Field{{Name: "v", Type: types.Date}}
	got, err := load(t, day, Options{}, "v\n13.01.2024 00:00\nNA\n2024-01-14\n")
	require.NoError(t, err)
	require.Equal(t, "v date\n2024-01-13\nNULL\n2024-01-14", got)

	_, err = load(t, day, Options{}, "v\n2024-01-12\n2024-01-13 09:05\n")
	require.ErrorContains(t, err, `line 3, column "v": 2024-01-13 09:05:00 would become 2024-01-13 as date`)

	_, err = load(t, nil, Options{}, `{"v": "\ud83d\ude00 \uFFFD"}`+"\n"+`{"v": "cut \ud83d"}`)
	require.ErrorContains(t, err, `line 2: \ud83d is half of a surrogate pair`)

	_, err = load(t, nil, Options{}, "v\n9007199254740993\n", "v\n1.5\n")
	require.ErrorContains(t, err, `0.txt: line 2, column "v": 9007199254740993 would become`)

	_, err = load(t, []types.Field{{Name: "v", Type: types.Float64}}, Options{Separator: ";"}, "v\n1,5\n2,5\n1.234\n1.5\n")
	require.ErrorContains(t, err, `line 5, column "v": "1.5" is not a number with a decimal comma`)
}

func TestSeveralFiles(t *testing.T) {
	got, err := load(t, nil, Options{}, "a,b\n1,\n", "B,A\n2024-01-01,2.5\n")
	require.NoError(t, err)
	require.Equal(t, "a double precision|b date\n1|NULL\n2.5|2024-01-01", got)

	_, err = load(t, nil, Options{}, "a,b\n1,2\n", "a,c\n1,2\n")
	require.ErrorContains(t, err, `1.txt: its columns ["a" "c"] differ from the columns ["a" "b"]`)
}
