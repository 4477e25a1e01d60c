// Package jsonb reads, orders and normalizes JSON text.
//
// A JSON value is text that Validate accepts. A JSONB value is such text in normal form, which is
// how PostgreSQL prints jsonb: one space after each comma and colon, keys unique and ordered by
// length and then by bytes, numbers without exponents, and only the escapes that are needed. Every
// part of a value is a value too, so reading one copies nothing, and clients get it as it is stored.
//
// The readers take text that is valid, and do not panic on any other.
package jsonb

import (
	"bytes"
	"encoding/json"
	"iter"

	"freshet/internal/sqlerr"
)

// Kind is what a value holds. The kinds are in the order that JSONB sorts them in.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// KindOf returns the kind of a value.
func KindOf(value []byte) Kind {
	if value = skipSpace(value); len(value) == 0 {
		return Null
	}
	switch value[0] {
	case 'n':
		return Null
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// Validate refuses what is not JSON, and an escape that stands for half a character.
func Validate(text []byte) error {
	s := scanner{text: text}
	if cause := s.fault(s.valid()); cause != "" {
		return invalid(text, cause)
	}
	return nil
}

// fault says what is wrong with text that has been scanned, or returns "".
func (s *scanner) fault(wellFormed bool) string {
	if !wellFormed {
		return json.Unmarshal(s.text, new(json.RawMessage)).Error()
	}
	for rest := s.text; s.escapes; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 {
			break
		}
		r, size := unescape(rest[at:])
		if r < 0 {
			return string(rest[at:at+size]) + " is half of a surrogate pair"
		}
		rest = rest[at+size:]
	}
	return ""
}

func invalid(text []byte, cause string) error {
	return sqlerr.New(sqlerr.InvalidText, "invalid input syntax for type json: %s, in %.100q", cause, text)
}

// Trim takes the white space off both ends of a value.
func Trim(value []byte) []byte { return bytes.TrimRight(skipSpace(value), " \t\r\n") }

func skipSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// skipMark passes a bracket, a comma or a colon, with the space around it.
func skipMark(text []byte) []byte {
	text = skipSpace(text)
	return skipSpace(text[min(1, len(text)):])
}

// skipComma passes what lies between an item and the next one or the closing bracket.
func skipComma(text []byte) []byte {
	if text = skipSpace(text); len(text) > 0 && text[0] == ',' {
		return skipSpace(text[1:])
	}
	return text
}

func hasItem(text []byte) bool { return len(text) > 0 && text[0] != ']' && text[0] != '}' }

// cutValue splits text, which is not empty, after the value that it starts with.
func cutValue(text []byte) (value, rest []byte) {
	end := 1
	switch text[0] {
	case '"':
		end = stringEnd(text, 0)
	case '[', '{':
		for depth := 1; depth > 0 && end < len(text); {
			if c := text[end]; c == '"' {
				end = stringEnd(text, end)
			} else {
				depth, end = depth+int(nesting[c]), end+1
			}
		}
	default:
		for end < len(text) && text[end] > ' ' && text[end] != ',' && nesting[text[end]] == 0 {
			end++
		}
	}
	return text[:end], text[end:]
}

var nesting = [256]int8{'[': 1, '{': 1, ']': -1, '}': -1}

// stringEnd returns the place after the string whose opening quote is at start.
func stringEnd(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// Items yields the members of an object, each key as a JSON string, or the elements of an array
// with nil keys. A scalar has none.
func Items(value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, item []byte) bool) {
		kind := KindOf(value)
		if kind < Array {
			return
		}
		var key, item []byte
		for rest := skipMark(value); hasItem(rest); rest = skipComma(rest) {
			if kind == Object {
				key, rest = cutValue(rest)
				if rest = skipMark(rest); len(rest) == 0 {
					return
				}
			}
			if item, rest = cutValue(rest); !yield(key, item) {
				return
			}
		}
	}
}

// Len counts a value's items.
func Len(value []byte) (n int) {
	for range Items(value) {
		n++
	}
	return n
}

// Field returns an object's member, or nil. Where keys are not known to be unique, the last counts.
func Field(value []byte, name string, unique bool) (found []byte) {
	if KindOf(value) != Object {
		return nil
	}
	for key, item := range Items(value) {
		if Spells(key, name) {
			if found = item; unique {
				break
			}
		}
	}
	return found
}

// Element returns an array's element, counted from 0 or back from -1, or nil.
func Element(value []byte, index int) []byte {
	if KindOf(value) != Array {
		return nil
	}
	if index < 0 {
		index += Len(value)
	}
	for _, item := range Items(value) {
		if index == 0 {
			return item
		}
		index--
	}
	return nil
}
