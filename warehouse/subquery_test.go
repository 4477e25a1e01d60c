package warehouse

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
)

const manyReadings = `CREATE STREAM r (ts TIMESTAMP, sid INT, val INT) WITH (series = 'sid');
	INSERT INTO r SELECT TIMESTAMP '2024-01-01' + i * INTERVAL '1 second', i % 4, i FROM generate_series(1, 100000) AS i;
	CHECKPOINT r`

func (h *harness) blocksRead(sql string) (blocks int) {
	for _, line := range h.exec("EXPLAIN ANALYZE " + sql) {
		if _, counts, isScan := strings.Cut(line, "blocks: read="); isScan {
			read, err := strconv.Atoi(strings.Fields(counts)[0])
			require.NoError(h, err)
			blocks += read
		}
	}
	return blocks
}

func TestSubqueriesForTheNewestRowsReadFewBlocks(t *testing.T) {
	h := newHarness(t, Tuning{}, manyReadings)
	all := h.blocksRead("SELECT * FROM r")
	for sql, want := range map[string]string{
		"SELECT count(val + 1) FROM r WHERE ts > (SELECT max(ts) FROM r) - INTERVAL '10 seconds'":                               "10",
		"SELECT sum(val) FROM generate_series(0, 3) AS s, LATERAL (SELECT val FROM r WHERE sid = s ORDER BY ts DESC LIMIT 1) x": "399994",
		"SELECT sum((SELECT val FROM r WHERE sid = s ORDER BY ts DESC LIMIT 1)) FROM generate_series(0, 3) AS s":                "399994",
	} {
		h.expect(sql, want)
		require.Less(t, h.blocksRead(sql), all/5, sql)
	}
}

func TestASubqueryIsRunForEachExecution(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (n BIGINT); INSERT INTO t VALUES (1), (5)")
	const sql = "SELECT (SELECT max(n) FROM t WHERE n < ?)"
	require.Equal(t, []string{"1"}, h.exec(sql, ints(5)))
	require.Equal(t, []string{"5"}, h.exec(sql, ints(9)))
	h.exec("INSERT INTO t VALUES (7)")
	require.Equal(t, []string{"7"}, h.exec(sql, ints(9)))
}

func TestEndlessSeriesAndRecursionsTimeOut(t *testing.T) {
	const series = "generate_series(1, 9000000000000000000) AS g (i)"
	h := newHarness(t, Tuning{}, "SET statement_timeout = 20")
	for _, sql := range []string{
		"SELECT i FROM " + series + " WHERE i < 0",
		"SELECT (SELECT count(*) FROM " + series + ")",
		"WITH s AS MATERIALIZED (SELECT i FROM " + series + " WHERE i < 0) SELECT * FROM s",
		"WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n WHERE i < 0",
	} {
		_, err := h.try(sql)
		requireError(t, err, sqlerr.Canceled, "statement_timeout")
	}
}

func TestSharedRowsSpill(t *testing.T) {
	h := newHarness(t, Tuning{SpillBytes: 64 << 10}, "CHECKPOINT")
	h.expect("WITH s AS MATERIALIZED (SELECT * FROM generate_series(1, 100000) AS i) SELECT (SELECT sum(i) FROM s), count(*) FROM s", "5000050000 100000")
	require.EqualValues(t, 1, h.w.spill.Made())
}

func TestPushQueriesTakeSubqueriesAndTableFunctions(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (n INT)")
	folds := map[string]*fold{}
	for _, sql := range []string{
		"SELECT n FROM t WHERE n = (SELECT max(n) FROM t)",
		"SELECT n FROM t WHERE n IN (SELECT 1) AND EXISTS (SELECT FROM t WHERE n > 2)",
		"SELECT i FROM t, generate_series(1, n) AS i",
		"WITH s AS MATERIALIZED (SELECT n FROM t) SELECT n FROM s UNION ALL SELECT n FROM s",
		"WITH RECURSIVE s AS (SELECT n FROM t UNION SELECT n / 2 FROM s) SELECT n FROM s",
	} {
		folds[sql] = h.fold(sql)
	}
	h.exec("INSERT INTO t VALUES (1), (2); INSERT INTO t VALUES (5); DELETE FROM t WHERE n = 2")
	commit := h.lastCursor()
	for sql, f := range folds {
		require.Equal(t, h.exec(sql), f.until(commit), sql)
	}
}

func TestAPushQueryThatDoublesAtEachLevelIsRefused(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (n INT)")
	sql := "WITH s0 AS (SELECT n FROM t)"
	for level := range 60 {
		sql += fmt.Sprintf(", s%d AS (SELECT n FROM s%d a JOIN s%[2]d b USING (n))", level+1, level)
	}
	_, err := h.try(sql + " SELECT n FROM s60 EMIT CHANGES")
	requireError(t, err, sqlerr.TooComplex, "push query")
}
