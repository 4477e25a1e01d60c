// Package push turns a query's operators into a feed of its changes.
//
// Filters, projections and unions are the operators of a batch query, unchanged. They stand over
// leaves that a Flow supplies: the tables, and the nodes that must remember something, such as a
// GROUP BY or a join. A leaf shows one view of its relation at a time (view.go), and a filter of
// a view is that view of the filter's result. The sign of a change thus belongs to a whole pass
// over the plan, and no kernel has to know of it.
//
// What the nodes hold in memory is a cache. A join or a window fetches the rows that a change
// meets from its input, and indexes them only once that has paid for itself (input.go). A GROUP BY
// finds the groups that it has let go on a shelf (shelf.go), or computes them again.
//
// A Flow has no clock and starts no lasting goroutine: its owner steps it.
package push

import (
	"sync/atomic"
	"time"

	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/scan"
)

// Moment is what a flow reads at the end of a step.
type Moment struct {
	// Tables has, by id, each table that the query reads.
	Tables map[uint64]Input
	Now    time.Time
	// Opened, unless nil, starts a flow with its gates where another of the same plan had them.
	Opened []int64
}

// Input is one table at a moment.
type Input struct {
	Source scan.Source
	// After is the commit at which the last step ended. The caller has pinned it.
	After uint64
	// Changed says that some commit since then may have touched the table, and Expired that one
	// was an expiry.
	Changed, Expired bool
	// Clock has the writes since After.
	Clock scan.EventClock
}

// Spec is how a flow is to be run.
type Spec struct {
	// Key lists the columns that identify a row of the result, if there are any.
	Key []int
	// InWriteOrder is for those who see the changes, and not only their sum. A query that reorders
	// no rows sends them as they were written, and none is deleted only to be inserted again.
	InWriteOrder bool
	// Shelves, unless nil, stores the state that cannot be had from the tables again.
	Shelves Shelves
}

// Flow is the state of one push query. The plan's builder asks it for the leaves, bottom up, and
// then gives it the root. It belongs to one goroutine at a time, and is of no use after an error.
type Flow struct {
	spec   Spec
	tables []*table
	// leaves has each node after those that it reads.
	leaves  []*leaf
	shelves []*shelf
	windows []*Window
	root    op.Operator
	keyed   bool
	// reorders says that some node gives its rows in an order of its own.
	reorders  bool
	lookups   []uint64
	histories []*history
	misses    int64
	// timed says that some node goes by the server's clock.
	timed                bool
	schedules            []*schedule
	admissions           []*admission
	lateRows, futureRows int64

	// The rest holds during one step.
	moment Moment
	// freezing and erasing are nil in an ordinary one.
	freezing *expiry
	erasing  *erasure
	piles    []*spill.Pile
	// drifted says that a group was computed again, and may differ from the row that later nodes have cached.
	drifted bool
	// work counts the rows that have been looked at, by any step.
	work atomic.Int64
}

// node is a relation whose changes do not follow from its inputs' changes alone.
type node interface {
	// advance takes in a step's changes to the inputs, and returns those to the node's own rows.
	// No row is removed that was not there before the step, and none added that is gone after it.
	advance(ctx *op.Context) (removed, added rows, err error)
	// present returns the rows after the step. It may leave out any that are not wanted.
	present(ctx *op.Context, wanted []op.Wanted) (op.Operator, error)
	// release gives back the memory of the node's state.
	release()
}

// starter is a node that must read its input before the first step, unless it can resume.
type starter interface {
	start(ctx *op.Context) error
	resume(ctx *op.Context) error
}

// NewFlow returns a flow that has no leaves yet.
func NewFlow(spec Spec) *Flow { return &Flow{spec: spec} }

