package parse

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"freshet/internal/sqlerr"
)

// Only refuses, by name, any clause of a node that is set and is not among those that the
// caller handles. So a clause that nobody thought of is an error, and never ignored.
func Only(node proto.Message, handled ...protoreflect.Name) error {
	message := node.ProtoReflect()
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if name := field.Name(); name != "location" && !slices.Contains(handled, name) && message.Has(field) {
			return ErrorAt(locationIn(message), sqlerr.Unsupported("%s", sqlName(name)))
		}
	}
	return nil
}

// Refuse names a node that its reader has no case for.
func Refuse(node *pg.Node) error {
	field := variantOf(node)
	return ErrorAt(Location(node), sqlerr.Unsupported("%s", sqlName(field.Name())))
}

func variantOf(node *pg.Node) protoreflect.FieldDescriptor {
	message := node.ProtoReflect()
	return message.WhichOneof(message.Descriptor().Oneofs().Get(0))
}

// Location returns the place to blame for a node. It uses reflection, so it is for errors.
func Location(node *pg.Node) int32 {
	if node.GetNode() == nil {
		return NoLocation
	}
	return locationIn(node.ProtoReflect().Get(variantOf(node)).Message())
}

func locationIn(message protoreflect.Message) int32 {
	if field := message.Descriptor().Fields().ByName("location"); field != nil {
		return int32(message.Get(field).Int())
	}
	return NoLocation
}

// sqlNames says how users know the fields and nodes of the tree that Freshet refuses.
var sqlNames = map[protoreflect.Name]string{
	"access_method": "USING a table access method",
	"agg_order":     "ORDER BY in an aggregate", "agg_within_group": "WITHIN GROUP", "alias": "an alias for a join",
	"coldeflist": "a list of column definitions", "chain": "AND CHAIN", "coll_clause": "COLLATE", "collate_clause": "COLLATE", "collation": "COLLATE",
	"current_of_expr": "WHERE CURRENT OF", "cycle_clause": "CYCLE", "defnamespace": "a qualified option name", "expr": "an index on an expression",
	"fdwoptions": "OPTIONS", "func_variadic": "VARIADIC",
	"including": "INCLUDE", "index_including_params": "INCLUDE",
	"indexname": "USING INDEX", "indexspace": "TABLESPACE", "indirection": "assigning to part of a column", "inh_relations": "INHERITS or PARTITION OF",
	"initdeferred": "INITIALLY DEFERRED", "into_clause": "SELECT INTO", "is_local": "SET LOCAL", "is_no_inherit": "NO INHERIT",
	"json_array_agg": "JSON_ARRAYAGG", "json_array_query_constructor": "JSON_ARRAY of a query", "json_func_expr": "a JSON path query",
	"json_object_agg": "JSON_OBJECTAGG", "json_table": "JSON_TABLE",
	"join_using_alias": "an alias for USING", "multi_assign_ref": "assigning a subquery to a list of columns",
	"named_arg_expr": "a named argument", "of_typename": "a typed table", "opclass": "an operator class",
	"options": "WITH options here", "partspec": "PARTITION BY", "pct_type": "%TYPE",
	"range_table_func": "XMLTABLE", "range_table_sample": "TABLESAMPLE",
	"row_expr": "a row constructor outside a comparison", "search_clause": "SEARCH", "set_to_default": "DEFAULT in this place", "skip_validation": "NOT VALID",
	"storage_name": "STORAGE", "table_like_clause": "CREATE TABLE with LIKE",
	"table_space": "TABLESPACE", "tablespacename": "TABLESPACE", "use_op": "ORDER BY with USING",
	"va_cols": "VACUUM of a column", "where_clause": "a partial index",
}

func sqlName(name protoreflect.Name) string {
	if known, ok := sqlNames[name]; ok {
		return known
	}
	return strings.ToUpper(strings.ReplaceAll(string(name), "_", " "))
}

// Names returns the strings of a list of names. A * is "".
func Names(list []*pg.Node) []string {
	names := make([]string, len(list))
	for i, node := range list {
		names[i] = node.GetString_().GetSval()
	}
	return names
}

// OptionValue returns the text of the word, number or quoted literal that an option or a setting
// is given. It is "" if there is none.
func OptionValue(node *pg.Node) string {
	constant := node.GetAConst()
	if whole := cmp.Or(node.GetInteger(), constant.GetIval()); whole != nil {
		return strconv.Itoa(int(whole.Ival))
	}
	return cmp.Or(
		cmp.Or(node.GetString_(), constant.GetSval()).GetSval(),
		cmp.Or(node.GetFloat(), constant.GetFval()).GetFval(),
		strings.Join(Names(node.GetTypeName().GetNames()), "."),
	)
}

// Each visits the nodes of one type under root, parents first.
func Each[T proto.Message](root *pg.Node, visit func(T)) {
	walk(root.ProtoReflect(), func(message protoreflect.Message) {
		if node, ok := message.Interface().(T); ok {
			visit(node)
		}
	})
}

func replaceStrings(root *pg.Node, replacements map[string]string) {
	walk(root.ProtoReflect(), func(message protoreflect.Message) {
		message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			if text, ok := value.Interface().(string); ok && replacements[text] != "" {
				message.Set(field, protoreflect.ValueOfString(replacements[text]))
			}
			return true
		})
	})
}

func walk(message protoreflect.Message, visit func(protoreflect.Message)) {
	visit(message)
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				walk(value.List().Get(i).Message(), visit)
			}
		default:
			walk(value.Message(), visit)
		}
		return true
	})
}

// Alike reports whether two trees differ only in where they were written.
func Alike(a, b *pg.Node) bool { return alike(a.ProtoReflect(), b.ProtoReflect()) }

func alike(a, b protoreflect.Message) bool {
	fields := a.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if field.Name() == "location" || !a.Has(field) && !b.Has(field) {
			continue
		}
		x, y, same := a.Get(field), b.Get(field), a.Has(field) == b.Has(field)
		switch {
		case !same:
		case field.Message() == nil:
			same = x.Equal(y)
		case field.IsList():
			same = x.List().Len() == y.List().Len()
			for j := 0; same && j < x.List().Len(); j++ {
				same = alike(x.List().Get(j).Message(), y.List().Get(j).Message())
			}
		default:
			same = alike(x.Message(), y.Message())
		}
		if !same {
			return false
		}
	}
	return true
}
