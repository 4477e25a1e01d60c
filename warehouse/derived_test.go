package warehouse

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"freshet/internal/sqlerr"
)

const readingsAndSensors = `
	CREATE STREAM readings (ts TIMESTAMP, sid INT, val INT) WITH (series = 'sid');
	CREATE TABLE sensors (sid INT PRIMARY KEY, region TEXT);
	INSERT INTO sensors VALUES (1, 'north'), (2, 'south');
	INSERT INTO readings VALUES ('2020-01-01 00:10', 1, 10), ('2020-01-01 01:10', 1, 20), ('2020-01-01 00:20', 2, 5), ('2020-01-01 00:30', NULL, 1);`

func (h *harness) refuses(sql string, code sqlerr.Code, parts ...string) {
	h.Helper()
	_, err := h.try(sql)
	requireError(h, err, code, parts...)
}

// viewQueries has a query of each shape of result: keyed in either layout, of one row, and unkeyed.
var viewQueries = []string{
	"SELECT sid, date_trunc('hour', ts) AS h, sum(val), min(val), count(*) FROM readings GROUP BY 1, 2",
	"SELECT sid, max(val) FROM readings GROUP BY 1 HAVING count(*) > 1 ORDER BY 1",
	"SELECT count(*), sum(val) FROM readings",
	"SELECT sum(val) FROM readings GROUP BY sid",
	"SELECT sid, val % 3 AS rest FROM readings WHERE val > 4",
	"SELECT DISTINCT ON (sid) sid, ts, val FROM readings ORDER BY sid, ts DESC",
	"SELECT r.val, s.region FROM readings r LEFT JOIN sensors s USING (sid)",
	"SELECT region, sum(val) FROM readings JOIN sensors USING (sid) GROUP BY 1",
	"SELECT * FROM sensors WHERE region <> 'east'",
	"SELECT val FROM readings ORDER BY val DESC LIMIT 2",
	"SELECT sid, sum(sum) AS total FROM v0 GROUP BY 1",
	"SELECT v10.sid, total, max FROM v10 JOIN v1 USING (sid)",
}

func (h *harness) createViews() {
	for i, query := range viewQueries {
		h.exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, query))
	}
}

func (h *harness) checkViews() {
	h.Helper()
	for i, query := range viewQueries {
		require.Equal(h, h.exec(query), h.exec(fmt.Sprintf("SELECT * FROM v%d", i)), query)
	}
}

func TestViewsEqualTheirQueries(t *testing.T) {
	for name, tuning := range map[string]Tuning{"default": {}, "tiny": tiny} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, tuning, readingsAndSensors)
			h.createViews()
			for _, change := range []string{
				"INSERT INTO readings VALUES ('2020-01-01 00:40', NULL, 7), ('2019-11-01', 2, 7), (NULL, 3, 7), (NULL, 3, 7)",
				"UPDATE readings SET val = 2 WHERE val = 20",
				"UPDATE sensors SET region = 'east' WHERE sid = 1",
				"DELETE FROM readings WHERE sid IS NULL",
				"INSERT INTO readings SELECT TIMESTAMP '2020-01-02' + i * INTERVAL '7 minutes', i % 4, i FROM generate_series(1, 60) i",
				"CHECKPOINT readings",
				"INSERT INTO sensors SELECT sid + 2, 'west' FROM v10 WHERE sid IN (1, 2)",
				"ALTER TABLE readings ADD COLUMN note TEXT",
				"DELETE FROM readings WHERE val % 2 = 0",
				"REFRESH MATERIALIZED VIEW v0; REFRESH MATERIALIZED VIEW v2; REFRESH MATERIALIZED VIEW v6",
				"TRUNCATE readings",
				"INSERT INTO readings VALUES ('2021-01-01', 1, 9)",
			} {
				h.exec(change)
				if h.checkViews(); strings.HasPrefix(change, "DELETE") || strings.HasPrefix(change, "INSERT") {
					h.restart()
					h.checkViews()
				}
			}
		})
	}
}

