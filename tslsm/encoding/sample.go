package encoding

import (
	"math"
	"math/bits"
)

// sampleSize is how many values stand for a block when its form is chosen. A sample decides only
// how small the block gets, never whether it is right.
const sampleSize = 24

// sample takes one value from each of sampleSize equal stretches, at a place that varies so that
// no period in the data lines up with it.
func sample[T any](room *[sampleSize]T, values []T) []T {
	if len(values) <= sampleSize {
		return room[:copy(room[:], values)]
	}
	const goldenRatio = 40503 // of 2^16
	for i := range room {
		place := i<<16 | i*goldenRatio&0xffff
		room[i] = values[place*len(values)/(sampleSize<<16)]
	}
	return room[:]
}

// sortingNetwork is Batcher's merge exchange: the pairs of places to put in order, one after another.
var sortingNetwork = func() (pairs [][2]uint8) {
	top := 1 << (bits.Len(sampleSize-1) - 1)
	for p := top; p > 0; p /= 2 {
		for q, r, d := top, 0, p; d > 0; q, r, d = q/2, p, q-p {
			for i := range sampleSize - d {
				if i&p == r {
					pairs = append(pairs, [2]uint8{uint8(i), uint8(i + d)})
				}
			}
		}
	}
	return pairs
}()

// sortedSample sorts without a branch on the values, which for so few is several times quicker
// than slices.Sort.
func sortedSample(room *[sampleSize]int64, values []int64) []int64 {
	sorted := sample(room, values)
	for i := len(sorted); i < sampleSize; i++ {
		room[i] = math.MaxInt64
	}
	for _, pair := range sortingNetwork {
		a, b := &room[pair[0]], &room[pair[1]]
		*a, *b = min(*a, *b), max(*a, *b)
	}
	return sorted
}

// bulk estimates where most values lie: the narrowest range that holds half of them, and the mean,
// rounded down, of those within a few such ranges of the median.
func bulk(values []int64) (centre int64, spread uint64) {
	var room [sampleSize]int64
	sorted := sortedSample(&room, values)
	half := len(sorted) / 2
	spread = math.MaxUint64
	for i, v := range sorted[half:] {
		spread = min(spread, uint64(v-sorted[i]))
	}
	median := sorted[half]
	if spread == 0 {
		return median, 0
	}
	var sum, count float64
	for _, v := range sorted {
		if distance(v, median)/2 <= spread {
			sum += float64(v - median)
			count++
		}
	}
	return median + int64(math.Floor(sum/count)), spread
}
