package exec_test

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"github.com/substrait-io/substrait-protobuf/go/substraitpb/extensions"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/exec"
	"freshet/exec/aggregate"
	"freshet/exec/exectest"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/planpb"
)

const width = colSeq + 1

// query is a plan beside its definition over a table's rows.
type query struct {
	rel   *pb.Rel
	model func(rows []row) []row
	// ordered says that the order of the rows is part of the result.
	ordered bool
}

func reversed(rows []row) []row {
	slices.Reverse(rows)
	return rows
}

func cut(rows []row, offset, count int) []row {
	return rows[min(offset, len(rows)):min(offset+count, len(rows))]
}

func byTag(r row) row    { return row{r[colTag]} }
func byMinute(r row) row { return row{floorMinute(r[colTime])} }

func firstOfEachTag(rows []row, k, column int) (out []row) {
	seen := map[any]int{}
	for _, r := range reversed(exectest.Sorted(mapRows(rows, func(r row) row { return row{r[colTag], r[column], r[colSeq]} }))) {
		if seen[r[0]]++; seen[r[0]] <= k {
			out = append(out, row{r[2], int64(seen[r[0]])})
		}
	}
	return out
}

func numberedByTag(column int) *pb.Rel {
	return compute(windowed(read(nil), []int{colTag}, sorts(true, column, colSeq), over("row_number")), width+1, col(colSeq), col(width))
}

func newestMinutes(condition *pb.Expression, descending bool, count int64) *pb.Rel {
	groups := groupBy(compute(read(condition), width, minuteOfTime(), col(colLevel)), []int{0}, measure("max", 1))
	return fetch(orderBy(compute(groups, 2, col(1), col(0)), descending, 1), bigint(0), bigint(count))
}

func maxByMinute(rows []row) []row {
	groups := mapGroups(rows, byMinute, func(g []row) row { return row{exectest.Aggregate("max", g, colLevel)} })
	return mapRows(exectest.Sorted(groups), func(r row) row { return row{r[1], r[0]} })
}

func selfJoin(rows []row, keepUnmatched bool, matches func(l, r row) bool) (out []row) {
	for _, l := range rows {
		before := len(out)
		for _, r := range rows {
			if matches(l, r) {
				out = append(out, row{l[colID], r[colID]})
			}
		}
		if keepUnmatched && len(out) == before {
			out = append(out, row{l[colID], nil})
		}
	}
	return out
}

func bothIDs(rel *pb.Rel) *pb.Rel { return compute(rel, 2*width, col(colID), col(width+colID)) }

func asofJoin(spec *planpb.AsofJoin) *pb.Rel {
	detail, _ := anypb.New(spec)
	return &pb.Rel{RelType: &pb.Rel_ExtensionMulti{ExtensionMulti: &pb.ExtensionMultiRel{Inputs: []*pb.Rel{read(nil), read(nil)}, Detail: detail}}}
}

