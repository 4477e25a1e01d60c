package substrait

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/planner/logical"
	"freshet/proto/planpb"
)

// picked writes some columns of a node, in a given order.
func (w *Writer) picked(node logical.Node, columns []*logical.Column) *pb.Rel {
	return emitting(w.rel(node), columns, node.Columns())
}

func emitting(rel *pb.Rel, columns, all []*logical.Column) *pb.Rel {
	if slices.Equal(columns, all) {
		return rel
	}
	emit := &pb.RelCommon{EmitKind: &pb.RelCommon_Emit_{Emit: &pb.RelCommon_Emit{OutputMapping: positions[int32](columns, all)}}}
	if project := rel.GetProject(); project != nil && project.Common == nil {
		project.Common = emit
		return rel
	}
	return &pb.Rel{RelType: &pb.Rel_Project{Project: &pb.ProjectRel{Common: emit, Input: rel}}}
}

// part refers to one of the plan's parts, which are its relations in order.
func (w *Writer) part(part *logical.Plan) *pb.Rel {
	return &pb.Rel{RelType: &pb.Rel_Reference{Reference: &pb.ReferenceRel{SubtreeOrdinal: int32(slices.Index(w.parts, part))}}}
}

func (w *Writer) scalarSubquery(subquery *logical.Subquery) *pb.Expression {
	scalar := &pb.Expression_Subquery_Scalar_{Scalar: &pb.Expression_Subquery_Scalar{Input: w.part(subquery.Plan)}}
	return &pb.Expression{RexType: &pb.Expression_Subquery_{Subquery: &pb.Expression_Subquery{SubqueryType: scalar}}}
}

func (w *Writer) branches(union *logical.Union) []*pb.Rel {
	inputs := make([]*pb.Rel, len(union.Branches))
	for i, branch := range union.Branches {
		inputs[i] = w.picked(branch.Input, branch.Source)
	}
	return inputs
}

func (w *Writer) recursionID(recursion *logical.Recursion) uint32 {
	if !slices.Contains(w.recursions, recursion) {
		w.recursions = append(w.recursions, recursion)
	}
	return uint32(slices.Index(w.recursions, recursion))
}

func (w *Writer) recursion(node *logical.Recursion) *pb.ExtensionMultiRel {
	return &pb.ExtensionMultiRel{Inputs: w.branches(&node.Union), Detail: pack(&planpb.Recursion{Id: w.recursionID(node), Distinct: node.Distinct})}
}

func (w *Writer) expand(node *logical.Expand) *pb.ExtensionSingleRel {
	input, detail := node.Input.Columns(), &planpb.Expand{Ordinal: node.Ordinal != nil}
	for _, call := range node.Calls {
		detail.Calls = append(detail.Calls, &planpb.Expand_Call{Args: positions[uint32](call.Args, input)})
	}
	return &pb.ExtensionSingleRel{Input: w.rel(node.Input), Detail: pack(detail)}
}
