package function

import (
	"math"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// bucketSpec is buckets as a call asks for them. The origin is on location's wall clock.
type bucketSpec struct {
	width, offset     types.IntervalValue
	origin, perSecond int64
	location          *time.Location
}

// Buckets rounds a wall clock down to start plus a multiple of width, which both count months
// or both count ticks.
type Buckets struct {
	width, start int64
	inMonths     bool
	// offset is taken off before rounding and put back after, where it cannot be part of start.
	offset    types.IntervalValue
	perSecond int64
	location  *time.Location
}

func (s bucketSpec) prepare() (Buckets, error) {
	b := Buckets{inMonths: s.width.Months != 0, offset: s.offset, perSecond: s.perSecond, location: s.location}
	utc, origin, ok := calendar.NewZone(time.UTC), s.origin, true
	switch {
	case b.inMonths && (s.width.Days != 0 || s.width.Micros != 0):
		return b, sqlerr.New(sqlerr.InvalidParameterValue, "a bucket of months cannot also have days or time")
	case b.inMonths:
		b.width, origin = int64(s.width.Months), b.monthOf(origin)
	default:
		if b.width, ok = utc.Shift(0, s.perSecond, s.width, 1); ok && s.offset.Months == 0 {
			origin, ok = utc.Shift(origin, s.perSecond, s.offset, 1)
			b.offset = types.IntervalValue{}
		}
	}
	if !ok {
		return b, errIntervalRange
	}
	if b.width <= 0 {
		return b, errBucketWidth
	}
	_, b.start = calendar.Split(origin, b.width)
	return b, nil
}

// Grid reports whether the buckets begin at start plus each multiple of width, in the input's ticks.
func (b *Buckets) Grid() (width, start int64, ok bool) {
	return b.width, b.start, !b.inMonths && b.offset == types.IntervalValue{} && calendar.IsUTC(b.location)
}

// Step returns a width such that, from one time to another, buckets begin only at its multiples.
// It is a day for months in UTC, and mostly an hour for days in a time zone.
func (b *Buckets) Step(from, to int64) (width int64, ok bool) {
	if _, _, isGrid := b.Grid(); isGrid {
		return calendar.GCD(b.width, b.start), true
	}
	seconds, ok := calendar.NewZone(b.location).Grain(from/b.perSecond-1, to/b.perSecond+1)
	width = seconds * b.perSecond
	width = calendar.GCD(width, b.offset.Micros%calendar.MicrosPerDay*(b.perSecond/calendar.MicrosPerSecond))
	if !b.inMonths {
		width = calendar.GCD(calendar.GCD(width, b.width), b.start)
	}
	return width, ok
}

func (b *Buckets) monthOf(wall int64) int64 {
	days, _ := calendar.Split(wall, b.perSecond*calendar.SecondsPerDay)
	year, month, _ := calendar.Midnight(days).Date()
	return int64(year)*12 + int64(month) - 1
}

func (b *Buckets) startOfMonth(month int64) (int64, bool) {
	return calendar.Join(calendar.Days(0, int(month)+1, 1), b.perSecond*calendar.SecondsPerDay, 0)
}

func (b *Buckets) floor(value int64) (int64, bool) {
	_, past := calendar.Split(value, b.width)
	past -= b.start
	floor := value - past - b.width&(past>>63)
	return floor, floor <= value
}

// span returns the first and last tick of the bucket that holds a wall clock, offset aside.
func (b *Buckets) span(wall int64) (first, last int64, ok bool) {
	if !b.inMonths {
		first, ok = b.floor(wall)
		return first, max(wall, first+(b.width-1)), ok
	}
	month, _ := b.floor(b.monthOf(wall))
	first, ok = b.startOfMonth(month)
	if next, fits := b.startOfMonth(month + b.width); fits {
		return first, next - 1, ok
	}
	return first, math.MaxInt64, ok
}

func (b *Buckets) kernel(t types.Type) kernel.Func {
	if t == types.Date {
		round := b.rounder()
		return kernel.Unary(func(days int32) (int32, error) {
			micros, fits := calendar.Join(int64(days), calendar.MicrosPerDay, 0)
			micros, ok := round(micros)
			day, _ := calendar.Split(micros, calendar.MicrosPerDay)
			return checkDate(day, ok && fits)
		})
	}
	if b.offset == (types.IntervalValue{}) && calendar.IsUTC(b.location) {
		return b.roundRuns
	}
	round := b.rounder()
	return kernel.Unary(func(ticks int64) (int64, error) { return checkTimestamp(round(ticks)) })
}

// roundRuns divides once for each run of rows in one bucket, as times mostly come in order.
func (b *Buckets) roundRuns(out *vector.Vector, args []*vector.Vector, rows int) error {
	values, mask := kernel.Values[int64](args[0])
	results := vector.Extend[int64](out, rows)
	for i := 0; i < len(results); {
		first, last, ok := b.span(values[i&mask])
		if !ok {
			return errTimestampRange
		}
		for length := uint64(last - first); i < len(results) && uint64(values[i&mask]-first) <= length; i++ {
			results[i] = first
		}
	}
	return nil
}

// rounder returns the general rounding, with an offset and a time zone.
func (b *Buckets) rounder() func(instant int64) (int64, bool) {
	utc, zone := calendar.NewZone(time.UTC), calendar.NewZone(b.location)
	splitsRepeats := !b.inMonths && b.width < b.perSecond*calendar.SecondsPerDay
	// The last bucket: its span of shifted wall clocks, and the instants at which it starts.
	first, last := int64(1), int64(0)
	var earlier, later int64
	return func(instant int64) (int64, bool) {
		wall, fits := zone.ToWall(instant, b.perSecond)
		wall, ok := utc.Shift(wall, b.perSecond, b.offset, -1)
		if !ok || !fits {
			return 0, false
		}
		if wall < first || wall > last {
			first, last, fits = b.span(wall)
			start, shifted := utc.Shift(first, b.perSecond, b.offset, 1)
			second, ticks := calendar.Split(start, b.perSecond)
			if earlier, later = zone.Reached(second); earlier+zone.Offset(earlier) != second {
				ticks = 0 // the clock skipped that second
			}
			earlier, ok = calendar.Join(earlier, b.perSecond, ticks)
			if later, _ = calendar.Join(later, b.perSecond, ticks); !ok || !fits || !shifted {
				first, last = 1, 0
				return 0, false
			}
		}
		if splitsRepeats && later <= instant {
			return later, true
		}
		return earlier, true
	}
}
