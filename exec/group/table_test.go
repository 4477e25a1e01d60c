package group_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/group"
	"freshet/exec/op"
	"freshet/internal/vector"
)

func TestATableFollowsAddedAndRemovedRows(t *testing.T) {
	forSeeds(t, 200, func(t *testing.T, rng *rand.Rand) {
		columnTypes, rows := randomRelation(rng, 90)
		keys, measures := randomQuery(rng, columnTypes)
		if rng.IntN(2) == 0 {
			measures = []group.Measure{{Function: measure(t, columnTypes, "count", valueColumn).Function, Args: []int{valueColumn}, Distinct: true, Filter: flagColumn}}
		}
		table := group.NewTable(columnTypes, keys, measures)
		locate := func(rows []exectest.Row) (*op.Batch, []uint32) {
			b := op.Selected(exectest.Batch(columnTypes, rows), nil)
			return b, table.Locate(b, nil)
		}
		var present []exectest.Row
		for added := range slices.Chunk(rows, 30) {
			table.Update(locate(added))
			present = append(present, added...)
			at := rng.IntN(len(present) - 10)
			b, groups := locate(present[at : at+10])
			present = slices.Delete(present, at, at+10)
			if table.Retractable() && rng.IntN(3) > 0 {
				table.Retract(b, groups)
				continue
			}
			table.Clear(groups)
			_, owners := locate(present)
			for i, owner := range owners {
				if slices.Contains(groups, owner) {
					table.Update(locate(present[i : i+1]))
				}
			}
		}
		result := &vector.Batch{Len: table.Len(), Cols: slices.Clone(table.Keys())}
		for i, m := range measures {
			result.Cols = append(result.Cols, vector.New(m.Function.Result))
			require.NoError(t, table.Finish(i, result.Cols[len(keys)+i], nil))
		}
		covered := 0
		for _, row := range exectest.Rows(result) {
			covered += checkGroup(t, present, keys, measures, row)
		}
		require.Equal(t, len(present), covered)
	})
}
