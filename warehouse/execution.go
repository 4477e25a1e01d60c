package warehouse

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"freshet/exec"
	"freshet/exec/op"
	"freshet/internal/convert"
	"freshet/internal/memory"
	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/statement"
	"freshet/tslsm"
	"freshet/warehouse/follow"
	"freshet/warehouse/settings"
)

// execution is one call of Session.Execute.
type execution struct {
	w        *Warehouse
	session  *Session
	settings settings.Values
	now      time.Time
	prepared *Prepared
	// planned starts as the prepared plan, and is replaced to suit the parameters and the catalog.
	planned *plannedStatement
	// params has a row for each run of the statement, as the client gave it.
	params *vector.Batch
	// inPlace lists the materialized views that the statement has found stopped, and computes from their queries.
	inPlace []uint64
	// isSubmitted says that the door will call Settle.
	isSubmitted bool
	// subscription is nil unless the statement is a push query.
	subscription *follow.Subscription
	// memory is there while the statement is listed. Its parts are the statement's accounts.
	memory   *memory.Account
	progress op.Progress
}

var noParams = &vector.Batch{Len: 1}

func (x *execution) bind(params *vector.Batch) error {
	if x.params = params; params == nil || len(params.Cols) == 0 {
		x.params = noParams
	}
	given, wanted := len(x.params.Cols), len(x.planned.Params)
	if explain, ok := x.planned.Statement.(*statement.Explain); given == wanted || ok && !explain.Analyze && given == 0 {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedParameter, "the statement has %d parameters, but %d were given", wanted, given)
}

// replan brings the plan in line with a catalog, and with the parameters' types.
func (x *execution) replan(tables *tslsm.Catalog) error {
	paramTypes := x.planned.paramTypes
	if !slices.EqualFunc(paramTypes, x.params.Cols, func(t types.Type, column *vector.Vector) bool { return t == column.Type }) {
		paramTypes = make([]types.Type, len(x.params.Cols))
		for i, column := range x.params.Cols {
			paramTypes[i] = column.Type
		}
	}
	planned, err := x.w.plan(tables, x.planned.key, paramTypes, x.settings, x.inPlace, x.planned)
	if err == nil {
		x.planned = planned
	}
	return err
}

// convertParams returns a copy of the parameters in the types that the plan takes.
func (x *execution) convertParams() (*vector.Batch, error) {
	converted := &vector.Batch{Len: x.params.Len}
	for i, given := range x.params.Cols {
		value := vector.New(x.planned.Params[i])
		if err := convert.Assign(value, given, x.settings.Zone); err != nil {
			return nil, sqlerr.Within(err, "parameter $%d", i+1)
		}
		converted.Cols = append(converted.Cols, value)
	}
	return converted, nil
}

// env is the surroundings of one run of a plan, with one row of params.
func (x *execution) env(snapshot *tslsm.Snapshot, account *memory.Account, params *vector.Batch, row int) exec.Env {
	env := exec.Env{Source: x.sources(snapshot), Now: x.now, Zone: x.settings.Zone, Memory: account, BatchRows: x.w.tuning.BatchRows}
	env.Spill, env.SpillBytes = x.w.spill, x.w.tuning.SpillBytes
	env.Progress, env.Rivals = &x.progress, &x.w.activity.finite
	env.Params, env.Server = params.Slice(row, row+1).Cols, server{Session: x.session}
	return env
}

func (x *execution) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if x.settings.Timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, x.settings.Timeout,
		sqlerr.New(sqlerr.Canceled, "the statement ran for longer than statement_timeout, which is %s", x.settings.Timeout))
}

// dispatch may go by the prepared plan, since a text always plans to the same one of these kinds.
// The exception is a query whose view or function comes to move a sequence, or ceases to.
func (x *execution) dispatch(ctx context.Context, cancel context.CancelCauseFunc) (result *Result, err error) {
	if err := x.seeEarlierWrites(); err != nil {
		return nil, err
	}
	switch s := x.planned.Statement.(type) {
	case *statement.Query:
		if s.Emit != nil {
			return x.subscribe(ctx)
		}
		if s.ForUpdate && x.session.Status().InBlock {
			return nil, sqlerr.Unsupported("holding the locks of FOR UPDATE or FOR SHARE until COMMIT").WithHint("lock and write in one statement")
		}
		if result, err = x.query(ctx); !errors.Is(err, errNowWrites) {
			return result, err
		}
	case *statement.Explain:
		return x.query(ctx)
	case *statement.Show:
		value, err := x.settings.Show(s.Name)
		return resultOf(fieldsOf(s), vector.OfStrings(types.Text, value)), err
	case *statement.Set:
		return &Result{}, x.session.set(s)
	case *statement.SetModes:
		return &Result{}, x.session.set(s.Modes...)
	case *statement.Begin:
		return &Result{}, x.session.begin(s.Modes)
	case *statement.Commit:
		return &Result{}, x.session.endBlock(false)
	case *statement.Rollback:
		return &Result{}, x.session.endBlock(true)
	case *statement.Savepoint:
		return &Result{}, x.session.savepoint(s)
	case statement.OnConnection:
		return nil, sqlerr.Unsupported("%s outside the PostgreSQL protocol", x.planned.Command)
	case *statement.Refresh:
		return &Result{}, x.listed(ctx, cancel, "maintenance", x.refresh)
	case *statement.Checkpoint, *statement.Vacuum:
		return &Result{}, x.listed(ctx, cancel, "maintenance", x.maintain)
	}
	err = x.listed(ctx, cancel, "write", func(ctx context.Context) (err error) {
		result, err = x.write(ctx)
		return err
	})
	return result, err
}

// scanEach reads a request's rows on the caller's goroutine.
func scanEach(ctx context.Context, source scan.Source, request scan.Request, use emitFunc) error {
	s, err := source.Scan(ctx, request)
	if err != nil {
		return err
	}
	defer s.Close()
	return scan.Each(s, func(batch *scan.Batch) error { return cmp.Or(context.Cause(ctx), use(&batch.Batch)) })
}

var errFound = errors.New("a row was found")

// hasRows reports whether any row of a table passes the filters.
func hasRows(ctx context.Context, source scan.Source, filters ...scan.Filter) (bool, error) {
	err := scanEach(ctx, source, scan.Request{Filters: filters}, func(*vector.Batch) error { return errFound })
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}
