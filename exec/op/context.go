package op

import (
	"context"
	"runtime"
	"sync/atomic"

	"freshet/internal/halt"
	"freshet/internal/memory"
	"freshet/internal/vector"
	"freshet/internal/vfs"
)

// Context is one execution of a plan.
type Context struct {
	context.Context
	Memory *memory.Account
	// BatchRows is the size of batch that operators aim to produce.
	BatchRows int
	// Cores bounds the goroutines that work on one stream.
	Cores int
	// Spill is where rows go that outgrow memory. Without it, passing the budget is an error.
	Spill interface{ Create() (vfs.File, error) }
	// SpillBytes, unless 0, is the most that an operator holds before it spills, whatever is free.
	SpillBytes int64
	// Spilled counts the bytes written to Spill.
	Spilled *atomic.Int64
	// Progress and Turns may be nil.
	Progress *Progress
	Turns    *Turns
}

// NewContext returns a context that uses every core.
func NewContext(ctx context.Context, account *memory.Account) *Context {
	return &Context{Context: ctx, Memory: account, BatchRows: vector.BatchRows, Cores: runtime.GOMAXPROCS(0), Spilled: new(atomic.Int64)}
}

// Interrupted returns why the execution was cancelled, or nil. It is cheap enough for each batch,
// and is where a long execution gives way to others.
func (c *Context) Interrupted() error {
	if c.Turns != nil {
		c.Turns.giveWayIfDue()
	}
	if c.Err() == nil {
		return nil
	}
	return context.Cause(c.Context)
}

// Watch returns a watch for the steps that are too long to wait for Interrupted.
func (c *Context) Watch() halt.Watch { return halt.On(c) }

// sureShare is the part of the budget that an operator may hold however busy the server is, so
// that it never writes crumbs.
const sureShare = 64

// MustSpill reports whether an operator should move to disk what it holds: so many bytes among all
// its workers, already charged. It may keep half as much as is spare, since its buffers grow
// by doubling and the operators above it need memory too.
//
// The answer may be yes for a single row, so an operator must make progress even then.
func (c *Context) MustSpill(held int64) bool {
	if c.Spill == nil {
		return false
	}
	budget := c.Memory.Budget()
	return c.SpillBytes > 0 && held > c.SpillBytes || held > max(budget.Limit()/sureShare, budget.Spare()/2)
}

// Reservation is the part of an account that one changing structure takes. It belongs to one
// goroutine at a time.
type Reservation struct {
	account *memory.Account
	bytes   int64
}

// Reserve returns an empty reservation.
func (c *Context) Reserve() Reservation { return Reservation{account: c.Memory} }

// Resize sets the bytes held. Past the budget it fails and changes nothing.
func (r *Reservation) Resize(bytes int64) error {
	if bytes == r.bytes {
		return nil
	}
	if err := r.account.Grow(bytes - r.bytes); err != nil {
		return err
	}
	r.bytes = bytes
	return nil
}

// Release gives everything back. The zero reservation holds nothing.
func (r *Reservation) Release() {
	if r.bytes != 0 {
		r.account.Charge(-r.bytes)
	}
	r.bytes = 0
}
