package function

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// The functions of this file go through UTF-8 eight bytes at a time, since most text is ASCII.

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
func textOf(b []byte) string  { return unsafe.String(unsafe.SliceData(b), len(b)) }

func wordAt(s string) uint64 { return binary.LittleEndian.Uint64(bytesOf(s)) }

func isASCII(s string) bool {
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= wordAt(s)
	}
	for i := range len(s) {
		seen |= uint64(s[i])
	}
	return seen&highBits == 0
}

func countCharacters(s string) int {
	count := len(s)
	for ; len(s) >= 8; s = s[8:] {
		word := wordAt(s)
		count -= bits.OnesCount64(word &^ (word << 1) & highBits)
	}
	for i := range len(s) {
		if !utf8.RuneStart(s[i]) {
			count--
		}
	}
	return count
}

// boundary returns the offset after s's first n characters, or before its last -n.
func boundary(s string, n int64) int {
	if n < 0 {
		at := len(s)
		for n < 0 && at > 0 {
			if at--; utf8.RuneStart(s[at]) {
				n++
			}
		}
		return at
	}
	at := 0
	for ; n >= 8 && at+8 <= len(s) && wordAt(s[at:])&highBits == 0; n -= 8 {
		at += 8
	}
	for ; at < len(s); at++ {
		if utf8.RuneStart(s[at]) {
			if n--; n < 0 {
				break
			}
		}
	}
	return at
}

// byteBoundary is boundary for bytes, and an n that is not negative.
func byteBoundary(s string, n int64) int { return int(min(n, int64(len(s)))) }

// appendMapped drops the characters for which f is negative.
func appendMapped(dst []byte, s string, f func(rune) rune) []byte {
	for _, c := range s {
		if c = f(c); c >= 0 {
			dst = utf8.AppendRune(dst, c)
		}
	}
	return dst
}

func appendLower(dst []byte, s string) []byte { return appendRecased(dst, s, 'A', unicode.ToLower) }
func appendUpper(dst []byte, s string) []byte { return appendRecased(dst, s, 'a', unicode.ToUpper) }

// appendFolded maps the letters that differ only in case to one of them.
func appendFolded(dst []byte, s string) []byte {
	return appendRecased(dst, s, 'A', func(c rune) rune {
		if c == 'İ' || c == 'ı' { // Turkish pairs these with i and I, and other languages do not
			return c
		}
		return unicode.ToLower(unicode.ToUpper(c))
	})
}

// appendRecased flips the case of the 26 ASCII letters from first on, and leaves other text to f.
func appendRecased(dst []byte, s string, first byte, f func(rune) rune) []byte {
	for ; len(s) >= 8 && wordAt(s)&highBits == 0; s = s[8:] {
		word := wordAt(s)
		letters := (word + uint64(0x80-first)*eachByte) &^ (word + uint64(0x80-first-26)*eachByte) & highBits
		dst = binary.LittleEndian.AppendUint64(dst, word^letters>>2)
	}
	for i := range len(s) {
		c := s[i]
		if c >= utf8.RuneSelf {
			return appendMapped(dst, s[i:], f)
		}
		if c-first < 26 {
			c ^= ' '
		}
		dst = append(dst, c)
	}
	return dst
}

func appendCapitalized(dst []byte, s string) []byte {
	inWord := false
	return appendMapped(dst, s, func(c rune) rune {
		continues := inWord
		if inWord = unicode.IsLetter(c) || unicode.IsDigit(c); continues {
			return unicode.ToLower(c)
		}
		return unicode.ToUpper(c)
	})
}

func appendReversed(dst []byte, s string) []byte {
	if isASCII(s) {
		return appendReversedBytes(dst, s)
	}
	for s != "" {
		last := boundary(s, -1)
		dst, s = append(dst, s[last:]...), s[:last]
	}
	return dst
}

func appendReversedBytes(dst []byte, s string) []byte {
	dst = append(dst, s...)
	slices.Reverse(dst[len(dst)-len(s):])
	return dst
}
