package datum

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/int128"
)

// timeOf returns the value of a count of days or ticks.
func timeOf(count int64, shape *Shape) (any, error) {
	if shape.Meaning == Date {
		if count != int64(int32(count)) {
			return nil, Fault("%d is too many days for a date", count)
		}
		return calendar.Midnight(count), nil
	}
	perSecond := int64(int128.Pow10(shape.Digits).Lo)
	nanosPerTick := int64(time.Second) / perSecond
	switch {
	case shape.Meaning == Timestamp:
		seconds, ticks := calendar.Split(count, perSecond)
		return time.Unix(seconds, ticks*nanosPerTick).UTC(), nil
	case count > math.MaxInt64/nanosPerTick || count < -math.MaxInt64/nanosPerTick:
		return string(int128.AppendDecimal(nil, int128.FromInt64(count), shape.Digits)) + " seconds", nil
	}
	return time.Duration(count * nanosPerTick), nil
}

// appendTime refuses far years, among which are the numbers that Debezium sends for infinity.
func appendTime(dst []byte, t time.Time, meaning Meaning) ([]byte, error) {
	layout := time.RFC3339Nano
	switch {
	case t.Year() < 1 || t.Year() > 9999:
		return nil, Fault("the year %d is not between 1 and 9999", t.Year())
	case meaning == Date:
		layout = time.DateOnly
	case meaning == Timestamp:
		layout = "2006-01-02T15:04:05.999999999"
	}
	return append(t.AppendFormat(append(dst, '"'), layout), '"'), nil
}

// appendClock has a spelling that both TIME and INTERVAL read.
func appendClock(dst []byte, span time.Duration) []byte {
	if dst = append(dst, '"'); span < 0 {
		dst, span = append(dst, '-'), -span
	}
	seconds := int64(span / time.Second)
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if nanos := int64(span % time.Second); nanos != 0 {
		dst = bytes.TrimRight(fmt.Appendf(dst, ".%09d", nanos), "0")
	}
	return append(dst, '"')
}
