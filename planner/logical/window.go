package logical

import (
	"slices"

	"freshet/internal/plan"
)

// Window adds the results of window functions that share a partitioning and an order.
type Window struct {
	Unary
	Partition []*Column
	Order     []SortKey
	Calls     []WindowCall
	// DistinctOn says that it numbers rows for DISTINCT ON, whose filter is right above it.
	DistinctOn bool
}

// WindowCall is a call of a window function, or of an aggregate over a frame.
type WindowCall struct {
	Result    *Column
	Name, URN string
	// Args are plain columns, but for a count of rows that reads none.
	Args  []*Expr
	Frame Frame
	// Filter, unless nil, is a plain column that is true in the rows that an aggregate counts.
	Filter *Expr
}

// Frame is the rows around the current one that a window function sees.
type Frame = plan.Frame[Expr]

// Bound is an end of a frame.
type Bound = plan.Bound[Expr]

// WholePartition is also the frame of the functions that take none.
var WholePartition = Frame{Start: Bound{Side: plan.Preceding}, End: Bound{Side: plan.Following}}

// Columns implements Node.
func (w *Window) Columns() []*Column {
	columns := slices.Clone(w.Input.Columns())
	for _, call := range w.Calls {
		columns = append(columns, call.Result)
	}
	return columns
}

// Exprs implements Node.
func (w *Window) Exprs() []**Expr {
	var all []**Expr
	for i := range w.Calls {
		call := &w.Calls[i]
		all = append(append(all, places(call.Args)...), &call.Frame.Start.Offset, &call.Frame.End.Offset, &call.Filter)
	}
	return slices.DeleteFunc(all, func(place **Expr) bool { return *place == nil })
}

// Reads implements Node.
func (w *Window) Reads() []*Column { return append(sortColumns(w.Order), w.Partition...) }
