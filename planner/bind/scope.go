package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
)

// entry is a name by which a query knows a column.
type entry struct {
	// table is empty for a column that USING has merged, and schema for anything but a table
	// under its own name.
	schema, table, name string
	column              *logical.Column
	// hidden leaves it out of *.
	hidden bool
	// merged says that USING has taken over its bare name.
	merged bool
	// padded says that an outer join may give it NULL for want of a row.
	padded bool
	// isWhole says that it is all that a function in FROM gives, so the table's name is its name too.
	isWhole bool
	// literal is set if a query's column is a quoted literal or a NULL, which a set operation may still give a type.
	literal *logical.Expr
}

// scope is the columns that FROM provides, in the order of *.
type scope []entry

func (s scope) names() []string {
	names := make([]string, len(s))
	for i, e := range s {
		names[i] = e.name
	}
	return names
}

func (s scope) where(keep func(entry) bool) scope {
	if !slices.ContainsFunc(s, func(e entry) bool { return !keep(e) }) {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), func(e entry) bool { return !keep(e) })
}

func (s scope) tables() []string {
	var tables []string
	for _, e := range s {
		if e.table != "" && !slices.Contains(tables, e.table) {
			tables = append(tables, e.table)
		}
	}
	return tables
}

// qualified narrows a scope to what [[catalog.]schema.]table names, or to the bare names.
func (b *Binder) qualified(s scope, qualifier []string, location int32) scope {
	if len(qualifier) == 0 {
		return s.where(func(e entry) bool { return !e.merged })
	}
	path, table := qualifier[:len(qualifier)-1], qualifier[len(qualifier)-1]
	tables := s.tables()
	var found scope
	if places := b.Match(table, tables); len(places) == 1 {
		found = s.where(func(e entry) bool {
			return e.table == tables[places[0]] && (len(path) == 0 || slices.Equal(path, []string{e.schema}) || slices.Equal(path, []string{statement.Catalog, e.schema}))
		})
	}
	if len(found) > 0 {
		return found
	}
	err := lookup.Suggest(sqlerr.New(sqlerr.UndefinedTable, "FROM has no table %q", strings.Join(qualifier, ".")), table, tables)
	if at := slices.IndexFunc(s, func(e entry) bool { return e.table != "" && e.column.Scan != nil && e.column.Scan.Table.Name == table }); at >= 0 {
		err = err.WithHint("here it is called %q", s[at].table)
	}
	b.fail(location, err)
	return nil
}

// find returns the one entry of a name.
func (b *Binder) find(s scope, name string, location int32) (entry, bool) {
	names := s.names()
	switch places := b.Match(name, names); {
	case len(places) == 1:
		return s[places[0]], true
	case len(places) == 0:
		b.fail(location, lookup.Suggest(sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", name), name, names))
	default:
		err := sqlerr.New(sqlerr.AmbiguousColumn, "the column name %q is ambiguous", name)
		if first, second := s[places[0]], s[places[1]]; first.name != second.name {
			err = err.WithHint("write %q or %q, in double quotes", first.name, second.name)
		} else if first.table != second.table && first.table != "" && second.table != "" {
			err = err.WithHint("write %s.%s or %s.%s", first.table, name, second.table, name)
		}
		b.fail(location, err)
	}
	return entry{}, false
}

func isStar(ref *pg.ColumnRef) bool {
	return ref != nil && ref.Fields[len(ref.Fields)-1].GetAStar() != nil
}

// bareName returns the name that a node is, if it is no more than that.
func bareName(node *pg.Node) string {
	if fields := node.GetColumnRef().GetFields(); len(fields) == 1 {
		return fields[0].GetString_().GetSval()
	}
	return ""
}

func (b *Binder) columnRef(ref *pg.ColumnRef, s scope) *logical.Expr {
	if isStar(ref) {
		return b.refuse(ref.Location, "* inside an expression")
	}
	ref = b.spelledOut(ref, s)
	return b.valueOf(b.entryOf(ref, s), ref, s)
}

// spelledOut turns the e of "FROM jsonb_array_elements(x) AS e" into e.value, unless a column has that name.
func (b *Binder) spelledOut(ref *pg.ColumnRef, s scope) *pg.ColumnRef {
	if len(ref.Fields) > 1 || b.provides(s, ref) || b.owner(ref, s) != nil {
		return ref
	}
	for place := b.outer; ; s, place = place.scope, place.parent {
		if at := slices.IndexFunc(s, func(e entry) bool { return e.isWhole && e.table == lastName(ref.Fields) }); at >= 0 {
			return &pg.ColumnRef{Fields: []*pg.Node{ref.Fields[0], pg.MakeStrNode(s[at].name)}, Location: ref.Location}
		}
		if place == nil {
			return ref
		}
	}
}

// valueOf reads a column that a reference has found, in s or in an enclosing query.
func (b *Binder) valueOf(found entry, ref *pg.ColumnRef, s scope) *logical.Expr {
	if b.err != nil {
		return failed()
	}
	value := located(logical.Ref(found.column), ref.Location)
	if owner := b.owner(ref, s); owner != nil {
		return b.outer.inward(owner, value)
	}
	return value
}

// exactly finds [table.]name where it is spelt just so and is not ambiguous, as nearly every
// name is, without the copies that the full search makes.
func (s scope) exactly(names []string) (found entry, ok bool) {
	matches := 0
	for _, e := range s {
		if e.name == names[len(names)-1] && (len(names) == 1 && !e.merged || len(names) == 2 && e.table == names[0]) {
			found = e
			matches++
		}
	}
	return found, matches == 1
}

func (b *Binder) entryOf(ref *pg.ColumnRef, s scope) entry {
	names := parse.Names(ref.Fields)
	if found, ok := s.exactly(names); ok {
		return found
	}
	if owner := b.owner(ref, s); owner != nil {
		s = owner.scope
	}
	found, _ := b.find(b.qualified(s, names[:len(names)-1], ref.Location), names[len(names)-1], ref.Location)
	return found
}

// located gives a new expression its place in the statement.
func located(e *logical.Expr, location int32) *logical.Expr {
	e.Location = location
	return e
}