// SetRoot gives the flow the query's result, and the operator that it projects and perhaps filters.
func (f *Flow) SetRoot(root, maker op.Operator, filtered bool) {
	l, key := keyOf(maker)
	f.root, f.keyed = root, len(f.spec.Key) > 0 || key != nil && len(key) == 0
	for _, w := range f.windows {
		// A key that passes through a window is a GROUP BY's, or that of a table with no retention.
		if _, recomputes := w.node.(*recomputed); recomputes && f.spec.Shelves != nil && (!f.keyed || l != nil) {
			w.keepPast()
		}
	}
	if l == nil || filtered || !f.keyed || f.spec.InWriteOrder {
		return
	}
	if g, ok := l.node.(*grouping); ok {
		g.upserted = true
	}
}

// Keyed reports whether the flow sends upserts. A result of one row is keyed, by no columns.
func (f *Flow) Keyed() bool { return f.keyed }

// Stored is that of the result.
func (f *Flow) Stored() *op.Stored { return f.root.Stored() }

// Stateless reports whether the query only filters, projects and looks up rows.
func (f *Flow) Stateless() bool { return !f.reorders && !f.timed }

// LookedUp lists the tables that events meet as they are, and whose changes revise nothing.
func (f *Flow) LookedUp() []uint64 { return f.lookups }

// Start builds the state from the rows present, and gives emit the result unless it is nil.
func (f *Flow) Start(ctx *op.Context, at Moment, emit func(Changes) error) error {
	defer f.endStep()
	if err := f.begin(ctx, at, starter.start); err != nil || emit == nil {
		return err
	}
	return send(ctx, inView(f.root, present), f.Addition(), emit)
}

// Resume takes the place of Start where the shelves hold a checkpoint of that moment.
func (f *Flow) Resume(ctx *op.Context, at Moment) error {
	defer f.endStep()
	if f.spec.Shelves == nil {
		return f.begin(ctx, at, starter.start)
	}
	return f.begin(ctx, at, starter.resume)
}

func (f *Flow) begin(ctx *op.Context, at Moment, prepare func(starter, *op.Context) error) error {
	f.enter(at)
	for _, h := range f.histories {
		if err := h.open(ctx); err != nil {
			return err
		}
	}
	for _, l := range f.leaves {
		if node, ok := l.node.(starter); ok {
			if err := prepare(node, ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Step gives emit the changes to the result since the last moment.
func (f *Flow) Step(ctx *op.Context, to Moment, emit func(Changes) error) error {
	defer f.endStep()
	if err := f.advance(ctx, to); err != nil {
		return err
	}
	if err := f.sendChanges(ctx, emit); err != nil {
		return err
	}
	if err := f.remember(ctx); err != nil {
		return err
	}
	for _, g := range f.groupings() {
		g.live.age(ctx)
	}
	if f.spec.Shelves != nil {
		return nil
	}
	return f.Trim(ctx)
}

func (f *Flow) advance(ctx *op.Context, to Moment) (err error) {
	f.enter(to)
	for _, l := range f.leaves {
		if l.removed, l.added, err = l.node.advance(ctx); err != nil {
			return err
		}
	}
	return nil
}

// remember ends a step's reading of what is looked up.
func (f *Flow) remember(ctx *op.Context) error {
	for _, h := range f.histories {
		if err := h.finish(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (f *Flow) enter(moment Moment) {
	f.moment, f.futureRows = moment, 0
	for _, input := range moment.Tables {
		f.futureRows += input.Clock.Latest.FutureRows
	}
}

// expired reports whether rows have left some table, since the last step, without being removed.
func (f *Flow) expired() bool {
	for _, input := range f.moment.Tables {
		if input.Expired {
			return true
		}
	}
	return false
}

// endStep lets go of the commit and its changes, so that an idle flow holds only its state.
func (f *Flow) endStep() {
	for _, l := range f.leaves {
		l.removed, l.added = rows{}, rows{}
	}
	for _, pile := range f.piles {
		pile.Release()
	}
	f.moment, f.freezing, f.erasing, f.piles, f.drifted = Moment{}, nil, nil, nil, false
}

// Close gives the state's memory back.
func (f *Flow) Close() {
	for _, l := range f.leaves {
		l.node.release()
	}
}
