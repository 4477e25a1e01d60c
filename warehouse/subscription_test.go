package warehouse

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"freshet/exec/exectest"
)

// tableKinds each make a table t that randomChange can change.
var tableKinds = map[string]string{
	"stream":       "CREATE STREAM t (ts TIMESTAMP, k INT, v INT) WITH (series = 'k')",
	"evicted":      "CREATE STREAM t (ts TIMESTAMP, k INT, v INT) WITH (series = 'k', hot = '0')",
	"keyed stream": "CREATE STREAM t (ts TIMESTAMP, k INT, v INT, PRIMARY KEY (k, ts)) WITH (on_conflict = 'replace')",
	"keyed table":  "CREATE TABLE t (ts TIMESTAMP, k INT PRIMARY KEY, v INT) WITH (on_conflict = 'replace')",
	"versioned":    "CREATE TABLE t (ts TIMESTAMP, k INT PRIMARY KEY, v INT) WITH (on_conflict = 'replace', version = 'ts')",
}

func randomChange(rng *rand.Rand) string {
	switch rng.IntN(20) {
	case 0:
		return "TRUNCATE t"
	case 1:
		return "VACUUM"
	case 2:
		return "CHECKPOINT"
	case 3, 4, 5:
		return fmt.Sprintf("DELETE FROM t WHERE v %% 4 = %d", rng.IntN(4))
	case 6, 7, 8:
		return fmt.Sprintf("UPDATE t SET v = 99 - v WHERE k <= %d", rng.IntN(8))
	}
	rows := make([]string, 1+rng.IntN(30))
	for i := range rows {
		rows[i] = fmt.Sprintf("('2024-01-0%d 0%d:00', %d, %d)", 1+rng.IntN(3), rng.IntN(3), rng.IntN(20), rng.IntN(100))
	}
	return "INSERT INTO t VALUES " + strings.Join(rows, ", ")
}

// fold applies a feed's changes as a client would.
type fold struct {
	*subscriber
	keys   []int
	rows   map[string][]string
	cursor int64
}

func (h *harness) fold(query string) *fold {
	sql := query + " EMIT CHANGES FROM START WITH PROGRESS"
	f := &fold{subscriber: h.subscribe(sql), rows: map[string][]string{}}
	prepared, err := h.Prepare(h.Context(), sql)
	require.NoError(h, err)
	for i, field := range prepared.Fields() {
		if field.Key {
			f.keys = append(f.keys, i)
		}
	}
	return f
}

// until returns the sorted result at the first cursor that has reached a commit.
func (f *fold) until(commit int64) []string {
	for f.cursor < commit {
		cells, ok := <-f.subscriber.rows
		if !ok {
			require.FailNow(f, "the subscription ended", f.err)
		}
		values, op, cursor := cells[:len(cells)-2], cells[len(cells)-2], cells[len(cells)-1]
		row, key := strings.Join(values, " "), ""
		for _, i := range f.keys {
			key += values[i] + " "
		}
		switch {
		case op == "insert":
			f.rows[key] = append(f.rows[key], row)
		case op == "upsert":
			f.rows[key] = []string{row}
		case op == "delete" && len(f.keys) > 0:
			delete(f.rows, key)
		case op == "delete":
			at := slices.Index(f.rows[key], row)
			require.GreaterOrEqual(f, at, 0, "a row was deleted that was never sent")
			f.rows[key] = slices.Delete(f.rows[key], at, at+1)
		}
		if next, err := strconv.ParseInt(cursor, 10, 64); err == nil {
			require.GreaterOrEqual(f, next, f.cursor)
			f.cursor = next
		}
	}
	result := []string{}
	for _, rows := range f.rows {
		result = append(result, rows...)
	}
	slices.Sort(result)
	return result
}

func (h *harness) lastCursor() int64 {
	snapshot := h.w.store.Snapshot()
	defer snapshot.Release()
	return h.w.store.Cursor(snapshot.Seq())
}

// The subscribers read at random moments, so their steps span any number of commits.
func TestFoldedChangesEqualTheQuery(t *testing.T) {
	queries := []string{
		"SELECT * FROM t WHERE v > 30",
		"SELECT v / 10 FROM t",
		"SELECT count(*), sum(v), max(v) FROM t",
		"SELECT k % 3, count(*), min(v), avg(v), last(v, ts) FROM t GROUP BY 1 HAVING count(*) > 1",
		"SELECT time_bucket(INTERVAL '1 day', ts), k, sum(v) FROM t GROUP BY 1, 2",
	}
	for kind, create := range tableKinds {
		for seed := range exectest.Trials(2) {
			t.Run(fmt.Sprint(kind, seed), func(t *testing.T) {
				t.Parallel()
				h, rng := newHarness(t, tiny, create), exectest.Rand(t, seed)
				h.exec(randomChange(rng))
				var folds []*fold
				for _, query := range queries {
					folds = append(folds, h.fold(query))
				}
				for round := range int64(5) {
					for range 8 {
						h.exec(randomChange(rng))
					}
					// Every feed has something to say of these rows, and so reaches this commit.
					h.exec("INSERT INTO t VALUES ('2024-01-01', ?, 50), ('2024-01-01', ?, 50)", ints(300+6*round), ints(303+6*round))
					for i, f := range folds {
						if round == 4 || rng.IntN(2) == 0 {
							require.Equal(t, h.exec(queries[i]), f.until(h.lastCursor()), queries[i])
						}
					}
				}
			})
		}
	}
}

