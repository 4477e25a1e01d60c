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
type Writer struct {
	extensions plan.Extensions
	parts      []*logical.Plan
	recursions []*logical.Recursion
}

// Write returns a whole plan. Its root is its last relation, after those that are evaluated once.
func Write(p *logical.Plan) *pb.Plan {
	w := Writer{parts: p.Parts()}
	out := &pb.Plan{Version: version}
	for _, part := range w.parts[:len(w.parts)-1] {
		out.Relations = append(out.Relations, &pb.PlanRel{RelType: &pb.PlanRel_Rel{Rel: w.picked(part.Root, part.Output)}})
	}
	root := &pb.RelRoot{Input: w.picked(p.Root, p.Output), Names: p.Names}
	out.Relations = append(out.Relations, &pb.PlanRel{RelType: &pb.PlanRel_Root{Root: root}})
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

func fieldOf(column *logical.Column, input logical.Node) uint32 {
	return uint32(position(column, input.Columns()))
}
