package streaming_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/vfs/faultfs"
	"freshet/warehouse"
)

// stage is a warehouse with the streams a and b and the table t, in a synctest bubble. Event times
// are seconds since origin, which is before the server's clock and a multiple of every size used.
type stage struct {
	*testing.T
	*world
}

var origin = time.Date(1999, 12, 23, 0, 0, 0, 0, time.UTC)

// secondsOf turns a timestamp back into an event time.
func secondsOf(timestamp string) string {
	return fmt.Sprintf("extract(epoch FROM %s - %s)::bigint", timestamp, literal(origin))
}

var bounds = secondsOf("WindowBegin()") + " AS t0, " + secondsOf("WindowEnd()") + " AS t1"

func onStage(t *testing.T, tuning warehouse.Tuning, play func(s stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := stage{t, &world{trial: &trial{tuning: tuning}, disk: faultfs.New(1)}}
		require.NoError(t, s.open())
		defer func() { require.NoError(t, s.close()) }()
		s.exec(definitions["a"] + "; " + definitions["b"] + "; " + definitions["t"])
		play(s)
	})
}

func (s stage) exec(sql string) []string {
	s.Helper()
	rows, err := execute(s.session, sql)
	require.NoError(s, err)
	return rows
}

// write commits rows with k = 1 and v = 1, at some event times.
func (s stage) write(table string, seconds ...int) {
	s.Helper()
	rows := make([]string, len(seconds))
	for i, second := range seconds {
		rows[i] = fmt.Sprintf("(%s, 1, 'x', 1)", literal(origin.Add(time.Duration(second)*time.Second)))
	}
	s.exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ", "))
}

func (s stage) reopen() {
	require.NoError(s, s.close())
	require.NoError(s, s.open())
}

func (s stage) listen(sql, from string) *reader {
	s.followers = append(s.followers, &follower{reader: reader{sql: sql}})
	r := &s.followers[len(s.followers)-1].reader
	require.NoError(s, r.start(s.session, from))
	return r
}

// take returns the changes that are waiting, each as its op and row, sorted.
func (s stage) take(r *reader) (changes []string) {
	s.Helper()
	for {
		time.Sleep(10 * time.Millisecond)
		synctest.Wait()
		select {
		case c, open := <-r.changes:
			require.True(s, open, r.err)
			changes = append(changes, c.op+" "+strings.ReplaceAll(c.row, " | ", " "))
		default:
			slices.Sort(changes)
			return changes
		}
	}
}

func (s stage) expect(r *reader, changes ...string) {
	s.Helper()
	require.Equal(s, changes, s.take(r))
}

func (s stage) status(columns, expected string) {
	s.Helper()
	synctest.Wait()
	require.Equal(s, []string{expected}, s.exec("SELECT "+columns+" FROM system.subscriptions"))
}

const tumbling = "SELECT k, extract(second FROM WindowBegin())::int AS t0, count(*) FROM a GROUP BY k TUMBLE(ts, '10 seconds') "

func clockTime(second int) string {
	return origin.Add(time.Duration(second) * time.Second).Format(time.DateTime)
}

func TestAWindowWaitsForItsWatermarkAndIsThenCorrected(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		r := s.listen("SELECT WindowBegin(), count(*) FROM a GROUP BY TUMBLE(ts, INTERVAL 10 SECOND) DELAY '5 seconds' ALLOWEDLATENESS '20 seconds' IDLE NONE", "NOW")
		s.write("a", 1, 9, 14)
		s.expect(r)
		s.status("event_clock::timestamp, next_window_due::timestamp", clockTime(14)+" | "+clockTime(15))
		s.write("a", 15)
		s.expect(r, "upsert "+clockTime(0)+" 2")
		// The clock as it stood before the write decides.
		s.write("a", 34)
		s.write("a", 35, 2)
		s.expect(r, "upsert "+clockTime(0)+" 3", "upsert "+clockTime(10)+" 2")
		s.write("a", 3, 11)
		s.expect(r, "upsert "+clockTime(10)+" 3")
		s.status("late_rows", "1")
		require.Equal(t, []string{"9"}, s.exec("SELECT count(*) FROM a"))
		s.exec("UPDATE a SET v = 2 WHERE ts < " + literal(origin.Add(10*time.Second)))
		s.expect(r)
	})
}

func TestIdlenessSendsWhatIsWaitingAndNoMore(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		r := s.listen(tumbling, "NOW")
		once := s.listen(tumbling+"ALLOWEDLATENESS '0'", "NOW")
		time.Sleep(time.Minute)
		s.write("a", 1, 2, 3)
		time.Sleep(4 * time.Second)
		s.expect(r)
		time.Sleep(2 * time.Second)
		s.expect(r, "insert 1 0 3")
		s.expect(once)
		s.write("a", 12)
		s.expect(r)
		s.expect(once, "insert 1 0 3")
		s.write("a", 4)
		s.expect(r, "delete 1 0 3", "insert 1 0 4")
		s.expect(once)
	})
}

func TestTheEventClockNeverPassesTheServers(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		r := s.listen(tumbling+"IDLE NONE", "NOW")
		s.exec("INSERT INTO a VALUES (now(), 1, 'x', 1), (now() + INTERVAL '1 day', 1, 'x', 1)")
		time.Sleep(20 * time.Second)
		s.expect(r)
		s.status("future_rows", "1")
		s.exec("INSERT INTO a VALUES (now(), 1, 'x', 1), (now() + INTERVAL '4 minutes', 1, 'x', 1)")
		s.expect(r, "insert 1 0 1")
		time.Sleep(8 * time.Second)
		s.expect(r)
		time.Sleep(3 * time.Second)
		s.expect(r, "insert 1 20 1")
	})
}

