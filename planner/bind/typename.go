package bind

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/lookup"
	"freshet/planner/parse"
)

// typeNames has the names as the grammar gives them, and SQL's own for suggestions.
var typeNames = map[string]types.Type{
	"bool": types.Bool, "boolean": types.Bool,
	"int2": types.Int16, "smallint": types.Int16, "int4": types.Int32, "integer": types.Int32, "int8": types.Int64, "bigint": types.Int64,
	"float4": types.Float32, "real": types.Float32, "float8": types.Float64, "double": types.Float64, "numeric": types.Numeric,
	"text": types.Text, "varchar": types.Text, "bytea": types.Bytes,
	"date": types.Date, "timestamp": types.Timestamp, "timestamptz": types.TimestampTZ, "interval": types.Interval,
	"time": types.Time, "uuid": types.UUID, "json": types.JSON, "jsonb": types.JSONB,
}

// unbuiltTypes has PostgreSQL's types that are refused as such, and not as unknown names.
var unbuiltTypes = []string{
	"bigserial", "bit", "inet", "jsonpath", "money", "serial", "serial2", "serial4", "serial8",
	"smallserial", "timetz", "varbit", "xml",
}

// typeHints has other databases' names.
var typeHints = map[string]string{"string": "text", "datetime": "timestamp", "blob": "bytea", "tinyint": "smallint", "long": "bigint"}

// Type resolves a type's name.
func Type(node *pg.TypeName) (types.Type, error) {
	t, err := resolveType(node)
	switch {
	case err != nil:
	case len(node.ArrayBounds) > 1:
		err = errDimensions()
	case len(node.ArrayBounds) == 1:
		t = types.ArrayOf(t)
	}
	return t, parse.ErrorAt(node.Location, err)
}

func errDimensions() error {
	return sqlerr.Unsupported("an array of several dimensions").WithHint("use jsonb")
}

func resolveType(node *pg.TypeName) (types.Type, error) {
	if err := parse.Only(node, "names", "typmods", "typemod", "array_bounds"); err != nil {
		return types.Null, err
	}
	name := builtInName(node.Names)
	t, ok := typeNames[name]
	switch {
	case name == "bpchar":
		return t, sqlerr.Unsupported("the type char(n)").WithHint("use text or varchar(n)")
	case catalogTypes[name] != catalogType{}:
		return t, sqlerr.Unsupported("the type %s outside a cast", name)
	case slices.Contains(unbuiltTypes, name):
		return t, sqlerr.Unsupported("the type %s", name)
	case !ok:
		err := sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name)
		if hint, known := typeHints[name]; known {
			return t, err.WithHint("use %s", hint)
		}
		return t, lookup.Suggest(err, name, slices.Sorted(maps.Keys(typeNames)))
	case len(node.Typmods) == 0:
		return t, nil
	}
	modifiers := make([]int, len(node.Typmods))
	for i, modifier := range node.Typmods {
		number := modifier.GetAConst().GetIval()
		if number == nil {
			return t, sqlerr.New(sqlerr.Syntax, "the modifiers of type %s must be small whole numbers", name)
		}
		modifiers[i] = int(number.Ival)
	}
	return modified(t, name, modifiers)
}

func modified(t types.Type, name string, modifiers []int) (types.Type, error) {
	first, only := modifiers[0], len(modifiers) == 1
	switch {
	case t.Kind == types.KindDecimal && len(modifiers) <= 2:
		scale := append(modifiers, 0)[1]
		if first < 1 || first > types.MaxDecimalDigits || scale < 0 || scale > first {
			return t, sqlerr.New(sqlerr.InvalidParameterValue, "numeric needs a precision from 1 to %d, and a scale from 0 to the precision", types.MaxDecimalDigits)
		}
		return types.Decimal(first, scale), nil
	case name == "varchar" && only && first > 0:
		t.Length = int32(first)
		return t, nil
	case t.IsTimestamp() && only:
		if first != 6 && first != 9 {
			return t, sqlerr.Unsupported("the type %s(%d)", name, first).WithHint("%s keeps microseconds, and %[1]s(9) nanoseconds", name)
		}
		t.Precision = uint8(first)
		return t, nil
	case t == types.Time && only:
		if first != 6 {
			return t, sqlerr.Unsupported("the type time(%d)", first).WithHint("time keeps microseconds")
		}
		return t, nil
	case t == types.Interval:
		return t, sqlerr.Unsupported("an interval cut to some fields or digits")
	}
	return t, sqlerr.New(sqlerr.Syntax, "type %s does not take these modifiers", name)
}

// coarsePrecision returns the p of TIMESTAMP(p), TIMESTAMPTZ(p) or TIME(p), if it is less than a
// value keeps. Only a cast may name such a type.
func coarsePrecision(node *pg.TypeName) (digits int64, ok bool) {
	if t := typeNames[lastName(node.Names)]; !t.IsTimestamp() && t != types.Time || len(node.Typmods) != 1 || len(node.ArrayBounds) > 0 {
		return 0, false
	}
	number := node.Typmods[0].GetAConst().GetIval()
	return int64(number.GetIval()), number != nil && number.Ival < 6
}