func TestAViewOutlivesRenames(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors+`
		CREATE CONTINUOUS VIEW totals (sensor, total) AS SELECT sid, sum(val) FROM readings WHERE sid > 0 GROUP BY 1;
		ALTER TABLE readings RENAME val TO amount; ALTER TABLE readings RENAME TO events;
		ALTER MATERIALIZED VIEW totals RENAME TO sums; ALTER MATERIALIZED VIEW sums SET (lake_lag = '1 hour');
		CREATE INDEX ON sums (total)`)
	h.restart()
	h.exec("INSERT INTO events VALUES ('2020-01-01', 2, 1); ALTER MATERIALIZED VIEW sums ADD COLUMN n AS count(ts)")
	h.expect("SELECT sensor, total, n FROM sums", "1 30 2", "2 6 2")
	h.expect("SELECT view_name, kind, state, inputs, rows FROM system.views", "sums materialized view active events 2")
	h.expect("SELECT table_name FROM system.tables", "events", "sensors", "sums")
	h.expect("SELECT * FROM system.producers")
}

func TestWhatAViewReadsIsGuarded(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors+`
		CREATE FUNCTION twice(x INT) RETURNS INT LANGUAGE SQL RETURN 2 * x;
		CREATE VIEW plain AS SELECT sid, twice(val) AS val FROM readings;
		CREATE MATERIALIZED VIEW low AS SELECT sid, region, sum(val) FROM plain JOIN sensors USING (sid) GROUP BY 1, 2;
		CREATE VIEW middle AS SELECT * FROM low;
		CREATE STREAM high AS SELECT count(*) FROM middle EMIT CHANGES`)
	for _, sql := range []string{
		"DROP TABLE sensors", "DROP VIEW plain", "DROP MATERIALIZED VIEW low", "DROP VIEW middle", "ALTER TABLE sensors DROP COLUMN region",
		"CREATE OR REPLACE VIEW plain AS SELECT sid, val FROM readings",
		"CREATE OR REPLACE FUNCTION twice(x INT) RETURNS INT LANGUAGE SQL RETURN 3 * x",
	} {
		h.refuses(sql, sqlerr.DependentObjects, "depends on it")
	}
	for _, sql := range []string{
		"INSERT INTO low VALUES (1, 'x', 1)", "UPDATE low SET sum = 0", "TRUNCATE high", "ALTER TABLE low ADD COLUMN c INT", "ALTER TABLE low ADD CHECK (sum > 0)",
		"DROP MATERIALIZED VIEW sensors", "DROP VIEW low", "REFRESH MATERIALIZED VIEW high", "ACTIVATE sensors",
	} {
		h.refuses(sql, sqlerr.WrongObjectType)
	}
	_, err := h.OpenWriter(h.Context(), "", "low", nil)
	requireError(t, err, sqlerr.WrongObjectType, "cannot be written")
	h.refuses("CREATE MATERIALIZED VIEW v AS SELECT random() FROM readings", sqlerr.NotSupported, "random")
	h.refuses("CREATE MATERIALIZED VIEW v AS SELECT * FROM system.tables", sqlerr.NotSupported, "system.tables")
	h.refuses("CREATE STREAM v AS SELECT * FROM readings EMIT CHANGES LIMIT 1", sqlerr.NotSupported, "LIMIT")
	h.refuses("INSERT INTO sensors SELECT 9, region FROM low FOR UPDATE", sqlerr.NotSupported, "FOR UPDATE")
	h.refuses("ALTER MATERIALIZED VIEW low ADD COLUMN c AS 1 FROM sensors", sqlerr.Syntax, "one expression")
	h.exec("ALTER MATERIALIZED VIEW low ADD COLUMN IF NOT EXISTS region AS count(*)")
	h.refuses("ALTER MATERIALIZED VIEW low ADD COLUMN IF NOT EXISTS _seq AS count(*)", sqlerr.ReservedName, "reserved")

	feed := h.subscribe("SELECT * FROM high EMIT CHANGES FROM START")
	require.Equal(t, []string{"2 insert"}, feed.step())
	h.exec("DROP STREAM readings CASCADE")
	feed.rest()
	require.ErrorContains(t, feed.err, "dropped")
	h.expect("SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'", "sensors")
	for id := range uint64(10) {
		require.Zero(t, h.w.store.Catalog().Table(id).GetShelfOf())
	}
}

