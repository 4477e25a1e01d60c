package function

import (
	"slices"

	"freshet/internal/kernel"
)

var privilegeTests = []*Function{
	privilegeTest("has_table_privilege", Relations, "a table"),
	privilegeTest("has_any_column_privilege", Relations, "a table's columns"),
	privilegeTest("has_sequence_privilege", Relations, "a sequence"),
	privilegeTest("has_schema_privilege", Schemas, "a schema"),
	privilegeTest("has_function_privilege", Routines, "a function"),
	privilegeTest("has_type_privilege", Types, "a type"),
	privilegeTest("has_database_privilege", Databases, "the database"),
	privilegeTest("pg_has_role", Roles, "a user"),
	// Rights are given on whole tables, so the column decides nothing.
	privilegeTest("has_column_privilege", Relations, "a table's column", reference),
}

// privilegeTest takes an optional user, an object, any parts of it, and a list of privileges.
func privilegeTest(name string, class Class, object string, parts ...param) *Function {
	own := slices.Concat(takes(reference), parts, takes(text))
	build := catalogValue(func(c Catalog, r kernel.Row) (held, ok bool, err error) {
		var user int64
		if len(r.Args) > len(own) {
			if user, err = oidOf(c, Roles, r, 0); err != nil || user == 0 {
				return false, true, err
			}
		}
		oid, err := oidOf(c, class, r, len(r.Args)-len(own))
		if err != nil {
			return false, false, err
		}
		return c.Holds(user, class, oid, r.Text(len(r.Args)-1))
	})
	return onCatalog(name, "Whether a user, or else the session's, has one of a list of privileges on "+object+".",
		append(own.gives(boolean, build).byNameOrOID(), append(takes(reference), own...).gives(boolean, build).byNameOrOID()...)...)
}
