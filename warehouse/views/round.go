package views

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"freshet/internal/sqlerr"
	"freshet/tslsm"
)

// Frontier pins a reading of some tables that has every commit acknowledged before the call, and
// in which the views among them reflect just the commit at which it shows the plain tables. It
// waits for the views to get there, and fails with a *Stopped if one cannot.
func (k *Keeper) Frontier(ctx context.Context, ids ...uint64) (*tslsm.Snapshot, error) {
	for {
		views := k.views()
		members := views.lineage(ids...)
		if snapshot := k.ifCurrent(members); snapshot != nil {
			return snapshot, nil
		}
		frontier, err := k.join(ctx, members, ids)
		// DDL that has spoilt a round may still be on its way into the catalog.
		if sqlerr.CodeOf(err) != sqlerr.ConcurrentChange || k.Store.Sync() != nil || k.views() == views {
			return frontier, err
		}
	}
}

// ifCurrent returns the newest commit if it is a frontier as it is, or else nil.
func (k *Keeper) ifCurrent(members []*view) *tslsm.Snapshot {
	// A standing is published after its commit, so the snapshot has that.
	standings := make([]*standing, len(members))
	for i, v := range members {
		standings[i] = v.standing.Load()
	}
	snapshot := k.Store.Snapshot()
	for i, v := range members {
		if standings[i].failure != nil || !standings[i].holdsAt(snapshot, v.id) {
			snapshot.Release()
			return nil
		}
	}
	return snapshot
}

// round is one advance of some views, shared by all who asked for it before it began.
type round struct {
	done chan struct{}
	// users counts the round's own goroutine and those who wait for it.
	users atomic.Int32
	reading
}

// reading is a frontier, and why any of its views has not reached it.
type reading struct {
	frontier *tslsm.Snapshot
	failures map[uint64]error
}

func (r reading) failure(ids ...uint64) error {
	for _, id := range ids {
		if err := r.failures[id]; err != nil {
			return err
		}
	}
	return nil
}

func (r *round) leave() {
	if r.users.Add(-1) == 0 && r.frontier != nil {
		r.frontier.Release()
	}
}

// join waits for a round of some views, and fails if one of the wanted does.
func (k *Keeper) join(ctx context.Context, members []*view, wanted []uint64) (*tslsm.Snapshot, error) {
	// A round would hold its other members idle while it waited for one that is being filled.
	for _, v := range members {
		if len(v.lineage) < len(members) && !v.standing.Load().tried() {
			frontier, err := k.join(ctx, v.lineage, nil)
			if err != nil {
				return nil, err
			}
			frontier.Release()
		}
	}
	r := k.nextRound(members)
	defer r.leave()
	select {
	case <-r.done:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r.frontier == nil {
		return nil, context.Cause(k.life)
	}
	if err := r.failure(wanted...); err != nil {
		return nil, err
	}
	return r.frontier.Clone(), nil
}

func (k *Keeper) nextRound(members []*view) *round {
	var key []byte
	for _, v := range members {
		key = binary.AppendUvarint(key, v.id)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.waiting[string(key)]
	if r == nil {
		r = &round{done: make(chan struct{})}
		r.users.Add(1)
		k.waiting[string(key)] = r
		k.running.Go(func() {
			defer r.leave()
			defer close(r.done)
			err := takeTurns(k.life, members)
			k.mu.Lock()
			delete(k.waiting, string(key))
			k.mu.Unlock()
			if err == nil {
				r.reading = k.advance(members, (*view).giveTurn)
			}
		})
	}
	r.users.Add(1)
	return r
}

func takeTurns(ctx context.Context, members []*view) error {
	for i, v := range slices.Backward(members) {
		select {
		case v.turn <- struct{}{}:
		case <-ctx.Done():
			giveTurns(members[i+1:])
			return context.Cause(ctx)
		}
	}
	return nil
}

func giveTurns(members []*view) {
	for _, v := range members {
		v.giveTurn()
	}
}

func (v *view) giveTurn() { <-v.turn }

// exclusively brings the views among some tables to a frontier, and keeps them there while do runs.
func (k *Keeper) exclusively(ctx context.Context, ids []uint64, do func(*roster, reading) error) error {
	views := k.views()
	members := views.lineage(ids...)
	if err := takeTurns(ctx, members); err != nil {
		return err
	}
	defer giveTurns(members)
	r := k.advance(members, func(*view) {})
	defer r.frontier.Release()
	var outcome error
	panicked := sqlerr.Catch(func() error {
		outcome = do(views, r)
		return nil
	})
	if panicked == nil {
		return outcome
	}
	// It may have left changes half made, which the next step would commit.
	for _, v := range members {
		v.discardRunner()
	}
	return panicked
}

func (k *Keeper) newest(members []*view) *tslsm.Snapshot {
	if slices.ContainsFunc(members, func(v *view) bool { return v.durable.revision == 0 }) {
		k.enrolling.Lock()
		defer k.enrolling.Unlock()
	}
	return k.Store.Snapshot()
}

// advance steps views whose turns are held to the newest commit, each as soon as those that it
// reads are there, and calls finished for each.
func (k *Keeper) advance(members []*view, finished func(*view)) reading {
	base := k.newest(members)
	defer base.Release()
	type outcome struct {
		done chan struct{}
		// at pins the commit by which the view reflects base.
		at  *tslsm.Snapshot
		err error
	}
	outcomes := make(map[uint64]*outcome, len(members))
	for _, v := range members {
		outcomes[v.id] = &outcome{done: make(chan struct{})}
	}
	gather := func(ids []uint64) reading {
		seqs, failures := map[uint64]uint64{}, map[uint64]error{}
		for _, id := range ids {
			if o := outcomes[id]; o != nil {
				<-o.done
				seqs[id], failures[id] = o.at.Seq(), o.err
			}
		}
		return reading{base.With(seqs), failures}
	}
	var stepping sync.WaitGroup
	ids := make([]uint64, len(members))
	for i, v := range members {
		ids[i] = v.id
		stepping.Go(func() {
			inputs, o := gather(v.inputs), outcomes[v.id]
			defer inputs.frontier.Release()
			o.err = v.advance(inputs.frontier, inputs.failure(v.inputs...))
			o.at = base.At(max(base.Seq(), v.lastCommit))
			finished(v)
			close(o.done)
		})
	}
	stepping.Wait()
	all := gather(ids)
	for _, o := range outcomes {
		o.at.Release()
	}
	return all
}
