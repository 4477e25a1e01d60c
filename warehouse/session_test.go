package warehouse

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestParameters(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (k INT PRIMARY KEY, ts TIMESTAMP, n INT NOT NULL DEFAULT 5)")
	h.exec("INSERT INTO t (ts, k) VALUES (?, ?)", texts("2024-01-01", "2024-01-02"), ints(1, 2))
	h.exec("INSERT INTO t VALUES ($1 + 2, NULL, $1)", ints(1, 2))
	h.expect("SELECT k, n FROM t", "1 5", "2 5", "3 1", "4 2")
	require.Equal(t, []string{"2"}, h.exec("SELECT k FROM t WHERE ts > ?", texts("2024-01-01 12:00")))
	require.Equal(t, []string{"1", "5"}, h.exec("SELECT n FROM t WHERE k = ?", ints(1, 3, 1<<40)))
	require.Equal(t, []string{"1", "2"}, h.exec("SELECT k FROM t WHERE k < ?", vector.Of(types.Float64, 2.5)))

	_, err := h.try("INSERT INTO t (k) VALUES (?)", ints(7, 8, 1<<40))
	requireError(t, err, sqlerr.OutOfRange, "row 3", `"k"`, "1099511627776")
	_, err = h.try("INSERT INTO t (k) VALUES (? + 0)", ints(7, 1))
	requireError(t, err, sqlerr.UniqueViolation)
	_, err = h.try("SELECT k FROM t WHERE ts > ?", texts("noon"))
	requireError(t, err, sqlerr.InvalidDatetime, "$1", "noon")
	_, err = h.try("SELECT ?, ?", ints(1))
	requireError(t, err, sqlerr.UndefinedParameter)
	h.expect("SELECT count(*) FROM t", "4")
}

func TestEachRunOfAnUpdateSeesTheOneBefore(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (k INT, n INT CHECK (n < 4)); INSERT INTO t VALUES (1, 0), (2, 0)")
	result, err := h.start("UPDATE t SET n = n + 1 WHERE k = ?", ints(1, 1, 2))
	require.NoError(t, err)
	require.EqualValues(t, 3, result.Affected)
	h.expect("SELECT * FROM t", "1 2", "2 1")
	_, err = h.try("UPDATE t SET n = n + 1 WHERE k = ?", ints(2, 1, 1, 2))
	requireError(t, err, sqlerr.CheckViolation, "the first 2 rows of parameters were applied")
	h.expect("SELECT * FROM t", "1 3", "2 2")
}

func TestAPreparedStatementFollowsItsTable(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (a INT)")
	insert, err := h.Prepare(t.Context(), "INSERT INTO t (a) VALUES (?)")
	require.NoError(t, err)
	h.expect("SELECT * FROM t")
	h.exec("DROP TABLE t; CREATE TABLE t (b TEXT DEFAULT 'new', a BIGINT)")
	_, err = h.Execute(t.Context(), insert, batchOf(ints(1<<40)))
	require.NoError(t, err)
	h.expect("SELECT * FROM t", "new 1099511627776")
}

func TestAQueryReadsTheCommitAtWhichItWasExecuted(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (a INT); INSERT INTO t VALUES (1)")
	result, err := h.start("SELECT a FROM t")
	require.NoError(t, err)
	h.exec("UPDATE t SET a = 2; VACUUM; DROP TABLE t")
	var rows [][]string
	require.NoError(t, result.Stream(t.Context(), func(batch *vector.Batch) error {
		rows = append(rows, cellsOf(batch)...)
		return nil
	}))
	require.Equal(t, [][]string{{"1"}}, rows)
	requireError(t, result.discard(t.Context()), sqlerr.UndefinedStatement)
}

func TestConcurrentWritersAndDDLLoseNothing(t *testing.T) {
	h := newHarness(t, tiny, "CREATE TABLE counter (k INT PRIMARY KEY, n INT); INSERT INTO counter VALUES (1, 0); CREATE STREAM log (v INT)")
	const clients, rounds = 8, 20
	var group errgroup.Group
	for client := range clients {
		group.Go(func() error {
			for round := range rounds {
				script := "UPDATE counter SET n = n + 1; INSERT INTO log (v) VALUES (1); CREATE TABLE IF NOT EXISTS shared (a INT)"
				switch round {
				case client:
					script += fmt.Sprintf("; ALTER TABLE log ADD c%d INT; ALTER TABLE counter ADD c%[1]d INT", client)
				case client + 10:
					script += "; CHECKPOINT"
				}
				if _, err := h.try(script); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	h.restart()
	h.expect("SELECT n FROM counter", fmt.Sprint(clients*rounds))
	h.expect("SELECT sum(v) FROM log", fmt.Sprint(clients*rounds))
	require.Len(t, h.w.store.Catalog().Find(DefaultSchema, "log").Declared(), 1+clients)
}

const endlessQuery = "SELECT count(*) FROM t a, t b, t c, t d WHERE a.n + b.n + c.n + d.n < 0"

func TestStatementTimeout(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (n BIGINT)")
	h.exec("INSERT INTO t VALUES (?)", ints(make([]int64, 2000)...))
	h.exec("SET statement_timeout = 20")
	h.expect("SHOW statement_timeout", "20ms")
	for _, sql := range []string{endlessQuery, "INSERT INTO t " + endlessQuery} {
		_, err := h.try(sql)
		requireError(t, err, sqlerr.Canceled, "statement_timeout")
	}
	h.exec("RESET ALL")
	h.expect("SELECT count(*) FROM t", "2000")
}

func TestCloseEndsRunningStatements(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (n BIGINT)")
	h.exec("INSERT INTO t VALUES (?)", ints(make([]int64, 2000)...))
	unread, err := h.start("SELECT * FROM t")
	require.NoError(t, err)
	feed := h.subscribe("SELECT count(*) FROM t EMIT CHANGES")
	feed.step()
	var group errgroup.Group
	group.Go(func() error {
		_, err := h.try(endlessQuery)
		return err
	})
	require.NoError(t, h.w.Close())
	requireError(t, group.Wait(), sqlerr.Shutdown)
	feed.rest()
	requireError(t, feed.err, sqlerr.Shutdown)
	requireError(t, unread.discard(t.Context()), sqlerr.Shutdown)
}

func TestASecondServerIsRefused(t *testing.T) {
	h := newHarness(t, Tuning{}, "SELECT 1")
	_, err := Open(h.config)
	requireError(t, err, sqlerr.InUse)
}
