package warehouse

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/sqlerr"
)

// resume goes on with a fold from its last cursor, and leaves it again once it is current.
func (f *fold) resume(h *harness, query string) []string {
	f.subscriber = h.subscribe(query+" EMIT CHANGES FROM ? WITH PROGRESS", ints(f.cursor))
	defer f.stop()
	return f.until(h.lastCursor())
}

func TestAResumedFeedMissesAndRepeatsNothing(t *testing.T) {
	// The feeds read the table itself, unless something named r is made from it.
	kinds := maps.Clone(tableKinds)
	kinds["evicted"] = "CREATE STREAM t (ts TIMESTAMP, k INT, v INT) WITH (hot = '0')"
	kinds["view"] = tableKinds["stream"] + "; CREATE MATERIALIZED VIEW r AS SELECT k, max(ts) AS ts, min(v) AS v FROM t GROUP BY k"
	kinds["derived stream"] = tableKinds["stream"] + "; CREATE STREAM r AS SELECT * FROM t WHERE v > 9 EMIT CHANGES"
	for kind, create := range kinds {
		from := " FROM t"
		if strings.Contains(create, " r AS ") {
			from = " FROM r"
		}
		queries := []string{"SELECT *" + from, "SELECT v + 1, k, ts" + from + " WHERE v > 30", "SELECT ts, k" + from + " WHERE k < 9 AND v % 2 = 0"}
		for seed := range exectest.Trials(2) {
			t.Run(fmt.Sprint(kind, seed), func(t *testing.T) {
				t.Parallel()
				h, rng := newHarness(t, tiny, create), exectest.Rand(t, seed)
				var folds []*fold
				for _, query := range queries {
					f := h.fold(query)
					f.until(h.lastCursor())
					f.stop()
					folds = append(folds, f)
				}
				for round := range 8 {
					for range 1 + rng.IntN(8) {
						h.exec(randomChange(rng))
					}
					if rng.IntN(3) == 0 {
						h.exec("VACUUM")
						h.restart()
					}
					for i, f := range folds {
						if round == 7 || rng.IntN(2) == 0 {
							require.Equal(t, h.exec(queries[i]), f.resume(h, queries[i]), queries[i])
						}
					}
				}
			})
		}
	}
}

func TestAKeyedFeedResumesWithEachChangedKeyOnce(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (v INT, k INT PRIMARY KEY); INSERT INTO t SELECT 0, n FROM generate_series(1, 6) n")
	cursor := h.lastCursor()
	for range 20 {
		h.exec("UPDATE t SET v = v + 1 WHERE k <= 2")
	}
	h.exec("UPDATE t SET v = -1 WHERE k = 3; DELETE FROM t WHERE k IN (2, 6); UPDATE t SET k = 0 WHERE k = 4; VACUUM")
	h.restart()
	// Beside the four rows, only the last version of each key that is gone is kept.
	h.expect("SELECT sum(rows) FROM system.files WHERE tier <> 'lake'", "7")
	require.ElementsMatch(t, []string{"20 1 upsert", "0 0 upsert", "NULL 2 delete", "NULL 3 delete", "NULL 4 delete"},
		h.subscribe(fmt.Sprint("SELECT * FROM t WHERE v >= 0 AND k < 6 EMIT CHANGES FROM ", cursor)).step())
}

func TestCursorsThatCannotBeResumed(t *testing.T) {
	const create = "CREATE STREAM t (v INT); INSERT INTO t VALUES (1), (2)"
	h, other := newHarness(t, Tuning{}, create), newHarness(t, Tuning{}, create)
	refused := func(cursor int64, cause string) {
		t.Helper()
		_, err := h.start("SELECT v FROM t EMIT CHANGES FROM ?", ints(cursor))
		requireError(t, err, sqlerr.InvalidParameterValue, cause, h.exec("SELECT oldest_cursor FROM system.tables")[0])
	}
	cursor := h.lastCursor()
	for _, foreign := range []int64{other.lastCursor(), cursor + 1, 0, -1} {
		refused(foreign, "not from this database")
	}

	h.exec("DELETE FROM t WHERE v = 1; ALTER TABLE t SET (change_retention = '10 milliseconds')")
	newest := h.lastCursor()
	h.eventually("SELECT oldest_cursor FROM system.tables", strconv.FormatInt(newest, 10))
	refused(cursor, "expired")
	h.exec("VACUUM")
	h.expect("SELECT sum(rows) FROM system.files WHERE tier <> 'lake'", "1")
	h.restart()
	refused(cursor, "expired")

	// A cursor that has missed nothing does not grow old.
	time.Sleep(20 * time.Millisecond)
	feed := h.subscribe("SELECT v FROM t EMIT CHANGES FROM ?", ints(newest))
	h.exec("INSERT INTO t VALUES (3)")
	require.Equal(t, []string{"3 insert"}, feed.step())

	cursor = h.lastCursor()
	h.exec("DROP TABLE t; " + create)
	refused(cursor, "older than")
}

