package gapfill_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/gapfill"
	"freshet/exec/op"
	"freshet/internal/types"
	"freshet/proto/planpb"
)

type row = exectest.Row

const width = 10

// The input is a bucket, a key and a value.
var columnTypes = []types.Type{types.Int64, types.Text, types.Text}

var neighbors = []*planpb.GapFill_Neighbor{
	{Column: 2, Kind: planpb.GapFill_Neighbor_PREVIOUS}, {Column: 2, Kind: planpb.GapFill_Neighbor_PREVIOUS_NOT_NULL},
	{Column: 0, Kind: planpb.GapFill_Neighbor_NEXT},
}

// filled is the model, for one group's rows in order.
func filled(group []row, key any, start, finish int64) (out []row) {
	all := slices.Clone(group)
	for time := start; time < finish; time++ {
		bucket := time - (time%width+width)%width
		if !slices.ContainsFunc(all, func(r row) bool { return r[0] == bucket }) {
			all = append(all, row{bucket, key, nil})
		}
	}
	for _, r := range exectest.Sorted(all) {
		var previous, notNull, next any
		for _, other := range group {
			order := exectest.Compare(other[0], r[0])
			if order <= 0 {
				previous = other[2]
			}
			if order <= 0 && other[2] != nil {
				notNull = other[2]
			}
			if order >= 0 && next == nil {
				next = other[0]
			}
		}
		out = append(out, append(slices.Clone(r), previous, notNull, next))
	}
	return out
}

func randomGroup(rng *rand.Rand, key any) (group []row) {
	density := 1 + rng.IntN(8)
	for _, bucket := range []any{int64(-50), int64(-40), int64(-20), int64(-10), int64(0), int64(10), int64(20), int64(60), nil} {
		if rng.IntN(density) == 0 {
			group = append(group, row{bucket, key, []any{nil, nil, "x", "y", "z"}[rng.IntN(5)]})
		}
	}
	return group
}

func TestGapFillAgreesWithModel(t *testing.T) {
	for seed := range exectest.Trials(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		start, finish := rng.Int64N(90)-70, rng.Int64N(120)-30
		spec := &planpb.GapFill{Neighbors: neighbors, Limits: []*planpb.GapFill_Limit{{Setting: 1, Inclusive: true}, {Setting: 2, Upper: true}}}
		keys := []any{nil}
		if rng.IntN(3) > 0 {
			spec.Keys, keys = []uint32{1}, []any{"a", "b", "c", nil}
		}
		var rows, want []row
		for _, key := range keys {
			if group := randomGroup(rng, key); len(group) > 0 || spec.Keys == nil {
				rows, want = append(rows, group...), append(want, filled(group, key, start, finish)...)
			}
		}
		rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		settings := op.NewValues(exectest.Batch(slices.Repeat([]types.Type{types.Int64}, 3), []row{{int64(width), start, finish}}))
		o, err := gapfill.New(exectest.Input(rng, columnTypes, rows), settings, spec)
		require.NoError(t, err)
		need := op.NeedAll(o)
		for column := range need.Columns {
			need.Columns[column] = rng.IntN(4) > 0
			for i := 0; !need.Columns[column] && i < len(want); i++ {
				want[i][column] = nil
			}
		}
		got, err := exectest.Try(exectest.Spilling(t, rng), o, need)
		require.NoError(t, err)
		require.Equal(t, append([]row{}, want...), append([]row{}, got...), "seed %d", seed)
	}
}
