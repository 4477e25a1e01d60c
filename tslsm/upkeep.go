package tslsm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/tslsm/memtable"
	"freshet/tslsm/tombstone"
)

// upkeep is the state of the background work.
type upkeep struct {
	life    context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	// Each channel wakes one loop ahead of its tick.
	freeze, seal, compact chan struct{}
	// activity counts commits and scans, and hurry the callers who wait for a compaction.
	activity, hurry atomic.Int64
	// unpersisted says that the sealed state is ahead of the manifest.
	unpersisted atomic.Bool
	health      health
}

func (u *upkeep) init() {
	u.life, u.stop = context.WithCancelCause(context.Background())
	u.freeze, u.seal, u.compact = make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{}, 1)
}

// StartUpkeep starts freezing, sealing and compacting in the background, until Close. Whoever
// needs a commit from before Open must hold it by now.
func (s *Store) StartUpkeep() {
	s.dropHolds(recovered)
	s.upkeep.loop("tidying memory", s.upkeep.freeze, time.Second, s.tidy)
	s.upkeep.loop("sealing", s.upkeep.seal, time.Second, s.sealDue)
	s.upkeep.loop("compacting", s.upkeep.compact, 10*time.Second, s.compactDue)
}

func (u *upkeep) loop(name string, wake chan struct{}, period time.Duration, step func(context.Context) error) {
	guarded := func() (err error) {
		defer sqlerr.Recover(&err)
		return step(u.life)
	}
	u.running.Go(func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for failing := false; ; {
			select {
			case <-u.life.Done():
				return
			case <-ticker.C:
			case <-wake:
			}
			err := guarded()
			if err != nil && !failing && u.life.Err() == nil {
				slog.Error("background work failed, and will be tried again", "work", name, "error", err)
			}
			failing = err != nil
		}
	})
}

// tidy does the upkeep that needs no disk.
func (s *Store) tidy(context.Context) error {
	s.publish()
	for _, t := range s.Catalog().live() {
		t.freeze()
		t.moveHorizon(time.Now())
		t.forget()
	}
	s.releaseDropped()
	s.trimCaches()
	return nil
}

func (t *table) freeze() {
	var closed []*memtable.Segment
	t.mu.Lock()
	for _, tr := range t.trees {
		closed = append(closed, tr.memory.Closed()...)
	}
	t.mu.Unlock()
	for _, segment := range closed {
		segment.Freeze()
	}
}

