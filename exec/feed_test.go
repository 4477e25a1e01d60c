package exec_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec"
	"freshet/exec/exectest"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

type pushQuery struct {
	query
	key []int
}

func aggregatesOf(rows []row) row {
	return row{
		exectest.Aggregate("min", rows, colCount), exectest.Aggregate("sum", rows, colLevel), exectest.Aggregate("last", rows, colID, colTime, colSeq),
	}
}

func distinctCounts(rows []row) any {
	counts := map[any]bool{nil: true}
	for _, r := range rows {
		counts[r[colCount]] = true
	}
	return int64(len(counts) - 1)
}

func pushQueries() map[string]pushQuery {
	busy := call("gt", col(colCount), integer(1))
	busyRows := func(columns ...int) func([]row) []row {
		return func(rows []row) []row {
			return mapRows(rows, func(r row) row {
				if above(r[colCount], 1) {
					return vector.Pick(nil, r, columns)
				}
				return nil
			})
		}
	}
	distinct, filtered := measure("count", colCount), measure("count")
	distinct.Measure.Invocation, filtered.Filter = pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT, col(1)
	rebuilt := []*pb.AggregateRel_Measure{measure("min", colCount), measure("sum", colLevel), measure("last", colID, colTime, colSeq)}
	sums := groupBy(read(nil), []int{colTag}, measure("count"), measure("sum", colCount))
	sumsOf := func(rows []row) []row {
		return mapGroups(rows, byTag, func(g []row) row { return row{int64(len(g)), exectest.Aggregate("sum", g, colCount)} })
	}
	return map[string]pushQuery{
		"a filter with no key":     {query{rel: read(busy, colTag, colCount), model: busyRows(colTag, colCount)}, nil},
		"a filter with a key":      {query{rel: compute(where(read(nil), busy), width, col(colLevel), col(colID)), model: busyRows(colLevel, colID)}, []int{1}},
		"sums that are taken back": {query{rel: sums, model: sumsOf}, []int{0}},
		"HAVING": {query{rel: where(sums, call("gt", col(2), bigint(8))), model: func(rows []row) []row {
			return slices.DeleteFunc(sumsOf(rows), func(r row) bool { return !above(r[2], 8) })
		}}, []int{0}},
		"groups whose key is hidden": {query{rel: compute(sums, 3, col(1)), model: func(rows []row) []row {
			return mapRows(sumsOf(rows), func(r row) row { return r[1:2] })
		}}, nil},
		"groups that are rebuilt": {query{
			rel: groupBy(compute(read(nil), width, append(cols(0, 1, 2, 3, 4, 5), minuteOfTime())...), []int{colTag, width}, rebuilt...),
			model: func(rows []row) []row {
				return mapGroups(rows, func(r row) row { return append(byTag(r), byMinute(r)...) }, aggregatesOf)
			},
		}, []int{0, 1}},
		"months":      {queries()["months"], []int{0}},
		"no GROUP BY": {query{rel: groupBy(read(nil), nil, rebuilt...), model: func(rows []row) []row { return []row{aggregatesOf(rows)} }}, []int{}},
		"HAVING with no GROUP BY": {query{
			rel: where(groupBy(compute(read(nil), width, col(colID), busy), nil, filtered), call("lt", col(0), bigint(9))),
			model: func(rows []row) []row {
				return slices.DeleteFunc([]row{{int64(len(busyRows(colID)(rows)))}}, func(r row) bool { return above(r[0], 8) })
			},
		}, []int{}},
		"a distinct count": {query{rel: groupBy(read(nil), []int{colTag}, distinct), model: func(rows []row) []row {
			return mapGroups(rows, byTag, func(g []row) row { return row{distinctCounts(g)} })
		}}, []int{0}},
		"a distinct count that is rebuilt": {query{rel: groupBy(read(nil), []int{colTag}, distinct, measure("max", colID)), model: func(rows []row) []row {
			return mapGroups(rows, byTag, func(g []row) row { return row{distinctCounts(g), exectest.Aggregate("max", g, colID)} })
		}}, []int{0}},
		"groups of groups": {query{rel: groupBy(sums, []int{1}, measure("max", 2)), model: func(rows []row) []row {
			return mapGroups(sumsOf(rows), func(r row) row { return row{r[1]} }, func(g []row) row { return row{exectest.Aggregate("max", g, 2)} })
		}}, []int{0}},
		"no table": {query{rel: groupBy(values([]types.Type{types.Int64}, []*pb.Expression{bigint(1)}), nil, measure("count")), model: func([]row) []row {
			return []row{{int64(1)}}
		}}, []int{}},
	}
}

