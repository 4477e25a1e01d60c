package keymap

import (
	"encoding/binary"

	"freshet/internal/vector"
)

// A short text is packed into half a word, one or two: its bytes, then zeros, and its length in the top
// byte. A longer one has a length there that no stored key has.

// textPart says where a text column lies in a packed key.
type textPart struct{ column, word, shift, bytes int }

func (p textPart) longest() int { return p.bytes - 1 }

// placeTexts shares out evenly the words of a key that are not taken. It reports false if they are too few.
func placeTexts(texts []textPart, taken int) bool {
	for _, bytes := range [...]int{16, 8, 4} {
		if 8*taken+bytes*len(texts) <= 16 {
			for i := range texts {
				at := 8*taken + bytes*i
				texts[i].word, texts[i].shift, texts[i].bytes = at/8, at%8*8, bytes
			}
			return true
		}
	}
	return false
}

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

// packCoded is pack for a small dictionary, whose entries it packs once.
func (p textPart) packCoded(c *call, v *vector.Vector, rows []uint32, keys []packedSlot) {
	entries := c.packedEntries[:v.Dict.Len]
	clear(entries)
	p.pack(v.Dict, vector.Iota(c.places[:], 0, len(entries)), nil, entries)
	for i, row := range rows[:len(keys)] {
		key, entry := &keys[i], &entries[v.Codes[row]]
		key.words[0] |= entry.words[0]
		key.words[1] |= entry.words[1]
		key.nulls |= entry.nulls
	}
}

// pack takes scratch of the length of rows, unless the vector is flat.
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
			keys[i].words[p.word] &^= keptBytes[min(p.bytes, 8)][0] << p.shift
			if p.bytes == 16 {
				keys[i].words[1] = 0
			}
			keys[i].nulls |= 1 << p.column
		}
	}
}

// packWithin packs and counts the leading values at which two words can be read. It makes no call, so
// its state stays in registers.
func (p textPart) packWithin(data []byte, offsets []int32, rows []uint32, keys []packedSlot) int {
	keys, lengthShift := keys[:len(rows)], 8*p.longest()&63
	for i, at := range rows {
		start := int(uint32(offsets[at]))
		if start+16 > len(data) {
			return i
		}
		text, length := (*[16]byte)(data[start:start+16]), uint64(min(int(offsets[at+1])-start, p.bytes))
		low, masks := binary.LittleEndian.Uint64(text[:]), &keptBytes[length&15]
		if p.bytes < 16 {
			keys[i].words[p.word&1] |= (low&masks[0]&(1<<lengthShift-1) | length<<lengthShift) << (p.shift & 63)
		} else {
			keys[i].words[0], keys[i].words[1] = low&masks[0], binary.LittleEndian.Uint64(text[8:])&masks[1]|length<<56
		}
	}
	return len(rows)
}
