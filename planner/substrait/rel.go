package substrait

import (
	"fmt"
	"strconv"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"github.com/substrait-io/substrait-protobuf/go/substraitpb/extensions"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"freshet/internal/plan"
	"freshet/planner/logical"
	"freshet/proto/planpb"
)

func (w *Writer) rel(node logical.Node) *pb.Rel {
	out := new(pb.Rel)
	switch node := node.(type) {
	case *logical.Scan:
		out.RelType = &pb.Rel_Read{Read: w.scan(node)}
	case *logical.Values:
		out.RelType = &pb.Rel_Read{Read: w.values(node)}
	case *logical.Filter:
		out.RelType = &pb.Rel_Filter{Filter: &pb.FilterRel{Input: w.rel(node.Input), Condition: w.Expr(logical.And(node.Conditions...), node.Columns())}}
	case *logical.Compute:
		out.RelType = &pb.Rel_Project{Project: &pb.ProjectRel{Input: w.rel(node.Input), Expressions: w.exprs(node.Values, node.Input.Columns())}}
	case *logical.Aggregate:
		out.RelType = &pb.Rel_Aggregate{Aggregate: w.aggregate(node)}
	case *logical.GroupingSets:
		out.RelType = &pb.Rel_Aggregate{Aggregate: w.groupingSets(node)}
	case *logical.Sort:
		out.RelType = &pb.Rel_Sort{Sort: &pb.SortRel{Input: w.rel(node.Input), Sorts: sortFields(node.Keys, node.Columns())}}
	case *logical.Limit:
		out.RelType = &pb.Rel_Fetch{Fetch: w.fetch(node)}
	case *logical.GapFill:
		out.RelType = &pb.Rel_ExtensionMulti{ExtensionMulti: w.gapFill(node)}
	case *logical.Window:
		out.RelType = &pb.Rel_Window{Window: w.window(node)}
	case *logical.EventWindow:
		return w.eventWindow(node)
	case *logical.Admission:
		return w.admission(node)
	case *logical.Gate:
		return w.gate(node)
	case *logical.Clocked:
		return w.extended(node.Input, new(planpb.Clocked))
	case *logical.Join:
		return w.join(node)
	case *logical.AsofJoin:
		out.RelType = &pb.Rel_ExtensionMulti{ExtensionMulti: w.asofJoin(node)}
	case *logical.Reference:
		return emitting(w.part(node.Plan), node.Source, node.Plan.Output)
	case *logical.Union:
		out.RelType = &pb.Rel_Set{Set: &pb.SetRel{Inputs: w.branches(node), Op: pb.SetRel_SET_OP_UNION_ALL}}
	case *logical.Expand:
		out.RelType = &pb.Rel_ExtensionSingle{ExtensionSingle: w.expand(node)}
	case *logical.Recursion:
		out.RelType = &pb.Rel_ExtensionMulti{ExtensionMulti: w.recursion(node)}
	case *logical.Working:
		out.RelType = &pb.Rel_ExtensionLeaf{ExtensionLeaf: &pb.ExtensionLeafRel{Detail: pack(&planpb.Working{Recursion: w.recursionID(node.Of)})}}
	default:
		panic(fmt.Sprintf("%T has no Substrait form", node))
	}
	return out
}

func schema(columns []*logical.Column) *pb.NamedStruct {
	named := &pb.NamedStruct{
		Names:  make([]string, len(columns)),
		Struct: &pb.Type_Struct{Types: make([]*pb.Type, len(columns)), Nullability: pb.Type_NULLABILITY_REQUIRED},
	}
	for i, column := range columns {
		if named.Names[i], named.Struct.Types[i] = column.Name, plan.Type(column.Type); column.Name == "" {
			named.Names[i] = "column" + strconv.Itoa(i+1)
		}
	}
	return named
}

func (w *Writer) scan(scan *logical.Scan) *pb.ReadRel {
	mask := new(pb.Expression_MaskExpression_StructSelect)
	for _, at := range positions[int32](scan.Output, scan.All) {
		mask.StructItems = append(mask.StructItems, &pb.Expression_MaskExpression_StructItem{Field: at})
	}
	read := &pb.ReadRel{
		ReadType:   &pb.ReadRel_NamedTable_{NamedTable: &pb.ReadRel_NamedTable{Names: []string{scan.Table.Schema, scan.Table.Name}}},
		BaseSchema: schema(scan.All),
		Projection: &pb.Expression_MaskExpression{Select: mask, MaintainSingularStruct: true},
	}
	if len(scan.Conditions) > 0 {
		read.Filter = w.Expr(logical.And(scan.Conditions...), scan.All)
	}
	if scan.Index != nil {
		read.AdvancedExtension = &extensions.AdvancedExtension{Optimization: []*anypb.Any{pack(&planpb.IndexChoice{IndexId: scan.Index.Id})}}
	}
	return read
}

func (w *Writer) values(values *logical.Values) *pb.ReadRel {
	cells, width := w.exprs(values.Cells, nil), len(values.Output)
	rows := make([]*pb.Expression_Nested_Struct, values.Rows)
	for i := range rows {
		rows[i] = &pb.Expression_Nested_Struct{Fields: cells[i*width : (i+1)*width]}
	}
	return &pb.ReadRel{ReadType: &pb.ReadRel_VirtualTable_{VirtualTable: &pb.ReadRel_VirtualTable{Expressions: rows}}, BaseSchema: schema(values.Output)}
}

func sortFields(keys []logical.SortKey, input []*logical.Column) []*pb.SortField {
	written := make([]*pb.SortField, len(keys))
	for i, key := range keys {
		direction := pb.SortField_SORT_DIRECTION_ASC_NULLS_LAST
		switch {
		case key.Descending && key.NullsFirst:
			direction = pb.SortField_SORT_DIRECTION_DESC_NULLS_FIRST
		case key.Descending:
			direction = pb.SortField_SORT_DIRECTION_DESC_NULLS_LAST
		case key.NullsFirst:
			direction = pb.SortField_SORT_DIRECTION_ASC_NULLS_FIRST
		}
		written[i] = &pb.SortField{Expr: field(key.Column, input), SortKind: &pb.SortField_Direction{Direction: direction}}
	}
	return written
}

func (w *Writer) fetch(limit *logical.Limit) *pb.FetchRel {
	out := &pb.FetchRel{Input: w.rel(limit.Input)}
	if limit.Offset != nil {
		out.OffsetMode = &pb.FetchRel_OffsetExpr{OffsetExpr: w.Expr(limit.Offset, nil)}
	}
	if limit.Count != nil {
		out.CountMode = &pb.FetchRel_CountExpr{CountExpr: w.Expr(limit.Count, nil)}
	}
	return out
}

// pack takes messages of numbers alone, which always marshal.
func pack(message proto.Message) *anypb.Any {
	packed, err := anypb.New(message)
	if err != nil {
		panic(err)
	}
	return packed
}
