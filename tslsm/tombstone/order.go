package tombstone

import (
	"slices"

	"freshet/internal/compare"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// fewToSort is as many numbers as comparing sorts faster than their digits do.
const fewToSort = 256

// orderOf returns the places of some numbers in ascending order.
func orderOf(seqs []uint64) []uint32 {
	order := vector.Iota(nil, 0, len(seqs))
	new(compare.Sorter).Sort(order, []*vector.Vector{vector.Of(types.Int64, seqs...)}, nil)
	return order
}

// SortSeqs puts some numbers in ascending order.
func SortSeqs(seqs []uint64) {
	if len(seqs) <= fewToSort || slices.IsSorted(seqs) {
		slices.Sort(seqs)
		return
	}
	vector.Gather(seqs, slices.Clone(seqs), orderOf(seqs))
}

// ByCommit returns some tombstones in the order in which a History takes them.
func ByCommit(tombstones []Tombstone) []Tombstone {
	commits, sorted := make([]uint64, len(tombstones)), make([]Tombstone, len(tombstones))
	for i, t := range tombstones {
		commits[i] = t.At
	}
	vector.Gather(sorted, tombstones, orderOf(commits))
	return sorted
}