func TestAPausedViewSaysSoAndCatchesUp(t *testing.T) {
	h := newHarness(t, tiny, readingsAndSensors+`
		CREATE MATERIALIZED VIEW low AS SELECT sid, sum(val) FROM readings GROUP BY 1;
		CREATE MATERIALIZED VIEW high AS SELECT sum(sum) FROM low;
		ACTIVATE low; DEACTIVATE low;
		DELETE FROM readings WHERE sid = 1; INSERT INTO readings VALUES ('2020-01-01', 2, 100); VACUUM readings`)
	h.restart()
	h.refuses("SELECT * FROM low", sqlerr.NotReady, `"low" is paused`)
	h.refuses("SELECT * FROM high", sqlerr.NotReady, `"low" is paused`)
	h.expect("SELECT state FROM system.views WHERE view_name = 'low'", "paused")
	h.exec("ACTIVATE low")
	h.expect("SELECT * FROM high", "106")
}

func TestARowThatFailsAViewFailsOnlyItsReaders(t *testing.T) {
	const view = `CREATE MATERIALIZED VIEW shares AS SELECT sid, sum(100 / val) FROM readings GROUP BY 1;
		CREATE MATERIALIZED VIEW above AS SELECT sid, sum + 1 AS next FROM shares;`
	const bad = "INSERT INTO readings VALUES ('2020-01-01', 2, 0);"
	for name, setUp := range map[string]string{"live": view + bad, "backfilled": bad + view} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, Tuning{}, readingsAndSensors+setUp+"INSERT INTO readings VALUES ('2020-01-01', 1, 100)")
			for range 2 {
				h.refuses("SELECT * FROM shares", sqlerr.DivisionByZero)
				h.refuses("SELECT * FROM above WHERE sid = 2", sqlerr.DivisionByZero)
				h.expect("SELECT * FROM shares WHERE sid = 1", "1 16")
				h.expect("SELECT * FROM above WHERE sid = 1", "1 17")
				h.expect("SELECT state FROM system.views WHERE last_error LIKE '%division by zero%'", "failed", "failed")
				h.restart()
			}
			h.exec("UPDATE readings SET val = 50 WHERE val = 0")
			h.expect("SELECT * FROM above", "1 17", "2 23", "NULL 101")
			h.expect("SELECT state, last_error FROM system.views", "active NULL", "active NULL")
		})
	}
}

func TestARollupKeepsWhatExpiredRowsAdded(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors+`
		CREATE MATERIALIZED VIEW totals AS SELECT sid, sum(val), max(val) FROM readings WHERE sid > 0 GROUP BY 1 HAVING count(*) > 0;
		CREATE MATERIALIZED VIEW large AS SELECT val FROM readings WHERE val >= 10;
		INSERT INTO readings VALUES (now(), 1, 40);
		ALTER TABLE readings SET (retention = '1 day'); CHECKPOINT readings`)
	h.expect("SELECT val FROM readings", "40")
	h.exec("INSERT INTO readings VALUES ('2020-01-01', 2, 3); CHECKPOINT readings; UPDATE readings SET val = 15")
	for _, step := range []string{"", "REFRESH MATERIALIZED VIEW totals; REFRESH MATERIALIZED VIEW large", "VACUUM"} {
		h.exec(step)
		h.expect("SELECT * FROM totals", "1 45 20", "2 8 5")
		h.expect("SELECT * FROM large", "10", "15", "20")
		h.restart()
	}

	h.exec("INSERT INTO readings VALUES (now(), 3, 4); ALTER MATERIALIZED VIEW totals ADD COLUMN low AS min(val)")
	h.expect("SELECT * FROM totals WHERE sid > 1", "2 8 5 NULL", "3 4 4 4")
	h.expect("SELECT sum, max FROM totals WHERE sid = 1", "45 20")
	h.restart()
	h.exec("DELETE FROM totals; DELETE FROM large WHERE val < 20")
	for range 2 {
		h.expect("SELECT * FROM totals", "1 15 15 15", "3 4 4 4")
		h.expect("SELECT * FROM large", "15", "20")
		h.restart()
	}
}

