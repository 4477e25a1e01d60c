package expr_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/stretchr/testify/require"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/expr"
	"freshet/exec/function"
	"freshet/internal/convert"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// binder spells SQL expressions in Substrait, so that tests can be written as SQL without the
// planner. Columns are named a, b, c and so on.
type binder struct {
	t     testing.TB
	input []types.Type
	env   expr.Env
}

func newBinder(t testing.TB, zone *time.Location, input ...types.Type) *binder {
	now := time.Date(2024, 3, 1, 2, 0, 0, 0, time.UTC)
	return &binder{t, input, expr.Env{Functions: map[uint32]string{}, Now: now, Zone: zone}}
}

func (b *binder) compile(sql string) (compiled *expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	tree, err := pg.Parse("SELECT " + sql)
	require.NoError(b.t, err, sql)
	return expr.Compile(b.bind(tree.Stmts[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Val), b.input, &b.env)
}

func (b *binder) mustCompile(sql string) *expr.Expr {
	compiled, err := b.compile(sql)
	require.NoError(b.t, err, sql)
	return compiled
}

// answer is the text of a constant expression's value, "NULL", or "error" and the SQLSTATE.
func answer(t testing.TB, sql string, zone *time.Location) string {
	var value *vector.Vector
	compiled, err := newBinder(t, zone).compile(sql)
	if err == nil {
		value, err = compiled.NewEvaluator().Eval(&vector.Batch{Len: 1}, nil)
	}
	if err != nil {
		return "error " + string(sqlerr.CodeOf(err))
	}
	require.Equal(t, compiled.Type(), value.Type, sql)
	return spell(value, 0, zone)
}

func spell(v *vector.Vector, row int, zone *time.Location) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return string(convert.AppendText(nil, v, row, zone))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func castTo(e *pb.Expression, t types.Type) *pb.Expression {
	return &pb.Expression{RexType: &pb.Expression_Cast_{Cast: &pb.Expression_Cast{Input: e, Type: plan.Type(t)}}}
}

func lastName(names []*pg.Node) string { return names[len(names)-1].GetString_().Sval }

func (b *binder) bindAll(nodes []*pg.Node) (bound []*pb.Expression) {
	for _, n := range nodes {
		bound = append(bound, b.bind(n))
	}
	return bound
}

func (b *binder) bind(n *pg.Node) *pb.Expression {
	switch node := n.Node.(type) {
	case *pg.Node_AConst:
		return plan.Literal(literal(node.AConst), 0)
	case *pg.Node_ColumnRef:
		return plan.Field(int(lastName(node.ColumnRef.Fields)[0] - 'a'))
	case *pg.Node_TypeCast:
		return castTo(b.bind(node.TypeCast.Arg), typeNamed(node.TypeCast.TypeName))
	case *pg.Node_FuncCall:
		return b.call(lastName(node.FuncCall.Funcname), node.FuncCall.Args...)
	case *pg.Node_AExpr:
		return b.operator(node.AExpr)
	case *pg.Node_BoolExpr:
		return b.call(strings.ToLower(strings.TrimSuffix(node.BoolExpr.Boolop.String(), "_EXPR")), node.BoolExpr.Args...)
	case *pg.Node_NullTest:
		return b.call(strings.ToLower(node.NullTest.Nulltesttype.String()), node.NullTest.Arg)
	case *pg.Node_BooleanTest:
		return b.call(strings.ToLower(node.BooleanTest.Booltesttype.String()), node.BooleanTest.Arg)
	case *pg.Node_CoalesceExpr:
		return b.call("coalesce", node.CoalesceExpr.Args...)
	case *pg.Node_MinMaxExpr:
		return b.call(strings.ToLower(strings.TrimPrefix(node.MinMaxExpr.Op.String(), "IS_")), node.MinMaxExpr.Args...)
	case *pg.Node_SqlvalueFunction:
		return b.call(strings.ToLower(strings.TrimPrefix(node.SqlvalueFunction.Op.String(), "SVFOP_")))
	case *pg.Node_CaseExpr:
		ifThen := new(pb.Expression_IfThen)
		for _, clause := range node.CaseExpr.Args {
			when := clause.GetCaseWhen()
			ifThen.Ifs = append(ifThen.Ifs, &pb.Expression_IfThen_IfClause{If: b.bind(when.Expr), Then: b.bind(when.Result)})
		}
		if node.CaseExpr.Defresult != nil {
			ifThen.Else = b.bind(node.CaseExpr.Defresult)
		}
		return &pb.Expression{RexType: &pb.Expression_IfThen_{IfThen: ifThen}}
	}
	panic(sqlerr.Unsupported("%T in a test", n.Node))
}

func (b *binder) operator(e *pg.A_Expr) *pb.Expression {
	name := lastName(e.Name)
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		name = "is_distinct_from"
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		name = "is_not_distinct_from"
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		name = "nullif"
	case pg.A_Expr_Kind_AEXPR_IN:
		list := &pb.Expression_SingularOrList{Value: b.bind(e.Lexpr), Options: b.bindAll(e.Rexpr.GetList().Items)}
		in := &pb.Expression{RexType: &pb.Expression_SingularOrList_{SingularOrList: list}}
		if name == "<>" {
			return b.apply("not", in)
		}
		return in
	}
	if e.Lexpr == nil {
		return b.call(name, e.Rexpr)
	}
	return b.call(name, e.Lexpr, e.Rexpr)
}

