// Package memory accounts for the large buffers of the whole process against one budget.
// Buffers live on the Go heap and hold no pointers, so the collector frees them cheaply and a
// reader can never outlive one; this package decides who may have them.
package memory

import (
	"cmp"
	"math"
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

// Spare is what large queries may still share out. A small budget has less
// than is unused, since the program itself takes more than a quarter of it. It may be negative.
func (b *Budget) Spare() int64 { return aimedLive(b.limit) - b.Used() }

// Account is what one user of memory, such as a query, holds. It is safe for concurrent use.
type Account struct {
	budget *Budget
	held   atomic.Int64
	// whole, unless nil, is the account that this is a part of.
	whole       *Account
	mayOverdraw bool
}

// NewAccount opens an account, which must be closed.
func (b *Budget) NewAccount() *Account { return &Account{budget: b} }

// Queries can hold the whole budget for as long as they like. So that work with priority goes on all
// the same, each may overdraw it while it holds one part in sureParts or less, and all together by
// one part in overdraftParts. Queries then find no room, and spill or fail.
const (
	sureParts      = 16
	overdraftParts = 4
)

// NewPriorityAccount is NewAccount for work that stores rows, or that tells an operator what is wrong.
func (b *Budget) NewPriorityAccount() *Account { return &Account{budget: b, mayOverdraw: true} }

// NewPart opens an account of the same kind, which must be closed. What it holds, a holds too.
// An account that has parts takes nothing by itself, and needs no closing.
func (a *Account) NewPart() *Account {
	return &Account{budget: a.budget, whole: a, mayOverdraw: a.mayOverdraw}
}

// Grow takes n more bytes, or gives some back if n is negative. Past the budget it fails and
// takes nothing.
func (a *Account) Grow(n int64) error {
	if used := a.budget.used.Add(n); n > 0 && used > a.ceiling(n) {
		a.budget.used.Add(-n)
		return sqlerr.New(sqlerr.OutOfMemory, "the statement needs more than the memory budget of %s allows",
			humanize.IBytes(uint64(a.budget.limit))).WithHint("narrow it, or raise --memory")
	}
	a.hold(n)
	return nil
}

// ceiling is how much of the budget may be in use once the account has taken n more bytes.
// A large query gets only what is spare.
func (a *Account) ceiling(n int64) int64 {
	limit := a.budget.limit
	isSmall := cmp.Or(a.whole, a).Held()+n <= limit/sureParts
	switch {
	case a.mayOverdraw && isSmall:
		return limit + min(limit/overdraftParts, math.MaxInt64-limit)
	case a.mayOverdraw || isSmall:
		return limit
	}
	return aimedLive(limit)
}

func (a *Account) hold(n int64) {
	if a.held.Add(n); a.whole != nil {
		a.whole.held.Add(n)
	}
}

// Charge is Grow for memory that cannot be refused, because its user has its own way to slow down.
func (a *Account) Charge(n int64) {
	a.budget.used.Add(n)
	a.hold(n)
}

// Budget is what the account draws on.
func (a *Account) Budget() *Budget { return a.budget }

// Held is the bytes that the account holds now.
func (a *Account) Held() int64 { return a.held.Load() }

// Close gives everything back.
func (a *Account) Close() {
	held := a.held.Swap(0)
	if a.budget.used.Add(-held); a.whole != nil {
		a.whole.held.Add(-held)
	}
}
