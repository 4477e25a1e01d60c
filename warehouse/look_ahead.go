package warehouse

import (
	"context"

	"freshet/internal/vector"
	"freshet/planner/statement"
)

// Most of a one-row DO UPDATE goes into finding the stored row, and under the table's lock only one
// statement at a time could do that. So it looks first, and locks then. Rows never change and the
// key is unique, so if the row that it found is still there, it is the one that it would find now.

// pauseAfterMiss is how many executions lock first after one has looked in vain. Where keys are
// mostly new or contended, few statements so look twice.
const pauseAfterMiss = 8

// looksAhead reports whether this execution is to take its lock in catchUp.
func (w *rowWriter) looksAhead(s *statement.Write) bool {
	if w.lockFirst > 0 {
		w.lockFirst--
		return false
	}
	return len(s.Steps) > 1 && len(s.Locks) == 1 && !readsTables(s)
}

// catchUp takes the lock, and finds the key's holder again unless it is still the same.
func (u *upsert) catchUp(ctx context.Context) (err error) {
	def, earlier := u.step.Table, u.snapshot
	if u.snapshot, err = u.tx.Lock(ctx, def.Id); err != nil {
		return err
	}
	u.isAhead = false
	if err := checkCurrent(u.snapshot, def); err != nil {
		return err
	}
	if u.rivals.Len == 1 {
		seq := vector.Values[uint64](u.rivals.Cols[len(u.rivals.Cols)-1])[0]
		if stays, err := u.snapshot.Keeps(ctx, def.Id, seq, earlier); stays || err != nil {
			return err
		}
	}
	u.one.lockFirst = pauseAfterMiss
	return u.findAllHolders(ctx)
}
