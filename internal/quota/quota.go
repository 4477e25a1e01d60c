// Package quota bounds how many of something clients may hold at once.
package quota

import (
	"sync/atomic"
	"time"

	"freshet/internal/sqlerr"
)

// Grace is how long a connection past its quota is kept, so that its client can be told why.
const Grace = 5 * time.Second

// Quota is a number of places. It is safe for concurrent use.
type Quota struct {
	name          string
	limit         int64
	refusal       error
	used, refused atomic.Int64
}

// New returns a quota on the things of a plural name. Its refusals point to the flag that sets it.
func New(name string, limit int64, code sqlerr.Code, flag string) *Quota {
	refusal := sqlerr.New(code, "the server is at its limit of %d %s", limit, name).WithHint("close some, or raise %s", flag)
	return &Quota{name: name, limit: limit, refusal: refusal}
}

// Take never waits. A place that it gives must be released.
func (q *Quota) Take() error {
	for used := q.used.Load(); used < q.limit; used = q.used.Load() {
		if q.used.CompareAndSwap(used, used+1) {
			return nil
		}
	}
	q.refused.Add(1)
	return q.refusal
}

// Release gives a place back.
func (q *Quota) Release() { q.used.Add(-1) }

// Status is a quota at one moment.
type Status struct {
	Name                 string
	Used, Limit, Refused int64
}

// Status describes the quota.
func (q *Quota) Status() Status { return Status{q.name, q.used.Load(), q.limit, q.refused.Load()} }
