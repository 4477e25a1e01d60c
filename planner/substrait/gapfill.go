package substrait

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/planner/logical"
	"freshet/proto/planpb"
)

func (w *Writer) gapFill(node *logical.GapFill) *pb.ExtensionMultiRel {
	detail := &planpb.GapFill{Bucket: fieldOf(node.Bucket, node.Left), Keys: positions[uint32](node.Keys, node.Left.Columns()), Width: fieldOf(node.Width, node.Right)}
	if node.Zone != nil {
		detail.Zone = new(fieldOf(node.Zone, node.Right))
	}
	for _, limit := range node.Limits {
		detail.Limits = append(detail.Limits, &planpb.GapFill_Limit{Setting: fieldOf(limit.Value, node.Right), Upper: limit.Upper, Inclusive: limit.Inclusive})
	}
	for _, neighbor := range node.Neighbors {
		detail.Neighbors = append(detail.Neighbors, &planpb.GapFill_Neighbor{Column: fieldOf(neighbor.Of, node.Left), Kind: neighbor.Kind})
	}
	return &pb.ExtensionMultiRel{Inputs: []*pb.Rel{w.rel(node.Left), w.rel(node.Right)}, Detail: pack(detail)}
}
