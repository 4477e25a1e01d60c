package consume

import (
	"cmp"
	"time"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/internal/convert"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// scope is what an expression may use.
type scope struct {
	fields []*logical.Column
	// windowed is the relation to which window functions are added, or nil where there may be none.
	windowed *relation
}

func (r *reader) expr(e *pb.Expression, in scope) *logical.Expr {
	if !r.spend(1) {
		return r.fail(nil)
	}
	switch e := e.GetRexType().(type) {
	case *pb.Expression_Literal_:
		return r.literal(e.Literal)
	case *pb.Expression_Selection:
		return r.selection(e.Selection, in)
	case *pb.Expression_DynamicParameter:
		return r.param(e.DynamicParameter)
	case *pb.Expression_ScalarFunction_:
		return r.scalarCall(e.ScalarFunction, in)
	case *pb.Expression_WindowFunction_:
		return r.windowExpr(e.WindowFunction, in)
	case *pb.Expression_Cast_:
		if e.Cast.FailureBehavior == pb.Expression_Cast_FAILURE_BEHAVIOR_RETURN_NULL {
			return r.refuse("a Substrait cast that gives NULL when it fails")
		}
		return r.cast(r.expr(e.Cast.Input, in), r.typeOf(e.Cast.Type))
	case *pb.Expression_IfThen_:
		return r.ifThen(e.IfThen, in)
	case *pb.Expression_SwitchExpression_:
		return r.switchOn(e.SwitchExpression, in)
	case *pb.Expression_SingularOrList_:
		return r.inList(e.SingularOrList, in)
	case *pb.Expression_MultiOrList_:
		return r.inRows(e.MultiOrList, in)
	case *pb.Expression_Subquery_:
		return r.subquery(e.Subquery, in)
	}
	return r.fail(plan.Refuse(e, "rex_type", "expression"))
}

func (r *reader) exprs(list []*pb.Expression, in scope) []*logical.Expr {
	read := make([]*logical.Expr, len(list))
	for i, e := range list {
		read[i] = r.expr(e, in)
	}
	return read
}

func (r *reader) condition(e *pb.Expression, in scope) *logical.Expr {
	return r.boolean(r.expr(e, in))
}

func (r *reader) boolean(e *logical.Expr) *logical.Expr {
	if e.Type != types.Bool && e.Type != types.Null {
		return r.malformed("a condition has the type %s", e.Type)
	}
	return r.cast(e, types.Bool)
}

func (r *reader) selection(reference *pb.Expression_FieldReference, in scope) *logical.Expr {
	field := reference.GetDirectReference().GetStructField()
	if field == nil || field.Child != nil {
		return r.refuse("a Substrait reference to anything but a whole field")
	}
	switch root := reference.RootType.(type) {
	case *pb.Expression_FieldReference_RootReference_:
		return logical.Ref(picked(r, in.fields, field.Field)[0])
	case *pb.Expression_FieldReference_OuterReference_:
		return r.outerField(int(root.OuterReference.StepsOut), field.Field)
	}
	return r.fail(plan.Refuse(reference, "root_type", "reference root"))
}

func (r *reader) param(param *pb.DynamicParameter) *logical.Expr {
	at, t := int(param.ParameterReference), r.typeOf(param.Type)
	if at >= parse.MaxParams {
		return r.fail(sqlerr.New(sqlerr.LimitExceeded, "a plan may have at most %d parameters", parse.MaxParams))
	}
	r.params = append(r.params, make([]types.Type, max(at+1-len(r.params), 0))...)
	if r.params[at] = cmp.Or(r.params[at], t); t == types.Null || r.params[at] != t {
		return r.malformed("parameter %d does not have one type", at)
	}
	return logical.Param(at, t)
}

func (r *reader) cast(e *logical.Expr, t types.Type) *logical.Expr {
	switch {
	case e.Type == t:
		return e
	case e.IsNull():
		return logical.Null(t)
	case t == types.Null:
		return r.malformed("a value is cast to the type of NULL")
	case !r.ok(convert.Check(e.Type, t)):
		return r.fail(nil)
	case e.Op == logical.OpConstant && !convert.DependsOnZone(e.Type, t):
		return logical.Cast(e, t).Fold(time.UTC)
	}
	return logical.Cast(e, t)
}

func (r *reader) castEach(exprs []*logical.Expr, to []types.Type) []*logical.Expr {
	cast := make([]*logical.Expr, len(exprs))
	for i, e := range exprs {
		cast[i] = r.cast(e, to[i])
	}
	return cast
}

// settle makes text of a NULL that has no type, as SQL does.
func (r *reader) settle(e *logical.Expr) *logical.Expr {
	return r.cast(e, cmp.Or(e.Type, types.Text))
}

// unify gives one type to some values, in place.
func (r *reader) unify(exprs []*logical.Expr) []*logical.Expr {
	common := types.Null
	for _, e := range exprs {
		if common == types.Null || e.Type == types.Null || e.Type == common {
			common = cmp.Or(common, e.Type)
		} else if both, ok := convert.Common(common, e.Type); ok {
			common = both
		} else {
			r.malformed("values that must have one type have %s and %s", common, e.Type)
		}
	}
	for i, e := range exprs {
		exprs[i] = r.cast(e, cmp.Or(common, types.Text))
	}
	return exprs
}

// repeated counts one more use of an expression that the plan has once.
func (r *reader) repeated(e *logical.Expr) *logical.Expr {
	if e.IsVolatile() {
		return r.refuse("comparing a volatile value several times in one Substrait expression")
	}
	r.spend(e.Size)
	return e
}

// ifThen also takes DataFusion's form of CASE x WHEN, in which x is a first clause with no result.
func (r *reader) ifThen(choice *pb.Expression_IfThen, in scope) *logical.Expr {
	clauses := choice.Ifs
	test := r.boolean
	if len(clauses) > 0 && clauses[0].Then == nil {
		subject := r.expr(clauses[0].If, in)
		clauses, test = clauses[1:], func(e *logical.Expr) *logical.Expr { return r.apply("equal", r.repeated(subject), e) }
	}
	var conditions, results []*logical.Expr
	for _, clause := range clauses {
		conditions, results = append(conditions, test(r.expr(clause.If, in))), append(results, r.expr(clause.Then, in))
	}
	return r.choose(conditions, results, choice.Else, in)
}

func (r *reader) switchOn(choice *pb.Expression_SwitchExpression, in scope) *logical.Expr {
	subject := r.expr(choice.Match, in)
	var conditions, results []*logical.Expr
	for _, clause := range choice.Ifs {
		conditions, results = append(conditions, r.apply("equal", r.repeated(subject), r.literal(clause.If))), append(results, r.expr(clause.Then, in))
	}
	return r.choose(conditions, results, choice.Else, in)
}

func (r *reader) choose(conditions, results []*logical.Expr, otherwise *pb.Expression, in scope) *logical.Expr {
	if len(conditions) == 0 {
		return r.malformed("a choice has no clause")
	}
	last := logical.Null(types.Null)
	if otherwise != nil {
		last = r.expr(otherwise, in)
	}
	results = r.unify(append(results, last))
	var args []*logical.Expr
	for i, condition := range conditions {
		args = append(args, condition, results[i])
	}
	return logical.Case(append(args, results[len(conditions)])...)
}

func (r *reader) inList(list *pb.Expression_SingularOrList, in scope) *logical.Expr {
	args := r.unify(r.exprs(append([]*pb.Expression{list.Value}, list.Options...), in))
	if len(args) == 1 {
		return logical.Bool(false)
	}
	// This refuses a type that has no equality.
	r.apply("equal", args[0], args[1])
	return logical.In(args...)
}

func (r *reader) inRows(list *pb.Expression_MultiOrList, in scope) *logical.Expr {
	subject, matches := r.exprs(list.Value, in), []*logical.Expr{logical.Bool(false), logical.Bool(false)}
	for _, option := range list.Options {
		for _, value := range subject {
			r.repeated(value)
		}
		matches = append(matches, r.compareRows("equal", subject, r.exprs(option.Fields, in)))
	}
	return r.apply("or", matches...)
}

// compareRows is true if a comparison is for every pair of values.
func (r *reader) compareRows(comparison string, left, right []*logical.Expr) *logical.Expr {
	if len(left) != len(right) {
		return r.malformed("%d values are compared with %d", len(left), len(right))
	}
	pairs := make([]*logical.Expr, len(left))
	for i := range pairs {
		pairs[i] = r.boolean(r.apply(comparison, left[i], right[i]))
	}
	if r.err != nil {
		return r.fail(nil)
	}
	return logical.And(pairs...)
}
