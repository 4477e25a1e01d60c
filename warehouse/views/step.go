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
	rows := v.takeBacklog()
	// A step that deletes most of a large view may not fit in memory, where starting afresh does.
	tooLarge := sqlerr.CodeOf(v.standing.Load().failure) == sqlerr.OutOfMemory && v.equalsQuery()
	if tooLarge || v.durable.revision != v.def.Derivation.Revision {
		return v.fill(to)
	}
	if v.runner != nil {
		return v.braked(rows, func() error { return v.runner.walk(to, true) })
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
	if err := r.feed.Start(r.view.life, withoutExpiring(r.moment(output), output, newest), nil); err != nil {
		return err
	}
	return r.commit(true)
}

// withoutExpiring hides from a moment the rows that expire between its snapshot and a later one. An
// expiry waits for the view, so those are on the frozen shelves already.
func withoutExpiring(moment exec.Moment, at, later *tslsm.Snapshot) exec.Moment {
	for id, input := range moment.Tables {
		expiries := slices.DeleteFunc(slices.Clone(later.Cuts(id, at.SeqOf(id))), func(cut scan.Cut) bool { return !cut.Expiry })
		input.Source = at.SourceWithout(id, expiries)
		moment.Tables[id] = input
	}
	return moment
}

// walk steps the feed to a frontier, and makes what it sends durable. With exact, each event meets
// the tables that are looked up as of its own commit, and not as of the frontier.
func (r *runner) walk(to *tslsm.Snapshot, exact bool) error {
	target := positionOf(to, r.view.inputs)
	r.skipExpired()
	if changed := r.position.isBehind(to); changed || r.feed.Timed() {
		from := to.With(r.position.seqs)
		defer from.Release()
		r.unsaved = r.unsaved || changed
		if err := r.takeSteps(from, to, target.now, exact); err != nil {
			return err
		}
	}
	r.position = target
	if err := r.commit(false); err != nil {
		return err
	}
	return r.settle()
}

// takeSteps gives each step but the last a commit of its own, since the next may delete what it adds.
func (r *runner) takeSteps(from, to *tslsm.Snapshot, now time.Time, exact bool) error {
	v := r.view
	var lookedUp []uint64
	if exact {
		lookedUp = r.feed.LookedUp()
	}
	for at, next := range follow.Steps(v.inputs, lookedUp, from, to) {
		moment := withoutExpiring(follow.MomentOf(v.inputs, at, next, now), next, to)
		step := func(ctx context.Context) error { return r.feed.Step(ctx, moment, r.emit) }
		if err := r.shelves.into(v.life, r.tx, true, step); err != nil || next == to {
			return err
		}
		r.position = positionOf(next, v.inputs)
		r.position.now = now
		if err := r.commit(false); err != nil {
			return err
		}
		r.unsaved = true
	}
	return nil
}
