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
	"freshet/internal/vector"
)

func (b *builder) aggregate(rel *pb.AggregateRel, limit int64) (relation, error) {
	if isWindowed(rel) {
		return b.eventWindows(rel, nil)
	}
	input, err := b.rel(rel.GetInput(), allRows)
	if err != nil {
		return relation{}, err
	}
	keys, sets, err := groupingKeys(rel, input)
	if err != nil {
		return relation{}, err
	}
	measures := make([]group.Measure, len(rel.GetMeasures()))
	for i, measure := range rel.GetMeasures() {
		if measures[i], err = b.measure(measure, input); err != nil {
			return relation{}, err
		}
	}
	switch {
	case len(sets) > 1 && b.flow != nil:
		return b.incrementalSets(input, keys, sets, measures)
	case len(sets) > 1:
		return b.measured(group.NewSets(input.Operator, keys, sets, measures), "Aggregate", input), nil
	case b.flow != nil:
		return b.measured(b.flow.Group(input.Operator, keys, measures), "Aggregate", input), nil
	case len(measures) == 0 && limit < allRows:
		return b.measured(group.NewDistinct(input.Operator, keys, int(limit)), "Aggregate", input), nil
	}
	return b.measured(newBucketedGroups(input.Operator, keys, measures), "Aggregate", input), nil
}

// groupingKeys returns input columns, and for each grouping some places among them.
func groupingKeys(rel *pb.AggregateRel, input op.Operator) (keys []int, sets [][]int, err error) {
	used := make([]bool, len(rel.GetGroupingExpressions()))
	for _, grouping := range rel.GetGroupings() {
		if len(grouping.GetGroupingExpressions()) > 0 { //nolint:staticcheck // Read only to refuse it.
			return nil, nil, sqlerr.Unsupported("a Substrait grouping that lists expressions in place of references")
		}
		var set []int
		for _, reference := range grouping.GetExpressionReferences() {
			if err := checkColumn(int(reference), len(used)); err != nil {
				return nil, nil, err
			}
			used[reference], set = true, append(set, int(reference))
		}
		sets = append(sets, set)
	}
	if slices.Contains(used, false) {
		return nil, nil, plan.Malformed("a grouping expression is in no grouping")
	}
	keys, err = fields(rel.GetGroupingExpressions(), input)
	return keys, sets, err
}

func (b *builder) measure(measure *pb.AggregateRel_Measure, input op.Operator) (out group.Measure, err error) {
	call := measure.GetMeasure()
	name, err := b.functionName(call.GetFunctionReference())
	if err != nil {
		return out, err
	}
	if out.Function, out.Args, err = resolveAggregate(name, call.GetArguments(), input); err != nil {
		return out, err
	}
	if err := orderMeasure(&out, call.GetSorts(), input); err != nil {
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

// orderMeasure makes arguments of those sort keys that are not among a measure's.
func orderMeasure(m *group.Measure, sorts []*pb.SortField, input op.Operator) error {
	keys, err := sortKeys(sorts, input)
	if err != nil || len(keys) == 0 || m.Function.Ordering == aggregate.Unordered {
		return err
	}
	own, order := len(m.Args), make([]aggregate.SortKey, len(keys))
	for i, key := range keys {
		if !slices.Contains(m.Args, key.Column) {
			m.Args = append(m.Args, key.Column)
		}
		order[i].Arg, order[i].Descending, order[i].NullsFirst = slices.Index(m.Args, key.Column), key.Descending, key.NullsFirst
	}
	m.Function, err = m.Function.OrderedBy(order, vector.Pick(nil, input.Types(), m.Args[own:]))
	return err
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
	argTypes := vector.Pick(nil, input.Types(), columns)
	function, err := aggregate.Resolve(name, argTypes)
	if err == nil && !slices.Equal(function.Args, argTypes) {
		err = plan.Malformed("the arguments of %s have the types %s in place of %s", name, argTypes, function.Args)
	}
	return function, columns, err
}
