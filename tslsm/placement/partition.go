// Package placement decides which rows share an SSTable: how a seal divides them by time, and
// which files a compaction joins. It touches no file and no clock.
package placement

import (
	"math"
	"slices"

	"freshet/internal/scan"
)

// Policy holds the sizes, in rows, that the decisions turn on. A compaction counts a wide row as several.
type Policy struct {
	// Sparse is the size below which a day's rows are stragglers, and all files are alike.
	Sparse int64
	// Wide is the most that a file holds if it spans more than one day.
	Wide int64
	// Largest is the most that a compaction puts in a file.
	Largest int64
	// MergeBytes bounds the ReadBytes of a job's inputs, once it has the fewest that are worth joining.
	// Their IndexBytes may be a quarter of it.
	MergeBytes int64
	// DayTicks is the length of a day in the table's unit of time.
	DayTicks int64
}

// Default returns the policy for a unit of time.
func Default(dayTicks int64) Policy {
	return Policy{Sparse: 4 << 10, Wide: 4 << 20, Largest: 32 << 20, DayTicks: dayTicks}
}

// Day is the number of rows in one day since 1970.
type Day struct{ Number, Rows int64 }

// Partition is one file to write.
type Partition struct {
	Times scan.TimeRange
	Rows  int64
	Late  bool
}

// Split divides rows, counted by ascending day, into files whose times do not overlap and leave
// no gap. front is the newest day that is in a regular file already, if there is one. Sparse days
// well before it, or after tomorrow, go to late files, so that regular ones stay compact in time.
func (p Policy) Split(days []Day, front *int64, today int64) []Partition {
	first := slices.IndexFunc(days, func(d Day) bool { return front == nil || d.Number >= *front-1 || d.Rows >= p.Sparse })
	if first < 0 {
		first = len(days)
	}
	end := len(days)
	for end > first && days[end-1].Number > today+1 && days[end-1].Rows < p.Sparse {
		end--
	}
	var partitions []Partition
	for i, day := range days {
		late, n := i < first || i >= end, len(partitions)
		if n > 0 && partitions[n-1].Late == late && (late || partitions[n-1].Rows+day.Rows <= p.Wide) {
			partitions[n-1].Rows += day.Rows
			continue
		}
		times := scan.TimeRange{Min: math.MinInt64, Max: scan.NullTime}
		if n > 0 {
			times.Min = day.Number * p.DayTicks
			partitions[n-1].Times.Max = times.Min - 1
		}
		partitions = append(partitions, Partition{Times: times, Rows: day.Rows, Late: late})
	}
	return partitions
}
