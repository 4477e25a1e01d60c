package jsonb

import (
	"bytes"
	"encoding/binary"

	"freshet/internal/array"
)

// AppendKey adds bytes that order JSONB values as PostgreSQL does, and are equal exactly when the
// values are, so that 1.0 has the key of 1. No key is a prefix of another. Indexes store them.
//
//	any value       its Kind plus 1, then one of
//	string          its text, as an element of an array
//	number          00, 01 or 02 for its sign; unless it is zero, the place of its first digit in
//	                4 bytes, its digits from there without trailing zeros, and 00, all inverted
//	                if it is negative
//	boolean         f or t
//	array, object   the number of items in 4 bytes, then the key of each name and each value
//
// An empty array that is the whole value is 00, since PostgreSQL puts it below null.
func AppendKey(dst, value []byte) []byte {
	if string(value) == "[]" {
		return append(dst, 0)
	}
	return appendKey(dst, value)
}

func appendKey(dst, value []byte) []byte {
	kind := KindOf(value)
	dst = append(dst, byte(kind)+1)
	switch kind {
	case Null:
		return dst
	case String:
		if bytes.IndexByte(value, '\\') < 0 {
			return array.AppendBytes(dst, inside(value))
		}
		return array.AppendBytes(dst, AppendUnquoted(make([]byte, 0, 64), value))
	case Number:
		return appendNumberKey(dst, value)
	case Boolean:
		return append(dst, value[0])
	}
	countAt, count := len(dst), uint32(0)
	dst = append(dst, 0, 0, 0, 0)
	for key, item := range Items(value) {
		if key != nil {
			dst = appendKey(dst, key)
		}
		dst, count = appendKey(dst, item), count+1
	}
	binary.BigEndian.PutUint32(dst[countAt:], count)
	return dst
}

func appendNumberKey(dst, number []byte) []byte {
	number, negative := bytes.CutPrefix(number, []byte{'-'})
	significant := bytes.TrimLeft(number, "0.")
	if len(significant) == 0 {
		return append(dst, 1)
	}
	whole, _, _ := bytes.Cut(number, []byte{'.'})
	place := len(whole) - (len(number) - len(significant))
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, 2), uint32(place)^1<<31)
	before, after, _ := bytes.Cut(bytes.TrimRight(significant, "0."), []byte{'.'})
	dst = append(append(append(dst, before...), after...), 0)
	if negative {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		dst[start] = 0
	}
	return dst
}
