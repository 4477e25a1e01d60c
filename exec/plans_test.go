package exec_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"go.uber.org/goleak"

	"freshet/exec"
	"freshet/exec/exectest"
	"freshet/internal/memory"
	"freshet/internal/plan"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type row = exectest.Row

// The columns of the table that the tests read.
const (
	colTime = iota
	colTag
	colID
	colCount
	colLevel
	colSeq
)

var columnTypes = []types.Type{types.Timestamp, types.Text, types.Int64, types.Int32, types.Float64, types.Int64}

const minute = int64(60e6)

func newTable() *exectest.Table {
	fields := make([]types.Field, colSeq)
	for i := range fields {
		fields[i].Type = columnTypes[i]
	}
	return exectest.NewTable("t", fields, colTime, colTag)
}

// randomRow has a level that is a multiple of a quarter, so that every order of addition agrees.
func randomRow(rng *rand.Rand, id int64) row {
	r := row{rng.Int64N(40*minute) - 5*minute, string(rune('a' + rng.IntN(5))), id, rng.Int64N(6), float64(rng.IntN(40)) / 4}
	for _, column := range []int{colTag, colCount, colLevel} {
		if rng.IntN(8) == 0 {
			r[column] = nil
		}
	}
	return r
}

func randomTable(rng *rand.Rand, rows int) *exectest.Table {
	table := newTable()
	for id := range int64(rows) {
		table.Append(randomRow(rng, id))
	}
	return table
}

func sourcesOf(rng *rand.Rand, table *exectest.Table) func(string, string) (scan.Source, error) {
	source := table.Source(rng)
	return func(string, string) (scan.Source, error) { return source, nil }
}

// newEnv fails the test if any memory is still charged at its end.
func newEnv(t testing.TB, rng *rand.Rand, table *exectest.Table) exec.Env {
	account := memory.NewBudget(1 << 30).NewAccount()
	t.Cleanup(func() { require.Zero(t, account.Held(), "bytes still charged") })
	return exec.Env{Source: sourcesOf(rng, table), Zone: time.UTC, Memory: account, BatchRows: []int{0, 1, 7}[rng.IntN(3)]}
}

func run(t testing.TB, env exec.Env, rel *pb.Rel) (rows []row, err error) {
	rows = []row{}
	err = exec.Run(t.Context(), planOf(rel), env, func(b *vector.Batch) error {
		rows = append(rows, exectest.Rows(b)...)
		return nil
	})
	return rows, err
}

func mustRun(t testing.TB, env exec.Env, rel *pb.Rel) []row {
	t.Helper()
	rows, err := run(t, env, rel)
	require.NoError(t, err)
	return rows
}

// functions numbers those of every plan in these tests.
var functions plan.Extensions

func anchor(name string) uint32 { return functions.Anchor(plan.URNFreshet, name) }

func planOf(rel *pb.Rel) *pb.Plan {
	p := &pb.Plan{Relations: []*pb.PlanRel{{RelType: &pb.PlanRel_Root{Root: &pb.RelRoot{Input: rel}}}}}
	functions.Declare(p)
	return p
}

var col = plan.Field

func cols(columns ...int) (list []*pb.Expression) {
	for _, column := range columns {
		list = append(list, col(column))
	}
	return list
}

func literal(t types.Type, value any) *pb.Expression {
	return plan.Literal(exectest.Vector(t, value), 0)
}
func bigint(value int64) *pb.Expression  { return literal(types.Int64, value) }
func integer(value int64) *pb.Expression { return literal(types.Int32, value) }

func param(i int, t types.Type) *pb.Expression {
	return &pb.Expression{RexType: &pb.Expression_DynamicParameter{DynamicParameter: &pb.DynamicParameter{Type: plan.Type(t), ParameterReference: uint32(i)}}}
}

func arguments(args []*pb.Expression) (list []*pb.FunctionArgument) {
	for _, e := range args {
		list = append(list, &pb.FunctionArgument{ArgType: &pb.FunctionArgument_Value{Value: e}})
	}
	return list
}

func call(name string, args ...*pb.Expression) *pb.Expression {
	return &pb.Expression{RexType: &pb.Expression_ScalarFunction_{ScalarFunction: &pb.Expression_ScalarFunction{
		FunctionReference: anchor(name), Arguments: arguments(args),
	}}}
}

func minuteOfTime() *pb.Expression {
	return call("time_bucket", literal(types.Interval, types.IntervalValue{Micros: minute}), col(colTime))
}

func floorMinute(time any) any {
	if time == nil {
		return nil
	}
	return time.(int64) - (time.(int64)%minute+minute)%minute
}

func schemaOf(columnTypes []types.Type) *pb.NamedStruct {
	schema := &pb.NamedStruct{Struct: new(pb.Type_Struct)}
	for _, t := range columnTypes {
		schema.Struct.Types = append(schema.Struct.Types, plan.Type(t))
	}
	return schema
}

// read takes a nil condition for none, and returns every column unless some are listed.
func read(condition *pb.Expression, columns ...int) *pb.Rel {
	rel := &pb.ReadRel{
		BaseSchema: schemaOf(columnTypes), Filter: condition,
		ReadType: &pb.ReadRel_NamedTable_{NamedTable: &pb.ReadRel_NamedTable{Names: []string{"public", "t"}}},
	}
	if columns != nil {
		rel.Projection = &pb.Expression_MaskExpression{Select: new(pb.Expression_MaskExpression_StructSelect)}
	}
	for _, column := range columns {
		rel.Projection.Select.StructItems = append(rel.Projection.Select.StructItems, &pb.Expression_MaskExpression_StructItem{Field: int32(column)})
	}
	return &pb.Rel{RelType: &pb.Rel_Read{Read: rel}}
}

