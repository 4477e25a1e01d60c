package exec

import (
	"math"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
)

type windowCall = pb.ConsistentPartitionWindowRel_WindowRelFunction

func (b *builder) window(rel *pb.ConsistentPartitionWindowRel) (relation, error) {
	input, err := b.rel(rel.GetInput(), allRows)
	if err != nil {
		return relation{}, err
	}
	var spec window.Spec
	if spec.Partition, err = fields(rel.GetPartitionExpressions(), input); err != nil {
		return relation{}, err
	}
	if spec.Order, err = sortKeys(rel.GetSorts(), input); err != nil {
		return relation{}, err
	}
	names := make([]string, len(rel.GetWindowFunctions()))
	spec.Calls = make([]window.Call, len(names))
	for i, call := range rel.GetWindowFunctions() {
		if names[i], err = b.functionName(call.GetFunctionReference()); err != nil {
			return relation{}, err
		}
		if spec.Calls[i], err = b.windowCall(names[i], call, len(spec.Order) > 0, input); err != nil {
			return relation{}, err
		}
	}
	return b.measured(window.New(input.Operator, spec), "Window "+strings.Join(names, ", "), input), nil
}

var rankings = map[string]func() window.Call{
	"row_number": window.RowNumber, "rank": window.Rank, "dense_rank": window.DenseRank,
	"percent_rank": window.PercentRank, "cume_dist": window.CumeDist,
}

func (b *builder) windowCall(name string, call *windowCall, ordered bool, input op.Operator) (window.Call, error) {
	args := call.GetArguments()
	if call.GetInvocation() == pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT {
		return window.Call{}, sqlerr.Unsupported("DISTINCT in a window function")
	}
	switch {
	case rankings[name] != nil && len(args) == 0:
		return rankings[name](), nil
	case name == "ntile" && len(args) == 1:
		tiles, err := b.positive(args[0], "the argument of ntile")
		return window.Ntile(tiles), err
	case (name == "lag" || name == "lead") && len(args) >= 1 && len(args) <= 3:
		return b.shift(name, args, input)
	}
	frame, err := frameOf(call, ordered)
	switch {
	case err != nil:
		return window.Call{}, err
	case (name == "first_value" || name == "last_value") && len(args) == 1, name == "nth_value" && len(args) == 2:
		return b.frameValue(name, args, frame, input)
	case !aggregate.Is(name):
		return window.Call{}, sqlerr.Unsupported("the window function %s of %d arguments", name, len(args))
	}
	function, columns, err := resolveAggregate(name, args, input)
	if err != nil {
		return window.Call{}, err
	}
	return window.Aggregate(function, columns, frame), nil
}

func (b *builder) positive(argument *pb.FunctionArgument, noun string) (int64, error) {
	n, err := b.integer(argument.GetValue(), noun, 0)
	if err == nil && n < 1 {
		err = sqlerr.New(sqlerr.InvalidParameterValue, "%s must be greater than zero", noun)
	}
	return n, err
}

func (b *builder) shift(name string, args []*pb.FunctionArgument, input op.Operator) (window.Call, error) {
	column, err := field(args[0].GetValue(), input)
	if err != nil {
		return window.Call{}, err
	}
	t, rows, fallback := input.Types()[column], int64(1), window.NoDefault
	// A NULL offset gives NULL whatever the default, as an offset past every row does with none.
	const nullOffset = math.MinInt64
	if len(args) > 1 {
		if rows, err = b.integer(args[1].GetValue(), "the offset of "+name, nullOffset); err != nil {
			return window.Call{}, err
		}
	}
	if len(args) > 2 && rows != nullOffset {
		if fallback, err = field(args[2].GetValue(), input); err != nil {
			return window.Call{}, err
		}
		if input.Types()[fallback] != t {
			return window.Call{}, plan.Malformed("%s of %s has a default of type %s", name, t, input.Types()[fallback])
		}
	}
	if name == "lag" {
		return window.Lag(column, t, rows, fallback), nil
	}
	return window.Lead(column, t, rows, fallback), nil
}

func (b *builder) frameValue(name string, args []*pb.FunctionArgument, frame window.Frame, input op.Operator) (window.Call, error) {
	column, err := field(args[0].GetValue(), input)
	if err != nil {
		return window.Call{}, err
	}
	t, n := input.Types()[column], int64(1)
	switch name {
	case "last_value":
		return window.LastValue(column, t, frame), nil
	case "nth_value":
		n, err = b.positive(args[1], "the position of nth_value")
	}
	return window.NthValue(column, t, n, frame), err
}

func frameOf(call *windowCall, ordered bool) (window.Frame, error) {
	start, end := offsetOf(call.GetLowerBound(), -window.Unbounded), offsetOf(call.GetUpperBound(), window.Unbounded)
	preceding, following := start == -window.Unbounded, end == window.Unbounded
	switch {
	case call.GetBoundsType() == pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS:
		return window.Rows(start, end), nil
	case start != 0 && !preceding, end != 0 && !following:
		return window.Frame{}, sqlerr.Unsupported("a RANGE frame with an offset")
	}
	// With no order, a whole partition is one group of peers.
	return window.Range(preceding || !ordered, following || !ordered), nil
}

// offsetOf takes a missing bound as unbounded, as Substrait does.
func offsetOf(bound *pb.Expression_WindowFunction_Bound, unbounded int64) int64 {
	switch {
	case bound.GetPreceding() != nil:
		return -bound.GetPreceding().GetOffset()
	case bound.GetFollowing() != nil:
		return bound.GetFollowing().GetOffset()
	case bound.GetCurrentRow() != nil:
		return 0
	}
	return unbounded
}
