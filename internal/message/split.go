package message

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"unicode/utf8"
)

// Span is where a value lies in its text.
type Span struct{ Lo, Hi uint32 }

// Splitter finds the cells of CSV rows.
type Splitter struct {
	// Separator is one character.
	Separator string
	// Spaced says that spaces after a separator belong to no cell.
	Spaced bool
}

// Padding is the room that a Splitter's text needs past its end, so that a word can be read at any place.
const Padding = 8

const quotingRule = "; a field that holds a quote must be quoted, with that quote doubled"

var (
	errOpenQuote  = errors.New(`extraneous or missing " in a quoted field` + quotingRule)
	errStrayQuote = errors.New(`a stray "` + quotingRule)
)

// Row adds the cells of the row that starts at a place, and takes their quotes off in place. The
// text ends with a line end. It returns where the next row starts, and the line ends within cells.
func (s Splitter) Row(cells []Span, text []byte, at int) (_ []Span, next, breaks int, err error) {
	padded, mark := text[:len(text)+Padding], s.Separator[0]
	simple := len(s.Separator) == 1 && !s.Spaced
	for {
		if simple && text[at] != '"' {
			cells, at = appendBareCells(cells, padded, at, mark)
		}
		for s.Spaced && text[at] == ' ' {
			at++
		}
		var hi int
		lo := at
		if text[at] == '"' {
			var passed int
			lo++
			if hi, at, passed = unquote(padded, lo, len(text)); at < 0 {
				return cells, 0, 0, errOpenQuote
			}
			if breaks += passed; text[at] == '\r' && text[at+1] == '\n' {
				at++
			}
		} else {
			for at = nextStop(padded, at, mark); text[at] >= utf8.RuneSelf && !bytes.HasPrefix(text[at:], []byte(s.Separator)); {
				at = nextStop(padded, at+1, mark)
			}
			if hi = at; text[at] == '\n' && hi > lo && text[hi-1] == '\r' {
				hi--
			}
		}
		cells = append(cells, Span{uint32(lo), uint32(hi)})
		switch {
		case text[at] == mark && (len(s.Separator) == 1 || bytes.HasPrefix(text[at:], []byte(s.Separator))):
			at += len(s.Separator)
		case text[at] == '\n':
			return cells, at + 1, breaks, nil
		default:
			return cells, 0, 0, errStrayQuote
		}
	}
}

// matches has the high bit set in each byte of a word that equals b.
func matches(word uint64, b byte) uint64 {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	word ^= ones * uint64(b)
	return ^(word&lows + lows | word | lows)
}

// nextStop finds the next mark, quote or line end.
func nextStop(padded []byte, at int, mark byte) int {
	for ; ; at += Padding {
		word := binary.LittleEndian.Uint64(padded[at:])
		if found := matches(word, mark) | matches(word, '"') | matches(word, '\n'); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
}

// appendBareCells adds the cells that a mark ends before the next quote or line end, and returns
// where the cell after them starts.
func appendBareCells(cells []Span, padded []byte, lo int, mark byte) ([]Span, int) {
	for at := lo; ; at += Padding {
		word := binary.LittleEndian.Uint64(padded[at:])
		stops := matches(word, '"') | matches(word, '\n')
		for marks := matches(word, mark) & (stops&-stops - 1); marks != 0; marks &= marks - 1 {
			hi := at + bits.TrailingZeros64(marks)/8
			cells, lo = append(cells, Span{uint32(lo), uint32(hi)}), hi+1
		}
		if stops != 0 {
			return cells, lo
		}
	}
}

// unquote makes padded[lo:hi] the text of the quoted field that starts at lo. It returns the place
// after the closing quote, or -1 if there is none before end, and the number of line ends passed.
func unquote(padded []byte, lo, end int) (hi, next, breaks int) {
	for hi, next = lo, lo; next < end; hi, next = hi+1, next+1 {
		stop := nextStop(padded, next, '"')
		if hi != next {
			copy(padded[hi:], padded[next:stop])
		}
		switch hi, next = hi+stop-next, stop; {
		case padded[stop] == '\n':
			breaks++
		case padded[stop+1] == '"':
			next++
		default:
			return hi, stop + 1, breaks
		}
		padded[hi] = padded[stop]
	}
	return 0, -1, 0
}
