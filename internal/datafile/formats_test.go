package datafile

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestQuotingAgreesWithTheStandardLibraryAcrossChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"x", "é", "¦", "§", `"`, ",", "\n", " ", "word"}
	for _, separator := range []rune{',', '§'} {
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma = separator
		require.NoError(t, writer.Write([]string{"a", "b"}))
		want := []string{"a text|b text"}
		for file.Len() < 3*chunkBytes {
			row := []string{"x", "y"}
			for range random.IntN(12) {
				row[random.IntN(2)] += pieces[random.IntN(len(pieces))]
			}
			require.NoError(t, writer.Write(row))
			want = append(want, strings.Join(row, "|"))
		}
		writer.Flush()
		options := Options{Separator: string(separator)}
		got, err := load(t, nil, options, file.String())
		require.NoError(t, err)
		require.True(t, strings.Join(want, "\n") == got)

		_, err = load(t, nil, options, file.String()+"short\n")
		require.ErrorContains(t, err, fmt.Sprintf("line %d has 1 fields", 1+strings.Count(file.String(), "\n")))
	}
}

func TestEverySpellingTreatsCellsOfOneShapeAlike(t *testing.T) {
	spellings, err := spellingsFor(Options{}, ',')
	require.NoError(t, err)
	require.Equal(t, met, 1<<len(spellings))
	random, seen := rand.New(rand.NewPCG(3, 4)), map[shape]string{}
	patterns := []string{"#", "-###", "#.###", "0.00#################", "##################", "####.##", "20##-0#-2#", "2024-02-#9T2#:#0:0#.######0#+0#:#0", "2024-1#-01 00:00:00Z"}
	for range 20_000 {
		cell := strings.Map(func(r rune) rune {
			if r == '#' {
				return '0' + random.Int32N(10)
			}
			return r
		}, patterns[random.IntN(len(patterns))])
		s, outcome := shapeOf(cell), ""
		for _, spelling := range spellings {
			if v, fits := spelling.read(cell); fits {
				outcome += spelling.flag + spelling.typeFor(v.needs).String()
			}
		}
		if earlier, ok := seen[s]; ok && s != 0 {
			require.Equal(t, earlier, outcome, cell)
		}
		seen[s] = outcome
	}
	require.Greater(t, len(seen), 8)
}

func TestShortNumbersReadAsTheStandardLibraryReadsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	content, want := []string{"v", "-0.0", "NA"}, []string{"v double precision", "-0", "NULL"}
	for range 5000 {
		text := strconv.FormatFloat(random.Float64()*2e5-1e5, 'f', random.IntN(10), 64)
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		content, want = append(content, text), append(want, strconv.FormatFloat(value, 'f', -1, 64))
	}
	got, err := load(t, nil, Options{}, strings.Join(content, "\n"))
	require.NoError(t, err)
	require.Equal(t, want, strings.Split(got, "\n"))
}

func TestEpochTimes(t *testing.T) {
	for value, want := range map[string]string{
		"1700000000":          "t timestamp\n2023-11-14 22:13:20",
		"1700000000.25":       "t timestamp\n2023-11-14 22:13:20.25",
		"1700000000123":       "t timestamp\n2023-11-14 22:13:20.123",
		"1700000000123456":    "t timestamp\n2023-11-14 22:13:20.123456",
		"1700000000123456789": "t timestamp(9)\n2023-11-14 22:13:20.123456789",
	} {
		got, err := load(t, nil, Options{Time: "T"}, "t\n"+value)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	table := []types.Field{{Name: "t", Type: types.Timestamp}}
	got, err := load(t, table, Options{Epoch: "ms"}, "t\n-1\nNA\n")
	require.NoError(t, err)
	require.Equal(t, "t timestamp\n1969-12-31 23:59:59.999\nNULL", got)
	for content, message := range map[string]string{
		"t\n20240113":                  `line 2, column "t": the unit of the epoch time 20240113 is unclear`,
		"t\n1700000000\n1700000000123": `line 3, column "t": 1700000000123 is not a likely time in seconds`,
		"t\n1700000000123456789":       "do not fit timestamp exactly",
	} {
		_, err := load(t, table, Options{}, content)
		require.ErrorContains(t, err, message)
	}
}

func TestJSONLines(t *testing.T) {
	got, err := load(t, nil, Options{}, `{"at": "2024-01-13T09:05:00Z", "zip": "12", "n": 9007199254740993}

{"n": null, "zip": "", "doc": {"a": [1]}, "ok": true}`)
	require.NoError(t, err)
	require.Equal(t, `at timestamptz|zip text|n bigint|doc jsonb|ok boolean
2024-01-13 09:05:00+00|12|9007199254740993|NULL|NULL
NULL||NULL|{"a": [1]}|t`, got)

	got, err = load(t, []types.Field{{Name: "tags", Type: types.ArrayOf(types.Text)}}, Options{}, `{"tags": ["a,\"b", null]}`)
	require.NoError(t, err)
	require.Equal(t, "tags text[]\n"+`{"a,\"b",NULL}`, got)

	for content, message := range map[string]string{
		"{\"a\": 1}\n{\"a\": \"x\"}": `line 2, column "a": "x" is a string, but an earlier value is a number`,
		"{\"a\": 1}\n{\"a\": ":       "line 2: unexpected end",
		`{"a": 1, "a": 2}`:           `line 1 has the key "a" twice`,
		`{"d": "01/02/2024"}`:        "ambiguous",
	} {
		_, err := load(t, nil, Options{}, content)
		require.ErrorContains(t, err, message)
	}
}

func BenchmarkCSV(b *testing.B) {
	var file strings.Builder
	file.WriteString("ts,host,region,a,b,c,d\n")
	for i := range 500_000 {
		fmt.Fprintf(&file, "2024-01-13 09:05:%02d,host_%d,eu-west-1,%d,%d,%.2f,%.2f\n", i%60, i%1000, i%97, i, float64(i%9973)/100, float64(i%613)/7)
	}
	path := filepath.Join(b.TempDir(), "rows.csv")
	require.NoError(b, os.WriteFile(path, []byte(file.String()), 0o600))
	b.SetBytes(int64(file.Len()))
	for b.Loop() {
		files, err := Survey(b.Context(), []string{path}, nil, Options{Progress: func(string, float64) {}})
		require.NoError(b, err)
		require.NoError(b, files.Read(b.Context(), func(*vector.Batch) error { return nil }))
		files.Close()
	}
}
