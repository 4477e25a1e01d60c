package follow

import (
	"context"
	"runtime"
	"sync"
	"time"

	"freshet/tslsm"
)

// A message costs the server about as much as taking in some hundred rows, so a thousand
// subscribers who were each told of every commit would starve the writers. A crowd is therefore
// served in turn, at a rate that falls as the writers get busier, and each of them finds the commits
// that came meanwhile merged into one step.
const (
	// A hub wakes one member for each core in each such time.
	idleWake = 32 * time.Microsecond
	busyWake = 200 * time.Microsecond
	// It does so a slice at a time, so that no writer waits for a core behind the whole crowd.
	slice        = time.Millisecond
	fewestWoken  = 32
	shortestRest = 200 * time.Microsecond
	// Beside busy writers, a place at a turnstile stays empty for so many times as long as it was used.
	restsPerTurn = 3
	longestRest  = 100 * time.Millisecond
	// busyRate is in rows a second, measured over at least gaugePeriod.
	busyRate    = 1e6
	gaugePeriod = 10 * time.Millisecond
)

// gauge tells how busy the writers are, from the newest commit.
type gauge struct {
	seq uint64
	at  time.Time
	// busy is from 0 to 1, and stays near 0 until the rate nears busyRate.
	busy float64
}

func (g *gauge) observe(seq uint64) {
	if now := time.Now(); now.Sub(g.at) >= gaugePeriod && seq >= g.seq {
		share := min(1, float64(seq-g.seq)/now.Sub(g.at).Seconds()/busyRate)
		*g = gauge{seq, now, share * share}
	}
}

// scale returns as much of a time as the writers are busy.
func (g *gauge) scale(d time.Duration) time.Duration { return time.Duration(g.busy * float64(d)) }

// queue is the members of a hub that have a backlog, and have yet to be told. It belongs to the hub.
type queue struct {
	gauge
	members []*member
}

func (q *queue) add(m *member) {
	if !m.queued {
		m.queued, q.members = true, append(q.members, m)
	}
}

// wake wakes the members that some time has earned.
func (q *queue) wake(elapsed time.Duration) {
	earned := runtime.GOMAXPROCS(0) * int(elapsed/(idleWake+q.scale(busyWake-idleWake)))
	count := min(len(q.members), max(fewestWoken, earned))
	for _, m := range q.members[:count] {
		m.queued = false
		signal(m.wake)
	}
	clear(q.members[:count])
	q.members = q.members[count:]
}

// rest pauses after a step that took some time.
func (q *queue) rest(took time.Duration) {
	rest := q.scale(took)
	if len(q.members) > 0 {
		rest = max(rest, slice)
	}
	if rest >= shortestRest {
		time.Sleep(rest)
	}
}

// turnstile admits a few at a time of a crowd whose hub could not keep up, and who each read the table.
type turnstile struct {
	store *tslsm.Store
	// places has one for each core, which is held by sending to it.
	places chan struct{}

	mu sync.Mutex
	gauge
}

func newTurnstile(store *tslsm.Store) *turnstile {
	return &turnstile{store: store, places: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// enter waits for a place. Only the first call of leave does anything, and none waits.
func (t *turnstile) enter(ctx context.Context) (leave func(), err error) {
	select {
	case t.places <- struct{}{}:
	case <-ctx.Done():
		return func() {}, context.Cause(ctx)
	}
	began := time.Now()
	return sync.OnceFunc(func() {
		if rest := t.restAfter(time.Since(began)); rest >= shortestRest {
			time.AfterFunc(rest, func() { <-t.places })
		} else {
			<-t.places
		}
	}), nil
}

func (t *turnstile) restAfter(took time.Duration) time.Duration {
	newest := t.store.Snapshot()
	defer newest.Release()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observe(newest.Seq())
	return min(t.scale(restsPerTurn*took), longestRest)
}
