package message

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"freshet/internal/delimited"
)

// Span is where a value lies in its text.
type Span = delimited.Cell

// Splitter finds the cells of CSV rows.
type Splitter struct {
	// Separator is one character.
	Separator string
	// Spaced says that spaces after a separator belong to no cell.
	Spaced bool
}

const quotingRule = "; a field that holds a quote must be quoted, with that quote doubled"

var (
	errOpenQuote  = errors.New(`extraneous or missing " in a quoted field` + quotingRule)
	errStrayQuote = errors.New(`a stray "` + quotingRule)
)

// Row adds the cells of the row that starts at a place, and takes their quotes off in place. The
// text is as package delimited needs it. It returns where the next row starts, and the line ends within cells.
func (s Splitter) Row(cells []Span, text []byte, at int) (_ []Span, next, breaks int, err error) {
	padded, mark := text[:len(text)+delimited.Padding], s.Separator[0]
	simple := len(s.Separator) == 1 && !s.Spaced
	for {
		if simple && text[at] != '"' {
			cells, at = delimited.AppendBareCells(cells, padded, at, mark, '"')
		}
		if simple && text[at] == '"' {
			if cells, at = delimited.AppendQuotedCells(cells, padded, at, mark, '"'); text[at] != '"' {
				continue
			}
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
			for at = delimited.NextStop(padded, at, mark, '"'); text[at] >= utf8.RuneSelf && !bytes.HasPrefix(text[at:], []byte(s.Separator)); {
				at = delimited.NextStop(padded, at+1, mark, '"')
			}
			if hi = at; text[at] == '\n' && hi > lo && text[hi-1] == '\r' {
				hi--
			}
		}
		cells = append(cells, Span{Lo: uint32(lo), Hi: uint32(hi)})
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

// unquote makes padded[lo:hi] the text of the quoted field that starts at lo. It returns the place
// after the closing quote, or -1 if there is none before end, and the number of line ends passed.
func unquote(padded []byte, lo, end int) (hi, next, breaks int) {
	for hi, next = lo, lo; next < end; hi, next = hi+1, next+1 {
		stop := delimited.NextStop(padded, next, '"', '"')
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
