package op

import (
	"sync"

	"freshet/internal/vector"
)

// Releases collects what a stream's cursors must give back when it is closed, as cursors are not.
// The zero value is empty. Add is safe for concurrent use.
type Releases struct {
	mu    sync.Mutex
	calls []func()
}

// Add leaves a call for Run.
func (r *Releases) Add(release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, release)
}

// Run makes the calls, in the order in which they were added.
func (r *Releases) Run() {
	for _, release := range r.calls {
		release()
	}
	r.calls = nil
}

// Closing is a stream that runs some releases before it is closed.
type Closing struct {
	Stream
	OnClose Releases
}

// Tags is StoredStream's.
func (c *Closing) Tags(column int) *vector.Vector { return Tags(c.Stream, column) }

// Close is Stream's.
func (c *Closing) Close() {
	c.OnClose.Run()
	c.Stream.Close()
}