func TestALateRowBridgesTwoSessions(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		r := s.listen("SELECT WindowBegin(), WindowEnd(), count(*) FROM a GROUP BY SESSION(ts, '10 seconds') IDLE NONE", "NOW")
		session := func(op string, begin, end, count int) string {
			return fmt.Sprint(op, " ", clockTime(begin), " ", clockTime(end), " ", count)
		}
		s.write("a", 0, 3, 13)
		s.expect(r, session("upsert", 0, 13, 2))
		s.write("a", 50)
		s.expect(r, session("upsert", 13, 23, 1))
		s.write("a", 8)
		s.expect(r, session("delete", 0, 13, 2), session("delete", 13, 23, 1), session("upsert", 0, 23, 4))
	})
}

func TestARowIsLateOnlyIfItsSessionIsClosed(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		r := s.listen("SELECT "+bounds+", count(*) FROM a GROUP BY SESSION(ts, '10 seconds') ALLOWEDLATENESS '0'", "NOW")
		s.write("a", 2, 20, 29, 38, 47)
		s.expect(r, "insert 2 12 1")
		s.write("a", 14, 22)
		s.write("a", 11)
		s.write("a", 100)
		s.expect(r, "insert 14 57 6")
		s.status("late_rows", "1")
	})
}

func TestAnAsofRowWaitsForBothClocks(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		query := "SELECT " + secondsOf("a.ts") + ", " + secondsOf("b.ts") + " FROM a ASOF LEFT JOIN b ON a.k = b.k AND a.ts >= b.ts"
		held, eager := s.listen(query+" WATERMARK '0'", "NOW"), s.listen(query, "NOW")
		s.write("b", 1)
		s.write("a", 5, 8)
		s.expect(eager, "insert 5 1", "insert 8 1")
		s.write("b", 5)
		s.expect(eager, "delete 5 1", "delete 8 1", "insert 5 5", "insert 8 5")
		s.expect(held)
		s.write("b", 9)
		s.expect(held, "insert 5 5")
		time.Sleep(6 * time.Second)
		s.expect(held, "insert 8 5")
	})
}

func TestAWindowOverTwoStreamsWaitsForTheSlower(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		r := s.listen("SELECT "+bounds+", count(*) FROM (TABLE a UNION ALL TABLE b) x GROUP BY HOP(ts, '4 seconds', '2 seconds') ALLOWEDLATENESS '0'", "NOW")
		s.write("a", 0, 20)
		s.write("b", 1)
		s.expect(r)
		s.write("b", 3)
		s.expect(r, "insert -2 2 2")
		s.write("b", 1, 4)
		s.expect(r, "insert 0 4 4")
	})
}

func TestWindowsOfLookedUpEvents(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		s.exec("INSERT INTO t VALUES (now(), 1, 'north', 0)")
		r := s.listen("SELECT t.g, "+bounds+", count(*) FROM t, a WHERE a.k = t.k GROUP BY t.g, TUMBLE(a.ts, '10 seconds') IDLE NONE", "NOW")
		s.write("a", 1)
		s.exec("UPDATE t SET g = 'south'")
		s.write("a", 2, 3, 10)
		s.expect(r, "insert north 0 10 1", "insert south 0 10 2")
	})
}

func TestAWindowSentForIdlenessIsNotStoredTwice(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		s.exec("CREATE STREAM sent AS " + tumbling + "EMIT CHANGES")
		s.write("a", 1, 2)
		time.Sleep(7 * time.Second)
		require.Equal(t, []string{"1 | 0 | 2"}, s.exec("TABLE sent"))
		s.write("a", 11)
		s.reopen()
		require.Equal(t, []string{"1 | 0 | 2"}, s.exec("TABLE sent"))
		time.Sleep(7 * time.Second)
		require.Equal(t, []string{"1 | 0 | 2", "1 | 10 | 1"}, s.exec("TABLE sent"))
	})
}

func TestAWindowOfAMovedTimeIsNeverClosed(t *testing.T) {
	onStage(t, warehouse.Tuning{}, func(s stage) {
		r := s.listen("SELECT "+bounds+", count(*) FROM a GROUP BY TUMBLE(ts - INTERVAL '2 days', '10 seconds')", "NOW")
		s.write("a", 172800)
		s.expect(r, "insert 0 10 1")
		s.write("a", 172810)
		s.expect(r, "insert 10 20 1")
	})
}

func TestEachWayToCompareWithTheClock(t *testing.T) {
	for _, silent := range []string{
		"seen < now() - INTERVAL '10 seconds'", "now() - seen > '10 seconds'", "seen + INTERVAL '10 seconds' < now()",
		"seen IS NULL OR NOT seen BETWEEN now() - INTERVAL '10 seconds' AND now() + INTERVAL '1 day'",
		"k NOT IN (SELECT k FROM a WHERE ts >= now() - INTERVAL '10 seconds')",
	} {
		onStage(t, warehouse.Tuning{}, func(s stage) {
			const seen = " FROM (SELECT k, max(ts) AS seen FROM a GROUP BY k) x"
			s.exec("INSERT INTO a VALUES (now(), 1, 'x', 1)")
			filter, flag := s.listen("SELECT k"+seen+" WHERE "+silent, "START"), s.listen("SELECT k, "+silent+seen, "START")
			s.expect(flag, "upsert 1 f")
			time.Sleep(9 * time.Second)
			s.expect(filter)
			time.Sleep(3 * time.Second)
			s.expect(filter, "upsert 1")
			s.expect(flag, "upsert 1 t")
			s.exec("INSERT INTO a VALUES (now(), 1, 'x', 1)")
			s.expect(filter, "delete 1")
			s.expect(flag, "upsert 1 f")
		})
	}
}
