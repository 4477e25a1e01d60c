package substrait

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/plan"
	"freshet/planner/logical"
)

func (w *Writer) window(node *logical.Window) *pb.ConsistentPartitionWindowRel {
	input := node.Input.Columns()
	write := func(e *logical.Expr) *pb.Expression { return w.Expr(e, input) }
	out := &pb.ConsistentPartitionWindowRel{Input: w.rel(node.Input), PartitionExpressions: fields(node.Partition, input), Sorts: sortFields(node.Order, input)}
	for _, call := range node.Calls {
		written := &pb.ConsistentPartitionWindowRel_WindowRelFunction{
			FunctionReference: w.extensions.Anchor(call.URN, call.Name),
			OutputType:        plan.Type(call.Result.Type),
			Phase:             pb.AggregationPhase_AGGREGATION_PHASE_INITIAL_TO_RESULT,
			Invocation:        pb.AggregateFunction_AGGREGATION_INVOCATION_ALL,
		}
		applied := plan.WindowCall{Args: arguments(w.exprs(call.Args, input)), Frame: plan.MapFrame(call.Frame, write)}
		if call.Filter != nil {
			applied.Filter = write(call.Filter)
		}
		applied.WriteTo(written)
		out.WindowFunctions = append(out.WindowFunctions, written)
	}
	return out
}
