package tslsm

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/scan"
	"freshet/internal/types"
)

func TestRowsFarAheadAreCountedAndMoveNoClock(t *testing.T) {
	now := time.Unix(1000, 0)
	var c change
	c.noteTimes([]int64{scan.NullTime, 1301e9}, types.TimestampNano, now)
	require.EqualValues(t, scan.NoClock, c.times.Highest)
	c.noteTimes([]int64{-1500, 1300e9, 1300e9 + 1}, types.TimestampNano, now)
	require.Equal(t, []int64{-2, 1300e6, 2}, []int64{c.times.Oldest, c.times.Highest, c.times.FutureRows})
}

func TestThinningKeepsPinnedClocksAndMakesNoRowLater(t *testing.T) {
	var all writes
	for i := range int64(100) {
		all = append(all, scan.Write{First: uint64(2*i + 1), Last: uint64(2*i + 2), Before: 10*i - 10, Oldest: i*i%37 - 5, Highest: 10 * i})
	}
	all[0].Before, all[1].Oldest = scan.NoClock, math.MaxInt64
	stored, err := writesOf(all.thinned([]uint64{10, 15, 40}).record())
	require.NoError(t, err)
	require.Less(t, len(stored), 80)
	for _, pinned := range []uint64{10, 15, 40, 200} {
		require.Equal(t, all.through(pinned).latest().Highest, stored.through(pinned).latest().Highest, pinned)
	}
	for _, write := range all {
		joined := stored[len(stored.through(write.Last-1))]
		require.LessOrEqual(t, joined.First, write.First)
		require.LessOrEqual(t, joined.Before, write.Before)
		require.LessOrEqual(t, joined.Oldest, write.Oldest)
	}
}
