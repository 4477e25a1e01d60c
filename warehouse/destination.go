package warehouse

import (
	"cmp"
	"context"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/bind"
	"freshet/planner/define"
	"freshet/planner/lookup"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// MaxColumns bounds a table's columns.
const MaxColumns = bind.MaxColumns

// Destination is the table for rows that bring their own columns, as it was when it was found. Once
// it has been made or altered, by Grow too, its uses fail with sqlerr.ConcurrentChange.
type Destination struct {
	// Table has no id if it is still to be made, as a stream with only its time column.
	Table  *catalogpb.Table
	actor  *access.Actor
	permit *permit
}

// FindDestination takes a name exactly, since rows that name two tables must not meet in one. An
// empty schema means those of search_path.
func (s *Session) FindDestination(schema, name string, time types.Field) (*Destination, error) {
	actor, tables, err := s.actor()
	if err != nil {
		return nil, err
	}
	schemas := []string{schema}
	if schema == "" {
		schemas = s.current().Path
	}
	d := &Destination{actor: actor}
	for _, schema := range schemas {
		if _, exists := lookup.Exactly(tables, schema, name); exists {
			if d.Table, err = s.findWritable(actor, tables, schema, name); err == nil {
				err = actor.Require(access.Insert, d.Table)
			}
			d.permit = &permit{session: s, needs: actor.Needs()}
			return d, err
		}
	}
	schema = cmp.Or(schema, s.Schema())
	if !lookup.HasSchema(tables, schema) || IsSystemSchema(schema) {
		return nil, sqlerr.New(sqlerr.UndefinedSchema, "there is no schema %q in which a stream can be made", schema)
	}
	if d.Table, err = define.FromFields(schema, name, []types.Field{time}, map[string]string{"time": time.Name}); err == nil {
		err = actor.Require(access.Create, access.Schema(tables, schema))
	}
	d.permit = &permit{session: s, needs: actor.Needs()}
	return d, err
}

// CheckNewColumn fails if the session cannot give the table a column of some name.
func (d *Destination) CheckNewColumn(name string) error {
	if err := define.CheckNewColumn(d.Table, name); err != nil || d.Table.Id == 0 || d.actor.Has(access.Own, d.Table) {
		return err
	}
	return sqlerr.Within(d.actor.Require(access.Own, d.Table), "adding the column %q", name)
}

// Grow adds columns that CheckNewColumn has passed, and returns when that is durable. If it makes the
// table, the fields that are keys become its series.
func (d *Destination) Grow(ctx context.Context, fields []types.Field) error {
	def, err := define.WithColumns(d.Table, fields)
	if err != nil {
		return err
	}
	w := d.permit.session.w
	return w.work(ctx, func(ctx context.Context) error {
		tx := w.store.Begin()
		defer tx.Abort()
		if def.Id == 0 {
			d.stageCreation(tx, def, fields)
		} else if err := tx.Alter(ctx, d.Table, def); err != nil {
			return err
		}
		if err := d.permit.check(); err != nil {
			return err
		}
		return lostName(commitAndWait(ctx, tx))
	})
}

func (d *Destination) stageCreation(tx *tslsm.Tx, def *catalogpb.Table, fields []types.Field) {
	for i, column := range def.Columns[len(d.Table.Columns):] {
		if fields[i].Key {
			def.SeriesColumns = append(def.SeriesColumns, column.Id)
		}
	}
	def.Acl = access.OwnedBy(nil, d.actor.Name())
	tx.Require(func(now *tslsm.Catalog) error { return checkRoomFor(def, now) })
	tx.Create(def)
}
