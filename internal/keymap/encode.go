package keymap

import (
	"encoding/binary"

	"freshet/internal/compare"
	"freshet/internal/vector"
)

// An encoded key is its columns' parts, one after another. It never leaves memory.
//
//	NULL          nullMark
//	fixed width   0, then the value's ordinals, in as many bytes as the type is wide
//	short text    its length, below longMark, then its bytes
//	long text     longMark, its length in 4 bytes, then its bytes
const (
	longMark = 0xfe
	nullMark = 0xff
)

// moveBytes is the size of the one move that copies any short value. It may write past the
// value, so as much is left spare after each key.
const moveBytes = 16

// encoder lays out a chunk of keys, a column at a time.
type encoder struct {
	buffer       []byte
	starts, ends [chunkRows]int
	// texts are the chunk's rows of the text columns.
	texts []textRows
	words []int64
}

// textRows is where some rows' values lie in a column's bytes.
type textRows struct {
	// lengths is -1 for a NULL.
	starts, lengths [chunkRows]int32
}

func (e *encoder) key(i int) []byte { return e.buffer[e.starts[i]:e.ends[i]] }

// encode lays out the keys of selected rows lo to hi.
func (e *encoder) encode(keys []*vector.Vector, sel []uint32, lo, hi int) {
	if sel != nil {
		sel = sel[lo:hi]
	}
	sizes := e.ends[:hi-lo]
	clear(sizes)
	e.texts = vector.Sized(e.texts, len(keys))
	common := moveBytes
	for i, key := range keys {
		if width := key.Type.Width(); width > 0 {
			common += 1 + width
		} else {
			e.texts[i].locate(key, sel, lo, sizes)
			common += 1 + 4
		}
	}
	total := 0
	for i, size := range sizes {
		e.starts[i], e.ends[i] = total, total
		total += common + size
	}
	e.buffer = vector.Sized(e.buffer, total)
	for i, key := range keys {
		switch {
		case key.Type.Width() == 0:
			stored, _ := key.Locate(int(rowAt(sel, 0)))
			e.texts[i].write(e.buffer, e.ends[:hi-lo], stored.Data)
		case sel == nil:
			part := key.Slice(lo, hi)
			e.writeFixed(&part, nil)
		default:
			e.writeFixed(key, sel)
		}
	}
}

// locate finds the selected rows, or else those from lo on, and adds their lengths to sizes.
func (t *textRows) locate(v *vector.Vector, sel []uint32, lo int, sizes []int) {
	starts, lengths := t.starts[:len(sizes)], t.lengths[:len(sizes)]
	switch {
	case sel == nil && v.IsFlat() && len(v.Nulls) == 0:
		copy(starts, v.Offsets[lo:])
		for i, end := range v.Offsets[lo+1:][:len(sizes)] {
			lengths[i] = end - starts[i]
			sizes[i] += int(lengths[i])
		}
	case sel == nil && v.Dict != nil && len(v.Dict.Nulls) == 0:
		offsets := v.Dict.Offsets
		for i, code := range v.Codes[lo:][:len(sizes)] {
			starts[i], lengths[i] = offsets[code], offsets[int(code)+1]-offsets[code]
			sizes[i] += int(lengths[i])
		}
	default:
		for i := range sizes {
			row := lo + i
			if sel != nil {
				row = int(sel[i])
			}
			stored, at := v.Locate(row)
			starts[i], lengths[i] = stored.Offsets[at], stored.Offsets[at+1]-stored.Offsets[at]
			sizes[i] += int(lengths[i])
			if len(stored.Nulls) > 0 && stored.Nulls[at] {
				lengths[i] = -1
			}
		}
	}
}

// write extends each key by its text. Nearly all are short, and go through a loop that makes no
// call and so keeps its state in registers.
func (t *textRows) write(buffer []byte, ends []int, data []byte) {
	for i := 0; i < len(ends); i++ {
		if i += writeShort(buffer, ends[i:], data, t.starts[i:], t.lengths[i:]); i == len(ends) {
			return
		}
		part := buffer[ends[i]:ends[i]]
		switch start, length := t.starts[i], t.lengths[i]; {
		case length < 0:
			part = append(part, nullMark)
		case length < longMark:
			part = append(append(part, byte(length)), data[start:start+length]...)
		default:
			part = binary.LittleEndian.AppendUint32(append(part, longMark), uint32(length))
			part = append(part, data[start:start+length]...)
		}
		ends[i] += len(part)
	}
}

// writeShort writes texts until one cannot be copied in a single move, and counts them.
func writeShort(buffer []byte, ends []int, data []byte, starts, lengths []int32) int {
	starts, lengths = starts[:len(ends)], lengths[:len(ends)]
	for i, end := range ends {
		start, length := int(starts[i]), lengths[i]
		if uint32(length) > moveBytes || start+moveBytes > len(data) {
			return i
		}
		part := (*[1 + moveBytes]byte)(buffer[end : end+1+moveBytes : end+1+moveBytes])
		value := [moveBytes]byte(data[start : start+moveBytes : start+moveBytes])
		part[0], *(*[moveBytes]byte)(part[1:]) = byte(length), value
		ends[i] = end + 1 + int(length)
	}
	return len(ends)
}

func (e *encoder) writeFixed(v *vector.Vector, sel []uint32) {
	buffer, width, nullable := e.buffer, v.Type.Width(), v.MayHaveNulls()
	for word := range compare.Words(v.Type) {
		e.words = compare.Ordinals(e.words, v, sel, word)
		for i, end := range e.ends[:len(e.words)] {
			binary.LittleEndian.PutUint64(buffer[end+1+8*word:], uint64(e.words[i]))
		}
	}
	for i, end := range e.ends[:len(e.words)] {
		if nullable && v.IsNull(int(rowAt(sel, i))) {
			buffer[end], e.ends[i] = nullMark, end+1
		} else {
			buffer[end], e.ends[i] = 0, end+1+width
		}
	}
}
