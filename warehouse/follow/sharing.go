package follow

import (
	"context"
	"slices"
	"time"

	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Every subscription starts alone, so that its first result is its query's. Once it has caught up,
// it may apply to its group's hub, step its own feed to where it is admitted, and from there take
// the hub's steps. If the hub lets it go, it builds a feed again where its backlog ends. Both moves
// are right only for a feed whose state follows from its tables and the time.

// sharing is a subscription's dealings with a hub.
type sharing struct {
	// group is nil for a query that cannot be shared, and route unless the hub is a router.
	group  *group
	route  *route
	member *member
	spare  []piece
	// A subscription that has had to leave stays alone for twice as long each time. aloneUntil is
	// nil once that has passed.
	aloneUntil <-chan time.Time
	aloneFor   time.Duration
}

const (
	// The first stay alone, for a feed that costs nothing to build again and for one that does.
	statelessRest = 100 * time.Millisecond
	statefulRest  = 2 * time.Second
	// maxStatelessRest lets a feed of the first kind come back soon after a burst.
	maxStatelessRest = 2 * time.Second
)

func (s *Subscription) findGroup(ctx context.Context) (err error) {
	q, feed := s.query, s.computation
	// What an old event met in a lookup depends on when the subscription began.
	if len(q.Polls) > 0 || len(feed.LookedUp()) > 0 || !feed.Stateless() && !s.canBeRebuilt() {
		return nil
	}
	if feed.Stateless() && len(q.Tables) == 1 {
		if s.route, err = findRoute(ctx, feed.Feed, q.Tables[0]); err != nil {
			return err
		}
	}
	key := q.Identity
	if s.route != nil {
		key = s.route.key()
	}
	s.group = s.site.enter(key)
	return nil
}

// canBeRebuilt reports whether a new feed would go on as this one does. Without a key it must
// delete rows just as they were sent, which it could not after an expiry, with late rows left out,
// or with floats that it had added up in another order.
func (s *Subscription) canBeRebuilt() bool {
	feed, expires := s.computation, func(def *catalogpb.Table) bool { return def.RetentionMicros != nil }
	drifts := len(feed.Opened()) > 0 || slices.ContainsFunc(s.query.Tables, expires) || slices.ContainsFunc(s.query.Types, types.Type.IsFloat)
	return feed.Keyed() || !drifts
}

// share moves a subscription that has company into its group's hub, which it founds if need be.
func (s *Subscription) share(ctx context.Context) error {
	g := s.group
	if s.member != nil || g == nil || g.size.Load() < 2 || s.sawTooMuch() || s.aloneUntil != nil {
		return nil
	}
	var value *vector.Vector
	if s.route != nil {
		value = s.route.value
	}
	g.mu.Lock()
	if g.hub != nil {
		s.member = g.hub.apply(value)
		g.mu.Unlock()
		return s.join(ctx)
	}
	defer g.mu.Unlock()
	if s.route != nil {
		s.member = g.found(s.site.newRouter(s.route), s.tracker, value)
	} else {
		s.member, s.computation = g.found(s.computation, s.tracker, nil), nil
	}
	s.tracker = nil
	return nil
}

// sawTooMuch reports a state that has expired rows in it, which others never saw.
func (s *Subscription) sawTooMuch() bool { return s.tracker.expired && s.computation.remembers() }

func (s *Subscription) join(ctx context.Context) error {
	var admitted *admission
	select {
	case admitted = <-s.member.admitted:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if admitted == nil {
		s.leaveHub()
		return nil
	}
	defer admitted.at.close()
	if err := s.tracker.moveTo(ctx, s.computation, admitted.at.at, admitted.at.now, true, s.out.add); err != nil {
		return err
	}
	own := s.computation.standing(s.tracker)
	if err := s.endStep(own, false); err != nil {
		return err
	}
	// Windows that were sent for want of writes are part of the state, too.
	if s.sawTooMuch() || !own.timing.NextDue.Equal(admitted.standing.timing.NextDue) {
		s.leaveHub()
		return nil
	}
	s.tracker.close()
	if s.tracker = nil; s.route == nil {
		s.computation.close()
		s.computation = nil
	}
	signal(s.member.wake)
	return nil
}

// leaveHub needs a computation.
func (s *Subscription) leaveHub() {
	s.member.leave()
	s.member = nil
	if s.computation.Stateless() {
		s.aloneFor = min(max(2*s.aloneFor, statelessRest), maxStatelessRest)
	} else {
		s.aloneFor = max(2*s.aloneFor, statefulRest)
	}
	s.aloneUntil = time.After(s.aloneFor)
}

// receive sends a member's backlog as one step. If the hub has let it go, it is alone afterwards.
func (s *Subscription) receive(ctx context.Context, progress bool) error {
	d := s.member.take(s.spare)
	s.tracker = d.alone
	err := s.forward(ctx, d.pieces)
	clear(d.pieces)
	if s.spare = d.pieces; err != nil {
		return err
	}
	if err := s.endStep(d.reached, progress && d.alone == nil); err != nil || s.atLimit() {
		return err
	}
	if d.alone == nil {
		return d.err
	}
	if s.computation == nil {
		if s.computation, err = s.site.compute(s.query); err != nil {
			return err
		}
	}
	s.leaveHub()
	return s.tracker.start(ctx, s.computation.Feed, d.reached.opened, nil)
}

func (s *Subscription) forward(ctx context.Context, pieces []piece) error {
	if s.route != nil {
		return s.route.run(ctx, s.computation, pieces, s.out)
	}
	for _, p := range pieces {
		if err := s.out.addPiece(p); err != nil {
			return err
		}
	}
	return nil
}

func (s *Subscription) stopSharing() {
	if s.member != nil {
		s.member.leave()
	}
	if s.group != nil {
		s.site.exit(s.group)
	}
}
