package op

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Go lets a busy goroutine keep its core for 10 ms, and one that wakes waits for all the busy ones
// in turn. A commit wakes several goroutines, so beside dozens of heavy queries it would take
// seconds. Long executions therefore give way between batches, and the more often the more there
// are, so that a round of them all stays short.
const (
	round = 2 * time.Millisecond
	// shortestTurn keeps the cost of giving way small.
	shortestTurn = 100 * time.Microsecond
)

// Turns makes the workers of one execution give way to other goroutines.
type Turns struct {
	began  time.Time
	rivals *atomic.Int64
	// due is the time since began at which the present turn ends.
	due atomic.Int64
}

// NewTurns takes the count of running statements. The first turn is a whole round, so a short
// execution never gives way.
func NewTurns(rivals *atomic.Int64) *Turns {
	t := &Turns{began: time.Now(), rivals: rivals}
	t.due.Store(int64(round))
	return t
}

func (t *Turns) giveWayIfDue() {
	if int64(time.Since(t.began)) < t.due.Load() {
		return
	}
	runtime.Gosched()
	t.due.Store(int64(time.Since(t.began) + max(shortestTurn, round/time.Duration(max(1, t.rivals.Load())))))
}
