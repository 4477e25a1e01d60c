package expr

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/function"
	"freshet/internal/compare"
	"freshet/internal/convert"
	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// MaxDepth limits how deeply an expression may nest.
const MaxDepth = 4000

// Compile checks an expression over columns of the input types. It trusts nothing in e.
func Compile(e *pb.Expression, input []types.Type, env *Env) (*Expr, error) {
	c := compiler{input: input}
	if env != nil {
		c.Env = *env
	}
	return c.compile(e)
}

// CompileForReuse compiles an expression once for many executions, whose parameters then follow the
// columns of its input. It fails for one that depends on anything else of an execution.
func CompileForReuse(e *pb.Expression, input, params []types.Type, env *Env) (*Expr, error) {
	c := compiler{Env: *env, input: input, params: params, forReuse: true}
	c.Params, c.Subquery = nil, nil
	return c.compile(e)
}

type compiler struct {
	Env
	forReuse      bool
	input, params []types.Type
	depth         int
}

func (c *compiler) compile(e *pb.Expression) (*Expr, error) {
	if c.depth++; c.depth > MaxDepth {
		return nil, sqlerr.New(sqlerr.TooComplex, "an expression is nested more than %d deep", MaxDepth)
	}
	defer func() { c.depth-- }()
	switch rex := e.GetRexType().(type) {
	case *pb.Expression_Selection:
		return c.field(e)
	case *pb.Expression_Literal_:
		value, err := plan.ParseLiteral(rex.Literal)
		if err != nil {
			return nil, err
		}
		return constant(value), nil
	case *pb.Expression_DynamicParameter:
		return c.parameter(rex.DynamicParameter)
	case *pb.Expression_ScalarFunction_:
		return c.scalarFunction(rex.ScalarFunction)
	case *pb.Expression_Cast_:
		return c.explicitCast(rex.Cast)
	case *pb.Expression_Subquery_:
		return c.subquery(rex.Subquery)
	case *pb.Expression_IfThen_:
		return c.ifThen(rex.IfThen)
	case *pb.Expression_SingularOrList_:
		return c.orList(rex.SingularOrList)
	}
	return nil, plan.Refuse(e, "rex_type", "expression")
}

func (c *compiler) compileAll(list []*pb.Expression) (compiled []*Expr, err error) {
	compiled = make([]*Expr, len(list))
	for i, e := range list {
		if compiled[i], err = c.compile(e); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func typesOf(list []*Expr) []types.Type {
	listed := make([]types.Type, len(list))
	for i, e := range list {
		listed[i] = e.resultType
	}
	return listed
}

func (c *compiler) field(e *pb.Expression) (*Expr, error) {
	column, ok := plan.ParseField(e)
	if !ok {
		return nil, sqlerr.Unsupported("a Substrait reference to anything but a column of the input")
	}
	if column >= len(c.input) {
		return nil, plan.Malformed("field %d of an input with %d", column, len(c.input))
	}
	return c.finish(&Expr{kind: fieldKind, resultType: c.input[column], column: column}), nil
}

func (c *compiler) parameter(p *pb.DynamicParameter) (*Expr, error) {
	t, err := plan.ParseType(p.GetType())
	if err != nil {
		return nil, err
	}
	i := int(p.GetParameterReference())
	if i < len(c.params) {
		return c.cast(c.finish(&Expr{kind: fieldKind, resultType: c.params[i], column: len(c.input) + i}), t), nil
	}
	if i >= len(c.Params) || c.Params[i] == nil || c.Params[i].Len == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "no value was given for parameter $%d", i+1)
	}
	first := c.Params[i].Slice(0, 1)
	value := vector.New(t)
	if err := convert.Cast(value, &first, nil, c.Zone); err != nil {
		return nil, kernel.Cause(err)
	}
	return constant(value), nil
}

func (c *compiler) scalarFunction(f *pb.Expression_ScalarFunction) (*Expr, error) {
	name, declared := c.Functions[f.GetFunctionReference()]
	if !declared {
		return nil, plan.Malformed("function anchor %d is not declared", f.GetFunctionReference())
	}
	if options := f.GetOptions(); len(options) > 0 {
		return nil, sqlerr.Unsupported("the option %s of the Substrait function %s", options[0].GetName(), name)
	}
	args := make([]*Expr, len(f.GetArguments()))
	for i, arg := range f.GetArguments() {
		if arg.GetValue() == nil {
			return nil, plan.Refuse(arg, "arg_type", "function argument")
		}
		var err error
		if args[i], err = c.compile(arg.GetValue()); err != nil {
			return nil, err
		}
	}
	return c.call(name, args...)
}

