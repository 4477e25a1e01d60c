package compare

import (
	"bytes"
	"encoding/binary"
	"slices"

	"freshet/internal/vector"
)

// A key is its columns' parts, one after another. Keys are stored on disk.
//
//	NULL          00 if NULLs come first, else 02
//	fixed width   01, then each of the value's Ordinals, big-endian with the top bit flipped, in
//	              as many bytes in all as the type is wide
//	text, bytes   01, then the bytes with each 00 written as 00 FF, then 00 01
//
// A Collated value is written as the bytes of its collation key. In a descending column
// every byte after the leading 01 is inverted.
const (
	markNullFirst = 0x00
	markValue     = 0x01
	markNullLast  = 0x02

	escapedZero = 0xff
	endOfText   = 0x01
)

// keyRows is the number of keys built at once, a column at a time, in cache.
const keyRows = 512

// presizedKeyBytes bounds the room that is made on the strength of the first keys.
const presizedKeyBytes = 8 << 20

// AppendKeys adds to dst, a vector of bytes with no NULL, a key for each of the first rows of cols. Keys
// compare as bytes in the order of their rows, and are equal exactly when the values are. No
// column's part is a prefix of another, so the key of some leading columns is a prefix of just
// the keys that have those values. Nil directions are ascending with NULLs last.
func AppendKeys(dst *vector.Vector, cols []*vector.Vector, directions []Direction, rows int) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	dst.Reserve(rows)
	cols = s.collator.Columns(cols)
	for lo := 0; lo < rows; lo += keyRows {
		hi := min(rows, lo+keyRows)
		s.ends = vector.Sized(s.ends, hi-lo)
		clear(s.ends)
		for _, col := range cols {
			part := col.Slice(lo, hi)
			addPartSizes(s.ends, &part)
		}
		total := 0
		for i, size := range s.ends {
			s.ends[i], total = total, total+size
		}
		s.keys = vector.Sized(s.keys, total)
		for i, col := range cols {
			part := col.Slice(lo, hi)
			s.writeParts(&part, directionAt(directions, i))
		}
		if lo == 0 {
			dst.Data = slices.Grow(dst.Data, min(total/hi*rows, presizedKeyBytes))
		}
		// The keys go in as one value, which is then divided.
		start := len(dst.Data)
		dst.AppendBytes(s.keys)
		dst.Offsets, dst.Len = dst.Offsets[:dst.Len], dst.Len-1+len(s.ends)
		for _, end := range s.ends {
			dst.Offsets = append(dst.Offsets, int32(start+end))
		}
	}
}

func addPartSizes(sizes []int, v *vector.Vector) {
	width, nullable := v.Type.Width(), v.MayHaveNulls()
	for row := range sizes {
		switch {
		case nullable && v.IsNull(row):
			sizes[row]++
		case width > 0:
			sizes[row] += 1 + width
		default:
			text := textAt(v, row)
			sizes[row] += 1 + len(text) + bytes.Count(text, []byte{0}) + 2
		}
	}
}

func textAt(v *vector.Vector, row int) []byte {
	stored, i := v.Locate(row)
	return stored.Bytes(i)
}

// writeParts extends each key under construction by one column.
func (s *scratch) writeParts(v *vector.Vector, direction Direction) {
	nullable, markNull, invert := v.MayHaveNulls(), byte(markNullLast), -uint64(bit(direction.Descending))
	if direction.NullsFirst {
		markNull = markNullFirst
	}
	for row, end := range s.ends {
		s.keys[end], s.ends[row] = markValue, end+1
		switch {
		case nullable && v.IsNull(row):
			s.keys[end] = markNull
		case v.Type.Width() == 0:
			s.ends[row] += putText(s.keys[end+1:], textAt(v, row), byte(invert))
		}
	}
	width := min(v.Type.Width(), 8)
	for word := range Words(v.Type) {
		s.ordinals = Ordinals(s.ordinals, v, nil, word)
		for row, ordinal := range s.ordinals {
			if !nullable || !v.IsNull(row) {
				putTopBytes(s.keys[s.ends[row]:], uint64(ordinal)<<(64-8*width)^1<<63^invert, width)
				s.ends[row] += width
			}
		}
	}
}

func putTopBytes(dst []byte, word uint64, n int) {
	if n == 8 {
		binary.BigEndian.PutUint64(dst, word)
		return
	}
	for i := range dst[:n] {
		dst[i], word = byte(word>>56), word<<8
	}
}

func putText(dst, text []byte, invert byte) (n int) {
	if invert == 0 && bytes.IndexByte(text, 0) < 0 {
		n, text = copy(dst, text), nil
	}
	for _, b := range text {
		dst[n] = b ^ invert
		if n++; b == 0 {
			dst[n] = escapedZero ^ invert
			n++
		}
	}
	dst[n], dst[n+1] = invert, endOfText^invert
	return n + 2
}
