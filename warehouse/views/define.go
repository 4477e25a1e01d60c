package views

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// outline is what a view's feed needs from storage.
type outline struct {
	shelves        []exec.Shelf
	keyed, looksUp bool
}

func (k *Keeper) outline(def *catalogpb.Table) (outline, error) {
	snapshot, account := k.Store.Snapshot(), k.Budget.NewAccount()
	defer snapshot.Release()
	defer account.Close()
	feed, err := k.newFeed(def, snapshot, new(shelves), account)
	if err != nil {
		return outline{}, err
	}
	defer feed.Close()
	return outline{feed.Shelves(), feed.Keyed(), len(feed.LookedUp()) > 0}, nil
}

func isFrozen(shelf exec.Shelf) bool { return shelf.Frozen }

// Create stages a view and its shelves, and returns its id. It is filled once that has committed.
func (k *Keeper) Create(tx *tslsm.Tx, def *catalogpb.Table) (uint64, error) {
	needs, err := k.outline(def)
	if err != nil {
		return 0, err
	}
	if cursor := def.Derivation.Cursor; cursor != nil {
		holder := k.Store.NewHolder()
		defer holder.Release()
		if _, err := holder.HoldCursor(def.Derivation.Inputs[0].Id, *cursor); err != nil {
			return 0, err
		}
	}
	def = proto.CloneOf(def)
	def.Derivation.LooksUp = needs.looksUp
	def = tx.Create(def)
	for _, shelf := range needs.shelves {
		tx.Create(shelfTable(def.Id, shelf))
	}
	return def.Id, nil
}

// Revise stages the change to a view's shelves that a new last column calls for. The view is
// computed again once that has committed.
func (k *Keeper) Revise(ctx context.Context, tx *tslsm.Tx, old, def *catalogpb.Table) error {
	before, err := k.outline(old)
	if err != nil {
		return err
	}
	after, err := k.outline(def)
	if err != nil {
		return err
	}
	if !before.keyed || !after.keyed || !slices.ContainsFunc(before.shelves, isFrozen) {
		return sqlerr.Unsupported("adding a column to a view that is not an aggregate with all its GROUP BY columns")
	}
	stored := k.Store.Catalog().Shelves(def.Id)
	for _, shelf := range before.shelves {
		at := slices.IndexFunc(after.shelves, func(other exec.Shelf) bool { return other.Name == shelf.Name })
		table := findShelf(stored, shelf.Name)
		switch {
		case table == nil:
			return errNoShelf
		case !shelf.Frozen:
			tx.Drop(table)
			continue
		case at < 0 || !extends(after.shelves[at], shelf):
			return sqlerr.Unsupported("adding a column that changes how %s keeps its history", def.Label())
		}
		grown := shelfTable(def.Id, after.shelves[at])
		grown.Id, after.shelves = table.Id, slices.Delete(slices.Clone(after.shelves), at, at+1)
		if err := tx.Alter(ctx, table, grown); err != nil {
			return err
		}
	}
	for _, shelf := range after.shelves {
		tx.Create(shelfTable(def.Id, shelf))
	}
	return nil
}

func extends(shelf, old exec.Shelf) bool {
	n := len(old.Columns)
	return shelf.Frozen && shelf.Keys == old.Keys && len(shelf.Columns) >= n && slices.Equal(shelf.Columns[:n], old.Columns) && slices.Equal(shelf.Types[:n], old.Types)
}

// Await returns when a view that was made or changed is current, or has stopped at a row that its
// query fails on.
func (k *Keeper) Await(ctx context.Context, id uint64) error {
	frontier, err := k.Frontier(ctx, id)
	if err == nil {
		frontier.Release()
	} else if isDataError(err) || sqlerr.CodeOf(err) == sqlerr.NotReady {
		return nil
	}
	return err
}

// Refresh computes a materialized view again. One that holds more than its inputs still give is
// only brought up to date.
func (k *Keeper) Refresh(ctx context.Context, id uint64) error {
	return k.exclusively(ctx, []uint64{id}, func(views *roster, r reading) error {
		v, failure := views.byID[id], r.failure(id)
		if v == nil {
			return errDropped
		}
		if v.durable.outlives || v.def.Derivation.Paused || r.failure(v.inputs...) != nil || v.life.Err() != nil {
			return failure
		}
		return v.attempt(r.frontier, func() error { return v.fill(r.frontier) })
	})
}

// Checkpoint brings up to date the views that read a table, and the table if it is one, and lets
// them give up their hold on its earlier versions. It passes over those that are stopped.
func (k *Keeper) Checkpoint(ctx context.Context, table uint64) error {
	for _, id := range append(k.views().readers(table), table) {
		err := k.exclusively(ctx, []uint64{id}, func(views *roster, r reading) error {
			if v := views.byID[id]; v != nil && r.failure(id) == nil {
				return v.attempt(r.frontier, v.runner.save)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
