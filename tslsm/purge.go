package tslsm

import (
	"context"
	"math"
	"slices"
	"time"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/internal/wait"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
	"freshet/tslsm/read"
)

const (
	purgePatience = time.Minute
	purgePoll     = 10 * time.Millisecond
)

// await polls a condition that other people's statements decide.
func await(ctx context.Context, holds func() (bool, error), failure error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, purgePatience, failure)
	defer cancel()

	for {
		if done, err := holds(); done || err != nil {
			return err
		}
		if err := wait.Sleep(ctx, purgePoll); err != nil {
			return err
		}
	}
}

func busy(t *table, reason string) error {
	return sqlerr.New(sqlerr.InUse, "table %q cannot be purged: %s", t.currentLayout().def.Name, reason).
		WithHint("see system.queries, and run this again later")
}

// AwaitReaders returns when nobody can see the rows that were removed from a table up to a sealed
// commit. It does not wait for cursors, which are refused from then on if they are older.
func (s *Store) AwaitReaders(ctx context.Context, id, seq uint64) error {
	t := s.table(id)
	if t == nil {
		return nil
	}
	s.ForgetChanges(id, seq)
	return await(ctx, func() (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		pins := s.pinsOf(t, noCommit)
		cuts := cutsBetween(t.cuts, 0, seq)
		return len(t.trees[0].dead.Until(seq).Pruned(pins).Recent) == 0 && len(spentCuts(cuts, pins)) == len(cuts), nil
	}, busy(t, "an older statement or subscription may still read its deleted rows"))
}

// AwaitScans returns when LakeFiles has none of some files, which a table's outlines have ceased to name.
func (s *Store) AwaitScans(ctx context.Context, id uint64, lakeFiles []string) error {
	t := s.table(id)
	if t == nil {
		return nil
	}
	return await(ctx, func() (bool, error) {
		needed := s.LakeFiles()
		return !slices.ContainsFunc(lakeFiles, func(name string) bool { return needed[name] }), nil
	}, busy(t, "a running statement reads a Parquet file that has been replaced"))
}

// Purge is Compact, and erases the tags of the series that it left no row. PurgeLog must follow.
func (s *Store) Purge(ctx context.Context, id uint64) error {
	if err := s.Compact(ctx, id); err != nil {
		return err
	}
	if t := s.table(id); t != nil && t.series.Tags().Erasable() {
		return await(ctx, func() (bool, error) { return t.eraseSeries(ctx) }, busy(t, "writers never pause"))
	}
	return nil
}

// PurgeLog leaves no earlier commit in the log, and no erased tag in a file. It seals every table,
// since they share the log.
func (s *Store) PurgeLog(ctx context.Context) error {
	if err := s.log.Renew(); err != nil {
		return err
	}
	// The old segment can go once a record has begun the next.
	tx := s.Begin()
	tx.objects = new(storepb.ObjectChange)
	if _, err := tx.Commit(ctx); err != nil {
		return err
	}
	if err := s.sealAll(ctx, s.Catalog().live()); err != nil {
		return err
	}
	return s.persist()
}

// eraseSeries erases the tags of the series that have no stored row. It is false if it has to be
// tried again, since a write that is under way may be giving one of them a row.
func (t *table) eraseSeries(ctx context.Context) (bool, error) {
	tx := t.store.Begin()
	defer tx.Abort()
	if _, err := tx.Lock(ctx, t.id); err != nil {
		return false, err
	}
	// A seal stores the tags that it finds, which must be those of its commit.
	t.sealing.Lock()
	defer t.sealing.Unlock()
	stored, err := t.seriesStored(ctx)
	if err != nil || !slices.Contains(stored, false) {
		return true, err
	}
	return t.series.Erase(stored, func(tags []*vector.Vector) error {
		tx.change(t.id, nil).erased = tags
		_, err := tx.Commit(ctx)
		return err
	})
}

// seriesStored says of each logged series whether any tree has a row of it, deleted or not.
func (t *table) seriesStored(ctx context.Context) ([]bool, error) {
	t.mu.Lock()
	stored, trees := make([]bool, t.loggedSeries), t.trees
	t.mu.Unlock()
	for _, tr := range trees {
		c, err := t.contents(tr.id)
		if err != nil {
			return nil, err
		}
		rows := c.at(math.MaxInt64, 0)
		rows.Hidden, rows.Release = read.Removals{}, c.release
		err = read.Each(ctx, rows, scan.Request{Columns: []uint32{part.SeriesColumn}}, func(batch *scan.Batch) error {
			for _, id := range vector.Values[uint32](batch.Cols[0]) {
				stored[id] = true
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return stored, nil
}
