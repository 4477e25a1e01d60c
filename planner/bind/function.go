package bind

import (
	"cmp"
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/aggregate"
	"freshet/exec/function"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// A SQL function is never called: its body takes the place of each call. The body is bound as a
// subquery whose enclosing query has the parameters for columns, so that its Outer values stand
// for the arguments, and the columns of its own tables hide parameters of the same name.

// overloads returns the SQL functions that a call may mean, given its name and number of arguments.
func (b *Binder) overloads(node *pg.FuncCall) []*catalogpb.Object {
	if b.Catalog == nil || len(b.Catalog.Objects()) == 0 || node.AggStar || node.Over != nil {
		return nil
	}
	// A schema that does not exist has no functions, which is all that matters here.
	functions, _ := b.Functions(lookup.Qualified(parse.Names(node.Funcname), node.Location))
	return slices.DeleteFunc(functions, func(f *catalogpb.Object) bool {
		parameters := f.GetFunction().Parameters
		// A view goes on calling what it first did.
		isLater := b.references == nil && b.body != nil && b.body.object.GetView() != nil && !slices.Contains(b.body.object.Needs, f.Key())
		return isLater || len(node.Args) > len(parameters) || len(node.Args) < len(parameters) && parameters[len(node.Args)].DefaultSql == ""
	})
}

func takesAsItIs(t types.Type, arg *logical.Expr) bool {
	return arg.Type.Kind == t.Kind && arg.Type.Elem == t.Elem || isOpen(arg) && t.Kind == types.KindText
}

// builtinFit counts the arguments that a built-in function of the call's name takes as they are. It
// is -1 if none takes them all, or the call names a schema.
func builtinFit(node *pg.FuncCall, args []*logical.Expr) (exact int) {
	var wanted []types.Type
	switch name := lastName(node.Funcname); {
	case len(node.Funcname) > 1:
		return -1
	case aggregate.Is(name):
		f, err := aggregate.Resolve(name, logical.Types(args))
		if err != nil {
			return -1
		}
		wanted = f.Args
	default:
		f, err := function.Resolve(name, logical.Types(args))
		if err != nil || !function.IsCalledByName(name) {
			return -1
		}
		wanted = f.Args
	}
	for i, arg := range args {
		// Built-in functions take as a BIGINT the counts that in PostgreSQL are integers.
		if takesAsItIs(wanted[i], arg) || arg.Type == types.Int32 && wanted[i] == types.Int64 && !args[0].Type.IsFloat() {
			exact++
		}
	}
	return exact
}

// choose returns the function that takes the most arguments as they are, or nil if none takes all.
// As in PostgreSQL, whose own come first in every search path, a built-in one wins a tie.
func (b *Binder) choose(functions []*catalogpb.Object, node *pg.FuncCall, args []*logical.Expr) (best *catalogpb.Object) {
	most, tied := builtinFit(node, args), false
	for _, f := range functions {
		exact := 0
		for i, arg := range args {
			switch t := f.GetFunction().Parameters[i].ValueType(); {
			case takesAsItIs(t, arg):
				exact++
			case !isOpen(arg) && !convert.Allowed(arg.Type, t, convert.Implicit):
				exact = -len(args) - 1
			}
		}
		if exact > most {
			best, most, tied = f, exact, false
		} else if exact == most && best != nil && f.Schema == best.Schema {
			tied = true
		}
	}
	if tied {
		b.fail(node.Location, sqlerr.New(sqlerr.AmbiguousFunction, "several functions called %q take these arguments", best.Name).WithHint("cast the arguments"))
	}
	return best
}

// resolveOwn binds a call's arguments, and returns the SQL function that takes them, with an
// argument of its own type for each parameter. If none does, they are returned as they were.
func (b *Binder) resolveOwn(node *pg.FuncCall, functions []*catalogpb.Object, in context) (*catalogpb.Object, []*logical.Expr) {
	args := b.exprs(node.Args, in)
	chosen := b.choose(functions, node, args)
	if chosen == nil {
		if name := lastName(node.Funcname); len(node.Funcname) > 1 || !aggregate.Is(name) && !slices.Contains(function.Names(), name) {
			b.failf(node.Location, sqlerr.UndefinedFunction, "function %s does not take the types %v", name, logical.Types(args))
		}
		return nil, args
	}
	b.only(node, "funcname", "args", "funcformat")
	if b.references.need(chosen); b.instants != nil {
		b.refuse(node.Location, "a SQL function in %s", in.clause)
	}
	for i, parameter := range chosen.GetFunction().Parameters {
		if i == len(args) {
			args = append(args, b.defaultOf(parameter))
		}
		args[i] = b.folded(b.coerce(args[i], parameter.ValueType()))
	}
	return chosen, args
}

// ownCall binds a call that may be of a SQL function, in an expression. It returns nil for one of an aggregate.
func (b *Binder) ownCall(node *pg.FuncCall, functions []*catalogpb.Object, in context) *logical.Expr {
	object, args := b.resolveOwn(node, functions, in)
	switch f := object.GetFunction(); {
	case b.err != nil:
		return failed()
	case object == nil && aggregate.Is(lastName(node.Funcname)):
		return nil
	case object == nil:
		b.only(node, "funcname", "args", "funcformat")
		return b.scalarCall(lastName(node.Funcname), node, args)
	case f.ReturnsSet || len(f.Results) > 1:
		return b.fail(node.Location, sqlerr.Unsupported("a SQL function of several rows or columns in %s", in.clause).WithHint("move it to FROM"))
	}
	plan := b.functionBody(object, node.Location)
	if b.err != nil {
		return failed()
	}
	if value := soleValue(plan); value != nil && isShareable(args) {
		if value = value.Bound(args); b.spend(value.Size) {
			return located(new(*value), node.Location)
		}
	}
	var passed logical.Arguments
	for i, arg := range args {
		if !arg.IsFixed() || arg.Has(logical.OpOuter) || arg.Has(logical.OpSubquery) {
			args[i] = passed.Pass(arg)
		}
	}
	bindOuter(plan, args)
	return located(logical.Scalar(firstRow(plan), passed), node.Location)
}

// ownCallInFrom binds a call of a SQL function that is all of an item of FROM, if it is one.
func (b *Binder) ownCallInFrom(node *pg.RangeFunction) (relation, bool) {
	call := node.Functions[0].GetList().Items[0].GetFuncCall()
	if call == nil || len(node.Functions) > 1 || len(b.overloads(call)) == 0 {
		return relation{}, false
	}
	b.only(node, "lateral", "functions", "alias")
	object, args := b.resolveOwn(call, b.overloads(call), context{clause: "FROM"})
	if object == nil || !isShareable(args) {
		b.refuse(call.Location, "in FROM, this call of %s, or a volatile function or a subquery as its argument", lastName(call.Funcname))
	}
	if b.err != nil {
		return oneRow(), true
	}
	plan := b.functionBody(object, call.Location)
	if b.err != nil {
		return oneRow(), true
	}
	if bindOuter(plan, args); !object.GetFunction().ReturnsSet {
		plan.Root = &logical.Join{Binary: logical.Binary{Left: oneRow().node, Right: firstRow(plan).Root}, Kind: logical.LeftJoin}
	}
	rows := relationOf(plan)
	for i, result := range object.GetFunction().Results {
		rows.scope[i].table, rows.scope[i].name = object.Name, cmp.Or(result.Name, node.Alias.GetAliasname(), object.Name)
	}
	return b.aliased(rows, node.Alias), true
}

// isShareable reports whether some values may each be evaluated in any number of places.
func isShareable(args []*logical.Expr) bool {
	return !slices.ContainsFunc(args, func(arg *logical.Expr) bool { return arg.IsVolatile() || arg.Has(logical.OpSubquery) })
}

func bindOuter(plan *logical.Plan, args []*logical.Expr) {
	logical.Walk(&plan.Root, func(node *logical.Node) {
		for _, place := range (*node).Exprs() {
			*place = (*place).Bound(args)
		}
	})
}

func firstRow(plan *logical.Plan) *logical.Plan {
	plan.Root = &logical.Limit{Unary: logical.Unary{Input: plan.Root}, Count: logical.Int64(1)}
	return plan
}

// soleValue returns the expression that a plan is, if it reads no table; or nil.
func soleValue(plan *logical.Plan) *logical.Expr {
	value := logical.Ref(plan.Output[0])
	for node := plan.Root; ; node = *node.Inputs()[0] {
		switch node := node.(type) {
		case *logical.Values:
			if node.Rows == 1 && len(node.Output) == 0 {
				return value
			}
			return nil
		case *logical.Compute:
			// Only the value as a whole, or under a cast, may be a column, or a volatile part could be copied.
			read := value.Find(func(part *logical.Expr) bool { return part.Op == logical.OpColumn })
			if read == nil || len(node.Added) > 1 || read != value && (value.Op != logical.OpCast || value.Args[0] != read) {
				return nil
			}
			value = value.Substitute(node.Added[0], node.Values[0])
		case *logical.Filter:
			if value.Has(logical.OpColumn) && slices.ContainsFunc(node.Conditions, func(e *logical.Expr) bool { return e.Has(logical.OpColumn) }) {
				return nil
			}
			value = logical.Case(logical.And(node.Conditions...), value, logical.Null(value.Type))
		default:
			return nil
		}
	}
}

// functionBody binds a function's query. Its Outer value i is the argument for parameter i.
func (b *Binder) functionBody(object *catalogpb.Object, location int32) (plan *logical.Plan) {
	f := object.GetFunction()
	b.within(object, f.Sql, location, func(nested *Binder, node *pg.Node) {
		if node.GetSelectStmt() == nil || nested.source.Emit != nil {
			nested.refuse(parse.NoLocation, "a body that is not a plain SELECT")
			return
		}
		parse.Each(node, func(part *pg.Node) {
			if ref := part.GetParamRef(); ref != nil {
				part.Node = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode("$" + strconv.Itoa(int(ref.Number)))}, ref.Location).Node
			}
		})
		var rows relation
		place := parameterScope(object)
		nested.enclose(place, func() { rows = nested.query(node.GetSelectStmt(), f.Results) })
		plan = nested.asResults(rows, f)
	})
	if f.Strict && b.err == nil {
		var given []*logical.Expr
		for i, parameter := range f.Parameters {
			given = append(given, logical.Builtin("is_not_null", logical.Outer(i, parameter.ValueType())))
		}
		plan.Root = logical.Where(plan.Root, given)
	}
	return plan
}

