package keymap

import (
	"encoding/binary"

	"freshet/internal/vector"
)

// A short text is packed into one or two words: its bytes, then zeros, and its length in the top
// byte. A longer one has a length there that no stored key has.

// textPart says where a text column lies in a packed key.
type textPart struct{ column, word, words int }

func (p textPart) longest() int { return 8*p.words - 1 }

// fits reports whether the selected rows, which are so many, are all short enough. It may judge by
// other stored values too.
func (p textPart) fits(v *vector.Vector, sel []uint32, rows int) bool {
	stored, _ := v.Locate(0)
	offsets, longest := stored.Offsets, int32(0)
	if len(offsets)-1 <= rows {
		for i, end := range offsets[1:] {
			longest = max(longest, end-offsets[i])
		}
	} else {
		for i := range rows {
			_, at := v.Locate(int(rowAt(sel, i)))
			longest = max(longest, offsets[at+1]-offsets[at])
		}
	}
	return int(longest) <= p.longest()
}

// keptBytes has, for each length, the masks of two words that keep so many bytes.
var keptBytes = func() (masks [16][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(0, n-8)) - 1}
	}
	return masks
}()

func (p textPart) pack(v *vector.Vector, rows []uint32, keys []packedSlot) {
	stored, _ := v.Locate(0)
	data, offsets, codes, rowMask := stored.Data, stored.Offsets, v.Codes, -bit(!v.Const)
	first, last, tooLong := p.word&1, (p.word+p.words-1)&1, p.longest()+1
	var padded [16]byte
	for i, at := range rows[:len(keys)] {
		if at &= rowMask; len(codes) > 0 {
			at = codes[at]
		}
		start, key := int(offsets[at]), &keys[i]
		length := min(int(offsets[at+1])-start, tooLong)
		if int(at) < len(stored.Nulls) && stored.Nulls[at] {
			key.nulls |= 1 << p.column
			continue
		}
		text := &padded
		if start+len(padded) <= len(data) {
			text = (*[16]byte)(data[start:])
		} else {
			copy(padded[:], data[start:])
		}
		masks := &keptBytes[length&(tooLong-1)&15]
		key.words[first] = binary.LittleEndian.Uint64(text[:]) & masks[0]
		key.words[last] |= binary.LittleEndian.Uint64(text[8:])&masks[1] | uint64(length)<<56
	}
}
