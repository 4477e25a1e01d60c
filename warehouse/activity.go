package warehouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/warehouse/follow"
)

// activity is the statements and subscriptions that are running.
type activity struct {
	mu     sync.Mutex
	lastID int64
	byID   map[int64]activeStatement
}

type activeStatement struct {
	kind, application string
	planned           *plannedStatement
	permit            *permit
	started           time.Time
	cancel            context.CancelCauseFunc
	subscription      *follow.Subscription
}

func (a *activity) running() map[int64]activeStatement {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.byID)
}

// listed does a statement's work, for as long as which system.queries shows it and cancel_query can end it.
func (x *execution) listed(ctx context.Context, kind string, do func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a, permit := &x.w.activity, x.permit()
	a.mu.Lock()
	a.lastID++
	id := a.lastID
	a.byID[id] = activeStatement{kind, x.settings.application, x.planned, permit, x.now, cancel, x.subscription}
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.byID, id)
	}()
	return withCause(ctx, do(ctx))
}

// listedWork is listed, for a call of its own.
func (x *execution) listedWork(ctx context.Context, kind string, do func(context.Context) error) error {
	return x.w.work(ctx, func(ctx context.Context) error { return x.listed(ctx, kind, do) })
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

// shownText keeps a statement that is mostly data from filling system.queries.
const shownText = 4096

func describeQueries(d *describer) error {
	running := d.w.activity.running()
	for _, id := range slices.Sorted(maps.Keys(running)) {
		active := running[id]
		d.add(id, active.kind, active.text(), orNull(active.application), active.started, time.Since(active.started), orNull(active.permit.session.User()))
	}
	return nil
}

// text shows literals only where they are data: elsewhere they may be passwords or keys.
func (a activeStatement) text() string {
	sql := (&Prepared{planned: a.planned}).SQL()
	switch a.planned.Statement.(type) {
	case *statement.Query, *statement.Write, *statement.Explain:
	default:
		sql = parse.Redact(sql)
	}
	return fmt.Sprintf("%.*s", shownText, sql)
}
