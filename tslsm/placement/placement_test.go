package placement

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/scan"
)

var policy = Policy{Sparse: 10, Wide: 1000, Largest: 1 << 20, DayTicks: 100}

func TestSplit(t *testing.T) {
	days := []Day{{1, 2}, {5, 3}, {20, 900}, {21, 50}, {22, 400}, {99, 1}}
	require.Equal(t, []Partition{
		{scan.TimeRange{Min: math.MinInt64, Max: 1999}, 5, true},
		{scan.TimeRange{Min: 2000, Max: 2199}, 950, false},
		{scan.TimeRange{Min: 2200, Max: 9899}, 400, false},
		{scan.TimeRange{Min: 9900, Max: scan.NullTime}, 1, true},
	}, policy.Split(days, new(int64(20)), 22))
	require.Equal(t, []Partition{{scan.AllTime, 5, false}}, policy.Split(days[:2], nil, 22), "nothing is late in an empty table")
}

func TestARowIsRewrittenALogarithmOfTimes(t *testing.T) {
	var files []File
	var sealed, rewritten int64
	for range 1000 {
		files, sealed = append(files, File{Rows: 100}), sealed+100
		for job := policy.Next(files); job != nil; job = policy.Next(files) {
			rewritten += job.Outputs[0].Rows
			files = slices.Replace(files, job.Inputs[0], job.Inputs[0]+len(job.Inputs), File{Rows: job.Outputs[0].Rows})
		}
		require.Less(t, len(files), 20)
	}
	require.Less(t, rewritten, 6*sealed)
}

func TestFullDaysAndLateFilesAreLeftApart(t *testing.T) {
	var files []File
	for day := range int64(8) {
		files = append(files, File{Rows: 900, Times: scan.TimeRange{Min: day * 100, Max: day*100 + 99}})
	}
	files = append(files, File{Rows: 500, Times: scan.TimeRange{Max: 700}, Late: true})
	require.Nil(t, policy.Next(files))
	require.Len(t, policy.Thorough(files).Outputs, 8)
	files[8].Rows = 1000
	require.Equal(t, []int{8}, policy.Next(files).Inputs)
}

func TestWideRowsAreJoinedWithinMemoryAndALogarithmOfTimes(t *testing.T) {
	const rowBytes, sealRows, seals = 200 << 10, 80, 200
	fileOf := func(rows int64) File { return File{Rows: rows, Bytes: rows * rowBytes, ReadBytes: 7 << 20} }
	p := Default(100)
	p.MergeBytes = 32 << 20
	settle := func(files []File, next func([]File) *Job) (_ []File, rewritten int64) {
		for job := next(files); job != nil; job = next(files) {
			require.LessOrEqual(t, len(job.Inputs), 4)
			rewritten += job.Outputs[0].Rows
			files = slices.Replace(files, job.Inputs[0], job.Inputs[0]+len(job.Inputs), fileOf(job.Outputs[0].Rows))
		}
		return files, rewritten
	}
	var files []File
	var rewritten int64
	for range seals {
		var rows int64
		files, rows = settle(append(files, fileOf(sealRows)), p.Next)
		rewritten += rows
	}
	require.Less(t, rewritten, int64(6*seals*sealRows))

	files, rewritten = settle(slices.Repeat([]File{fileOf(sealRows)}, seals), p.Thorough)
	require.Len(t, files, 1)
	require.Less(t, rewritten, int64(6*seals*sealRows))

	files, _ = settle(slices.Repeat([]File{fileOf(sealRows)}, 2*seals), p.Thorough)
	require.Len(t, files, 2, "no file passes 4 GiB")
}
