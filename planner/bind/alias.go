package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/exec/function"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// The types of PostgreSQL's catalog are not the engine's. A cast to one gives a plain type, and if
// that alone would be read or written differently, the value carries a types.Alias. So a regclass
// compares, joins and sorts as the OID that it is, and becomes a name where it becomes text or
// leaves the query.

// catalogType is a type that a cast may name, and a column may not have.
type catalogType struct {
	values types.Type
	alias  types.Alias
}

var catalogTypes = map[string]catalogType{
	"oid": {values: types.Int64}, "name": {values: types.Text}, "char": {values: types.Text},
	"regclass": {types.Int64, types.RegClass}, "regtype": {types.Int64, types.RegType}, "regproc": {types.Int64, types.RegProc},
	"regnamespace": {types.Int64, types.RegNamespace}, "regrole": {types.Int64, types.RegRole},
	"int2vector": {types.ArrayOf(types.Int16), types.Vector}, "oidvector": {types.ArrayOf(types.Int64), types.Vector},
}

func builtInName(names []*pg.Node) string {
	return strings.TrimPrefix(strings.Join(parse.Names(names), "."), "pg_catalog.")
}

// catalogCast binds a cast to one of catalogTypes, and returns nil for any other.
func (b *Binder) catalogCast(node *pg.TypeCast, in context) *logical.Expr {
	name, at := builtInName(node.TypeName.Names), node.Location
	to, ok := catalogTypes[name]
	switch dimensions := len(node.TypeName.ArrayBounds); {
	case !ok:
		return nil
	case len(node.TypeName.Typmods) > 0:
		return b.failf(at, sqlerr.Syntax, "type %s does not take these modifiers", name)
	case dimensions > 1 || dimensions == 1 && to.alias != types.NoAlias:
		return b.refuse(at, "the type %s[]", name)
	case dimensions == 1:
		return b.castNode(node, types.ArrayOf(to.values), in)
	}
	e := b.expr(node.Arg, in)
	switch isText := isOpen(e) || e.Type.Kind == types.KindText; {
	case name == "char":
		return b.apply("left", at, b.castTo(e, types.Text, at), logical.Int64(1))
	case to.alias.IsOID() && isText:
		e = b.apply(name+"in", at, e)
	case to.alias.IsOID() && !e.Type.IsInteger():
		return b.failf(at, sqlerr.CannotCast, "cannot cast %s to %s", e.Type, name)
	case to.alias == types.Vector && isText:
		e = b.apply("string_to_array", at, e, quoted(" ", at))
	}
	return logical.Aliased(b.castTo(e, to.values, at), to.alias)
}

// aliasAfterCast is what a cast to a plain type leaves of a value's alias.
func aliasAfterCast(e *logical.Expr, to types.Type) types.Alias {
	if e.Alias.CountsFromZero() && to.IsArray() {
		return types.FromZero
	}
	return types.NoAlias
}

// spelt returns the text of a value that has an alias, and any other value as it is.
func (b *Binder) spelt(e *logical.Expr) *logical.Expr {
	switch at := e.Location; {
	case e.Alias.IsOID() && e.Type.IsArray():
		return b.fail(at, sqlerr.Unsupported("writing an array of %s", e.Alias).WithHint("cast its elements to text or to oid"))
	case e.Alias.IsOID():
		return b.apply(e.Alias.String()+"out", at, e)
	case e.Alias == types.Vector:
		return b.apply("array_to_string", at, e, quoted(" ", at))
	case e.Alias == types.Numbered:
		fields := b.apply("array_to_string", at, e, quoted(",", at), quoted("", at))
		return b.apply("||", at, b.apply("||", at, quoted("(", at), fields), quoted(")", at))
	}
	return e
}

func (b *Binder) eachSpelt(exprs []*logical.Expr) []*logical.Expr {
	for i, e := range exprs {
		exprs[i] = b.spelt(e)
	}
	return exprs
}

// speltRows returns rows as they leave a query.
func (b *Binder) speltRows(rows relation) relation {
	var compute logical.Compute
	for i, e := range rows.scope {
		if e.column.Alias != types.NoAlias {
			rows.scope[i].column = compute.Column(logical.Aliased(b.spelt(logical.Ref(e.column)), types.NoAlias))
		}
	}
	rows.node = compute.Over(rows.node)
	return rows
}

