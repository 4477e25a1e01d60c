package expr_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/internal/compare"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func parameter(i uint32, t types.Type) *pb.Expression {
	return &pb.Expression{RexType: &pb.Expression_DynamicParameter{DynamicParameter: &pb.DynamicParameter{ParameterReference: i, Type: plan.Type(t)}}}
}

func TestParametersAndTheClockFoldIntoPredicates(t *testing.T) {
	b := newBinder(t, time.UTC, table...)
	b.env.Params = []*vector.Vector{vector.OfStrings(types.Text, "5 minutes")}
	since := b.apply("subtract", b.apply("now"), parameter(0, types.Interval))
	column, p, ok := must(expr.Compile(b.apply("gt", plan.Field(5), since), table, &b.env)).Predicate()
	require.True(t, ok)
	require.Equal(t, 5, column)
	require.Equal(t, compare.Greater, p.Op)
	require.Equal(t, "2024-03-01 01:55:00", spell(p.Operands, 0, nil))
}

func TestConjunctsAreFlatAndHoldNoTruth(t *testing.T) {
	conjuncts := newBinder(t, time.UTC, table...).mustCompile("(g > 1 AND 1 = 1) AND (b < a AND c)").Conjuncts()
	require.Len(t, conjuncts, 3)
	require.Equal(t, []int{0, 1}, conjuncts[1].Columns())
	column, isField := conjuncts[2].Field()
	require.True(t, isField && column == 2)
}

func TestAFailingConstantFailsOnlyTheRowsThatReachIt(t *testing.T) {
	evaluator := newBinder(t, nil, types.Bool).mustCompile("CASE WHEN a THEN 1 / 0 ELSE 7 END").NewEvaluator()
	batch := &vector.Batch{Len: 2, Cols: []*vector.Vector{vector.Of(types.Bool, true, false)}}
	require.Equal(t, "7", spell(must(evaluator.Eval(batch, []uint32{1})), 1, nil))
	_, err := evaluator.Eval(batch, nil)
	require.EqualError(t, err, "division by zero")
}

func TestBadExpressionsAreRefused(t *testing.T) {
	b := newBinder(t, nil)
	deep := plan.Field(0)
	for range expr.MaxDepth {
		deep = castTo(deep, types.Int64)
	}
	for message, e := range map[string]*pb.Expression{
		"missing expression":                      nil,
		"field 8 of an input with 8":              plan.Field(8),
		"no value was given for parameter $3":     parameter(2, types.Int32),
		"anchor 99 is not declared":               {RexType: &pb.Expression_ScalarFunction_{ScalarFunction: &pb.Expression_ScalarFunction{FunctionReference: 99}}},
		"missing subquery":                        {RexType: &pb.Expression_Subquery_{Subquery: &pb.Expression_Subquery{}}},
		"function frob(integer) does not exist":   b.apply("frob", plan.Field(0)),
		"operator does not exist: integer + text": b.apply("+", plan.Field(0), plan.Field(3)),
		"cannot cast type boolean to date":        castTo(plan.Field(2), types.Date),
		"nested more than 4000 deep":              deep,
	} {
		_, err := expr.Compile(e, table, &b.env)
		require.ErrorContains(t, err, message)
		require.NotEqual(t, sqlerr.Internal, sqlerr.CodeOf(err))
	}
}
