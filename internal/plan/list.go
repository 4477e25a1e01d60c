package plan

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/array"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var errNestedList = sqlerr.Unsupported("a Substrait list of lists")

func parseListType(list *pb.Type_List) (types.Type, error) {
	if list.GetType().GetList() != nil {
		return types.Null, errNestedList
	}
	element, err := ParseType(list.GetType())
	return types.ArrayOf(element), err
}

func setList(out *pb.Expression_Literal, t types.Type, packed []byte) {
	elements := vector.New(t.Element())
	if array.Unpack(elements, packed); elements.Len == 0 {
		out.LiteralType = &pb.Expression_Literal_EmptyList{EmptyList: Type(t).GetList()}
		return
	}
	values := make([]*pb.Expression_Literal, elements.Len)
	for i := range values {
		values[i] = Literal(elements, i).GetLiteral()
	}
	out.LiteralType = &pb.Expression_Literal_List_{List: &pb.Expression_Literal_List{Values: values}}
}

func parseList(list *pb.Expression_Literal_List) (*vector.Vector, error) {
	if len(list.GetValues()) == 0 {
		return nil, Malformed("a list literal has no values")
	}
	var t types.Type
	var packed []byte
	for i, value := range list.GetValues() {
		element, err := ParseLiteral(value)
		switch {
		case err != nil:
			return nil, err
		case element.Type.IsArray():
			return nil, errNestedList
		case i > 0 && element.Type != t:
			return nil, Malformed("a list literal mixes the types %s and %s", t, element.Type)
		}
		t, packed = element.Type, array.Append(packed, element, 0)
	}
	return vector.OfStrings(types.ArrayOf(t), string(packed)), nil
}
