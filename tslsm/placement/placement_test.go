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
