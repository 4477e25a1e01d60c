package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

// valueType is a row of pg_type.
type valueType struct {
	oid, array, element int64
	name, category      string
	length              int16
}

// catalogTypes are the types that queries of the catalog name, and that no result has.
var catalogTypes = []*valueType{
	{oid: pgtypes.Int2VectorOID, element: 21, name: "int2vector", category: "A", length: -1},
	{oid: 30, element: 26, name: "oidvector", category: "A", length: -1},
	{oid: 24, name: "regproc", category: "N", length: 4},
	{oid: 2205, name: "regclass", category: "N", length: 4},
	{oid: 2206, name: "regtype", category: "N", length: 4},
	{oid: 4089, name: "regnamespace", category: "N", length: 4},
	{oid: 4096, name: "regrole", category: "N", length: 4},
	{oid: recordOID, name: "record", category: pseudoCategory, length: -1},
	{oid: 2279, name: "trigger", category: pseudoCategory, length: 4},
}

const (
	recordOID      = 2249
	pseudoCategory = "P"
)

var valueTypes, typeWithOID = func() ([]*valueType, map[int64]*valueType) {
	all, byOID := slices.Clone(catalogTypes), map[int64]*valueType{}
	for _, t := range pgtypes.All {
		all = append(all, &valueType{int64(t.OID), int64(t.ArrayOID), int64(t.ElementOID), t.Name, string(t.Category), t.Length})
	}
	for _, t := range all {
		byOID[t.oid] = t
	}
	return all, byOID
}()

func typeOf(t types.Type) *valueType { return typeWithOID[int64(pgtypes.Of(t).OID)] }

var typeTables = []*table{
	newTable("pg_type", 1247, fixedRows(valueTypes...),
		field("oid", func(t *valueType) int64 { return t.oid }),
		field("typname", func(t *valueType) string { return t.name }),
		always[int64](catalogOID, "typnamespace"), always[int64](serverOID, "typowner"),
		field("typlen", func(t *valueType) int16 { return t.length }),
		field("typbyval", (*valueType).isByValue),
		field("typtype", func(t *valueType) string { return choose(t.category == pseudoCategory, "p", "b") }),
		field("typcategory", func(t *valueType) string { return t.category }),
		field("typispreferred", func(t *valueType) bool { return slices.Contains(preferredTypes, t.name) }),
		field("typelem", func(t *valueType) int64 { return t.element }),
		field("typarray", func(t *valueType) int64 { return t.array }),
		typeRoutine("typinput", "in"), typeRoutine("typoutput", "out"), typeRoutine("typreceive", "recv"), typeRoutine("typsend", "send"),
		field("typalign", (*valueType).alignment), field("typstorage", (*valueType).storage), field("typcollation", (*valueType).collation),
		always(true, "typisdefined"), always(false, "typnotnull"), always(",", "typdelim"), always(int32(-1), "typtypmod"), always(int32(0), "typndims"),
		always(noOID, "typrelid", "typbasetype"), always(regproc(noOID), "typsubscript", "typmodin", "typmodout", "typanalyze"),
		null[string]("typdefaultbin", "typdefault"), null[[]string]("typacl")),

	newTable("pg_collation", 3456, fixedRows(collation{defaultCollation, "default", "d"}, collation{cCollation, "C", "c"}, collation{951, "POSIX", "c"}),
		field("oid", func(c collation) int64 { return c.oid }),
		field("collname", func(c collation) string { return c.name }),
		field("collprovider", func(c collation) string { return c.provider }),
		always[int64](catalogOID, "collnamespace"), always[int64](serverOID, "collowner"), always(true, "collisdeterministic"), always(int32(-1), "collencoding"),
		always("C", "collcollate", "collctype"), null[string]("colllocale", "collicurules", "collversion")),
}

type collation struct {
	oid            int64
	name, provider string
}

const defaultCollation, cCollation int64 = 100, 950

var preferredTypes = []string{"bool", "float8", "oid", "text", "timestamptz", "interval"}

func (t *valueType) isArray() bool   { return strings.HasPrefix(t.name, "_") }
func (t *valueType) isByValue() bool { return t.length > 0 && t.length <= 8 }

// scalar is an array's element, and any other type itself.
func (t *valueType) scalar() *valueType { return choose(t.isArray(), typeWithOID[t.element], t) }

// alignment and storage are PostgreSQL's for the type, and say nothing of how values lie here.
func (t *valueType) alignment() string {
	switch scalar := t.scalar(); {
	case scalar.length == 8 || scalar.name == "interval":
		return "d"
	case t.length == 2:
		return "s"
	case t.length == -1 || t.length == 4:
		return "i"
	}
	return "c"
}

func (t *valueType) storage() string {
	switch {
	case t.name == "numeric":
		return "m"
	case t.length > 0 || strings.HasSuffix(t.name, "vector"):
		return "p"
	}
	return "x"
}

func (t *valueType) collation() int64 {
	if scalar := t.scalar(); scalar.category == "S" {
		return choose(scalar.name == "name", cCollation, defaultCollation)
	}
	return noOID
}

// sqlNames has the names in SQL that are not typname. A modifier goes before the first " with".
var sqlNames = map[string]string{
	"bool": "boolean", "int2": "smallint", "int4": "integer", "int8": "bigint", "float4": "real", "float8": "double precision",
	"varchar": "character varying", "bpchar": "character", "char": `"char"`,
	"time": "time without time zone", "timestamp": "timestamp without time zone", "timestamptz": "timestamp with time zone",
}

// spell names the type in SQL. It is the inverse of pgtypes.Modifier.
func (t *valueType) spell(modifier int32) string {
	if t.isArray() {
		return t.scalar().spell(modifier) + "[]"
	}
	const header = 4
	name := cmp.Or(sqlNames[t.name], t.name)
	switch {
	case t.name == "numeric" && modifier >= header:
		return fmt.Sprintf("%s(%d,%d)", name, (modifier-header)>>16, int16(modifier-header))
	case t.category == "S" && modifier > header:
		return fmt.Sprintf("%s(%d)", name, modifier-header)
	case modifier >= 0:
		return strings.Replace(name, " with", fmt.Sprintf("(%d) with", modifier), 1)
	}
	return name
}

// TypeName implements function.Catalog.
func (*View) TypeName(oid int64, modifier int32) (string, bool) {
	if t := typeWithOID[oid]; t != nil {
		return t.spell(modifier), true
	}
	return "", false
}

// findType reads a type's name with the grammar, which knows SQL's many spellings.
func findType(text string) (int64, error) {
	var written *pg.TypeName
	if source, err := parse.Expression("NULL::" + text); err == nil && source.Node.GetTypeCast().GetArg().GetAConst() != nil {
		written = source.Node.GetTypeCast().TypeName
	}
	name := strings.TrimPrefix(strings.Join(parse.Names(written.GetNames()), "."), statement.CatalogSchema+".")
	if len(written.GetArrayBounds()) > 0 {
		name = "_" + name
	}
	if at := slices.IndexFunc(valueTypes, func(t *valueType) bool { return t.name == name }); at >= 0 {
		return valueTypes[at].oid, nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", text)
}
