package warehouse

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
)

// inParallel runs work in some sessions of its own, and waits for them.
func (h *harness) inParallel(sessions int, work func(h *harness, number int)) {
	var all sync.WaitGroup
	for number := range sessions {
		all.Go(func() { work(&harness{TB: h.TB, Session: h.w.NewSession()}, number) })
	}
	all.Wait()
}

func TestUpsertsAgreeWithAMap(t *testing.T) {
	keys := []string{"PRIMARY KEY (a, b)", "UNIQUE (b, a)", "PRIMARY KEY (a, b)) WITH (on_conflict = 'replace'"}
	for seed := range exectest.Trials(6) {
		random, tuning := rand.New(rand.NewPCG(seed, 0)), tiny
		tuning.SpillBytes = int64(seed % 2 * 64)
		h := newHarness(t, tuning, "CREATE TABLE t (a INT, b TEXT, n BIGINT, "+keys[seed%3]+")")
		model := map[string]int64{}
		for range 15 {
			var a, n []int64
			var b, values []string
			updates, asParams := random.IntN(3) > 0, random.IntN(2) == 0
			for seen := map[string]bool{}; len(a) == 0 || random.IntN(12) > 0; {
				x, y, z := random.Int64N(8), fmt.Sprint("k", random.IntN(8)), random.Int64N(100)
				key := fmt.Sprint(x, " ", y)
				if seen[key] && updates && !asParams {
					continue
				}
				if old, exists := model[key]; !exists {
					model[key] = z
				} else if updates && z > old%100 {
					model[key] = old + z
				}
				seen[key], a, b, n, values = true, append(a, x), append(b, y), append(n, z), append(values, fmt.Sprintf("(%d, '%s', %d)", x, y, z))
			}
			action := " ON CONFLICT DO NOTHING"
			if updates {
				action = " ON CONFLICT (a, b) DO UPDATE SET n = t.n + excluded.n WHERE excluded.n > t.n % 100"
			}
			if asParams {
				h.exec("INSERT INTO t VALUES (?, ?, ?)"+action, ints(a...), texts(b...), ints(n...))
			} else {
				h.exec("INSERT INTO t VALUES " + strings.Join(values, ", ") + action)
			}
			var want []string
			for key, n := range model {
				want = append(want, fmt.Sprint(key, " ", n))
			}
			slices.Sort(want)
			require.Equal(t, want, h.exec("SELECT * FROM t"), "seed %d", seed)
		}
	}
}

func TestALargeUpsertFindsEveryHolder(t *testing.T) {
	for _, key := range []string{"PRIMARY KEY (a, b))", "UNIQUE (b, a))", "PRIMARY KEY (b, ts)) WITH (series = 'b')"} {
		h := newHarness(t, Tuning{}, "CREATE TABLE t (a INT, b TEXT, ts TIMESTAMP, n INT, "+key)
		rows := "INSERT INTO t SELECT g, 'k' || g %% 7, timestamp '2024-01-01' + g * interval '1 hour', 1 FROM generate_series(%s) s(g) "
		upsert := rows + "ON CONFLICT " + key[strings.Index(key, "("):strings.Index(key, ")")+1] + " DO UPDATE SET n = t.n + 1"
		h.exec(fmt.Sprintf(rows+"; CHECKPOINT; DELETE FROM t WHERE a = 402", "1, 600"))
		h.exec(fmt.Sprintf(upsert, "300, 900, 3"))
		h.exec(fmt.Sprintf(upsert, "0, 600, 2"))
		h.exec(fmt.Sprintf(rows+"ON CONFLICT DO NOTHING", "500, 1000"))
		counts := map[int]int{}
		for a := range 1001 {
			n := 0
			for _, adds := range []bool{1 <= a && a <= 600 && a != 402, 300 <= a && a <= 900 && a%3 == 0, a <= 600 && a%2 == 0} {
				if adds {
					n++
				}
			}
			counts[max(n, 1)] += a
		}
		h.expect("SELECT n, sum(a) FROM t GROUP BY n", fmt.Sprint("1 ", counts[1]), fmt.Sprint("2 ", counts[2]), fmt.Sprint("3 ", counts[3]))
	}
}

// Each round's keys span the table, so its pass meets the holders of all the rounds before.
func TestARoundGathersOnlyItsOwnRivals(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (k BIGINT); CREATE UNIQUE INDEX ON t (k); INSERT INTO t SELECT * FROM generate_series(0, 299)")
	snapshot := h.w.store.Snapshot()
	defer snapshot.Release()
	def := snapshot.Catalog().Find(DefaultSchema, "t")
	step := &statement.Step{Table: def, OnConflict: &statement.OnConflict{Keys: def.Indexes, Pairs: new(statement.Held)}}
	u := (&writing{snapshot: snapshot}).newUpsert(step)
	u.rivalMemory = h.w.budget.NewAccount()
	defer u.rivalMemory.Close()
	for _, first := range []int64{0, 1, 2, 0} {
		keys := ints()
		for k := first; k < 300; k += 3 {
			vector.Append(keys, k)
		}
		u.proposed = batchOf(keys)
		require.NoError(t, u.findAllHolders(h.Context()))
		require.Equal(t, vector.Values[int64](keys), vector.Values[int64](u.rivals.Cols[0]))
	}
}

func TestOnConflictLetsNoOtherRepeatedKeyThrough(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (a INT PRIMARY KEY); CREATE TABLE u (a INT PRIMARY KEY, b INT UNIQUE); INSERT INTO t VALUES (1); INSERT INTO u VALUES (1, 1)")
	for _, sql := range []string{
		"INSERT INTO u VALUES (2, 1) ON CONFLICT (a) DO NOTHING",
		"INSERT INTO t VALUES (1), (2) ON CONFLICT (a) DO UPDATE SET a = 2",
		"WITH w AS (INSERT INTO t VALUES (2)) INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING",
		"WITH w AS (INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING) INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING",
		"WITH w AS (UPDATE t SET a = 2) INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING",
	} {
		_, err := h.try(sql)
		requireError(t, err, sqlerr.UniqueViolation)
	}
	h.expect("SELECT * FROM t, u", "1 1 1")
}