func queries() map[string]query {
	sameTag := func(l, r row) bool { return l[colTag] != nil && l[colTag] == r[colTag] }
	equalTags := call("equal", col(width+colTag), col(colTag))
	return map[string]query{
		"a condition guards those after it": {
			rel: read(call("and", call("not_equal", col(colCount), integer(0)), call("lt", col(colID), col(colSeq)),
				call("gt", call("divide", integer(12), col(colCount)), integer(3))), colID, colTag, colID),
			model: func(rows []row) []row {
				return mapRows(rows, func(r row) row {
					if above(r[colCount], 0) && !above(r[colCount], 3) {
						return row{r[colID], r[colTag], r[colID]}
					}
					return nil
				})
			},
		},
		"an expression fails only on rows and columns that are used": {
			rel: compute(compute(where(read(nil), call("gt", col(colCount), integer(0))), width,
				call("divide", integer(60), col(colCount)), call("divide", col(colID), bigint(0)), bigint(7)), 3, col(0), col(2)),
			model: func(rows []row) []row {
				return mapRows(rows, func(r row) row {
					if above(r[colCount], 0) {
						return row{60 / r[colCount].(int64), int64(7)}
					}
					return nil
				})
			},
		},
		"a NULL condition": {
			rel:   groupBy(read(literal(types.Bool, nil)), nil, measure("count")),
			model: func([]row) []row { return []row{{int64(0)}} },
		},
		"buckets by series": {
			rel: groupBy(compute(read(nil), width, col(colTag), minuteOfTime(), col(colLevel)), []int{0, 1}, measure("count"), measure("sum", 2)),
			model: func(rows []row) []row {
				return mapGroups(rows, func(r row) row { return append(byTag(r), byMinute(r)...) }, func(g []row) row {
					return row{int64(len(g)), exectest.Aggregate("sum", g, colLevel)}
				})
			},
		},
		"months": {
			rel: groupBy(compute(read(nil), width, call("date_trunc", literal(types.Text, "month"), col(colTime))), []int{0}, measure("count")),
			model: func(rows []row) []row {
				month := func(r row) row {
					year, month, _ := time.UnixMicro(r[colTime].(int64)).UTC().Date()
					return row{time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).UnixMicro()}
				}
				return mapGroups(rows, month, func(g []row) row { return row{int64(len(g))} })
			},
		},
		"a page of a sort": {
			rel: fetch(compute(orderBy(read(nil, colCount, colID), true, 0, 1), 2, col(0), col(1)), bigint(3), integer(9)), ordered: true,
			model: func(rows []row) []row {
				return cut(reversed(exectest.Sorted(mapRows(rows, func(r row) row { return row{r[colCount], r[colID]} }))), 3, 9)
			},
		},
		"a page of selected rows": {
			rel: fetch(where(orderBy(read(nil, colID, colCount), false, 0), call("gt", col(1), integer(1))), bigint(5), bigint(math.MaxInt64)), ordered: true,
			model: func(rows []row) []row {
				rows = slices.DeleteFunc(rows, func(r row) bool { return !above(r[colCount], 1) })
				return cut(mapRows(rows, func(r row) row { return row{r[colID], r[colCount]} }), 5, len(rows))
			},
		},
		"the newest minutes": {
			rel: newestMinutes(nil, true, 3), ordered: true,
			model: func(rows []row) []row { return cut(reversed(maxByMinute(rows)), 0, 3) },
		},
		"the oldest minutes": {
			rel: newestMinutes(nil, false, 2), ordered: true,
			model: func(rows []row) []row { return cut(maxByMinute(rows), 0, 2) },
		},
		"the newest row of each series": {
			rel:   where(numberedByTag(colTime), call("equal", col(1), bigint(1))),
			model: func(rows []row) []row { return firstOfEachTag(rows, 1, colTime) },
		},
		"the highest rows of each series": {
			rel:   where(numberedByTag(colLevel), call("lt", col(1), bigint(4))),
			model: func(rows []row) []row { return firstOfEachTag(rows, 3, colLevel) },
		},
		"an inner join": {
			rel:   bothIDs(joined(read(nil), read(nil), pb.JoinRel_JOIN_TYPE_INNER, equalTags)),
			model: func(rows []row) []row { return selfJoin(rows, false, sameTag) },
		},
		"a left join with a residue": {
			rel: bothIDs(joined(read(nil), read(nil), pb.JoinRel_JOIN_TYPE_LEFT, call("and",
				call("lt", col(colID), col(width+colID)), call("and", equalTags, call("equal", col(colCount), col(colCount)))))),
			model: func(rows []row) []row {
				return selfJoin(rows, true, func(l, r row) bool {
					return sameTag(l, r) && l[colID].(int64) < r[colID].(int64) && l[colCount] != nil
				})
			},
		},
		"a cross join": {
			rel:   bothIDs(&pb.Rel{RelType: &pb.Rel_Cross{Cross: &pb.CrossRel{Left: read(nil), Right: read(nil)}}}),
			model: func(rows []row) []row { return selfJoin(rows, false, func(_, _ row) bool { return true }) },
		},
		"an ASOF join": {
			rel: bothIDs(asofJoin(&planpb.AsofJoin{
				LeftKeys: []uint32{colTag}, RightKeys: []uint32{colTag}, Comparison: planpb.AsofJoin_GREATER, RightSeq: new(uint32(colSeq)),
			})),
			model: func(rows []row) []row {
				return mapRows(rows, func(l row) row {
					earlier := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !sameTag(l, r) || r[colTime].(int64) >= l[colTime].(int64) })
					if len(earlier) == 0 {
						return nil
					}
					return row{l[colID], exectest.Aggregate("last", earlier, colID, colTime, colSeq)}
				})
			},
		},
	}
}

