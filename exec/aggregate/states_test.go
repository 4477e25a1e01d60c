package aggregate_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/aggregate/aggregatetest"
	"freshet/exec/exectest"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// forEachFunction runs a random check several times on every aggregate of every type.
func forEachFunction(t *testing.T, check func(t *testing.T, rng *rand.Rand, f *aggregate.Function)) {
	rounds := uint64(6)
	if os.Getenv("FRESHET_TEST_LONG") != "" {
		rounds = 200
	}
	for _, valueType := range aggregatetest.Types {
		for i, f := range aggregatetest.Functions(valueType) {
			t.Run(fmt.Sprint(f.Name, f.Args), func(t *testing.T) {
				rng := exectest.Rand(t, uint64(valueType.Kind)<<8+uint64(i))
				for range rounds {
					check(t, rng, f)
				}
			})
		}
	}
}

func randomArgs(rng *rand.Rand, f *aggregate.Function, n int) []exectest.Row {
	rows := make([]exectest.Row, n)
	for column, t := range f.Args {
		next := aggregatetest.Values(rng, t)
		switch {
		case column == 2:
			order := rng.Perm(n)
			next = func() any {
				defer func() { order = order[1:] }()
				return int64(order[0])
			}
		case column == 1 && f.HasSetting:
			fraction := float64(rng.IntN(11)) / 10
			next = func() any { return fraction }
		}
		for i := range rows {
			rows[i] = append(rows[i], next())
		}
	}
	return rows
}

func finish(t *testing.T, f *aggregate.Function, states *aggregate.States) []any {
	out := vector.New(f.Result)
	require.NoError(t, states.Finish(out, nil))
	require.Equal(t, states.Len(), out.Len)
	results := make([]any, out.Len)
	for i := range results {
		results[i] = exectest.Value(out, i)
	}
	return results
}

func checkGroups(t *testing.T, f *aggregate.Function, states *aggregate.States, members [][]exectest.Row) {
	t.Helper()
	for g, result := range finish(t, f, states) {
		aggregatetest.Check(t, f, members[g], result)
	}
}

// randomBatch offers rows in a random shape, and adds those that count to their group's members.
func randomBatch(rng *rand.Rand, f *aggregate.Function, rows []exectest.Row, members [][]exectest.Row) *aggregate.Rows {
	in := &aggregate.Rows{Args: exectest.Batch(f.Args, rows).Cols, Len: len(rows)}
	for i, arg := range in.Args {
		if rng.IntN(3) == 0 {
			in.Args[i] = &vector.Vector{Type: arg.Type, Len: arg.Len, Dict: arg, Codes: vector.Iota(nil, 0, arg.Len)}
		}
	}
	selects, filters, inRuns, runLength := rng.IntN(2) == 0, rng.IntN(3) == 0, rng.IntN(2) == 0, 1+rng.IntN(60)
	var passes []any
	selected := uint32(0)
	for i, row := range rows {
		passes = append(passes, []any{true, true, false, nil}[rng.IntN(4)])
		if selects && i > 0 && rng.IntN(3) == 0 {
			continue
		}
		if selected++; selects {
			in.Sel = append(in.Sel, uint32(i))
		}
		if !inRuns || i == 0 || rng.IntN(runLength) == 0 {
			in.Groups, in.Ends = append(in.Groups, uint32(rng.IntN(len(members)))), append(in.Ends, 0)
		}
		in.Ends[len(in.Ends)-1] = selected
		if g := in.Groups[len(in.Groups)-1]; !filters || passes[i] == true {
			members[g] = append(members[g], row)
		}
	}
	if filters {
		in.Filter = exectest.Vector(types.Bool, passes...)
	}
	if !inRuns {
		in.Ends = nil
	}
	return in
}

func TestUpdateMergeEncodeAndClearAgreeWithTheModel(t *testing.T) {
	forEachFunction(t, func(t *testing.T, rng *rand.Rand, f *aggregate.Function) {
		members := make([][]exectest.Row, 1+rng.IntN(5))
		all := vector.Iota(nil, 0, len(members))
		states, part := f.NewStates(), f.NewStates()
		states.Grow(len(members))
		rows := randomArgs(rng, f, 160)
		for at, n := 0, 0; at < len(rows); at += n {
			if rng.IntN(5) == 0 {
				g := rng.IntN(len(members))
				states.Clear(all[g : g+1])
				members[g] = nil
			}
			n = min(len(rows)-at, 1+rng.IntN(80))
			in := randomBatch(rng, f, rows[at:at+n], members)
			in.Position = int64(at)
			part.Reset(len(members))
			part.Update(in)
			switch rng.IntN(3) {
			case 0:
				states.Update(in)
			case 1:
				states.Merge(all, part, nil)
			default:
				fields := exectest.Batch(f.Fields, nil).Cols
				part.Encode(fields, nil)
				require.NoError(t, states.Absorb(all, fields))
			}
		}
		checkGroups(t, f, states, members)
	})
}

func TestRetractLeavesTheOtherRows(t *testing.T) {
	forEachFunction(t, func(t *testing.T, rng *rand.Rand, f *aggregate.Function) {
		if !f.Retractable {
			return
		}
		members := make([][]exectest.Row, 8)
		states := f.NewStates()
		states.Grow(len(members))
		passing := randomBatch(rng, f, randomArgs(rng, f, 50), make([][]exectest.Row, len(members)))
		states.Update(passing)
		states.Update(randomBatch(rng, f, randomArgs(rng, f, 20), members))
		states.Retract(passing)
		checkGroups(t, f, states, members)
	})
}

func TestScanGivesEachRowItsFrame(t *testing.T) {
	forEachFunction(t, func(t *testing.T, rng *rand.Rand, f *aggregate.Function) {
		states := f.NewStates()
		reach := func() int { return []int{0, 0, 0, 1, 2, 4, 7, -1, -3, aggregate.Unbounded}[rng.IntN(10)] }
		for range 6 {
			rows := randomArgs(rng, f, 1+rng.IntN(24))
			in := &aggregate.Rows{Args: exectest.Batch(f.Args, rows).Cols, Len: len(rows)}
			for end := 0; end < len(rows); in.Ends = append(in.Ends, uint32(end)) {
				end = min(len(rows), end+1+rng.IntN(24))
			}
			frame := aggregate.Frame{Preceding: reach(), Following: reach()}
			err := states.Scan(in, frame)
			if strings.HasPrefix(f.Name, "approx_") || strings.HasSuffix(f.Name, "_sketch") {
				require.ErrorContains(t, err, f.Name+" over a moving or running frame is not supported")
				return
			}
			require.NoError(t, err)
			var frames [][]exectest.Row
			for _, end := range in.Ends {
				partition := rows[len(frames):end]
				for i := range partition {
					lo := min(len(partition), max(0, i-frame.Preceding))
					frames = append(frames, partition[lo:max(lo, min(len(partition), i+frame.Following+1))])
				}
			}
			checkGroups(t, f, states, frames)
		}
	})
}
