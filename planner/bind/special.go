package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/function"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

// leftOut says what to do for each of PostgreSQL's functions that is not built.
var leftOut = map[string]string{
	"setseed":          "rows are computed in parallel, so no seed could repeat them; derive a number from md5 of a key",
	"trim_scale":       "a numeric's scale belongs to its type; use round, or to_char with FM",
	"to_ascii":         "use normalize with NFD, and regexp_replace",
	"convert":          "use convert_from and convert_to",
	"parse_ident":      "use string_to_array",
	"unicode_assigned": "text may hold any code point",
}

// castCalls has the types whose names can be called, as in text(id).
var castCalls = []string{"bool", "int2", "int4", "int8", "float4", "float8", "text", "timestamptz"}

// scalarCall binds a call of a scalar function, by the rules of its own that a few have.
func (b *Binder) scalarCall(name string, node *pg.FuncCall, args []*logical.Expr) *logical.Expr {
	switch {
	case leftOut[name] != "":
		return b.fail(node.Location, sqlerr.Unsupported("the function %s", name).WithHint("%s", leftOut[name]))
	case slices.Contains(roundings, name) && len(args) > 0:
		return b.rounding(name, node.Location, args)
	case len(args) == 1 && slices.Contains(castCalls, name):
		return b.castTo(args[0], typeNames[name], node.Location)
	case name == "pg_typeof" && len(args) == 1:
		return logical.Constant(vector.OfStrings(types.Text, typeOf(args[0])))
	case name == "overlaps" && len(args) == 4:
		for period := range slices.Chunk(args, 2) {
			if period[1].Type == types.Interval {
				period[1] = b.apply("+", node.Location, b.repeated(period[0], 1, "OVERLAPS"), period[1])
			}
		}
	}
	return b.apply(name, node.Location, args...)
}

func typeOf(e *logical.Expr) string {
	if isOpen(e) {
		return "unknown"
	}
	if e.Alias.IsOID() && !e.Type.IsArray() {
		return e.Alias.String()
	}
	return e.Type.String()
}

// inPosition puts the arguments written as name => value in their places.
func (b *Binder) inPosition(name string, node *pg.FuncCall) []*pg.Node {
	if !slices.ContainsFunc(node.Args, isNamed) {
		return node.Args
	}
	if name == "time_bucket" {
		return slices.DeleteFunc(b.byParameter(name, node, bucketParameters), func(arg *pg.Node) bool { return arg == nil })
	}
	parameters, optional := function.Parameters(name)
	args := b.byParameter(name, node, parameters)
	for place, arg := range args {
		if arg == nil {
			if args[place] = pg.MakeAConstIntNode(0, node.Location); !optional {
				b.failf(node.Location, sqlerr.UndefinedFunction, "%s needs its parameter %s", name, parameters[place])
			}
		}
	}
	return args
}

// bucketParameters is TimescaleDB's names for the parameters of time_bucket. A call may skip any of
// the last three, which are then told apart by their types.
var bucketParameters = []string{"bucket_width", "ts", "timezone", "origin", "offset"}

// typeBucketOptions keeps a quoted origin or offset that is given by name from being read as a time zone.
func (b *Binder) typeBucketOptions(node *pg.FuncCall, args []*logical.Expr) {
	last := len(args) - 1
	for _, parameter := range []string{"offset", "origin"} {
		if last < 2 || !slices.ContainsFunc(node.Args, func(arg *pg.Node) bool { return arg.GetNamedArgExpr().GetName() == parameter }) {
			continue
		}
		t := args[1].Type
		if parameter == "offset" && !t.IsInteger() {
			t = types.Interval
		}
		if isOpen(args[last]) && !isOpen(args[1]) {
			args[last] = b.coerce(args[last], t)
		}
		last--
	}
}

func isNamed(arg *pg.Node) bool { return arg.GetNamedArgExpr() != nil }

// positionalCount is the number of a call's arguments that come before the first with a name.
func positionalCount(node *pg.FuncCall) int {
	if first := slices.IndexFunc(node.Args, isNamed); first >= 0 {
		return first
	}
	return len(node.Args)
}

// byParameter returns a call's arguments in the order of its parameters, with nil for each that it skips.
func (b *Binder) byParameter(name string, node *pg.FuncCall, parameters []string) []*pg.Node {
	first := positionalCount(node)
	args := slices.Clone(node.Args[:first])
	for _, arg := range node.Args[first:] {
		named := arg.GetNamedArgExpr()
		place := slices.Index(parameters, named.GetName())
		switch {
		case named == nil:
			b.failf(node.Location, sqlerr.Syntax, "an argument with no name cannot follow one with a name")
		case parameters == nil:
			b.refuse(named.Location, "naming the arguments of %s", name)
		case place < 0:
			b.failf(named.Location, sqlerr.UndefinedFunction, "%s has no parameter %s, only %s", name, named.Name, strings.Join(parameters, ", "))
		case place < len(args) && args[place] != nil:
			b.failf(named.Location, sqlerr.Syntax, "the parameter %s is given twice", named.Name)
		default:
			args = append(args, make([]*pg.Node, max(place+1-len(args), 0))...)
			args[place] = named.Arg
		}
	}
	return args
}

// betweenSymmetric takes the two ends in either order.
func (b *Binder) betweenSymmetric(subject, one, other *logical.Expr, location int32) *logical.Expr {
	subject, one, other = b.repeated(subject, 2, "BETWEEN"), b.repeated(one, 1, "BETWEEN"), b.repeated(other, 1, "BETWEEN")
	return b.apply("or", location, b.between(subject, one, other, location), b.between(subject, other, one, location))
}
