package placement

import (
	"cmp"
	"math"
	"slices"

	"freshet/internal/calendar"
	"freshet/internal/scan"
)

// File is what the policy knows of an SSTable.
type File struct {
	Rows int64
	// Bytes is the size of its rows. Reading them takes ReadBytes of memory, and writing them IndexBytes.
	Bytes, ReadBytes, IndexBytes int64
	// Times is the same for every file of the key layout, which has no partitions.
	Times scan.TimeRange
	Late  bool
	// Garbage bounds the rows that a rewrite would leave out.
	Garbage int64
	// Stale says that its columns are no longer the table's.
	Stale bool
}

// rowBytes is the size up to which a row counts as one.
const rowBytes = 128

// size is the file's rows, or the narrow ones that would be as much work.
func (f File) size() int64 { return max(f.Rows, f.Bytes/rowBytes) }

// Job rewrites some files, named by their places in the list that the policy was given.
type Job struct {
	Inputs  []int
	Outputs []Partition
}

// fanIn is the fewest files worth joining.
const fanIn = 4

// Next returns the job most worth doing in the background, or nil. Files are in write order.
//
// Neighbours of about one size are joined, so that a row's file at least doubles each time it is
// rewritten. Late files are joined only with each other, until they are a fair part of the table:
// a regular file is never rewritten for a few late rows.
func (p Policy) Next(files []File) *Job {
	regular, late := arrange(files)
	for at, file := range files {
		if file.Garbage*5 > file.Rows {
			return joined(files, at)
		}
	}
	for _, tier := range [][]int{regular, late} {
		if inputs := p.peers(files, tier); inputs != nil {
			return joined(files, inputs...)
		}
	}
	if lateSize := total(files, late, File.size); lateSize > 16*p.Sparse && 8*lateSize > total(files, regular, File.size) {
		return scattered(files, regular, p.mergeable(files, late))
	}
	return nil
}

// peers returns the longest stretch of a tier, from the earliest start, in which no file
// outweighs the rest together.
func (p Policy) peers(files []File, tier []int) (best []int) {
	for lo := 0; lo < len(tier) && best == nil; lo++ {
		var rows, index, weight, heaviest int64
		for hi, end := lo, lo+len(p.mergeable(files, tier[lo:])); hi < end; hi++ {
			file := files[tier[hi]]
			rows, weight, heaviest = rows+file.size(), weight+max(file.size(), p.Sparse), max(heaviest, file.size(), p.Sparse)
			if index += file.IndexBytes; p.tooLarge(rows, index) || !file.Late && rows > p.Wide && !p.sameDay(files[tier[lo]].Times.Max, file.Times.Max) {
				break
			}
			if hi-lo+1 >= fanIn && 2*heaviest <= weight {
				best = tier[lo : hi+1]
			}
		}
	}
	return best
}

func (p Policy) tooLarge(rows, indexBytes int64) bool {
	return rows > p.Largest || 4*indexBytes > p.MergeBytes
}

// mergeable returns as many of the leading files as one job has the memory for.
func (p Policy) mergeable(files []File, places []int) []int {
	var bytes int64
	for n, at := range places {
		if bytes += files[at].ReadBytes; bytes > p.MergeBytes && n >= fanIn {
			return places[:n]
		}
	}
	return places
}

// lightest returns the neighbours to start with, of some files that are to become one. Taking the
// smallest first rewrites a row a logarithm of times, where taking the first would do so each time.
func (p Policy) lightest(files []File, places []int) []int {
	best := p.mergeable(files, places)
	for lo, end := 1, len(best); end < len(places); lo++ {
		next := p.mergeable(files, places[lo:])
		if end = lo + len(next); total(files, next, File.size)*int64(len(best)) < total(files, best, File.size)*int64(len(next)) {
			best = next
		}
	}
	return best
}

func (p Policy) sameDay(a, b int64) bool {
	return calendar.Bucket(a, p.DayTicks) == calendar.Bucket(b, p.DayTicks)
}

// Thorough returns the next job of a VACUUM, or nil once the late files are folded in, neighbours
// that fit are joined, and no file holds what it need not.
func (p Policy) Thorough(files []File) *Job {
	regular, late := arrange(files)
	if len(late) > 0 {
		return scattered(files, regular, p.mergeable(files, late))
	}
	for lo := 0; lo < len(regular); {
		first := files[regular[lo]]
		hi, rows, index, end := lo+1, first.size(), first.IndexBytes, first.Times.Max
		for ; hi < len(regular); hi++ {
			file := files[regular[hi]]
			touches := file.Times.Min <= end || p.sameDay(end, file.Times.Max)
			if rows, index = rows+file.size(), index+file.IndexBytes; p.tooLarge(rows, index) || rows > p.Wide && !touches {
				break
			}
			end = max(end, file.Times.Max)
		}
		if hi-lo > 1 || first.Garbage > 0 || first.Stale {
			return joined(files, p.lightest(files, regular[lo:hi])...)
		}
		lo = hi
	}
	return nil
}

// arrange lists the regular files by their latest time, and the late ones in write order.
func arrange(files []File) (regular, late []int) {
	for at, file := range files {
		if file.Late {
			late = append(late, at)
		} else {
			regular = append(regular, at)
		}
	}
	slices.SortStableFunc(regular, func(a, b int) int { return cmp.Compare(files[a].Times.Max, files[b].Times.Max) })
	return regular, late
}

func total(files []File, places []int, measure func(File) int64) (sum int64) {
	for _, at := range places {
		sum += measure(files[at])
	}
	return sum
}

func joined(files []File, inputs ...int) *Job {
	rows := total(files, inputs, func(f File) int64 { return f.Rows })
	return &Job{Inputs: inputs, Outputs: []Partition{{Times: scan.AllTime, Rows: rows, Late: files[inputs[0]].Late}}}
}

// scattered turns the late files into regular ones, each beside the file whose times it shares,
// with which a later job may join it.
func scattered(files []File, regular, late []int) *Job {
	job, from := &Job{Inputs: late}, int64(math.MinInt64)
	for i, at := range regular {
		end := files[at].Times.Max
		if i+1 < len(regular) && end >= from && end < files[regular[i+1]].Times.Min {
			job.Outputs = append(job.Outputs, Partition{Times: scan.TimeRange{Min: from, Max: end}})
			from = end + 1
		}
	}
	job.Outputs = append(job.Outputs, Partition{Times: scan.TimeRange{Min: from, Max: scan.NullTime}})
	return job
}
