package sql_test

import (
	"crypto/md5"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/convert"
	"freshet/internal/vector"
)

// logicTests holds files of SQLite's sqllogictest, which are read in place.
const logicTests = "../../../shared/data/sqllogictest"

// TestLogic runs every record of each file. The long run repeats them with tiny batches.
func TestLogic(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(logicTests, "*.test"))
	require.NoError(t, err)
	if len(paths) == 0 {
		require.NotEqual(t, "true", os.Getenv("CI"), "%s is missing", logicTests)
		t.Skipf("%s is missing", logicTests)
	}
	runs := []setting{{name: "default"}}
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		runs = append(runs, setting{name: "tiny", tuning: tiny})
	}
	for _, setting := range runs {
		for _, path := range paths {
			t.Run(setting.name+"/"+filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				r := &runner{setting: setting, dir: t.TempDir()}
				r.open(t)
				defer func() { require.NoError(t, r.warehouse.Close()) }()
				for record := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
					r.logicRecord(t, strings.TrimSpace(record))
				}
			})
		}
	}
}

var hashedValues = regexp.MustCompile(`^\d+ values hashing to `)

// logicRecord runs "statement ok" and its SQL, or "query TYPES ORDER", its SQL, "----" and either
// a value per line or their count and hash.
func (r *runner) logicRecord(t *testing.T, record string) {
	header, body, _ := strings.Cut(record, "\n")
	words := strings.Fields(header)
	switch {
	case words[0] == "hash-threshold":
	case header == "statement ok":
		result, err := r.session.ExecuteScript(t.Context(), body)
		require.NoError(t, err, record)
		result.Close()
	case words[0] == "query":
		sql, want, _ := strings.Cut(body, "\n----")
		rows := r.logicRows(t, sql, words[1])
		if words[2] == "rowsort" {
			slices.SortFunc(rows, slices.Compare)
		}
		values := slices.Concat(rows...)
		if words[2] == "valuesort" {
			slices.Sort(values)
		}
		got := strings.Join(values, "\n")
		if want = strings.TrimSpace(want); hashedValues.MatchString(want) {
			got = fmt.Sprintf("%d values hashing to %x", len(values), md5.Sum([]byte(got+"\n")))
		}
		require.Equal(t, want, got, sql)
	default:
		t.Fatalf("unknown record %q", header)
	}
}

// logicRows spells each column as its letter says: I for an integer, or T for text.
func (r *runner) logicRows(t *testing.T, sql, letters string) (rows [][]string) {
	result, err := r.session.ExecuteScript(t.Context(), sql)
	require.NoError(t, err, sql)
	defer result.Close()
	require.Len(t, result.Fields, len(letters), sql)
	require.NoError(t, result.Stream(t.Context(), func(batch *vector.Batch) error {
		for row := range batch.Len {
			cells := make([]string, len(letters))
			for i, column := range batch.Cols {
				if cells[i] = "NULL"; column.IsNull(row) {
					continue
				}
				cells[i] = string(convert.AppendText(nil, column, row, r.session.Zone()))
				if number, err := strconv.ParseFloat(cells[i], 64); err == nil && letters[i] == 'I' {
					cells[i] = strconv.FormatInt(int64(number), 10)
				}
			}
			rows = append(rows, cells)
		}
		return nil
	}), sql)
	return rows
}
