package follow

import (
	"time"

	"freshet/exec"
	"freshet/internal/memory"
)

// What a subscription is doing. It stays in stateSending while its client does not read.
const (
	stateStarting  = "starting"
	stateFollowing = "following"
	stateSending   = "sending"
)

// standing is a computation after one of its steps.
type standing struct {
	computation  int64
	memory       *memory.Account
	seq          uint64
	at           time.Time
	timing       exec.Timing
	opened       []int64
	lookupMisses int64
}

func (t *tracker) standing(computation int64) standing {
	return standing{computation: computation, seq: t.at.Newest(), at: t.now}
}

// Status is a subscription as of the last step that its client took.
type Status struct {
	State string
	// Computation is the same for subscriptions that share one.
	Computation  int64
	Cursor       int64
	RowsSent     int64
	Timing       exec.Timing
	LookupMisses int64
	// Lag is the age of that step if a table has changed since, and otherwise 0.
	Lag time.Duration
	// OldestCursor, unless 0, is the first from which all its tables can be resumed.
	OldestCursor int64
}

// Status describes the subscription.
func (s *Subscription) Status() Status {
	s.mu.Lock()
	reached := s.reached
	status := Status{State: s.state, RowsSent: s.sent}
	s.mu.Unlock()
	status.Computation, status.Cursor = reached.computation, s.site.Store.Cursor(reached.seq)
	status.Timing, status.LookupMisses = reached.timing, reached.lookupMisses
	newest := s.site.Store.Snapshot()
	defer newest.Release()
	for _, def := range s.query.Tables {
		if newest.Catalog().Table(def.Id) == nil {
			continue
		}
		status.OldestCursor = max(status.OldestCursor, newest.OldestCursor(def.Id))
		if newest.Changed(def.Id, reached.seq) {
			status.Lag = time.Since(reached.at)
		}
	}
	return status
}

// MemoryBytes is what the subscription's computation holds, which others may share.
func (s *Subscription) MemoryBytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reached.memory == nil {
		return 0
	}
	return s.reached.memory.Held()
}

// enterState returns the state that it leaves.
func (s *Subscription) enterState(state string) (left string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	left, s.state = s.state, state
	return left
}