// forget drops the bookmarks, the eves and the cuts that no reader and no file needs.
func (t *table) forget() {
	pins := t.store.pinsOf(t, math.MaxInt64)
	idle := t.sealing.TryLock()
	if idle {
		defer t.sealing.Unlock()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.producers.prune(pins)
	t.positions.prune(pins)
	t.eves = between(t.eves, pins.From, noCommit)
	t.charge()
	if !idle {
		return
	}
	var kept []scan.Cut
	for i, cut := range t.cuts {
		if !t.spent(cut, pins) && (i+1 == len(t.cuts) || !t.supersedes(t.cuts[i+1], cut, pins)) {
			kept = append(kept, cut)
		}
	}
	t.cuts = kept
}

func (t *table) spent(cut scan.Cut, pins tombstone.Pins) bool {
	covered := func(f *file) bool { return cut.Covers(f.Info().Times.Min, f.Info().MinSeq) }
	return cut.Seq <= min(pins.Oldest(), t.sealed.seq) && (cut.Expiry || cut.Seq <= pins.Horizon) &&
		!slices.ContainsFunc(t.sealed.trees, func(tr *tree) bool { return slices.ContainsFunc(tr.files, covered) })
}

// supersedes holds if nobody, the manifest included, sees the earlier cut without the later.
func (t *table) supersedes(later, cut scan.Cut, pins tombstone.Pins) bool {
	return later.Expiry == cut.Expiry && later.Before >= cut.Before && !pins.Within(cut.Seq, later.Seq) &&
		(cut.Expiry || later.Seq <= pins.Horizon) && (cut.Seq > t.sealed.seq || later.Seq <= t.sealed.seq)
}

// releaseDropped frees the dropped tables that no snapshot has in its catalog.
func (s *Store) releaseDropped() {
	var unseen []*table
	s.mu.Lock()
	pins := tombstone.Pins{Commits: slices.Sorted(maps.Keys(s.pins)), From: math.MaxUint64}
	s.dropped = slices.DeleteFunc(s.dropped, func(t *table) bool {
		if pins.Within(t.createdAt, t.droppedAt) {
			return false
		}
		unseen = append(unseen, t)
		return true
	})
	s.mu.Unlock()
	for _, t := range unseen {
		t.release()
	}
}

// minLogBytes is a log so short that it is not worth a seal to cut it.
const minLogBytes = 64 << 20

// sealDue seals for memory, for many deletions, for files that only the log names, and to bound the log.
func (s *Store) sealDue(ctx context.Context) error {
	err := s.relieve(ctx, s.options.MemtableBytes)
	s.upkeep.health.noteSeal(err)
	end, longest := s.log.End(), uint64(max(minLogBytes, s.options.MemtableBytes))
	var tables []*table
	for _, t := range s.Catalog().live() {
		t.mu.Lock()
		loose := len(t.abandoned) > 0 || t.hasLooseFiles()
		// Until a seal, a deletion keeps its commit in memory, and compaction keeps its row.
		buried := t.trees[0].dead.FootprintAfter(t.sealed.seq) > s.options.MemtableBytes/2
		due := loose || buried || t.restsOnGarbage() || t.lastChange > t.sealed.seq && t.logStart+longest < end || t.hasExpired()
		t.mu.Unlock()
		if due {
			tables = append(tables, t)
		}
	}
	begun := time.Now()
	if err = cmp.Or(err, s.sealAll(ctx, tables)); len(tables) == 0 {
		// A manifest lists every table, so a run of DROPs must not have one each.
		time.Sleep(min(restsPerManifest*time.Since(begun), longestRest))
	}
	return err
}

const (
	restsPerManifest = 8
	longestRest      = 100 * time.Millisecond
)

// minGarbageRows is so few that passing over them costs a scan less than a seal would cost the disk.
const minGarbageRows = 64 << 10

// restsOnGarbage reports a table that has not been written for a second, since it had a fifth of its
// rows deleted or replaced. Scans pass over those until a seal lets them go. It needs t.mu.
func (t *table) restsOnGarbage() bool {
	if t.quiet.since != t.lastChange {
		t.quiet.since, t.quiet.from = t.lastChange, time.Now()
	}
	main := t.trees[0]
	rows := main.memory.Estimate().Rows
	for _, f := range main.files {
		rows += int64(f.Info().Rows)
	}
	return main.dead.CountAfter(t.sealed.seq) > max(minGarbageRows, rows/5) && time.Since(t.quiet.from) >= time.Second
}

// hasExpired reports a whole file under a cut that is not sealed yet, as it must be before
// compaction may remove the file.
func (t *table) hasExpired() bool {
	return slices.ContainsFunc(cutsBetween(t.cuts, t.sealed.seq, math.MaxInt64), func(cut scan.Cut) bool {
		return slices.ContainsFunc(t.trees[0].files, func(f *file) bool { return cut.Covers(f.Info().Times.Max, f.Info().MaxSeq) })
	})
}

func (s *Store) compactDue(ctx context.Context) (err error) {
	for _, t := range s.Catalog().live() {
		err = errors.Join(err, t.compact(ctx, false))
	}
	return err
}

const (
	// While the store is in use, a compaction works for a slice and rests for several.
	workSlice = 2 * time.Millisecond
	restSlice = 7 * workSlice
	// It stops resting when a tree has this many files.
	backlogFiles = 64
)

// pacer returns the pause of a background compaction in a tree of some files.
func (u *upkeep) pacer(files int) func() {
	if files >= backlogFiles {
		return nil
	}
	var lastActive time.Time
	resumed, seen := time.Now(), int64(-1)
	return func() {
		now := time.Now()
		if now.Sub(resumed) < workSlice {
			return
		}
		if activity := u.activity.Load(); activity != seen {
			seen, lastActive = activity, now
		}
		if now.Sub(lastActive) < 100*time.Millisecond && u.hurry.Load() == 0 {
			time.Sleep(restSlice)
		}
		resumed = time.Now()
	}
}
