package spill

import (
	"freshet/internal/vector"
)

// A block is its columns' buffers as they lie in memory, so that reading one moves no value:
//
//	block   = sizes, then for each kept column: data, offsets, null flags
//	sizes   = an int32 for each of those buffers, in bytes
//
// Each of these parts is padded to the alignment of the widest value.
const (
	alignment        = 16
	buffersPerColumn = 3
)

func aligned(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// pack returns the block of flat vectors whose buffers add up to size, in out's memory.
func pack(out []byte, cols []*vector.Vector, size int) []byte {
	buffers := buffersPerColumn * len(cols)
	at := aligned(4 * buffers)
	out = vector.Sized(out, at+size+buffers*alignment)
	sizes := vector.Cast[int32](out[:at])[:0]
	for _, col := range cols {
		for _, buffer := range [buffersPerColumn][]byte{col.Data, vector.Cast[byte](col.Offsets), vector.Cast[byte](col.Nulls)} {
			sizes = append(sizes, int32(len(buffer)))
			at += aligned(copy(out[at:], buffer))
		}
	}
	return out[:at]
}

// unpack makes cols, whose types are set, views of a block of so many rows.
func unpack(cols []*vector.Vector, data []byte, rows int) {
	at := aligned(4 * buffersPerColumn * len(cols))
	sizes := vector.Cast[int32](data[:at])
	next := func() []byte {
		lo, hi := at, at+int(sizes[0])
		at, sizes = aligned(hi), sizes[1:]
		return data[lo:hi:hi]
	}
	for _, col := range cols {
		col.Len, col.Data, col.Offsets, col.Nulls = rows, next(), vector.Cast[int32](next()), vector.Cast[bool](next())
	}
}