func TestQueriesAgreeWithModel(t *testing.T) {
	for name, q := range queries() {
		t.Run(name, func(t *testing.T) {
			for seed := range exectest.Trials(30) {
				rng := rand.New(rand.NewPCG(seed, 0))
				table := randomTable(rng, rng.IntN(70))
				table.Summarizer = aggregate.Summarizer
				got, want := mustRun(t, newEnv(t, rng, table), q.rel), q.model(table.Rows())
				if !q.ordered {
					got, want = exectest.Sorted(got), exectest.Sorted(want)
				}
				require.Equal(t, want, got, "seed %d", seed)

				lines, err := exec.Analyze(t.Context(), planOf(q.rel), newEnv(t, rng, table))
				require.NoError(t, err)
				require.Regexp(t, ` rows=`+strconv.Itoa(len(want))+` `, lines[0], "seed %d", seed)
			}
		})
	}
}

func TestValuesParametersAndWindowArguments(t *testing.T) {
	rng := exectest.Rand(t, 1)
	env := newEnv(t, rng, newTable())
	env.Params = []*vector.Vector{vector.Of(types.Int64, int64(2))}
	two, null := param(0, types.Int64), literal(types.Int64, nil)
	numbers := values([]types.Type{types.Int64},
		[]*pb.Expression{call("add", two, two)}, []*pb.Expression{bigint(1)}, []*pb.Expression{two}, []*pb.Expression{two})
	column := func(order []*pb.SortField, c *windowCall) (results []any) {
		for _, r := range exectest.Sorted(mustRun(t, env, windowed(numbers, nil, order, c))) {
			results = append(results, r[1])
		}
		return results
	}
	ints := func(values ...int64) (list []any) {
		for _, value := range values {
			list = append(list, value)
		}
		return list
	}
	ascending := sorts(false, 0)
	require.Equal(t, ints(1, 3, 3, 4), column(ascending, over("count")))
	require.Equal(t, ints(4, 4, 4, 4), column(nil, over("count")))
	require.Equal(t, ints(1, 1, 2, 2), column(ascending, preceding(1, pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS, over("min", col(0)))))
	require.Equal(t, ints(1, 1, 2, 2), column(ascending, over("lag", col(0), two, col(0))))
	require.Equal(t, append(ints(2, 2, 4), nil), column(ascending, over("lead", col(0))))
	require.Equal(t, make([]any, 4), column(ascending, over("lag", col(0), null, col(0))))
	require.Equal(t, ints(1, 1, 2, 2), column(ascending, over("ntile", two)))
	require.Equal(t, ints(1, 1, 1, 1), column(ascending, over("first_value", col(0))))
	require.Equal(t, ints(1, 2, 2, 4), column(ascending, over("last_value", col(0))))
	require.Equal(t, append([]any{nil}, ints(2, 2, 2)...), column(ascending, over("nth_value", col(0), two)))

	require.Equal(t, []row{{int64(2)}, {int64(2)}}, mustRun(t, env, fetch(numbers, two, null)))
	require.Equal(t, []row{{int64(4)}, {int64(1)}}, mustRun(t, env, fetch(numbers, null, two)))
	require.Empty(t, mustRun(t, env, fetch(numbers, null, bigint(0))))
	require.Equal(t, []row{{int64(2)}}, mustRun(t, env, compute(values(nil, nil), 0, two)))
}

func TestStorageIsAskedForNoMoreThanIsNeeded(t *testing.T) {
	rng := exectest.Rand(t, 1)
	table := randomTable(rng, 4000)
	table.Summarizer = aggregate.Summarizer
	work := func(rel *pb.Rel) (scan.Request, int) {
		mustRun(t, newEnv(t, rng, table), rel)
		requests, returned := table.TakeWork()
		return requests[0], returned
	}

	indexed := read(call("and", call("lt", col(colID), bigint(9)), call("lt", col(colID), col(colSeq))), colTag)
	choice, err := anypb.New(&planpb.IndexChoice{IndexId: 8})
	require.NoError(t, err)
	indexed.GetRead().AdvancedExtension = &extensions.AdvancedExtension{Optimization: []*anypb.Any{choice}}
	request, returned := work(indexed)
	require.Equal(t, []uint32{colTag + 1, colID + 1, 0}, request.Columns)
	require.Equal(t, uint32(8), request.Index)
	require.Equal(t, 9, returned)

	request, _ = work(queries()["buckets by series"].rel)
	require.Equal(t, minute, request.Summaries.Width)

	request, _ = work(queries()["months"].rel)
	require.Equal(t, 24*60*minute, request.Summaries.Width)

	_, returned = work(queries()["the newest row of each series"].rel)
	require.Equal(t, 6, returned)

	table.Summarizer = nil
	_, returned = work(newestMinutes(call("lt", col(colTime), literal(types.Timestamp, 25*minute+7)), true, 2))
	require.Less(t, returned, 400)
}

