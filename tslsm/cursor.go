package tslsm

import (
	"context"
	"hash/fnv"
	"slices"
	"time"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/read"
	"freshet/tslsm/tombstone"
)

// A table's horizon is the oldest commit after which its changes can be told to a client who comes
// back with a cursor. That takes less than a hold. Expired rows are not needed. And of a table with
// a primary key, whose client is sent each changed key's present row, only the last version of a
// key that is gone is needed: so a key that is written all day keeps no old version.

// Cursor is the name that clients know a commit by. Each store counts from a base of its own,
// so that another's cursor is not taken for one of its commits. It is below 2^53.
func (s *Store) Cursor(seq uint64) int64 { return s.cursorBase + int64(seq) }

func cursorBase(storeID string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(storeID))
	return 1<<48 + int64(hash.Sum64()>>12)
}

// OldestCursor returns the first cursor from which one of the catalog's tables can be resumed.
func (s *Snapshot) OldestCursor(id uint64) int64 {
	t := s.catalog.byID[id].table
	t.moveHorizon(time.Now())
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	return s.store.Cursor(t.horizon)
}

// HoldCursor is HoldSince a client's cursor, which it checks, and returns the commit. A table
// without a primary key can then be scanned After it. Of one with a key, ask Departed.
func (h *Holder) HoldCursor(id uint64, cursor int64) (seq uint64, err error) {
	s := h.store
	t := s.table(id)
	if t == nil {
		return 0, sqlerr.New(sqlerr.UndefinedTable, "the table has been dropped")
	}
	t.moveHorizon(time.Now())
	name := t.currentLayout().def.Name
	s.mu.Lock()
	defer s.mu.Unlock()
	oldest := s.Cursor(t.horizon)
	switch {
	case cursor < s.cursorBase || cursor > s.Cursor(s.visible):
		err = sqlerr.New(sqlerr.InvalidParameterValue, "cursor %d is not from this database; the oldest cursor left for %q is %d", cursor, name, oldest)
	case cursor < oldest:
		err = sqlerr.New(sqlerr.InvalidParameterValue, "cursor %d has expired, or is older than %q; the oldest cursor left is %d", cursor, name, oldest).
			WithHint("subscribe FROM START; change_retention sets how long a cursor lasts")
	default:
		seq = uint64(cursor - s.cursorBase)
		t.holds[h] = hold{since: seq}
	}
	return seq, err
}

// Departed scans, in any order, rows that were deleted or replaced after a cursor's commit,
// whenever they were written. Among them is one of each primary key that has gone since.
func (s *Snapshot) Departed(ctx context.Context, id, after uint64, request scan.Request) (scan.Scan, error) {
	t := s.catalog.byID[id].table
	if err := t.settle(ctx, s.SeqOf(id)); err != nil {
		return nil, err
	}
	c, err := t.contents(mainTree)
	if err != nil {
		return nil, err
	}
	rows := c.at(after, 0)
	rows.Through, rows.Release = s.SeqOf(id), c.release
	rows.Only = &read.Removals{Dead: c.dead.Died(after, s.SeqOf(id)), Cuts: truncationsBetween(c.cuts, after, s.SeqOf(id))}
	return read.Open(ctx, rows, request)
}

func truncationsBetween(cuts []scan.Cut, after, through uint64) []scan.Cut {
	return slices.DeleteFunc(slices.Clone(cutsBetween(cuts, after, through)), func(cut scan.Cut) bool { return cut.Expiry })
}

// ForgetChanges moves a table's horizon up to a commit, so that nothing is kept for older cursors.
func (s *Store) ForgetChanges(id, seq uint64) {
	if t := s.table(id); t != nil {
		t.raiseHorizon(seq)
	}
}

func (t *table) raiseHorizon(seq uint64) {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	t.horizon = max(t.horizon, seq)
}

const (
	// milestonesKept is how finely change_retention is divided. A cursor may outlive it by one part.
	milestonesKept = 64
	// The deletions kept for one table's cursors may take one part in this many of the budget.
	horizonBudgetParts = 16
)

// moveHorizon notes when the table's commits were made, and passes those that have grown old.
func (t *table) moveHorizon(now time.Time) {
	s := t.store
	t.mu.Lock()
	defer t.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	var retention int64
	if s.options.ChangeRetention != nil {
		retention = s.options.ChangeRetention(t.layout.def)
	}
	// The slice is shared with a manifest that is being written, so the newest one is replaced on a copy.
	newest := &storepb.Milestone{Seq: min(t.lastChange, s.visible), WallMicros: now.UnixMicro()}
	if n := len(t.milestones); newest.Seq > t.horizon && (n == 0 || newest.Seq > t.milestones[n-1].Seq) {
		if n > 1 && newest.WallMicros-t.milestones[n-2].WallMicros < retention/milestonesKept {
			n--
		}
		t.milestones = append(t.milestones[:n:n], newest)
	}
	for len(t.milestones) > 0 && newest.WallMicros-t.milestones[0].WallMicros >= retention {
		t.horizon, t.milestones = max(t.horizon, min(t.milestones[0].Seq, t.oldestKept().seq)), t.milestones[1:]
	}
	affordable := t.trees[0].dead.Within(s.options.Budget.Limit() / horizonBudgetParts)
	t.horizon = max(t.horizon, min(affordable, s.visible))
}

func primaryKey(def *catalogpb.Table) *catalogpb.Index {
	if key := def.Key(); key.GetPrimary() {
		return key
	}
	return nil
}

// supersede stops keeping for cursors the deleted rows whose key has been written again, by a
// commit that this seal stores.
func (j *sealJob) supersede(ctx context.Context) error {
	def := j.currentLayout().def
	key := primaryKey(def)
	if key == nil {
		return nil
	}
	c, err := j.contents(treeOf(def, key))
	if c == nil {
		return err
	}
	defer c.release()
	if c.dead.Final.Len() == 0 {
		return nil
	}
	rows := c.at(j.state.seq, 0)
	rows.Hidden.Dead = rows.Hidden.Dead.Without(slices.Collect(c.dead.Final.All()))
	var superseded []uint64
	err = rivals{rows: rows, index: key, known: j.sealed.seq}.each(ctx, func(b bout) error {
		// A later row that was outranked is hidden once it is settled, which it is by now.
		superseded = append(superseded, b.holder)
		return nil
	})
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, tr := range j.trees {
		tr.dead.Final = tr.dead.Final.Without(superseded)
	}
	return nil
}

// spentCuts returns the cuts that no pinned commit and no cursor is from before.
func spentCuts(cuts []scan.Cut, pins tombstone.Pins) []scan.Cut {
	told := func(cut scan.Cut) bool { return !cut.Expiry && cut.Seq > pins.Horizon }
	return slices.DeleteFunc(slices.Clone(cutsBetween(cuts, 0, pins.Oldest())), told)
}
