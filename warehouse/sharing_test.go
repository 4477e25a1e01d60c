package warehouse

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/internal/vector"
)

const computations = "SELECT count(*), count(DISTINCT computation) FROM system.subscriptions"

// Subscribers come and go between the writes, and read at random moments.
func TestSharedFeedsEqualTheirQueries(t *testing.T) {
	queries := []string{
		"SELECT count(*), sum(v), max(v) FROM t", "SELECT v / 10 FROM t", "SELECT k % 3, count(*), min(v) FROM t GROUP BY 1",
		"SELECT * FROM t WHERE k = 1", "SELECT * FROM t WHERE k = 2", "SELECT * FROM t WHERE k = 3 AND v > 30",
		"SELECT k, ts FROM t WHERE v = 7", "SELECT k, ts FROM t WHERE v = 92",
	}
	for kind, create := range tableKinds {
		for seed := range exectest.Trials(1) {
			t.Run(fmt.Sprint(kind, seed), func(t *testing.T) {
				t.Parallel()
				h, rng := newHarness(t, tiny, create), exectest.Rand(t, seed)
				folds := make([]*fold, 3*len(queries))
				for range 3 {
					for i, f := range folds {
						if f == nil || rng.IntN(3) == 0 {
							if f != nil {
								f.stop()
							}
							folds[i] = h.fold(queries[i%len(queries)])
							folds[i].until(h.lastCursor())
						}
						h.exec(randomChange(rng))
					}
					for i, f := range folds {
						query := queries[i%len(queries)]
						require.Equal(t, h.exec(query), f.until(h.lastCursor()), query)
					}
				}
			})
		}
	}
}

func TestIdenticalSubscriptionsShareAComputation(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (k INT, v INT); INSERT INTO t VALUES (1, 1)")
	var feeds []*subscriber
	for _, factor := range []int64{1, 1, 1, 2} {
		feeds = append(feeds, h.subscribe("SELECT sum(v * ?) FROM t EMIT CHANGES", ints(factor)))
		require.Equal(t, []string{fmt.Sprint(factor, " upsert")}, feeds[len(feeds)-1].step())
	}
	h.eventually(computations, "4 2")
	// The computation outlives whichever subscription began it.
	feeds[0].stop()
	feeds[1].stop()
	h.exec("INSERT INTO t VALUES (1, 2)")
	require.Equal(t, []string{"3 upsert"}, feeds[2].step())
	require.Equal(t, []string{"6 upsert"}, feeds[3].step())
	h.eventually("SELECT state, rows_sent, lag FROM system.subscriptions", "following 2 00:00:00", "following 2 00:00:00")
	h.exec("DROP TABLE t")
	require.Empty(t, feeds[2].rest())
	require.ErrorContains(t, feeds[2].err, "dropped")
}

func TestSubscribersToTheirOwnSeriesShareOneScan(t *testing.T) {
	h := newHarness(t, Tuning{}, "CREATE STREAM t (k TEXT, v INT) WITH (series = 'k')")
	var feeds []*subscriber
	for k := range 50 {
		feeds = append(feeds, h.subscribe("SELECT 100 / v FROM t WHERE k = ? EMIT CHANGES", texts(fmt.Sprint(k))))
	}
	h.eventually(computations, "50 1")
	h.exec("INSERT INTO t SELECT n::text, n FROM generate_series(0, 99) n")
	// One subscriber's bad row ends no other's feed.
	require.Empty(t, feeds[0].rest())
	require.ErrorContains(t, feeds[0].err, "division by zero")
	for k := 1; k < len(feeds); k++ {
		require.Equal(t, []string{fmt.Sprint(100/k, " insert")}, feeds[k].step())
	}
}

// count runs a subscription that reads only while gate is open, and reports the rows so far at each cursor.
func (h *harness) count(sql string, gate <-chan struct{}) <-chan int {
	result, err := h.start(sql)
	require.NoError(h, err)
	counts, rows := make(chan int, 1000), 0
	go func() {
		defer close(counts)
		_ = result.Stream(h.Context(), func(batch *vector.Batch) error {
			select {
			case <-gate:
			case <-h.Context().Done():
			}
			if rows += batch.Len; !batch.Cols[len(batch.Cols)-1].IsNull(batch.Len - 1) {
				counts <- rows
			}
			return nil
		})
	}()
	return counts
}

