package plan

import pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

// Field refers to column i of a relation's input.
func Field(i int) *pb.Expression {
	column := &pb.Expression_ReferenceSegment{ReferenceType: &pb.Expression_ReferenceSegment_StructField_{
		StructField: &pb.Expression_ReferenceSegment_StructField{Field: int32(i)},
	}}
	return &pb.Expression{RexType: &pb.Expression_Selection{Selection: &pb.Expression_FieldReference{
		ReferenceType: &pb.Expression_FieldReference_DirectReference{DirectReference: column},
		RootType:      &pb.Expression_FieldReference_RootReference_{RootReference: &pb.Expression_FieldReference_RootReference{}},
	}}}
}

// ParseField returns the column that e refers to, if e is no more than that. The caller checks
// that its input is wide enough.
func ParseField(e *pb.Expression) (int, bool) {
	reference := e.GetSelection()
	column := reference.GetDirectReference().GetStructField()
	if column == nil || column.GetChild() != nil || column.GetField() < 0 || reference.GetRootReference() == nil {
		return 0, false
	}
	return int(column.GetField()), true
}
