package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
)

// unnesting is a column of a table function: the elements of the array that a scalar function gives.
type unnesting struct{ column, function string }

// unnestings has the table functions that are unnest under other names. Those for JSON also serve JSONB.
var unnestings = map[string][]unnesting{
	"string_to_table":          {{"", "string_to_array"}},
	"regexp_split_to_table":    {{"", "regexp_split_to_array"}},
	"json_object_keys":         {{"", "json_keys"}},
	"json_array_elements":      {{"value", "json_elements"}},
	"json_array_elements_text": {{"value", "json_elements_text"}},
	"json_each":                {{"key", "json_keys"}, {"value", "json_values"}},
	"json_each_text":           {{"key", "json_keys"}, {"value", "json_values_text"}},
	"pg_available_extensions":  {{"name", "pg_extension_names"}, {"default_version", "pg_extension_names"}, {"comment", "pg_extension_names"}},
	"pg_get_keywords":          {{"word", "pg_keywords"}},
	"pg_partition_ancestors":   {{"relid", "pg_ancestors"}},
}

func unnestingsOf(name string) []unnesting {
	return unnestings[strings.Replace(name, "jsonb_", "json_", 1)]
}

// expandArray is a function of information_schema that gives each element with its position.
const expandArray = "_pg_expandarray"

var tableFunctions = func() []string {
	names := []string{"unnest", "generate_series", "generate_subscripts", "regexp_matches", expandArray, "pg_options_to_table"}
	for name := range unnestings {
		names = append(names, name, strings.Replace(name, "json_", "jsonb_", 1))
	}
	slices.Sort(names)
	return slices.Compact(names)
}()

// TableFunctions lists the functions that give rows.
func TableFunctions() []string { return tableFunctions }

func isTableFunction(name string) bool { return slices.Contains(tableFunctions, name) }

// tableCall binds a call of a table function. A column that it does not name has no name.
func (b *Binder) tableCall(node *pg.FuncCall, name string, in context) (columns []target) {
	b.only(node, "funcname", "args", "funcformat")
	args, at := b.exprs(node.Args, in), node.Location
	switch {
	case b.err != nil:
	case name == "generate_series":
		columns = []target{{value: b.series(args, at)}}
	case name == "generate_subscripts" && len(args) == 2:
		columns = []target{{value: b.subscriptOf(args[0], b.positions(args[0], args[1], at))}}
	case name == expandArray && len(args) == 1:
		columns = []target{{name: "x", value: b.unnest(args[0], at)}, {name: "n", value: b.positions(args[0], logical.Int64(1), at)}}
	case name == "pg_options_to_table" && len(args) == 1:
		option := b.unnest(b.castTo(args[0], types.ArrayOf(types.Text), at), at)
		columns = []target{
			{name: "option_name", value: b.apply("split_part", at, option, quoted("=", at), logical.Int64(1))},
			{name: "option_value", value: b.apply("substring", at, option, quoted("=(.*)", at))},
		}
	case name == "regexp_matches":
		columns = []target{{value: logical.Cast(b.unnest(b.apply("regexp_match_texts", at, args...), at), types.ArrayOf(types.Text))}}
	case name == "unnest":
		for _, arg := range args {
			columns = append(columns, target{value: b.unnest(arg, at)})
		}
	case strings.HasPrefix(name, "json") && len(args) == 1 && isOpen(args[0]):
		if args[0] = b.coerce(args[0], types.JSON); strings.HasPrefix(name, "jsonb") {
			args[0] = b.coerce(args[0], types.JSONB)
		}
		fallthrough
	default:
		for _, part := range unnestingsOf(name) {
			columns = append(columns, target{name: part.column, value: b.unnest(b.apply(part.function, at, slices.Clone(args)...), at)})
		}
	}
	if len(columns) == 0 {
		return []target{{value: b.failf(at, sqlerr.UndefinedFunction, "the function %s does not take %d arguments", name, len(args))}}
	}
	return columns
}

