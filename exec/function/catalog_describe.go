package function

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"freshet/internal/kernel"
	"freshet/internal/pgtypes"
	"freshet/internal/vector"
)

// describers write out what the catalog holds.
var describers = []*Function{
	{
		Name: "format_type", Description: "A type's name in SQL, from its OID and its modifier.", readsCatalog: true, seesNulls: true,
		overloads: []overload{takes(bigint, integer).gives(text, catalogText(formatType))},
	},
	onCatalog("pg_get_userbyid", "The name of an owner.", takes(bigint).gives(text, catalogText(func(c Catalog, r kernel.Row) (string, bool, error) {
		name, ok := c.Owner(r.Int(0))
		if !ok {
			name = fmt.Sprintf("unknown (OID=%d)", r.Int(0))
		}
		return name, true, nil
	}))),
	onCatalog("pg_get_expr", "The SQL of an expression in pg_attrdef or pg_constraint.", takes(text, bigint, boolean).gives(text, shared(kernel.Copy)).lastOptional()...),
	onCatalog("pg_get_viewdef", "The query of a view or a materialized view.", slices.Concat(
		takes(reference).gives(text, catalogText(viewDefinition)).byNameOrOID(),
		takes(reference, boolean).gives(text, catalogText(viewDefinition)).byNameOrOID(),
		takes(bigint, integer).gives(text, catalogText(viewDefinition)).byNameOrOID())...),
	onCatalog("pg_get_indexdef", "The statement that creates an index, or the name of one of its columns.",
		takes(bigint).gives(text, defining(OfIndex)), takes(bigint, bigint, boolean).gives(text, catalogText(indexDefinition))),
	onCatalog("pg_get_constraintdef", "The clause that makes a constraint.", takes(bigint, boolean).gives(text, defining(OfConstraint)).lastOptional()...),
	onCatalog("pg_get_function_arguments", "The parameters of a SQL function.", takes(bigint).gives(text, defining(OfArguments))),
	onCatalog("pg_get_function_identity_arguments", "The parameters of a SQL function, without their defaults.", takes(bigint).gives(text, defining(OfIdentityArguments))),
	onCatalog("pg_get_function_result", "What a SQL function returns.", takes(bigint).gives(text, defining(OfResult))),
	onCatalog("pg_get_functiondef", "The statement that creates a SQL function.", takes(bigint).gives(text, defining(OfFunction))),
	onCatalog("pg_get_serial_sequence", "The sequence that a table's column owns, or NULL.", takes(text, text).gives(text, catalogText(serialSequence))),

	fixedFact("version", "The release of PostgreSQL that clients may take this server for.", takes().gives(text, fixedText("PostgreSQL "+pgtypes.ServerVersion+" (Freshet)"))),
	fixedFact("getdatabaseencoding", "The encoding of all text.", takes().gives(text, fixedText(encodingName))),
	fixedFact("pg_client_encoding", "The encoding of all text.", takes().gives(text, fixedText(encodingName))),
	fixedFact("pg_encoding_to_char", "The name of pg_database.encoding.", takes(bigint).gives(text, shared(kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		if r.Int(0) == Encoding {
			dst = append(dst, encodingName...)
		}
		return dst, nil
	})))),
	fixedFact("pg_keywords", "The words that quote_ident quotes, as pg_get_keywords lists them.",
		takes().gives(textArray, shared(kernel.EachText(func(dst []byte, _ kernel.Row) ([]byte, error) {
			return appendTexts(dst, slices.Sorted(maps.Keys(keywords))), nil
		})))),
}

// Encoding is PostgreSQL's number for UTF-8.
const Encoding, encodingName = 6, "UTF8"

