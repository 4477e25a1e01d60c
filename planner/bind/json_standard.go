package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/types"
	"freshet/planner/logical"
)

// standardJSON binds the SQL standard's syntax for making and testing JSON.
func (b *Binder) standardJSON(node *pg.Node, in context) *logical.Expr {
	switch n := node.Node.(type) {
	case *pg.Node_JsonObjectConstructor:
		return b.jsonObject(n.JsonObjectConstructor, in)
	case *pg.Node_JsonArrayConstructor:
		return b.jsonArray(n.JsonArrayConstructor, in)
	case *pg.Node_JsonScalarExpr:
		return b.apply("to_json", n.JsonScalarExpr.Location, b.expr(n.JsonScalarExpr.Expr, in))
	case *pg.Node_JsonParseExpr:
		parsed := n.JsonParseExpr
		if parsed.UniqueKeys {
			return b.refuse(parsed.Location, "WITH UNIQUE KEYS")
		}
		return b.castTo(b.jsonValue(parsed.Expr, in), types.JSON, parsed.Location)
	case *pg.Node_JsonSerializeExpr:
		at := n.JsonSerializeExpr.Location
		return b.jsonAs(b.castTo(b.jsonValue(n.JsonSerializeExpr.Expr, in), types.JSON, at), n.JsonSerializeExpr.Output, types.Text, at)
	}
	return b.isJSON(node.GetJsonIsPredicate(), in)
}

func (b *Binder) jsonObject(node *pg.JsonObjectConstructor, in context) *logical.Expr {
	if node.Unique {
		return b.refuse(node.Location, "WITH UNIQUE KEYS")
	}
	var args []*logical.Expr
	for _, item := range node.Exprs {
		args = append(args, b.expr(item.GetJsonKeyValue().Key, in), b.jsonValue(item.GetJsonKeyValue().Value, in))
	}
	return b.constructJSON("json_build_object", node.AbsentOnNull, args, node.Output, node.Location)
}

func (b *Binder) jsonArray(node *pg.JsonArrayConstructor, in context) *logical.Expr {
	args := make([]*logical.Expr, len(node.Exprs))
	for i, item := range node.Exprs {
		args[i] = b.jsonValue(item.GetJsonValueExpr(), in)
	}
	return b.constructJSON("json_build_array", node.AbsentOnNull, args, node.Output, node.Location)
}

// constructJSON gives JSONB if any argument is, unless RETURNING says otherwise.
func (b *Binder) constructJSON(name string, skipsNulls bool, args []*logical.Expr, output *pg.JsonOutput, at int32) *logical.Expr {
	t := types.JSON
	if slices.Contains(logical.Types(args), types.JSONB) {
		t = types.JSONB
	}
	if skipsNulls {
		name += "_skip_null"
	}
	return b.jsonAs(b.apply(name, at, args...), output, t, at)
}

// jsonAs casts JSON to the type that RETURNING names, or else to t.
func (b *Binder) jsonAs(value *logical.Expr, output *pg.JsonOutput, t types.Type, at int32) *logical.Expr {
	if output != nil {
		var err error
		t, err = Type(output.TypeName)
		b.ok(at, err)
	}
	return b.castTo(value, t, at)
}

func (b *Binder) jsonValue(node *pg.JsonValueExpr, in context) *logical.Expr {
	value := b.expr(node.RawExpr, in)
	if node.Format.GetFormatType() == pg.JsonFormatType_JS_FORMAT_JSON && !value.Type.IsJSON() {
		return b.castTo(value, types.JSON, node.Format.Location)
	}
	return value
}

var jsonKinds = map[pg.JsonValueType]string{
	pg.JsonValueType_JS_TYPE_ANY: "value", pg.JsonValueType_JS_TYPE_SCALAR: "scalar",
	pg.JsonValueType_JS_TYPE_ARRAY: "array", pg.JsonValueType_JS_TYPE_OBJECT: "object",
}

func (b *Binder) isJSON(node *pg.JsonIsPredicate, in context) *logical.Expr {
	if node.UniqueKeys {
		return b.refuse(node.Location, "WITH UNIQUE KEYS")
	}
	e := b.expr(node.Expr, in)
	if e.Type.IsJSON() {
		e = b.coerce(e, types.Text)
	}
	return b.apply("is_json", node.Location, e, quoted(jsonKinds[node.ItemType], node.Location))
}
