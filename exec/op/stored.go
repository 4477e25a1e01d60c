package op

import (
	"slices"

	"freshet/internal/compare"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// Stored is what an operator that only reads, filters and projects one table knows of how its
// rows are stored. Its streams are StoredStreams and their cursors StoredCursors.
type Stored struct {
	// Columns says where each output column comes from.
	Columns []Origin
	// SeriesColumns is the number of series columns that the table has, in the output or not.
	SeriesColumns int
	// Ordered says that scan.SeriesOrder can be asked for.
	Ordered bool
	// Exact says that the scan applies every filter itself, so that edges and summaries hold.
	Exact bool
	// Source is the table, for its definition and its estimate, which ignores filters.
	Source scan.Source
	// Filters are the conditions that the scan applies.
	Filters []scan.Filter
}

// Role is what a column is to the table under it.
type Role uint8

// The roles. All but Computed, Bucket and Period are a stored column, unchanged.
const (
	Computed Role = iota
	Value
	Series
	Time
	Seq
	// Bucket is the time rounded down to Start plus a multiple of Width, in the time's ticks.
	Bucket
	// Period depends on the time alone, and is the same throughout each step of Width from Start.
	Period
)

// Origin is where an output column comes from. Several may have the same.
type Origin struct {
	Role Role
	// ID is the stored column's, and for a Bucket or Period the time column's.
	ID           uint32
	Width, Start int64
	// Constant holds, in its first row, the value of a Computed column that has only one.
	Constant *vector.Vector
}

// IsSeries reports whether columns, in any order, are the table's series columns and no others,
// so that rows have equal values in them exactly when they belong to one series.
func (s *Stored) IsSeries(columns []int) bool {
	distinct := make([]uint32, 0, 16)
	for _, column := range columns {
		origin := s.Columns[column]
		if origin.Role != Series {
			return false
		}
		if !slices.Contains(distinct, origin.ID) {
			distinct = append(distinct, origin.ID)
		}
	}
	return len(distinct) == s.SeriesColumns
}

// Times covers the time of every row that passes the filters.
func (s *Stored) Times() scan.TimeRange {
	times, column := s.Source.Estimate().Times, s.Source.Table().TimeColumn
	for _, filter := range s.Filters {
		if filter.Column != column || filter.Op == compare.IsNull {
			continue
		}
		times.Max = min(times.Max, scan.NullTime-1)
		switch filter.Op {
		case compare.Less, compare.LessEqual:
			times.Max = min(times.Max, vector.Values[int64](filter.Operands)[0])
		case compare.Greater, compare.GreaterEqual:
			times.Min = max(times.Min, vector.Values[int64](filter.Operands)[0])
		}
	}
	return times
}

// MayLackTime is false when no row's time is NULL.
func (s *Stored) MayLackTime() bool {
	table := s.Source.Table()
	return !table.Column(table.TimeColumn).NotNull && s.Times().Max == scan.NullTime
}

// Slices returns filters that divide the rows at some times, each slice wholly before the next.
// within is how a slice's times compare with the border that ends it, and beyond is its negation.
func (s *Stored) Slices(borders []int64, within, beyond compare.Op) (all [][]scan.Filter) {
	table := s.Source.Table()
	var rest []scan.Filter
	for _, border := range borders {
		at := vector.Of(table.Column(table.TimeColumn).ValueType(), border)
		all = append(all, append(rest, scan.Where(table.TimeColumn, within, at)))
		rest = []scan.Filter{scan.Where(table.TimeColumn, beyond, at)}
	}
	return append(all, rest)
}

// StoredStream is the stream of a Stored operator.
type StoredStream interface {
	Stream
	// Tags returns a Series column, needed or not, as a flat vector indexed by series id, and
	// nil for any other column. In a batch that column is a dictionary over it.
	Tags(column int) *vector.Vector
}

// Tags is StoredStream's for any stream. One that is not stored may have the method too, if it
// passes Series columns on as they are.
func Tags(stream Stream, column int) *vector.Vector {
	if stored, ok := stream.(StoredStream); ok {
		return stored.Tags(column)
	}
	return nil
}

// StoredCursor is the cursor of a StoredStream.
type StoredCursor interface {
	Cursor
	// OpenSeries is scan.Reader's. It needs scan.SeriesOrder, and for an edge Stored.Exact.
	OpenSeries(series uint32, times scan.TimeRange, edge scan.Edge)
}
