package substrait

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/plan"
	"freshet/planner/logical"
)

func (w *Writer) aggregate(node *logical.Aggregate) *pb.AggregateRel {
	input := node.Input.Columns()
	out := &pb.AggregateRel{Input: w.rel(node.Input), GroupingExpressions: fields(node.Keys, input)}
	out.Groupings = []*pb.AggregateRel_Grouping{{ExpressionReferences: positions[uint32](node.Keys, node.Keys)}}
	for _, measure := range node.Measures {
		written := &pb.AggregateRel_Measure{Measure: &pb.AggregateFunction{
			FunctionReference: w.extensions.Anchor(measure.Function.URN, measure.Function.Name),
			Arguments:         arguments(fields(measure.Args, input)),
			Sorts:             sortFields(measure.Order, input),
			OutputType:        plan.Type(measure.Result.Type),
			Phase:             pb.AggregationPhase_AGGREGATION_PHASE_INITIAL_TO_RESULT,
			Invocation:        pb.AggregateFunction_AGGREGATION_INVOCATION_ALL,
		}}
		if measure.Distinct {
			written.Measure.Invocation = pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT
		}
		if measure.Filter != nil {
			written.Filter = field(measure.Filter, input)
		}
		out.Measures = append(out.Measures, written)
	}
	return out
}

func (w *Writer) groupingSets(node *logical.GroupingSets) *pb.AggregateRel {
	out := w.aggregate(&logical.Aggregate{Unary: node.Unary, Keys: node.Keys, Measures: node.Measures})
	out.Groupings = nil
	for _, set := range node.Sets {
		grouping := new(pb.AggregateRel_Grouping)
		for _, key := range set {
			grouping.ExpressionReferences = append(grouping.ExpressionReferences, uint32(key))
		}
		out.Groupings = append(out.Groupings, grouping)
	}
	return out
}
