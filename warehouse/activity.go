package warehouse

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"freshet/exec/op"
	"freshet/internal/memory"
	"freshet/internal/sqlerr"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/warehouse/follow"
	"freshet/warehouse/monitor"
)

// activity is the statements and subscriptions that are running.
type activity struct {
	mu     sync.Mutex
	lastID int64
	byID   map[int64]activeStatement
	// ended counts the statements of each of finiteKinds.
	ended [len(finiteKinds)]monitor.Tally
	// finite is how many of those kinds are running. It is read without mu.
	finite atomic.Int64
}

// finiteKinds leaves out subscriptions and the sending of returned rows, whose length says nothing of their cost.
var finiteKinds = [...]string{"maintenance", "query", "write"}

type activeStatement struct {
	kind, application string
	planned           *plannedStatement
	permit            *permit
	started           time.Time
	cancel            context.CancelCauseFunc
	subscription      *follow.Subscription
	progress          *op.Progress
	memory            *memory.Account
}

func (a *activity) running() map[int64]activeStatement {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.byID)
}

// listed does a statement's work, for as long as which system.queries shows it and cancel_query can end it.
// cancel ends ctx.
func (x *execution) listed(ctx context.Context, cancel context.CancelCauseFunc, kind string, do func(context.Context) error) (err error) {
	if kind == "write" || readsOnlySystemTables(x.planned.Statement) {
		x.memory = x.w.budget.NewPriorityAccount()
	} else {
		x.memory = x.w.budget.NewAccount()
	}
	active := activeStatement{kind, x.settings.Application, x.planned, x.permit(), x.now, cancel, x.subscription, &x.progress, x.memory}
	id := x.w.activity.begin(active)
	defer func() {
		took := time.Since(active.started)
		isSlow := x.w.slowAfter > 0 && took >= x.w.slowAfter && active.subscription == nil
		if x.w.activity.end(id, took, err != nil, isSlow); isSlow {
			active.logSlow(id, took, err)
		}
	}()
	defer sqlerr.Recover(&err)
	return withCause(ctx, do(ctx))
}

func readsOnlySystemTables(s statement.Statement) bool {
	query, ok := s.(*statement.Query)
	return ok && len(query.Tables) > 0 && !slices.ContainsFunc(query.Tables, func(def *catalogpb.Table) bool { return def.Schema != SystemSchema })
}

func (a *activity) begin(active activeStatement) (id int64) {
	if slices.Contains(finiteKinds[:], active.kind) {
		a.finite.Add(1)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastID++
	a.byID[a.lastID] = active
	return a.lastID
}

func (a *activity) end(id int64, took time.Duration, failed, isSlow bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if kind := slices.Index(finiteKinds[:], a.byID[id].kind); kind >= 0 {
		a.finite.Add(-1)
		a.ended[kind].Add(took, failed, isSlow)
	}
	delete(a.byID, id)
}

func (a *activity) tallies() [len(finiteKinds)]monitor.Tally {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.ended
}

// listedWork is listed, for a call of its own.
func (x *execution) listedWork(ctx context.Context, kind string, do func(context.Context) error) error {
	return x.w.cancellableWork(ctx, func(ctx context.Context, cancel context.CancelCauseFunc) error {
		return x.listed(ctx, cancel, kind, do)
	})
}

// listedReturning gives the rows of a committed write. They take memory until its client has read
// them, so system.queries shows it again for that long, and cancel_query can end it.
func (x *execution) listedReturning(result *Result, returned *heldRows) func(context.Context, emitFunc) error {
	return func(ctx context.Context, emit emitFunc) error {
		running, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		end := func(cause error) {
			cancel(sqlerr.Within(cause, "the write is committed, but its rows were not all sent"))
		}
		id := x.w.activity.begin(activeStatement{"returning", x.settings.Application, x.planned, x.permit(), x.now, end, nil, &x.progress, x.memory})
		defer x.w.activity.end(id, 0, false, false)
		result.running = running
		return returned.each(emit)
	}
}

// withCause says why work was cancelled, if it was.
func withCause(ctx context.Context, err error) error {
	if sqlerr.CodeOf(err) == sqlerr.Canceled && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

var errCancelQuery = sqlerr.New(sqlerr.Canceled, "the statement was ended by cancel_query")

// CancelQuery finds another user's statement only for an admin.
func (s server) CancelQuery(id int64) bool {
	actor, _, _ := s.actor()
	a := &s.w.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	active, ok := a.byID[id]
	if ok = ok && (actor.IsAdmin() || active.permit.session.User() == actor.Name()); ok {
		active.cancel(errCancelQuery)
	}
	return ok
}
