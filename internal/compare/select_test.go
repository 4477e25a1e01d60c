package compare

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/compare/comparetest"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func forSeeds(t *testing.T, seeds uint64, check func(rng *rand.Rand, columnType types.Type)) {
	var seed uint64
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	})
	for seed = range seeds {
		check(rand.New(rand.NewPCG(seed, 0)), comparetest.Types[int(seed)%len(comparetest.Types)])
	}
}

func holds(op Op, rank int, operands ...int) bool {
	switch {
	case op == IsNull || op == IsNotNull:
		return (rank == comparetest.NullRank) == (op == IsNull)
	case rank == comparetest.NullRank || slices.Contains(operands, comparetest.NullRank):
		return false
	case op == In:
		return slices.Contains(operands, rank)
	}
	other := operands[0]
	return []bool{rank == other, rank != other, rank < other, rank <= other, rank > other, rank >= other}[op]
}

func randomPredicate(rng *rand.Rand, t types.Type) (Predicate, []int) {
	op := Op(rng.IntN(int(IsNotNull) + 1))
	switch op {
	case IsNull, IsNotNull:
		return Predicate{Op: op}, nil
	case In:
		list := comparetest.Flat(rng, t, rng.IntN(60), false)
		if rng.IntN(4) > 0 {
			return OneOf(list.Vector), list.Ranks
		}
		return Predicate{Op: In, Operands: list.Vector}, list.Ranks
	}
	operand := comparetest.Flat(rng, t, 1, false)
	return Predicate{Op: op, Operands: operand.Vector}, operand.Ranks
}

func aliasOrNil(rng *rand.Rand, sel []uint32) []uint32 { return [][]uint32{nil, sel}[rng.IntN(2)] }

func TestSelectKeepsThePassingRows(t *testing.T) {
	forSeeds(t, 8000, func(rng *rand.Rand, columnType types.Type) {
		column := comparetest.Random(rng, columnType, rng.IntN(200))
		p, operands := randomPredicate(rng, columnType)
		sel, want := comparetest.Selection(rng, column.Len)
		want = slices.DeleteFunc(want, func(row uint32) bool { return !holds(p.Op, column.Ranks[row], operands...) })
		require.Equal(t, want, p.Select(column.Vector, sel, aliasOrNil(rng, sel)))
	})
}

func TestLongListsOfNumbersAreSearchedExactly(t *testing.T) {
	var listed, values []int64
	var want []uint32
	for row := range uint32(5000) {
		if values = append(values, (int64(row)-2500)<<(row%40)|int64(row)<<50); row%3 == 0 {
			listed = append(listed, values[row])
		}
	}
	for row, value := range values {
		if slices.Contains(listed, value) {
			want = append(want, uint32(row))
		}
	}
	require.Equal(t, want, OneOf(vector.Of(types.Int64, listed...)).Select(vector.Of(types.Int64, values...), nil, nil))
}

func TestColumnsKeepsThePassingRows(t *testing.T) {
	forSeeds(t, 3000, func(rng *rand.Rand, columnType types.Type) {
		rows, op := rng.IntN(100), Op(rng.IntN(int(GreaterEqual)+1))
		a, b := comparetest.Random(rng, columnType, rows), comparetest.Random(rng, columnType, rows)
		sel, want := comparetest.Selection(rng, rows)
		want = slices.DeleteFunc(want, func(row uint32) bool { return !holds(op, a.Ranks[row], b.Ranks[row]) })
		require.Equal(t, want, Columns(op, a.Vector, b.Vector, sel, aliasOrNil(rng, sel)))
	})
}

func TestRangesAreJudgedByTheValuesInThem(t *testing.T) {
	forSeeds(t, 5000, func(rng *rand.Rand, columnType types.Type) {
		ladder := comparetest.Ladder(columnType)
		lo := rng.IntN(ladder.Len)
		hi := lo + rng.IntN(1+rng.IntN(ladder.Len-lo))
		p, operands := randomPredicate(rng, columnType)
		some := false
		for _, rank := range ladder.Ranks[lo : hi+1] {
			some = some || holds(p.Op, rank, operands...)
		}
		los, his := ladder.Repeat(lo, 1), ladder.Repeat(hi, 1)
		require.Equal(t, some, p.MayMatch(&los, &his, 0))
	})
}

func TestBoundsAreTheFirstLeastAndGreatest(t *testing.T) {
	forSeeds(t, 1000, func(rng *rand.Rand, columnType types.Type) {
		column := comparetest.Flat(rng, columnType, rng.IntN(1+rng.IntN(700)), true)
		lo := rng.IntN(column.Len + 1)
		hi := lo + rng.IntN(column.Len-lo+1)
		least, greatest := -1, -1
		for row := lo; row < hi; row++ {
			if rank := column.Ranks[row]; rank != comparetest.NullRank {
				if least < 0 || rank < column.Ranks[least] {
					least = row
				}
				if greatest < 0 || rank > column.Ranks[greatest] {
					greatest = row
				}
			}
		}
		minRow, maxRow := Bounds(column.Vector, lo, hi)
		require.Equal(t, [2]int{least, greatest}, [2]int{minRow, maxRow})
	})
	minRow, maxRow := Bounds(vector.Of(types.Int32, vector.Iota(nil, 0, 1000)...), 3, 900)
	require.Equal(t, [2]int{3, 899}, [2]int{minRow, maxRow})
}

func BenchmarkSelect(b *testing.B) {
	rng, values := rand.New(rand.NewPCG(1, 0)), make([]float64, vector.BatchRows)
	for i := range values {
		values[i] = rng.Float64() * 100
	}
	v, p := vector.Of(types.Float64, values...), Predicate{Op: Greater, Operands: vector.Of(types.Float64, 90.0)}
	var out []uint32
	for b.Loop() {
		out = p.Select(v, nil, out)
	}
}
