// Package push turns a query's operators into a feed of its changes.
//
// A push query has the operators that it would have in a batch, over leaves that a Flow supplies:
// the table, and the result of each GROUP BY. A leaf shows one of three views of its relation:
// the rows present, those that the step removed, and those that it added. A filter or projection
// of a view is that view of its result, so the same operators serve all three. The sign of a
// change thus belongs to a whole pass over the plan, and no kernel has to know of it.
//
// A Flow has no clock and starts no lasting goroutine: its owner steps it.
package push

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// view is the rows that the leaves of a flow show.
type view uint8

const (
	present view = iota
	removed
	added
)

// Sources finds a table as of the commit that a feed is moving to.
type Sources = func(schema, name string) (scan.Source, error)

// Flow is the state of one push query. The plan's builder asks it for the leaves, bottom up, and
// then gives it the root. It belongs to one goroutine at a time, and is of no use after an error.
type Flow struct {
	view view
	// table is nil if the query reads none.
	table *table
	// groupings has each one after the one that it reads.
	groupings []*grouping
	root      op.Operator
	// key identifies a row of the result, if keyed. It is empty for a result of at most one row.
	key   []int
	keyed bool
}

// SetRoot gives the flow the query's result, and the columns of its visible key if it has one.
func (f *Flow) SetRoot(root op.Operator, key []int) {
	oneRow := len(f.groupings) > 0 && len(f.groupings[len(f.groupings)-1].keys) == 0
	f.root, f.key, f.keyed = root, key, len(key) > 0 || oneRow
}

// Start builds the state from the rows present, and gives emit the result unless it is nil.
func (f *Flow) Start(ctx *op.Context, sources Sources, emit func(Changes) error) error {
	if err := f.table.moveTo(sources, 0); err != nil {
		return err
	}
	defer f.endStep()
	for _, g := range f.groupings {
		if err := g.fill(ctx); err != nil {
			return err
		}
	}
	if emit == nil {
		return nil
	}
	return f.send(ctx, present, f.addition(), emit)
}

// Step gives emit the changes to the result since the commit after, where the last step ended.
// cuts are the table's since then.
func (f *Flow) Step(ctx *op.Context, sources Sources, after uint64, cuts []scan.Cut, emit func(Changes) error) error {
	if err := f.table.moveTo(sources, after); err != nil {
		return err
	}
	defer f.endStep()
	truncated := slices.ContainsFunc(cuts, func(cut scan.Cut) bool { return !cut.Expiry })
	for _, g := range f.groupings {
		if err := g.advance(ctx, truncated); err != nil {
			return err
		}
	}
	if f.keyed {
		return f.sendByKey(ctx, emit)
	}
	if err := f.send(ctx, removed, Delete, emit); err != nil {
		return err
	}
	return f.send(ctx, added, Insert, emit)
}

// endStep lets go of the commit and its changes, so that an idle flow holds only its state.
func (f *Flow) endStep() {
	if f.table != nil {
		f.table.source = nil
	}
	for _, g := range f.groupings {
		g.forgetChanges()
	}
}

// Close gives the state's memory back.
func (f *Flow) Close() {
	for _, g := range f.groupings {
		g.release()
	}
}

// Unchanging returns the leaf for rows that no commit changes.
func (f *Flow) Unchanging(rows op.Operator) op.Operator { return &unchanging{rows, f} }

type unchanging struct {
	op.Operator
	flow *Flow
}

func (u *unchanging) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	if u.flow.view != present {
		return op.StreamOf(ctx, new(vector.Batch), nil, nil), nil
	}
	return u.Operator.Open(ctx, need)
}
