package part

import (
	"slices"

	"freshet/internal/vector"
)

// A block is the rows that are decoded together, the same in every column. It ends at BlockRows,
// or ahead of the row that would take it past BlockBytes. So only a block of one row is larger.
const (
	BlockRows  = 1024
	BlockBytes = vector.BatchBytes
)

// Blocks is the number of blocks that some narrow rows fill.
func Blocks(rows int) int { return (rows + BlockRows - 1) / BlockRows }

// Blocks is the number of the part's blocks.
func (i *Info) Blocks() int { return i.BlockOf(uint32(i.Rows-1)) + 1 }

// BlockOf returns the block that holds a row.
func (i *Info) BlockOf(row uint32) int {
	if i.Starts == nil {
		return int(row / BlockRows)
	}
	return searchStarts(i.Starts, row)
}

// searchStarts stands apart so that BlockOf is inlined.
func searchStarts(starts []uint32, row uint32) int {
	after, _ := slices.BinarySearch(starts, row+1)
	return after - 1
}

// Start is a block's first row. That of the block after the last is the number of rows.
func (i *Info) Start(block int) uint32 {
	if i.Starts == nil {
		return uint32(min(block*BlockRows, i.Rows))
	}
	return i.Starts[block]
}

// RowsIn is the number of rows in a block.
func (i *Info) RowsIn(block int) int { return int(i.Start(block+1) - i.Start(block)) }
