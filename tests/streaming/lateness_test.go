package streaming_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
)

// arrival is a row, and the event clock just before it was written.
type arrival struct{ second, k, v, clock int }

// arrivals writes rows whose times drift upward, some of them far behind.
type arrivals struct {
	stage
	*rand.Rand
	rows  []arrival
	clock int
	// Each row is up to one of these behind.
	behind []int
}

func forEachHistory(t *testing.T, usual int, play func(a *arrivals)) {
	for seed := range exectest.Trials(usual) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			onStage(t, tunings[seed%3], func(s stage) {
				play(&arrivals{stage: s, Rand: rand.New(rand.NewPCG(seed, 0)), clock: math.MinInt32, behind: []int{4, 8, 25}})
			})
		})
	}
}

func (a *arrivals) writeSome() {
	values, before := make([]string, 1+a.IntN(6)), a.clock
	for i := range values {
		row := arrival{second: max(before, 0) + 3 - a.IntN(a.behind[a.IntN(len(a.behind))]), k: a.IntN(2), v: a.IntN(5), clock: before}
		values[i] = fmt.Sprintf("(%s, %d, 'x', %d)", literal(origin.Add(time.Duration(row.second)*time.Second)), row.k, row.v)
		a.rows, a.clock = append(a.rows, row), max(a.clock, row.second)
	}
	a.exec("INSERT INTO a VALUES " + strings.Join(values, ", "))
}

// hops spells out the windows that end by a time. A row counts in those that end after its clock less an allowance.
func (a *arrivals) hops(size, slide, allowance, through int) (windows []string) {
	for begin := -200 * slide; begin+size <= through; begin += slide {
		for k := range 2 {
			var values []int
			for _, row := range a.rows {
				if row.k == k && begin <= row.second && row.second < begin+size && begin+size > row.clock-allowance {
					values = append(values, row.v)
				}
			}
			if slices.Sort(values); len(values) > 0 {
				windows = append(windows, fmt.Sprintf("%d | %d | %d | %d | %d | %d", k, begin, begin+size, len(values), slices.Max(values), len(slices.Compact(values))))
			}
		}
	}
	slices.Sort(windows)
	return windows
}

// The subscriber reads seldom and the derived stream is paused and restarted, so both meet many writes in one step.
func TestLatenessGoesByTheClockBeforeEachWrite(t *testing.T) {
	forEachHistory(t, 16, func(a *arrivals) {
		size, slide, watermark, lateness := 1+a.IntN(9), 1+a.IntN(4), a.IntN(3), 4*a.IntN(2)
		window := fmt.Sprintf("HOP(ts, '%d seconds', '%d seconds')", size, slide)
		if a.IntN(3) == 0 {
			window, slide = fmt.Sprintf("TUMBLE(ts, '%d seconds')", size), size
		}
		query := "SELECT k, " + bounds + ", count(*) AS n, max(v), count(DISTINCT v) AS kinds FROM a GROUP BY k, " + window
		timed := fmt.Sprintf("%s WATERMARK '%d seconds' ALLOWEDLATENESS '%d seconds' IDLE NONE", query, watermark, lateness)
		a.exec("CREATE STREAM derived AS " + timed + " EMIT CHANGES")
		r, restarts := a.listen(timed, "START"), a.IntN(2) == 0
		for range 10 {
			a.exec("DEACTIVATE derived")
			for range 1 + a.IntN(4) {
				a.writeSome()
			}
			expected := a.hops(size, slide, watermark+lateness, a.clock-watermark)
			if restarts {
				a.exec([]string{"CHECKPOINT", "SELECT 1"}[a.IntN(2)])
				a.reopen()
			} else {
				time.Sleep(time.Second)
				require.NoError(a, r.drain(func() error { return nil }))
				require.Equal(a, expected, r.rows(), timed)
			}
			require.Equal(a, expected, a.exec("ACTIVATE derived; TABLE derived"), timed)
		}
		require.Equal(a, a.hops(size, slide, math.MaxInt32, a.clock+size), a.exec(query))
	})
}

