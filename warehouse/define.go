package warehouse

import (
	"context"

	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/vector"
	"freshet/planner/lookup"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// define stages a change of the catalog against which it was planned.
func (x *execution) define(ctx context.Context, tx *tslsm.Tx, planned *tslsm.Catalog, s *statement.Define, out *outcome) error {
	// A plain ALTER may take long, and no other table bears on it, so their DDL does not make it start again.
	onlyAlters := s.Create == nil && len(s.DropTables)+len(s.DropObjects)+len(s.PutObjects) == 0
	tx.Require(func(now *tslsm.Catalog) error {
		if now.ObjectsVersion() != planned.ObjectsVersion() || !onlyAlters && now.Version() != planned.Version() {
			return errCatalogChanged
		}
		return checkNoNewReader(planned, now)
	})
	if err := x.alter(ctx, tx, s); err != nil {
		return err
	}
	stageDrops(tx, s)
	for _, def := range s.Truncate {
		tx.Truncate(def.Id)
	}
	if err := x.stageViews(ctx, tx, s, out); err != nil {
		return err
	}
	if s.Create != nil && s.Create.Derivation == nil {
		tx.Create(s.Create)
	}
	for _, object := range s.PutObjects {
		tx.Put(object)
	}
	for _, restart := range s.Restarts {
		tx.SetCounter(restart.Key, tslsm.Counter{Value: restart.Next})
	}
	return nil
}

func stageDrops(tx *tslsm.Tx, s *statement.Define) {
	for _, def := range s.DropTables {
		tx.Drop(def)
	}
	for _, object := range s.DropObjects {
		stageObjectDrop(tx, object)
	}
}

// alter checks the stored rows against each new definition, with writers kept out until the commit.
func (x *execution) alter(ctx context.Context, tx *tslsm.Tx, s *statement.Define) error {
	if len(s.Alter) == 0 {
		return nil
	}
	ids := idsOf(s.DropTables)
	for _, alteration := range s.Alter {
		ids = append(ids, alteration.Old.Id)
	}
	snapshot, err := tx.Lock(ctx, ids...)
	if err != nil {
		return err
	}
	account := x.memory.NewPart()
	defer account.Close()
	for _, alteration := range s.Alter {
		if err := checkCurrent(snapshot, alteration.Old); err != nil {
			return err
		}
		for _, obstacle := range alteration.Obstacles {
			if err := exec.Run(ctx, obstacle.Plan, x.env(snapshot, account, noParams, 0), func(*vector.Batch) error { return obstacle.Err }); err != nil {
				return err
			}
		}
		if err := tx.Alter(ctx, alteration.Old, proto.CloneOf(alteration.New)); err != nil {
			return err
		}
	}
	return nil
}

// checkRoomFor fails if a table that took long to fill has lost its schema meanwhile, or its name
// to a view or a sequence. The store itself keeps tables' names apart.
func checkRoomFor(def *catalogpb.Table, now *tslsm.Catalog) error {
	if holder, _ := lookup.Exactly(catalog{now}, def.Schema, def.Name); holder.Object != nil || !lookup.HasSchema(catalog{now}, def.Schema) {
		return errCatalogChanged
	}
	return nil
}
