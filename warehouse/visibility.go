package warehouse

import (
	"slices"

	"freshet/internal/access"
	"freshet/planner/lookup"
	"freshet/proto/catalogpb"
)

// Tables lists what the session's user has some right on: the tables and streams, then the system
// tables and the views, which have the id 0. The records must not be changed.
func (s *Session) Tables() []*catalogpb.Table {
	actor, c, _ := s.actor()
	return visibleTables(actor, withViews(c.Tables(), c))
}

func visibleTables(actor *access.Actor, tables []*catalogpb.Table) []*catalogpb.Table {
	return slices.DeleteFunc(slices.Clone(tables), func(def *catalogpb.Table) bool { return !actor.Has(access.Any, def) })
}

// Schemas lists, in order, the schemas that the session's user has some right on.
func (s *Session) Schemas() []string {
	actor, c, _ := s.actor()
	schemas := slices.Sorted(slices.Values(lookup.Schemas(c)))
	return slices.DeleteFunc(schemas, func(name string) bool { return !actor.Has(access.Any, access.Schema(c, name)) })
}

// mayRead reports whether the session's user may read all of a table.
func (s *Session) mayRead(id uint64) bool {
	actor, c, err := s.actor()
	def := c.stored.Table(id)
	return err == nil && def != nil && actor.Has(access.Select, def)
}

// rowRule says whether a user who is no admin sees a row of a system table. It reads text columns by name.
type rowRule func(d *describer, column func(name string) string) bool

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

// everyRow is for a table that holds nothing of others, or that is made from describer.all.
func everyRow(*describer, func(string) string) bool { return true }

func ownRow(d *describer, column func(string) string) bool {
	return column("user_name") == d.actor.Name()
}

func aboutSchema(name string) rowRule {
	return func(d *describer, column func(string) string) bool {
		return d.actor.Has(access.Any, access.Schema(d.catalog, column(name)))
	}
}

// aboutRelation goes by the columns noun_schema and noun_name.
func aboutRelation(noun string) rowRule {
	return func(d *describer, column func(string) string) bool {
		found, ok := lookup.Exactly(d.catalog, column(noun+"_schema"), column(noun+"_name"))
		return ok && d.actor.Has(access.Any, found.Record())
	}
}

func ruleOf(def *catalogpb.Table) rowRule { return rowRules[def.Schema+"."+def.Name] }

func (d *describer) shows(values []any) bool {
	if d.actor.IsAdmin() {
		return true
	}
	rule := ruleOf(d.def)
	return rule != nil && rule(d, func(name string) string {
		text, _ := values[slices.IndexFunc(d.def.Columns, func(column *catalogpb.Column) bool { return column.Name == name })].(string)
		return text
	})
}