func TestWithNoLatenessEachSessionIsSentOnce(t *testing.T) {
	forEachHistory(t, 12, func(a *arrivals) {
		gap := 1 + a.IntN(4)
		r := a.listen(fmt.Sprintf("SELECT k, %s, count(*) FROM a GROUP BY k, SESSION(ts, '%d seconds') WATERMARK '%d seconds' ALLOWEDLATENESS '0'", bounds, gap, a.IntN(3)), "NOW")
		var sent []string
		for range 40 {
			if a.writeSome(); a.IntN(2) == 0 {
				sent = append(sent, a.take(r)...)
			}
		}
		a.write("a", a.clock+100)
		counted, covered := 0, map[[2]int]bool{}
		for _, change := range append(sent, a.take(r)...) {
			var k, begin, end, count int
			_, err := fmt.Sscanf(change, "insert %d %d %d %d", &k, &begin, &end, &count)
			require.NoError(a, err, change)
			for second := begin; second < end; second++ {
				require.False(a, covered[[2]int{k, second}], "%s overlaps another", change)
				covered[[2]int{k, second}] = true
			}
			counted += count
		}
		for _, row := range a.rows {
			require.True(a, row.second < row.clock || covered[[2]int{row.k, row.second}], "%+v is in no session", row)
		}
		a.status("late_rows", fmt.Sprint(len(a.rows)-counted))
	})
}

// An unkeyed result is corrected by deleting the very row that was sent, so a sum of floats must
// come out the same however its panes were merged.
func TestWideHopsFallDueOneAtATime(t *testing.T) {
	forEachHistory(t, 6, func(a *arrivals) {
		size, slide, watermark, lateness := 33+a.IntN(100), 1+a.IntN(2), 3+a.IntN(2), 1000*a.IntN(2)
		query := fmt.Sprintf("SELECT k, %s, count(*), max(v), sum(exp(v)), stddev(v) FROM a GROUP BY k, HOP(ts, '%d seconds', '%d seconds')", bounds, size, slide)
		r := a.listen(fmt.Sprintf("%s WATERMARK '%d seconds' ALLOWEDLATENESS '%d seconds' IDLE NONE", query, watermark, lateness), "NOW")
		for step := range 150 {
			if a.behind = []int{5, 7, 8}; step%50 == 20 {
				a.behind = []int{40}
			}
			if a.writeSome(); step%10 < 3 || step%10 > 5 {
				time.Sleep(time.Second)
				require.NoError(a, r.drain(func() error { return nil }))
			}
		}
		counts := func(rows []string) []string {
			for i, row := range rows {
				rows[i] = strings.Join(strings.Split(row, " | ")[:5], " | ")
			}
			slices.Sort(rows)
			return rows
		}
		require.Equal(a, counts(a.hops(size, slide, watermark+lateness, a.clock-watermark)), counts(r.rows()))
	})
}

// With so many groups the oldest are let go, and their sums would be added up again in another order.
func TestLateRowsReplaceTheFloatsThatWereSent(t *testing.T) {
	for _, shown := range []string{"", "k, time_bucket('4 seconds', ts), "} {
		onStage(t, tunings[2], func(s stage) {
			a := &arrivals{stage: s, Rand: rand.New(rand.NewPCG(1, 0)), clock: math.MinInt32}
			query := "SELECT " + shown + "count(*), sum(exp(v)), stddev(v) FROM a GROUP BY k, time_bucket('4 seconds', ts)"
			r := a.listen(query, "START")
			for step := range 300 {
				if a.behind = []int{3}; step > 200 {
					a.behind = []int{200}
				}
				a.writeSome()
				time.Sleep(time.Second)
				require.NoError(a, r.drain(func() error { return nil }))
			}
			require.Len(a, r.rows(), len(a.exec(query)))
		})
	}
}