func parameterScope(object *catalogpb.Object) *enclosure {
	place := &enclosure{context: context{clause: "a function's parameters"}}
	for i, parameter := range object.GetFunction().Parameters {
		column := &logical.Column{Name: parameter.Name, Type: parameter.ValueType()}
		place.args.Pass(logical.Ref(column))
		place.scope = append(place.scope, entry{name: "$" + strconv.Itoa(i+1), column: column, hidden: true})
		if parameter.Name != "" {
			place.scope = append(place.scope, entry{table: object.Name, name: parameter.Name, column: column, hidden: true})
		}
	}
	return place
}

func (b *Binder) asResults(rows relation, f *catalogpb.Function) *logical.Plan {
	if b.err == nil && len(rows.scope) != len(f.Results) {
		b.failf(parse.NoLocation, sqlerr.InvalidFunction, "the query has %d columns, but the function returns %d", len(rows.scope), len(f.Results))
	}
	var wanted []types.Type
	for i, result := range f.Results {
		if wanted = append(wanted, result.ValueType()); b.err == nil && !convert.Allowed(rows.scope[i].column.Type, wanted[i], convert.Assignment) {
			b.failf(parse.NoLocation, sqlerr.InvalidFunction, "the query gives %s, but the function returns %s", rows.scope[i].column.Type, wanted[i])
		}
	}
	return b.retyped(rows, wanted)
}

// CheckFunction binds a new function's body, for its errors. The names in it are looked up again
// at each call.
func (b *Binder) CheckFunction(object *catalogpb.Object) error {
	b.functionBody(object, parse.NoLocation)
	return b.err
}
