package exec

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/gapfill"
	"freshet/internal/plan"
	"freshet/proto/planpb"
)

func (b *builder) gapFill(inputs []*pb.Rel, spec *planpb.GapFill) (relation, error) {
	if len(inputs) != 2 {
		return relation{}, plan.Malformed("a gap fill has %d inputs", len(inputs))
	}
	input, err := b.rel(inputs[0], allRows)
	if err != nil {
		return relation{}, err
	}
	settings, err := b.rel(inputs[1], allRows)
	if err != nil {
		return relation{}, err
	}
	filled, err := gapfill.New(input.Operator, settings.Operator, spec)
	if err != nil {
		return relation{}, err
	}
	if b.flow != nil {
		filled = b.incrementalGapFill(input, settings, spec)
	}
	return b.measured(filled, "Gap fill", input), nil
}
