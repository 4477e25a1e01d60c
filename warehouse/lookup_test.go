package warehouse

import (
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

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

// With a copy of the table for each change that events lie between, this would take several times as much.
func TestOldEventsMeetABusyTableInLittleRoom(t *testing.T) {
	for name, c := range map[string]struct{ key, join string }{
		"by key": {"k", "JOIN prices p ON p.k = e.k"},
		"ASOF":   {"k, n", "ASOF JOIN prices p ON p.k = e.k AND p.n <= e.n"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, Tuning{}, `
				CREATE STREAM events (k INT, n INT);
				CREATE TABLE prices (k INT, n INT, price INT, PRIMARY KEY (`+c.key+`)) WITH (on_conflict = 'replace')`)
			feed := h.subscribe("SELECT sum(price) FROM events e " + c.join + " EMIT CHANGES")
			feed.step()
			for n := range int64(200) {
				h.exec("INSERT INTO prices SELECT k, $1, $1 FROM generate_series(1, 40) k", ints(n))
				h.exec("INSERT INTO events SELECT k, $1 + 2 FROM generate_series(1, 40) k", ints(n))
				feed.step()
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			h.exec("DELETE FROM events WHERE n < 201")
			require.Equal(t, []string{"7960 upsert"}, feed.step())
			runtime.ReadMemStats(&after)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(128<<20))
		})
	}
}

func TestALookupOfASharedSubqueryMeetsTheTableOfEachCommit(t *testing.T) {
	h := newHarness(t, Tuning{}, readingsAndSensors+`;
		CREATE STREAM both_ways AS WITH s AS MATERIALIZED (TABLE sensors)
		SELECT 0 AS val, region FROM s WHERE sid = 2 UNION ALL SELECT val, region FROM readings JOIN s USING (sid) WHERE val = 30 EMIT CHANGES;
		DEACTIVATE both_ways`)
	h.exec("INSERT INTO readings VALUES (now(), 1, 30)")
	h.exec("UPDATE sensors SET region = 'east'")
	h.exec("ACTIVATE both_ways")
	h.expect("SELECT * FROM both_ways ORDER BY val", "0 east", "30 north")
}

func TestWritesDuringAnExpiryMeetItsRowsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, Tuning{}, `
			CREATE STREAM events (ts TIMESTAMP, k INT, v INT) WITH (retention = '1 hour');
			CREATE STREAM others (ts TIMESTAMP, k INT, v INT);
			CREATE TABLE names (k INT PRIMARY KEY, name TEXT);
			INSERT INTO names VALUES (1, 'old');
			CREATE STREAM best AS SELECT v, name FROM (TABLE events UNION ALL TABLE others) e JOIN names USING (k) ORDER BY v DESC LIMIT 2 EMIT CHANGES;
			INSERT INTO events VALUES ('1990-01-01', 1, 8), ('1990-01-01', 1, 6), (now(), 1, 1);`)
		// The expiry stops at this lock, once the view has set the old rows aside.
		holder := h.w.store.Begin()
		_, err := holder.Lock(h.Context(), h.w.store.Catalog().Find(DefaultSchema, "events").Id)
		require.NoError(t, err)
		var expiry sync.WaitGroup
		expiry.Go(func() { h.inParallel(1, func(h *harness, _ int) { h.exec("CHECKPOINT events") }) })
		synctest.Wait()
		h.exec("INSERT INTO others VALUES (now(), 1, 7)")
		h.exec("UPDATE names SET name = 'new'")
		holder.Abort()
		expiry.Wait()
		h.expect("SELECT v FROM events", "1")
		h.expect("SELECT * FROM best ORDER BY v", "7 old", "8 old")
	})
}

