package warehouse

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
)

// heartbeat is how often a subscription steps when its tables are quiet: to report progress, and
// to let go of a snapshot that would keep other tables' old files.
const heartbeat = time.Second

// subscription is a running push query. Nothing is queued for it: each step reads from storage
// whatever was committed since the last, so a slow reader only makes its steps longer.
type subscription struct {
	*execution
	query   *statement.Query
	feed    *exec.Feed
	account *memory.Account
	// position is the commit that the subscriber has been brought to.
	position *tslsm.Snapshot
}

func (x *execution) subscribe() (_ *Result, err error) {
	if x.params.Len != 1 {
		return nil, sqlerr.Unsupported("EMIT CHANGES with %d rows of parameters", x.params.Len)
	}
	snapshot, params, err := x.pin()
	if err != nil {
		return nil, err
	}
	query := x.planned.Statement.(*statement.Query)
	s := &subscription{execution: x, query: query, account: x.w.budget.NewAccount(), position: snapshot}
	defer func() {
		if s.feed == nil {
			s.release()
		}
	}()
	if slices.ContainsFunc(query.Tables, func(def *catalogpb.Table) bool { return IsSystemSchema(def.Schema) }) {
		return nil, sqlerr.Unsupported("EMIT CHANGES on a system table")
	}
	if s.feed, err = exec.NewFeed(query.Plan, exec.FeedSpec{Key: query.Emit.KeyColumns, InWriteOrder: true}, x.env(snapshot, s.account, params, 0)); err != nil {
		return nil, err
	}
	rows := func(ctx context.Context, emit emitFunc) error {
		return x.listedWork(ctx, "subscription", func(ctx context.Context) error { return s.run(ctx, newChangeSender(query, emit)) })
	}
	return &Result{Fields: fieldsOf(query), Endless: true, rows: rows, release: s.release}, nil
}

func (s *subscription) release() {
	if s.feed != nil {
		s.feed.Close()
	}
	s.account.Close()
	s.position.Release()
}

func (s *subscription) run(ctx context.Context, out *changeSender) error {
	clause := s.query.Emit
	var ids []uint64
	for _, def := range s.query.Tables {
		ids = append(ids, def.Id)
	}
	watcher := s.w.store.Watch(ids...)
	defer watcher.Close()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	var deadline <-chan time.Time
	if clause.For > 0 {
		deadline = time.After(time.Until(s.now.Add(clause.For)))
	}

	var emit func(exec.Changes) error
	if clause.FromStart {
		emit = out.add
	}
	if err := s.feed.Start(ctx, s.moment(s.position.Seq()), emit); err != nil {
		return err
	}
	if err := out.endStep(s.position.Seq(), clause.Progress); err != nil {
		return err
	}
	// The first step does not wait, since commits may have come before the watcher did.
	for progress, last := false, false; clause.Limit == 0 || out.sent < clause.Limit; {
		if err := s.step(ctx, out); err != nil {
			return err
		}
		if err := out.endStep(s.position.Seq(), progress); err != nil || last || clause.Limit > 0 && out.sent >= clause.Limit {
			return err
		}
		progress = false
		select {
		case <-watcher.C:
		case <-ticker.C:
			progress = clause.Progress
		case <-deadline:
			last = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// step moves to the newest commit.
func (s *subscription) step(ctx context.Context, out *changeSender) error {
	before := s.position
	defer before.Release()
	s.position = s.w.store.Snapshot()
	for _, def := range s.query.Tables {
		if err := stillServes(def, s.position.Catalog().Table(def.Id)); err != nil {
			return err
		}
	}
	return s.feed.Step(ctx, s.moment(before.Seq()), out.add)
}

func (s *subscription) moment(after uint64) exec.Moment {
	at := exec.Moment{Tables: map[uint64]exec.Input{}, Now: time.Now()}
	for _, def := range s.query.Tables {
		expired := slices.ContainsFunc(s.position.Cuts(def.Id, after), func(cut scan.Cut) bool { return cut.Expiry })
		at.Tables[def.Id] = exec.Input{Source: s.position.Source(def.Id), After: after, Changed: s.position.Changed(def.Id, after), Expired: expired}
	}
	return at
}

// stillServes fails unless a plan made for a table's old definition holds under its new one, as it
// does when options have changed or indexes were added.
func stillServes(old, now *catalogpb.Table) error {
	if now == old {
		return nil
	}
	if now == nil {
		return sqlerr.New(sqlerr.UndefinedTable, "the subscription has ended because %q was dropped", old.Name)
	}
	parts := func(def *catalogpb.Table) *catalogpb.Table {
		return &catalogpb.Table{Schema: def.Schema, Name: def.Name, Columns: def.Columns, Indexes: def.Indexes[:min(len(def.Indexes), len(old.Indexes))]}
	}
	if !proto.Equal(parts(old), parts(now)) {
		return sqlerr.New(sqlerr.ConcurrentChange, "the subscription has ended because %q was altered", old.Name).WithHint("subscribe again")
	}
	return nil
}

const defaultChangeRetention = 24 * time.Hour

func changeRetentionMicros(def *catalogpb.Table) int64 {
	if def.ChangeRetentionMicros != nil {
		return *def.ChangeRetentionMicros
	}
	return defaultChangeRetention.Microseconds()
}
