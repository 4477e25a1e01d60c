package join

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/exectest"
	"freshet/exec/expr"
	"freshet/exec/op"
	"freshet/internal/compare/comparetest"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// term compares a left column with a right one.
type term struct {
	name string
	Pair
}

// terms is their AND.
type terms []term

// value is true, false or nil.
func (all terms) value(l, r exectest.Row) (outcome any) {
	outcome = true
	for _, t := range all {
		a, b := l[t.Left], r[t.Right]
		order := exectest.Compare(a, b)
		switch {
		case t.name != "is_not_distinct_from" && (a == nil || b == nil):
			outcome = nil
		case t.name == "lt" && order >= 0, t.name == "gte" && order < 0, t.name != "lt" && t.name != "gte" && order != 0:
			return false
		}
	}
	return outcome
}

// compile takes the types of either input.
func (all terms) compile(t *testing.T, side []types.Type) *expr.Expr {
	if len(all) == 0 {
		return nil
	}
	env := &expr.Env{Functions: map[uint32]string{}}
	call := func(name string, args ...*pb.Expression) *pb.Expression {
		f := &pb.Expression_ScalarFunction{FunctionReference: uint32(len(env.Functions))}
		env.Functions[f.FunctionReference] = name
		for _, arg := range args {
			f.Arguments = append(f.Arguments, &pb.FunctionArgument{ArgType: &pb.FunctionArgument_Value{Value: arg}})
		}
		return &pb.Expression{RexType: &pb.Expression_ScalarFunction_{ScalarFunction: f}}
	}
	var calls []*pb.Expression
	for _, term := range all {
		calls = append(calls, call(term.name, plan.Field(term.Left), plan.Field(len(side)+term.Right)))
	}
	if len(calls) > 1 {
		calls[0] = call("and", calls...)
	}
	compiled, err := expr.Compile(calls[0], slices.Concat(side, side), env)
	require.NoError(t, err)
	return compiled
}

// nestedLoops is the model. It is not ok if a Single join must fail.
func nestedLoops(kind Kind, left, right []exectest.Row, width int, conditions, test terms) (rows []exectest.Row, ok bool) {
	nulls, met := make(exectest.Row, width), make([]bool, len(right))
	for _, l := range left {
		matches, mark := 0, any(false)
		for i, r := range right {
			if conditions.value(l, r) != true {
				continue
			}
			matches, met[i] = matches+1, true
			if outcome := test.value(l, r); mark != true && outcome != false {
				mark = outcome
			}
			if kind <= Single {
				rows = append(rows, slices.Concat(l, r))
			}
		}
		switch {
		case kind == Single && matches > 1:
			return nil, false
		case kind == Mark:
			rows = append(rows, append(slices.Clone(l), mark))
		case kind == Semi && matches > 0, kind == Anti && matches == 0:
			rows = append(rows, slices.Clone(l))
		case (kind == Left || kind == Full || kind == Single) && matches == 0:
			rows = append(rows, slices.Concat(l, nulls))
		}
	}
	for i, r := range right {
		switch {
		case kind == RightSemi && met[i], kind == RightAnti && !met[i]:
			rows = append(rows, slices.Clone(r))
		case (kind == Right || kind == Full) && !met[i]:
			rows = append(rows, slices.Concat(nulls, r))
		}
	}
	return rows, true
}

func TestEveryKindEqualsNestedLoops(t *testing.T) {
	forSeeds(t, 1000, func(t *testing.T, rng *rand.Rand) {
		spec := Hash{Kind: min(Kind(rng.IntN(int(Mark)+3)), Mark)}
		var side []types.Type
		add := func(t types.Type) Pair {
			side = append(side, t)
			return Pair{len(side) - 1, len(side) - 1}
		}
		var keys, residual, test terms
		for range oneOf(rng, 0, 0, 1, 1, 1, 2, 3) {
			key := Key{add(oneOf(rng, comparetest.Types...)), rng.IntN(4) == 0}
			spec.Keys, keys = append(spec.Keys, key), append(keys, term{[]string{"equal", "is_not_distinct_from"}[bit(key.NullsMatch)], key.Pair})
		}
		switch bounded := oneOf(rng, types.Int64, types.Float64, types.Int16); rng.IntN(8) {
		case 0:
			residual = terms{{"lt", add(types.Text)}}
		case 1, 2:
			first, second := add(bounded), add(bounded)
			if rng.IntN(3) > 0 {
				spec.AtMost, residual = &first, terms{{"gte", first}}
			}
			if second.Right = oneOf(rng, first.Right, second.Right); rng.IntN(3) > 0 {
				spec.AtLeast, residual = &second, append(residual, term{"lt", second})
			}
		}
		if spec.Kind == Mark {
			name := oneOf(rng, "equal", "equal", "lt")
			for range oneOf(rng, 0, 1, 1, 1, 2) {
				if test = append(test, term{name, add(oneOf(rng, types.Text, types.Int32, types.Bool))}); name == "equal" {
					spec.TestPairs = append(spec.TestPairs, test[len(test)-1].Pair)
				}
			}
		}
		left, right := randomRows(rng, side, rng.IntN(60)), randomRows(rng, side, rng.IntN(1+rng.IntN(80)))
		if rng.IntN(3) == 0 {
			right = slices.CompactFunc(exectest.Sorted(right), func(a, b exectest.Row) bool { return keys.value(a, b) == true })
		}
		add(types.Int32)
		spec.Residual, spec.Test = residual.compile(t, side), test.compile(t, side)
		o := NewHash(exectest.Input(rng, side, left), exectest.Input(rng, side, right), spec)
		want, ok := nestedLoops(spec.Kind, left, right, len(side), slices.Concat(keys, residual), test)
		if ok {
			requireRows(t, rng, o, want)
			return
		}
		_, err := exectest.Try(anyContext(t, rng), o, op.NeedOnly(o))
		require.Equal(t, sqlerr.CardinalityViolation, sqlerr.CodeOf(err))
	})
}
