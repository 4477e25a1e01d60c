package warehouse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"freshet/exec"
	"freshet/internal/access"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
	"freshet/tslsm"
	"freshet/warehouse/follow"
)

const defaultChangeRetention = 24 * time.Hour

func changeRetentionMicros(def *catalogpb.Table) int64 {
	if def.ChangeRetentionMicros != nil {
		return *def.ChangeRetentionMicros
	}
	return defaultChangeRetention.Microseconds()
}

func (x *execution) subscribe(ctx context.Context) (result *Result, err error) {
	if x.params.Len != 1 {
		return nil, sqlerr.Unsupported("EMIT CHANGES with %d rows of parameters", x.params.Len)
	}
	places := x.w.quotas.subscriptions
	if err := places.Take(); err != nil {
		return nil, err
	}
	defer func() {
		if result == nil {
			places.Release()
		}
	}()
	snapshot, params, err := x.pin(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	query, err := x.pushQuery(snapshot, params)
	if err != nil {
		return nil, err
	}
	if x.subscription, err = x.w.subscriptions.Subscribe(ctx, query, snapshot.Clone(), x.now); err != nil {
		return nil, err
	}
	result = &Result{Fields: fieldsOf(x.planned.Statement), Endless: true}
	result.rows = func(ctx context.Context, emit emitFunc) error {
		return x.listedWork(ctx, "subscription", func(ctx context.Context) error {
			result.running = ctx
			return x.subscription.Run(ctx, emit)
		})
	}
	result.release = func() {
		defer places.Release()
		x.subscription.Close()
	}
	return result, nil
}

// firstPolledID is above the id of every stored table.
const firstPolledID = 1 << 62

// pollOf returns what reads a table that describes the server, and nil for any other.
func (x *execution) pollOf(def *catalogpb.Table) follow.Poll {
	if def.Schema == statement.CatalogSchema {
		return func(context.Context) (*vector.Batch, error) {
			return x.w.pgCatalog(x.w.store.Catalog(), x.settings, x.session).Rows(def.Name), nil
		}
	}
	if table := findSystemTable(def.Schema, def.Name); table != nil {
		return func(ctx context.Context) (*vector.Batch, error) {
			return x.describe(ctx, table, catalog{x.w.store.Catalog()})
		}
	}
	return nil
}

func (x *execution) pushQuery(snapshot *tslsm.Snapshot, params *vector.Batch) (q *follow.Query, err error) {
	planned := x.planned.Statement.(*statement.Query)
	q = &follow.Query{Clause: planned.Emit, Polls: map[uint64]follow.Poll{}, HasPriority: readsOnlySystemTables(planned)}
	for _, field := range planned.Fields {
		q.Types = append(q.Types, field.Type)
	}
	for i, def := range planned.Tables {
		if poll := x.pollOf(def); poll != nil {
			def = proto.CloneOf(def)
			def.Id = firstPolledID + uint64(i)
			q.Polls[def.Id] = poll
		}
		q.Tables = append(q.Tables, def)
	}
	// A feed reads only definitions from here, and must not keep the snapshot.
	env := x.env(snapshot, nil, params, 0)
	env.Source = func(schema, name string) (scan.Source, error) {
		named := func(def *catalogpb.Table) bool { return def.Schema == schema && def.Name == name }
		return unstoredSource{def: q.Tables[slices.IndexFunc(q.Tables, named)]}, nil
	}
	q.NewFeed = func(account *memory.Account) (*exec.Feed, error) {
		env := env
		env.Memory, env.Progress = account, nil
		return exec.NewFeed(planned.Plan, exec.FeedSpec{Key: planned.Emit.KeyColumns, InWriteOrder: true}, env)
	}
	if q.Identity, err = identityOf(planned, env); err != nil || planned.Emit.Cursor == nil {
		return q, err
	}
	q.Cursor, err = x.cursorOf(planned, params, catalog{snapshot.Catalog()})
	return q, err
}

// identityOf spells all that a push query's changes depend on.
func identityOf(query *statement.Query, env exec.Env) (string, error) {
	identity := fmt.Appendf(nil, "%q %v", env.Zone, query.Emit.KeyColumns)
	for _, def := range query.Tables {
		identity = fmt.Appendf(identity, " %d", def.Id)
	}
	for _, param := range env.Params {
		value := param.Clone()
		identity = fmt.Appendf(identity, " %s %t %q", value.Type, value.IsNull(0), value.Data)
	}
	identity, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(identity, query.Plan)
	return string(identity), err
}

func (x *execution) cursorOf(query *statement.Query, params *vector.Batch, tables catalog) (int64, error) {
	// The deletes name keys whether or not their rows ever passed a view's conditions.
	if len(query.Emit.KeyColumns) > 0 {
		if err := x.settings.Login.Actor(tables).Require(access.Select, query.Tables[0]); err != nil {
			return 0, sqlerr.Within(err, "resuming a keyed feed needs the right to read its table")
		}
	}
	cursor := query.Emit.Cursor
	switch {
	case cursor.Param < 0:
		return int64(cursor.Seq), nil
	case params.Cols[cursor.Param].IsNull(0):
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the cursor after FROM is NULL").WithHint("_cursor is set only on the last row of a step")
	}
	return vector.Values[int64](params.Cols[cursor.Param])[0], nil
}
