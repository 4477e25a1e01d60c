package warehouse

import (
	"fmt"
	"testing"

	"freshet/internal/sqlerr"
)

// Each round's rows expire before the next, and the stream whole keeps them for the oracle.
func TestWindowFunctionsRememberExpiredRows(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE STREAM brief (ts TIMESTAMP, k INT, v INT) WITH (retention = '0');
		CREATE STREAM whole (ts TIMESTAMP, k INT, v INT)`)
	var queries []string
	for _, call := range []string{
		"lag(v) OVER (PARTITION BY k ORDER BY ts)",
		"lag(v, 2) OVER (PARTITION BY k ORDER BY ts DESC)",
		"lead(v) OVER (ORDER BY ts)",
		"sum(v) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING)",
		"sum(v) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL '7 seconds' PRECEDING)",
		"sum(v) OVER (PARTITION BY k ORDER BY ts)",
		"dense_rank() OVER (PARTITION BY k ORDER BY v DESC)",
	} {
		rows := "(SELECT ts, k, v, " + call + " AS n FROM %s) r"
		queries = append(queries, "SELECT * FROM "+rows, "SELECT k, sum(n), min(n), count(n) FROM "+rows+" GROUP BY k", "SELECT k, v FROM "+rows+" WHERE n <= 2")
	}
	for i, query := range queries {
		h.exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS "+query, i, "brief"))
	}
	for round := range 5 {
		for _, stream := range []string{"brief", "whole"} {
			h.exec(fmt.Sprintf(`INSERT INTO %s SELECT TIMESTAMP '2020-01-01' + i * INTERVAL '1 second', nullif(i %% 3, 0), i * i %% 11
				FROM generate_series(%d, %d) i`, stream, 8*round, 8*round+7))
		}
		h.exec("CHECKPOINT brief")
		if round == 2 {
			h.restart()
		}
		h.expect("SELECT count(*) FROM brief", "0")
		for i, query := range queries {
			stored, oracle := fmt.Sprintf("TABLE v%d", i), fmt.Sprintf(query, "whole")
			h.expect("(" + stored + " EXCEPT ALL " + oracle + ") UNION ALL (" + oracle + " EXCEPT ALL " + stored + ")")
		}
	}
}

func TestARankingKeepsAnExpiredRowBesideOneWithItsKey(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE TABLE scores (k INT PRIMARY KEY, ts TIMESTAMP, v INT) WITH (retention = '1 hour');
		CREATE MATERIALIZED VIEW best AS SELECT k, v FROM scores ORDER BY v DESC LIMIT 2;
		CREATE MATERIALIZED VIEW ranks AS SELECT k, v, rank() OVER (ORDER BY v DESC) FROM scores;
		INSERT INTO scores VALUES (1, '2020-01-01', 5); CHECKPOINT scores; INSERT INTO scores VALUES (1, now(), 6)`)
	h.expect("TABLE best", "1 5", "1 6")
	h.exec("INSERT INTO scores VALUES (2, now(), 8), (3, now(), 9)")
	h.expect("TABLE best", "2 8", "3 9")
	h.expect("TABLE ranks", "1 5 4", "1 6 3", "2 8 2", "3 9 1")
}

func TestRetentionCannotComeUnderARankingThatCountsOnKeys(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE TABLE scores (k INT PRIMARY KEY, ts TIMESTAMP, v INT);
		CREATE MATERIALIZED VIEW total AS SELECT v, count(*) FROM scores GROUP BY v;
		CREATE MATERIALIZED VIEW best AS SELECT k, v FROM scores ORDER BY v DESC LIMIT 2`)
	_, err := h.try("ALTER TABLE scores SET (retention = '1 hour')")
	requireError(t, err, sqlerr.DependentObjects)
	h.exec("DROP MATERIALIZED VIEW best; ALTER TABLE scores SET (retention = '1 hour')")
}

func TestAnAsofJoinRemembersTheLastExpiredRow(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE STREAM trades (ts TIMESTAMP, k INT, v INT);
		CREATE STREAM quotes (ts TIMESTAMP, k INT, p INT) WITH (retention = '1 hour');
		CREATE MATERIALIZED VIEW priced AS SELECT v, p FROM trades t ASOF LEFT JOIN quotes q ON t.k = q.k AND t.ts >= q.ts;
		INSERT INTO trades VALUES (now(), 1, 1);
		INSERT INTO quotes VALUES ('2020-01-02', 1, 11), ('2020-01-02', 1, 10), ('2020-01-01', 1, 9); CHECKPOINT quotes;
		INSERT INTO quotes VALUES ('2019-01-01', 1, 8); CHECKPOINT quotes`)
	h.restart()
	h.exec("INSERT INTO trades VALUES (now(), 1, 2)")
	h.expect("TABLE priced", "1 10", "2 10")
	h.exec("INSERT INTO quotes VALUES (now() - INTERVAL '1 minute', 1, 20)")
	h.expect("TABLE priced", "1 20", "2 20")
	h.exec("DELETE FROM trades")
	h.expect("TABLE priced")
}

func TestAForwardAsofJoinKeepsAPairWithAnExpiredRow(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE STREAM orders (ts TIMESTAMP, k INT, v INT);
		CREATE STREAM fills (ts TIMESTAMP, k INT, p INT) WITH (retention = '1 hour');
		CREATE MATERIALIZED VIEW filled AS SELECT v, p FROM orders o ASOF LEFT JOIN fills f ON o.k = f.k AND o.ts <= f.ts;
		INSERT INTO orders VALUES ('2020-01-01', 1, 1), ('2020-01-03', 1, 2), ('2020-01-05', 1, 3);
		INSERT INTO fills VALUES ('2020-01-02', 1, 10), ('2020-01-04', 1, 20); CHECKPOINT fills;
		INSERT INTO fills VALUES (now(), 1, 30)`)
	h.expect("TABLE filled", "1 10", "2 20", "3 30")
}
