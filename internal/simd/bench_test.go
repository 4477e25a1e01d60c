package simd

import (
	"math/rand/v2"
	"testing"
)

func BenchmarkKernels(b *testing.B) {
	const n, width = 2048, 11
	random := rand.New(rand.NewPCG(1, 2))
	integers, floats := make([]int64, n), make([]float64, n)
	for i := range integers {
		integers[i] = random.Int64N(1 << width)
		floats[i] = float64(integers[i]) / 100
	}
	mask, rows, packed := make([]uint64, n/64), make([]uint32, n), Pack(nil, integers, 0, width)
	out, corrections := make([]int64, n), make([]int64, n)
	Compare(mask, floats, Less, 10)
	kernels := []struct {
		name string
		run  func()
	}{
		{"compare", func() { Compare(mask, floats, Less, 10) }},
		{"select", func() { Select(rows, mask) }},
		{"sumFloat", func() { SumFloat(floats) }},
		{"sumInt", func() { SumInt(integers) }},
		{"minMaxFloat", func() { MinMax(floats) }},
		{"minMaxInt", func() { MinMax(integers) }},
		{"pack", func() { Pack(packed[:0], integers, 0, width) }},
		{"unpack", func() { Unpack(out, packed, 0, width) }},
		{"prefixSum", func() { PrefixSum(out, 0) }},
		{"scale", func() { Scale(out, corrections, floats, 100) }},
		{"unscale", func() { Unscale(floats, integers, 100) }},
	}
	defer func(chosen level) { active = chosen }(active)
	for _, kernel := range kernels {
		for active = portable; active <= supportedLevel(); active++ {
			b.Run(kernel.name+"/"+active.String(), func(b *testing.B) {
				for b.Loop() {
					kernel.run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/value")
			})
		}
	}
}
