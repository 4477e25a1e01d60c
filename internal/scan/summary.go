package scan

import (
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// SummaryRequest allows a scan to return a node in place of the rows under it. A node covers
// consecutive rows of one series, all of which pass the filters.
type SummaryRequest struct {
	// Width, unless 0, keeps each node within one bucket [Origin+k*Width, Origin+(k+1)*Width).
	Width, Origin int64
	// Totals also allows a node over rows of any series, in no order. The scan must have no series column.
	Totals bool
}

// Summarizer gives meaning to the fields of summary nodes. Storage builds, packs and finds
// nodes; it knows no aggregate by name. It is safe for concurrent use.
type Summarizer interface {
	// Version names the meaning of the fields. Nodes stored under another are not used.
	Version() uint32
	// Fields lists the fields that a node holds for a column, or none if it is not summarized.
	// The time column and _seq are summarized like any other.
	Fields(column *catalogpb.Column) []types.Type
	// Summarize appends a node to fields for each span of values, which are flat and in stored order.
	Summarize(column *catalogpb.Column, fields []*vector.Vector, values *vector.Vector, spans []Span) error
	// Merge appends a node to fields for each span of nodes, which are in stored order.
	Merge(column *catalogpb.Column, fields, nodes []*vector.Vector, spans []Span) error
}

// Span is the rows [Lo, Hi).
type Span struct{ Lo, Hi uint32 }
