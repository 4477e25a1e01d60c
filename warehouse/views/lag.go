package views

import (
	"context"
	"slices"
	"time"
)

// longestStep is how long a step may run before the view's writers wait for it. The next step then
// has no more to do than was written during this and one rest, which bounds the view's lag.
const longestStep = 10 * time.Second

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

// braked does a step, and holds writers back from when it has outlasted the view's patience. That
// shrinks towards longestStep, so a view that is catching up slows nobody while it gains ground.
func (v *view) braked(step func() error) error {
	started, patience := time.Now(), max(v.patience, longestStep)
	released, engaged := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		v.brake.Store(&released)
		v.braking.Add(1)
		close(engaged)
	})
	defer func() {
		v.patience = min(time.Since(started), patience) / 4 * 3
		if !timer.Stop() {
			<-engaged
			v.brake.Store(nil)
			v.braking.Add(-1)
			close(released)
		}
	}()
	return step()
}
