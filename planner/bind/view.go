package bind

import (
	"cmp"
	"errors"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/calendar"
	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// maxBodies bounds how deeply views and functions nest.
const maxBodies = 64

// body is the view or function whose text a binder is reading.
type body struct {
	object *catalogpb.Object
	// caller is nil if the statement itself uses the object.
	caller *body
}

// references collects what a text that is to be stored refers to.
type references struct {
	mentions mentions
	readings []*catalogpb.Reading
	needs    []string
}

func (u *references) need(object *catalogpb.Object) {
	if u != nil && !slices.Contains(u.needs, object.Key()) {
		u.needs = append(u.needs, object.Key())
	}
}

// within binds the text of a view or a function with a binder of its own, which sees none of the
// statement's names and shares its limits. An error is blamed on the place of the use.
func (b *Binder) within(object *catalogpb.Object, sql string, location int32, bind func(*Binder, *pg.Node)) {
	depth := 0
	for outer := b.body; outer != nil; outer = outer.caller {
		if depth++; outer.object.Key() == object.Key() {
			b.failf(location, sqlerr.InvalidDefinition, "%s uses itself", object.Label())
		}
	}
	if depth >= maxBodies {
		b.failf(location, sqlerr.TooComplex, "views and functions may nest at most %d deep", maxBodies)
	}
	if object.GetFunction() != nil {
		b.require(access.Usage, object, location)
	}
	if !slices.Contains(b.Effects.Bodies, object) {
		b.Effects.Bodies = append(b.Effects.Bodies, object)
	}
	// The text is parsed at each use, so its bytes count as parts of the statement.
	if !b.spend(len(sql)) {
		return
	}
	source, err := parse.Parse(sql)
	if err == nil {
		nested := New(source, b.Catalog, nil, b.zone)
		nested.body, nested.Path, nested.Effects = &body{object, b.body}, b.Path, b.Effects
		nested.relations, nested.exprNodes, nested.Actor = b.relations, b.exprNodes, b.actorWithin(object)
		nested.InPlace = b.InPlace
		bind(nested, source.Node)
		b.relations, b.exprNodes, err = nested.relations, nested.exprNodes, nested.err
		b.volatileCalls += nested.volatileCalls
	}
	if failure, ok := errors.AsType[*sqlerr.Error](err); ok {
		placed := *failure
		if placed.Position = 0; b.body == nil {
			placed.Message = "in " + object.Label() + ": " + failure.Message
		}
		err = &placed
	}
	b.ok(location, err)
}

// stored reads the held WITH query, the table or the view of a name.
func (b *Binder) stored(name *pg.RangeVar) relation {
	if rows, ok := b.readHeld(name); ok {
		return rows
	}
	found, reading, err := b.resolve(name)
	if !b.ok(name.Location, err) || !b.require(access.Select, found.Record(), name.Location) {
		return oneRow()
	}
	def, rows := found.Table, oneRow()
	if found.Object.GetForeignTable() != nil {
		def = found.Object.AsTable()
		b.references.need(found.Object)
	}
	switch {
	case def != nil && slices.Contains(b.InPlace, def.Id):
		rows = b.inPlace(def, name.Location)
	case def != nil:
		rows = b.scan(def, &pg.Alias{Aliasname: cmp.Or(name.Alias.GetAliasname(), def.Name)})
	default:
		def, rows = found.Object.AsTable(), b.view(found.Object, name.Location)
		b.references.need(found.Object)
	}
	if b.err != nil {
		return oneRow()
	}
	b.references.read(name, def)
	var visible scope
	for i, e := range rows.scope {
		e.schema, e.table = def.Schema, def.Name
		if reading != nil {
			e.schema, e.table = reading.Schema, reading.Name
		}
		if reading != nil && !e.hidden {
			e.name = reading.Columns[def.Columns[i].Id]
		}
		if e.name != "" {
			visible = append(visible, e)
		}
	}
	rows.scope = visible
	return b.aliased(rows, name.Alias)
}

func written(name *pg.RangeVar) string {
	if name.Schemaname == "" {
		return lookup.Spell(".", name.Relname)
	}
	return lookup.Spell(".", name.Schemaname, name.Relname)
}

// resolve finds a table or a view. In a view's text it is the one that the name first meant.
func (b *Binder) resolve(name *pg.RangeVar) (found lookup.Relation, reading *catalogpb.Reading, err error) {
	var readings []*catalogpb.Reading
	if b.body != nil {
		readings = b.body.object.GetView().GetReadings()
	}
	if at := slices.IndexFunc(readings, func(r *catalogpb.Reading) bool { return r.Written == written(name) }); at >= 0 {
		reading = readings[at]
		name = &pg.RangeVar{Schemaname: reading.Schema, Relname: reading.Name}
	}
	if id := reading.GetTable(); id != 0 {
		found.Table = b.tableWithID(id)
		return found, reading, nil
	}
	found, err = b.Relation(name, "table", "view", "foreign table")
	return found, reading, err
}

func (u *references) read(name *pg.RangeVar, def *catalogpb.Table) {
	if u == nil {
		return
	}
	at := slices.IndexFunc(u.readings, func(r *catalogpb.Reading) bool { return r.Written == written(name) })
	if at < 0 {
		at = len(u.readings)
		u.readings = append(u.readings, &catalogpb.Reading{Written: written(name), Table: def.Id, Schema: def.Schema, Name: def.Name, Columns: map[uint32]string{}})
	}
	for _, column := range def.Declared() {
		if u.mentions.has(cmp.Or(name.Alias.GetAliasname(), def.Name), column.Name) {
			u.readings[at].Columns[column.Id] = column.Name
		}
	}
}

func (b *Binder) view(object *catalogpb.Object, location int32) relation {
	view, rows := object.GetView(), oneRow()
	b.within(object, view.Sql, location, func(nested *Binder, node *pg.Node) {
		zone, err := calendar.LoadSessionZone(view.Zone)
		if nested.ok(parse.NoLocation, err) {
			nested.zone, nested.Path, nested.viewQuery = zone, view.SearchPath, node.GetSelectStmt()
			if view.AddedColumns > 0 {
				dropIdleOrder(nested.viewQuery)
			}
			rows = nested.speltRows(nested.query(nested.viewQuery, nil))
		}
	})
	if b.err == nil {
		for i, column := range view.Columns {
			rows.scope[i].name = column.Name
		}
	}
	return rows
}

// View checks the query of a view whose schema and name are set, and fills in the rest.
func (b *Binder) View(object *catalogpb.Object, query *pg.Node, sql string) error {
	_, err := b.newView(object, query, sql)
	return err
}

func (b *Binder) newView(object *catalogpb.Object, query *pg.Node, sql string) (*logical.Plan, error) {
	view := &catalogpb.View{Sql: sql, Zone: b.zone.String(), SearchPath: b.Path}
	object.Definition = &catalogpb.Object_View{View: view}
	// As the view's own body, so that a replacement which would lead back to it is refused.
	b.body, b.references = &body{object: object}, &references{mentions: mentionsIn(query)}
	plan, err := b.Query(query.GetSelectStmt())
	if err != nil {
		return nil, err
	}
	view.Columns, view.Readings, object.Needs = catalogpb.ColumnsOf(plan.Fields()), b.references.readings, b.references.needs
	return plan, nil
}
