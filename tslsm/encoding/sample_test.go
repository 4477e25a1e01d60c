package encoding

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASampleIsSorted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		values, reach := make([]int64, 1+random.IntN(sampleSize)), int64(2)<<random.IntN(8)
		for i := range values {
			values[i] = random.Int64N(reach) - 1
		}
		require.Equal(t, slices.Sorted(slices.Values(values)), sortedSample(new([sampleSize]int64), values))
	}
}