func TestACountUnderLoadNeverFalls(t *testing.T) {
	h := newHarness(t, tiny, "CREATE STREAM t (v INT)")
	const writers, rounds = 4, 50
	feed := h.subscribe("SELECT count(*) FROM t EMIT CHANGES")
	var group errgroup.Group
	for range writers {
		group.Go(func() (err error) {
			for i := 0; i < rounds && err == nil; i++ {
				_, err = h.try("INSERT INTO t VALUES (1), (2)")
			}
			return err
		})
	}
	for count := -1; count < 2*writers*rounds; {
		next, err := strconv.Atoi(strings.TrimSuffix(feed.step()[0], " upsert"))
		require.NoError(t, err)
		require.Greater(t, next, count)
		require.Zero(t, next%2, "half a commit was seen")
		count = next
	}
	require.NoError(t, group.Wait())
}

func TestWhereAFeedStartsAndEnds(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (v INT); INSERT INTO t VALUES (1)")
	fromNow, fromStart := h.subscribe("SELECT v FROM t WHERE v < ? EMIT CHANGES LIMIT 1", ints(9)), h.subscribe("SELECT v FROM t EMIT CHANGES FROM START LIMIT 1")
	sum := h.subscribe("SELECT sum(v) FROM t EMIT CHANGES FROM NOW WITH PROGRESS")
	h.exec("INSERT INTO t VALUES (3), (2), (9)")
	require.Equal(t, []string{"3 insert", "2 insert"}, fromNow.rest())
	require.Equal(t, []string{"1 insert"}, fromStart.rest())
	require.NoError(t, fromNow.err)
	require.Equal(t, []string{"NULL progress"}, sum.step())
	require.Equal(t, []string{"15 upsert"}, sum.step())
	require.Equal(t, []string{"NULL progress"}, sum.step())

	timed := h.subscribe("SELECT count(*) FROM t EMIT CHANGES FOR '20 milliseconds'")
	require.Equal(t, []string{"4 upsert"}, timed.rest())
	require.NoError(t, timed.err)
}

func TestDDLEndsTheSubscriptionsItBreaks(t *testing.T) {
	for ddl, cause := range map[string]string{
		"DROP TABLE t": "dropped", "ALTER TABLE t ADD w INT": "altered", "ALTER TABLE t RENAME TO u": "altered",
	} {
		h := newHarness(t, Tuning{}, "CREATE STREAM t (v INT)")
		feed := h.subscribe("SELECT v FROM t EMIT CHANGES")
		h.exec("ALTER TABLE t SET (lake_lag = '1 hour'); CREATE INDEX ON t (v); INSERT INTO t VALUES (1)")
		require.Equal(t, []string{"1 insert"}, feed.step())
		h.exec(ddl)
		require.Empty(t, feed.rest())
		require.ErrorContains(t, feed.err, cause)
	}
}

func TestDDLEndsTheSubscriptionsOfAViewOrFunction(t *testing.T) {
	for ddl, cause := range map[string]string{
		"DROP VIEW inner_view CASCADE":                                              `view "outer_view" was dropped`,
		"CREATE OR REPLACE VIEW inner_view AS SELECT 1 v FROM t":                    `view "inner_view" was replaced`,
		"CREATE OR REPLACE FUNCTION twice(x INT) RETURNS INT LANGUAGE SQL RETURN x": "was replaced",
	} {
		h := newHarness(t, Tuning{}, `
			CREATE STREAM t (v INT); CREATE VIEW inner_view AS TABLE t; CREATE VIEW outer_view AS TABLE inner_view;
			CREATE FUNCTION twice(x INT) RETURNS INT LANGUAGE SQL RETURN 2 * x`)
		feed := h.subscribe("SELECT twice(v) FROM outer_view EMIT CHANGES")
		h.exec("CREATE VIEW other AS TABLE t; INSERT INTO t VALUES (1)")
		require.Equal(t, []string{"2 insert"}, feed.step())
		h.exec(ddl)
		require.Empty(t, feed.rest())
		require.ErrorContains(t, feed.err, cause)
	}
}

func TestAbandonedSubscriptionsLeaveNothing(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (v INT); INSERT INTO t VALUES (1); CHECKPOINT")
	before := h.w.budget.Used()
	for range 100 {
		feed := h.subscribe("SELECT v, count(*) FROM t GROUP BY v EMIT CHANGES")
		feed.step()
		feed.stop()
		unread, err := h.start("SELECT v, count(*) FROM t GROUP BY v EMIT CHANGES")
		require.NoError(t, err)
		unread.Close()
	}
	require.LessOrEqual(t, h.w.budget.Used(), before+1<<16)
}
