package lakehouse

import (
	"maps"
	"math"
	"slices"

	"github.com/apache/iceberg-go"

	"freshet/internal/calendar"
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

// poolThinDays moves the contents of the thin days to anyDay, if there are too many.
func poolThinDays[T any](parts map[partition][]T, rowsIn func([]T) int64) {
	thin := slices.DeleteFunc(slices.Collect(maps.Keys(parts)), func(day partition) bool {
		return day == anyDay || rowsIn(parts[day]) >= thinRows
	})
	if len(thin) > maxThinDays {
		for _, day := range thin {
			parts[anyDay] = append(parts[anyDay], parts[day]...)
			delete(parts, day)
		}
	}
}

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

func ticksPerDay(t types.Type) int64 { return calendar.SecondsPerDay * t.TicksPerSecond() }

// times returns the values of a timestamp type that fall on a day.
func (p partition) times(t types.Type) span { return span{int64(p), int64(p)}.divided(ticksPerDay(t)) }

// appendDays adds the day of each row of a flat vector of timestamps.
func appendDays(days []partition, times *vector.Vector) []partition {
	var day partition
	covered := day.times(times.Type)
	for i, t := range vector.Values[int64](times) {
		if len(times.Nulls) > 0 && times.Nulls[i] {
			days = append(days, nullDay)
			continue
		}
		if t < covered.lo || t > covered.hi {
			whole, _ := calendar.Split(t, ticksPerDay(times.Type))
			day = partition(whole)
			covered = day.times(times.Type)
		}
		days = append(days, day)
	}
	return days
}

// eachRun visits the stretches [lo, hi) of one day.
func eachRun(days []partition, visit func(day partition, lo, hi int)) {
	for lo, hi := 0, 1; lo < len(days); hi++ {
		if hi == len(days) || days[hi] != days[lo] {
			visit(days[lo], lo, hi)
			lo = hi
		}
	}
}

// span is the values from lo to hi inclusive.
type span struct{ lo, hi int64 }

func (s span) union(other span) span { return span{min(s.lo, other.lo), max(s.hi, other.hi)} }

// divided returns the same stretch in a unit that many times smaller, as far as that can count.
func (s span) divided(parts int64) span {
	divided := span{math.MinInt64, math.MaxInt64}
	if s.lo >= math.MinInt64/parts {
		divided.lo = s.lo * parts
	}
	if s.hi <= (math.MaxInt64-parts+1)/parts {
		divided.hi = s.hi*parts + parts - 1
	}
	return divided
}
