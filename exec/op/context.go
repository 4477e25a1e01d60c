package op

import (
	"context"
	"runtime"

	"freshet/internal/memory"
	"freshet/internal/vector"
)

// Context is one execution of a plan.
type Context struct {
	context.Context
	Memory *memory.Account
	// BatchRows is the size of batch that operators aim to produce.
	BatchRows int
	// Cores bounds the goroutines that work on one stream.
	Cores int
}

// NewContext returns a context that uses every core.
func NewContext(ctx context.Context, account *memory.Account) *Context {
	return &Context{Context: ctx, Memory: account, BatchRows: vector.BatchRows, Cores: runtime.GOMAXPROCS(0)}
}

// Interrupted returns why the execution was cancelled, or nil. It is cheap enough for each batch.
func (c *Context) Interrupted() error {
	if c.Err() == nil {
		return nil
	}
	return context.Cause(c.Context)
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

// Release gives everything back.
func (r *Reservation) Release() {
	r.account.Charge(-r.bytes)
	r.bytes = 0
}

// Footprint is the memory that some vectors take. Nil ones take none.
func Footprint(cols []*vector.Vector) (bytes int64) {
	for _, col := range cols {
		if col != nil {
			bytes += col.Footprint()
		}
	}
	return bytes
}
