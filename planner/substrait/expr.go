package substrait

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/plan"
	"freshet/planner/logical"
)

// Expr writes an expression over the columns of an input. It writes nil as nil.
func (w *Writer) Expr(e *logical.Expr, input []*logical.Column) *pb.Expression {
	if e == nil {
		return nil
	}
	out := new(pb.Expression)
	args := w.exprs(e.Args, input)
	switch e.Op {
	case logical.OpColumn:
		return field(e.Column, input)
	case logical.OpConstant:
		return plan.Literal(e.Value, 0)
	case logical.OpSubquery:
		return w.scalarSubquery(e.Subquery)
	case logical.OpParam:
		out.RexType = &pb.Expression_DynamicParameter{DynamicParameter: &pb.DynamicParameter{Type: plan.Type(e.Type), ParameterReference: uint32(e.Param)}}
	case logical.OpCall:
		out.RexType = &pb.Expression_ScalarFunction_{ScalarFunction: &pb.Expression_ScalarFunction{
			FunctionReference: w.extensions.Anchor(e.Function.URN, e.Function.Name), Arguments: arguments(args), OutputType: plan.Type(e.Type),
		}}
	case logical.OpCast:
		out.RexType = &pb.Expression_Cast_{Cast: &pb.Expression_Cast{
			Type: plan.Type(e.Type), Input: args[0], FailureBehavior: pb.Expression_Cast_FAILURE_BEHAVIOR_THROW_EXCEPTION,
		}}
	case logical.OpCase:
		choice := &pb.Expression_IfThen{Else: args[len(args)-1]}
		for i := 0; i+1 < len(args); i += 2 {
			choice.Ifs = append(choice.Ifs, &pb.Expression_IfThen_IfClause{If: args[i], Then: args[i+1]})
		}
		out.RexType = &pb.Expression_IfThen_{IfThen: choice}
	case logical.OpIn:
		out.RexType = &pb.Expression_SingularOrList_{SingularOrList: &pb.Expression_SingularOrList{Value: args[0], Options: args[1:]}}
	}
	return out
}

func (w *Writer) exprs(list []*logical.Expr, input []*logical.Column) []*pb.Expression {
	written := make([]*pb.Expression, len(list))
	for i, e := range list {
		written[i] = w.Expr(e, input)
	}
	return written
}

func field(column *logical.Column, input []*logical.Column) *pb.Expression {
	return plan.Field(position(column, input))
}

func fields(columns, input []*logical.Column) []*pb.Expression {
	written := make([]*pb.Expression, len(columns))
	for i, column := range columns {
		written[i] = field(column, input)
	}
	return written
}

func arguments(values []*pb.Expression) []*pb.FunctionArgument {
	written := make([]*pb.FunctionArgument, len(values))
	for i, value := range values {
		written[i] = &pb.FunctionArgument{ArgType: &pb.FunctionArgument_Value{Value: value}}
	}
	return written
}
