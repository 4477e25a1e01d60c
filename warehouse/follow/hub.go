package follow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"freshet/exec"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

const (
	// maxBacklogBytes bounds a hub's step, and the steps that wait for one member. The members of
	// a hub share those rows.
	maxBacklogBytes = 16 << 20
	// pieceOverhead stands for the headers of a column of a piece.
	pieceOverhead = 160
)

var errStepTooLarge = errors.New("the step does not fit in a backlog")

// work is what a hub does once for all its members.
type work interface {
	Stepper
	// enrol is told of the members before a step, if they have changed.
	enrol(members []*member)
	// deal hands out one batch of a step, and returns the copy that the pieces are of.
	deal(changes exec.Changes, give func(*member, piece)) *vector.Batch
	// standing describes the work after a step.
	standing(*tracker) standing
	// remembers is false if a step depends on no step before it.
	remembers() bool
	close()
}

// piece is the rows from lo to hi of a batch that nobody changes.
type piece struct {
	exec.Changes
	lo, hi int
}

// hub does some work on its own goroutine, for as long as it has members.
type hub struct {
	group   *group
	work    work
	tracker *tracker
	nudge   chan struct{}
	stop    context.CancelFunc
	done    chan struct{}
	queue   queue

	// These are under group.mu. Applicants become members after the next step that begins.
	members, applicants []*member
	enrolled            bool
	reached             standing
}

// member is one subscription's place in a hub.
type member struct {
	hub *hub
	// value is the one whose rows a router gives it.
	value *vector.Vector
	wake  chan struct{}
	// admitted gives the place from which the member is served, or nil if it is turned away.
	admitted chan *admission

	// These are under group.mu. backlog has whole steps only, and keeps bytes of them alive.
	backlog []piece
	bytes   int64
	// Once the hub has let the member go, its backlog ends at left, and goes on from alone or
	// fails with err.
	left  *standing
	alone *tracker
	err   error

	// These belong to the hub. dealt is the member's part of the step under way.
	dealt  []piece
	queued bool
}

type admission struct {
	at       *tracker
	standing standing
}

func newMember(h *hub, value *vector.Vector) *member {
	return &member{hub: h, value: value, wake: make(chan struct{}, 1), admitted: make(chan *admission, 1)}
}

// found starts a hub that takes over some work, and returns its first member. It needs g.mu.
func (g *group) found(w work, t *tracker, value *vector.Vector) *member {
	ctx, stop := context.WithCancel(context.Background())
	g.hub = &hub{group: g, work: w, tracker: t, nudge: make(chan struct{}, 1), stop: stop, done: make(chan struct{}), reached: w.standing(t)}
	first := newMember(g.hub, value)
	g.hub.members = []*member{first}
	go g.hub.run(ctx)
	return first
}