func values(columnTypes []types.Type, rows ...[]*pb.Expression) *pb.Rel {
	table := new(pb.ReadRel_VirtualTable)
	for _, fields := range rows {
		table.Expressions = append(table.Expressions, &pb.Expression_Nested_Struct{Fields: fields})
	}
	return &pb.Rel{RelType: &pb.Rel_Read{Read: &pb.ReadRel{BaseSchema: schemaOf(columnTypes), ReadType: &pb.ReadRel_VirtualTable_{VirtualTable: table}}}}
}

func where(input *pb.Rel, condition *pb.Expression) *pb.Rel {
	return &pb.Rel{RelType: &pb.Rel_Filter{Filter: &pb.FilterRel{Input: input, Condition: condition}}}
}

// compute returns just the expressions, over an input of some width.
func compute(input *pb.Rel, width int, expressions ...*pb.Expression) *pb.Rel {
	emit := new(pb.RelCommon_Emit)
	for i := range expressions {
		emit.OutputMapping = append(emit.OutputMapping, int32(width+i))
	}
	common := &pb.RelCommon{EmitKind: &pb.RelCommon_Emit_{Emit: emit}}
	return &pb.Rel{RelType: &pb.Rel_Project{Project: &pb.ProjectRel{Common: common, Input: input, Expressions: expressions}}}
}

func measure(name string, columns ...int) *pb.AggregateRel_Measure {
	return &pb.AggregateRel_Measure{Measure: &pb.AggregateFunction{FunctionReference: anchor(name), Arguments: arguments(cols(columns...))}}
}

func groupBy(input *pb.Rel, keys []int, measures ...*pb.AggregateRel_Measure) *pb.Rel {
	grouping := &pb.AggregateRel_Grouping{ExpressionReferences: vector.Iota(nil, 0, len(keys))}
	return &pb.Rel{RelType: &pb.Rel_Aggregate{Aggregate: &pb.AggregateRel{
		Input: input, GroupingExpressions: cols(keys...), Groupings: []*pb.AggregateRel_Grouping{grouping}, Measures: measures,
	}}}
}

func sorts(descending bool, columns ...int) (list []*pb.SortField) {
	direction := pb.SortField_SORT_DIRECTION_ASC_NULLS_LAST
	if descending {
		direction = pb.SortField_SORT_DIRECTION_DESC_NULLS_FIRST
	}
	for _, column := range columns {
		list = append(list, &pb.SortField{Expr: col(column), SortKind: &pb.SortField_Direction{Direction: direction}})
	}
	return list
}

func orderBy(input *pb.Rel, descending bool, columns ...int) *pb.Rel {
	return &pb.Rel{RelType: &pb.Rel_Sort{Sort: &pb.SortRel{Input: input, Sorts: sorts(descending, columns...)}}}
}

func fetch(input *pb.Rel, offset, count *pb.Expression) *pb.Rel {
	return &pb.Rel{RelType: &pb.Rel_Fetch{Fetch: &pb.FetchRel{
		Input: input, OffsetMode: &pb.FetchRel_OffsetExpr{OffsetExpr: offset}, CountMode: &pb.FetchRel_CountExpr{CountExpr: count},
	}}}
}

func joined(left, right *pb.Rel, kind pb.JoinRel_JoinType, condition *pb.Expression) *pb.Rel {
	return &pb.Rel{RelType: &pb.Rel_Join{Join: &pb.JoinRel{Left: left, Right: right, Type: kind, Expression: condition}}}
}

type windowCall = pb.ConsistentPartitionWindowRel_WindowRelFunction

// over has the default frame.
func over(name string, args ...*pb.Expression) *windowCall {
	return &windowCall{
		FunctionReference: anchor(name), Arguments: arguments(args), BoundsType: pb.Expression_WindowFunction_BOUNDS_TYPE_RANGE,
		UpperBound: &pb.Expression_WindowFunction_Bound{Kind: &pb.Expression_WindowFunction_Bound_CurrentRow_{CurrentRow: &pb.Expression_WindowFunction_Bound_CurrentRow{}}},
	}
}

func preceding(rows int64, bounds pb.Expression_WindowFunction_BoundsType, c *windowCall) *windowCall {
	c.BoundsType = bounds
	c.LowerBound = &pb.Expression_WindowFunction_Bound{Kind: &pb.Expression_WindowFunction_Bound_Preceding_{Preceding: &pb.Expression_WindowFunction_Bound_Preceding{Offset: rows}}}
	return c
}

func windowed(input *pb.Rel, partition []int, order []*pb.SortField, calls ...*windowCall) *pb.Rel {
	return &pb.Rel{RelType: &pb.Rel_Window{Window: &pb.ConsistentPartitionWindowRel{
		Input: input, PartitionExpressions: cols(partition...), Sorts: order, WindowFunctions: calls,
	}}}
}

// mapRows returns the rows that change gives, leaving out nil ones.
func mapRows(rows []row, change func(row) row) []row {
	out := []row{}
	for _, r := range rows {
		if r = change(r); r != nil {
			out = append(out, r)
		}
	}
	return out
}

// mapGroups returns what summarize gives for each group of rows with equal keys.
func mapGroups(rows []row, key func(row) row, summarize func([]row) row) []row {
	groups := map[string][]row{}
	for _, r := range rows {
		groups[exectest.Key(key(r)...)] = append(groups[exectest.Key(key(r)...)], r)
	}
	out := []row{}
	for _, group := range groups {
		out = append(out, append(key(group[0]), summarize(group)...))
	}
	return out
}

func above(value any, bound int64) bool { return value != nil && value.(int64) > bound }