func TestAnEventMeetsTheTableAsOfItsCommit(t *testing.T) {
	h := newHarness(t, tiny, "CREATE STREAM events (n INT, k INT); CREATE TABLE names (k INT PRIMARY KEY, name TEXT); INSERT INTO names VALUES (1, 'a')")
	// The subscription is not read until every write is done, so it has them all in one step.
	result, err := h.start("SELECT n, name FROM events LEFT JOIN names USING (k) EMIT CHANGES LIMIT 5")
	require.NoError(t, err)
	for _, sql := range strings.Split(`INSERT INTO events VALUES (1, 1); UPDATE names SET name = 'x'; UPDATE names SET name = 'b'
		INSERT INTO events VALUES (2, 1); DELETE FROM names; VACUUM; INSERT INTO events VALUES (3, 1)
		WITH named AS (INSERT INTO names VALUES (1, 'c')) INSERT INTO events VALUES (4, 1)
		UPDATE names SET name = 'd'; INSERT INTO events VALUES (5, 1); TRUNCATE names; VACUUM`, "\n") {
		h.exec(sql)
	}
	require.Equal(t, []string{"1 a insert", "2 b insert", "3 NULL insert", "4 c insert", "5 d insert"}, h.read(result).rest())
}

func TestRowsThatExpireAtOnceAreStillSent(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (ts TIMESTAMP, v INT) WITH (retention = '0')")
	result, err := h.start("SELECT v FROM t EMIT CHANGES LIMIT 3")
	require.NoError(t, err)
	for v := range int64(3) {
		h.exec("INSERT INTO t VALUES ('2020-01-01', ?)", ints(v))
		h.exec("VACUUM")
	}
	h.expect("SELECT v FROM t")
	require.Equal(t, []string{"0 insert", "1 insert", "2 insert"}, h.read(result).rest())
}

func TestAPushQueryOnSystemTables(t *testing.T) {
	t.Parallel()
	h := newHarness(t, Tuning{}, "CREATE STREAM a (v INT); CREATE STREAM b (v INT); INSERT INTO b VALUES (1), (2)")
	large := h.subscribe("SELECT table_name FROM system.tables WHERE rows > 1 EMIT CHANGES")
	widths := h.subscribe(`SELECT table_name, count(*) FROM system.tables JOIN information_schema.columns USING (table_name)
		WHERE rows > 1 GROUP BY 1 EMIT CHANGES`)
	require.Equal(t, []string{"b insert"}, large.step())
	require.Equal(t, []string{"b 1 upsert"}, widths.step())
	h.exec("WITH gone AS (DELETE FROM b) INSERT INTO a VALUES (1), (2)")
	require.Equal(t, []string{"b delete", "a insert"}, large.step())
	require.ElementsMatch(t, []string{"b 1 delete", "a 1 upsert"}, widths.step())
}

func TestCursorsGiveWayToMemory(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (v INT)")
	h.config.Memory = 32 << 20
	h.restart()
	h.exec("INSERT INTO t SELECT generate_series(1, 200000)")
	cursor := h.lastCursor()
	h.exec("DELETE FROM t WHERE v = 1")
	require.Equal(t, []string{"1 delete"}, h.subscribe("SELECT v FROM t EMIT CHANGES FROM ? LIMIT 1", ints(cursor)).rest())
	h.exec("DELETE FROM t WHERE v > 10")
	_, err := h.start("SELECT v FROM t EMIT CHANGES FROM ?", ints(cursor))
	requireError(t, err, sqlerr.InvalidParameterValue, "expired", strconv.FormatInt(h.lastCursor(), 10))
}

func TestLookupMissesAreCounted(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM events (k INT); CREATE TABLE names (k INT PRIMARY KEY); INSERT INTO names VALUES (1)")
	h.subscribe("SELECT k FROM events JOIN names USING (k) EMIT CHANGES")
	h.exec("INSERT INTO events VALUES (2), (3)")
	h.eventually("SELECT rows_sent, lookup_misses FROM system.subscriptions", "0 2")
}
