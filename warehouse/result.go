package warehouse

import (
	"context"
	"sync"
	"sync/atomic"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Result is the outcome of a statement.
type Result struct {
	// Fields is nil when the statement returns no rows. The parameters' types can make it differ
	// from Prepared.Fields.
	Fields []types.Field
	// Affected is the number of rows written or deleted.
	Affected int64
	// Endless marks a push query, whose batches must each be sent at once.
	Endless bool

	// rows produces the rows, and release frees what it would read. Whoever sets claimed calls them.
	rows    func(context.Context, emitFunc) error
	release func()
	claimed atomic.Bool
	// running is the statement's context from the start of Stream on.
	running context.Context
}

type emitFunc = func(*vector.Batch) error

// Stream computes the rows and hands them to emit, one batch at a time and in order. A batch is
// valid during the call, and its vectors may have any form. A subscription emits each step as
// it happens, so the door must not hold batches back. Stream may be called once.
func (r *Result) Stream(ctx context.Context, emit func(*vector.Batch) error) (err error) {
	defer sqlerr.Recover(&err)
	if r.rows == nil {
		return nil
	}
	if r.claimed.Swap(true) {
		return sqlerr.New(sqlerr.UndefinedStatement, "the result has already been read or closed").WithHint("run the statement again")
	}
	if r.release != nil {
		defer r.release()
	}
	r.running = ctx
	return r.rows(ctx, emit)
}

// Running is for Stream's emit. Unlike Stream's own context, it also ends by cancel_query,
// statement_timeout or a lost right. The statement keeps its snapshot and memory until emit returns,
// so an emit that waits for a client must stop waiting then, as SendWhile does.
func (r *Result) Running() context.Context { return r.running }

// SendWhile calls send, which may wait for a client that has stopped reading. If running ends
// meanwhile, interrupt is called on another goroutine, and must make send return.
func SendWhile(running context.Context, send func() error, interrupt func(cause error)) (err error) {
	var interrupting sync.WaitGroup
	interrupting.Add(1)
	stop := context.AfterFunc(running, func() {
		defer interrupting.Done()
		interrupt(context.Cause(running))
	})
	defer func() {
		if !stop() {
			interrupting.Wait()
			err = context.Cause(running)
		}
	}()
	return send()
}

// Close frees a result that was not streamed. It may be called at any time and more than once;
// it does not interrupt Stream, which ends with its context.
func (r *Result) Close() {
	defer sqlerr.Recover(new(error))
	if !r.claimed.Swap(true) && r.release != nil {
		r.release()
	}
}

// discard runs the result for its errors alone.
func (r *Result) discard(ctx context.Context) error {
	return r.Stream(ctx, func(*vector.Batch) error { return nil })
}

// resultOf returns rows that are already computed.
func resultOf(fields []types.Field, columns ...*vector.Vector) *Result {
	return &Result{Fields: fields, rows: func(_ context.Context, emit emitFunc) error {
		return emit(&vector.Batch{Len: columns[0].Len, Cols: columns})
	}}
}