func withID(id int64) func(row) bool { return func(r row) bool { return r[colID] == id } }

// commitAtRandom keeps ids unique, as a primary key would.
func commitAtRandom(rng *rand.Rand, table *exectest.Table) {
	switch kind := rng.IntN(20); {
	case kind == 0:
		table.Cut(scan.NullTime, false)
	case kind < 4:
		table.Delete(func(row) bool { return rng.IntN(6) == 0 })
	case kind < 7:
		for _, r := range table.Rows() {
			if rng.IntN(2) == 0 {
				table.Delete(withID(r[colID].(int64)))
				r = slices.Clone(r[:colSeq])
				r[colCount] = rng.Int64N(6)
				table.Append(r)
			}
		}
	default:
		for range rng.IntN(15) {
			id := rng.Int64N(60)
			table.Delete(withID(id))
			table.Append(randomRow(rng, id))
		}
	}
}

func TestChangesAddUpToTheQuery(t *testing.T) {
	for name, q := range pushQueries() {
		t.Run(name, func(t *testing.T) {
			for seed := range exectest.Trials(12) {
				rng := rand.New(rand.NewPCG(seed, 0))
				table := randomTable(rng, rng.IntN(3)*20)
				s := follow(t, rng, table, q.rel, q.key, seed%2 == 0)
				for step := range 20 {
					require.Equal(t, exectest.Sorted(q.model(table.Rows())), s.result(), "seed %d, step %d", seed, step)
					for range rng.IntN(4) {
						commitAtRandom(rng, table)
					}
					s.step()
				}
				require.Equal(t, exectest.Sorted(mustRun(t, newEnv(t, rng, table), q.rel)), s.result(), "seed %d", seed)
			}
		})
	}
}

func TestOnlyWhatChangedIsSent(t *testing.T) {
	rng, table := exectest.Rand(t, 1), newTable()
	put := func(id int64, tag string, count int64) {
		table.Delete(withID(id))
		table.Append(row{id, tag, id, count, 0.0})
	}
	put(1, "a", 5)
	rows := subscribe(t, rng, table, read(call("gt", col(colCount), integer(0)), colID, colCount), []int{0}, true)
	highest := groupBy(read(nil), []int{colTag}, measure("max", colCount))
	groups := subscribe(t, rng, table, where(highest, call("gt", col(1), integer(2))), []int{0}, true)

	require.Empty(t, rows.step())
	require.Empty(t, groups.step())
	put(2, "a", 3)
	put(1, "a", 5)
	require.Equal(t, []row{{int64(2), int64(3), "upsert"}}, rows.step())
	require.Empty(t, groups.step())
	put(1, "a", 1)
	require.Equal(t, []row{{int64(1), int64(1), "upsert"}}, rows.step())
	require.Equal(t, []row{{"a", int64(3), "upsert"}}, groups.step())
	put(2, "a", 0)
	require.Equal(t, []row{{int64(2), int64(3), "delete"}}, rows.step())
	require.Equal(t, []row{{"a", int64(3), "delete"}}, groups.step())
}

func TestFromNowSkipsRowsButCountsThem(t *testing.T) {
	rng := exectest.Rand(t, 1)
	table := randomTable(rng, 30)
	rows := subscribe(t, rng, table, read(nil, colID), nil, false)
	count := subscribe(t, rng, table, groupBy(read(nil), nil, measure("count")), []int{}, false)
	require.Empty(t, slices.Concat(rows.sent, count.sent))
	var inWriteOrder []row
	for id := range int64(20) {
		table.Append(randomRow(rng, 100+id))
		inWriteOrder = append(inWriteOrder, row{100 + id, "insert"})
	}
	require.Equal(t, inWriteOrder, rows.step())
	require.Equal(t, []row{{int64(50), "upsert"}}, count.step())
}

func TestExpirySendsNothing(t *testing.T) {
	for _, name := range []string{"sums that are taken back", "groups that are rebuilt"} {
		rng, q := exectest.Rand(t, 1), pushQueries()[name]
		s := subscribe(t, rng, randomTable(rng, 100), q.rel, q.key, true)
		s.expire(20 * minute)
		require.Empty(t, s.sent)
	}
}

