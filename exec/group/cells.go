package group

import (
	"slices"

	"freshet/exec/op"
	"freshet/internal/calendar"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// cellFinder is one worker's way from batches to the cells of a grid.
type cellFinder struct {
	*grid
	// known is, by series id, its class plus one, or 0 until this worker has met it.
	known []uint32
	// number is calendar.Bucket(start, width), for the bucket last looked up.
	start, number int64
	// length is the rows in the last whole bucket of a series.
	length int

	column        vector.Vector
	buckets       vector.Vector
	cells         []int64
	ids, ends     []uint32
	classOf       []uint32
	met, metClass []uint32
}

func (g *grid) newFinder() *cellFinder { return &cellFinder{grid: g, start: g.phase, length: 1} }

// leastMeanRun is the length of run below which rows are better placed one by one.
const leastMeanRun = 4

// hasRuns reports whether ofRuns suits a batch.
func (f *cellFinder) hasRuns(b *op.Batch) bool {
	return len(b.Runs) > 0 && leastMeanRun*len(b.Runs) <= b.Count() && b.Nodes == nil &&
		(f.bucket < 0 || !b.Cols[f.bucket].MayHaveNulls())
}

// ofRuns cuts the rows that count into runs of one series and bucket. It returns the cell of
// each, and their ends as aggregate.Rows has them.
func (f *cellFinder) ofRuns(b *op.Batch) (cells *vector.Vector, ends []uint32) {
	f.ids = vector.Sized(f.ids, len(b.Runs))
	for i, run := range b.Runs {
		f.ids[i] = run.Series
	}
	classes, buckets := f.classesOf(f.ids), f.countedBuckets(b)
	f.cells, f.ends = vector.Sized(f.cells, b.Count()), vector.Sized(f.ends, b.Count())
	runs, lo := 0, 0
	for i, run := range b.Runs {
		hi := int(run.End)
		if b.Sel != nil {
			passed, _ := slices.BinarySearch(b.Sel[lo:], run.End)
			hi = lo + passed
		}
		switch {
		case lo == hi:
		case buckets == nil:
			f.cells[runs], f.ends[runs] = int64(classes[i]), uint32(hi)
			runs++
		default:
			runs += f.cutByBucket(f.cells[runs:], f.ends[runs:], int64(classes[i]), buckets[:hi], lo)
		}
		lo = hi
	}
	f.cells = f.cells[:runs]
	return f.asColumn(), f.ends[:runs]
}

// cutByBucket makes runs of one series' rows, from lo to the end of buckets, and counts them.
func (f *cellFinder) cutByBucket(cells []int64, ends []uint32, class int64, buckets []int64, lo int) (runs int) {
	start, last := buckets[lo], buckets[len(buckets)-1]
	cell, length := class+f.numberOf(start)*f.classes, f.length
	for ; start != last; runs++ {
		// Rows that come at a steady rate fill every bucket alike.
		end := lo + length
		if end >= len(buckets) || buckets[end-1] != start || buckets[end] == start {
			if end = lo + leadingEqual(buckets[lo:]); runs > 0 {
				length = end - lo
			}
		}
		cells[runs], ends[runs], lo = cell, uint32(end), end
		if start += f.width; buckets[lo] == start {
			cell += f.classes
		} else {
			start = buckets[lo]
			cell = class + f.numberOf(start)*f.classes
		}
	}
	cells[runs], ends[runs], f.length = cell, uint32(len(buckets)), length
	return runs + 1
}

// leadingEqual counts the values equal to the first, of ascending ones that are not all equal.
func leadingEqual(values []int64) int {
	const stride = 16
	n := 1
	for n+stride < len(values) && values[n+stride] == values[0] {
		n += stride
	}
	for values[n] == values[0] {
		n++
	}
	return n
}

// countedBuckets returns the bucket of each row that counts, or nil if the grid has none.
func (f *cellFinder) countedBuckets(b *op.Batch) []int64 {
	if f.bucket < 0 {
		return nil
	}
	if b.Sel == nil {
		return vector.Values[int64](b.Cols[f.bucket].Flat(&f.buckets))
	}
	f.buckets.Reset(b.Cols[f.bucket].Type)
	b.AppendColumn(&f.buckets, f.bucket)
	return vector.Values[int64](&f.buckets)
}

// ofRows returns a column of cells for a batch. Those of rows that do not count are arbitrary.
func (f *cellFinder) ofRows(b *op.Batch) *vector.Vector {
	f.cells = vector.Sized(f.cells, b.Len)
	cells := f.cells
	if len(f.series) == 0 {
		clear(cells)
	} else {
		for row, class := range f.classesOf(b.Cols[f.series[0]].Codes[:b.Len]) {
			cells[row] = int64(class)
		}
	}
	if f.bucket < 0 {
		return f.asColumn()
	}
	buckets := b.Cols[f.bucket].Flat(&f.buckets)
	for row, start := range vector.Values[int64](buckets)[:b.Len] {
		if len(buckets.Nulls) > 0 && buckets.Nulls[row] {
			cells[row] += f.nullNumber() * f.classes
		} else {
			cells[row] += f.numberOf(start) * f.classes
		}
	}
	return f.asColumn()
}

func (f *cellFinder) asColumn() *vector.Vector {
	f.column = vector.Vector{Type: types.Int64, Len: len(f.cells), Data: vector.Cast[byte](f.cells)}
	return &f.column
}

func (f *cellFinder) numberOf(start int64) int64 {
	if start != f.start {
		f.start, f.number = start, calendar.Bucket(start, f.width)
	}
	return f.number
}

// classesOf returns the class of each series.
func (f *cellFinder) classesOf(series []uint32) []uint32 {
	if len(f.series) > 0 && f.classOfTags == nil {
		return series
	}
	f.classOf = vector.Sized(f.classOf, len(series))
	if len(f.series) == 0 {
		clear(f.classOf)
		return f.classOf
	}
	if f.known == nil {
		f.known = make([]uint32, f.classes)
	}
	const pending = ^uint32(0)
	f.met = f.met[:0]
	for i, id := range series {
		if f.known[id] == 0 {
			f.known[id], f.met = pending, append(f.met, id)
		}
		f.classOf[i] = f.known[id] - 1
	}
	if len(f.met) == 0 {
		return f.classOf
	}
	f.metClass = f.classify(f.met, f.metClass)
	for i, id := range f.met {
		f.known[id] = f.metClass[i] + 1
	}
	return f.classesOf(series)
}
