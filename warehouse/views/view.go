package views

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// view is one stored result.
type view struct {
	*Keeper
	id     uint64
	inputs []uint64
	// lineage is the views that it reads, however indirectly, and then itself.
	lineage []*view
	// life ends when the view is dropped or the keeper stops.
	life context.Context
	end  context.CancelCauseFunc

	standing atomic.Pointer[standing]
	// stepped wakes the view's goroutine, which others' rounds give new things to wait for.
	stepped chan struct{}
	// behindSince is when a change that the view lacks was first noticed, in Unix microseconds, or 0.
	behindSince atomic.Int64
	// taken is the rows that its inputs had been given when the last step began.
	taken atomic.Int64
	brake atomic.Pointer[chan struct{}]

	// turn is held, by sending to it, to use the rest.
	turn   chan struct{}
	def    *catalogpb.Table
	holder *tslsm.Holder
	// durable is the progress that a crash would leave.
	durable progress
	// lastCommit is the newest that the view has made.
	lastCommit uint64
	// runner is nil until the first step, and after a failure.
	runner *runner
	// patience is how long the next step may take before writers wait for it.
	patience time.Duration
}

// standing is the outcome of a view's last advance. It never changes.
type standing struct {
	// def is the definition that the advance went by, and nil before the first.
	def *catalogpb.Table
	// reached is where the view stands or, if it failed, where it was going.
	reached position
	failure error
	// The view rests until restUntil unless someone waits for it, and is due at wakeAt, unless that
	// is zero, even if nothing is written.
	restUntil, wakeAt time.Time
	took              time.Duration
	facts             Facts
}

func (s *standing) tried() bool { return s.def != nil }

// holdsAt reports whether an advance to a snapshot would find nothing new.
func (s *standing) holdsAt(snapshot *tslsm.Snapshot, id uint64) bool {
	return s.tried() && s.def == snapshot.Catalog().Table(id) && !s.reached.isBehind(snapshot)
}

// Stopped is why a view cannot be read.
type Stopped struct {
	View uint64
	// Replaceable says that running the view's query gives what the view should hold.
	Replaceable bool
	cause       error
}

func (s *Stopped) Error() string { return s.cause.Error() }
func (s *Stopped) Unwrap() error { return s.cause }

var errDropped = sqlerr.New(sqlerr.ConcurrentChange, "a view was dropped while the statement ran")

func (k *Keeper) newView(snapshot *tslsm.Snapshot, id uint64, older *roster) *view {
	v := &view{
		Keeper: k, id: id, def: snapshot.Catalog().Table(id), holder: k.Store.NewHolder(),
		turn: make(chan struct{}, 1), stepped: make(chan struct{}, 1),
	}
	for _, input := range v.def.Derivation.Inputs {
		v.inputs = append(v.inputs, input.Id)
	}
	v.lineage = append(older.lineage(v.inputs...), v)
	v.life, v.end = context.WithCancelCause(k.life)
	v.durable = progressOf(snapshot.Producers(id), v.inputs)
	v.standing.Store(new(standing))
	v.behindSince.Store(time.Now().UnixMicro())
	v.hold()
	return v
}

// After a step a view rests for restsPerStep times as long, up to longestRest. A busy view so
// takes many commits at once, and writes each hot key seldom.
const (
	restsPerStep = 10
	longestRest  = 5 * time.Second
	// retryPause follows a failure that is not the data's fault.
	retryPause = time.Second
)

// run keeps the view current while nobody asks for it.
func (v *view) run() {
	defer v.retire()
	watcher := v.Store.Watch(append([]uint64{v.id}, v.inputs...)...)
	defer watcher.Close()
	for v.life.Err() == nil {
		s := v.standing.Load()
		wait, changes := time.Hour, watcher.C
		if v.hasWork(s) {
			wait, changes = v.restLeft(s), nil
		} else if !s.wakeAt.IsZero() {
			wait = time.Until(s.wakeAt)
		}
		if wait <= 0 {
			if frontier, err := v.join(v.life, v.lineage, nil); err == nil {
				frontier.Release()
			}
			continue
		}
		timer := time.NewTimer(wait)
		select {
		case <-timer.C:
		case <-changes:
		case <-v.stepped:
		case <-v.life.Done():
		}
		timer.Stop()
	}
}

func (v *view) hasWork(s *standing) bool {
	snapshot := v.Store.Snapshot()
	defer snapshot.Release()
	def := snapshot.Catalog().Table(v.id)
	if def == nil {
		v.end(errDropped)
		return false
	}
	if s.holdsAt(snapshot, v.id) {
		return false
	}
	v.behindSince.CompareAndSwap(0, time.Now().UnixMicro())
	return def != s.def || !def.Derivation.Paused
}

