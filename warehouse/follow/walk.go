// Package follow moves push queries from commit to commit.
//
// Walk steps a feed between two snapshots, and CatchUp brings one up from a client's cursor.
// Derived streams use them as they are.
//
// A Subscription is one client's push query. Alone, it queues nothing: each step reads from storage
// what was committed since the last, so a slow client only makes its steps longer. Subscriptions
// that can share work hand it to a hub, which is a goroutine with a bounded backlog for each. One
// that falls behind by more goes on alone from where the hub let it go.
package follow

import (
	"context"
	"slices"
	"time"

	"freshet/exec"
	"freshet/internal/scan"
	"freshet/tslsm"
)

// Emit takes the changes of a step.
type Emit = func(exec.Changes) error

// Stepper is what Walk needs of an exec.Feed.
type Stepper interface {
	Step(ctx context.Context, to exec.Moment, emit Emit) error
	LookedUp() []uint64
}

// MomentOf describes some tables at one snapshot, for a feed that stands at another. To start a
// feed, both are the same.
func MomentOf(ids []uint64, from, to *tslsm.Snapshot, now time.Time) exec.Moment {
	moment := exec.Moment{Tables: make(map[uint64]exec.Input, len(ids)), Now: now}
	for _, id := range ids {
		after := from.SeqOf(id)
		moment.Tables[id] = exec.Input{
			Source: to.Source(id), Clock: to.EventClock(id, after), After: after, Changed: to.Changed(id, after),
			Expired: slices.ContainsFunc(to.Cuts(id, after), func(cut scan.Cut) bool { return cut.Expiry }),
		}
	}
	return moment
}

// Walk steps a feed of some tables from one snapshot to another. It ends a step just before each
// change to a looked-up table, so that every event meets that table as of its own commit: for that,
// all the tables must be under HoldSince. It also ends one at each of stops, which are pinned.
func Walk(ctx context.Context, feed Stepper, ids []uint64, from, to *tslsm.Snapshot, now time.Time, emit Emit, stops ...uint64) error {
	// A stored result's own commits come after the writes that they reflect, so an event would find
	// it stale there. One that is looked up is read as of the end all the way.
	var ahead []uint64
	for _, id := range feed.LookedUp() {
		switch {
		case !slices.Contains(ids, id):
		case to.Catalog().Table(id).GetDerivation() != nil:
			ahead = append(ahead, id)
		default:
			stops = append(stops, to.Eves(id, from.SeqOf(id))...)
		}
	}
	slices.Sort(stops)
	at := from
	release := func() {
		if at != from {
			at.Release()
		}
	}
	defer release()
	for _, stop := range slices.Compact(stops) {
		seqs := make(map[uint64]uint64, len(ids))
		for _, id := range ids {
			if !slices.Contains(ahead, id) {
				seqs[id] = min(max(stop, from.SeqOf(id)), to.SeqOf(id))
			}
		}
		next := to.With(seqs)
		err := feed.Step(ctx, MomentOf(ids, at, next, now), emit)
		release()
		if at = next; err != nil {
			return err
		}
	}
	return feed.Step(ctx, MomentOf(ids, at, to, now), emit)
}