// speltResult is speltRows for a whole statement. The text of an int2vector keeps its alias, for Plan.Fields.
func (b *Binder) speltResult(rows relation) *logical.Plan {
	unspelt := rows.plan().Output
	plan := b.speltRows(rows).plan()
	for i, column := range unspelt {
		if column.Alias == types.Vector && column.Type.Elem == types.KindInt16 && b.err == nil {
			plan.Output[i].Alias = types.Vector
		}
	}
	return plan
}

// sharedAlias is the alias of a choice among some values: that of all but the constants, if they agree.
func sharedAlias(values []*logical.Expr) (shared types.Alias) {
	varying := slices.DeleteFunc(slices.Clone(values), func(e *logical.Expr) bool { return e.Op == logical.OpConstant })
	for _, e := range varying {
		if shared = e.Alias; shared != varying[0].Alias {
			return types.NoAlias
		}
	}
	return shared
}

func hasAlias(e *logical.Expr) bool { return e.Alias != types.NoAlias }

// The functions that need to know of an argument's alias.
var (
	// choosers give one of their arguments.
	choosers = []string{"coalesce", "nullif", "greatest_skip_null", "least_skip_null"}
	// oidTakers compare or gather OIDs, as choosers, the six comparisons and the catalog's functions do.
	oidTakers = []string{"is_distinct_from", "is_not_distinct_from", "equal_any", "not_equal_any", "make_array"}
	// subscripters give a subscript of their first argument.
	subscripters = []string{"array_lower", "array_upper", "array_position"}
)

// spellsOIDs turns into names the arguments of a function that has no use for an OID, and reports whether there were any.
func (b *Binder) spellsOIDs(f *function.Resolved, args []*logical.Expr) (found bool) {
	if _, compares := f.Comparison(); compares || f.ReadsCatalog || slices.Contains(choosers, f.Name) || slices.Contains(oidTakers, f.Name) {
		return false
	}
	for i, arg := range args {
		if arg.Alias.IsOID() {
			args[i], found = b.spelt(arg), true
		}
	}
	return found
}

// followAliases finishes a call of which some argument has an alias.
func (b *Binder) followAliases(call *logical.Expr, args []*logical.Expr) *logical.Expr {
	switch {
	case call.Calls(choosers...), call.Calls("make_array"):
		return logical.Aliased(call, sharedAlias(args))
	case call.Calls(subscripters...):
		return b.subscriptOf(args[0], call)
	}
	return call
}

// subscriptOf turns a position in an array, counted from 1, into its subscript.
func (b *Binder) subscriptOf(array, position *logical.Expr) *logical.Expr {
	if !array.Alias.CountsFromZero() {
		return position
	}
	return b.apply("-", position.Location, position, b.coerce(logical.Int64(1), types.Int32))
}

// positionOf is the inverse of subscriptOf.
func (b *Binder) positionOf(array, subscript *logical.Expr) *logical.Expr {
	if !array.Alias.CountsFromZero() {
		return subscript
	}
	return b.apply("+", subscript.Location, subscript, logical.Int64(1))
}

// numbered makes one value of the two columns of _pg_expandarray, which drivers call in a select
// list and take apart further out. There is no type of rows, so it serves arrays of integers alone.
func (b *Binder) numbered(columns []target, at int32) *logical.Expr {
	element, position := columns[0].value, columns[1].value
	if !element.Type.IsInteger() {
		return b.fail(at, sqlerr.Unsupported("%s of %s[] in a select list", expandArray, element.Type).WithHint("move it to FROM"))
	}
	return logical.Aliased(b.apply("make_array", at, b.coerce(element, types.Int64), b.coerce(position, types.Int64)), types.Numbered)
}

// field binds (e).name.
func (b *Binder) field(e *logical.Expr, name string) *logical.Expr {
	switch {
	case e.Alias != types.Numbered || name == "":
		return b.refuse(e.Location, "selecting a field of a value")
	case name == "x":
		return b.apply("array_element", e.Location, e, logical.Int64(1))
	case name == "n":
		return b.coerce(b.apply("array_element", e.Location, e, logical.Int64(2)), types.Int32)
	}
	return b.failf(e.Location, sqlerr.UndefinedColumn, "the record has no field %q, only x and n", name)
}