func (v *view) retire() {
	v.turn <- struct{}{}
	defer v.giveTurn()
	v.discardRunner()
	// At shutdown the holds stay, for the manifests that may yet be written.
	if errors.Is(context.Cause(v.life), errDropped) {
		v.holder.Release()
	}
}

func (v *view) discardRunner() {
	// A panic may have left the runner in any shape, so another here is only logged.
	defer sqlerr.Recover(new(error))
	if r := v.runner; r != nil {
		v.runner = nil
		r.close()
	}
}

// advance brings the view to a frontier of its inputs, unless one of them is stopped for a reason.
func (v *view) advance(to *tslsm.Snapshot, reason error) error {
	def, last := to.Catalog().Table(v.id), v.standing.Load()
	switch {
	case def == nil:
		return errDropped
	case v.life.Err() != nil:
		return context.Cause(v.life)
	case reason == nil && isDataError(last.failure) && last.holdsAt(to, v.id):
		return last.failure
	}
	v.def = def
	if def.Derivation.Paused {
		v.discardRunner()
		reason = sqlerr.New(sqlerr.NotReady, "%s is paused", def.Label()).WithHint("ACTIVATE it")
	}
	if reason != nil {
		return v.publish(positionOf(to, v.inputs), 0, reason)
	}
	return v.attempt(to, func() error { return v.step(to) })
}

// attempt does some work that leaves the view at a frontier, and publishes the outcome.
func (v *view) attempt(to *tslsm.Snapshot, work func() error) error {
	started := time.Now()
	conclude := func(failure error) error {
		v.hold()
		return v.publish(positionOf(to, v.inputs), time.Since(started), failure)
	}
	// Publishing a success asks the feed about itself. A failure is published with no feed left.
	err := sqlerr.Catch(func() error {
		if err := work(); err != nil {
			return err
		}
		v.behindSince.Store(0)
		if v.runner.position.isBehindNow(v.Store) {
			v.behindSince.Store(started.UnixMicro())
		}
		return conclude(nil)
	})
	if err == nil {
		return nil
	}
	v.discardRunner()
	if v.life.Err() != nil {
		return context.Cause(v.life)
	}
	if !isDataError(err) && sqlerr.CodeOf(err) != sqlerr.ConcurrentChange && v.standing.Load().failure == nil {
		slog.Error("a view failed, and will be tried again", "view", v.def.Name, "error", err)
	}
	return conclude(sqlerr.New(sqlerr.CodeOf(err), "in %s: %w", v.def.Label(), err))
}

func (v *view) publish(reached position, took time.Duration, failure error) error {
	now := time.Now()
	s := &standing{def: v.def, reached: reached, took: took, restUntil: now.Add(min(restsPerStep*took, longestRest)), facts: v.facts()}
	switch {
	case failure == nil:
		s.wakeAt = v.runner.wakeAt()
	case v.def.Derivation.Paused:
	case isDataError(failure):
		s.restUntil = now.Add(max(restsPerStep*took, retryPause))
	default:
		s.restUntil, s.wakeAt = now.Add(retryPause), now.Add(retryPause)
	}
	if failure != nil {
		s.failure = &Stopped{View: v.id, Replaceable: v.equalsQuery() && isDataError(failure), cause: failure}
	}
	v.standing.Store(s)
	select {
	case v.stepped <- struct{}{}:
	default:
	}
	return s.failure
}

// isDataError reports whether a failure will last until the rows that are read change.
func isDataError(err error) bool {
	if err == nil {
		return false
	}
	code := sqlerr.CodeOf(err)
	return code == sqlerr.LimitExceeded || code.Class() == sqlerr.DivisionByZero.Class() || code.Class() == sqlerr.CardinalityViolation.Class()
}

// hold keeps what the view may still read of its inputs, now or after a crash.
func (v *view) hold() {
	positions := []position{v.durable.output, v.durable.checkpoint}
	if v.runner != nil {
		positions = append(positions, v.runner.position)
	}
	for _, id := range v.inputs {
		var seqs []uint64
		for _, p := range positions {
			if p.isSet() {
				seqs = append(seqs, p.seqs[id])
			}
		}
		switch {
		case !v.def.Derivation.LooksUp:
			v.holder.Hold(id, seqs...)
		case len(seqs) == 0:
			v.holder.HoldFromNow(id)
		default:
			v.holder.HoldSince(id, slices.Min(seqs))
		}
	}
}
