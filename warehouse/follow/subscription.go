package follow

import (
	"context"
	"sync"
	"time"

	"freshet/exec"
	"freshet/internal/memory"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// Query is a push query, as one client has planned it.
type Query struct {
	// Tables is all that it reads. Those in Polls are not stored, and have ids that no stored one has.
	Tables []*catalogpb.Table
	Polls  map[uint64]Poll
	Types  []types.Type
	Clause *statement.Emit
	// Cursor is the value of the clause's, if it has one.
	Cursor int64
	// Identity is the same for queries that have the same changes.
	Identity string
	// HasPriority lets it go on while others hold all the memory.
	HasPriority bool
	// NewFeed may be called again, to go on alone after sharing another's.
	NewFeed func(*memory.Account) (*exec.Feed, error)
}

// Subscription sends one client the changes of a query. Status is safe to call at any time; the
// rest belongs to one goroutine.
type Subscription struct {
	site    *Site
	query   *Query
	started time.Time
	out     *sender
	// resuming keeps the changes after the client's cursor, which names the commit resumesAfter.
	resuming     *tslsm.Holder
	resumesAfter uint64

	// Alone, a subscription has a computation and a tracker. As a member it has no tracker, and
	// keeps its computation only to run it on routed rows.
	computation *computation
	tracker     *tracker
	sharing

	mu      sync.Mutex
	reached standing
	sent    int64
	state   string
}

// Subscribe takes over a snapshot, and fixes the start there or later. The result must be closed.
func (s *Site) Subscribe(ctx context.Context, q *Query, at *tslsm.Snapshot, now time.Time) (*Subscription, error) {
	sub := &Subscription{site: s, query: q, started: now, tracker: newTracker(s, q.Tables, q.Polls, at, now), state: stateStarting}
	if err := sub.prepare(ctx); err != nil {
		sub.Close()
		return nil, err
	}
	return sub, nil
}

func (s *Subscription) prepare(ctx context.Context) (err error) {
	if s.computation, err = s.site.compute(s.query); err != nil {
		return err
	}
	if s.query.Clause.Cursor != nil {
		s.resuming = s.site.Store.NewHolder()
		s.resumesAfter, err = s.resuming.HoldCursor(s.query.Tables[0].Id, s.query.Cursor)
	} else if len(s.computation.LookedUp()) > 0 {
		err = s.tracker.holdVersions(ctx)
	}
	s.reached = s.tracker.standing(s.computation.id)
	s.reached.memory = s.computation.account
	return err
}

// Close lets go of everything.
func (s *Subscription) Close() {
	s.stopSharing()
	if s.resuming != nil {
		s.resuming.Release()
	}
	if s.computation != nil {
		s.computation.close()
	}
	if s.tracker != nil {
		s.tracker.close()
	}
}

// Run gives emit the rows, with _op and _cursor, until FOR or LIMIT is reached or something fails.
func (s *Subscription) Run(ctx context.Context, emit func(*vector.Batch) error) error {
	clause := s.query.Clause
	s.out = newSender(s.query.Types, func(rows *vector.Batch) error {
		defer s.enterState(s.enterState(stateSending))
		return emit(rows)
	})
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	var deadline <-chan time.Time
	if clause.For > 0 {
		deadline = time.After(time.Until(s.started.Add(clause.For)))
	}
	if err := s.start(ctx); err != nil {
		return err
	}
	// The first step does not wait, since commits may have come before the watcher did.
	for tick, last := false, false; !s.atLimit(); {
		if err := s.step(ctx, tick, tick && clause.Progress); err != nil || last || s.atLimit() {
			return err
		}
		if err := s.share(ctx); err != nil || s.atLimit() {
			return err
		}
		tick = false
		select {
		case <-s.woken():
		case <-ticker.C:
			tick = true
		case <-s.aloneUntil:
			s.aloneUntil = nil
		case <-deadline:
			last = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (s *Subscription) atLimit() bool {
	return s.query.Clause.Limit > 0 && s.out.sent >= s.query.Clause.Limit
}

func (s *Subscription) woken() <-chan struct{} {
	if s.member != nil {
		return s.member.wake
	}
	return s.tracker.watcher.C
}

// start sends the first step: the present result, what has changed since the cursor, or nothing.
func (s *Subscription) start(ctx context.Context) error {
	clause, feed := s.query.Clause, s.computation
	var emit Emit
	if clause.FromStart {
		emit = s.out.add
	}
	if err := s.tracker.start(ctx, feed.Feed, nil, emit); err != nil {
		return err
	}
	if s.resuming != nil {
		r := Resumption{Table: s.query.Tables[0].Id, After: s.resumesAfter, Types: s.query.Types, Key: clause.KeyColumns, KeyIDs: clause.Cursor.KeyIDs}
		if err := r.CatchUp(ctx, feed, s.tracker.at, s.started, feed.account, s.out.add); err != nil {
			return err
		}
		s.resuming.Release()
		s.resuming = nil
	}
	if err := s.endStep(feed.standing(s.tracker), clause.Progress); err != nil {
		return err
	}
	s.enterState(stateFollowing)
	return s.findGroup(ctx)
}

func (s *Subscription) step(ctx context.Context, tick, progress bool) error {
	if s.member != nil {
		if err := s.receive(ctx, progress); err != nil || s.member != nil || s.atLimit() {
			return err
		}
	}
	if err := s.advance(ctx, tick); err != nil {
		return err
	}
	return s.endStep(s.computation.standing(s.tracker), progress)
}

// advance steps the subscription's own feed. One of a routed crowd does so in its turn, which it
// gives up whenever it may have to wait for its client.
func (s *Subscription) advance(ctx context.Context, tick bool) error {
	if s.route == nil || s.group.size.Load() <= fewestWoken {
		return s.tracker.advance(ctx, s.computation, tick, s.out.add)
	}
	leave, err := s.group.alone.enter(ctx)
	if err != nil {
		return err
	}
	defer func() { leave() }()
	return s.tracker.advance(ctx, s.computation, tick, func(changes exec.Changes) (err error) {
		if !isFull(s.out.held) {
			return s.out.add(changes)
		}
		leave()
		if err = s.out.add(changes); err == nil {
			leave, err = s.group.alone.enter(ctx)
		}
		return err
	})
}

func (s *Subscription) endStep(reached standing, progress bool) error {
	if err := s.out.endStep(s.site.Store.Cursor(reached.seq), progress); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reached, s.sent = reached, s.out.sent
	return nil
}
