package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/logical"
	"freshet/planner/parse"
)

// recordFunctions make columns of the members of a JSON object, or of each in an array.
var recordFunctions = []string{"json_to_record", "json_to_recordset", "jsonb_to_record", "jsonb_to_recordset"}

// records binds a call that has a list of column definitions.
func (b *Binder) records(node *pg.Node, definitions []*pg.Node, in context) (columns []target) {
	call := node.GetFuncCall()
	if call == nil || !slices.Contains(recordFunctions, lastName(call.Funcname)) || len(call.Args) != 1 {
		return []target{{value: b.failf(parse.Location(node), sqlerr.Syntax, "only %s take a list of column definitions, and one argument", strings.Join(recordFunctions, ", "))}}
	}
	b.only(call, "funcname", "args", "funcformat")
	name, at, document := lastName(call.Funcname), call.Location, types.JSON
	if strings.HasPrefix(name, "jsonb") {
		document = types.JSONB
	}
	object := b.castTo(b.expr(call.Args[0], in), document, at)
	if strings.HasSuffix(name, "set") {
		object = b.unnest(b.apply("json_elements", at, object), at)
	} else {
		object = b.repeated(object, len(definitions)-1, name)
	}
	object = b.apply("json_record", at, object)
	for _, item := range definitions {
		definition := item.GetColumnDef()
		b.only(definition, "colname", "type_name", "is_local")
		columns = append(columns, target{name: definition.Colname, value: b.member(object, definition)})
	}
	return columns
}

func (b *Binder) member(object *logical.Expr, definition *pg.ColumnDef) *logical.Expr {
	t, err := Type(definition.TypeName)
	at := definition.Location
	switch {
	case !b.ok(at, err):
		return failed()
	case t.IsArray() || t.Length > 0:
		return b.fail(at, sqlerr.Unsupported("a record's column of type %s", t).WithHint("use jsonb or text"))
	}
	text := b.apply("->>", at, object, quoted(definition.Colname, at))
	if t.IsJSON() && b.err == nil {
		text = logical.Case(b.apply("is_not_null", at, text), b.apply("->", at, object, quoted(definition.Colname, at)), logical.Null(object.Type))
	}
	return b.castTo(text, t, at)
}
