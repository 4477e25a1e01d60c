package flightsql

import (
	"sync"
	"time"

	"freshet/internal/arrowconv"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// heartbeatInterval is well under the minute after which proxies end a silent call. HTTP/2's own
// pings do not pass through them.
const heartbeatInterval = 15 * time.Second

// feed sends each step of a subscription at once, and a batch of no rows at each heartbeat.
type feed struct {
	mu      sync.Mutex
	encoder *arrowconv.Encoder
	beat    *time.Timer
	// ended is set by the first failure, and at the end of the call.
	ended bool
}

// openFeed sends the schema, which a subscriber gets before anything changes.
func openFeed(encoder *arrowconv.Encoder) (*feed, error) {
	f := &feed{encoder: encoder}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.beat = time.AfterFunc(heartbeatInterval, f.sendEmpty)
	return f, encoder.Flush()
}

func (f *feed) send(rows *vector.Batch) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.encoder.Add(rows)
	if err == nil {
		err = f.encoder.Flush()
	}
	f.ended = err != nil
	return err
}

func (f *feed) sendEmpty() {
	defer sqlerr.Recover(new(error))
	f.mu.Lock()
	defer f.mu.Unlock()
	// Sending fails only when the call is over, which the subscription learns from its context.
	if !f.ended && f.encoder.Send() == nil {
		f.beat.Reset(heartbeatInterval)
	}
}

func (f *feed) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
	f.beat.Stop()
}