func TestAnalyzeShowsEachOperator(t *testing.T) {
	rng, table := exectest.Rand(t, 1), newTable()
	for id := range int64(10) {
		table.Append(row{id, "a", id, id % 2, 0.0})
	}
	table.BatchRows = 1
	rel := read(call("and", call("lt", col(colID), bigint(8)), call("lt", col(colID), call("multiply", col(colID), col(colID)))), colCount)
	rel = fetch(orderBy(groupBy(compute(rel, 1, call("negate", col(0))), []int{0}, measure("count")), false, 0), bigint(0), bigint(1))
	lines, err := exec.Analyze(t.Context(), planOf(rel), newEnv(t, rng, table))
	require.NoError(t, err)
	require.Equal(t, `Limit  rows=1 time=T
  Top-N  rows=1 time=T
    Aggregate  rows=2 time=T
      Project  rows=6 time=T
        Filter  rows=6 time=T
          Scan t  rows=8 time=T  blocks: read=8 skipped=0 from summaries=0
Execution time: T`, regexp.MustCompile(`\d+\.\d{3} ms`).ReplaceAllString(strings.Join(lines, "\n"), "T"))
}

func TestBadPlansAreRefusedByCause(t *testing.T) {
	narrow, retyped := read(nil), read(nil)
	narrow.GetRead().BaseSchema = schemaOf(columnTypes[1:])
	retyped.GetRead().BaseSchema = schemaOf(append([]types.Type{types.Date}, columnTypes[1:]...))
	rng := exectest.Rand(t, 1)
	env := newEnv(t, rng, randomTable(rng, 50))
	for _, c := range []struct {
		rel     *pb.Rel
		code    sqlerr.Code
		message string
	}{
		{nil, sqlerr.InvalidParameterValue, "missing relation"},
		{&pb.Rel{RelType: &pb.Rel_Set{Set: new(pb.SetRel)}}, sqlerr.NotSupported, "set operation"},
		{&pb.Rel{RelType: &pb.Rel_Set{Set: &pb.SetRel{Op: pb.SetRel_SET_OP_UNION_ALL, Inputs: []*pb.Rel{read(nil), read(nil, 0)}}}}, sqlerr.InvalidParameterValue, "differ in their types"},
		{&pb.Rel{RelType: &pb.Rel_Reference{Reference: new(pb.ReferenceRel)}}, sqlerr.InvalidParameterValue, "does not come before"},
		{narrow, sqlerr.ConcurrentChange, `"t"`},
		{retyped, sqlerr.ConcurrentChange, `"t"`},
		{read(nil, 9), sqlerr.InvalidParameterValue, "no field 9"},
		{orderBy(read(nil), false, 9), sqlerr.InvalidParameterValue, "no field 9"},
		{read(bigint(1)), sqlerr.InvalidParameterValue, "a condition has the type bigint"},
		{values([]types.Type{types.Text}, []*pb.Expression{bigint(1)}), sqlerr.InvalidParameterValue, "of type bigint"},
		{fetch(read(nil), bigint(0), bigint(-1)), sqlerr.InvalidParameterValue, "LIMIT must not be negative"},
		{fetch(read(nil), literal(types.Text, "x"), bigint(1)), sqlerr.DatatypeMismatch, "OFFSET must be an integer"},
		{joined(read(nil), read(nil), pb.JoinRel_JOIN_TYPE_RIGHT_MARK, nil), sqlerr.NotSupported, "RIGHT_MARK"},
		{asofJoin(&planpb.AsofJoin{RightTime: colTag}), sqlerr.InvalidParameterValue, "ASOF"},
		{groupBy(read(nil), nil, measure("sum", colTag)), sqlerr.UndefinedFunction, "sum(text)"},
		{windowed(read(nil), nil, nil, over("ntile", bigint(0))), sqlerr.InvalidParameterValue, "greater than zero"},
		{windowed(read(nil), nil, nil, over("middle", col(0))), sqlerr.NotSupported, "middle"},
		{windowed(read(nil), nil, nil, preceding(1, pb.Expression_WindowFunction_BOUNDS_TYPE_RANGE, over("count"))), sqlerr.Windowing, "RANGE"},
		{compute(read(nil), width, call("divide", integer(1), col(colCount))), sqlerr.DivisionByZero, "zero"},
	} {
		_, err := run(t, env, c.rel)
		require.ErrorContains(t, err, c.message)
		require.Equal(t, c.code, sqlerr.CodeOf(err), c.message)
	}
}
