package part

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/types"
	"freshet/internal/vector"
)

func TestEveryAgeOfChainsFindsJustItsOwnRows(t *testing.T) {
	random, keys := rand.New(rand.NewPCG(1, 0)), vector.New(types.Bytes)
	draw := func() []byte { return append(bytes.Repeat([]byte{1}, random.IntN(12)), byte(random.IntN(3))) }
	chains := new(Chains)
	var ages []*Chains
	for range 40 {
		for range 1 + random.IntN(6) {
			keys.AppendBytes(draw())
		}
		if chains = chains.Over(new(keys.Slice(0, keys.Len))); len(ages) > 2 && random.IntN(2) == 0 {
			chains = chains.Linked()
		}
		ages = append(ages, chains)
	}
	for _, c := range ages {
		for range 30 {
			key := draw()
			var want []uint32
			for row := c.keys.Len - 1; row >= 0; row-- {
				if bytes.Equal(keys.Bytes(row), key) {
					want = append(want, uint32(row))
				}
			}
			require.Equal(t, want, slices.Collect(c.Rows(key, ProbeOf(key))))
			require.True(t, want == nil || len(c.selected([]Probe{ProbeOf(key)}, []uint32{0}, make([]uint32, 1))) == 1)
		}
	}
}
