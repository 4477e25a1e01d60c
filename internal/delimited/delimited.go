// Package delimited finds the cells and rows of CSV and its kin, eight bytes at a time.
//
// Besides the line end it knows two bytes: the mark that ends a cell, and a special one, such as a
// quote, at which it hands over to its caller. The text must end with a line end, and be followed
// by Padding bytes of anything.
package delimited

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Padding lets a word be read at any place in the text.
const Padding = 8

// Cell is the bytes [Lo, Hi) of the text.
type Cell struct{ Lo, Hi uint32 }

// matches has the high bit set in each byte of a word that equals b.
func matches(word uint64, b byte) uint64 {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	word ^= ones * uint64(b)
	return ^(word&lows + lows | word | lows)
}

// NextStop finds the next mark, special byte or line end.
func NextStop(padded []byte, at int, mark, special byte) int {
	for ; ; at += Padding {
		word := binary.LittleEndian.Uint64(padded[at:])
		if found := matches(word, mark) | matches(word, special) | matches(word, '\n'); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
}

// AppendBareCells adds the cells that a mark ends before the next special byte or line end, and
// returns where the cell after them starts.
func AppendBareCells(cells []Cell, padded []byte, lo int, mark, special byte) ([]Cell, int) {
	for at := lo; ; at += Padding {
		word := binary.LittleEndian.Uint64(padded[at:])
		stops := matches(word, special) | matches(word, '\n')
		for marks := matches(word, mark) & (stops&-stops - 1); marks != 0; marks &= marks - 1 {
			hi := at + bits.TrailingZeros64(marks)/8
			cells, lo = append(cells, Cell{uint32(lo), uint32(hi)}), hi+1
		}
		if stops != 0 {
			return cells, lo
		}
	}
}

// AppendGrid adds all the cells of a text that has no special byte, and reports whether each of its
// rows has so many. It branches once for a block of 64 bytes, where going by rows does for each word.
func AppendGrid(cells []Cell, padded []byte, mark byte, width int) (_ []Cell, ok bool) {
	// gather moves the lowest bit of each byte into the highest byte.
	const gather = 0x0102040810204080
	text, first, lo := padded[:len(padded)-Padding], len(cells), uint32(0)
	for block := 0; block < len(text); block += 64 {
		size, ends := min(64, len(text)-block), uint64(0)
		for at := 0; at < size; at += Padding {
			word := binary.LittleEndian.Uint64(padded[block+at:])
			ends |= (matches(word, mark) | matches(word, '\n')) >> 7 * gather >> 56 << (at & 63)
		}
		for ends &= ^uint64(0) >> (64 - size); ends != 0; ends &= ends - 1 {
			hi := uint32(block + bits.TrailingZeros64(ends))
			cells, lo = append(cells, Cell{lo, hi}), hi+1
		}
	}
	for last := first + width - 1; last < len(cells); last += width {
		if text[cells[last].Hi] != '\n' {
			return cells, false
		}
	}
	return cells, len(cells)-first == width*bytes.Count(text, []byte{'\n'})
}

// AppendQuotedCells adds, without their quotes, the cells from lo on that are quoted whole, hold no
// quote or line end, and are ended by a mark. It returns where the cell after them starts.
func AppendQuotedCells(cells []Cell, padded []byte, lo int, mark, quote byte) ([]Cell, int) {
	for padded[lo] == quote {
		hi, stops := lo+1-Padding, uint64(0)
		for stops == 0 {
			hi += Padding
			word := binary.LittleEndian.Uint64(padded[hi:])
			stops = matches(word, quote) | matches(word, '\n')
		}
		if hi += bits.TrailingZeros64(stops) / 8; padded[hi] != quote || padded[hi+1] != mark {
			break
		}
		cells, lo = append(cells, Cell{uint32(lo + 1), uint32(hi)}), hi+2
	}
	return cells, lo
}

// EndOfRows is the place after the last line end that is outside quotes, or 0. It needs no padding,
// and takes a quote within quotes to be doubled.
func EndOfRows(data []byte, quote byte) int {
	quotes := bytes.Count(data, []byte{quote})
	for end := len(data); ; {
		at := bytes.LastIndexByte(data[:end], '\n')
		if quotes -= bytes.Count(data[at+1:end], []byte{quote}); at < 0 || quotes%2 == 0 {
			return at + 1
		}
		end = at
	}
}
