package warehouse

import (
	"context"
	"errors"
	"slices"

	"freshet/exec"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/views"
)

// derivedRead lists the stored results whose rows a statement reads.
func derivedRead(s statement.Statement) (ids []uint64) {
	add := func(tables []*catalogpb.Table) {
		for _, def := range tables {
			if def.Derivation != nil {
				ids = append(ids, def.Id)
			}
		}
	}
	switch s := s.(type) {
	case *statement.Query:
		add(s.Tables)
	case *statement.Explain:
		if s.Analyze {
			add(s.Tables)
		}
	case *statement.Write:
		for _, step := range s.Steps {
			add(step.Tables)
		}
		if s.Result != nil {
			add(s.Result.Tables)
		}
	}
	return ids
}

// frontier waits for the stored results that a statement reads. If one is stopped and its query can
// stand in for it, the statement must be planned again, and the error is errCatalogChanged.
func (x *execution) frontier(ctx context.Context, ids []uint64) (*tslsm.Snapshot, error) {
	snapshot, err := x.w.views.Frontier(ctx, ids...)
	stopped, _ := errors.AsType[*views.Stopped](err)
	if stopped == nil || !stopped.Replaceable || slices.Contains(x.inPlace, stopped.View) || x.planned.isEndless() {
		return snapshot, err
	}
	x.inPlace = append(x.inPlace, stopped.View)
	return nil, errCatalogChanged
}

// snapshot pins what a statement that only reads will see, and plans it for that.
func (x *execution) snapshot(ctx context.Context) (*tslsm.Snapshot, error) {
	for {
		snapshot := x.w.store.Snapshot()
		err := x.replan(snapshot.Catalog())
		ids := derivedRead(x.planned.Statement)
		if err == nil && ids == nil {
			return snapshot, nil
		}
		if snapshot.Release(); err == nil {
			snapshot, err = x.frontier(ctx, ids)
		}
		switch {
		case errors.Is(err, errCatalogChanged):
		case err != nil:
			return nil, err
		case snapshot.Catalog().Version() == x.planned.catalogVersion:
			return snapshot, nil
		default:
			snapshot.Release()
		}
	}
}

// frontierUnderLocks is frontier for a write, whose locks keep its tables as the snapshot has them.
func (x *execution) frontierUnderLocks(ctx context.Context, ids []uint64) (*tslsm.Snapshot, error) {
	if err := x.w.store.Sync(); err != nil {
		return nil, err
	}
	return x.frontier(ctx, ids)
}

// checkNoNewReader fails if a stored result has been made or changed, of which the plan of some DDL knew nothing.
func checkNoNewReader(planned, now *tslsm.Catalog) error {
	if now == planned {
		return nil
	}
	for _, def := range now.Tables() {
		if def.Derivation.GetRevision() != planned.Table(def.Id).GetDerivation().GetRevision() {
			return errCatalogChanged
		}
	}
	return nil
}

// stageViews stages the stored results that some DDL makes, and the shelves of those whose query it changes.
func (x *execution) stageViews(ctx context.Context, tx *tslsm.Tx, s *statement.Define, out *outcome) error {
	for _, a := range s.Alter {
		if a.Old.Derivation.GetRevision() != a.New.Derivation.GetRevision() {
			if err := x.w.views.Revise(ctx, tx, a.Old, a.New); err != nil {
				return err
			}
			out.toFill = append(out.toFill, a.Old.Id)
		}
	}
	if s.Create.GetDerivation() == nil {
		return nil
	}
	id, err := x.w.views.Create(tx, s.Create)
	out.toFill = append(out.toFill, id)
	return err
}

// awaitViews follows DDL, which returns once the views that it has made or changed are filled.
func (x *execution) awaitViews(ctx context.Context, ids []uint64) error {
	x.w.views.Follow()
	for _, id := range ids {
		if err := x.w.views.Await(ctx, id); err != nil {
			return sqlerr.Within(withCause(ctx, err), "the view is defined, and is filled in the background until it is dropped")
		}
	}
	return nil
}

func (x *execution) refresh(ctx context.Context) error {
	return RetryOnNewCatalog(ctx, func() error {
		if err := x.replan(x.w.store.Catalog()); err != nil {
			return err
		}
		return x.w.views.Refresh(ctx, x.planned.Statement.(*statement.Refresh).Table.Id)
	})
}

// deleteDerived runs a DELETE whose table is a stored result.
func (x *execution) deleteDerived(ctx context.Context, s *statement.Write, out *outcome) error {
	params, err := x.convertParams()
	if err != nil {
		return err
	}
	account := x.memory.NewPart()
	defer account.Close()
	step := s.Steps[0]
	out.affected, err = x.w.views.Delete(ctx, step.Table.Id, derivedRead(s), func(snapshot *tslsm.Snapshot) (seqs []int64, err error) {
		if err := checkPlanned(snapshot, s); err != nil {
			return nil, err
		}
		err = exec.Run(ctx, step.Plan, x.env(snapshot, account, params, 0), func(rows *vector.Batch) error {
			seqs = append(seqs, vector.Values[int64](rows.Cols[0].Flat(new(vector.Vector)))[:rows.Len]...)
			return account.Grow(8 * int64(rows.Len))
		})
		return seqs, err
	})
	if out.affected > 0 {
		x.session.noteWrite()
	}
	return err
}
