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
	"slices"

	"freshet/internal/simd"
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
// rows has so many. It takes no branch for a cell, where going by rows does for each word.
func AppendGrid(cells []Cell, text []byte, mark byte, width int) (_ []Cell, ok bool) {
	const stretch = 2048
	var mask [stretch / 64]uint64
	var room [stretch]uint32
	first, lo := len(cells), uint32(0)
	for at := 0; at < len(text); at += stretch {
		part := text[at:min(at+stretch, len(text))]
		simd.Either(mask[:], part, mark, '\n')
		ends, had := simd.Select(room[:], mask[:simd.MaskWords(len(part))]), len(cells)
		cells = slices.Grow(cells, len(ends))[:had+len(ends)]
		for i, end := range ends {
			hi := uint32(at) + end
			cells[had+i], lo = Cell{lo, hi}, hi+1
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
