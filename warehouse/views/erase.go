package views

import (
	"cmp"
	"context"
	"slices"

	"freshet/exec"
	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// Delete runs DELETE on a view, and returns how many rows it removes or changes. choose returns the
// _seq of the rows that the statement names, given a frontier of the view and of some other tables.
//
// A derived stream loses those rows. A materialized view goes on equalling its query, so it loses
// only what expired rows have added to them.
func (k *Keeper) Delete(ctx context.Context, id uint64, others []uint64, choose func(*tslsm.Snapshot) ([]int64, error)) (affected int64, err error) {
	ids := append(slices.Clip(others), id)
	err = k.exclusively(ctx, ids, func(views *roster, r reading) error {
		v := views.byID[id]
		if err := r.failure(ids...); err != nil || v == nil {
			return cmp.Or(err, error(errDropped))
		}
		seqs, err := choose(r.frontier)
		if err != nil || len(seqs) == 0 || v.equalsQuery() {
			return err
		}
		affected, err = v.runner.delete(r.frontier, seqs)
		if err == nil {
			err = v.runner.settle()
		}
		if err != nil {
			v.discardRunner()
		}
		v.hold()
		return err
	})
	return affected, err
}

func (r *runner) delete(at *tslsm.Snapshot, seqs []int64) (affected int64, err error) {
	v := r.view
	if !v.def.Derivation.Materialized {
		slices.Sort(seqs)
		seqs = slices.Compact(seqs)
		r.tx.Delete(v.id, seqs)
		r.result.finder.forget()
		return int64(len(seqs)), r.commit(true)
	}
	named := newTally(v.def, r.result.finder.columns)
	isNamed := scan.Filter{Column: catalogpb.SeqColumn, Predicate: compare.OneOf(vector.Of(types.Int64, seqs...))}
	_, err = r.result.finder.each(v.life, at.Source(v.id), scan.Request{Filters: []scan.Filter{isNamed}}, func(cols []*vector.Vector, seqs []int64) error {
		named.add(&vector.Batch{Len: len(seqs), Cols: cols})
		return nil
	})
	switch {
	case err != nil:
	case !slices.ContainsFunc(r.feed.Shelves(), isFrozen):
		affected, err = r.deleteOrphans(at, named)
	case !r.feed.Keyed():
		err = sqlerr.Unsupported("DELETE FROM a view with no key whose aggregate, window function or ASOF join keeps expired rows")
	default:
		affected, err = r.erase(at, named)
	}
	if err != nil {
		return 0, err
	}
	return affected, r.commit(true)
}

// erase makes some groups forget their expired rows.
func (r *runner) erase(at *tslsm.Snapshot, named *tally) (affected int64, err error) {
	err = r.shelves.into(r.view.life, r.tx, true, func(ctx context.Context) error {
		return r.feed.Erase(ctx, r.moment(at), &vector.Batch{Len: named.keys.Len(), Cols: named.keys.Keys()}, func(changes exec.Changes) error {
			affected += int64(changes.Rows.Len)
			return r.emit(changes)
		})
	})
	return affected, err
}

// deleteOrphans deletes those of some rows that the view's query no longer gives.
func (r *runner) deleteOrphans(at *tslsm.Snapshot, named *tally) (affected int64, err error) {
	v := r.view
	feed, err := v.newFeed(v.def, at, nil, r.account)
	if err != nil {
		return 0, err
	}
	defer feed.Close()
	err = feed.Start(v.life, r.moment(at), func(changes exec.Changes) error {
		named.remove(r.result.identityOf(changes.Rows).Cols, changes.Rows.Len, func(int) bool { return true })
		return nil
	})
	for _, count := range named.counts {
		affected += int64(count)
	}
	r.result.doomed = named
	return affected, err
}
