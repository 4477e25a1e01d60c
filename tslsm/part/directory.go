package part

import (
	"math/bits"
	"slices"
)

// Directory describes each series of a part. Its entries ascend by series id.
type Directory struct {
	IDs []uint32
	// Ends is the row after each entry's last.
	Ends []uint32
	// First and Last are each entry's lowest and highest time.
	First, Last []int64

	// Series ids are dense, so a bit per id is a perfect hash table: an id's entry is the number
	// of bits set below its own. ranks holds that number for the start of each word.
	present []uint64
	ranks   []uint32
}

// NewDirectory returns an empty directory with room for some series.
func NewDirectory(room int) *Directory {
	return &Directory{IDs: make([]uint32, 0, room), Ends: make([]uint32, 0, room), First: make([]int64, 0, room), Last: make([]int64, 0, room)}
}

// Add appends rows of a series, which may go on from the last entry.
func (d *Directory) Add(series, end uint32, first, last int64) {
	if n := len(d.IDs) - 1; n >= 0 && d.IDs[n] == series {
		d.Ends[n], d.Last[n] = end, last
		return
	}
	d.IDs, d.Ends = append(d.IDs, series), append(d.Ends, end)
	d.First, d.Last = append(d.First, first), append(d.Last, last)
}

// Start is an entry's first row.
func (d *Directory) Start(entry int) uint32 {
	if entry == 0 {
		return 0
	}
	return d.Ends[entry-1]
}

// Hashed returns the hash table of the ids.
func (d *Directory) Hashed() []uint64 {
	present := make([]uint64, d.IDs[len(d.IDs)-1]/64+1)
	for _, id := range d.IDs {
		present[id/64] |= 1 << (id % 64)
	}
	return present
}

// SetHashed takes a table that Hashed made, and sets IDs from it.
func (d *Directory) SetHashed(present []uint64) {
	d.present, d.ranks, d.IDs = present, make([]uint32, len(present)), make([]uint32, 0, len(d.Ends))
	for i, word := range present {
		d.ranks[i] = uint32(len(d.IDs))
		for ; word != 0; word &= word - 1 {
			d.IDs = append(d.IDs, uint32(i*64+bits.TrailingZeros64(word)))
		}
	}
}

// Find returns the first entry whose id is not below series, and whether it is that series.
func (d *Directory) Find(series uint32) (entry int, found bool) {
	if d.present == nil {
		return slices.BinarySearch(d.IDs, series)
	}
	at, bit := int(series/64), uint64(1)<<(series%64)
	if at >= len(d.present) {
		return len(d.IDs), false
	}
	return int(d.ranks[at]) + bits.OnesCount64(d.present[at]&(bit-1)), d.present[at]&bit != 0
}

// EntryOf returns the entry that holds a row.
func (d *Directory) EntryOf(row uint32) int {
	entry, _ := slices.BinarySearch(d.Ends, row+1)
	return entry
}
