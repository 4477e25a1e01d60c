package jsonb

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// maxNesting is the depth to which text is JSON, as it is for encoding/json.
const maxNesting = 10_000

// scanner judges text as encoding/json does, several times faster, and names no fault. Each method
// takes the place of a part, and returns the place after it or else refused.
type scanner struct {
	text    []byte
	escapes bool
}

const refused = -1

func (s *scanner) valid() bool {
	end := s.value(s.space(0), 0)
	return end != refused && s.space(end) == len(s.text)
}

// at is 0 past the end, which no part allows.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) space(i int) int {
	for c := s.at(i); c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r'); c = s.at(i) {
		i++
	}
	return i
}

func (s *scanner) value(i, depth int) int {
	switch s.at(i) {
	case '"':
		return s.quoted(i)
	case '{':
		return s.items(i, '}', depth+1)
	case '[':
		return s.items(i, ']', depth+1)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	}
	return s.number(i)
}

func (s *scanner) items(i int, closing byte, depth int) int {
	if depth > maxNesting {
		return refused
	}
	if i = s.space(i + 1); s.at(i) == closing {
		return i + 1
	}
	for {
		if closing == '}' {
			if s.at(i) != '"' {
				return refused
			}
			if i = s.space(s.quoted(i)); s.at(i) != ':' {
				return refused
			}
			i = s.space(i + 1)
		}
		switch i = s.space(s.value(i, depth)); s.at(i) {
		case closing:
			return i + 1
		case ',':
			i = s.space(i + 1)
		default:
			return refused
		}
	}
}

func (s *scanner) word(i int, word string) int {
	if end := i + len(word); end <= len(s.text) && string(s.text[i:end]) == word {
		return end
	}
	return refused
}

func (s *scanner) quoted(i int) int {
	for i++; ; i++ {
		i = s.plain(i)
		switch c := s.at(i); {
		case c == '"':
			return i + 1
		case c < ' ':
			return refused
		case c == '\\':
			if s.escapes = true; codeUnit(s.text[i:]) < 0 && bytes.IndexByte([]byte(escapeLetters+"/"), s.at(i+1)) < 0 {
				return refused
			}
			i++
		}
	}
}

// plain passes, a word at a time, bytes that are no quote, backslash or control character.
func (s *scanner) plain(i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s.text); i += 8 {
		word := binary.LittleEndian.Uint64(s.text[i:])
		// A borrow can flag a later byte wrongly, but never the first.
		if stops := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')) &^ word & highs; stops != 0 {
			return i + bits.TrailingZeros64(stops)/8
		}
	}
	return i
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.at(i)|0x20 == 'e' {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *scanner) digits(start int) int {
	i := start
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return refused
	}
	return i
}