// absentObjects ask about things that Freshet does not have. Each answers as PostgreSQL does when there is none.
var absentObjects = []*Function{
	absent("obj_description", "comments", takes(bigint), takes(bigint, text)),
	absent("shobj_description", "comments", takes(bigint, text)),
	absent("col_description", "comments", takes(bigint, bigint)),
	absent("pg_get_triggerdef", "triggers", takes(bigint), takes(bigint, boolean)),
	absent("pg_get_ruledef", "rules", takes(bigint), takes(bigint, boolean)),
	absent("pg_get_partkeydef", "partitions", takes(bigint)),
	absent("pg_get_partition_constraintdef", "partitions", takes(bigint)),
	absent("pg_get_statisticsobjdef_columns", "statistics objects", takes(bigint)),
	absent("pg_get_function_sqlbody", "function bodies but quoted ones", takes(bigint)),
	fixedFact("pg_tablespace_location", "No text: the one tablespace is the data folder.", takes(bigint).gives(text, fixedText(""))),
	fixedFact("pg_extension_names", "No names, as pg_available_extensions lists them: there are no extensions.", takes().gives(textArray, fixedText(""))),
	onCatalog("pg_ancestors", "No OIDs, as pg_partition_ancestors lists them: there are no partitions.", takes(reference).gives(arrayOf+bigint, fixedText("")).byNameOrOID()...),
	onCatalog("pg_relation_is_publishable", "False: there are no publications.", takes(reference).gives(boolean, fixedBool(false)).byNameOrOID()...),
	fixedFact("pg_is_in_recovery", "False: a server is never a standby.", takes().gives(boolean, fixedBool(false))),
	fixedFact("pg_is_other_temp_schema", "False: there are no temporary schemas.", takes(bigint).gives(boolean, fixedBool(false))),
	fixedFact("pg_my_temp_schema", "0: there are no temporary schemas.", takes().gives(bigint, shared(kernel.EachRow(func(kernel.Row) (int64, error) { return 0, nil })))),
	fixedFact("pg_collation_is_visible", "True: every collation is in pg_catalog.", takes(bigint).gives(boolean, fixedBool(true))),
}

func fixedFact(name, description string, overloads ...overload) *Function {
	return &Function{Name: name, Description: description, overloads: overloads}
}

func fixedText(value string) builder {
	return shared(kernel.EachText(func(dst []byte, _ kernel.Row) ([]byte, error) { return append(dst, value...), nil }))
}

func fixedBool(value bool) builder {
	return shared(kernel.EachRow(func(kernel.Row) (bool, error) { return value, nil }))
}

func absent(name, things string, signatures ...signature) *Function {
	f := onCatalog(name, "NULL: there are no "+things+".")
	for _, s := range signatures {
		f.overloads = append(f.overloads, s.gives(text, shared(func(out *vector.Vector, _ []*vector.Vector, rows int) error {
			out.AppendNulls(rows)
			return nil
		})))
	}
	return f
}

// spellOID writes an OID that nothing has.
func spellOID(oid int64) string {
	if oid == 0 {
		return "-"
	}
	return strconv.FormatInt(oid, 10)
}

func formatType(c Catalog, r kernel.Row) (string, bool, error) {
	if isNullArg(r, 0) {
		return "", false, nil
	}
	modifier := int32(-1)
	if !isNullArg(r, 1) {
		modifier = kernel.Get[int32](r, 1)
	}
	switch name, ok := c.TypeName(r.Int(0), modifier); {
	case ok:
		return name, true, nil
	case r.Int(0) == 0:
		return spellOID(0), true, nil
	}
	return "???", true, nil
}

func defining(what Definition) builder {
	return catalogText(func(c Catalog, r kernel.Row) (string, bool, error) {
		sql, ok := c.Define(what, r.Int(0), valueOr(r, 1, false))
		return sql, ok, nil
	})
}

// viewDefinition has no use for a second argument, since a query is kept as it was written.
func viewDefinition(c Catalog, r kernel.Row) (string, bool, error) {
	oid, err := oidOf(c, Relations, r, 0)
	sql, ok := c.Define(OfView, oid, false)
	return sql, ok, err
}

func indexDefinition(c Catalog, r kernel.Row) (sql string, ok bool, err error) {
	if r.Int(1) == 0 {
		sql, ok = c.Define(OfIndex, r.Int(0), kernel.Get[bool](r, 2))
	} else {
		sql, ok = c.IndexColumn(r.Int(0), r.Int(1))
	}
	return sql, ok, nil
}

func serialSequence(c Catalog, r kernel.Row) (string, bool, error) {
	table, err := c.Find(Relations, r.Text(0))
	if err != nil {
		return "", false, err
	}
	name, err := c.SerialSequence(table, r.Text(1))
	return name, name != "", err
}
