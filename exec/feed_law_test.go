package exec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/exec/exectest"
	"freshet/exec/spill"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

// planner makes random relations that all have the table's columns but _seq, so that they nest.
// None leaves a choice between rows that tie.
type planner struct{ *rand.Rand }

var everyColumn = []int{colTime, colTag, colID, colCount, colLevel}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (p planner) rel(depth int) *pb.Rel {
	if depth == 0 {
		return read(oneOf(p.Rand, nil, call("gt", col(colCount), integer(1)), call("lt", col(colID), bigint(25))), everyColumn...)
	}
	return oneOf(p.Rand, p.join, p.join, p.join, p.group, p.group, p.top, p.window, p.asof, p.union, p.limit)(p.rel(depth-1), depth-1)
}

func (p planner) join(left *pb.Rel, depth int) *pb.Rel {
	key := oneOf(p.Rand, colTag, colID, colID, colCount)
	condition := call(oneOf(p.Rand, "equal", "equal", "is_not_distinct_from"), col(key), col(8+key))
	widen := func(rel *pb.Rel) *pb.Rel {
		shifted := func(by int64) *pb.Expression {
			return call("add", col(colTime), literal(types.Interval, types.IntervalValue{Micros: by}))
		}
		return compute(rel, colSeq, append(cols(everyColumn...), shifted(-2*minute), shifted(minute), bigint(0))...)
	}
	switch {
	case key != colID || p.IntN(4) == 0:
		condition = call("and", condition, call("gte", col(8+colTime), col(5)), call("lt", col(8+colTime), col(6)))
	case p.IntN(4) == 0:
		condition = call("and", condition, call("lte", col(colLevel), col(8+colLevel)))
	}
	kind := oneOf(p.Rand,
		pb.JoinRel_JOIN_TYPE_INNER, pb.JoinRel_JOIN_TYPE_LEFT, pb.JoinRel_JOIN_TYPE_RIGHT, pb.JoinRel_JOIN_TYPE_OUTER, pb.JoinRel_JOIN_TYPE_LEFT_SEMI,
		pb.JoinRel_JOIN_TYPE_LEFT_ANTI, pb.JoinRel_JOIN_TYPE_RIGHT_SEMI, pb.JoinRel_JOIN_TYPE_RIGHT_ANTI, pb.JoinRel_JOIN_TYPE_LEFT_MARK)
	all := joined(widen(left), widen(p.rel(p.IntN(depth+1))), kind, condition)
	switch {
	case kind == pb.JoinRel_JOIN_TYPE_LEFT_MARK:
		return compute(where(all, oneOf(p.Rand, col(8), call("not", col(8)), call("is_null", col(8)))), 9, cols(everyColumn...)...)
	case kind > pb.JoinRel_JOIN_TYPE_RIGHT:
		return compute(all, 8, cols(everyColumn...)...)
	}
	return compute(all, 16, cols(colTime, 8+colTag, colID, 8+colCount, colLevel)...)
}

func (p planner) group(input *pb.Rel, _ int) *pb.Rel {
	distinct := measure("count", colCount)
	distinct.Measure.Invocation = pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT
	if p.IntN(2) == 0 {
		distinct.Filter = col(6)
	}
	keys := oneOf(p.Rand, nil, []int{colTag}, []int{colID}, []int{5, colTag}, []int{colTag, 5}, []int{colCount, colTag})
	measures := []*pb.AggregateRel_Measure{
		measure("max", colTime), measure("min", colTag), oneOf(p.Rand, measure("count"), distinct), measure("max", colCount),
		measure(oneOf(p.Rand, "sum", "min"), colLevel),
	}
	var out []int
	for i := range measures {
		if at := slices.IndexFunc(keys, func(key int) bool { return key%5 == i }); at >= 0 {
			out, measures[i] = append(out, at), measure("count")
		} else {
			out = append(out, len(keys)+i)
		}
	}
	prepared := compute(input, colSeq, append(cols(everyColumn...), minuteOfTime(), call("lt", col(colID), bigint(30)))...)
	return compute(groupBy(prepared, keys, measures...), len(keys)+colSeq, cols(out...)...)
}

func (p planner) order() []*pb.SortField {
	return sorts(p.IntN(2) == 0, append([]int{oneOf(p.Rand, colTime, colLevel, colID)}, everyColumn...)...)
}

