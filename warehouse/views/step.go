package views

import (
	"context"
	"slices"
	"time"

	"freshet/exec"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/tslsm"
	"freshet/warehouse/follow"
)

// step brings the view's table to a frontier of its inputs, from wherever it stands.
func (v *view) step(to *tslsm.Snapshot) error {
	// A step that deletes most of a large view may not fit in memory, where starting afresh does.
	tooLarge := sqlerr.CodeOf(v.standing.Load().failure) == sqlerr.OutOfMemory && v.equalsQuery()
	if tooLarge || v.durable.revision != v.def.Derivation.Revision {
		return v.fill(to)
	}
	if v.runner != nil {
		return v.braked(func() error { return v.runner.walk(to, true) })
	}
	defer v.noteCatchUp(time.Now())
	if err := v.recover(to); err != nil {
		return err
	}
	// A row that has stopped the view is still there at the commits before its correction.
	return v.runner.walk(to, !isDataError(v.standing.Load().failure))
}

// equalsQuery reports whether the view holds just what its query gives for the rows present.
func (v *view) equalsQuery() bool { return v.def.Derivation.Materialized && !v.durable.outlives }

func (v *view) noteCatchUp(started time.Time) { v.patience = time.Since(started) }

// fill computes the view from the rows present at a frontier, in place of all that it held.
func (v *view) fill(at *tslsm.Snapshot) error {
	defer v.noteCatchUp(time.Now())
	r, err := v.open(at)
	if err != nil {
		return err
	}
	if err := r.shelves.clear(v.life); err != nil {
		return err
	}
	if v.durable.revision != 0 {
		r.tx.Truncate(v.id)
	}
	emit := r.emit
	if v.def.Derivation.FromNow {
		emit = nil
	}
	r.position = positionOf(at, v.inputs)
	if err := r.feed.Start(v.life, r.moment(at), emit); err != nil {
		return err
	}
	if err := r.resume(at); err != nil {
		return err
	}
	// No row is left for an upsert to replace.
	r.result.doomed = nil
	if err := r.commit(true); err != nil {
		return err
	}
	return r.settle()
}

// resume sends the changes since a derived stream's cursor, if it has one, up to where the feed has started.
func (r *runner) resume(at *tslsm.Snapshot) (err error) {
	v, derivation := r.view, r.view.def.Derivation
	if derivation.Cursor == nil {
		return nil
	}
	holder := v.Store.NewHolder()
	defer holder.Release()
	from := follow.Resumption{Table: v.inputs[0], Key: keyOf(v.def), KeyIDs: derivation.CursorKey}
	if from.After, err = holder.HoldCursor(from.Table, *derivation.Cursor); err != nil {
		return err
	}
	for _, column := range v.def.Declared() {
		from.Types = append(from.Types, column.ValueType())
	}
	return from.CatchUp(v.life, r.feed, at, r.position.now, r.account, r.emit)
}

// moment describes the inputs at a snapshot, at which the feed stands.
func (r *runner) moment(at *tslsm.Snapshot) exec.Moment {
	return follow.MomentOf(r.view.inputs, at, at, r.position.now)
}

// recover gives the view a runner that stands where its table does. newest is any later snapshot.
func (v *view) recover(newest *tslsm.Snapshot) error {
	r, err := v.open(newest)
	if err != nil {
		return err
	}
	r.position = v.durable.output
	output := newest.With(r.position.seqs)
	defer output.Release()
	checkpoint := v.durable.checkpoint
	if !checkpoint.isSet() {
		return r.restart(output, newest)
	}
	saved := newest.With(checkpoint.seqs)
	defer saved.Release()
	if err := r.feed.Resume(v.life, follow.MomentOf(v.inputs, saved, saved, checkpoint.now)); err != nil || checkpoint.now.Equal(r.position.now) && !checkpoint.isBehind(output) {
		return err
	}
	r.unsaved = true
	if err := r.feed.Step(v.life, follow.MomentOf(v.inputs, saved, output, r.position.now), func(exec.Changes) error { return nil }); err != nil {
		return err
	}
	return r.commit(false)
}

// restart builds the state again from the inputs, where a crash has left no checkpoint.
func (r *runner) restart(output, newest *tslsm.Snapshot) error {
	if err := r.shelves.clear(r.view.life); err != nil {
		return err
	}
	at := r.moment(output)
	for id, input := range at.Tables {
		// The rows of an expiry that came next are on the frozen shelves already.
		expiries := slices.DeleteFunc(slices.Clone(newest.Cuts(id, output.SeqOf(id))), func(cut scan.Cut) bool { return !cut.Expiry })
		input.Source = output.SourceWithout(id, expiries)
		at.Tables[id] = input
	}
	if err := r.feed.Start(r.view.life, at, nil); err != nil {
		return err
	}
	return r.commit(true)
}

// walk steps the feed to a frontier, and makes what it sends durable. With exact, each event meets
// the tables that are looked up as of its own commit, and not as of the frontier.
func (r *runner) walk(to *tslsm.Snapshot, exact bool) error {
	v, target := r.view, positionOf(to, r.view.inputs)
	r.skipExpired()
	if changed := r.position.isBehind(to); changed || r.feed.Timed() {
		from := to.With(r.position.seqs)
		defer from.Release()
		r.unsaved = r.unsaved || changed
		if err := follow.Walk(v.life, &walker{runner: r, exact: exact}, v.inputs, from, to, target.now, r.emit); err != nil {
			return err
		}
	}
	r.position = target
	if err := r.commit(false); err != nil {
		return err
	}
	return r.settle()
}

// walker gives each step of a walk a commit of its own, since the next may delete what it adds.
type walker struct {
	*runner
	exact, stepped bool
}

func (w *walker) LookedUp() []uint64 {
	if !w.exact {
		return nil
	}
	return w.feed.LookedUp()
}

func (w *walker) Step(ctx context.Context, to exec.Moment, emit follow.Emit) error {
	if w.stepped {
		w.position = position{seqs: map[uint64]uint64{}, now: to.Now}
		for id, input := range to.Tables {
			w.position.seqs[id] = input.After
		}
		if err := w.commit(false); err != nil {
			return err
		}
	}
	w.stepped, w.unsaved = true, w.unsaved || w.stepped
	return w.shelves.into(ctx, w.tx, true, func(ctx context.Context) error { return w.feed.Step(ctx, to, emit) })
}
