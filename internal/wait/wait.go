// Package wait lets time pass for as long as a context lasts. It keeps no state.
package wait

import (
	"context"
	"time"
)

// Sleep returns early, with the cause, if the context ends.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Every repeats some work, on the caller's goroutine, until the context ends.
func Every(ctx context.Context, period time.Duration, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}
