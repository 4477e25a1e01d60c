package system

import (
	"slices"

	"freshet/internal/access"
	"freshet/planner/lookup"
	"freshet/proto/catalogpb"
)

// rowRule says whether a user who is no admin sees a row of a system table. It reads text columns by name.
type rowRule func(r *Rows, column func(name string) string) bool

// rowRules opens system tables to all users. One that is not listed is for admins.
var rowRules = map[string]rowRule{
	"system.tables":        aboutRelation("table"),
	"system.views":         aboutRelation("view"),
	"system.inputs":        knowsBothEnds,
	"system.files":         aboutRelation("table"),
	"system.producers":     aboutRelation("table"),
	"system.queries":       ownRow,
	"system.subscriptions": ownRow,
	"system.users":         ownRow,
	"system.tokens":        ownRow,
	"system.functions":     aboutSchema("function_schema"),
	"system.server":        everyRow,
	"system.limits":        everyRow,
	"system.latencies":     everyRow,
	"system.settings":      everyRow,

	"information_schema.schemata":          aboutSchema("schema_name"),
	"information_schema.routines":          aboutSchema("routine_schema"),
	"information_schema.tables":            aboutRelation("table"),
	"information_schema.columns":           aboutRelation("table"),
	"information_schema.views":             aboutRelation("table"),
	"information_schema.table_privileges":  aboutRelation("table"),
	"information_schema.sequences":         aboutRelation("sequence"),
	"information_schema.table_constraints": everyRow,
	"information_schema.key_column_usage":  everyRow,
	"information_schema.check_constraints": everyRow,
}

// everyRow is for a table that holds nothing of others, or that is made from Rows.all.
func everyRow(*Rows, func(string) string) bool { return true }

func ownRow(r *Rows, column func(string) string) bool {
	return column("user_name") == r.actor.Name()
}

func aboutSchema(name string) rowRule {
	return func(r *Rows, column func(string) string) bool {
		return r.actor.Has(access.Any, access.Schema(r.catalog, column(name)))
	}
}

// aboutRelation goes by the columns noun_schema and noun_name.
func aboutRelation(noun string) rowRule {
	return func(r *Rows, column func(string) string) bool {
		found, ok := lookup.Exactly(r.catalog, column(noun+"_schema"), column(noun+"_name"))
		return ok && r.actor.Has(access.Any, found.Record())
	}
}

// knowsBothEnds is the rule of system.inputs.
func knowsBothEnds(r *Rows, column func(string) string) bool {
	return aboutRelation("table")(r, column) && (aboutRelation("view")(r, column) || ownRow(r, column))
}

func ruleOf(def *catalogpb.Table) rowRule { return rowRules[def.Schema+"."+def.Name] }

func (r *Rows) shows(values []any) bool {
	if r.actor.IsAdmin() {
		return true
	}
	rule := ruleOf(r.def)
	return rule != nil && rule(r, func(name string) string {
		text, _ := values[slices.IndexFunc(r.def.Columns, func(column *catalogpb.Column) bool { return column.Name == name })].(string)
		return text
	})
}