// A stored result commits after the writes that it reflects, so a step reads it further on than a
// stream. What is written in between belongs to the next step, though it has the lower _seq.
func TestEventsOfAStreamAndAStoredResultEachMeetTheirOwnTable(t *testing.T) {
	const (
		united = "(TABLE copied UNION ALL TABLE direct) e"
		joined = "(SELECT k, c.v + coalesce(d.v, 0) AS v FROM copied c LEFT JOIN direct d USING (k)) e"
	)
	for _, c := range []struct {
		from                string
		first, second, last []string
	}{
		{united + " JOIN names USING (k)", []string{"1 old insert"}, []string{"2 new insert"}, []string{"1 old delete", "2 new delete"}},
		{united + " JOIN kept_names USING (k)", []string{"1 old insert"}, []string{"2 new insert"}, []string{"1 old delete", "2 new delete"}},
		{united + " ASOF JOIN names n ON n.k <= e.k", []string{"1 old insert"}, []string{"2 new insert"}, []string{"1 old delete", "2 new delete"}},
		{joined + " JOIN names USING (k)", []string{"1 old insert"}, []string{"1 old delete", "3 new insert"}, []string{"3 new delete"}},
	} {
		t.Run(c.from, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHarness(t, Tuning{}, `
					CREATE STREAM source (k INT, v INT);
					CREATE STREAM direct (k INT, v INT);
					CREATE STREAM copied AS TABLE source EMIT CHANGES;
					CREATE TABLE names (k INT PRIMARY KEY, name TEXT);
					CREATE MATERIALIZED VIEW kept_names AS TABLE names;
					INSERT INTO names VALUES (1, 'old')`)
				whileCopying := func(row string, meanwhile func()) {
					synctest.Wait()
					holder := h.w.store.Begin()
					defer holder.Abort()
					_, err := holder.Lock(h.Context(), h.w.store.Catalog().Find(DefaultSchema, "copied").Id)
					require.NoError(t, err)
					h.exec("INSERT INTO source VALUES " + row)
					synctest.Wait()
					meanwhile()
				}
				// After a slow step the view rests, and takes its next only for the subscriber.
				whileCopying("(0, 0)", func() { time.Sleep(time.Second / 2) })
				synctest.Wait()
				feed := h.subscribe("SELECT v, name FROM " + c.from + " EMIT CHANGES")
				whileCopying("(1, 1)", func() { h.exec("UPDATE names SET name = 'new'; INSERT INTO direct VALUES (1, 2)") })
				require.Equal(t, c.first, feed.step())
				require.Equal(t, c.second, feed.step())
				h.exec("UPDATE names SET name = 'last'; WITH gone AS (DELETE FROM source) DELETE FROM direct")
				var last []string
				for len(last) < len(c.last) {
					last = append(last, feed.step()...)
				}
				require.ElementsMatch(t, c.last, last)
			})
		})
	}
}

func TestASubscriptionSeesLookedUpRowsExpire(t *testing.T) {
	for _, names := range []string{"names", "(SELECT k, max(name) AS name FROM names GROUP BY k)", "(SELECT DISTINCT ON (k) * FROM names ORDER BY k, ts)"} {
		t.Run(names, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHarness(t, Tuning{}, `
					CREATE STREAM events (k INT, v INT);
					CREATE TABLE names (ts TIMESTAMP, k INT, name TEXT) WITH (retention = '1 minute');
					INSERT INTO names VALUES (now() - INTERVAL '59 seconds', 1, 'old')`)
				feed := h.subscribe("SELECT v, name FROM events LEFT JOIN " + names + " n USING (k) EMIT CHANGES")
				h.exec("INSERT INTO events VALUES (1, 1)")
				require.Equal(t, []string{"1 old insert"}, feed.step())
				time.Sleep(2 * time.Second)
				h.exec("CHECKPOINT names; INSERT INTO events VALUES (1, 2)")
				require.Equal(t, []string{"2 NULL insert"}, feed.step())
				h.exec("DELETE FROM events")
				require.ElementsMatch(t, []string{"1 old delete", "2 NULL delete"}, feed.step())
			})
		})
	}
}

func TestEachSubscriptionTakesBackWhatItWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, Tuning{}, readingsAndSensors)
		const query = "SELECT val, region FROM readings JOIN sensors USING (sid) WHERE val = 10 EMIT CHANGES FROM START"
		earlier := h.subscribe(query)
		require.Equal(t, []string{"10 north insert"}, earlier.step())
		h.exec("UPDATE sensors SET region = 'east'")
		later := h.subscribe(query)
		require.Equal(t, []string{"10 east insert"}, later.step())
		time.Sleep(2 * time.Second)
		h.exec("DELETE FROM readings")
		require.Equal(t, []string{"10 north delete"}, earlier.step())
		require.Equal(t, []string{"10 east delete"}, later.step())
	})
}