func (b *Binder) unnest(array *logical.Expr, location int32) *logical.Expr {
	if !array.Type.IsArray() {
		return b.failf(location, sqlerr.UndefinedFunction, "unnest needs an array, not %s", b.settle(array).Type)
	}
	elements := located(logical.Unnest(array), location)
	if array.Alias.IsOID() {
		return logical.Aliased(elements, array.Alias)
	}
	return elements
}

// positions counts from 1 to the length of an array.
func (b *Binder) positions(array, dimension *logical.Expr, location int32) *logical.Expr {
	return b.series([]*logical.Expr{b.coerce(logical.Int64(1), types.Int32), b.apply("array_length", location, array, dimension)}, location)
}

func (b *Binder) series(args []*logical.Expr, location int32) *logical.Expr {
	if len(args) == 2 {
		args = append(args, b.coerce(logical.Int64(1), types.Int32))
	}
	if len(args) != 3 {
		return b.failf(location, sqlerr.UndefinedFunction, "generate_series takes a start, a stop and a step")
	}
	isTime := func(e *logical.Expr) bool { return e.Type.IsTimestamp() || e.Type == types.Date }
	var t, step types.Type
	if slices.ContainsFunc(args, isTime) || args[2].Type == types.Interval {
		if t, step = b.commonType(args[:2], "generate_series"), types.Interval; t == types.Date || isOpen(args[0]) && isOpen(args[1]) {
			t = types.TimestampTZ
		}
	} else {
		t = b.commonType(append(slices.Clip(args), logical.Null(types.Int32)), "generate_series")
		step = t
	}
	numbers := step != types.Interval && (t.IsInteger() || t.Kind == types.KindDecimal)
	if !numbers && (!t.IsTimestamp() || !isOpen(args[2]) && args[2].Type != types.Interval) {
		return b.failf(location, sqlerr.UndefinedFunction, "generate_series takes integers or decimals, or two timestamps and an interval")
	}
	return located(logical.Series(b.coerce(args[0], t), b.coerce(args[1], t), b.coerce(args[2], step)), location)
}

// functionsInFrom binds one function, or several that ROWS FROM lists.
func (b *Binder) functionsInFrom(node *pg.RangeFunction) relation {
	b.only(node, "lateral", "ordinality", "is_rowsfrom", "functions", "alias", "coldeflist")
	var out relation
	var sets []*logical.Expr
	for _, item := range node.Functions {
		parts := item.GetList().Items
		definitions := slices.Concat(parts[1].GetList().GetItems(), node.Coldeflist)
		columns, name := b.functionInFrom(parts[0], definitions)
		isWhole := len(node.Functions) == 1 && len(columns) == 1 && len(definitions) == 0
		for _, column := range columns {
			if isWhole {
				column.name = cmp.Or(column.name, node.Alias.GetAliasname())
			}
			sets = append(sets, column.value)
			out.scope = append(out.scope, entry{table: name, name: cmp.Or(column.name, name), isWhole: isWhole && !node.Ordinality})
		}
	}
	if !b.fits(len(sets), "columns") {
		return oneRow()
	}
	columns := evaluateTogether(&out.node, sets)
	for i, column := range columns[:len(sets)] {
		out.scope[i].column, column.Name = column, out.scope[i].name
	}
	if ordinal := columns[len(sets)]; node.Ordinality {
		out.scope = append(out.scope, entry{table: out.scope[0].table, name: ordinal.Name, column: ordinal})
	}
	return b.aliased(out, node.Alias)
}

