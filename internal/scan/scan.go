// Package scan is the one contract through which rows are read, whichever tier holds them.
// Queries, subscribers and the lake exporter all use it.
//
// A Source is one table at one commit. A Scan is a request resolved against it, cut into
// morsels that any number of Readers work through in parallel.
package scan

import (
	"context"
	"math"

	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

// Source is a table as of one commit. It is safe for concurrent use.
type Source interface {
	Table() *catalogpb.Table
	// Estimate is cheap, and may count deleted rows.
	Estimate() Estimate
	Scan(ctx context.Context, request Request) (Scan, error)
}

// Estimate is the rough size of a source.
type Estimate struct {
	Rows int64
	// Bytes is the size of the rows in memory, tags aside, or 0 if that is not known.
	Bytes int64
	// Times covers every row's time.
	Times TimeRange
}

// Plus returns the size of both together.
func (e Estimate) Plus(other Estimate) Estimate {
	if e.Rows == 0 {
		return other
	}
	if other.Rows > 0 {
		e.Times = TimeRange{min(e.Times.Min, other.Times.Min), max(e.Times.Max, other.Times.Max)}
	}
	return Estimate{e.Rows + other.Rows, e.Bytes + other.Bytes, e.Times}
}

// TimeRange is the times from Min to Max inclusive, in the time column's unit.
type TimeRange struct{ Min, Max int64 }

// Ticks is about how many times the range holds, and at least 1, so that estimates may divide by it.
func (r TimeRange) Ticks() float64 { return max(0, float64(r.Max)-float64(r.Min)) + 1 }

// NullTime stands for a NULL time in ranges and in the stored order, where it comes last.
const NullTime = math.MaxInt64

// AllTime holds every time, NULL too.
var AllTime = TimeRange{math.MinInt64, NullTime}

// Order is the order in which a scan returns rows.
type Order uint8

const (
	// AnyOrder is the fastest. A series may come in many runs, in any morsel.
	AnyOrder Order = iota
	// SeriesOrder returns each series whole within one morsel, by ascending id, its rows ordered
	// by time and then _seq. A table with no series columns is the one series 0. It needs the
	// time layout.
	SeriesOrder
	// WriteOrder returns rows by ascending _seq, in one morsel, without runs.
	WriteOrder
)

// Edge narrows a SeriesOrder read to one row of each series, found without scanning.
type Edge uint8

// The edges, taken after filters and deletes have been applied.
const (
	AllRows Edge = iota
	FirstRow
	LastRow
)

// Request says what to read.
type Request struct {
	// Columns are column ids; catalogpb.SeqColumn is one of them.
	Columns []uint32
	// Filters are exact: every row returned passes all of them that are not Rough.
	Filters []Filter
	Order   Order
	Edge    Edge
	// After keeps only the changes since that commit, which the caller must have pinned. The
	// scan returns the rows added since and still present; or, with Deleted, the rows that were
	// present then and have been deleted or overwritten since. Expiry is a deletion only
	// with Expired too.
	After            uint64
	Deleted, Expired bool
	// Index names an index that narrows the read, given Filters on its leading columns.
	Index uint32
	// Summaries, with AnyOrder, lets the source answer with summary nodes where it has them.
	Summaries *SummaryRequest
}

// Scan is a resolved request. It keeps what it reads alive until Close, and is safe for
// concurrent use.
type Scan interface {
	// Morsels is the number of independent pieces. It is 0 or 1 for a small scan.
	Morsels() int
	// Tags returns a series column as a flat vector indexed by series id. Ids are dense and
	// never change within a table; some may have no rows.
	Tags(column uint32) *vector.Vector
	NewReader() Reader
	// Counters reports the work of the readers so far.
	Counters() Counters
	Close()
}

// Counted is a Scan, or any other source of morsels, that may know their sizes without reading them.
type Counted interface {
	RowsIn(morsel int) (rows int, known bool)
}

// RowsIn is Counted's for any source of morsels.
func RowsIn(source any, morsel int) (rows int, known bool) {
	if counted, ok := source.(Counted); ok {
		return counted.RowsIn(morsel)
	}
	return 0, false
}

// Reader is one goroutine's cursor on a scan.
type Reader interface {
	// Open moves to the start of a morsel.
	Open(morsel int)
	// OpenSeries, in a SeriesOrder scan, moves to one series' rows within times, in place of a
	// morsel. It is cheap enough to call for each probe of a join.
	OpenSeries(series uint32, times TimeRange, edge Edge)
	// Next returns the next rows of what was opened, never none, and nil at its end. They are
	// valid until the reader's next call, and are one row or no more than a few vector.BatchBytes.
	Next() (*Batch, error)
}

// Batch is the requested columns of some rows. Series columns are dictionaries whose Dict is
// Scan.Tags and whose codes are series ids; other columns may have any form.
type Batch struct {
	vector.Batch
	// Runs, unless empty, divides the rows into stretches of one series, each ordered by time
	// and then _seq. SeriesOrder always has them, and a series may go on in the next batch.
	Runs []Run
	// Nodes, unless nil, says that each row stands for a summary node. Nodes[i] is then the node
	// fields of column i, or nil for a series column. In Cols only the series columns and the
	// time column, which holds each node's first time, are set.
	Nodes [][]*vector.Vector
	// NodeRows is the number of rows under each node.
	NodeRows []int64
}

// Run is the rows of one series, from the previous run's End up to its own.
type Run struct{ Series, End uint32 }

// Counters is the work that a scan did, in blocks of rows.
type Counters struct{ Read, Skipped, Summarized int64 }

// Cut removes, at commit Seq, every row then present whose time is below Before. A TRUNCATE has
// Before set to NullTime, and takes the rows with a NULL time too.
type Cut struct {
	Before int64
	Seq    uint64
	Expiry bool
}

// Covers reports whether the cut removes a row.
func (c Cut) Covers(time int64, seq uint64) bool {
	return seq <= c.Seq && (time < c.Before || c.Before == NullTime)
}
