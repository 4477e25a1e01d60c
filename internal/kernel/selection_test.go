package kernel

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWithoutLeavesTheOtherRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		rows, removed, want := []uint32{}, []uint32{}, []uint32{}
		gap, odds := 1+rng.Uint32N(1+rng.Uint32N(300)), 1+rng.IntN(100)
		for row, end := rng.Uint32N(5000), rng.Uint32N(20_000); row < end; row += 1 + rng.Uint32N(gap) {
			if rows = append(rows, row); rng.IntN(odds) == 0 {
				removed = append(removed, row)
			} else {
				want = append(want, row)
			}
		}
		require.Equal(t, want, Without(rows, removed))
	}
}
