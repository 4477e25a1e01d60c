// Package memory accounts for the large buffers of the whole process against one budget.
// Buffers live on the Go heap and hold no pointers, so the collector frees them cheaply and a
// reader can never outlive one; this package decides who may have them.
package memory

import (
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"freshet/internal/sqlerr"
)

// Budget is a number of bytes shared by the accounts opened on it. It is safe for concurrent use.
type Budget struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit is the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Used is the bytes that accounts hold now.
func (b *Budget) Used() int64 { return b.used.Load() }

// Account is what one user of memory, such as a query, holds. It is safe for concurrent use.
type Account struct {
	budget *Budget
	held   atomic.Int64
}

// NewAccount opens an account, which must be closed.
func (b *Budget) NewAccount() *Account { return &Account{budget: b} }

// Grow takes n more bytes, or gives some back if n is negative. Past the budget it fails and
// takes nothing.
func (a *Account) Grow(n int64) error {
	if used := a.budget.used.Add(n); n > 0 && used > a.budget.limit {
		a.budget.used.Add(-n)
		return sqlerr.New(sqlerr.OutOfMemory, "the statement needs more than the memory budget of %s allows",
			humanize.IBytes(uint64(a.budget.limit))).WithHint("narrow it, or raise --memory")
	}
	a.held.Add(n)
	return nil
}

// Charge is Grow for memory that cannot be refused, because its user has its own way to slow down.
func (a *Account) Charge(n int64) {
	a.budget.used.Add(n)
	a.held.Add(n)
}

// Budget is what the account draws on.
func (a *Account) Budget() *Budget { return a.budget }

// Held is the bytes that the account holds now.
func (a *Account) Held() int64 { return a.held.Load() }

// Close gives everything back.
func (a *Account) Close() { a.budget.used.Add(-a.held.Swap(0)) }
