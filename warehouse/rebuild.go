package warehouse

import (
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/lakehouse"
	"freshet/planner"
	"freshet/planner/lookup"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// rebuild stages a table with the definition, rows, sequences, producers' offsets and sources' positions of a lake's copy.
func (x *execution) rebuild(ctx context.Context, tx *tslsm.Tx, planned *tslsm.Catalog, s *statement.Rebuild) error {
	saved, err := x.w.lake.OpenCopy(ctx, *x.w.reach, s.Location)
	if err != nil {
		return err
	}
	def := proto.CloneOf(saved.Def)
	def.Schema, def.Name = s.Schema, s.Name
	if err := x.restoreSequences(tx, planned, def, saved.Sequences); err != nil {
		return err
	}
	def = tx.Create(def)
	tx.Require(func(now *tslsm.Catalog) error {
		if len(saved.Sequences) > 0 && now.ObjectsVersion() != planned.ObjectsVersion() {
			return errCatalogChanged
		}
		return checkRoomFor(def, now)
	})
	tx.SetOffsets(def.Id, saved.Producers)
	tx.SetPositions(def.Id, saved.Positions)
	return x.inWriteOrder(ctx, saved.Fields, func(fields *vector.Batch) error { return tx.Append(ctx, def, saved.Rows(fields)) })
}

// restoreSequences keeps the names, which the defaults spell out. A sequence that is there already
// stays with its owner, and only ever moves on.
func (x *execution) restoreSequences(tx *tslsm.Tx, planned *tslsm.Catalog, def *catalogpb.Table, sequences []lakehouse.Sequence) error {
	for _, saved := range sequences {
		object, reached := saved.Object, tslsm.Counter{Value: saved.Value, Used: saved.Used}
		holder, taken := lookup.Exactly(catalog{planned}, object.Schema, object.Name)
		switch {
		case !lookup.HasSchema(catalog{planned}, object.Schema):
			return sqlerr.New(sqlerr.UndefinedSchema, "the table's %s needs the schema %q, which does not exist", object.Label(), object.Schema)
		case !taken:
			tx.Put(object)
			tx.SetCounter(object.Key(), reached)
			continue
		case holder.Object.GetSequence() == nil:
			return sqlerr.New(sqlerr.DuplicateTable, "the name of the table's %s is taken by a %s", object.Label(), holder.Kind())
		}
		for _, column := range def.Columns {
			if column.OwnedSequence == object.Key() {
				column.OwnedSequence = ""
			}
		}
		ascends := holder.Object.GetSequence().Increment > 0
		if err := x.w.store.Count(object.Key(), func(now *tslsm.Counter) error {
			if now.Value == reached.Value && reached.Used || now.Value != reached.Value && now.Value < reached.Value == ascends {
				*now = reached
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// inWriteOrder sorts rows by their last column, so that ties in time are broken as they were.
func (x *execution) inWriteOrder(ctx context.Context, rows scan.Source, use emitFunc) error {
	def := rows.Table()
	sql := "SELECT * FROM " + lookup.Spell(".", def.Name) + " ORDER BY " + strconv.Itoa(len(def.Declared()))
	planned, err := planner.Plan(sql, oneTable{def}, planner.Options{SearchPath: []string{def.Schema}})
	if err != nil {
		return err
	}
	account := x.memory.NewPart()
	defer account.Close()
	env := x.env(nil, account, noParams, 0)
	env.Source = func(string, string) (scan.Source, error) { return rows, nil }
	return exec.Run(ctx, planned.Statement.(*statement.Query).Plan, env, use)
}

// oneTable is a catalog with nothing else in it.
type oneTable struct{ def *catalogpb.Table }

func (c oneTable) Tables() []*catalogpb.Table           { return []*catalogpb.Table{c.def} }
func (c oneTable) Find(string, string) *catalogpb.Table { return c.def }
func (oneTable) Objects() []*catalogpb.Object           { return nil }
func (oneTable) Object(string) *catalogpb.Object        { return nil }