// evaluateTogether makes the rows of some values, each single or computed from one set, and returns
// a column for each, and then one that numbers the rows.
func evaluateTogether(rows *logical.Node, values []*logical.Expr) (columns []*logical.Column) {
	var sets []*logical.Expr
	places, once := make([]int, len(values)), logical.Series(logical.Int64(1), logical.Int64(1), logical.Int64(1))
	for i, value := range values {
		set := cmp.Or(value.Find((*logical.Expr).IsSet), once)
		if places[i] = slices.Index(sets, set); places[i] < 0 {
			places[i], sets = len(sets), append(sets, set)
		}
	}
	expand := logical.NewExpand(oneRow().node, sets)
	expand.Ordinal = &logical.Column{Name: "ordinality", Type: types.Int64}
	var computed logical.Compute
	for i, value := range values {
		element := logical.Ref(expand.Calls[places[i]].Result)
		if sets[places[i]] == once {
			value = logical.Case(logical.Builtin("is_not_null", element), value, logical.Null(value.Type))
		}
		columns = append(columns, computed.Column(withElement(value, element)))
	}
	*rows = computed.Over(expand)
	return append(columns, expand.Ordinal)
}

// withElement returns e with a value in place of its set.
func withElement(e, element *logical.Expr) *logical.Expr {
	if e.IsSet() {
		return element
	}
	return e.MapArgs(func(arg *logical.Expr) *logical.Expr { return withElement(arg, element) })
}

// functionInFrom returns the sets that a call gives, and the function's name. A scalar function
// gives a set of one.
func (b *Binder) functionInFrom(node *pg.Node, definitions []*pg.Node) ([]target, string) {
	in := context{clause: "FROM"}
	if len(definitions) > 0 {
		return b.records(node, definitions, in), b.impliedName(node, nil)
	}
	if call := node.GetFuncCall(); call != nil && isTableFunction(lastName(call.Funcname)) {
		return b.tableCall(call, lastName(call.Funcname), in), lastName(call.Funcname)
	}
	value := b.settle(b.expr(node, in))
	return []target{{value: value}}, b.targetName(&pg.ResTarget{Val: node}, nil)
}

// setInList binds a table function in a select list. It stays in its expression until expandSets.
func (b *Binder) setInList(node *pg.FuncCall, name string, in context) *logical.Expr {
	if in.sets == nil {
		return b.refuse(node.Location, "the table function %s in %s", name, in.clause)
	}
	columns := b.tableCall(node, name, in)
	switch *in.sets = true; {
	case len(columns) == 1:
		return columns[0].value
	case name == expandArray:
		return b.numbered(columns, node.Location)
	}
	return b.fail(node.Location, sqlerr.Unsupported("a table function of several columns in %s", in.clause).WithHint("move it to FROM"))
}

// expandSets evaluates the table functions in some expressions of a block, innermost first, and
// makes all its expressions read the results.
func (b *Binder) expandSets(q *block, in []**logical.Expr) {
	for q.hasSets && b.err == nil {
		var calls []*logical.Expr
		for _, place := range in {
			b.innermostSets(*place, &calls)
		}
		if len(calls) == 0 || !b.countRelation() {
			return
		}
		expand := logical.NewExpand(q.node, calls)
		var rewrite func(e *logical.Expr) *logical.Expr
		rewrite = func(e *logical.Expr) *logical.Expr {
			if at := slices.IndexFunc(calls, e.Same); at >= 0 {
				return located(logical.Ref(expand.Calls[at].Result), e.Location)
			}
			return e.MapArgs(rewrite)
		}
		for _, place := range slices.Concat(in, q.outputPlaces()) {
			*place = rewrite(*place)
		}
		q.node = expand
	}
}

// innermostSets collects the table functions of an expression that hold no other, and reports
// whether it has any.
func (b *Binder) innermostSets(e *logical.Expr, calls *[]*logical.Expr) (found bool) {
	for _, arg := range e.Args {
		found = b.innermostSets(arg, calls) || found
	}
	switch {
	case found && (e.Op == logical.OpCase || e.Calls("coalesce")):
		b.refuse(e.Location, "a table function inside CASE or COALESCE")
	case !found && e.IsSet() && b.fits(len(*calls), "table functions") && !slices.ContainsFunc(*calls, e.Same):
		*calls = append(*calls, e)
	}
	return found || e.IsSet()
}
