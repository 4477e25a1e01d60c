package compare

import (
	"encoding/binary"
	"math/bits"

	"freshet/internal/halt"
	"freshet/internal/simd"
	"freshet/internal/vector"
)

// SortBytesPerRow is the working memory that a Sorter takes for each row.
const SortBytesPerRow = 20

const (
	// insertionRows is the most rows that are sorted by insertion rather than by digits.
	insertionRows = 24
	maxDigitBits  = 11
	// textWordBytes is how much of a text one key holds, above a byte that says how much is left.
	textWordBytes = 7
)

// Sorter sorts row numbers. It turns one word of one column at a time into integer keys, sorts
// by those, and goes on to the next word only for the rows that tie. The zero value is ready,
// and keeps its working memory between calls.
type Sorter struct {
	Watch halt.Watch

	cols       []*vector.Vector
	directions []Direction

	spareKeys []int64
	spareRows []uint32
	keys      []int64
	counts    []uint32
}

// Sort orders rows by cols, which have any forms, and keeps the order of those that tie. Nil
// directions are ascending with NULLs last.
func (s *Sorter) Sort(rows []uint32, cols []*vector.Vector, directions []Direction) {
	s.cols, s.directions = cols, directions
	s.keys = vector.Sized(s.keys, len(rows))
	s.byColumn(rows, s.keys, 0)
	s.cols, s.directions = nil, nil
}

// byColumn sorts rows that tie in all earlier columns. keys is working memory, one for each row.
func (s *Sorter) byColumn(rows []uint32, keys []int64, column int) {
	if len(rows) < 2 || column == len(s.cols) {
		return
	}
	if col := s.cols[column]; col.MayHaveNulls() {
		nullsFirst := directionAt(s.directions, column).NullsFirst
		split := s.partition(rows, col, nullsFirst)
		if nullsFirst {
			s.byColumn(rows[:split], keys[:split], column+1)
			rows, keys = rows[split:], keys[split:]
		} else {
			s.byColumn(rows[split:], keys[split:], column+1)
			rows, keys = rows[:split], keys[:split]
		}
	}
	switch {
	case len(rows) < 2:
	case Collated(s.cols[column].Type):
		s.byCollation(rows, column)
	default:
		s.byWord(rows, keys, column, 0)
	}
}

// partition moves the rows that are NULL, or those that are not, to the front and counts them.
func (s *Sorter) partition(rows []uint32, col *vector.Vector, nullsFirst bool) (front int) {
	s.spareRows = vector.Sized(s.spareRows, len(rows))
	for i, row := range rows {
		s.Watch.Spend(1)
		rows[front], s.spareRows[i-front] = row, row
		front += bit(col.IsNull(int(row)) == nullsFirst)
	}
	copy(rows[front:], s.spareRows)
	return front
}

// byWord sorts rows that are not NULL in a column and tie before depth, which counts the words
// of a fixed-width value or the bytes of a text.
func (s *Sorter) byWord(rows []uint32, keys []int64, column, depth int) {
	col := s.cols[column]
	words := Words(col.Type)
	if words > 0 {
		for lo, hi := range s.Watch.Steps(len(rows)) {
			Ordinals(keys[lo:], col, rows[lo:hi], depth)
		}
	} else {
		// Skipping what all rows share also bounds the recursion: each level splits its rows.
		depth += s.commonPrefix(col, rows, depth)
		for lo, hi := range s.Watch.Steps(len(rows)) {
			textKeys(keys[lo:], col, rows[lo:hi], depth)
		}
	}
	invert := -int64(bit(directionAt(s.directions, column).Descending))
	if invert != 0 {
		for i := range keys {
			keys[i] ^= invert
		}
	}
	s.byKeys(rows, keys)
	if depth+1 == words && column+1 == len(s.cols) {
		return
	}
	for lo, hi := 0, 1; lo < len(rows); lo, hi = hi, hi+1 {
		for hi < len(rows) && keys[hi] == keys[lo] {
			hi++
		}
		switch {
		case hi-lo == 1:
		case depth+1 < words:
			s.byWord(rows[lo:hi], keys[lo:hi], column, depth+1)
		case words == 0 && uint8(keys[lo]^invert) > textWordBytes:
			s.byWord(rows[lo:hi], keys[lo:hi], column, depth+textWordBytes)
		default:
			s.byColumn(rows[lo:hi], keys[lo:hi], column+1)
		}
	}
}

