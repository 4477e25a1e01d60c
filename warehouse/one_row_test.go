package warehouse

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

const keepLast = " ON CONFLICT (k) DO UPDATE SET ts = excluded.ts, v = excluded.v"

// WHERE true makes the twin's upserts read before they write.
func TestAnOverwritingUpsertEqualsOneThatReads(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE TABLE blind (k BIGINT PRIMARY KEY, ts TIMESTAMP, v BIGINT CHECK (v < 95)); CREATE INDEX ON blind (v);
		CREATE TABLE twin (k BIGINT PRIMARY KEY, ts TIMESTAMP, v BIGINT CHECK (v < 95));
		CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(v) FROM blind`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		var sql, twinOnly string
		switch draw := random.IntN(100); {
		case draw < 60:
			sql, twinOnly = "INSERT INTO %s VALUES ($1, '2020-01-01', $2)"+keepLast, " WHERE true"
		case draw < 70:
			sql = "INSERT INTO %s VALUES ($1, '2020-01-02', $2)"
		case draw < 77:
			sql = "INSERT INTO %s AS o VALUES ($1, NULL, $2) ON CONFLICT (k) DO UPDATE SET v = o.v + 1"
		case draw < 90:
			sql = "DELETE FROM %s WHERE k = $1 OR v = $2"
		case draw < 92:
			h.exec("CHECKPOINT")
		case draw < 94:
			h.restart()
		default:
			h.expect("TABLE total", h.exec("SELECT count(*), sum(v) FROM twin")...)
			h.expect("SELECT * FROM blind ORDER BY k", h.exec("SELECT * FROM twin ORDER BY k")...)
		}
		if sql != "" {
			k, v := ints(random.Int64N(20)), ints(random.Int64N(100))
			_, err := h.try(fmt.Sprintf(sql, "blind"), k, v)
			_, twinErr := h.try(fmt.Sprintf(sql, "twin")+twinOnly, k, v)
			require.Equal(t, sqlerr.CodeOf(twinErr), sqlerr.CodeOf(err), sql)
		}
	}
	h.expect("SELECT * FROM blind ORDER BY k", h.exec("SELECT * FROM twin ORDER BY k")...)
}

func TestOnlyAnUpsertOfTheWholeRowOverwrites(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE TABLE t (k INT PRIMARY KEY, ts TIMESTAMP, v INT);
		CREATE TABLE two_keys (k INT PRIMARY KEY, ts TIMESTAMP, v INT UNIQUE);
		CREATE TABLE arrival (k INT PRIMARY KEY, ts INT, v INT);
		CREATE TABLE signed_zero (k DOUBLE PRIMARY KEY, ts TIMESTAMP, v INT);
		CREATE TABLE versioned (k INT PRIMARY KEY, ts TIMESTAMP, v INT) WITH (on_conflict = 'replace', version = 'v')`)
	const row = " VALUES (1, NULL, 1)"
	for sql, overwrites := range map[string]bool{
		"t" + row + keepLast:                                        true,
		"t" + row + keepLast + ", k = excluded.k":                   true,
		"t" + row + keepLast + ", k = 2":                            false,
		"t" + row + keepLast + " + 1":                               false,
		"t" + row + keepLast + " WHERE t.v < excluded.v":            false,
		"t" + row + keepLast + " RETURNING k":                       false,
		"t" + row + ", (1, NULL, 2)" + keepLast:                     false,
		"t" + row + " ON CONFLICT (k) DO UPDATE SET v = excluded.v": false,
		"two_keys" + row + keepLast:                                 false,
		"arrival" + row + keepLast:                                  false,
		"signed_zero" + row + keepLast:                              false,
		"versioned" + row + keepLast:                                false,
	} {
		require.Equal(t, overwrites, strings.Contains(strings.Join(h.exec("EXPLAIN INSERT INTO "+sql), ""), "overwriting"), sql)
	}
}

func TestAPreparedRowIsComputedAnewEachTime(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE SEQUENCE s;
		CREATE TABLE t (n BIGINT, at TIMESTAMPTZ, share NUMERIC(4,1), note TEXT, given TIMESTAMPTZ DEFAULT now())`)
	session := h.w.NewSession()
	insert, err := session.Prepare(t.Context(), "INSERT INTO t VALUES (nextval('s'), now(), 10.0 / $1, upper($2))")
	require.NoError(t, err)
	run := func(params ...*vector.Vector) error {
		time.Sleep(time.Microsecond)
		_, err := session.Execute(t.Context(), insert, batchOf(params...))
		return err
	}
	for i, note := range []string{"a", "b", "c"} {
		require.NoError(t, run(ints(int64(i+1)), texts(note)))
	}
	requireError(t, run(ints(0), texts("d")), sqlerr.DivisionByZero)
	require.NoError(t, run(texts("4"), texts("e")))
	h.exec("ALTER TABLE t ADD CHECK (note <> 'F')")
	requireError(t, run(ints(5), texts("f")), sqlerr.CheckViolation, "row 1,")
	h.expect("SELECT n, share, note FROM t ORDER BY n", "1 10.0 A", "2 5.0 B", "3 3.3 C", "5 2.5 E")
	h.expect("SELECT count(DISTINCT at), bool_and(at = given) FROM t", "4 t")
}

func TestSessionsThatShareARowsPlanStayApart(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE SEQUENCE s;
		CREATE TABLE t (n BIGINT, asked INT, answered INT, by_default INT DEFAULT pg_backend_pid())`)
	sessions := []*Session{h.w.NewSession(), h.w.NewSession()}
	for turn := range 9 {
		session := sessions[turn%2]
		insert, err := session.Prepare(t.Context(), "INSERT INTO t VALUES (nextval('s'), $1, pg_backend_pid())")
		require.NoError(t, err)
		_, err = session.Execute(t.Context(), insert, batchOf(ints(int64(session.Number()))))
		require.NoError(t, err)
		drawn, err := server{Session: session}.LastValue()
		require.NoError(t, err)
		require.EqualValues(t, turn+1, drawn)
	}
	h.expect("SELECT count(*) FROM t WHERE asked = answered AND asked = by_default", "9")
}
