package keymap

import (
	"encoding/binary"
	"math"
	"slices"

	"freshet/internal/compare"
	"freshet/internal/vector"
)

// An encoded key is the parts of its text columns, then those of the rest. It never leaves memory.
//
//	short text    its length, below longMark, then its bytes
//	long text     longMark, its length in 4 bytes, then its bytes
//	NULL text     nullMark
//	fixed width   0 and the value's ordinals, in as many bytes as the type is wide;
//	              or nullMark and as many zeros
const (
	longMark = 0xfe
	nullMark = 0xff
)

const (
	// moveBytes is the size of the one move that copies any short value. It may read and write
	// past the value, so as much is left spare after each key.
	moveBytes = 16
	// paddedBytes is the size up to which a column is copied to have room for such moves. In a
	// larger one, few values lie too near the end.
	paddedBytes = 1024
)

// encoder lays out the keys of one call, a chunk at a time.
type encoder struct {
	texts      []textColumn
	fixed      []*vector.Vector
	fixedBytes int

	buffer       []byte
	starts, ends [chunkRows]int
	padded       []byte
	words        []int64
}

// textColumn is a vector of any form, laid out for the encoding loop.
type textColumn struct {
	data    []byte
	offsets []int32
	nulls   []bool
	codes   []uint32
	// rowMask is 0 for a constant, and otherwise all ones.
	rowMask uint32
}

func (e *encoder) bind(keys []*vector.Vector) {
	e.fixedBytes, e.padded = 0, e.padded[:0]
	for _, key := range keys {
		if width := key.Type.Width(); width > 0 {
			e.fixed, e.fixedBytes = append(e.fixed, key), e.fixedBytes+1+width
			continue
		}
		stored, _ := key.Locate(0)
		text := textColumn{data: stored.Data, offsets: stored.Offsets, nulls: stored.Nulls, codes: key.Codes, rowMask: math.MaxUint32}
		if key.Const {
			text.rowMask = 0
		}
		if at := len(e.padded); len(text.data) <= paddedBytes {
			e.padded = append(append(e.padded, text.data...), make([]byte, moveBytes)...)
			text.data = e.padded[at:]
		}
		e.texts = append(e.texts, text)
	}
}

// unbind lets go of the caller's vectors.
func (e *encoder) unbind() {
	clear(e.texts)
	clear(e.fixed)
	e.texts, e.fixed = e.texts[:0], e.fixed[:0]
}

func (e *encoder) key(i int) []byte { return e.buffer[e.starts[i]:e.ends[i]] }

// encode lays out the keys of up to chunkRows rows.
func (e *encoder) encode(rows []uint32) {
	shortKey := len(e.texts)*(1+moveBytes) + e.fixedBytes + moveBytes
	end := 0
	for i, row := range rows {
		e.reserve(end + shortKey)
		e.starts[i] = end
		for texts := e.texts; len(texts) > 0; texts = texts[1:] {
			if texts, end = writeShort(e.buffer, end, texts, row); len(texts) == 0 {
				break
			}
			end = e.writeAny(end, &texts[0], row)
			e.reserve(end + shortKey)
		}
		e.ends[i] = end
		end += e.fixedBytes + moveBytes
	}
	for _, v := range e.fixed {
		e.writeFixed(v, rows)
	}
}

func (e *encoder) reserve(size int) {
	if size > len(e.buffer) {
		e.buffer = slices.Grow(e.buffer, size)[:len(e.buffer)+size]
	}
}

func (t *textColumn) storedAt(row uint32) int {
	if len(t.codes) > 0 {
		return int(t.codes[row])
	}
	return int(row & t.rowMask)
}

// writeShort writes a row's texts until one cannot be copied in a single move, and returns those
// left. It makes no call, so its state stays in registers.
func writeShort(buffer []byte, end int, texts []textColumn, row uint32) ([]textColumn, int) {
	for i := range texts {
		t := &texts[i]
		at := t.storedAt(row)
		start := int(uint32(t.offsets[at]))
		length := int(t.offsets[at+1]) - start
		if length > moveBytes || start+moveBytes > len(t.data) || at < len(t.nulls) && t.nulls[at] {
			return texts[i:], end
		}
		from := (*[moveBytes]byte)(t.data[start : start+moveBytes])
		to := (*[1 + moveBytes]byte)(buffer[end : end+1+moveBytes])
		low, high := binary.LittleEndian.Uint64(from[:]), binary.LittleEndian.Uint64(from[8:])
		to[0] = byte(length)
		binary.LittleEndian.PutUint64(to[1:], low)
		binary.LittleEndian.PutUint64(to[9:], high)
		end += 1 + length
	}
	return nil, end
}

func (e *encoder) writeAny(end int, t *textColumn, row uint32) int {
	at := t.storedAt(row)
	text := t.data[t.offsets[at]:t.offsets[at+1]]
	e.reserve(end + 1 + 4 + len(text))
	switch key := e.buffer[:end]; {
	case at < len(t.nulls) && t.nulls[at]:
		return len(append(key, nullMark))
	case len(text) < longMark:
		return len(append(append(key, byte(len(text))), text...))
	default:
		return len(append(binary.LittleEndian.AppendUint32(append(key, longMark), uint32(len(text))), text...))
	}
}

func (e *encoder) writeFixed(v *vector.Vector, rows []uint32) {
	buffer, ends, size := e.buffer, e.ends[:len(rows)], 1+v.Type.Width()
	for word := range compare.Words(v.Type) {
		e.words = compare.Ordinals(e.words, v, rows, word)
		for i, ordinal := range e.words[:len(ends)] {
			binary.LittleEndian.PutUint64(buffer[ends[i]+1+8*word:], uint64(ordinal))
		}
	}
	for i, end := range ends {
		buffer[end], ends[i] = 0, end+size
	}
	if v.MayHaveNulls() {
		for i, end := range ends {
			if v.IsNull(int(rows[i])) {
				clear(buffer[end-size : end])
				buffer[end-size] = nullMark
			}
		}
	}
}
