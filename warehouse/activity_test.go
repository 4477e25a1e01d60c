package warehouse

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

func TestARunningQueryShowsItsProgressMemoryAndPlan(t *testing.T) {
	h := newHarness(t, Tuning{}, manyRows)
	const sorting, streaming = "SELECT x FROM r ORDER BY x", "SELECT x FROM r"
	of := func(columns, sql string) string {
		return fmt.Sprintf("SELECT %s FROM system.queries WHERE query = '%s'", columns, sql)
	}
	defer h.stall(sorting)()
	h.expect(of("progress, rows_read, memory_bytes >= 8 * 400000", sorting), "1 400000 t")
	plan, err := h.try("EXPLAIN " + sorting)
	require.NoError(t, err)
	h.expect(of("plan", sorting), strings.Join(plan, "\n"))

	defer h.stall(streaming)()
	h.expect(of("progress < 1, rows_read BETWEEN 1 AND 399999", streaming), "t t")

	const pushing = "SELECT x, count(*) FROM r GROUP BY x EMIT CHANGES"
	defer h.stall(pushing)()
	h.expect(of("progress, memory_bytes >= 8 * 100000, plan LIKE '%Scan r%'", pushing), "NULL t t")
}

func TestTablesShowTheirTiersAndWrites(t *testing.T) {
	h := newHarness(t, Tuning{}, `CREATE TABLE k (id INT PRIMARY KEY, x INT); INSERT INTO k VALUES (1, 1), (2, 2), (3, 3); CHECKPOINT k;
		INSERT INTO k VALUES (4, 4); UPDATE k SET x = 0 WHERE id = 1`)
	h.expect("SELECT rows, rows_written, memory_rows, sstable_rows, late_file_rows, lake_rows FROM system.tables", "4 5 2 3 0 3")
	h.expect("SELECT bytes = log_bytes + sstable_bytes + late_file_bytes, bytes + lake_bytes = (SELECT sum(bytes) FROM system.files) FROM system.tables", "t t")
	h.refuses("SELECT 1 / x FROM k", sqlerr.DivisionByZero)
	h.expect("SELECT statements, failed_statements FROM system.server", "8 1")
	h.expect("SELECT kind, sum(statements) FROM system.latencies GROUP BY 1", "maintenance 1", "query 4", "write 4")
}

const writtenTables = `CREATE STREAM s (x BIGINT); CREATE TABLE k (id BIGINT PRIMARY KEY, x BIGINT);
	CREATE MATERIALIZED VIEW v AS SELECT x % 10 AS m, count(*) AS n FROM s GROUP BY 1`

// writeInEveryWay adds a thousand rows to s, and leaves k empty.
func (h *harness) writeInEveryWay() {
	h.Helper()
	h.exec("INSERT INTO s SELECT g FROM generate_series(1, 1000) g")
	h.exec("INSERT INTO k SELECT g, 0 FROM generate_series(1, 1000) g")
	h.exec("INSERT INTO k SELECT g, 1 FROM generate_series(500, 1500) g ON CONFLICT (id) DO UPDATE SET x = k.x + excluded.x")
	require.Len(h, h.exec("UPDATE k SET x = 2 WHERE x = 0 RETURNING id"), 499)
	h.exec("DELETE FROM k WHERE id > 0")
}

func TestWritesGoOnWhileQueriesHoldAllTheMemory(t *testing.T) {
	h := &harness{TB: t, config: Config{Dir: t.TempDir(), Memory: 64 << 20}}
	h.open()
	defer func() { require.NoError(t, h.w.Close()) }()
	h.exec(writtenTables)
	queries := h.w.budget.NewAccount()
	queries.Charge(h.w.budget.Limit())
	h.refuses("SELECT array_agg(g) FROM generate_series(1, 10000) g", sqlerr.OutOfMemory)
	h.writeInEveryWay()
	h.refuses("INSERT INTO s SELECT g FROM generate_series(1, 1000000) g RETURNING x", sqlerr.OutOfMemory)
	alert := h.subscribe("SELECT state FROM system.views WHERE rows = 10 EMIT CHANGES")
	require.Equal(t, []string{"active insert"}, alert.step())
	h.expect("SELECT kind, count(*) FROM system.queries GROUP BY 1", "query 1", "subscription 1")
	queries.Close()
	h.expect("SELECT sum(n) FROM v", "1000")
}

func TestAnUpsertCopiesNoMoreStoredRowsThanItsMemoryHolds(t *testing.T) {
	h := &harness{TB: t, config: Config{Dir: t.TempDir(), Memory: 64 << 20}}
	h.open()
	defer h.w.Close()
	h.exec("CREATE TABLE t (k INT PRIMARY KEY, u INT UNIQUE, s TEXT); INSERT INTO t VALUES (1, 1, repeat('x', 100000))")
	for _, key := range []string{"k", "u"} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		h.refuses("INSERT INTO t SELECT 1, 1 FROM generate_series(1, 4000) ON CONFLICT ("+key+") DO UPDATE SET s = t.s WHERE t.u < 0", sqlerr.OutOfMemory)
		runtime.ReadMemStats(&after)
		require.Less(t, int64(after.TotalAlloc-before.TotalAlloc), h.config.Memory, key)
	}
}

func TestWritesGoOnBesideManyEndlessQueries(t *testing.T) {
	const queries = 32
	h := newHarness(t, Tuning{}, writtenTables)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for range queries {
		result, err := h.start("SELECT sum(g % 7) FROM generate_series(1, 1000000000000000) g")
		require.NoError(t, err)
		running.Go(func() { _ = result.Stream(ctx, func(*vector.Batch) error { return nil }) })
	}
	const endless = "SELECT count(*) FROM system.queries WHERE query LIKE 'SELECT sum%'"
	h.eventually(endless, strconv.Itoa(queries))
	h.writeInEveryWay()
	h.expect("SELECT sum(n) FROM v", "1000")
	h.expect(endless, strconv.Itoa(queries))
}
