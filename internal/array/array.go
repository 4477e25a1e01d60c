// Package array packs the elements of an array into one value of bytes, and reads them back.
//
// An array is its elements one after another, with no header. So the empty array is no bytes,
// joining two arrays joins their bytes, and arrays order by their bytes as SQL orders them: element
// by element, a NULL above every value. Arrays are stored on disk in this form.
//
//	fixed width   01, then the value in big-endian order, its sign arranged to sort as unsigned
//	interval      01, then its length in microseconds (16 bytes), its months and its days
//	text, bytes   01, then the bytes with 00 written as 01 01 and 01 as 01 02, then 00
//	NULL          02, then as many 00 as a value of fixed width has bytes, or else one
//
// No function panics on other bytes, such as those that lie under a NULL.
package array

import (
	"bytes"
	"iter"

	"freshet/internal/types"
)

const (
	markValue = 0x01
	markNull  = 0x02
	escape    = 0x01
	endOfText = 0x00
)

// Layout finds the elements in arrays of one type.
type Layout struct {
	// stride is the bytes of each packed element, or 0 where that varies.
	stride int
}

// LayoutOf returns the layout of arrays of an element type.
func LayoutOf(element types.Type) Layout {
	switch width := element.Width(); {
	case element.Kind == types.KindInterval:
		return Layout{1 + intervalBytes}
	case width > 0:
		return Layout{1 + width}
	}
	return Layout{}
}

// Len counts an array's elements.
func (l Layout) Len(packed []byte) int {
	if l.stride > 0 {
		return len(packed) / l.stride
	}
	return bytes.Count(packed, []byte{endOfText})
}

// Cut splits an array after its first n elements, or at its end.
func (l Layout) Cut(packed []byte, n int) (first, rest []byte) {
	end := 0
	if l.stride > 0 {
		end = min(n, len(packed)/l.stride) * l.stride
	}
	for ; l.stride == 0 && n > 0; n-- {
		size := bytes.IndexByte(packed[end:], endOfText) + 1
		if size == 0 {
			break
		}
		end += size
	}
	return packed[:end], packed[end:]
}

// Slice returns elements [lo, hi), counted from 0, or those of them that the array has.
func (l Layout) Slice(packed []byte, lo, hi int) []byte {
	lo = max(lo, 0)
	_, packed = l.Cut(packed, lo)
	packed, _ = l.Cut(packed, max(hi, lo)-lo)
	return packed
}

// Elements yields each element as an array of one.
func (l Layout) Elements(packed []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest, size := packed, l.stride; len(rest) > 0; rest = rest[size:] {
			if l.stride == 0 {
				size = bytes.IndexByte(rest, endOfText) + 1
			}
			if size == 0 || size > len(rest) || !yield(rest[:size]) {
				return
			}
		}
	}
}

// AppendNull adds a NULL element to an array.
func (l Layout) AppendNull(dst []byte) []byte {
	return append(append(dst, markNull), make([]byte, max(l.stride-1, 1))...)
}

// IsNull reports whether an array's first element is NULL.
func IsNull(element []byte) bool { return element[0] != markValue }
