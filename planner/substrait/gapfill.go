package substrait

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/planner/logical"
	"freshet/proto/planpb"
)

func (w *Writer) gapFill(node *logical.GapFill) *pb.ExtensionMultiRel {
	input, settings := node.Left.Columns(), node.Right.Columns()
	place := func(column *logical.Column, among []*logical.Column) uint32 {
		return positions[uint32]([]*logical.Column{column}, among)[0]
	}
	detail := &planpb.GapFill{Bucket: place(node.Bucket, input), Keys: positions[uint32](node.Keys, input), Width: place(node.Width, settings)}
	if node.Zone != nil {
		detail.Zone = new(place(node.Zone, settings))
	}
	for _, limit := range node.Limits {
		detail.Limits = append(detail.Limits, &planpb.GapFill_Limit{Setting: place(limit.Value, settings), Upper: limit.Upper, Inclusive: limit.Inclusive})
	}
	for _, neighbor := range node.Neighbors {
		detail.Neighbors = append(detail.Neighbors, &planpb.GapFill_Neighbor{Column: place(neighbor.Of, input), Kind: neighbor.Kind})
	}
	return &pb.ExtensionMultiRel{Inputs: []*pb.Rel{w.rel(node.Left), w.rel(node.Right)}, Detail: pack(detail)}
}
