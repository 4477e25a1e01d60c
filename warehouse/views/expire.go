package views

import (
	"context"
	"errors"
	"slices"
	"time"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/tslsm"
)

var (
	errOvertaken = errors.New("a row that was to expire has been written since the views saw it")
	errPostponed = errors.New("the expiry must wait")
)

// lockPatience bounds an expiry's wait for a table, whose holder may be waiting for one of the views.
const lockPatience = time.Second

// Expire removes a table's rows with a time below before, in one commit with what its views keep
// of them. While one of those is stopped or being filled, the rows stay.
//
// The views go first, beside the writers. Only if those change a row that is to expire are they
// kept out, for one more step.
func (k *Keeper) Expire(ctx context.Context, table uint64, before int64) error {
	e := &expiry{Keeper: k, table: table, before: before, readers: k.views().readers(table)}
	ids := append(slices.Clip(e.readers), table)
	if slices.ContainsFunc(k.views().lineage(ids...), func(v *view) bool { return !v.standing.Load().tried() }) {
		return nil
	}
	err := k.exclusively(ctx, ids, func(views *roster, r reading) error {
		e.views = views
		if err := e.commit(ctx, k.Store.Begin(), r); !errors.Is(err, errOvertaken) {
			return err
		}
		tx := k.Store.Begin()
		defer tx.Abort()
		if _, err := e.lock(ctx, tx); err != nil {
			return err
		}
		if err := k.Store.Sync(); err != nil {
			return err
		}
		last := k.advance(views.lineage(ids...), func(*view) {})
		defer last.frontier.Release()
		return e.commit(ctx, tx, last)
	})
	if errors.Is(err, errPostponed) || sqlerr.CodeOf(err) == sqlerr.ConcurrentChange {
		return nil
	}
	return err
}

// expiry is one call of Expire, which holds the turns of the table's readers and of the table.
type expiry struct {
	*Keeper
	views   *roster
	table   uint64
	before  int64
	readers []uint64
}

func (e *expiry) lock(ctx context.Context, tx *tslsm.Tx) (*tslsm.Snapshot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience, errPostponed)
	defer cancel()
	return tx.Lock(ctx, e.table)
}

// commit ends tx.
func (e *expiry) commit(ctx context.Context, tx *tslsm.Tx, r reading) (err error) {
	defer tx.Abort()
	if len(e.readers) == 0 {
		return e.cut(ctx, tx, nil)
	}
	var readers []*view
	for _, id := range e.readers {
		v := e.views.byID[id]
		if v == nil || r.failure(id) != nil || v.attempt(r.frontier, v.runner.save) != nil {
			return errPostponed
		}
		readers = append(readers, v)
	}
	newest := e.Store.Snapshot()
	defer newest.Release()
	if err := e.checkSeen(ctx, newest, r.frontier); err != nil {
		return err
	}
	defer func() {
		for _, v := range readers {
			if err != nil {
				// Its feed may have taken the rows for frozen.
				v.discardRunner()
			} else {
				v.runner.shelves.release()
			}
		}
	}()
	for _, v := range readers {
		freeze := func(ctx context.Context) error {
			return v.runner.feed.Freeze(ctx, v.runner.moment(r.frontier), e.table, e.before)
		}
		if err := v.runner.shelves.into(ctx, tx, true, freeze); err != nil {
			return err
		}
	}
	locked, err := e.lock(ctx, tx)
	if err != nil {
		return err
	}
	if err := e.checkSeen(ctx, locked, r.frontier); err != nil {
		return err
	}
	return e.cut(ctx, tx, readers)
}

// checkSeen fails if a row that is to expire has come or gone since the readers' frontier.
func (e *expiry) checkSeen(ctx context.Context, newest, seen *tslsm.Snapshot) error {
	def := newest.Catalog().Table(e.table)
	if def == nil {
		return errPostponed
	}
	isOld := scan.Where(def.TimeColumn, compare.Less, vector.Of(def.Column(def.TimeColumn).ValueType(), e.before))
	for _, deleted := range []bool{false, true} {
		s, err := newest.Source(e.table).Scan(ctx, scan.Request{Filters: []scan.Filter{isOld}, After: seen.SeqOf(e.table), Deleted: deleted})
		if err != nil {
			return err
		}
		err = scan.Each(s, func(*scan.Batch) error { return errOvertaken })
		if s.Close(); err != nil {
			return err
		}
	}
	return nil
}

// cut commits the expiry, and notes it in the progress of each view that it concerns.
func (e *expiry) cut(ctx context.Context, tx *tslsm.Tx, readers []*view) error {
	next := map[*view]progress{}
	for _, v := range readers {
		if p := v.durable; !p.outlives {
			p.outlives = true
			next[v] = p
		}
	}
	own := e.views.byID[e.table]
	if own != nil {
		p := own.durable
		p.outlives, p.expiredBefore = true, e.before
		next[own] = p
	}
	for v, p := range next {
		tx.SetOffsets(v.id, p.offsets())
	}
	tx.Expire(e.table, e.before)
	e.enrolling.RLock()
	defer e.enrolling.RUnlock()
	if !slices.Equal(e.readers, e.Keeper.views().readers(e.table)) {
		return errPostponed
	}
	receipt, err := tx.Commit(ctx)
	if err != nil {
		return err
	}
	if err := receipt.Wait(); err != nil {
		return err
	}
	for v, p := range next {
		if v.durable = p; v.runner != nil {
			v.runner.logged = p
		}
	}
	if own != nil && own.runner != nil {
		own.runner.result.finder.forget()
	}
	return nil
}
