package warehouse

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
)

func TestADeletedEventTakesBackWhatItMet(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors)
	feed := h.subscribe("SELECT val, region FROM readings JOIN sensors USING (sid) EMIT CHANGES")
	h.exec("UPDATE sensors SET region = 'east'; INSERT INTO readings VALUES (now(), 1, 30)")
	require.Equal(t, []string{"30 east insert"}, feed.step())
	h.exec("DELETE FROM sensors; DELETE FROM readings WHERE val >= 20")
	require.ElementsMatch(t, []string{"20 north delete", "30 east delete"}, feed.step())
}

func TestRankedEventsAreNotRevisedByALookup(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors)
	const newest = "SELECT DISTINCT ON (sid) sid, val, region FROM readings JOIN sensors USING (sid) ORDER BY sid, ts DESC EMIT CHANGES"
	require.Contains(t, strings.Join(h.exec("EXPLAIN CREATE STREAM newest AS "+newest), "\n"), "Lookup")
	h.exec("CREATE STREAM newest AS " + newest + "; UPDATE sensors SET region = 'east'; INSERT INTO readings VALUES (now(), 2, 6)")
	h.expect("TABLE newest", "1 20 north", "2 6 east")
	h.restart()
	h.exec("DELETE FROM readings WHERE val IN (20, 6)")
	h.expect("TABLE newest", "1 10 north", "2 5 south")
}

func TestASubscriptionThatHasForgottenWhatAnEventMetSaysSo(t *testing.T) {
	h := &harness{TB: t, config: Config{Dir: t.TempDir(), Memory: 64 << 20}}
	h.open()
	defer h.w.Close()
	h.exec(readingsAndSensors)
	const query = "SELECT val, region FROM readings JOIN sensors USING (sid) EMIT CHANGES"
	h.exec("CREATE STREAM stored AS " + query)
	feed := h.subscribe(query)
	h.exec("INSERT INTO sensors SELECT n, 'far' FROM generate_series(3, 100000) n; UPDATE sensors SET region = 'east' WHERE sid = 1")
	h.exec("INSERT INTO readings VALUES (now(), 1, 30)")
	require.Equal(t, []string{"30 east insert"}, feed.step())
	h.exec("DELETE FROM readings WHERE val = 10")
	require.Empty(t, feed.rest())
	requireError(t, feed.err, sqlerr.LimitExceeded, "changed too often")
	h.expect("TABLE stored", "20 north", "30 east", "5 south")
}

func TestChangesThatNoEventPrecedesAreDropped(t *testing.T) {
	h := newHarness(t, Tuning{}, `
		CREATE STREAM events (ts TIMESTAMP, k INT) WITH (retention = '1 hour');
		CREATE TABLE names (k INT PRIMARY KEY, name TEXT);
		CREATE STREAM named AS SELECT k, name FROM events JOIN names USING (k) EMIT CHANGES;
		INSERT INTO events VALUES ('2020-01-01', 1);
		INSERT INTO names SELECT n, 'old' FROM generate_series(1, 100) n;
		INSERT INTO events VALUES (now(), 1), (now(), 2);
		UPDATE names SET name = 'new' WHERE k = 1;
		CHECKPOINT events`)
	snapshot := h.w.store.Snapshot()
	defer snapshot.Release()
	history := snapshot.Catalog().Shelves(snapshot.Catalog().Find(DefaultSchema, "named").Id)[0]
	changes, err := snapshot.Source(history.Id).Scan(h.Context(), scan.Request{})
	require.NoError(t, err)
	defer changes.Close()
	left := 0
	require.NoError(t, scan.Each(changes, func(b *scan.Batch) error {
		left += b.Len
		return nil
	}))
	require.Equal(t, 2, left, "the old and the new row of the update")
	h.exec("DELETE FROM events WHERE k = 1")
	h.expect("TABLE named", "2 old")
}
