package consume

import (
	"slices"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/aggregate"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/bind"
	"freshet/planner/logical"
)

// windowMessage is either form of a window call: in a relation, or as an expression.
type windowMessage interface {
	message
	plan.WindowFunction
	GetPhase() pb.AggregationPhase
	GetInvocation() pb.AggregateFunction_AggregationInvocation
}

func (r *reader) window(rel *pb.ConsistentPartitionWindowRel) relation {
	in := r.rel(rel.Input)
	if r.fits(len(rel.WindowFunctions), "window functions") {
		results := windowed(r, &in, rel.PartitionExpressions, rel.Sorts, rel.WindowFunctions...)
		added := r.columnsFor(&in, results)
		in.fields = slices.Concat(in.fields, added)
	}
	return in
}

func (r *reader) windowExpr(m *pb.Expression_WindowFunction, in scope) *logical.Expr {
	if in.windowed == nil {
		return r.malformed("a window function is outside a projection, or inside another")
	}
	return windowed(r, in.windowed, m.Partitions, m.Sorts, m)[0]
}

// windowed adds to a relation some calls that share a partitioning and an order, and returns their results.
func windowed[M windowMessage](r *reader, in *relation, partition []*pb.Expression, sorts []*pb.SortField, messages ...M) []*logical.Expr {
	inside := scope{fields: in.fields}
	r.fits(len(partition), "partition keys")
	var compute logical.Compute
	order, keys := r.sortFields(sorts, inside)
	node := &logical.Window{Order: sortedBy(order, r.computed(&compute, keys)), Partition: logical.Unique(r.computed(&compute, r.exprs(partition, inside)))}
	results := make([]*logical.Expr, len(messages))
	for i, m := range messages {
		call, function := r.windowCall(m, &compute, inside)
		node.Calls, results[i] = append(node.Calls, call), r.aggregateOutput(function, call.Result, m.GetOutputType())
	}
	// A projection states the window of each call anew, so those that share one meet here.
	below, ok := in.node.(*logical.Window)
	if ok && len(compute.Added) == 0 && slices.Equal(below.Partition, node.Partition) && slices.Equal(below.Order, node.Order) &&
		!slices.ContainsFunc(below.Calls, func(call logical.WindowCall) bool { return slices.Contains(in.fields, call.Result) }) {
		below.Calls = append(below.Calls, node.Calls...)
	} else if len(messages) > 0 && r.countRelation() {
		node.Input, in.node = compute.Over(in.node), node
	}
	return results
}

// windowCall also returns the function, if that is an aggregate.
func (r *reader) windowCall(m windowMessage, compute *logical.Compute, in scope) (logical.WindowCall, *aggregate.Function) {
	framing := &pb.ConsistentPartitionWindowRel_WindowRelFunction{
		Arguments: m.GetArguments(), LowerBound: m.GetLowerBound(), UpperBound: m.GetUpperBound(), BoundsType: m.GetBoundsType(),
	}
	if framing.BoundsType == pb.Expression_WindowFunction_BOUNDS_TYPE_UNSPECIFIED {
		// Offsets counted rows before Substrait had this field.
		framing.BoundsType = pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS
	}
	bare := &pb.AggregateFunction{FunctionReference: m.GetFunctionReference()}
	for _, option := range m.GetOptions() {
		if options[strings.ToLower(option.Name)] != nil {
			bare.Options = append(bare.Options, option)
		} else {
			framing.Options = append(framing.Options, option)
		}
	}
	applied, err := plan.ParseWindowCall(framing)
	if r.ok(err) && r.isDistinct(m.GetInvocation(), m.GetPhase()) {
		r.refuse("DISTINCT in a window function")
	}
	bare.Arguments = applied.Args
	c := r.call(bare, in)
	out := logical.WindowCall{Name: c.name, Result: new(logical.Column), Frame: plan.MapFrame(applied.Frame, func(offset *pb.Expression) *logical.Expr {
		return r.frameOffset(offset, applied.Frame.Unit)
	})}
	column := func(value *logical.Expr) *logical.Expr { return logical.Ref(compute.Column(value)) }
	if applied.Filter != nil {
		out.Filter = column(r.condition(applied.Filter, in))
	}
	if signature, ok := bind.FindWindowFunction(c.name, len(c.args)); ok {
		r.builtinWindowCall(&out, signature, c.args, column)
		return out, nil
	}
	function, args := r.resolveAggregate(c)
	if function != nil {
		out.Name, out.URN, out.Result.Type = function.Name, function.URN, function.Result
	} else if !aggregate.Is(c.name) && sqlerr.CodeOf(r.err) == sqlerr.UndefinedFunction {
		r.err = sqlerr.New(sqlerr.UndefinedFunction, "no window function %s takes %d arguments", c.name, len(c.args))
	}
	for _, arg := range args {
		out.Args = append(out.Args, column(arg))
	}
	return out, function
}

func (r *reader) builtinWindowCall(out *logical.WindowCall, signature bind.WindowSignature, args []*logical.Expr, column func(*logical.Expr) *logical.Expr) {
	var values []*logical.Expr
	for i, arg := range args {
		if !signature.IsCount[i] {
			values = append(values, arg)
		}
	}
	if out.URN, out.Result.Type = signature.URN, signature.Result; len(values) > 0 {
		out.Result.Type = r.unify(values)[0].Type
	}
	for i, arg := range args {
		switch {
		case !signature.IsCount[i]:
			out.Args = append(out.Args, column(r.cast(arg, out.Result.Type)))
		case i > 0 && !arg.IsFixed() && arg.Type.IsInteger():
			out.Args = append(out.Args, column(r.cast(arg, types.Int64)))
		default:
			out.Args = append(out.Args, r.rowCount(arg))
		}
	}
	if !signature.Framed {
		out.Frame = logical.WholePartition
	}
}

// frameOffset leaves it to the executor to see that a distance fits its key.
func (r *reader) frameOffset(offset *pb.Expression, unit plan.FrameUnit) *logical.Expr {
	e := r.expr(offset, scope{})
	if unit != plan.UnitRange || e.Type == types.Null || !e.IsFixed() {
		return r.rowCount(e)
	}
	return e
}