func TestRowsDoNotExpireUnseen(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE STREAM events (ts TIMESTAMP, val INT) WITH (retention = '0');
		CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(10 / val) FROM events;
		INSERT INTO events VALUES ('2020-01-01', 1); CHECKPOINT events;
		INSERT INTO events VALUES ('2020-01-01', 0); CHECKPOINT events`)
	h.expect("SELECT val FROM events", "0")
	h.refuses("SELECT count FROM total", sqlerr.DivisionByZero)
	h.exec("DEACTIVATE total; UPDATE events SET val = 2; CHECKPOINT events")
	h.expect("SELECT val FROM events", "2")
	h.exec("ACTIVATE total; CHECKPOINT events")
	h.expect("SELECT val FROM events")
	h.expect("SELECT * FROM total", "2 15")
}

func TestAnExpiredGroupIsNotCountedTwiceDownstream(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors+`
		CREATE MATERIALIZED VIEW hourly AS SELECT sid, date_trunc('hour', ts) AS h, sum(val) FROM readings GROUP BY 1, 2;
		CREATE MATERIALIZED VIEW total AS SELECT sum(sum) FROM hourly;
		ALTER MATERIALIZED VIEW hourly SET (retention = '1 day'); CHECKPOINT hourly;
		INSERT INTO readings VALUES ('2020-01-01', 1, 0), (now(), 1, 1)`)
	h.expect("SELECT sum FROM hourly", "1")
	h.expect("SELECT * FROM total", "37")
}

func TestADerivedStreamAppliesItsPushQuery(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors+`
		CREATE STREAM alarms AS SELECT val, region FROM readings LEFT JOIN sensors USING (sid) WHERE val >= 20 EMIT CHANGES;
		CREATE STREAM recent AS SELECT val FROM readings EMIT CHANGES FROM NOW;
		CREATE STREAM counts AS SELECT sid, count(*) FROM readings WHERE sid > 0 GROUP BY 1 EMIT CHANGES;
		DEACTIVATE alarms;
		INSERT INTO readings VALUES ('2020-01-02', 1, 30); UPDATE sensors SET region = 'east';
		INSERT INTO readings VALUES ('2020-01-02', 1, 40); DELETE FROM sensors; VACUUM`)
	h.restart()
	h.exec("INSERT INTO readings VALUES ('2020-01-02', 1, 50); ACTIVATE alarms")
	for range 2 {
		h.expect("SELECT * FROM alarms", "20 north", "30 north", "40 east", "50 NULL")
		h.expect("SELECT * FROM recent", "30", "40", "50")
		h.expect("SELECT * FROM counts", "1 5", "2 1")
		h.restart()
	}
	h.expect("SELECT column_name FROM information_schema.key_column_usage WHERE table_name = 'counts'", "sid")
	h.exec("DELETE FROM recent WHERE val = 30; DELETE FROM readings WHERE val < 50")
	h.expect("SELECT * FROM recent", "50")
}

func TestASubscriberFollowsAView(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors+"CREATE MATERIALIZED VIEW totals AS SELECT sid, sum(val) FROM readings WHERE val > 5 GROUP BY 1")
	feed := h.subscribe("SELECT * FROM totals EMIT CHANGES")
	require.Equal(t, []string{"1 30 upsert"}, feed.step())
	h.exec("INSERT INTO readings VALUES ('2020-01-02', 1, 6)")
	require.Equal(t, []string{"1 36 upsert"}, feed.step())
	h.exec("DELETE FROM readings")
	require.Regexp(t, "^1 .* delete$", feed.step()[0])
}

func TestADerivedStreamStartsFromACursor(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors)
	newest := h.w.store.Snapshot()
	newest.Release()
	h.exec(fmt.Sprintf(`INSERT INTO readings VALUES ('2020-01-02', 1, 30); DELETE FROM readings WHERE val = 5; UPDATE sensors SET region = 'east' WHERE sid = 2;
		CREATE STREAM events AS SELECT val FROM readings EMIT CHANGES FROM %[1]d;
		CREATE STREAM changed AS SELECT * FROM sensors EMIT CHANGES FROM %[1]d;
		INSERT INTO readings VALUES ('2020-01-02', 1, 40)`, h.w.store.Cursor(newest.Seq())))
	h.restart()
	h.expect("SELECT * FROM events", "30", "40")
	h.expect("SELECT * FROM changed", "2 east")
	h.refuses("CREATE STREAM lost AS SELECT val FROM readings EMIT CHANGES FROM 7", sqlerr.InvalidParameterValue, "not from this database")
}

func TestADerivedStreamSaysWhyAWindowIsNotThere(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors+`CREATE STREAM hours AS SELECT WindowBegin() AS t, sum(val) FROM readings
		GROUP BY TUMBLE(ts, INTERVAL '1 hour') ALLOWEDLATENESS '0' EMIT CHANGES; INSERT INTO readings VALUES ('2020-01-01', 1, 100)`)
	h.expect("SELECT * FROM hours", "2020-01-01 00:00:00 16")
	h.expect("SELECT event_clock, next_window_due, late_rows FROM system.views", "2020-01-01 01:10:00+00 2020-01-01 02:00:00+00 1")
}

// Writers overtake each expiry with rows that are due at once, while readers check that a view, a
// view on it and their table agree.
func TestViewsAgreeUnderWritesAndExpiry(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE STREAM events (ts TIMESTAMP, k INT) WITH (retention = '0');
		CREATE TABLE written (n INT);
		CREATE MATERIALIZED VIEW by_key AS SELECT k, count(*) FROM events GROUP BY 1;
		CREATE MATERIALIZED VIEW total AS SELECT coalesce(sum(count), 0) AS n FROM by_key`)
	const writes = 100
	var clients errgroup.Group
	repeat := func(times int, sql string, want ...string) {
		client := &harness{TB: t, Session: h.w.NewSession()}
		clients.Go(func() error {
			for range times {
				if rows, err := client.try(sql); err != nil || strings.Join(rows, "") != strings.Join(want, "") {
					return fmt.Errorf("%s gave %q: %w", sql, rows, err)
				}
			}
			return nil
		})
	}
	for k := range 2 {
		repeat(writes, fmt.Sprintf("WITH e AS (INSERT INTO events VALUES ('2020-01-01', %d)) INSERT INTO written VALUES (1)", k))
		repeat(writes/2, "SELECT n - (SELECT count(*) FROM written) FROM total", "0")
	}
	repeat(3, "ALTER MATERIALIZED VIEW by_key SET (hot = '1 day'); ALTER MATERIALIZED VIEW by_key RESET (hot); REFRESH MATERIALIZED VIEW total")
	for range 20 {
		require.NoError(t, h.w.expire(h.Context(), h.w.store.Catalog().Find(DefaultSchema, "events").Id, time.Now()))
	}
	require.NoError(t, clients.Wait())
	h.restart()
	h.exec("CHECKPOINT events")
	h.expect("SELECT n, (SELECT count(*) FROM events) FROM total", fmt.Sprint(2*writes, 0))
}

