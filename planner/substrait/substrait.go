// Package substrait writes logical plans as Substrait, the only form that the executor takes.
//
// Each relation's fields are its node's Columns, in order, so a column's position is found by
// looking it up there.
package substrait

import (
	"fmt"
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/plan"
	"freshet/planner/logical"
)

// version is that of the Substrait messages.
var version = &pb.Version{MinorNumber: 85, Producer: "freshet"}

// Writer writes the parts of one plan, and numbers the functions they call. The zero value is ready.
type Writer struct{ extensions plan.Extensions }

// Write returns a whole plan.
func Write(p *logical.Plan) *pb.Plan {
	var w Writer
	root := &pb.RelRoot{Input: w.rel(p.Root), Names: p.Names}
	if columns := p.Root.Columns(); !slices.Equal(columns, p.Output) {
		emit := &pb.RelCommon{EmitKind: &pb.RelCommon_Emit_{Emit: &pb.RelCommon_Emit{OutputMapping: positions[int32](p.Output, columns)}}}
		if project := root.Input.GetProject(); project != nil {
			project.Common = emit
		} else {
			root.Input = &pb.Rel{RelType: &pb.Rel_Project{Project: &pb.ProjectRel{Common: emit, Input: root.Input}}}
		}
	}
	out := &pb.Plan{Version: version, Relations: []*pb.PlanRel{{RelType: &pb.PlanRel_Root{Root: root}}}}
	w.extensions.Declare(out)
	return out
}

// Functions names the anchors that the writer has given out.
func (w *Writer) Functions() map[uint32]string {
	var declared pb.Plan
	w.extensions.Declare(&declared)
	return plan.FunctionNames(&declared)
}

// position also checks the plan: a rule that loses a column is caught here.
func position(column *logical.Column, input []*logical.Column) int {
	at := slices.Index(input, column)
	if at < 0 {
		panic(fmt.Sprintf("the plan uses the column %q where its input lacks it", column.Name))
	}
	return at
}

func positions[T int32 | uint32](columns, input []*logical.Column) []T {
	list := make([]T, len(columns))
	for i, column := range columns {
		list[i] = T(position(column, input))
	}
	return list
}
