package tslsm

import (
	"context"
	"time"

	"freshet/internal/sqlerr"
	"freshet/proto/storepb"
)

const (
	purgePatience = time.Minute
	purgePoll     = 10 * time.Millisecond
)

// await polls a condition that other people's statements decide.
func await(ctx context.Context, holds func() bool, failure error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, purgePatience, failure)
	defer cancel()
	ticker := time.NewTicker(purgePoll)
	defer ticker.Stop()
	for !holds() {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// AwaitReaders returns when nobody can see the rows that were removed from a table up to a sealed
// commit. It does not wait for cursors, which are refused from then on if they are older.
func (s *Store) AwaitReaders(ctx context.Context, id, seq uint64) error {
	t := s.table(id)
	if t == nil {
		return nil
	}
	s.ForgetChanges(id, seq)
	return await(ctx, func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		pins := s.pinsOf(t, noCommit)
		cuts := cutsBetween(t.cuts, 0, seq)
		return len(t.trees[0].dead.Until(seq).Pruned(pins).Recent) == 0 && len(spentCuts(cuts, pins)) == len(cuts)
	}, sqlerr.New(sqlerr.InUse, "the deleted rows of table %q cannot be purged: an older statement or subscription may still read them", t.currentLayout().def.Name).
		WithHint("see system.queries, and run this again when it has ended or caught up"))
}

// Purge is Compact, after which the log too has no row that a rewrite would leave out. It seals
// every table, since they share the log.
func (s *Store) Purge(ctx context.Context, id uint64) error {
	if err := s.Compact(ctx, id); err != nil {
		return err
	}
	if err := s.log.Renew(); err != nil {
		return err
	}
	// The old segment can go once a record has begun the next.
	tx := s.Begin()
	tx.objects = new(storepb.ObjectChange)
	if _, err := tx.Commit(ctx); err != nil {
		return err
	}
	for _, t := range s.Catalog().live() {
		if err := t.seal(ctx); err != nil {
			return err
		}
	}
	return s.persist()
}
