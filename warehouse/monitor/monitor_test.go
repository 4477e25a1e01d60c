package monitor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestGrowthFollowsTheLastHoursInBoundedMemory(t *testing.T) {
	var g Growth
	now, bytes := time.Unix(0, 0), int64(1<<30)
	run := func(span time.Duration, perSecond int64) (int64, bool) {
		for end := now.Add(span); now.Before(end); now, bytes = now.Add(time.Second), bytes+perSecond {
			g.Sample(now, []uint64{7}, func(uint64) int64 { return bytes })
			require.Less(t, len(g.samples[7]), 400)
		}
		return g.PerDay(now, 7, bytes)
	}
	_, known := run(5*time.Second, 1000)
	require.False(t, known)
	for _, perSecond := range []int64{1000, 0, -50} {
		rate, known := run(7*time.Hour, perSecond)
		require.True(t, known)
		require.InDelta(t, 86_400*perSecond, rate, 1)
	}
	g.Sample(now, nil, nil)
	require.Empty(t, g.samples)
}

func TestABucketIncludesItsBound(t *testing.T) {
	var tally Tally
	tally.Add(time.Millisecond, false, false)
	tally.Add(time.Millisecond+1, true, false)
	tally.Add(time.Hour, false, true)
	want := Tally{All: 3, Failed: 1, Slow: 1}
	want.Buckets[0], want.Buckets[1], want.Buckets[len(Bounds)] = Bucket{1, time.Millisecond}, Bucket{1, time.Millisecond + 1}, Bucket{1, time.Hour}
	require.Equal(t, want, tally)
}
