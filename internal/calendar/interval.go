package calendar

import (
	"math"
	"time"

	"freshet/internal/types"
)

// NewInterval returns the interval of those parts, if they fit.
func NewInterval(months, days, micros int64) (types.IntervalValue, bool) {
	span := types.IntervalValue{Months: int32(months), Days: int32(days), Micros: micros}
	return span, int64(span.Months) == months && int64(span.Days) == days
}

// AddIntervals returns a + sign*b, part by part.
func AddIntervals(a, b types.IntervalValue, sign int64) (types.IntervalValue, bool) {
	micros, microsFit := Join(b.Micros, sign, a.Micros)
	sum, ok := NewInterval(int64(a.Months)+sign*int64(b.Months), int64(a.Days)+sign*int64(b.Days), micros)
	return sum, ok && microsFit
}

// FractionalInterval spills the fraction of a month into days and that of a day into time.
func FractionalInterval(months, days, micros float64) (types.IntervalValue, bool) {
	toMillionths := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	wholeMonths, monthFraction := math.Modf(months)
	wholeDays, dayFraction := math.Modf(days)
	spilledDays, spilledFraction := math.Modf(toMillionths(monthFraction * DaysPerMonth))
	seconds := toMillionths((dayFraction + spilledFraction) * SecondsPerDay)
	carriedDays := math.Trunc(seconds / SecondsPerDay)
	wholeDays += spilledDays + carriedDays
	micros = math.RoundToEven(micros + (seconds-carriedDays*SecondsPerDay)*MicrosPerSecond)
	ok := math.Abs(wholeMonths) <= math.MaxInt32 && math.Abs(wholeDays) <= math.MaxInt32 && math.Abs(micros) < 0x1p63
	return types.IntervalValue{Months: int32(wholeMonths), Days: int32(wholeDays), Micros: int64(micros)}, ok
}

// Shift returns instant + sign*span. Months and then days move the wall clock, so a day may
// have 23 or 25 hours; the time part moves the instant.
func (z *Zone) Shift(instant, perSecond int64, span types.IntervalValue, sign int64) (int64, bool) {
	perMicro := sign * (perSecond / MicrosPerSecond)
	if span.Months == 0 && (span.Days == 0 || z.location == time.UTC) {
		instant, moved := Join(sign*int64(span.Days), perSecond*SecondsPerDay, instant)
		instant, ok := Join(span.Micros, perMicro, instant)
		return instant, ok && moved
	}
	second, ticks := Split(instant, perSecond)
	if span.Months != 0 {
		days, clock := Split(second+z.Offset(second), SecondsPerDay)
		wall := AddMonths(days, int(sign)*int(span.Months))*SecondsPerDay + clock
		second = wall - z.WallOffset(wall)
	}
	if span.Days != 0 {
		wall := second + z.Offset(second) + sign*int64(span.Days)*SecondsPerDay
		second = wall - z.WallOffset(wall)
	}
	instant, moved := Join(second, perSecond, ticks)
	instant, ok := Join(span.Micros, perMicro, instant)
	return instant, ok && moved
}
