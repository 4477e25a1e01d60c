package exec

import (
	"context"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"freshet/exec/op"
	"freshet/exec/push"
	"freshet/internal/halt"
	"freshet/internal/sqlerr"
	"freshet/internal/vector"
)

// What a feed takes and gives.
type (
	// FeedSpec is how a feed is to be run.
	FeedSpec = push.Spec
	// Moment is what a feed reads at the end of a step.
	Moment = push.Moment
	// Input is one table at a moment.
	Input = push.Input
	// Changes is one or more rows that a subscriber applies alike.
	Changes = push.Changes
	// ChangeOp is how they are applied. Its String is the value of _op.
	ChangeOp = push.Op
	// Shelf describes a keyed table in which a feed stores state.
	Shelf = push.Shelf
	// Shelves is where a feed's owner keeps those.
	Shelves = push.Shelves
	// Timing tells why windows have not been sent.
	Timing = push.Timing
)

// The ways to apply a row.
const (
	Insert = push.Insert
	Upsert = push.Upsert
	Delete = push.Delete
)

// Feed is a running push query. The changes that it has emitted add up, after Start and after each
// Step, to what Run returns at that commit, rows that were never sent or have expired aside.
// It belongs to one goroutine at a time, and after an error can only be closed.
type Feed struct {
	env  Env
	flow *push.Flow
	// present is the call under way, which the expressions of every step watch.
	present presentCall
	// maker is the operator that the result filters and projects. key has the place there of each
	// column of the result's key, or -1.
	maker op.Operator
	key   []int
}

// presentCall is a halt.Execution. It has no context between calls.
type presentCall struct{ ctx *op.Context }

func (c *presentCall) Interrupted() error {
	if c.ctx == nil {
		return nil
	}
	return c.ctx.Interrupted()
}

// NewFeed prepares a push query. It reads only definitions from env.Source, and finds tables and
// columns by their ids from then on. It charges its state to env.Memory until Close.
func NewFeed(plan *pb.Plan, spec FeedSpec, env Env) (_ *Feed, err error) {
	defer sqlerr.Recover(&err)
	f := &Feed{env: env, flow: push.NewFlow(spec)}
	b := newBuilder(plan, &f.env)
	b.flow, b.exprs.Watch = f.flow, halt.On(&f.present)
	root, err := b.root(plan)
	if err != nil {
		return nil, err
	}
	// The feed outlives the snapshot that this would keep in memory.
	f.env.Source = nil
	for _, column := range spec.Key {
		if err := checkColumn(column, len(root.Types())); err != nil {
			return nil, err
		}
	}
	var filtered bool
	f.maker, f.key, filtered = underlying(root.Operator, spec.Key)
	f.flow.SetRoot(root.Operator, f.maker, filtered)
	return f, nil
}

// underlying looks through filters and projections, and traces some columns there.
func underlying(o op.Operator, columns []int) (maker op.Operator, there []int, filtered bool) {
	switch o := o.(type) {
	case *filter:
		maker, there, _ = underlying(o.input, columns)
		return maker, there, true
	case *project:
		below := make([]int, len(columns))
		for i, column := range columns {
			if below[i] = -1; column >= 0 && o.outputs[column].computed == nil {
				below[i] = o.outputs[column].column
			}
		}
		return underlying(o.input.Operator, below)
	}
	return o, columns, false
}

func (f *Feed) run(ctx context.Context, work func(*op.Context) error) (err error) {
	defer sqlerr.Recover(&err)
	f.present.ctx = f.env.context(ctx)
	defer func() { f.present.ctx = nil }()
	return work(f.present.ctx)
}

// Start builds the state from the rows present and the frozen shelves, and emits the result unless
// emit is nil. The other shelves must be empty.
func (f *Feed) Start(ctx context.Context, at Moment, emit func(Changes) error) error {
	return f.run(ctx, func(ctx *op.Context) error { return f.flow.Start(ctx, at, emit) })
}

// Resume takes the place of Start where the shelves hold the checkpoint made at that moment.
func (f *Feed) Resume(ctx context.Context, at Moment) error {
	return f.run(ctx, func(ctx *op.Context) error { return f.flow.Resume(ctx, at) })
}

// Step emits the changes since the last moment. With no key, the deletes come first.
func (f *Feed) Step(ctx context.Context, to Moment, emit func(Changes) error) error {
	return f.run(ctx, func(ctx *op.Context) error { return f.flow.Step(ctx, to, emit) })
}

// Checkpoint writes to the shelves what has changed since the last. Once it is committed, Trim.
func (f *Feed) Checkpoint(ctx context.Context) error { return f.run(ctx, f.flow.Checkpoint) }

// WantsCheckpoint reports whether one would free memory that is short or idle. It always does
// after a step that flushed the shelves.
func (f *Feed) WantsCheckpoint() bool {
	return f.flow.WantsCheckpoint(f.env.context(context.Background()))
}

// Trim lets go of the state that is on the shelves and not in use.
func (f *Feed) Trim() error { return f.run(context.Background(), f.flow.Trim) }

// Freeze writes to the frozen shelves what a table's rows with a time below before have added. The
// feed must stand at the moment just before they expire.
func (f *Feed) Freeze(ctx context.Context, at Moment, table uint64, before int64) error {
	return f.run(ctx, func(ctx *op.Context) error { return f.flow.Freeze(ctx, at, table, before) })
}

// Erase makes the rows with some keys forget what expired rows added, and emits the changes. keys
// has a column for each of the result's key. The feed must stand at that moment.
func (f *Feed) Erase(ctx context.Context, at Moment, keys *vector.Batch, emit func(Changes) error) error {
	return f.run(ctx, func(ctx *op.Context) error { return f.flow.Erase(ctx, at, f.maker, f.key, keys, emit) })
}

// Keyed reports whether the feed sends upserts. A result of one row is keyed, by no columns.
func (f *Feed) Keyed() bool { return f.flow.Keyed() }

// Addition is how a subscriber applies a new row.
func (f *Feed) Addition() ChangeOp { return f.flow.Addition() }

// Stored describes a result that only filters and projects one table, and is nil for any other.
func (f *Feed) Stored() *op.Stored { return f.flow.Stored() }

// Stateless reports whether the query only filters, projects and looks up rows, so that a Start
// that emits nothing is free.
func (f *Feed) Stateless() bool { return f.flow.Stateless() }

// LookedUp lists the tables that events meet as they are, and whose changes revise nothing.
func (f *Feed) LookedUp() []uint64 { return f.flow.LookedUp() }

// LookupMisses counts the events that have found no row with their key in a lookup.
func (f *Feed) LookupMisses() int64 { return f.flow.LookupMisses() }

// Timed reports whether the result can change with no write, so that it needs a step each second.
func (f *Feed) Timed() bool { return f.flow.Timed() }

// Timing holds as of the last moment.
func (f *Feed) Timing() Timing { return f.flow.Timing() }

// Shelves lists what the feed stores, if its specification has somewhere to.
func (f *Feed) Shelves() []Shelf { return f.flow.Shelves() }

// Close gives the state's memory back. A panic may have left that state in any shape, so another here is only logged.
func (f *Feed) Close() {
	defer sqlerr.Recover(new(error))
	f.flow.Close()
}

// Opened is for the Moment at which another feed starts, to go on as this one would.
func (f *Feed) Opened() []int64 { return f.flow.Opened() }
