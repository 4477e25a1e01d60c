package part

import (
	"slices"

	"freshet/internal/calendar"
	"freshet/internal/scan"
	"freshet/internal/vector"
)

// FlagNullTimes marks as NULL the stored times that stand for it. The flags are built in buffer,
// which is returned for the next call.
func FlagNullTimes(times *vector.Vector, buffer []bool) []bool {
	values := vector.Values[int64](times)
	if !slices.Contains(values, scan.NullTime) {
		return buffer
	}
	times.Nulls = vector.Sized(buffer, len(values))
	for i, value := range values {
		times.Nulls[i] = value == scan.NullTime
	}
	return times.Nulls
}

// DayTicks is the length of a day in the unit of the shape's time column.
func (s *Shape) DayTicks() int64 {
	return calendar.SecondsPerDay * s.Columns[TimeAt].ValueType().TicksPerSecond()
}
