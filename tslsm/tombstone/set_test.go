package tombstone

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSetMatchesAMapAndKeepsItsPast(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, span := range []uint64{100, 1 << 13, 1 << 20, 1 << 53} {
		var set Set
		model := map[uint64]bool{}
		for range 200 {
			older, olderMembers := set, slices.Sorted(maps.Keys(model))
			seqs, adding := make([]uint64, rng.IntN(20)), rng.IntN(3) > 0
			for i := range seqs {
				if seqs[i] = rng.Uint64N(span); !adding && len(olderMembers) > 0 && i%2 == 0 {
					seqs[i] = olderMembers[rng.IntN(len(olderMembers))]
				}
				if model[seqs[i]] = true; !adding {
					delete(model, seqs[i])
				}
			}
			if adding {
				set = set.With(seqs)
			} else {
				set = set.Without(seqs)
			}
			require.Equal(t, olderMembers, slices.Collect(older.All()))
			require.EqualValues(t, len(model), set.Len())
			for _, seq := range seqs {
				require.Equal(t, adding, set.Has(seq))
			}
			lo, within := rng.Uint64N(span), int64(0)
			hi := lo + rng.Uint64N(span)
			for seq := range model {
				if seq >= lo && seq <= hi {
					within++
				}
			}
			require.Equal(t, within, set.Count(lo, hi))
			for _, seq := range seqs {
				absent := set.Stretch(seq-min(seq, 5000), seq+1).AppendAbsent(make([]uint32, 0, 2), []uint64{0, seq, seq + 1}, 1)
				require.Equal(t, !model[seq], slices.Contains(absent, 1))
				require.Equal(t, !model[seq+1], slices.Contains(absent, 2))
			}
		}
	}
}

func TestHistoryKeepsWhatAPinCanSee(t *testing.T) {
	h := History{}.Add([]Tombstone{{Row: 1, At: 10}, {Row: 12, At: 14}, {Row: 2, At: 20}, {Row: 25, At: 40}}, false)
	h = h.Pruned(Pins{Commits: []uint64{15}, From: 30})
	require.Equal(t, []uint64{1, 12}, slices.Collect(h.Forgotten().All()))
	require.Equal(t, []uint64{1, 12}, slices.Collect(h.Until(15).Rows.All()))
	require.Equal(t, []uint64{2}, slices.Collect(h.Between(15, 40).All()))
}

func TestHistoryKeepsFinalDeletionsUntilTheHorizon(t *testing.T) {
	var h History
	for row, final := range []bool{true, false, true, true, false, true, false} {
		h = h.Add([]Tombstone{{Row: uint64(row), At: uint64(10 + row)}}, final)
	}
	h = h.Pruned(Pins{From: 20, Horizon: 11})
	require.Equal(t, []uint64{0, 1, 4, 6}, slices.Collect(h.Forgotten().All()))
	require.Equal(t, []uint64{2, 3, 5}, slices.Collect(h.Final.All()))
	require.EqualValues(t, 12, h.Within(2*tombstoneBytes))
}
