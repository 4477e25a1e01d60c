package exec

import (
	"math"
	"slices"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/aggregate"
	"freshet/exec/op"
	"freshet/exec/window"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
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
		if spec.Calls[i], err = b.windowCall(names[i], call, spec.Order, input); err != nil {
			return relation{}, err
		}
	}
	if b.flow != nil {
		numbers := !slices.ContainsFunc(names, func(name string) bool { return name != "row_number" })
		return b.measured(b.flow.Window(input.Operator, spec, numbers), ""), nil
	}
	return b.measured(window.New(input.Operator, spec), "Window "+strings.Join(names, ", "), input), nil
}

var rankings = map[string]func() window.Call{
	"row_number": window.RowNumber, "rank": window.Rank, "dense_rank": window.DenseRank,
	"percent_rank": window.PercentRank, "cume_dist": window.CumeDist,
}

func (b *builder) windowCall(name string, call *windowCall, order []op.SortKey, input op.Operator) (window.Call, error) {
	parsed, err := plan.ParseWindowCall(call)
	if err != nil {
		return window.Call{}, err
	}
	args := parsed.Args
	if call.GetInvocation() == pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT {
		return window.Call{}, sqlerr.Unsupported("DISTINCT in a window function")
	}
	switch {
	case parsed.Filter != nil && !aggregate.Is(name):
		return window.Call{}, plan.Malformed("the window function %s has a filter", name)
	case rankings[name] != nil && len(args) == 0:
		return rankings[name](), nil
	case name == "ntile" && len(args) == 1:
		tiles, err := b.positive(args[0], "the argument of ntile")
		if tiles == nullCount {
			return window.Null(types.Int64), err
		}
		return window.Ntile(tiles), err
	case (name == "lag" || name == "lead") && len(args) >= 1 && len(args) <= 3:
		return b.shift(name, args, input)
	}
	frame, err := b.frame(parsed.Frame, order, input)
	switch {
	case err != nil:
		return window.Call{}, err
	case (name == "first_value" || name == "last_value") && len(args) == 1, name == "nth_value" && len(args) == 2:
		return b.frameValue(name, args, frame, input)
	case !aggregate.Is(name):
		return window.Call{}, sqlerr.Unsupported("the window function %s of %d arguments", name, len(args))
	}
	function, columns, err := resolveAggregate(name, args, input)
	if err == nil && frame.Moves() {
		err = function.CheckMovingFrames()
	}
	if err != nil {
		return window.Call{}, err
	}
	filter := window.NoFilter
	if parsed.Filter != nil {
		if filter, err = field(parsed.Filter, input); err == nil && input.Types()[filter] != types.Bool {
			err = plan.Malformed("the filter of %s is of type %s", name, input.Types()[filter])
		}
	}
	return window.Aggregate(function, columns, filter, frame), err
}

// nullCount stands for an argument that is NULL, and so makes the result NULL.
const nullCount = math.MinInt64

func (b *builder) positive(argument *pb.FunctionArgument, noun string) (int64, error) {
	n, err := b.integer(argument.GetValue(), noun, nullCount)
	if err == nil && n < 1 && n != nullCount {
		err = sqlerr.New(sqlerr.InvalidParameterValue, "%s must be greater than zero", noun)
	}
	return n, err
}

func (b *builder) shift(name string, args []*pb.FunctionArgument, input op.Operator) (window.Call, error) {
	column, err := field(args[0].GetValue(), input)
	if err != nil {
		return window.Call{}, err
	}
	t, rows, fallback, direction := input.Types()[column], int64(1), window.NoDefault, 1
	if name == "lag" {
		direction = -1
	}
	if len(args) > 2 {
		if fallback, err = field(args[2].GetValue(), input); err != nil {
			return window.Call{}, err
		}
		if input.Types()[fallback] != t {
			return window.Call{}, plan.Malformed("%s of %s has a default of type %s", name, t, input.Types()[fallback])
		}
	}
	if len(args) > 1 {
		if offsets, ok := countColumn(args[1], input); ok {
			return window.ShiftBy(column, t, direction, offsets, fallback), nil
		}
		if rows, err = b.integer(args[1].GetValue(), "the offset of "+name, nullCount); err != nil || rows == nullCount {
			return window.Null(t), err
		}
	}
	if direction < 0 {
		return window.Lag(column, t, rows, fallback), nil
	}
	return window.Lead(column, t, rows, fallback), nil
}

// countColumn returns the BIGINT column that an argument is, if it is one.
func countColumn(argument *pb.FunctionArgument, input op.Operator) (column int, ok bool) {
	column, err := field(argument.GetValue(), input)
	return column, err == nil && input.Types()[column] == types.Int64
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
		if positions, ok := countColumn(args[1], input); ok {
			return window.NthValueBy(column, t, positions, frame), nil
		}
		if n, err = b.positive(args[1], "the position of nth_value"); n == nullCount {
			return window.Null(t), err
		}
	}
	return window.NthValue(column, t, n, frame), err
}

func (b *builder) frame(f plan.Frame[pb.Expression], order []op.SortKey, input op.Operator) (window.Frame, error) {
	if f.HasDistance() && len(order) != 1 {
		return window.Frame{}, sqlerr.New(sqlerr.Windowing, "a RANGE frame with an offset needs exactly one ORDER BY key")
	}
	var offsets [2]int64
	var distances [2]*window.Distance
	for i, bound := range []plan.Bound[pb.Expression]{f.Start, f.End} {
		if bound.Offset == nil {
			offsets[i] = int64(bound.Side) * window.Unbounded
			continue
		}
		value, err := b.scalar(bound.Offset)
		switch {
		case err != nil:
		case value.IsNull(0):
			err = sqlerr.New(sqlerr.NullNotAllowed, "a frame's offset must not be NULL")
		case f.Unit == plan.UnitRange:
			distances[i], err = window.NewDistance(order[0], input.Types()[order[0].Column], value.Clone(), bound.Side, i == 1, b.env.Zone)
		case !value.Type.IsInteger():
			err = plan.Malformed("a %s frame has an offset of type %s", f.Unit, value.Type)
		case firstInteger(value) < 0:
			err = sqlerr.New(sqlerr.InvalidFrameOffset, "a frame's offset must not be negative")
		default:
			offsets[i] = int64(bound.Side) * firstInteger(value)
		}
		if err != nil {
			return window.Frame{}, err
		}
	}
	if f.Unit == plan.UnitRows {
		return window.Rows(offsets[0], offsets[1]).Excluding(f.Exclusion), nil
	}
	return window.Groups(offsets[0], offsets[1]).Range(distances[0], distances[1]).Excluding(f.Exclusion), nil
}
