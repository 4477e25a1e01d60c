package scan

import (
	"math"
	"time"
)

// FutureMargin is how far ahead of the server's clock a row may be and still move the event clock.
const FutureMargin = 5 * time.Minute

// NoClock is the event clock of a table that has had no row. It is before every time.
const NoClock = math.MinInt64

// Write is what a commit that added rows did to a table's event clock. Times are in microseconds.
type Write struct {
	// First and Last are the _seq of its rows.
	First, Last uint64
	// Wall is the server's clock when it was made, and Before the event clock just then.
	Wall, Before int64
	// Oldest is the least time among its rows.
	Oldest int64
	// Highest is the greatest time of any row so far, and FutureRows counts those that were left
	// out of it for being past the FutureMargin.
	Highest, FutureRows int64
}

// EventClock is how far a table's event time had come at a commit.
type EventClock struct {
	// Latest is the last write by then. It is zero if there was none.
	Latest Write
	// Since has the writes after an earlier commit, in order. Those from long ago may have been
	// joined into fewer, so the first may start before that commit. It is read-only.
	Since []Write
}

// At returns the event clock when the server's shows now, which it never passes.
func (c EventClock) At(now time.Time) int64 {
	if c.Latest.Last == 0 {
		return NoClock
	}
	return min(c.Latest.Highest, now.UnixMicro())
}
