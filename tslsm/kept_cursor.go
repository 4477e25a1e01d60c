package tslsm

import (
	"context"
	"math"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/tslsm/read"
)

// keptCursor is the place of a reader that must miss nothing, however long it stays away. The
// horizon waits for it, except to stay within memory or for a purge, after which resuming is an
// error. And no row expires that it has not been sent.
type keptCursor struct {
	// seq is the commit from which it will resume, and sent the one up to which it has the rows.
	seq, sent uint64
}

// KeepCursor keeps a table's changes after a cursor for some owner, in place of what it kept before.
// Unless sent, the owner still lacks the rows from before the cursor too. It lasts while the store
// is open, so call it again before StartUpkeep.
func (s *Store) KeepCursor(owner string, id uint64, cursor int64, sent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepCursor(owner, id, uint64(cursor-s.cursorBase), sent)
}

// KeepNewestCursor is KeepCursor for the newest durable commit, whose cursor it returns.
func (s *Store) KeepNewestCursor(owner string, id uint64, sent bool) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepCursor(owner, id, s.visible, sent)
	return s.Cursor(s.visible)
}

func (s *Store) keepCursor(owner string, id, seq uint64, sent bool) {
	kept := keptCursor{seq: seq}
	if sent {
		kept.sent = seq
	}
	if t := s.catalog.byID[id].table; t != nil {
		t.keptCursors[owner] = kept
	}
}

// DropCursor undoes KeepCursor.
func (s *Store) DropCursor(owner string, id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.catalog.byID[id].table; t != nil {
		delete(t.keptCursors, owner)
	}
}

// oldestKept needs Store.mu. With no kept cursor, it is past every commit.
func (t *table) oldestKept() keptCursor {
	oldest := keptCursor{noCommit, noCommit}
	for _, kept := range t.keptCursors {
		oldest = keptCursor{min(oldest.seq, kept.seq), min(oldest.sent, kept.sent)}
	}
	return oldest
}

// Expirable lowers the bound of an expiry, if need be, to spare the rows that a kept cursor's owner lacks.
func (s *Store) Expirable(ctx context.Context, id uint64, before int64) (int64, error) {
	t := s.table(id)
	for t != nil {
		unsent, found, err := t.findUnsent(ctx, before)
		if !found {
			return before, err
		}
		before = unsent
	}
	return before, nil
}

var errUnsent = sqlerr.New(sqlerr.ConcurrentChange, "a row that was to expire has not yet been sent to a sink")

// checkExpiry refuses to expire such a row, with the table's writer held.
func (c *change) checkExpiry(ctx context.Context) error {
	for _, cut := range c.cuts {
		if !cut.Expiry {
			continue
		}
		if _, found, err := c.table.findUnsent(ctx, cut.Before); found {
			return errUnsent
		} else if err != nil {
			return err
		}
	}
	return nil
}

// findUnsent returns a time below before of a row that some kept cursor's owner lacks. It is the
// lowest in the first batch that has any.
func (t *table) findUnsent(ctx context.Context, before int64) (time int64, found bool, err error) {
	t.store.mu.Lock()
	sent := t.oldestKept().sent
	t.store.mu.Unlock()
	if sent == noCommit {
		return 0, false, nil
	}
	stored, err := t.contents(mainTree)
	if err != nil {
		return 0, false, err
	}
	defer stored.release()
	def := t.currentLayout().def
	isOld := scan.Where(def.TimeColumn, compare.Less, vector.Of(def.Column(def.TimeColumn).ValueType(), before))
	request := scan.Request{Columns: []uint32{def.TimeColumn}, Filters: []scan.Filter{isOld}}
	err = read.Each(ctx, stored.at(math.MaxInt64, sent), request, func(batch *scan.Batch) error {
		for _, t := range vector.Values[int64](batch.Cols[0].Flat(new(vector.Vector)))[:batch.Len] {
			before, found = min(before, t), true
		}
		if found {
			return errUnsent
		}
		return nil
	})
	if found {
		return before, true, nil
	}
	return 0, false, err
}
