package connect

import (
	"context"
	"math/rand/v2"
	"time"

	"freshet/internal/wait"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
)

// Backoff spaces out attempts. The zero value is ready.
type Backoff struct{ last time.Duration }

// Wait pauses about twice as long as the last time, and at least as long as asked. The jitter keeps
// links that failed together from trying again together.
func (b *Backoff) Wait(ctx context.Context, atLeast time.Duration) error {
	b.last = min(max(2*b.last, firstPause), longestPause)
	return wait.Sleep(ctx, max(atLeast, b.last-rand.N(b.last/4)))
}
