package memory

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatIsSpareLeavesRoomForTheProgram(t *testing.T) {
	const mib = 1 << 20
	for limit, spare := range map[int64]int64{64 * mib: 64, 200 * mib: 156, 256 * mib: 156, 512 * mib: 440, 4096 * mib: 4096, math.MaxInt64: math.MaxInt64 / mib} {
		budget := NewBudget(limit)
		require.Equal(t, spare, budget.Spare()/mib)
		large := budget.NewAccount()
		require.NoError(t, large.Grow(budget.Spare()))
		if limit == math.MaxInt64 {
			continue
		}
		require.Error(t, large.Grow(1))
		require.Equal(t, spare*mib < limit, budget.NewAccount().Grow(mib) == nil, "a small query may have the rest")
	}
}
