package exec

import (
	"errors"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/exec/expand"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/proto/planpb"
)

// extension builds one of the relations that Freshet adds to Substrait.
func (b *builder) extension(packed *anypb.Any, inputs ...*pb.Rel) (relation, error) {
	detail, err := packed.UnmarshalNew()
	if err != nil && !errors.Is(err, protoregistry.NotFound) {
		return relation{}, plan.Malformed("unreadable extension relation: %v", err)
	}
	switch spec := detail.(type) {
	case *planpb.Expand:
		return b.expand(inputs, spec)
	case *planpb.Recursion:
		return b.recursion(inputs, spec)
	case *planpb.GapFill:
		return b.gapFill(inputs, spec)
	case *planpb.Working:
		return b.working(spec)
	case *planpb.EventWindow:
		return relation{}, errLooseWindow
	case *planpb.Gate:
		return b.gate(only(inputs), spec)
	case *planpb.Admission:
		return b.admission(only(inputs), spec)
	case *planpb.Clocked:
		return b.clocked(only(inputs))
	}
	return relation{}, sqlerr.Unsupported("the Substrait extension relation %q", packed.GetTypeUrl())
}

// only returns nil, which no builder takes, unless there is just one input.
func only(inputs []*pb.Rel) *pb.Rel {
	if len(inputs) != 1 {
		return nil
	}
	return inputs[0]
}

func (b *builder) expand(inputs []*pb.Rel, spec *planpb.Expand) (relation, error) {
	if len(inputs) != 1 {
		return relation{}, plan.Malformed("a table function has %d inputs", len(inputs))
	}
	input, err := b.rel(inputs[0], allRows)
	if err != nil {
		return relation{}, err
	}
	expanded, err := expand.New(input.Operator, spec, b.env.Zone)
	if err != nil {
		return relation{}, err
	}
	return b.measured(expanded, "Expand", input), nil
}
