package sstable

import (
	"freshet/internal/scan"
	"freshet/internal/vector"
	"freshet/tslsm/part"
)

const (
	// A file keeps a copy of each series' last row if that adds no more than one row in this many.
	rowsPerLast = 128
	// The copy is held whole by the writer and by readers, so it may pass only one of these sizes.
	maxLastsBytes   = 4 << 20
	maxLastRowBytes = 256
)

// lastsBuilder copies each series' last row.
type lastsBuilder struct {
	// ended has a row for each series that has ended, and latest the newest row.
	ended, latest part.Rows
	rows          []uint32
}

func newLastsBuilder(shape *part.Shape) *lastsBuilder {
	return &lastsBuilder{ended: part.NewRows(shape), latest: part.NewRows(shape)}
}

// add takes a stripe that follows so many rows of some series. It is false once the copy is not
// worth keeping.
func (b *lastsBuilder) add(stripe part.Rows, runs []scan.Run, series []uint32, rows int) bool {
	tooMany := len(series) > stripeRows && len(series)*rowsPerLast > rows
	if tooMany || vector.FlatBytes(stripe.Cols, stripe.Len()-1, stripe.Len()) > part.BlockBytes {
		return false
	}
	b.rows = b.rows[:0]
	for _, run := range runs[:len(runs)-1] {
		b.rows = append(b.rows, run.End-1)
	}
	previousEnded := len(series) > 0 && series[len(series)-1] != runs[0].Series
	for at, col := range stripe.Cols {
		if !stripe.Shape.Stores(at) {
			continue
		}
		ended, latest := b.ended.Cols[at], b.latest.Cols[at]
		if previousEnded {
			ended.AppendRange(latest, 0, 1)
		}
		ended.AppendRows(col, b.rows)
		latest.Reuse(col.Type)
		latest.AppendRange(col, col.Len-1, col.Len)
	}
	return b.ended.Size()+b.latest.Size() <= max(maxLastsBytes, maxLastRowBytes*int64(b.ended.Len()))
}

// finish returns the columns of the copy, or nil if a file of so many rows is to have none. b may be nil.
func (b *lastsBuilder) finish(rows int) []*vector.Vector {
	if b == nil || (b.ended.Len()+1)*rowsPerLast > rows {
		return nil
	}
	for at, latest := range b.latest.Cols {
		b.ended.Cols[at].AppendRange(latest, 0, latest.Len)
	}
	return b.ended.Cols
}
