package exec

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/aggregate"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

func (b *builder) aggregate(rel *pb.AggregateRel) (relation, error) {
	input, err := b.rel(rel.GetInput(), allRows)
	if err != nil {
		return relation{}, err
	}
	keys, err := groupingKeys(rel, input)
	if err != nil {
		return relation{}, err
	}
	measures := make([]group.Measure, len(rel.GetMeasures()))
	for i, measure := range rel.GetMeasures() {
		if measures[i], err = b.measure(measure, input); err != nil {
			return relation{}, err
		}
	}
	if b.flow != nil {
		return b.measured(b.flow.Group(input.Operator, keys, measures), "Aggregate", input), nil
	}
	return b.measured(newBucketedGroups(input.Operator, keys, measures), "Aggregate", input), nil
}

func groupingKeys(rel *pb.AggregateRel, input op.Operator) ([]int, error) {
	var references []uint32
	switch groupings := rel.GetGroupings(); len(groupings) {
	case 0:
	case 1:
		if len(groupings[0].GetGroupingExpressions()) > 0 { //nolint:staticcheck // Read only to refuse it.
			return nil, sqlerr.Unsupported("a Substrait grouping that lists expressions in place of references")
		}
		references = groupings[0].GetExpressionReferences()
	default:
		return nil, sqlerr.Unsupported("GROUPING SETS")
	}
	keys := rel.GetGroupingExpressions()
	used := make([]bool, len(keys))
	for _, reference := range references {
		if err := checkColumn(int(reference), len(keys)); err != nil {
			return nil, err
		}
		used[reference] = true
	}
	if slices.Contains(used, false) {
		return nil, plan.Malformed("a grouping expression is in no grouping")
	}
	return fields(keys, input)
}

func (b *builder) measure(measure *pb.AggregateRel_Measure, input op.Operator) (out group.Measure, err error) {
	call := measure.GetMeasure()
	if len(call.GetSorts()) > 0 {
		return out, sqlerr.Unsupported("ORDER BY within an aggregate")
	}
	name, err := b.functionName(call.GetFunctionReference())
	if err != nil {
		return out, err
	}
	if out.Function, out.Args, err = resolveAggregate(name, call.GetArguments(), input); err != nil {
		return out, err
	}
	out.Distinct, out.Filter = call.GetInvocation() == pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT, -1
	if measure.GetFilter() == nil {
		return out, nil
	}
	if out.Filter, err = field(measure.GetFilter(), input); err == nil && input.Types()[out.Filter] != types.Bool {
		err = plan.Malformed("the filter of %s has the type %s", name, input.Types()[out.Filter])
	}
	return out, err
}

// resolveAggregate returns the function that a call means, and the columns that it takes.
func resolveAggregate(name string, args []*pb.FunctionArgument, input op.Operator) (*aggregate.Function, []int, error) {
	columns := make([]int, len(args))
	for i, argument := range args {
		var err error
		if columns[i], err = field(argument.GetValue(), input); err != nil {
			return nil, nil, err
		}
	}
	argTypes := op.Pick(nil, input.Types(), columns)
	function, err := aggregate.Resolve(name, argTypes)
	if err == nil && !slices.Equal(function.Args, argTypes) {
		err = plan.Malformed("the arguments of %s have the types %s in place of %s", name, argTypes, function.Args)
	}
	return function, columns, err
}
