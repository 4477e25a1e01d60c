package window

import (
	"sync"

	"freshet/exec/op"
	"freshet/internal/vector"
)

// closing is a stream that gives its cursors' memory back when it is closed, as cursors are not.
type closing struct {
	op.Stream
	mu       sync.Mutex
	releases []func()
}

func (c *closing) onClose(release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.releases = append(c.releases, release)
}

func (c *closing) Tags(column int) *vector.Vector { return op.Tags(c.Stream, column) }

func (c *closing) Close() {
	for _, release := range c.releases {
		release()
	}
	c.Stream.Close()
}
