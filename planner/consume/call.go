package consume

import (
	"slices"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/function"
	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

// message is what calls of scalar, aggregate and window functions have in common.
type message interface {
	GetFunctionReference() uint32
	GetArguments() []*pb.FunctionArgument
	GetOptions() []*pb.FunctionOption
	GetOutputType() *pb.Type
}

// call is a function's name and what it is given.
type call struct {
	name string
	args []*logical.Expr
	// enums has the enumerated arguments, and chosen the value taken for each option, in capitals.
	enums  []string
	chosen map[string]string
}

// options lists the behaviors that the functions have, of those that a plan may ask for.
var options = map[string][]string{
	"overflow":            {"ERROR"},
	"on_domain_error":     {"ERROR"},
	"on_division_by_zero": {"ERROR"},
	"on_log_zero":         {"ERROR"},
	"division_type":       {"TRUNCATE"},
	"case_sensitivity":    {"CASE_SENSITIVE"},
	"char_set":            {"UTF8"},
	"null_handling":       {"IGNORE_NULLS"},
	"distribution":        {"SAMPLE", "POPULATION"},
}

func (r *reader) call(m message, in scope) call {
	name, declared := r.functions[m.GetFunctionReference()]
	if !declared {
		r.malformed("function %d is not declared", m.GetFunctionReference())
	}
	c := call{name: strings.ToLower(name), chosen: map[string]string{}}
	if old, ok := m.(interface{ GetArgs() []*pb.Expression }); ok {
		c.args = r.exprs(old.GetArgs(), in)
	}
	for _, argument := range m.GetArguments() {
		if enum := argument.GetEnum(); enum != "" {
			c.enums = append(c.enums, strings.ToUpper(enum))
		} else {
			c.args = append(c.args, r.expr(argument.GetValue(), in))
		}
	}
	if len(c.enums) > 0 && c.name != "extract" {
		r.refuse("an enumerated argument of the Substrait function %s", name)
	}
	for _, option := range m.GetOptions() {
		key := strings.ToLower(option.Name)
		at := slices.IndexFunc(option.Preference, func(value string) bool { return slices.Contains(options[key], strings.ToUpper(value)) })
		if at < 0 {
			r.refuse("the option %s = %s of the Substrait function %s", option.Name, strings.Join(option.Preference, " or "), name)
			break
		}
		c.chosen[key] = strings.ToUpper(option.Preference[at])
	}
	return c
}

// apply calls a function of the registry.
func (r *reader) apply(name string, args ...*logical.Expr) *logical.Expr {
	resolved, err := function.Resolve(name, logical.Types(args))
	if !r.ok(err) {
		return r.fail(nil)
	}
	if args = r.castEach(args, resolved.Args); r.err != nil {
		return r.fail(nil)
	}
	return logical.Call(resolved, args...)
}

// asOutput gives a result the kind of type that its call declares, if it declares one. A decimal
// keeps its own digits, of which some producers declare too few.
func (r *reader) asOutput(result *logical.Expr, declared *pb.Type) *logical.Expr {
	if declared == nil {
		return result
	}
	t := r.typeOf(declared)
	switch {
	case t.Kind == result.Type.Kind:
		return result
	case !convert.Allowed(result.Type, t, convert.Assignment) || t.Kind == types.KindText:
		return r.malformed("a function that gives %s is declared to give %s", result.Type, t)
	case t.IsInteger() && !result.Type.IsInteger():
		// A cast would round, and an integer's division or a field of a time does not.
		result = r.apply("trunc", result)
	}
	return r.cast(result, t)
}

// renamed has the registry's names for functions that Substrait or DataFusion calls otherwise.
var renamed = map[string]string{"str_concat": "concat_strict", "signum": "sign"}

// shifts are such functions too, and may be given a count of any integer type.
var shifts = map[string]string{
	"shift_left": "<<", "shift_right": ">>", "bitwise_shift_left": "<<", "bitwise_shift_right": ">>",
}

func (r *reader) scalarCall(m *pb.Expression_ScalarFunction, in scope) *logical.Expr {
	c := r.call(m, in)
	if c.name == "divide" && m.OutputType != nil && len(c.args) == 2 && c.args[0].Type.IsInteger() && c.args[1].Type.IsInteger() {
		// Ibis asks for a true quotient of integers by the type of the result alone.
		if t := r.typeOf(m.OutputType); !t.IsInteger() {
			c.args[0] = r.cast(c.args[0], t)
		}
	}
	return r.asOutput(r.translate(c), m.OutputType)
}

// translate spells a call in the registry's functions.
func (r *reader) translate(c call) *logical.Expr {
	args := c.args
	switch {
	case c.name == "nextval" || c.name == "setval":
		return r.refuse("moving a sequence in a Substrait plan")
	case renamed[c.name] != "":
		return r.apply(renamed[c.name], args...)
	case shifts[c.name] != "" && len(args) == 2 && args[1].Type.IsInteger():
		return r.apply(shifts[c.name], args[0], r.cast(args[1], types.Int32))
	case len(c.enums) > 0:
		return r.extract(c)
	case c.name == "between" && len(args) == 3:
		return r.apply("and", r.apply("gte", args[0], args[1]), r.apply("lte", r.repeated(args[0]), args[2]))
	case c.name == "logb" && len(args) == 1:
		return r.apply("log10", args[0])
	case c.name == "logb" && len(args) == 2:
		return r.apply("log", args[1], args[0])
	case (c.name == "like" || c.name == "ilike") && len(args) == 3:
		if !args[2].IsNull() {
			args[1] = r.apply("like_escape", args[1], args[2])
		}
		return r.apply(c.name, args[:2]...)
	case (c.name == "greatest" || c.name == "least") && !r.fromDataFusion():
		return r.nullIfAnyIs(args, r.apply(c.name, args...))
	}
	return r.apply(c.name, args...)
}

func (r *reader) nullIfAnyIs(args []*logical.Expr, otherwise *logical.Expr) *logical.Expr {
	var cases []*logical.Expr
	for _, arg := range args {
		cases = append(cases, r.apply("is_null", r.repeated(arg)), logical.Null(otherwise.Type))
	}
	return logical.Case(append(cases, otherwise)...)
}

// components has SQL's names for the parts of a time.
var components = map[string]string{
	"YEAR": "year", "ISO_YEAR": "isoyear", "QUARTER": "quarter", "MONTH": "month", "ISO_WEEK": "week",
	"DAY": "day", "DAY_OF_YEAR": "doy", "MONDAY_DAY_OF_WEEK": "isodow",
	"HOUR": "hour", "MINUTE": "minute", "SECOND": "second", "UNIX_TIME": "epoch",
}

// extract takes a component, whether it counts from ONE or ZERO, a time, and an instant's zone.
func (r *reader) extract(c call) *logical.Expr {
	part, indexing := components[c.enums[0]], strings.Join(c.enums[1:], " ")
	if part == "" || !slices.Contains([]string{"", "ONE", "ZERO"}, indexing) || len(c.args) < 1 || len(c.args) > 2 {
		return r.refuse("extracting %s from %d values", strings.Join(c.enums, " "), len(c.args))
	}
	source := c.args[0]
	if len(c.args) == 2 && part != "epoch" {
		source = r.apply("timezone", c.args[1], source)
	}
	value := r.cast(r.apply("floor", r.apply("extract", logical.Constant(vector.OfStrings(types.Text, part)), source)), types.Int64)
	if indexing == "ZERO" {
		return r.apply("subtract", value, logical.Int64(1))
	}
	return value
}
