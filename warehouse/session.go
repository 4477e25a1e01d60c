package warehouse

import (
	"cmp"
	"context"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/tslsm"
	"freshet/warehouse/settings"
)

// Session is one client's login and settings. It holds no resource and needs no closing.
type Session struct {
	w        *Warehouse
	number   int32
	verified passedAt
	// unsynced is the last commit that was submitted, until it is known to be durable.
	unsynced     atomic.Pointer[tslsm.Receipt]
	lastSequence atomic.Pointer[namedSequence]

	mu sync.Mutex
	// start is what RESET goes back to.
	settings, start         settings.Values
	settingsVersion, writes uint64
	block                   block
	drawn                   drawn
}

// NewSession returns a session of the server's own, which may do anything. A client's comes from LogIn.
func (w *Warehouse) NewSession() *Session { return w.newSession(settings.Default) }

func (w *Warehouse) newSession(start settings.Values) *Session {
	return &Session{w: w, number: w.sessions.Add(1) & math.MaxInt32, settings: start, start: start}
}

// Number tells the session from the others.
func (s *Session) Number() int32 { return s.number }

// Zone is the session's time zone.
func (s *Session) Zone() *time.Location { return s.current().Zone }

func (s *Session) current() settings.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// Prepare plans one statement and has no effects. Any session may execute the outcome.
// paramTypes are those that the client states; types.Null and text leave one to be inferred.
func (s *Session) Prepare(ctx context.Context, sql string, paramTypes ...types.Type) (*Prepared, error) {
	return s.prepare(ctx, planKey{sql: sql}, paramTypes)
}

// PrepareSubstrait is Prepare for the query in a serialized Substrait plan.
func (s *Session) PrepareSubstrait(ctx context.Context, plan []byte) (*Prepared, error) {
	return s.prepare(ctx, planKey{sql: string(plan), isSubstrait: true}, nil)
}

func (s *Session) prepare(ctx context.Context, key planKey, paramTypes []types.Type) (prepared *Prepared, err error) {
	current := s.current()
	err = s.w.work(ctx, func(context.Context) error {
		tables := s.w.store.Catalog()
		if err := s.verify(tables); err != nil {
			return err
		}
		planned, err := s.w.plan(tables, key, paramTypes, current, nil, nil)
		if err == nil {
			prepared = &Prepared{planned: planned}
		}
		return err
	})
	return prepared, err
}

// Execute runs a statement once for each row of params, which may have any types that convert,
// or once if params is nil or has no columns. The caller may reuse params when it returns.
//
// A statement that changes anything is finished and durable when Execute returns. All rows of
// params make one commit, unless each run must see what the one before has written, and so is
// its own commit. A query or a subscription has fixed its
// snapshot, and does its work in Result.Stream. The result must be closed.
func (s *Session) Execute(ctx context.Context, p *Prepared, params *vector.Batch) (*Result, error) {
	return s.execute(ctx, p, params, false)
}

func (s *Session) execute(ctx context.Context, p *Prepared, params *vector.Batch, isSubmitted bool) (result *Result, err error) {
	planned := cmp.Or(p.latest.Load(), p.planned)
	run := &execution{w: s.w, session: s, settings: s.current(), prepared: p, planned: planned, now: time.Now(), isSubmitted: isSubmitted}
	if err := cmp.Or(s.Verify(), run.bind(params)); err != nil {
		return nil, err
	}
	ctx, cancel := run.withTimeout(ctx)
	defer cancel()
	err = s.w.cancellableWork(ctx, func(ctx context.Context, cancel context.CancelCauseFunc) (err error) {
		if result, err = run.dispatch(ctx, cancel); err == nil {
			result = run.settleAccess(result)
		}
		return run.withoutUnreadValues(err)
	})
	if run.planned != planned && isReusable(run.planned.Statement) {
		p.latest.Store(run.planned)
	}
	return result, err
}

// Statements cuts a script into its statements. One that has none gives an empty one.
func Statements(script string) ([]statement.Text, error) {
	if err := parse.CheckSize(script); err != nil {
		return nil, err
	}
	return parse.Statements(script)
}

// ExecuteScript runs statements separated by semicolons, each its own commit, until one fails.
// It returns the result of the last, with the rows affected by all of them.
func (s *Session) ExecuteScript(ctx context.Context, sql string) (*Result, error) {
	if err := parse.CheckSize(sql); err != nil {
		return nil, err
	}
	statements := []string{sql}
	if strings.Contains(sql, ";") {
		var err error
		if statements, err = parse.Split(sql); err != nil {
			return nil, err
		}
	}
	result, affected := &Result{}, int64(0)
	for i, text := range statements {
		if err := result.discard(ctx); err != nil {
			return nil, err
		}
		prepared, err := s.Prepare(ctx, text)
		if err != nil {
			return nil, err
		}
		if prepared.Endless() && i < len(statements)-1 {
			return nil, sqlerr.Unsupported("EMIT CHANGES before the last statement of a script")
		}
		if result, err = s.Execute(ctx, prepared, nil); err != nil {
			return nil, err
		}
		affected += result.Affected
	}
	result.Affected = affected
	return result, nil
}