func (s *Sorter) commonPrefix(col *vector.Vector, rows []uint32, depth int) int {
	shared := textAt(col, int(rows[0]))[depth:]
	for _, row := range rows[1:] {
		s.Watch.Spend(1)
		text := textAt(col, int(row))[depth:]
		n := min(len(shared), len(text))
		if string(shared[:n]) != string(text[:n]) {
			for n = 0; shared[n] == text[n]; {
				n++
			}
		}
		if shared = shared[:n]; n == 0 {
			break
		}
	}
	return len(shared)
}

func textKeys(keys []int64, col *vector.Vector, rows []uint32, depth int) {
	for i, row := range rows {
		text := textAt(col, int(row))[depth:]
		word := uint64(len(text))
		if len(text) > textWordBytes {
			word = binary.BigEndian.Uint64(text)&^0xff | (textWordBytes + 1)
		} else {
			for at, b := range text {
				word |= uint64(b) << ((56 - 8*at) & 63)
			}
		}
		keys[i] = int64(word ^ 1<<63)
	}
}

// byKeys is a stable radix sort from the top digit down. Each level measures its keys' range
// afresh, so clustered keys such as times and floats waste no passes.
func (s *Sorter) byKeys(rows []uint32, keys []int64) {
	if len(keys) <= insertionRows {
		insertionSort(rows, keys)
		return
	}
	if ascends(keys) {
		return
	}
	least, greatest := simd.MinMax(keys)
	rangeBits := bits.Len64(uint64(greatest - least))
	shift := max(0, rangeBits-min(maxDigitBits, bits.Len(uint(len(keys))))) & 63
	digit := func(key int64) uint64 { return uint64(key-least) >> shift }

	s.counts = vector.Sized(s.counts, int(digit(greatest))+1)
	s.spareKeys, s.spareRows = vector.Sized(s.spareKeys, len(keys)), vector.Sized(s.spareRows, len(rows))
	counts, oldRows := s.counts, s.spareRows
	clear(counts)
	for lo, hi := range s.Watch.Steps(len(rows)) {
		copy(s.spareKeys[lo:], keys[lo:hi])
		copy(oldRows[lo:], rows[lo:hi])
		for _, key := range keys[lo:hi] {
			counts[digit(key)]++
		}
	}
	var start, largest uint32
	for i, count := range counts {
		counts[i], start, largest = start, start+count, max(largest, count)
	}
	for lo, hi := range s.Watch.Steps(len(rows)) {
		for i, key := range s.spareKeys[lo:hi] {
			at := &counts[digit(key)]
			keys[*at], rows[*at] = key, oldRows[lo+i]
			*at++
		}
	}
	if shift == 0 {
		return
	}
	if largest <= insertionRows {
		insertionSort(rows, keys)
		return
	}
	for lo, hi := 0, 1; lo < len(keys); lo, hi = hi, hi+1 {
		for first := digit(keys[lo]); hi < len(keys) && digit(keys[hi]) == first; {
			hi++
		}
		s.byKeys(rows[lo:hi], keys[lo:hi])
	}
}

func ascends(keys []int64) bool {
	for i := 1; i < len(keys); i++ {
		if keys[i] < keys[i-1] {
			return false
		}
	}
	return true
}

func insertionSort(rows []uint32, keys []int64) {
	rows = rows[:len(keys)]
	for i := 1; i < len(keys); i++ {
		key, row, at := keys[i], rows[i], i
		for ; at > 0 && keys[at-1] > key; at-- {
			keys[at], rows[at] = keys[at-1], rows[at-1]
		}
		keys[at], rows[at] = key, row
	}
}
