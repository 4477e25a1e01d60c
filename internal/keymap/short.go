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

// pack takes scratch of the length of rows.
func (p textPart) pack(v *vector.Vector, rows, scratch []uint32, keys []packedSlot) {
	stored, _ := v.Locate(0)
	switch {
	case v.Const:
		clear(scratch)
		rows = scratch
	case v.Dict != nil:
		vector.Gather(scratch, v.Codes, rows)
		rows = scratch
	}
	for done := 0; done < len(rows); done++ {
		if done += p.packWithin(stored.Data, stored.Offsets, rows[done:], keys[done:]); done < len(rows) {
			var padded [16]byte
			text := stored.Bytes(int(rows[done]))
			copy(padded[:], text)
			p.packWithin(padded[:], []int32{0, int32(len(text))}, []uint32{0}, keys[done:])
		}
	}
	for i := 0; i < len(rows) && len(stored.Nulls) > 0; i++ {
		if stored.Nulls[rows[i]] {
			clear(keys[i].words[p.word:][:p.words])
			keys[i].nulls |= 1 << p.column
		}
	}
}

// packWithin packs and counts the leading values at which two words can be read. It makes no call, so
// its state stays in registers.
func (p textPart) packWithin(data []byte, offsets []int32, rows []uint32, keys []packedSlot) int {
	keys = keys[:len(rows)]
	for i, at := range rows {
		start := int(uint32(offsets[at]))
		if start+16 > len(data) {
			return i
		}
		text, length := (*[16]byte)(data[start:start+16]), uint64(min(int(offsets[at+1])-start, 16))
		low, masks := binary.LittleEndian.Uint64(text[:]), &keptBytes[length&15]
		if p.words == 1 {
			keys[i].words[p.word&1] = low&masks[0]<<8>>8 | length<<56
		} else {
			keys[i].words[0], keys[i].words[1] = low&masks[0], binary.LittleEndian.Uint64(text[8:])&masks[1]|length<<56
		}
	}
	return len(rows)
}
