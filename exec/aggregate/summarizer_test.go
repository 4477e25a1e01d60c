package aggregate_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/exectest"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/proto/catalogpb"
)

func columnOf(t types.Type) *catalogpb.Column {
	return &catalogpb.Column{Id: 1, Type: catalogpb.TypeOf(t)}
}

func noNodes(column *catalogpb.Column) []*vector.Vector {
	return exectest.Batch(aggregate.Summarizer.Fields(column), nil).Cols
}

// randomSpans leaves gaps, and returns also what lies under each span.
func randomSpans(rng *rand.Rand, under [][]exectest.Row, longest int) (spans []scan.Span, members [][]exectest.Row) {
	for lo := 0; lo < len(under); lo += rng.IntN(4) / 3 {
		hi := min(len(under), lo+1+rng.IntN(longest))
		spans, members = append(spans, scan.Span{Lo: uint32(lo), Hi: uint32(hi)}), append(members, slices.Concat(under[lo:hi]...))
		lo = hi
	}
	return spans, members
}

func TestNodesOfNodesAnswerForTheirRows(t *testing.T) {
	forEachFunction(t, func(t *testing.T, rng *rand.Rand, f *aggregate.Function) {
		if len(f.Args) == 0 || len(f.Args) == 2 && f.Pick != aggregate.NoPick {
			return
		}
		rows, nodes := randomArgs(rng, f, 150), new(aggregate.Nodes)
		columns := []*catalogpb.Column{columnOf(f.Args[0])}
		columns[0].Sketches = rng.IntN(2) == 0
		if !f.InNodes(columns[0]) {
			return
		}
		switch len(f.Args) {
		case 2:
			nodes.Fraction = exectest.Vector(types.Float64, rows[0][1])
		case 3:
			columns = append(columns, columnOf(types.Timestamp), new(catalogpb.Table).Column(catalogpb.SeqColumn))
			for i, row := range rows {
				row[1], row[2] = int64(i/7), int64(i)
			}
		}
		leafSpans, underLeaves := randomSpans(rng, slices.Collect(slices.Chunk(rows, 1)), 30)
		spans, under := randomSpans(rng, underLeaves, 4)
		for i, column := range columns {
			leaves, parents := noNodes(column), noNodes(column)
			require.NoError(t, aggregate.Summarizer.Summarize(column, leaves, exectest.Batch(f.Args, rows).Cols[i], leafSpans))
			require.NoError(t, aggregate.Summarizer.Merge(column, parents, leaves, spans))
			for _, field := range parents {
				require.Equal(t, len(spans), field.Len)
			}
			nodes.Fields = append(nodes.Fields, parents)
		}
		members := make([][]exectest.Row, 3)
		for _, part := range under {
			g := rng.IntN(len(members))
			nodes.Groups, members[g] = append(nodes.Groups, uint32(g)), append(members[g], part...)
		}
		states := f.NewStates()
		states.Grow(len(members))
		require.NoError(t, states.UpdateNodes(nodes))
		checkGroups(t, f, states, members)
	})
}

// hourlyWalks is random walks in [0, 100] with two decimals, and a span for each 360 values.
func hourlyWalks(rng *rand.Rand, hours int) (*vector.Vector, []scan.Span) {
	values, unit, x := vector.New(types.Float64), 100.0, 50.0
	var spans []scan.Span
	for range hours {
		spans = append(spans, scan.Span{Lo: uint32(values.Len), Hi: uint32(values.Len + 360)})
		for range 360 {
			x = min(100, max(0, x+rng.NormFloat64()))
			vector.Append(values, math.Floor(x*unit)/unit)
		}
	}
	return values, spans
}

func TestNodesOverShortDecimalsHoldShortDecimals(t *testing.T) {
	values, spans := hourlyWalks(exectest.Rand(t, 1), 500)
	column := columnOf(types.Float64)
	fields := noNodes(column)
	require.NoError(t, aggregate.Summarizer.Summarize(column, fields, values, spans))
	for i, field := range fields {
		if field.Type != types.Float64 {
			continue
		}
		long := 0
		for _, x := range vector.Values[float64](field) {
			if math.Round(x*1e4)/1e4 != x {
				long++
			}
		}
		require.LessOrEqual(t, long, len(spans)/100, "field %d", i)
	}
}

func TestNodesKeepVariancesAtTheEndsOfTheRange(t *testing.T) {
	f, column := resolve(t, "var_pop", types.Float64), columnOf(types.Float64)
	for want, pair := range map[float64][]float64{0: {1e308, 1e308}, 0x1p1010: {0x1p505, -0x1p505}} {
		fields, states := noNodes(column), f.NewStates()
		values := vector.Of(types.Float64, slices.Repeat(pair, 256)...)
		require.NoError(t, aggregate.Summarizer.Summarize(column, fields, values, []scan.Span{{Hi: 512}}))
		states.Grow(1)
		require.NoError(t, states.UpdateNodes(&aggregate.Nodes{Fields: [][]*vector.Vector{fields}, Groups: []uint32{0}}))
		require.Equal(t, []any{want}, finish(t, f, states))
	}
}
