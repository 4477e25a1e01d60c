package views

import (
	"context"
	"slices"
	"time"
)

const (
	// longestStep is how long a step may run before the view's writers wait for it. The next step then
	// has no more to do than was written during this and one rest, which bounds the view's lag.
	longestStep = 10 * time.Second
	// A step holds all the groups that its rows touch. So that its memory does not grow with the rate of
	// writing, it is given about one row for each budgetPerRow bytes of the budget.
	budgetPerRow = 256
	// backlogPeriod is how often a view that is resting or stepping counts the rows that wait for it.
	backlogPeriod = 100 * time.Millisecond
)

func (k *Keeper) largestStep() int64 { return k.Budget.Limit() / budgetPerRow }

// backlog is about the rows that the inputs have been given since the last step began.
func (v *view) backlog() int64 {
	rows := -v.taken.Load()
	for _, id := range v.inputs {
		rows += v.Store.RowsWritten(id)
	}
	return rows
}

// takeBacklog begins a step, and returns its rows.
func (v *view) takeBacklog() int64 {
	rows := v.backlog()
	v.taken.Add(rows)
	return rows
}

// restLeft is how long a view that has work may go on resting before it asks again.
func (v *view) restLeft(s *standing) time.Duration {
	if s.failure == nil && v.backlog() >= v.largestStep() {
		return 0
	}
	return min(time.Until(s.restUntil), backlogPeriod)
}

// Admit returns when a table may be written: at once, unless a view of it is falling behind.
func (k *Keeper) Admit(ctx context.Context, table uint64) error {
	if k.braking.Load() == 0 {
		return nil
	}
	for id, v := range k.roster.Load().byID {
		if released := v.brake.Load(); released != nil && slices.Contains(k.Sources(id), table) {
			select {
			case <-*released:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

// braked does a step of some rows. It holds writers back from when the step has outlasted the view's
// patience, or they have filled the next. Both bounds shrink by a quarter a step towards longestStep
// and largestStep, so a view that is catching up slows nobody while it gains ground.
func (v *view) braked(rows int64, step func() error) error {
	started, patience, room := time.Now(), max(v.patience, longestStep), max(rows/4*3, v.largestStep())
	ended := make(chan struct{})
	timer := time.AfterFunc(backlogPeriod, func() {
		for time.Since(started) <= patience && v.backlog() < room {
			select {
			case <-ended:
				return
			case <-time.After(backlogPeriod):
			}
		}
		v.brake.Store(&ended)
		v.braking.Add(1)
		<-ended
		v.brake.CompareAndSwap(&ended, nil)
		v.braking.Add(-1)
	})
	defer func() {
		v.patience = min(time.Since(started), patience) / 4 * 3
		timer.Stop()
		close(ended)
	}()
	return step()
}
