package eventwindow

import (
	"math"

	"freshet/internal/calendar"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

// Grid is a windowing in the ticks of one timestamp type. Window k of a TUMBLE or HOP is
// [k*Slide, k*Slide+Size). For sessions, all three lengths are the gap.
type Grid struct {
	Sessions          bool
	Size, Slide, Pane int64
}

// NewGrid takes a windowing that has been checked.
func NewGrid(w *planpb.Windowing, time types.Type) Grid {
	return Grid{w.Kind == planpb.Windowing_SESSION, Ticks(w.SizeMicros, time), Ticks(w.SlideMicros, time), Ticks(w.PaneMicros(), time)}
}

// Ticks converts microseconds, and stops at the ends of the range.
func Ticks(micros int64, time types.Type) int64 {
	scale := time.TicksPerSecond() / 1e6
	switch {
	case micros < math.MinInt64/scale:
		return math.MinInt64
	case micros > math.MaxInt64/scale:
		return math.MaxInt64
	}
	return micros * scale
}

// Add moves a time by a length of either sign, and stops at the ends of the range.
func Add(time, length int64) int64 {
	if length < 0 {
		return max(time, math.MinInt64-length) + length
	}
	return min(time, math.MaxInt64-length) + length
}

// EndingAfter numbers the first window that ends after a time.
func (g Grid) EndingAfter(time int64) int64 { return calendar.Bucket(Add(time, -g.Size), g.Slide) + 1 }

// startingAfter numbers the first window that starts after a time.
func (g Grid) startingAfter(time int64) int64 { return calendar.Bucket(time, g.Slide) + 1 }

// End is that of the window with a number.
func (g Grid) End(window int64) int64 { return Add(window*g.Slide, g.Size) }

// FirstEnd is the end of the first window that ends after a time. A session could end right then.
func (g Grid) FirstEnd(time int64) int64 {
	if g.Sessions {
		return Add(time, 1)
	}
	return g.End(g.EndingAfter(time))
}

// LastEnd is the end of the last TUMBLE or HOP window that starts by a time.
func (g Grid) LastEnd(time int64) int64 {
	return Add(time, g.Size-(time%g.Slide+g.Slide)%g.Slide)
}
