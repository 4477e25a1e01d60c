package sql_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"freshet/exec/function"
)

// benchmarkedCalls returns the query for each name in the benchmark of scalar functions.
func benchmarkedCalls(t *testing.T) map[string]string {
	list, err := os.ReadFile("../../bench/workloads/functions.txt")
	require.NoError(t, err)
	queries, reduction := map[string]string{}, ""
	for line := range strings.SplitSeq(string(list), "\n") {
		if template, ok := strings.CutPrefix(line, "reduce "); ok {
			reduction = template
		} else if line != "" && line[0] != '#' {
			line, _, _ = strings.Cut(line, " ;; ")
			name, expression, named := strings.Cut(line, " := ")
			if !named {
				name, _, _ = strings.Cut(line, "(")
				expression = line
			}
			queries[name] = "SELECT " + strings.Replace(reduction, "{}", expression, 1) + " FROM samples"
		}
	}
	return queries
}

func TestEveryFunctionIsBenchmarked(t *testing.T) {
	queries := benchmarkedCalls(t)
	for _, group := range function.Groups() {
		for _, f := range group.Functions {
			assert.True(t, queries[f.Name] != "", "bench/workloads/functions.txt lacks %s", f.Name)
		}
	}
}

func TestNoFunctionAllocatesPerRow(t *testing.T) {
	const rows = 8192
	r := &runner{dir: t.TempDir()}
	r.open(t)
	defer func() { require.NoError(t, r.warehouse.Close()) }()
	run := func(command, sql string) {
		_, err := r.execute(t, &datadriven.TestData{Cmd: command, Input: sql})
		assert.NoError(t, err, sql)
	}
	run("exec", "CREATE TABLE samples (ts TIMESTAMP, i BIGINT, j BIGINT, k BIGINT, x FLOAT8, y FLOAT8, s TEXT, written TEXT, doc TEXT)")
	run("exec", fmt.Sprintf(`INSERT INTO samples SELECT ts, n, 1 + n %% 999, nullif(n %% 10, 0), n / 1e5, 1 + n / 1e3, 'Zürich weir ' || n,
		to_char(ts, 'YYYY-MM-DD"T"HH24:MI:SS'), format('{"a": %%s, "b": ["x", null]}', n)
		FROM (SELECT n, TIMESTAMP '2021-01-01' + n * INTERVAL '37 seconds' AS ts FROM generate_series(1, %d) AS n) AS numbered`, rows))
	run("exec", "CHECKPOINT")
	for name, sql := range benchmarkedCalls(t) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		run("query", sql)
		runtime.ReadMemStats(&after)
		assert.Less(t, int(after.Mallocs-before.Mallocs), rows/2, name)
	}
}
