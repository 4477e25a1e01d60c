package function

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/calendar"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestStartsAreTheBucketsThatTimesHave(t *testing.T) {
	const minute = calendar.MicrosPerMinute
	changes := map[string]string{
		"America/New_York": "2013-11-03", "Europe/Berlin": "2024-03-31", "America/Sao_Paulo": "2018-11-04",
		"America/Havana": "2023-11-05", "Australia/Lord_Howe": "2024-04-07", "Pacific/Apia": "2011-12-30", "Europe/London": "2040-12-31", "UTC": "2024-02-29",
	}
	for zone, day := range changes {
		change, err := time.Parse(time.DateOnly, day)
		require.NoError(t, err)
		first, last := change.AddDate(0, 0, -3).UnixMicro(), change.AddDate(0, 0, 4).UnixMicro()
		for _, width := range []types.IntervalValue{{Micros: 15 * minute}, {Micros: 60 * minute}, {Micros: 90 * minute}, {Micros: 425 * minute}, {Days: 1}, {Days: 2}, {Months: 1}} {
			buckets, err := TimeBuckets(types.TimestampTZ, vector.Of(types.Interval, width), vector.OfStrings(types.Text, zone))
			require.NoError(t, err)
			var want, got []int64
			for at, round := first, buckets.rounder(); at <= last; at += 5 * minute {
				start, _ := round(at)
				want = append(want, start)
			}
			slices.Sort(want)
			for start, err := range buckets.Starts(first, last) {
				require.NoError(t, err)
				got = append(got, start)
			}
			require.Equal(t, slices.Compact(want), got, "%v in %s", width, zone)
		}
	}
}