func (p planner) top(input *pb.Rel, _ int) *pb.Rel {
	numbered := windowed(input, oneOf(p.Rand, nil, []int{colTag}, []int{colCount, colTag}), p.order(), over("row_number"))
	first := where(numbered, call("lte", col(colSeq), bigint(1+p.Int64N(3))))
	return compute(first, width, cols(colTime, colTag, oneOf(p.Rand, colID, colSeq), colCount, colLevel)...)
}

func (p planner) window(input *pb.Rel, _ int) *pb.Rel {
	if p.IntN(2) == 0 {
		ranked := windowed(input, []int{colTag}, sorts(false, colCount), over("rank"), over("sum", col(colLevel)))
		return compute(ranked, 7, cols(colTime, colTag, 5, colCount, 6)...)
	}
	return compute(windowed(input, []int{colCount}, p.order(), over("lag", col(colLevel))), width, cols(colTime, colTag, colID, colCount, 5)...)
}

func (p planner) asof(left *pb.Rel, depth int) *pb.Rel {
	spec := &planpb.AsofJoin{
		LeftKeys: []uint32{colTag}, RightKeys: []uint32{colTag}, Comparison: planpb.AsofJoin_Comparison(p.IntN(4)), KeepUnmatched: p.IntN(2) == 0,
		RightSeq: new(uint32(colSeq)),
	}
	right := compute(read(nil), width, append([]*pb.Expression{oneOf(p.Rand, col(colTime), minuteOfTime())}, cols(1, 2, 3, 4, 5)...)...)
	if p.IntN(2) == 0 {
		right = groupBy(p.rel(p.IntN(depth+1)), []int{colTime, colTag}, measure("count"), measure("max", colCount), measure("min", colLevel), measure("count"))
		spec.RightSeq = nil
	}
	detail, _ := anypb.New(spec)
	matched := &pb.Rel{RelType: &pb.Rel_ExtensionMulti{ExtensionMulti: &pb.ExtensionMultiRel{Inputs: []*pb.Rel{left, right}, Detail: detail}}}
	return compute(matched, colSeq+width, cols(colTime, colTag, colID, colSeq+colCount, colSeq+colLevel)...)
}

func (p planner) union(input *pb.Rel, depth int) *pb.Rel {
	return &pb.Rel{RelType: &pb.Rel_Set{Set: &pb.SetRel{Op: pb.SetRel_SET_OP_UNION_ALL, Inputs: []*pb.Rel{input, p.rel(p.IntN(depth + 1))}}}}
}

func (p planner) limit(input *pb.Rel, _ int) *pb.Rel {
	sorted := &pb.Rel{RelType: &pb.Rel_Sort{Sort: &pb.SortRel{Input: input, Sorts: p.order()}}}
	return fetch(sorted, bigint(p.Int64N(2)), bigint(p.Int64N(12)))
}

// follow starts a subscriber or a view, which may have next to no memory.
func follow(t *testing.T, rng *rand.Rand, table *exectest.Table, rel *pb.Rel, key []int, shelved bool) *subscriber {
	s := &subscriber{t: t, rng: rng, table: table, rel: rel, env: newEnv(t, rng, table), key: key}
	if s.env.BatchRows = oneOf(rng, 0, 1, 1, 3); rng.IntN(3) == 0 {
		ctx := exectest.Spilling(t, rng)
		s.env.Spill, s.env.SpillBytes = ctx.Spill.(*spill.Folder), ctx.SpillBytes
	}
	if shelved {
		s.shelves = &shelves{rng: rng}
	}
	s.start(true)
	return s
}

func TestRandomPlansFollowTheirBatchResults(t *testing.T) {
	for seed := range exectest.Trials(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			table, rel := randomTable(rng, rng.IntN(3)*20), planner{rng}.rel(1+rng.IntN(3))
			s := follow(t, rng, table, rel, nil, rng.IntN(2) == 0)
			for step := range 14 {
				want := exectest.Sorted(mustRun(t, newEnv(t, rng, table), rel))
				// Joins of joins can multiply without end.
				if require.Equal(t, want, s.result(), "step %d", step); len(want) > 400 {
					return
				}
				if s.shelves != nil && rng.IntN(6) == 0 {
					s.restart()
				}
				for range 1 + rng.IntN(2) {
					commitAtRandom(rng, table)
				}
				s.step()
			}
		})
	}
}

