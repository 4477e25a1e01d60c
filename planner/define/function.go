package define

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

func (d definer) createFunction(node *pg.CreateFunctionStmt) (statement.Statement, error) {
	if node.IsProcedure {
		return nil, sqlerr.Unsupported("CREATE PROCEDURE")
	}
	name := lookup.Qualified(parse.Names(node.Funcname), parse.NoLocation)
	schema, err := d.Home(name)
	if err != nil {
		return nil, err
	}
	f := new(catalogpb.Function)
	object := &catalogpb.Object{Schema: schema, Name: name.Relname, Definition: &catalogpb.Object_Function{Function: f}}
	if err := d.readBody(f, node); err != nil {
		return nil, err
	}
	if err := each(node.Parameters, func(item *pg.Node) error { return d.addParameter(f, item.GetFunctionParameter()) }); err != nil {
		return nil, err
	}
	if err := d.settleResults(object, node.ReturnType); err != nil {
		return nil, err
	}
	switch old := d.Catalog.Object(object.Key()).GetFunction(); {
	case old == nil:
	case !node.Replace:
		return nil, sqlerr.New(sqlerr.DuplicateFunction, "%s already exists", object.Label())
	case !canReplace(old, f):
		return nil, sqlerr.New(sqlerr.InvalidFunction, "a replacement must keep the result and the defaults of %s", object.Label()).WithHint("drop it first")
	}
	if err := d.CheckFunction(object); err != nil {
		return nil, err
	}
	return put(object), cmp.Or(checkName("function", object.Name), d.checkReplaceable(object))
}

// canReplace reports whether each call that a view makes of one function holds for another.
func canReplace(old, f *catalogpb.Function) bool {
	same := func(a, b *catalogpb.Column) bool { return a.Name == b.Name && a.ValueType() == b.ValueType() }
	keepsDefault := func(a, b *catalogpb.Column) bool { return a.DefaultSql == "" || b.DefaultSql != "" }
	return old.ReturnsSet == f.ReturnsSet && slices.EqualFunc(old.Results, f.Results, same) && slices.EqualFunc(old.Parameters, f.Parameters, keepsDefault)
}

// readBody takes volatility, parallel safety and costs as given: the body replaces each call, so
// the planner sees them for itself.
func (d definer) readBody(f *catalogpb.Function, node *pg.CreateFunctionStmt) error {
	for _, item := range node.Options {
		switch option := item.GetDefElem(); option.Defname {
		case "language":
			if language := parse.OptionValue(option.Arg); parse.LowerCase(language) != "sql" {
				return parse.ErrorAt(option.Location, sqlerr.Unsupported("the language %s", language).WithHint("write the function in LANGUAGE SQL"))
			}
		case "as":
			f.Sql = strings.TrimSpace(parse.Names(option.Arg.GetList().Items)[0])
		case "strict":
			f.Strict = option.Arg.GetBoolean().GetBoolval()
		case "volatility", "parallel", "cost", "rows", "leakproof":
		default:
			return parse.ErrorAt(option.Location, sqlerr.Unsupported("%s for a function", strings.ToUpper(option.Defname)))
		}
	}
	switch {
	case (node.SqlBody == nil) == (f.Sql == ""):
		return sqlerr.New(sqlerr.InvalidFunction, "a function needs one body: AS 'query', or RETURN and a value")
	case node.SqlBody.GetReturnStmt() != nil:
		f.Sql = "SELECT " + d.source.TextAfter("return")
	case node.SqlBody != nil:
		return sqlerr.Unsupported("BEGIN ATOMIC")
	}
	return nil
}

func (d definer) addParameter(f *catalogpb.Function, node *pg.FunctionParameter) error {
	t, err := bind.Type(node.ArgType)
	if err != nil {
		return err
	}
	parameter := &catalogpb.Column{Name: node.Name, Type: catalogpb.TypeOf(t)}
	switch node.Mode {
	case pg.FunctionParameterMode_FUNC_PARAM_VARIADIC:
		return sqlerr.Unsupported("VARIADIC")
	case pg.FunctionParameterMode_FUNC_PARAM_OUT, pg.FunctionParameterMode_FUNC_PARAM_TABLE:
		f.Results = append(f.Results, parameter)
		return nil
	case pg.FunctionParameterMode_FUNC_PARAM_INOUT:
		f.Results = append(f.Results, parameter)
	}
	if node.Name != "" && slices.ContainsFunc(f.Parameters, func(other *catalogpb.Column) bool { return other.Name == node.Name }) {
		return sqlerr.New(sqlerr.InvalidFunction, "two parameters are called %q", node.Name)
	}
	if node.Defexpr != nil {
		parameter.DefaultSql, err = d.Default(node.Defexpr, parameter)
	} else if slices.ContainsFunc(f.Parameters, func(other *catalogpb.Column) bool { return other.DefaultSql != "" }) {
		err = sqlerr.New(sqlerr.InvalidFunction, "a parameter that follows one with a default needs a default too")
	}
	f.Parameters = append(f.Parameters, parameter)
	return err
}

// settleResults reads RETURNS, unless parameters have named the results. A table's name stands
// for the columns that it has now.
func (d definer) settleResults(object *catalogpb.Object, returns *pg.TypeName) error {
	f := object.GetFunction()
	if f.ReturnsSet = returns.GetSetof(); len(f.Results) > 0 {
		return nil
	}
	if returns == nil {
		return sqlerr.New(sqlerr.InvalidFunction, "a function needs RETURNS")
	}
	returns.Setof = false
	t, err := bind.Type(returns)
	if err == nil {
		f.Results = []*catalogpb.Column{{Type: catalogpb.TypeOf(t)}}
		return nil
	}
	table, missing := d.Table(lookup.Qualified(parse.Names(returns.Names), returns.Location))
	if missing != nil || len(returns.ArrayBounds) > 0 {
		return err
	}
	for _, column := range table.Declared() {
		f.Results = append(f.Results, &catalogpb.Column{Name: column.Name, Type: column.Type})
	}
	return nil
}

// findFunction finds a function by its name and, if they are given, its parameters' types.
func (d definer) findFunction(node *pg.ObjectWithArgs) (*catalogpb.Object, error) {
	name := lookup.Qualified(parse.Names(node.Objname), parse.NoLocation)
	functions, err := d.Functions(name)
	if err != nil {
		return nil, err
	}
	var wanted []*catalogpb.Column
	for _, item := range node.Objfuncargs {
		if parameter := item.GetFunctionParameter(); parameter.Mode != pg.FunctionParameterMode_FUNC_PARAM_OUT {
			t, err := bind.Type(parameter.ArgType)
			if err != nil {
				return nil, err
			}
			wanted = append(wanted, &catalogpb.Column{Type: catalogpb.TypeOf(t)})
		}
	}
	functions = slices.DeleteFunc(functions, func(f *catalogpb.Object) bool {
		return !node.ArgsUnspecified && !slices.EqualFunc(f.GetFunction().Parameters, wanted, func(a, b *catalogpb.Column) bool { return a.ValueType() == b.ValueType() })
	})
	switch {
	case len(functions) == 0:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "there is no SQL function %q with such parameters", name.Relname)
	case len(functions) > 1 && node.ArgsUnspecified:
		return nil, sqlerr.New(sqlerr.AmbiguousFunction, "several functions are called %q", name.Relname).WithHint("list the types of its parameters")
	}
	return functions[0], nil
}
