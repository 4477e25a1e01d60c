package aggregate_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/aggregate"
	"freshet/exec/exectest"
	"freshet/internal/scan"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func reportPerRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

func BenchmarkUpdate(b *testing.B) {
	rng := exectest.Rand(b, 1)
	values, _ := hourlyWalks(rng, 12)
	args := []*vector.Vector{values, new(vector.Of(types.Float64, 0.5).Repeat(0, values.Len))}
	for _, name := range []string{"avg", "max", "stddev", "approx_quantile", "approx_count_distinct"} {
		f, err := aggregate.Resolve(name, []types.Type{types.Float64})
		if err != nil {
			f = resolve(b, name, types.Float64, types.Float64)
		}
		for _, run := range []int{1, 6, 360} {
			rows := &aggregate.Rows{Args: args[:len(f.Args)], Len: values.Len}
			for end := run; end <= values.Len; end += run {
				if rows.Groups = append(rows.Groups, rng.Uint32N(100)); run > 1 {
					rows.Ends = append(rows.Ends, uint32(end))
				}
			}
			b.Run(fmt.Sprintf("%s/run=%d", name, run), func(b *testing.B) {
				states := f.NewStates()
				states.Grow(100)
				for b.Loop() {
					states.Update(rows)
				}
				reportPerRow(b, values.Len)
			})
		}
	}
}

func BenchmarkMovingFrame(b *testing.B) {
	values, _ := hourlyWalks(exectest.Rand(b, 1), 12)
	rows := &aggregate.Rows{Args: []*vector.Vector{values}, Len: values.Len, Ends: []uint32{uint32(values.Len)}}
	for _, name := range []string{"avg", "max", "stddev"} {
		b.Run(name, func(b *testing.B) {
			states, out := resolve(b, name, types.Float64).NewStates(), new(vector.Vector)
			for b.Loop() {
				out.Reset(types.Float64)
				require.NoError(b, states.Scan(rows, aggregate.Frame{Preceding: 99}))
				require.NoError(b, states.Finish(out, nil))
			}
			reportPerRow(b, values.Len)
		})
	}
}

func BenchmarkSummarize(b *testing.B) {
	values, spans := hourlyWalks(exectest.Rand(b, 1), 240)
	column := columnOf(types.Float64)
	for b.Loop() {
		require.NoError(b, aggregate.Summarizer.Summarize(column, noNodes(column), values, spans))
	}
	reportPerRow(b, values.Len)
}

func BenchmarkMergeNodes(b *testing.B) {
	const atoms, perNode = 11_000, 24
	values, _ := hourlyWalks(exectest.Rand(b, 1), 31)
	var leaves, spans []scan.Span
	for i := range uint32(atoms) {
		if leaves = append(leaves, scan.Span{Lo: i, Hi: i + 1}); i%perNode == 0 {
			spans = append(spans, scan.Span{Lo: i, Hi: min(i+perNode, atoms)})
		}
	}
	column := columnOf(types.Float64)
	nodes := noNodes(column)
	require.NoError(b, aggregate.Summarizer.Summarize(column, nodes, values, leaves))
	for b.Loop() {
		require.NoError(b, aggregate.Summarizer.Merge(column, noNodes(column), nodes, spans))
	}
	reportPerRow(b, atoms)
}