func TestAStepReadsOnlyTheGroupsThatItChanges(t *testing.T) {
	rng := exectest.Rand(t, 1)
	table := randomTable(rng, 3000)
	table.Append(row{minute, "a", int64(-1), int64(0), 0.0})
	work := func(name string, change func()) int {
		q := pushQueries()[name]
		s := subscribe(t, rng, table, q.rel, q.key, true)
		table.TakeWork()
		change()
		s.step()
		require.Equal(t, exectest.Sorted(q.model(table.Rows())), s.result())
		_, read := table.TakeWork()
		return read
	}
	require.Equal(t, 1, work("sums that are taken back", func() { table.Delete(withID(5)) }))
	require.Equal(t, 1, work("groups that are rebuilt", func() { table.Append(randomRow(rng, -2)) }))
	require.Less(t, work("groups that are rebuilt", func() { table.Delete(withID(-1)) }), 40)
}

func TestEmptiedGroupsGiveTheirMemoryBack(t *testing.T) {
	rng := exectest.Rand(t, 1)
	table := randomTable(rng, 70_000)
	env := newEnv(t, rng, table)
	env.BatchRows = 0
	feed, err := exec.NewFeed(planOf(groupBy(read(nil), []int{colID}, measure("count"))), exec.FeedSpec{Key: []int{0}}, env)
	require.NoError(t, err)
	defer feed.Close()
	deleted := 0
	count := func(changes exec.Changes) error {
		require.Equal(t, exec.Delete, changes.Op)
		deleted += changes.Rows.Len
		return nil
	}
	require.NoError(t, feed.Start(t.Context(), momentOf(rng, table, 0), nil))
	full, after := env.Memory.Held(), table.Seq()
	table.Delete(func(r row) bool { return above(r[colID], 9) })
	require.NoError(t, feed.Step(t.Context(), momentOf(rng, table, after), count))
	require.Equal(t, 70_000-10, deleted)
	require.Less(t, env.Memory.Held(), full/100)
}

func TestStateOfPastTimesDoesNotPileUp(t *testing.T) {
	since := compute(read(nil), width, append(cols(colTime, colCount), call("subtract", col(colTime), literal(types.Interval, types.IntervalValue{Micros: minute})))...)
	until := compute(read(nil), width, append(cols(colTime, colCount), call("add", col(colTime), literal(types.Interval, types.IntervalValue{Micros: minute})))...)
	near := call("and", call("equal", col(1), col(4)), call("gte", col(3), col(2)), call("lte", col(3), col(0)), call("lte", col(0), col(5)))
	for name, rel := range map[string]*pb.Rel{
		"groups":      groupBy(compute(read(nil), width, col(colID), minuteOfTime()), []int{0, 1}, measure("count")),
		"joined rows": joined(since, until, pb.JoinRel_JOIN_TYPE_INNER, near),
	} {
		rng := exectest.Rand(t, 1)
		s := &subscriber{t: t, rng: rng, table: randomTable(rng, 0), rel: rel}
		s.env = newEnv(t, rng, s.table)
		s.env.BatchRows = 4
		s.start(true)
		const steps, rows = 400, 16
		held := make([]int64, steps)
		for step := range int64(steps) {
			for i := range int64(rows) {
				s.table.Append(row{step * minute, "a", step*rows + i, i, 0.0})
			}
			s.step()
			held[step] = s.env.Memory.Held()
		}
		require.LessOrEqual(t, slices.Max(held), slices.Max(held[:steps/10])*5/4, name)
	}
}

func TestAFeedPastItsBudgetFailsAndHoldsNothing(t *testing.T) {
	rng := exectest.Rand(t, 1)
	table := randomTable(rng, 5000)
	env := newEnv(t, rng, table)
	env.Memory = memory.NewBudget(32 << 10).NewAccount()
	feed, err := exec.NewFeed(planOf(groupBy(read(nil), []int{colID}, measure("count"))), exec.FeedSpec{Key: []int{0}}, env)
	require.NoError(t, err)
	require.Equal(t, sqlerr.OutOfMemory, sqlerr.CodeOf(feed.Start(t.Context(), momentOf(rng, table, 0), nil)))
	feed.Close()
	require.Zero(t, env.Memory.Held())
}