func TestABatchOfParametersReturnsARowForEach(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (id SERIAL, k INT PRIMARY KEY)")
	require.Equal(t, []string{"1 7", "2 8"}, h.exec("INSERT INTO t (k) VALUES (?) RETURNING *", ints(7, 8)))
	require.Equal(t, []string{"3 9", "4 10"}, h.exec("INSERT INTO t (k) VALUES ($1 + 0) RETURNING id, $1", ints(9, 10)))
	require.Equal(t, []string{"1", "3"}, h.exec("DELETE FROM t WHERE k = ? RETURNING id", ints(7, 7, 9)))
}

func TestABatchThatNeedsNoTurnsFailsAsAWhole(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (k BIGINT)")
	_, err := h.try("INSERT INTO t VALUES ((SELECT generate_series(1, ?::bigint)))", ints(1, 2))
	requireError(t, err, sqlerr.CardinalityViolation)
	h.expect("TABLE t")
}

func TestJobsThatMoveRowsBothWaysLoseNone(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t0 (k INT PRIMARY KEY); CREATE TABLE t1 (k INT PRIMARY KEY); INSERT INTO t0 SELECT generate_series(1, 40)")
	h.inParallel(4, func(h *harness, number int) {
		for range 25 {
			_, err := h.try(fmt.Sprintf(`WITH taken AS (DELETE FROM t%[1]d WHERE k IN (SELECT k FROM t%[1]d LIMIT 3 FOR UPDATE SKIP LOCKED) RETURNING k)
				INSERT INTO t%d SELECT k FROM taken`, number%2, 1-number%2))
			assert.NoError(t, err)
		}
	})
	h.expect("SELECT count(*), count(DISTINCT k) FROM (TABLE t0 UNION ALL TABLE t1) both_tables", "40 40")
}

func TestEveryWayOfWritingDrawsOnASequence(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (id SERIAL PRIMARY KEY, n INT)")
	h.inParallel(4, func(h *harness, _ int) {
		for range 10 {
			_, err := h.try("INSERT INTO t (n) VALUES (?)", ints(1, 2))
			assert.NoError(t, err)
			assert.NoError(t, h.load(LoadOptions{Table: "t", IfPresent: AppendIfPresent}, []types.Field{bigint("n")}, batchOf(ints(3, 4, 5))))
		}
	})
	h.expect("SELECT nextval('t_id_seq')", "201")
	h.restart()
	h.expect("SELECT count(*), max(id), nextval('t_id_seq') FROM t", "200 200 202")
}

func TestAViewNeverOutlivesItsTable(t *testing.T) {
	h := newHarness(t, Tuning{}, "")
	for range 20 {
		h.exec("CREATE SCHEMA IF NOT EXISTS s; DROP TABLE IF EXISTS t CASCADE; DROP TABLE IF EXISTS s.u; CREATE TABLE t (a INT)")
		statements := []string{"CREATE VIEW v AS TABLE t", "DROP TABLE t", "CREATE TABLE s.u AS SELECT 1 AS a", "DROP SCHEMA s"}
		failures := make([]error, len(statements))
		h.inParallel(len(statements), func(h *harness, number int) { _, failures[number] = h.try(statements[number]) })
		require.NotEqual(t, failures[0] == nil, failures[1] == nil, "%v", failures)
		require.NotEqual(t, failures[2] == nil, failures[3] == nil, "%v", failures)
	}
}

func TestALoadReplacesATableAsDropWould(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (id SERIAL); CREATE VIEW v AS TABLE t")
	replace := func(name string) error {
		return h.load(LoadOptions{Table: name, IfPresent: ReplaceIfPresent}, []types.Field{bigint("n")}, batchOf(ints(1)))
	}
	requireError(t, replace("t"), sqlerr.DependentObjects, `view "v"`)
	requireError(t, replace("v"), sqlerr.WrongObjectType)
	h.exec("DROP VIEW v")
	require.NoError(t, replace("t"))
	h.expect("SHOW SEQUENCES")
}

func TestAPreparedQueryFollowsAViewThatComesToMoveASequence(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE SEQUENCE s; CREATE VIEW v AS SELECT 0::bigint AS n")
	prepared, err := h.Prepare(t.Context(), "TABLE v")
	require.NoError(t, err)
	h.exec("CREATE OR REPLACE VIEW v AS SELECT nextval('s') AS n")
	result, err := h.Execute(t.Context(), prepared, nil)
	require.NoError(t, err)
	result.Close()
	h.restart()
	h.expect("TABLE v", "2")
}

func TestCancelQueryEndsEachKindOfStatement(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE TABLE t (n BIGINT)")
	const endless = "SELECT n FROM generate_series(1, 1e15::bigint) n WHERE n % 2 = 5"
	for kind, sql := range map[string]string{"query": endless, "write": "INSERT INTO t " + endless, "subscription": "TABLE t EMIT CHANGES"} {
		h.inParallel(2, func(h *harness, number int) {
			if number == 0 {
				_, err := h.try(sql)
				assert.ErrorContains(t, err, "cancel_query")
			} else {
				h.eventually(fmt.Sprintf("SELECT cancel_query(id) FROM system.queries WHERE kind = '%s' AND query = '%s'", kind, sql), "t")
			}
		})
	}
	h.expect("SELECT count(*) FROM system.queries", "1")
}
