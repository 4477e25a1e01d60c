package jsonb

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The characters that have a short escape, and the letter of each.
const (
	escapedCharacters = "\"\\\b\f\n\r\t"
	escapeLetters     = "\"\\bfnrt"
)

// AppendQuoted spells text as a JSON string.
func AppendQuoted[S ~string | ~[]byte](dst []byte, text S) []byte {
	dst = append(dst, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(dst, text[start:i]...), i+1
		if at := strings.IndexByte(escapedCharacters, c); at >= 0 {
			dst = append(dst, '\\', escapeLetters[at])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), []byte{c})
		}
	}
	return append(append(dst, text[start:]...), '"')
}

// AppendUnquoted adds the text that a JSON string spells.
func AppendUnquoted(dst, quoted []byte) []byte {
	for rest := inside(quoted); ; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 {
			return append(dst, rest...)
		}
		r, size := unescape(rest[at:])
		dst, rest = utf8.AppendRune(append(dst, rest[:at]...), r), rest[at+size:]
	}
}

// AppendText adds a string without its quotes, and any other value as it is written.
func AppendText(dst, value []byte) []byte {
	if value = Trim(value); KindOf(value) == String {
		return AppendUnquoted(dst, value)
	}
	return append(dst, value...)
}

// Spells reports whether a JSON string stands for some text.
func Spells(quoted []byte, text string) bool {
	switch written := inside(quoted); {
	case len(written) < len(text):
		return false
	case len(written) == len(text):
		return string(written) == text && strings.IndexByte(text, '\\') < 0
	case bytes.IndexByte(written, '\\') < 0:
		return false
	}
	return string(AppendUnquoted(make([]byte, 0, 64), quoted)) == text
}

// inside takes off a value's quotes or brackets.
func inside(value []byte) []byte {
	if len(value) < 2 {
		return nil
	}
	return value[1 : len(value)-1]
}

// unescape reads the escape that text starts with. Half a surrogate pair gives -1.
func unescape(text []byte) (r rune, size int) {
	const unitSize = len(`\u0000`)
	r = codeUnit(text)
	switch {
	case len(text) < 2:
		return -1, 1
	case r < 0:
		if at := strings.IndexByte(escapeLetters, text[1]); at >= 0 {
			return rune(escapedCharacters[at]), 2
		}
		return rune(text[1]), 2
	case !utf16.IsSurrogate(r):
		return r, unitSize
	}
	if r = utf16.DecodeRune(r, codeUnit(text[unitSize:])); r == utf8.RuneError {
		return -1, unitSize
	}
	return r, 2 * unitSize
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text []byte) rune {
	var unit [2]byte
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(unit[:], text[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}