// The step after the expiry moves states to the shelves and then fails, which leaves no checkpoint.
func TestAViewLargerThanMemoryRecoversWithoutACheckpoint(t *testing.T) {
	h := newHarness(t, Tuning{BatchRows: 1000, SpillBytes: 1}, `
		CREATE STREAM events (ts TIMESTAMP, k INT, val INT);
		CREATE MATERIALIZED VIEW totals AS SELECT k, count(*), 10 / min(val) AS min FROM events GROUP BY 1;
		INSERT INTO events SELECT '2020-01-01', i, 1 FROM generate_series(1, 50) i;
		ALTER TABLE events SET (retention = '1 day')`)
	tables := h.w.store.Catalog()
	require.NoError(t, h.w.expire(h.Context(), tables.Find(DefaultSchema, "events").Id, time.Now()))
	h.exec("INSERT INTO events SELECT now(), i, CASE WHEN i < 9000 THEN 2 ELSE 0 END FROM generate_series(1, 9000) i")
	h.refuses("SELECT * FROM totals", sqlerr.DivisionByZero)
	info, err := h.w.store.Describe(h.Context(), tables.Find(DefaultSchema, "totals").Id)
	require.NoError(t, err)
	require.Zero(t, info.Producers["checkpoint"])
	h.restart()
	h.exec("DELETE FROM events WHERE val = 0")
	h.expect("SELECT count, min, count(*) FROM totals GROUP BY 1, 2", "1 5 8949", "2 10 50")
	h.exec("DELETE FROM totals")
	h.restart()
	h.expect("SELECT count, min, count(*) FROM totals GROUP BY 1, 2", "1 5 8999")
}
