// Package follow moves push queries from commit to commit.
//
// Steps divides the way between two snapshots, and CatchUp brings a feed up from a client's cursor.
// Stored results use them as they are.
//
// A Subscription is one client's push query. Alone, it queues nothing: each step reads from storage
// what was committed since the last, so a slow client only makes its steps longer. Subscriptions
// that can share work hand it to a hub, which is a goroutine with a bounded backlog for each. One
// that falls behind by more goes on alone from where the hub let it go. Either way a crowd is served
// in turn (pace.go).
package follow

import (
	"context"
	"iter"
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

// Walk steps a feed of some tables from one snapshot to another, by Steps.
func Walk(ctx context.Context, feed Stepper, ids []uint64, from, to *tslsm.Snapshot, now time.Time, emit Emit, stops ...uint64) error {
	for at, next := range Steps(ids, feed.LookedUp(), from, to, stops...) {
		if err := feed.Step(ctx, MomentOf(ids, at, next, now), emit); err != nil {
			return err
		}
	}
	return nil
}

// Steps yields where each step between two snapshots begins and ends. One ends just before each
// change to a looked-up table, so that every event meets that table as of its own commit: for that,
// all the tables must be under HoldSince. One also ends at each of stops, which are pinned.
func Steps(ids, lookedUp []uint64, from, to *tslsm.Snapshot, stops ...uint64) iter.Seq2[*tslsm.Snapshot, *tslsm.Snapshot] {
	// A stored result's own commits come after the writes that they reflect, so an event would find
	// it stale there. One that is looked up is read as of the end all the way.
	var ahead []uint64
	for _, id := range lookedUp {
		switch {
		case !slices.Contains(ids, id):
		case to.Catalog().Table(id).GetDerivation() != nil:
			ahead = append(ahead, id)
		default:
			stops = append(stops, to.Eves(id, from.SeqOf(id))...)
		}
	}
	slices.Sort(stops)
	stops = slices.Compact(stops)
	return func(yield func(at, next *tslsm.Snapshot) bool) {
		at := from
		release := func() {
			if at != from {
				at.Release()
			}
		}
		defer release()
		for _, stop := range stops {
			seqs := make(map[uint64]uint64, len(ids))
			for _, id := range ids {
				if !slices.Contains(ahead, id) {
					seqs[id] = min(max(stop, from.SeqOf(id)), to.SeqOf(id))
				}
			}
			next := to.With(seqs)
			more := yield(at, next)
			release()
			if at = next; !more {
				return
			}
		}
		yield(at, to)
	}
}