// The twin gets every write and no expiry.
func TestARollupKeepsWhatExpiredRowsAdded(t *testing.T) {
	for seed := range exectest.Trials(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 2))
			p, table, twin := planner{rng}, newTable(), newTable()
			rel := oneOf(rng, p.group, p.group, p.top)(p.rel(0), 0)
			if rng.IntN(3) == 0 {
				rel = oneOf(rng, p.group, p.top, p.window)(rel, 0)
			}
			s := follow(t, rng, table, rel, nil, true)
			for step := range int64(20) {
				for i := range rng.Int64N(8) {
					r := randomRow(rng, 8*step+i)
					table.Append(r)
					twin.Append(r)
				}
				for _, r := range table.Rows() {
					if rng.IntN(8) == 0 {
						table.Delete(withID(r[colID].(int64)))
						twin.Delete(withID(r[colID].(int64)))
					}
				}
				s.step()
				oneOf(rng, func() {}, s.restart, func() { s.start(true) }, func() { s.expire(2 * step * minute) }, func() { s.expire(step * minute) })()
				require.Equal(t, exectest.Sorted(mustRun(t, newEnv(t, rng, twin), rel)), s.result(), "step %d", step)
			}
		})
	}
}

func TestANewMeasureIsNullWhereItsRowsHaveExpired(t *testing.T) {
	rng, table := exectest.Rand(t, 1), newTable()
	table.Append(row{minute, "old", int64(1), int64(1), 0.0}, row{minute, "both", int64(2), int64(2), 0.0})
	table.Append(row{9 * minute, "both", int64(3), int64(3), 0.0}, row{9 * minute, "new", int64(4), int64(4), 0.0})
	s := follow(t, rng, table, groupBy(read(nil), []int{colTag}, measure("count")), []int{0}, true)
	s.expire(5 * minute)
	s.rel = groupBy(read(nil), []int{colTag}, measure("count"), measure("max", colID))
	s.start(true)
	s.restart()
	table.Append(row{9 * minute, "both", int64(5), int64(5), 0.0})
	s.step()
	require.Equal(t, []row{{"both", int64(3), nil}, {"new", int64(1), int64(4)}, {"old", int64(1), nil}}, s.result())

	keys := exectest.Batch([]types.Type{types.Text}, []row{{"old"}, {"both"}})
	require.NoError(t, s.feed.Erase(t.Context(), s.now(), keys, s.apply))
	s.checkpointIf(true)
	erased := []row{{"both", int64(2), int64(5)}, {"new", int64(1), int64(4)}}
	require.Equal(t, erased, s.result())
	s.start(true)
	require.Equal(t, erased, s.result())
}

func TestAOneRowStepReadsLittleHoweverManyAreStored(t *testing.T) {
	byID := call("equal", col(colID), col(width+colID))
	newest := windowed(read(nil), []int{colCount}, sorts(true, colID), over("row_number"))
	counts := groupBy(read(nil), []int{colID}, measure("count"))
	for name, rel := range map[string]*pb.Rel{
		"an outer join":      joined(read(nil), read(nil), pb.JoinRel_JOIN_TYPE_OUTER, byID),
		"an anti join":       joined(read(nil), read(nil), pb.JoinRel_JOIN_TYPE_LEFT_ANTI, call("equal", col(colTag), col(width+colTag))),
		"a top-N":            where(newest, call("lte", col(width), bigint(3))),
		"groups of groups":   groupBy(counts, nil, measure("max", 1), measure("sum", 1)),
		"a rising top group": fetch(orderBy(counts, true, 1), bigint(0), bigint(2)),
	} {
		rng := exectest.Rand(t, 1)
		table := randomTable(rng, 2000)
		s := &subscriber{t: t, rng: rng, table: table, rel: rel, env: newEnv(t, rng, table)}
		s.env.BatchRows = 16
		s.start(true)
		var read int
		for step := range int64(60) {
			table.TakeWork()
			table.Append(row{40*minute + step, "a", int64(7), int64(1), 0.0})
			s.step()
			_, read = table.TakeWork()
		}
		require.Less(t, read, 150, name)
	}
}
