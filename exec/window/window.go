// Package window computes window functions.
//
// Rows reach the functions a partition at a time and in order: straight from a table whose stored
// order is the window's; sorted a few series at a time if only the partitioning is (resort.go);
// and otherwise after all have been read: by every core from a table that fits memory (deal.go), or
// else in turn (arrange.go). Each cursor holds only the rows that its functions can still reach
// (cursor.go), so a moving average over a series of any length takes the memory of a few batches.
//
// Rows that outgrow memory are sorted on disk (overflow.go), and a partition whose functions reach
// too many of them is answered from there (long.go).
package window

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Spec is some calls over one partitioning and order. Columns are the input's.
type Spec struct {
	Partition []int
	Order     []op.SortKey
	Calls     []Call
	// Ties is the number of keys at the end of Order that only settle ties. Rows that differ in
	// none but those are peers.
	Ties int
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
	if !slices.ContainsFunc(spec.Calls, func(c Call) bool { return c.reach.values }) {
		spec.Order = slices.DeleteFunc(slices.Clone(spec.Order), func(key op.SortKey) bool {
			return slices.Contains(spec.Partition, key.Column)
		})
	}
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
	if stored && w.first == 1 && w.input.Stored().Exact && !w.usesPeers() {
		// A partition's first row is the first of one of its series.
		need.Order, need.Edge = scan.SeriesOrder, scan.FirstRow
		if descending {
			need.Edge = scan.LastRow
		}
	}
	if stored && w.partitionsAreSeries() && (!descending || need.Edge != scan.AllRows) {
		need.Order = scan.SeriesOrder
		return w.input.Open(ctx, need)
	}
	read := op.Need{Columns: slices.Clone(need.Columns), Order: need.Order, Edge: need.Edge}
	for _, key := range w.spec.Order {
		read.Add(key.Column)
	}
	// A sieve leaves so few rows that it pays to read them in the fastest order, and a table of one
	// series is better sorted by every core.
	if len(w.spec.Partition) > 0 && w.partitionsAreSeries() && w.input.Stored().Ordered && !w.canSieve() {
		read.Order = scan.SeriesOrder
		read.Add(w.spec.Partition[0])
		return w.resort(ctx, read)
	}
	read.Add(w.spec.Partition...)
	input, err := w.input.Open(ctx, read)
	if err == nil && w.mayDeal(ctx, input.Morsels()) {
		dealt, failure := w.deal(ctx, input, need)
		if dealt != nil {
			return dealt, nil
		}
		if input.Close(); failure != nil {
			return nil, failure
		}
		input, err = w.input.Open(ctx, read)
	}
	if err != nil {
		return nil, err
	}
	return w.arrange(ctx, input, read)
}

func (w *Window) usesPeers() bool {
	return slices.ContainsFunc(w.spec.Calls, func(c Call) bool { return c.reach.peers })
}

// partitionsAreSeries reports whether each partition is one series of a table.
func (w *Window) partitionsAreSeries() bool {
	stored := w.input.Stored()
	return stored != nil && stored.IsSeries(w.spec.Partition)
}

// storedDirection reports whether each partition is whole series, and the window's order a series'
// stored order or its reverse.
func (w *Window) storedDirection() (descending, ok bool) {
	splitsSeries := func(column int) bool { return w.input.Stored().Columns[column].Role != op.Series }
	descending, ok = w.inTimeOrder()
	return descending, ok && !slices.ContainsFunc(w.spec.Partition, splitsSeries)
}

// inTimeOrder reports whether the window's order is a series' stored order or its reverse.
func (w *Window) inTimeOrder() (descending, ok bool) {
	stored, order := w.input.Stored(), w.spec.Order
	if stored == nil || !stored.Ordered || len(order) > 2 {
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
	op.Closing
	*Window
	ctx *op.Context
	// need is the output columns asked for, and held the input columns that those take.
	need, held op.Need
	reach      reach
}

// Tags lets series columns stay dictionaries above the window.
func (s *stream) Tags(column int) *vector.Vector {
	if column >= len(s.held.Columns) {
		return nil
	}
	return s.Closing.Tags(column)
}

func (s *stream) NewCursor() op.Cursor {
	c := newCursor(s)
	s.OnClose.Add(c.release)
	return c
}
