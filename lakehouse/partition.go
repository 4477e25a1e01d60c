package lakehouse

import (
	"math"

	"github.com/apache/iceberg-go"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// partition is a UTC day, counted from 1970, or one of two special values.
type partition int32

const (
	// nullDay holds the rows whose time is NULL.
	nullDay partition = math.MaxInt32
	// anyDay is the one partition of the unpartitioned spec. It holds the tables kept by key, and
	// the thin days of the others.
	anyDay partition = math.MinInt32
)

// A day of fewer than thinRows rows is thin. Past maxThinDays of them at once they share a file,
// so that the number of files follows the number of rows and not the span of time.
const (
	thinRows    = 8192
	maxThinDays = 31
)

// Every table has the unpartitioned spec, and one partitioned by day has the other as its default.
const (
	anyDaySpecID = 0
	daySpecID    = 1
	dayFieldID   = 1000
)

func daySpec(timeColumn uint32) iceberg.PartitionSpec {
	return iceberg.NewPartitionSpecID(daySpecID, iceberg.PartitionField{
		SourceIDs: []int{fieldID(timeColumn)}, FieldID: dayFieldID, Name: dayFieldName, Transform: iceberg.DayTransform{},
	})
}

func (p partition) spec(timeColumn uint32) (spec iceberg.PartitionSpec, values map[int]any) {
	switch p {
	case anyDay:
		return iceberg.NewPartitionSpecID(anyDaySpecID), nil
	case nullDay:
		return daySpec(timeColumn), map[int]any{dayFieldID: nil}
	}
	return daySpec(timeColumn), map[int]any{dayFieldID: iceberg.Date(p)}
}

func partitionOf(file iceberg.DataFile) partition {
	if file.SpecID() == anyDaySpecID {
		return anyDay
	}
	if day, ok := file.Partition()[dayFieldID].(iceberg.Date); ok {
		return partition(day)
	}
	return nullDay
}

// appendDays adds the day of each row of a flat vector of timestamps.
func appendDays(days []partition, times *vector.Vector) []partition {
	perDay := 86400 * times.Type.TicksPerSecond()
	var day partition
	var start, end int64
	for i, t := range vector.Values[int64](times) {
		if len(times.Nulls) > 0 && times.Nulls[i] {
			days = append(days, nullDay)
			continue
		}
		if t < start || t >= end {
			day = partition(floorDiv(t, perDay))
			start, end = scaled(int64(day), perDay), scaled(int64(day)+1, perDay)
		}
		days = append(days, day)
	}
	return days
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// scaled multiplies by a positive factor, and stops at the ends of the range.
func scaled(value, factor int64) int64 {
	switch {
	case value > math.MaxInt64/factor:
		return math.MaxInt64
	case value < math.MinInt64/factor:
		return math.MinInt64
	}
	return value * factor
}

// span is the values from lo to hi inclusive.
type span struct{ lo, hi int64 }

func (s span) union(other span) span { return span{min(s.lo, other.lo), max(s.hi, other.hi)} }

// inTicks widens a span of microseconds to every value of a timestamp type that falls in it.
func (s span) inTicks(t types.Type) span {
	if hasNanos(t) {
		return span{scaled(s.lo, 1000), scaled(s.hi+1, 1000)}
	}
	return s
}
