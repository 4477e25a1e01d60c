// Package comparetest makes random columns whose order is known without comparing them. Each
// type has a ladder of awkward values, listed here in ascending order, and a row's rank is its rung.
package comparetest

import (
	"math"
	"math/rand/v2"
	"strings"

	"freshet/internal/types"
	"freshet/internal/vector"
)

// NullRank is the rank of a NULL, above all others.
const NullRank = math.MaxInt32

// Types has a type of each physical class.
var Types = []types.Type{
	types.Bool, types.Int16, types.Int32, types.Int64, types.Float32, types.Float64,
	types.Numeric, types.Interval, types.Text,
}

// Column is a vector and the rank of each of its rows.
type Column struct {
	*vector.Vector
	Ranks []int
}

// Ladder returns a type's values, ascending. Some neighbours are equal but spelt differently.
func Ladder(t types.Type) Column {
	ladder := Column{Vector: vector.New(t)}
	switch t.Physical() {
	case types.PhysBool:
		climb(&ladder, [][]bool{{false}, {true}})
	case types.PhysInt16:
		climb(&ladder, integers[int16](math.MaxInt16))
	case types.PhysInt32:
		climb(&ladder, integers[int32](math.MaxInt32))
	case types.PhysInt64:
		climb(&ladder, integers[int64](math.MaxInt64))
	case types.PhysFloat32:
		climb(&ladder, floats[float32](math.SmallestNonzeroFloat32, math.MaxFloat32))
	case types.PhysFloat64:
		climb(&ladder, floats[float64](math.SmallestNonzeroFloat64, math.MaxFloat64))
	case types.PhysInt128:
		var rungs [][]types.Int128
		for _, hi := range []int64{math.MinInt64, -1, 0, 1, math.MaxInt64} {
			for _, lo := range []uint64{0, 1, 1 << 63, math.MaxUint64} {
				rungs = append(rungs, []types.Int128{{Hi: hi, Lo: lo}})
			}
		}
		climb(&ladder, rungs)
	case types.PhysInterval:
		const day = 86_400e6
		climb(&ladder, [][]types.IntervalValue{
			{{Months: math.MinInt32}}, {{Micros: math.MinInt64}}, {{Days: -1}, {Micros: -day}}, {{Micros: -1}},
			{{}, {Months: 1, Days: -30}}, {{Days: 29}}, {{Months: 1}, {Days: 30}, {Days: 29, Micros: day}},
			{{Days: 31}}, {{Micros: math.MaxInt64}}, {{Months: math.MaxInt32}},
		})
	case types.PhysBytes:
		run := func(n int) string { return strings.Repeat("a", n) }
		for rank, text := range []string{
			"", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "\x01", "a", "a\x00", run(6), run(7), run(7) + "\x00", run(8),
			run(15), run(16), run(17), run(253), run(254), run(255), run(255) + "b", run(16) + "b", run(14) + "b",
			run(7) + "b", "ab", "b", "é", "\xfe", "\xff", "\xff\xff",
		} {
			ladder.AppendBytes([]byte(text))
			ladder.Ranks = append(ladder.Ranks, rank)
		}
	}
	return ladder
}

func climb[T types.Fixed](ladder *Column, rungs [][]T) {
	for rank, equals := range rungs {
		for _, value := range equals {
			vector.Append(ladder.Vector, value)
			ladder.Ranks = append(ladder.Ranks, rank)
		}
	}
}

func integers[T types.Integer](greatest T) [][]T {
	rungs := [][]T{{-greatest - 1}, {-greatest}, {-257}, {-256}}
	for value := T(-12); value <= 12; value++ {
		rungs = append(rungs, []T{value})
	}
	return append(rungs, []T{255}, []T{256}, []T{greatest - 1}, []T{greatest})
}

func floats[T types.Float](tiny, huge T) [][]T {
	infinity, nan := T(math.Inf(1)), T(math.NaN())
	rungs := [][]T{{-infinity}, {-huge}, {-1.5}, {-1}, {-tiny}, {0, T(math.Copysign(0, -1))}, {tiny}}
	for value := T(0.25); value < 4; value += 0.25 {
		rungs = append(rungs, []T{value})
	}
	return append(rungs, []T{huge}, []T{infinity}, []T{nan, -nan})
}

// Flat returns random values from a stretch of the ladder. With nulls, it may have NULLs, under
// which other values lie.
func Flat(rng *rand.Rand, t types.Type, rows int, nulls bool) Column {
	ladder := Ladder(t)
	first, count := 0, ladder.Len
	if rng.IntN(2) == 0 {
		first = rng.IntN(ladder.Len)
		count = 1 + rng.IntN(ladder.Len-first)
	}
	// A row is put before those wanted and sliced off, so that offsets do not start at 0.
	c := Column{Vector: vector.New(t), Ranks: make([]int, rows+1)}
	nulls = nulls && rng.IntN(2) == 0
	for row := range c.Ranks {
		rung := first + rng.IntN(count)
		c.AppendRange(ladder.Vector, rung, rung+1)
		if c.Ranks[row] = ladder.Ranks[rung]; nulls && rng.IntN(4) == 0 {
			c.NullFlags()[row], c.Ranks[row] = true, NullRank
		}
	}
	return Column{Vector: new(c.Slice(1, rows+1)), Ranks: c.Ranks[1:]}
}

// Coded returns a dictionary, which may be large or small and repeat its values.
func Coded(rng *rand.Rand, t types.Type, rows int) Column {
	dict := Flat(rng, t, 1+rng.IntN([]int{4, 40, 2*rows + 1}[rng.IntN(3)]), true)
	c := Column{Vector: &vector.Vector{Type: t, Len: rows, Dict: dict.Vector}}
	for range rows {
		code := rng.IntN(dict.Len)
		c.Codes, c.Ranks = append(c.Codes, uint32(code)), append(c.Ranks, dict.Ranks[code])
	}
	return c
}

// Random returns a column of any form.
func Random(rng *rand.Rand, t types.Type, rows int) Column {
	switch rng.IntN(6) {
	case 0:
		one := Flat(rng, t, 1, true)
		c := Column{Vector: new(one.Repeat(0, rows))}
		for range rows {
			c.Ranks = append(c.Ranks, one.Ranks[0])
		}
		return c
	case 1, 2:
		return Coded(rng, t, rows)
	}
	return Flat(rng, t, rows, true)
}

// Vectors returns the vectors of some columns.
func Vectors(columns []Column) []*vector.Vector {
	vectors := make([]*vector.Vector, len(columns))
	for i, column := range columns {
		vectors[i] = column.Vector
	}
	return vectors
}

// Selection returns a random selection, which may be nil or empty, and the rows that it stands for.
func Selection(rng *rand.Rand, rows int) (sel, listed []uint32) {
	if rng.IntN(3) == 0 {
		return nil, vector.Iota([]uint32{}, 0, rows)
	}
	sel, oneIn := []uint32{}, []int{1, 2, 20}[rng.IntN(3)]
	for row := range uint32(rows) {
		if rng.IntN(oneIn) == 0 {
			sel = append(sel, row)
		}
	}
	return sel, append([]uint32{}, sel...)
}
