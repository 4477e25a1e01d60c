package spill_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/exec/exectest"
	"freshet/exec/op"
	"freshet/exec/spill"
	"freshet/internal/compare/comparetest"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
)

// randomRows returns rows whose first column numbers them.
func randomRows(rng *rand.Rand) ([]types.Type, []exectest.Row) {
	count := rng.IntN(200)
	batch := &vector.Batch{Len: count, Cols: []*vector.Vector{vector.Of(types.Int32, vector.Iota(nil, 0, count)...)}}
	columnTypes := []types.Type{types.Int32}
	for range 1 + rng.IntN(3) {
		t := comparetest.Types[rng.IntN(len(comparetest.Types))]
		columnTypes, batch.Cols = append(columnTypes, t), append(batch.Cols, comparetest.Random(rng, t, count).Vector)
	}
	return columnTypes, exectest.Rows(batch)
}

func feed(ctx *op.Context, input op.Operator, consume func(*op.Batch) error) error {
	need := op.NeedAll(input)
	stream, err := input.Open(ctx, need)
	if err != nil {
		return err
	}
	defer stream.Close()
	return op.Deliver(ctx, stream, input.Types(), need.Columns, consume)
}

func write(ctx *op.Context, file *spill.File, input op.Operator) (*spill.Run, error) {
	w := file.NewWriter(input.Types(), nil)
	defer w.Release()
	if err := feed(ctx, input, w.Append); err != nil {
		return nil, err
	}
	return w.Finish()
}

func equalRows(a, b exectest.Row) bool { return slices.CompareFunc(a, b, exectest.Compare) == 0 }

func TestRunGivesBackItsRows(t *testing.T) {
	for seed := range exectest.Trials(100) {
		rng := exectest.Rand(t, seed)
		ctx := exectest.Spilling(t, rng)
		columnTypes, rows := randomRows(rng)
		file := spill.NewFile(ctx)
		run, err := write(ctx, file, exectest.Input(rng, columnTypes, rows))
		require.NoError(t, err)
		require.EqualValues(t, len(rows), run.Rows())
		require.True(t, slices.EqualFunc(slices.Concat(rows, rows), exectest.Run(t, ctx, spill.Concat(run, run)), equalRows))
		file.Close()
	}
}

func TestEqualKeysShareAPartition(t *testing.T) {
	for seed := range exectest.Trials(100) {
		rng := exectest.Rand(t, seed)
		ctx := exectest.Spilling(t, rng)
		columnTypes, rows := randomRows(rng)
		file := spill.NewFile(ctx)
		p := file.NewPartitioner(columnTypes, nil, []int{1}, 5, rng.IntN(3))
		require.NoError(t, feed(ctx, exectest.Input(rng, columnTypes, rows), p.Append))
		runs, err := p.Finish()
		require.NoError(t, err)
		var earlier []exectest.Row
		for _, run := range runs {
			got := exectest.Run(t, ctx, run)
			require.True(t, slices.IsSortedFunc(got, func(a, b exectest.Row) int { return exectest.Compare(a[0], b[0]) }))
			for _, r := range got {
				require.False(t, slices.ContainsFunc(earlier, func(other exectest.Row) bool { return exectest.Compare(r[1], other[1]) == 0 }))
			}
			earlier = append(earlier, got...)
		}
		require.True(t, slices.EqualFunc(rows, exectest.Sorted(earlier), equalRows))
		file.Close()
	}
}

func numbers(count int) op.Operator {
	return op.NewValues(&vector.Batch{Len: count, Cols: []*vector.Vector{vector.Of(types.Int32, vector.Iota(nil, 0, count)...)}})
}

func TestEachLevelDividesAPartitionEvenly(t *testing.T) {
	ctx := exectest.Spilling(t, exectest.Rand(t, 1))
	ctx.BatchRows = vector.BatchRows
	file := spill.NewFile(ctx)
	defer file.Close()
	const count = 4
	input, rows := numbers(200_000), 200_000.0
	for level := range 4 {
		p := file.NewPartitioner(input.Types(), nil, []int{0}, count, level)
		require.NoError(t, feed(ctx, input, p.Append))
		runs, err := p.Finish()
		require.NoError(t, err)
		for _, run := range runs {
			require.InEpsilon(t, rows/count, run.Rows(), 0.15)
		}
		input, rows = runs[0], float64(runs[0].Rows())
	}
}

func TestDiskFailureIsAnErrorAndNeverFewerRows(t *testing.T) {
	for call := 0; ; call++ {
		disk := faultfs.New(1)
		folder, err := spill.OpenFolder(disk, "spill")
		require.NoError(t, err)
		ctx := exectest.Context(t, exectest.Rand(t, 1))
		ctx.Spill, ctx.BatchRows = folder, 4
		disk.FailAt(disk.Calls() + 1 + call)
		file := spill.NewFile(ctx)
		var rows []exectest.Row
		run, err := write(ctx, file, numbers(10))
		if err == nil {
			rows, err = exectest.Try(ctx, run, op.NeedAll(run))
		}
		file.Close()
		require.Empty(t, disk.OpenFiles())
		if err == nil {
			require.Len(t, rows, 10)
			require.Greater(t, call, 5)
			return
		}
		require.Equal(t, sqlerr.IO, sqlerr.CodeOf(err))
		require.ErrorContains(t, err, "temporary file")
	}
}

func TestFullDiskIsNamed(t *testing.T) {
	disk := faultfs.New(1)
	folder, err := spill.OpenFolder(disk, "spill")
	require.NoError(t, err)
	disk.SetCapacity(1000)
	ctx := exectest.Context(t, exectest.Rand(t, 1))
	ctx.Spill = folder
	file := spill.NewFile(ctx)
	defer file.Close()
	_, err = write(ctx, file, numbers(1000))
	require.Equal(t, sqlerr.DiskFull, sqlerr.CodeOf(err))
}

func TestFolderHoldsNoNames(t *testing.T) {
	dir := t.TempDir()
	left, err := vfs.OS.Create(dir + "/left-by-a-crash")
	require.NoError(t, err)
	require.NoError(t, left.Close())
	folder, err := spill.OpenFolder(vfs.OS, dir)
	require.NoError(t, err)
	file, err := folder.Create()
	require.NoError(t, err)
	defer file.Close()
	names, err := vfs.OS.List(dir)
	require.NoError(t, err)
	require.Empty(t, names)
}
