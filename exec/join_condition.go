package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/join"
	"freshet/internal/compare"
	"freshet/internal/plan"
	"freshet/internal/types"
)

// joinCondition takes a join's expression apart, into what can be hashed or searched and the rest.
type joinCondition struct {
	*builder
	// joined has the types of the left columns, of which there are leftWidth, and then of the right.
	joined    []types.Type
	leftWidth int
	// and is the anchor of that function, once a call of it has been seen.
	and uint32
}

func (c *joinCondition) read(kind join.Kind, e *pb.Expression) (spec join.Hash, err error) {
	spec.Kind = kind
	conditions, tests := c.conjuncts(nil, e), []*pb.Expression(nil)
	if kind == join.Mark {
		conditions, tests = c.splitMark(conditions)
	}
	var residual []*pb.Expression
	for _, condition := range conditions {
		switch name, pair := c.comparison(condition); name {
		case "equal", "is_not_distinct_from":
			spec.Keys = append(spec.Keys, join.Key{Pair: pair, NullsMatch: name != "equal"})
			continue
		case "gt", "gte":
			spec.AtMost = c.betterBound(spec.AtMost, pair, spec.AtLeast)
		case "lt", "lte":
			spec.AtLeast = c.betterBound(spec.AtLeast, pair, spec.AtMost)
		}
		residual = append(residual, condition)
	}
	for _, test := range tests {
		name, pair := c.comparison(test)
		if spec.TestPairs = append(spec.TestPairs, pair); name != "equal" {
			spec.TestPairs = nil
			break
		}
	}
	if spec.Residual, err = c.compile(residual); err == nil {
		spec.Test, err = c.compile(tests)
	}
	return spec, err
}

// call returns the name and the arguments of a function call, or nothing.
func (c *joinCondition) call(e *pb.Expression) (name string, args []*pb.Expression) {
	call := e.GetScalarFunction()
	if call == nil {
		return "", nil
	}
	for _, argument := range call.GetArguments() {
		args = append(args, argument.GetValue())
	}
	return c.exprs.Functions[call.GetFunctionReference()], args
}

// conjuncts leaves out those that are plainly true.
func (c *joinCondition) conjuncts(list []*pb.Expression, e *pb.Expression) []*pb.Expression {
	name, args := c.call(e)
	switch {
	case e == nil || e.GetLiteral().GetBoolean():
		return list
	case name != "and" || slices.Contains(args, nil):
		return append(list, e)
	}
	c.and = e.GetScalarFunction().GetFunctionReference()
	for _, arg := range args {
		list = c.conjuncts(list, arg)
	}
	return list
}

// splitMark tells the conjuncts that are kept from being NULL, as coalesce(condition, false), from
// those that can make a mark NULL.
func (c *joinCondition) splitMark(conjuncts []*pb.Expression) (conditions, tests []*pb.Expression) {
	for _, conjunct := range conjuncts {
		if name, args := c.call(conjunct); name == "coalesce" && len(args) == 2 && args[0] != nil && isFalse(args[1]) {
			conditions = c.conjuncts(conditions, args[0])
		} else {
			tests = append(tests, conjunct)
		}
	}
	return conditions, tests
}

func isFalse(e *pb.Expression) bool {
	literal, ok := e.GetLiteral().GetLiteralType().(*pb.Expression_Literal_Boolean)
	return ok && !literal.Boolean
}

var mirroredComparisons = map[string]string{
	"equal": "equal", "is_not_distinct_from": "is_not_distinct_from", "lt": "gt", "lte": "gte", "gt": "lt", "gte": "lte",
}

// comparison reads e as a left column compared with a right one of the same type. Otherwise the
// name is empty.
func (c *joinCondition) comparison(e *pb.Expression) (name string, pair join.Pair) {
	name, args := c.call(e)
	if mirroredComparisons[name] == "" || len(args) != 2 {
		return "", pair
	}
	left, leftIsField := plan.ParseField(args[0])
	right, rightIsField := plan.ParseField(args[1])
	if left > right {
		name, left, right = mirroredComparisons[name], right, left
	}
	if !leftIsField || !rightIsField || left < 0 || left >= c.leftWidth || right < c.leftWidth || right >= len(c.joined) || c.joined[left] != c.joined[right] {
		return "", pair
	}
	return name, join.Pair{Left: left, Right: right - c.leftWidth}
}

// betterBound keeps the first bound that can be searched, unless a later one is on the same right
// column as the opposite bound.
func (c *joinCondition) betterBound(known *join.Pair, next join.Pair, opposite *join.Pair) *join.Pair {
	if compare.Words(c.joined[next.Left]) == 1 && (known == nil || opposite != nil && opposite.Right == next.Right) {
		return &next
	}
	return known
}

// compile returns the AND of some conjuncts, or nil if there are none.
func (c *joinCondition) compile(conjuncts []*pb.Expression) (*expr.Expr, error) {
	if len(conjuncts) == 0 {
		return nil, nil
	}
	e := conjuncts[0]
	if len(conjuncts) > 1 {
		all := &pb.Expression_ScalarFunction{FunctionReference: c.and, OutputType: plan.Type(types.Bool)}
		for _, conjunct := range conjuncts {
			all.Arguments = append(all.Arguments, &pb.FunctionArgument{ArgType: &pb.FunctionArgument_Value{Value: conjunct}})
		}
		e = &pb.Expression{RexType: &pb.Expression_ScalarFunction_{ScalarFunction: all}}
	}
	compiled, err := expr.Compile(e, c.joined, &c.exprs)
	if err == nil && compiled.Type().Kind != types.KindBool && compiled.Type().Kind != types.KindNull {
		err = plan.Malformed("the condition of a join has the type %s", compiled.Type())
	}
	return compiled, err
}