// apply needs group.mu.
func (h *hub) apply(value *vector.Vector) *member {
	m := newMember(h, value)
	h.applicants = append(h.applicants, m)
	signal(h.nudge)
	return m
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (h *hub) run(ctx context.Context) {
	defer close(h.done)
	defer sqlerr.Recover(new(error))
	defer h.stop()
	defer h.tracker.close()
	defer h.work.close()
	h.disband(h.serve(ctx))
	// Some may have been let go before their turn.
	for _, m := range h.queue.members {
		signal(m.wake)
	}
}

func (h *hub) serve(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for tick, since := false, time.Now(); ; {
		began := time.Now()
		if err := h.step(ctx, tick); err != nil {
			return err
		}
		now := time.Now()
		h.queue.observe(h.tracker.at.Newest())
		h.queue.wake(now.Sub(since))
		h.queue.rest(now.Sub(began))
		waiting := len(h.queue.members) > 0
		if tick, since = false, now; waiting {
			signal(h.nudge)
		}
		select {
		case <-h.tracker.watcher.C:
		case <-h.nudge:
		case <-ticker.C:
			tick = true
		case <-ctx.Done():
			return ctx.Err()
		}
		if !waiting {
			since = time.Now()
		}
	}
}

// callRoll tells the work of its members, and returns those who have applied to be one.
func (h *hub) callRoll() (applicants []*member) {
	h.group.mu.Lock()
	defer h.group.mu.Unlock()
	if !h.enrolled {
		h.work.enrol(slices.Clone(h.members))
		h.enrolled = true
	}
	return slices.Clone(h.applicants)
}

func (h *hub) step(ctx context.Context, tick bool) error {
	applicants := h.callRoll()
	var served []*member
	var bytes int64
	give := func(m *member, p piece) {
		if len(m.dealt) == 0 {
			served = append(served, m)
		}
		m.dealt = append(m.dealt, p)
	}
	// An applicant must not be ahead of the hub in time either.
	err := h.tracker.advance(ctx, h.work, tick || len(applicants) > 0, func(changes exec.Changes) error {
		if bytes += footprint(h.work.deal(changes, give)); bytes > maxBacklogBytes {
			return errStepTooLarge
		}
		return nil
	})
	if err != nil {
		return err
	}
	h.publish(served, bytes, applicants)
	return nil
}

func footprint(rows *vector.Batch) int64 {
	return vector.Footprint(rows.Cols) + pieceOverhead*int64(len(rows.Cols))
}

// publish ends a step that keeps so many bytes alive.
func (h *hub) publish(served []*member, bytes int64, applicants []*member) {
	reached := h.work.standing(h.tracker)
	h.group.mu.Lock()
	defer h.group.mu.Unlock()
	h.reached = reached
	for _, m := range served {
		m.backlog, m.bytes = append(m.backlog, m.dealt...), m.bytes+bytes
		clear(m.dealt)
		m.dealt = m.dealt[:0]
		if m.bytes > maxBacklogBytes && h.remove(m) {
			m.left, m.alone = &reached, h.tracker.fork()
		}
		h.queue.add(m)
	}
	if h.tracker.expired && h.work.remembers() {
		// The state has rows in it that a newer subscription never saw.
		h.closeDoor()
		return
	}
	for _, m := range applicants {
		if at := slices.Index(h.applicants, m); at >= 0 {
			h.applicants, h.members, h.enrolled = slices.Delete(h.applicants, at, at+1), append(h.members, m), false
			m.admitted <- &admission{h.tracker.fork(), reached}
		}
	}
}

// remove needs group.mu. It stops the hub if nobody is left, and is false for one who had gone.
func (h *hub) remove(m *member) bool {
	is := func(other *member) bool { return other == m }
	found := slices.ContainsFunc(h.members, is)
	h.members, h.applicants, h.enrolled = slices.DeleteFunc(h.members, is), slices.DeleteFunc(h.applicants, is), false
	if len(h.members) == 0 {
		h.closeDoor()
		h.stop()
	}
	return found
}

// closeDoor needs group.mu.
func (h *hub) closeDoor() {
	if h.group.hub == h {
		h.group.hub = nil
	}
	for _, m := range h.applicants {
		m.admitted <- nil
	}
	h.applicants = nil
}

// disband lets every member go where the last whole step ended. A step that failed for its size,
// which each can take at its own pace, is no failure of theirs.
func (h *hub) disband(err error) {
	h.group.mu.Lock()
	defer h.group.mu.Unlock()
	h.closeDoor()
	for _, m := range h.members {
		if m.left = &h.reached; errors.Is(err, errStepTooLarge) {
			m.alone = h.tracker.fork()
		} else {
			m.err = err
		}
		signal(m.wake)
	}
	h.members = nil
}

// delivery is the steps that a member has not seen yet, and what follows them.
type delivery struct {
	pieces  []piece
	reached standing
	alone   *tracker
	err     error
}

// take empties the backlog, in exchange for a slice to gather the next in.
func (m *member) take(spare []piece) delivery {
	m.hub.group.mu.Lock()
	defer m.hub.group.mu.Unlock()
	d := delivery{m.backlog, *cmp.Or(m.left, &m.hub.reached), m.alone, m.err}
	m.backlog, m.bytes, m.alone = spare[:0], 0, nil
	return d
}

// leave waits for the hub to end if that has no other member, so that no hub outlives its
// subscriptions.
func (m *member) leave() {
	h := m.hub
	h.group.mu.Lock()
	h.remove(m)
	last := len(h.members) == 0
	h.group.mu.Unlock()
	if m.alone != nil {
		m.alone.close()
	}
	select {
	case unread := <-m.admitted:
		if unread != nil {
			unread.at.close()
		}
	default:
	}
	if last {
		<-h.done
	}
}
