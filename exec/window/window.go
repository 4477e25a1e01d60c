// Package window computes window functions.
//
// Rows reach the functions a partition at a time and in order: straight from a table whose stored
// order is the window's, and otherwise after being gathered and sorted (arrange.go). Each cursor
// holds only the rows that its functions can still reach (cursor.go), so a moving average over a
// series of any length takes the memory of a few batches.
package window

import (
	"slices"
	"sync"

	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
)

// Spec is some calls over one partitioning and order. Columns are the input's.
type Spec struct {
	Partition []int
	Order     []op.SortKey
	Calls     []Call
}

// Window is the operator that gives its input's columns and then one for each call. The order of
// the partitions is arbitrary.
type Window struct {
	input op.Operator
	spec  Spec
	types []types.Type
	// first is the number of rows that the consumer keeps of each partition.
	first int
}

// New returns the operator that computes spec over input.
func New(input op.Operator, spec Spec) *Window {
	// A column that is constant within each partition does not order it.
	spec.Order = slices.DeleteFunc(slices.Clone(spec.Order), func(key op.SortKey) bool {
		return slices.Contains(spec.Partition, key.Column)
	})
	w := &Window{input: input, spec: spec, types: slices.Clone(input.Types()), first: Unbounded}
	for _, call := range spec.Calls {
		w.types = append(w.types, call.result)
	}
	return w
}

// Types is op.Operator's.
func (w *Window) Types() []types.Type { return w.types }

// Stored is op.Operator's.
func (w *Window) Stored() *op.Stored { return nil }

// KeepFirst says, before Open, that the consumer drops every row whose value in an output column
// is above k. If that column numbers the rows, the window may then leave such rows out.
func (w *Window) KeepFirst(column int, k int64) {
	call := column - len(w.input.Types())
	if call < 0 || !w.spec.Calls[call].numbers {
		return
	}
	if !slices.ContainsFunc(w.spec.Calls, func(c Call) bool { return !c.numbers }) {
		w.first = min(w.first, max(1, clamp(k)))
	}
}

// Open is op.Operator's.
func (w *Window) Open(ctx *op.Context, need op.Need) (op.Stream, error) {
	width := len(w.input.Types())
	s := &stream{Window: w, ctx: ctx, need: need, held: op.Need{Columns: slices.Clone(need.Columns[:width])}}
	for i, call := range w.spec.Calls {
		if need.Columns[width+i] {
			s.held.Add(call.columns...)
			s.reach = s.reach.union(call.reach)
		}
	}
	if s.reach.peers {
		for _, key := range w.spec.Order {
			s.held.Add(key.Column)
		}
	}
	var err error
	if s.Stream, err = w.openPartitions(ctx, s.held); err != nil {
		return nil, err
	}
	return s, nil
}

// openPartitions returns a stream of whole, ordered partitions, whose runs say where they change.
func (w *Window) openPartitions(ctx *op.Context, need op.Need) (op.Stream, error) {
	descending, stored := w.storedDirection()
	edge := stored && w.first == 1 && w.input.Stored().Exact && !w.usesPeers()
	if !edge && (!stored || descending) {
		return w.arrange(ctx, need)
	}
	need.Order = scan.SeriesOrder
	switch {
	case edge && descending:
		need.Edge = scan.LastRow
	case edge:
		need.Edge = scan.FirstRow
	}
	return w.input.Open(ctx, need)
}

func (w *Window) usesPeers() bool {
	return slices.ContainsFunc(w.spec.Calls, func(c Call) bool { return c.reach.peers })
}

// partitionsAreSeries reports whether each partition is one series of a table.
func (w *Window) partitionsAreSeries() bool {
	stored := w.input.Stored()
	return stored != nil && stored.IsSeries(w.spec.Partition)
}

// storedDirection reports whether the window's order is a series' stored order, or its reverse.
func (w *Window) storedDirection() (descending, ok bool) {
	stored, order := w.input.Stored(), w.spec.Order
	if !w.partitionsAreSeries() || !stored.Ordered || len(order) > 2 {
		return false, false
	}
	if len(order) == 0 {
		return false, true
	}
	descending = order[0].Descending
	for i, key := range order {
		if stored.Columns[key.Column].Role != [...]op.Role{op.Time, op.Seq}[i] || key.Descending != descending {
			return false, false
		}
	}
	// A NULL time is stored last.
	return descending, order[0].NullsFirst == descending || !stored.MayLackTime()
}

// stream is an opened window. It embeds the stream of partitions, and has the same morsels.
type stream struct {
	op.Stream
	*Window
	ctx *op.Context
	// need is the output columns asked for, and held the input columns that those take.
	need, held op.Need
	reach      reach

	mu      sync.Mutex
	cursors []*cursor
}

func (s *stream) NewCursor() op.Cursor {
	c := newCursor(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cursors = append(s.cursors, c)
	return c
}

func (s *stream) Close() {
	for _, c := range s.cursors {
		c.release()
	}
	s.Stream.Close()
}
