package vector

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/types"
)

func TestFitTakesAllThatACopyHasRoomFor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		const rows = 40
		flat, codes := New(types.Text), make([]uint32, rows)
		for i := range codes {
			flat.AppendBytes([]byte(strings.Repeat("x", random.IntN(1<<random.IntN(9)))))
			codes[i] = random.Uint32N(rows)
		}
		cols := []*Vector{flat, nil, {Type: types.Text, Len: rows, Dict: flat, Codes: codes}, new(flat.Repeat(0, rows)), Of(types.Int32, codes...)}
		copied := func(listed []uint32) (bytes int) {
			for _, col := range cols {
				if col != nil {
					picked := New(col.Type)
					picked.AppendRows(col, listed)
					bytes += len(picked.Data) + 4*max(0, len(picked.Offsets)-1)
				}
			}
			return bytes
		}
		longestFit := func(listed []uint32, room int) []uint32 {
			for len(listed) > 1 && copied(listed) > room {
				listed = listed[:len(listed)-1]
			}
			return listed
		}
		lo, room := random.IntN(rows), random.IntN(4000)
		want := longestFit(Iota(nil, lo, rows), room)
		end, bytes := Fit(cols, lo, rows, room)
		require.Equal(t, []int{lo + len(want), copied(want)}, []int{end, bytes})
		require.Equal(t, longestFit(codes, room), FitRows(cols, codes, room))
	}
}

func TestReuseLetsGoOfRoomForARareValue(t *testing.T) {
	v := OfStrings(types.Text, strings.Repeat("x", 1<<20))
	v.Reuse(types.Text)
	require.GreaterOrEqual(t, cap(v.Data), 1<<20)
	v.AppendBytes([]byte("short"))
	v.Reuse(types.Text)
	require.Zero(t, cap(v.Data))
}
