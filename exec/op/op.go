// Package op is what the operators of a query share. It mirrors the scan contract: an Operator
// is a description that does no work, opening it gives a Stream cut into morsels, and each
// goroutine pulls batches from those through its own Cursor.
//
// An operator that must see all of an input reads it inside Open, with Drain or Collect. The
// order of a stream's rows is the order of its morsels, then of the batches within each.
package op

import (
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Operator is a relation that can be opened any number of times.
type Operator interface {
	Types() []types.Type
	// Stored is nil unless the operator only reads, filters and projects one table.
	Stored() *Stored
	// Open leaves nothing to close when it fails.
	Open(ctx *Context, need Need) (Stream, error)
}

// Need is what a consumer asks of an operator. All but Columns must be zero unless the
// operator's Stored allows them.
type Need struct {
	// Columns flags those that the consumer reads. The others may be nil in a batch, and are
	// not decoded or computed.
	Columns []bool
	// Filters are further conditions on stored columns, named by Origin.ID. Any Stored operator
	// applies them, in its scan.
	Filters []scan.Filter
	// Order may be scan.SeriesOrder if Stored.Ordered.
	Order scan.Order
	// Edge, with scan.SeriesOrder, needs Stored.Exact.
	Edge scan.Edge
	// Summaries lets batches of nodes come among those of rows. It is dropped unless
	// Stored.Exact holds and no needed column is Computed.
	Summaries *scan.SummaryRequest
}

// NeedAll asks for every column of an operator.
func NeedAll(o Operator) Need {
	need := NeedOnly(o)
	for i := range need.Columns {
		need.Columns[i] = true
	}
	return need
}

// NeedOnly asks for the listed columns of an operator.
func NeedOnly(o Operator, columns ...int) Need {
	need := Need{Columns: make([]bool, len(o.Types()))}
	need.Add(columns...)
	return need
}

// Add asks for more columns.
func (n Need) Add(columns ...int) {
	for _, column := range columns {
		n.Columns[column] = true
	}
}

// Stream is an opened operator. It is safe for concurrent use, and is closed once, after its
// cursors' last calls.
type Stream interface {
	// Morsels is the number of independent pieces, each of which is read at most once.
	Morsels() int
	NewCursor() Cursor
	Close()
}

// Cursor is one goroutine's place in a stream.
type Cursor interface {
	// Open moves to the start of a morsel.
	Open(morsel int)
	// Next returns the next rows of what was opened, never none, and nil at its end. They are
	// read-only, and valid until the cursor's next call.
	Next() (*Batch, error)
}

// Batch is some rows, with columns in any form. Sel and Runs both count the Len rows of the
// vectors, selected or not.
//
// Runs come only from a Stored operator. Nodes come only on request and never with Sel; a Bucket
// or Period column is then set in Cols, like the time and the series columns, and has no nodes.
type Batch struct {
	scan.Batch
	// Sel lists, ascending, the rows that count. It is nil when all do, and never empty.
	Sel []uint32
}

// Selected returns the batch of some of rows, or of all if sel is nil.
func Selected(rows *vector.Batch, sel []uint32) *Batch {
	return &Batch{Batch: scan.Batch{Batch: *rows}, Sel: sel}
}

// Count is the number of rows that count.
func (b *Batch) Count() int {
	if b.Sel != nil {
		return len(b.Sel)
	}
	return b.Len
}

// Row returns the place in the vectors of the ith row that counts.
func (b *Batch) Row(i int) int {
	if b.Sel != nil {
		return int(b.Sel[i])
	}
	return i
}

// AppendColumn adds the rows that count, of one column, to dst.
func (b *Batch) AppendColumn(dst *vector.Vector, column int) {
	if b.Sel != nil {
		dst.AppendRows(b.Cols[column], b.Sel)
	} else {
		dst.AppendRange(b.Cols[column], 0, b.Len)
	}
}

// SortKey orders rows by one column.
type SortKey struct {
	Column                 int
	Descending, NullsFirst bool
}
