package keyfilter

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/types"
	"freshet/internal/vector"
)

func passing(f *Filter, values []int64) []uint32 {
	rows := vector.Iota(nil, 0, len(values))
	return f.Select(values, rows, rows)
}

func TestKeepsEveryMemberAndFewOthers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, stride := range []int64{2, 1 << 20, 1 << 45} {
		members, others := make([]int64, 10_000), make([]int64, 10_000)
		for i := range members {
			members[i] = (rng.Int64N(100_000) - 50_000) * stride
			others[i] = members[i] + stride/2
		}
		f := New(vector.Of(types.Int64, members...))
		require.Len(t, passing(f, members), len(members))
		require.Less(t, len(passing(f, others)), len(others)/50)
	}
}

func TestEndsOfTheRange(t *testing.T) {
	ends := []int64{math.MinInt64, -1, math.MaxInt64}
	require.Equal(t, []uint32{0}, passing(New(vector.Of(types.Int64, ends[0])), ends))
	require.Equal(t, []uint32{2}, passing(New(vector.Of(types.Int64, ends[2])), ends))
	require.Len(t, passing(New(vector.Of(types.Int64, ends...)), ends), 3)
}
