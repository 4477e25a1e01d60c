package substrait

import (
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"

	"freshet/planner/logical"
	"freshet/proto/planpb"
)

// extended writes a relation of our own over one input.
func (w *Writer) extended(input logical.Node, detail proto.Message) *pb.Rel {
	return &pb.Rel{RelType: &pb.Rel_ExtensionSingle{ExtensionSingle: &pb.ExtensionSingleRel{Input: w.rel(input), Detail: pack(detail)}}}
}

func (w *Writer) eventWindow(node *logical.EventWindow) *pb.Rel {
	if node.Windowing.Kind == planpb.Windowing_TUMBLE {
		return w.rel(node.Input)
	}
	detail := &planpb.EventWindow{Windowing: node.Windowing, Time: fieldOf(node.Time, node.Input), Pane: fieldOf(node.Pane, node.Input)}
	if node.Cutoff != nil {
		detail.Cutoff = new(fieldOf(node.Cutoff, node.Input))
	}
	return w.extended(node.Input, detail)
}

func (w *Writer) admission(node *logical.Admission) *pb.Rel {
	return w.extended(node.Input, &planpb.Admission{
		Windowing: node.Windowing, TableId: node.Table.Id, AllowanceMicros: node.Allowance.Microseconds(),
		Time: fieldOf(node.Time, node.Input), Seq: fieldOf(node.Seq, node.Input),
	})
}

func (w *Writer) gate(node *logical.Gate) *pb.Rel {
	micros := func(d *time.Duration) *int64 {
		if d == nil {
			return nil
		}
		return new(d.Microseconds())
	}
	detail := &planpb.Gate{
		Time: fieldOf(node.Time, node.Input), DelayMicros: node.Delay.Microseconds(), IdleMicros: micros(node.Idle), LatenessMicros: micros(node.Lateness),
	}
	for _, table := range node.Tables {
		detail.TableIds = append(detail.TableIds, table.Id)
	}
	return w.extended(node.Input, detail)
}