func (b *binder) call(name string, nodes ...*pg.Node) *pb.Expression {
	args, argTypes := b.bindAll(nodes), make([]types.Type, len(nodes))
	constants := make([]*vector.Vector, len(nodes))
	for i, arg := range args {
		if nodes[i].GetAConst().GetSval() == nil {
			argTypes[i] = must(expr.Compile(arg, b.input, &b.env)).Type()
		}
	}
	resolved := must(function.Resolve(name, argTypes))
	for i := range args {
		args[i] = castTo(args[i], resolved.Args[i])
		constants[i], _ = must(expr.Compile(args[i], b.input, &b.env)).Constant()
	}
	return castTo(b.apply(resolved.Name, args...), resolved.TightResult(constants))
}

func (b *binder) apply(name string, args ...*pb.Expression) *pb.Expression {
	call := &pb.Expression_ScalarFunction{FunctionReference: uint32(len(b.env.Functions))}
	b.env.Functions[call.FunctionReference] = name
	for _, arg := range args {
		call.Arguments = append(call.Arguments, &pb.FunctionArgument{ArgType: &pb.FunctionArgument_Value{Value: arg}})
	}
	return &pb.Expression{RexType: &pb.Expression_ScalarFunction_{ScalarFunction: call}}
}

func literal(c *pg.A_Const) *vector.Vector {
	switch value := c.Val.(type) {
	case *pg.A_Const_Ival:
		return vector.Of(types.Int32, value.Ival.Ival)
	case *pg.A_Const_Boolval:
		return vector.Of(types.Bool, value.Boolval.Boolval)
	case *pg.A_Const_Sval:
		return vector.OfStrings(types.Text, value.Sval.Sval)
	case *pg.A_Const_Fval:
		text := value.Fval.Fval
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
		t := types.Decimal(len(whole)+len(fraction), len(fraction))
		if _, err := strconv.ParseInt(text, 10, 64); err == nil {
			t = types.Int64
		} else if strings.Contains(text, "e") {
			t = types.Float64
		}
		v := vector.New(t)
		return must(v, convert.Cast(v, vector.OfStrings(types.Text, text), nil, nil))
	}
	v := vector.New(types.Null)
	v.AppendNulls(1)
	return v
}

func typeNamed(name *pg.TypeName) types.Type {
	t := map[string]types.Type{
		"bool": types.Bool, "int2": types.Int16, "int4": types.Int32, "int8": types.Int64, "float4": types.Float32,
		"float8": types.Float64, "numeric": types.Numeric, "text": types.Text, "varchar": types.Text, "bytea": types.Bytes,
		"date": types.Date, "timestamp": types.Timestamp, "timestamptz": types.TimestampTZ, "interval": types.Interval,
		"time": types.Time,
	}[lastName(name.Names)]
	modifier := func(i int) int { return int(name.Typmods[i].GetAConst().GetIval().Ival) }
	switch {
	case len(name.Typmods) == 0:
	case t == types.Numeric:
		t = types.Decimal(modifier(0), modifier(1))
	case t == types.Text:
		t.Length = int32(modifier(0))
	default:
		t.Precision = uint8(modifier(0))
	}
	return t
}
