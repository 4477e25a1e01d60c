// Package system makes the rows of the tables that describe the server, and decides who sees which.
//
// Every row passes through Rows.Add, which is the one place where its table's rule is applied.
// information_schema, and the tables of users and tokens, come from the catalog and are described
// here. The warehouse describes those that show running work. A Rows belongs to one goroutine.
package system

import (
	"slices"
	"time"

	"freshet/internal/access"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/lookup"
	"freshet/proto/catalogpb"
)

// Table is one that is made from the catalog alone.
type Table struct {
	Def      *catalogpb.Table
	Describe func(*Rows)
}

// CatalogTables lists them.
var CatalogTables = slices.Concat(accessTables, informationTables)

// Define returns a table's record. Only admins may read it, unless it has a rule in rules.go.
func Define(schema, name string, fields ...[]types.Field) *catalogpb.Table {
	def := catalogpb.Unstored(schema, name, slices.Concat(fields...)...)
	if ruleOf(def) != nil {
		def.Acl = access.OpenTo(access.Select)
	}
	return def
}

// Texts declares columns of type TEXT.
func Texts(names ...string) []types.Field { return Typed(types.Text, names...) }

// Bigints declares columns of type BIGINT.
func Bigints(names ...string) []types.Field { return Typed(types.Int64, names...) }

// Typed declares columns of one type.
func Typed(t types.Type, names ...string) (fields []types.Field) {
	for _, name := range names {
		fields = append(fields, types.Field{Name: name, Type: t})
	}
	return fields
}

// Rows gathers what one user sees of a table.
type Rows struct {
	vector.Batch
	def     *catalogpb.Table
	catalog lookup.Catalog
	actor   *access.Actor
	// all lists the tables that the actor may know of, the system tables too.
	all []*catalogpb.Table
}

// NewRows starts the rows of a table that Define has made.
func NewRows(def *catalogpb.Table, catalog lookup.Catalog, actor *access.Actor) *Rows {
	r := &Rows{def: def, catalog: catalog, actor: actor, all: Visible(actor, catalog.Tables())}
	for _, column := range def.Declared() {
		r.Cols = append(r.Cols, vector.New(column.ValueType()))
	}
	return r
}

// Add appends a row, if the actor may see it. A value is nil, a bool, a string, an int, an int64, a float64, a time.Time or a time.Duration.
func (r *Rows) Add(values ...any) {
	if !r.shows(values) {
		return
	}
	r.Len++
	for i, column := range r.Cols {
		switch value := values[i].(type) {
		case nil:
			column.AppendNulls(1)
		case string:
			column.AppendBytes([]byte(value))
		case bool:
			vector.Append(column, value)
		case int:
			vector.Append(column, int32(value))
		case float64:
			vector.Append(column, value)
		case time.Time:
			vector.Append(column, value.UnixMicro())
		case time.Duration:
			vector.Append(column, types.IntervalValue{Micros: value.Microseconds()})
		default:
			vector.Append(column, value.(int64))
		}
	}
}

// ValueIf is NULL unless the value is present.
func ValueIf(present bool, value any) any {
	if present {
		return value
	}
	return nil
}

// OrNull is NULL for no text.
func OrNull(text string) any { return ValueIf(text != "", text) }

// TimeOrNull is NULL for the zero time.
func TimeOrNull(t time.Time) any { return ValueIf(!t.IsZero(), t) }

// Visible returns the tables on which an actor has some right.
func Visible(actor *access.Actor, tables []*catalogpb.Table) []*catalogpb.Table {
	return slices.DeleteFunc(slices.Clone(tables), func(def *catalogpb.Table) bool { return !actor.Has(access.Any, def) })
}

// WithViews adds to some tables the catalog's views and foreign tables, which have the id 0.
func WithViews(tables []*catalogpb.Table, c lookup.Catalog) []*catalogpb.Table {
	tables = slices.Clip(tables)
	for _, object := range c.Objects() {
		if object.HasRows() {
			tables = append(tables, object.AsTable())
		}
	}
	return tables
}