func reach(t *testing.T, counts <-chan int, rows int) {
	t.Helper()
	for count := range counts {
		if count >= rows {
			require.Equal(t, rows, count)
			return
		}
	}
	require.Fail(t, "the subscription ended")
}

func TestAStalledSubscriberHoldsNobodyBack(t *testing.T) {
	queries := []string{"SELECT n, pad FROM t WHERE k = 1", "SELECT n, max(pad) FROM t GROUP BY n", "SELECT n, pad FROM t"}
	if testing.Short() {
		queries = queries[:1]
	}
	for _, query := range queries {
		t.Run(query, func(t *testing.T) {
			h := newHarness(t, Tuning{}, "CREATE STREAM t (k INT, n INT, pad TEXT)")
			open, shut := make(chan struct{}), make(chan struct{})
			close(open)
			keen, stalled := h.count(query+" EMIT CHANGES", open), h.count(query+" EMIT CHANGES", shut)
			h.eventually(computations, "2 1")
			// The last write is too large for any backlog.
			written := int64(0)
			for _, rows := range []int64{1, 100, 100, 100, 100, 100, 1, 400, 1} {
				h.exec("INSERT INTO t SELECT 1, n, repeat('x', 50000) FROM generate_series(?, ?) n", ints(written+1), ints(written+rows))
				written += rows
				reach(t, keen, int(written))
			}
			h.expect("SELECT rows_sent FROM system.subscriptions WHERE state = 'sending' AND lag > '0' AND rows_sent = 0", "0")
			close(shut)
			reach(t, stalled, int(written))
		})
	}
}

func TestWindowsAreSharedAndExplained(t *testing.T) {
	t.Parallel()
	h := newHarness(t, Tuning{}, "CREATE STREAM t (ts TIMESTAMP)")
	const query = "SELECT WindowBegin(), count(*) FROM t GROUP BY TUMBLE(ts, '1 minute') WATERMARK '5 seconds' ALLOWEDLATENESS '0' EMIT CHANGES"
	feeds := []*subscriber{h.subscribe(query), h.subscribe(query)}
	h.eventually(computations, "2 1")
	h.exec("INSERT INTO t VALUES ('2020-01-01 00:00:10'), ('2020-01-01 00:01:10')")
	h.exec("INSERT INTO t VALUES ('2020-01-01 00:00:20'), ('2200-01-01')")
	for _, feed := range feeds {
		require.Equal(t, []string{"2020-01-01 00:00:00 1 upsert"}, feed.step())
	}
	h.eventually("SELECT DISTINCT event_clock, next_window_due, late_rows, future_rows FROM system.subscriptions",
		"2020-01-01 00:01:10+00 2020-01-01 00:02:05+00 1 1")
}

func TestStalledSubscribersHoldNoTurnInACrowd(t *testing.T) {
	const crowd, rowsEach = 40, 50
	h := newHarness(t, Tuning{}, "CREATE STREAM t (k INT, pad TEXT) WITH (series = 'k')")
	open, shut := make(chan struct{}), make(chan struct{})
	close(open)
	var counts []<-chan int
	for k := range crowd {
		gate := shut
		if k%2 == 0 {
			gate = open
		}
		counts = append(counts, h.count(fmt.Sprintf("SELECT pad FROM t WHERE k = %d EMIT CHANGES", k), gate))
	}
	h.eventually(computations, "40 1")
	// This is too large for the hub, and is more than a batch for each.
	h.exec("INSERT INTO t SELECT n % ?, repeat('x', 50000) FROM generate_series(1, ?) n", ints(crowd), ints(crowd*rowsEach))
	for k := 0; k < crowd; k += 2 {
		reach(t, counts[k], rowsEach)
	}
	close(shut)
	for k := 1; k < crowd; k += 2 {
		reach(t, counts[k], rowsEach)
	}
}