func (c *compiler) call(name string, args ...*Expr) (*Expr, error) {
	resolved, err := function.Resolve(name, typesOf(args))
	if err != nil {
		return nil, err
	}
	if c.forReuse && resolved.Volatility == function.Stable {
		return nil, sqlerr.Unsupported("reusing a call of %s", name)
	}
	cast := make([]*Expr, len(args))
	for i, arg := range args {
		cast[i] = c.cast(arg, resolved.Args[i])
	}
	return c.simplify(&Expr{kind: callKind, resultType: resolved.Result, function: resolved, args: cast})
}

func (c *compiler) explicitCast(cast *pb.Expression_Cast) (*Expr, error) {
	if cast.GetFailureBehavior() == pb.Expression_Cast_FAILURE_BEHAVIOR_RETURN_NULL {
		return nil, sqlerr.Unsupported("a cast that gives NULL on failure")
	}
	to, err := plan.ParseType(cast.GetType())
	if err != nil {
		return nil, err
	}
	arg, err := c.compile(cast.GetInput())
	if err != nil {
		return nil, err
	}
	if err := convert.Check(arg.resultType, to); err != nil {
		return nil, err
	}
	return c.cast(arg, to), nil
}

// cast takes types that convert.Check allows.
func (c *compiler) cast(e *Expr, to types.Type) *Expr {
	if e.resultType == to {
		return e
	}
	return c.finish(&Expr{kind: castKind, resultType: to, args: []*Expr{e}})
}

// ifThen drops the branches that constants decide, so that their errors are never raised.
func (c *compiler) ifThen(ifThen *pb.Expression_IfThen) (*Expr, error) {
	var parts []*pb.Expression
	for _, clause := range ifThen.GetIfs() {
		parts = append(parts, clause.GetIf(), clause.GetThen())
	}
	if ifThen.GetElse() != nil {
		parts = append(parts, ifThen.GetElse())
	}
	args, err := c.compileAll(parts)
	if err != nil {
		return nil, err
	}
	if ifThen.GetElse() == nil {
		args = append(args, null(types.Null))
	}
	otherwise := args[len(args)-1]
	t := otherwise.resultType
	for clause := range slices.Chunk(args[:len(args)-1], 2) {
		var ok bool
		if t, ok = convert.Common(t, clause[1].resultType); !ok || !convert.Allowed(clause[0].resultType, types.Bool, convert.Implicit) {
			return nil, plan.Malformed("an if-then clause of types %s and %s", clause[0].resultType, clause[1].resultType)
		}
	}
	e := &Expr{kind: caseKind, resultType: t}
	var conditions []*Expr
	for clause := range slices.Chunk(args[:len(args)-1], 2) {
		condition := c.cast(clause[0], types.Bool)
		if condition.is(true) {
			otherwise = clause[1]
			break
		}
		if !condition.isConstant() {
			e.args, conditions = append(e.args, condition, c.cast(clause[1], t)), append(conditions, condition)
		}
	}
	if e.args = append(e.args, c.cast(otherwise, t)); len(e.args) == 1 {
		return e.args[0], nil
	}
	e.lookup = newLookup(conditions)
	return e, nil
}

func (c *compiler) orList(list *pb.Expression_SingularOrList) (*Expr, error) {
	args, err := c.compileAll(append([]*pb.Expression{list.GetValue()}, list.GetOptions()...))
	if err != nil {
		return nil, err
	}
	t := args[0].resultType
	for _, option := range args[1:] {
		if option.resultType != t {
			equal, err := function.Resolve("equal", []types.Type{t, option.resultType})
			if err != nil {
				return nil, err
			}
			t = equal.Args[0]
		}
	}
	e := &Expr{kind: memberKind, resultType: types.Bool, args: []*Expr{c.cast(args[0], t)}}
	values := vector.New(t)
	for _, option := range args[1:] {
		switch option = c.cast(option, t); {
		case !option.isConstant():
			e.args = append(e.args, option)
		case option.value.IsNull(0):
			e.list.hasNull = true
		default:
			values.AppendRange(option.value, 0, 1)
		}
	}
	e.list.Predicate = compare.OneOf(values)
	return c.finish(e), nil
}
