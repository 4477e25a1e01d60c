package encoding

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Text and bytes are one of
//
//	plainText      | integers: lengths | the bytes
//	compressedText | integers: lengths | size | the bytes as a Snappy block
//	codedText      | entry count | entries, plain or compressed | integers: codes
const (
	plainText = iota
	compressedText
	codedText
)

// minCompressedBytes is the size below which compression is not worth a try.
const minCompressedBytes = 64

func (e *Encoder) appendText(dst []byte, v *vector.Vector) []byte {
	switch {
	case v.Const:
		entry := v.Slice(0, 1)
		dst = e.appendEntries(dst, &entry)
		codes := e.scratch(v.Len)
		clear(codes)
		return e.appendIntegers(dst, codes)
	case v.Dict != nil:
		return e.appendUsedEntries(dst, v)
	case !e.quick && e.findRepeatedText(v):
		return e.appendCoded(dst, v)
	}
	return e.appendListedText(dst, v)
}

// appendUsedEntries stores a dictionary vector without expanding it, and without the entries that
// no row uses.
func (e *Encoder) appendUsedEntries(dst []byte, v *vector.Vector) []byte {
	codes := e.scratch(v.Len)
	for i, code := range v.Codes {
		codes[i] = int64(code)
	}
	if !e.distinct.find(codes, min(v.Len, v.Dict.Len)) {
		return e.appendListedText(dst, v.Flat(&e.flat))
	}
	return e.appendCoded(dst, v)
}

// findRepeatedText reports whether at most half the values differ, and if so leaves them numbered
// in e.distinct.
func (e *Encoder) findRepeatedText(v *vector.Vector) bool {
	hashes := e.scratch(v.Len)
	for row := range hashes {
		hashes[row] = int64(xxh3.Hash(v.Bytes(row)))
	}
	if !e.distinct.find(hashes, v.Len/2) {
		return false
	}
	for row, code := range e.distinct.codes {
		if !bytes.Equal(v.Bytes(row), v.Bytes(int(e.distinct.firstRows[code]))) {
			return false
		}
	}
	return true
}

// appendCoded stores v by the numbering in e.distinct.
func (e *Encoder) appendCoded(dst []byte, v *vector.Vector) []byte {
	e.entries.Reset(v.Type)
	e.entries.AppendRows(v, e.distinct.firstRows)
	// The codes move aside because storing the entries' lengths may use e.distinct again.
	e.textCodes, e.distinct.codes = e.distinct.codes, e.textCodes
	return e.appendSequence(e.appendEntries(dst, &e.entries), e.textCodes)
}

func (e *Encoder) appendEntries(dst []byte, entries *vector.Vector) []byte {
	return e.appendListedText(binary.AppendUvarint(append(dst, codedText), uint64(entries.Len)), entries)
}

// appendListedText stores each stored value of v in turn.
func (e *Encoder) appendListedText(dst []byte, v *vector.Vector) []byte {
	lengths := e.scratch(v.Len)
	for i := range lengths {
		lengths[i] = int64(v.Offsets[i+1] - v.Offsets[i])
	}
	head, text := len(dst), v.Data[v.Offsets[0]:v.Offsets[v.Len]]
	dst = e.appendIntegers(append(dst, plainText), lengths)
	if !e.quick && len(text) >= minCompressedBytes {
		e.compressed = s2.EncodeSnappy(e.compressed[:cap(e.compressed)], text)
		if len(e.compressed) < len(text)-len(text)/8 {
			dst[head], text = compressedText, e.compressed
			dst = binary.AppendUvarint(dst, uint64(len(text)))
		}
	}
	return append(dst, text...)
}

func (d *Decoder) readText(dst *vector.Vector, rows int) {
	room := math.MaxInt32 - len(dst.Data)
	head := d.byte()
	if head != codedText {
		if listed := d.readListedText(head, rows, room); d.err == nil {
			dst.AppendRange(&listed, 0, rows)
		}
		return
	}
	entries := d.readCodedText(rows, room)
	for _, code := range d.codes {
		room -= len(entries.Bytes(int(code)))
	}
	if room < 0 {
		d.fail(tooMuchText)
	}
	if d.err == nil {
		dst.AppendRows(&entries, d.codes)
	}
}

// readCodedText returns a view of the entries and sets d.codes, to none after a failure.
func (d *Decoder) readCodedText(rows, room int) vector.Vector {
	count := d.count(rows)
	entries := d.readListedText(d.byte(), count, room)
	codes := d.readScratch(rows)
	if least, greatest := simd.MinMax(codes); least < 0 || greatest >= int64(entries.Len) {
		d.fail("a dictionary code is out of range")
	}
	if d.err != nil {
		codes = nil
	}
	d.codes = vector.Sized(d.codes, len(codes))
	simd.Narrow(d.codes, codes)
	return entries
}

// IsCoded reports whether a block of text is a dictionary and has no NULL.
func IsCoded(block []byte) bool {
	return len(block) > 1 && block[0] == noNulls && block[1] == codedText
}

// DecodeCoded returns such a block of one or more rows as a dictionary over entries, whose type it
// keeps. That is valid until the next call, and while block is.
func (d *Decoder) DecodeCoded(entries *vector.Vector, block []byte, rows int) (vector.Vector, error) {
	d.reader = reader{rest: block[2:]}
	t := entries.Type
	*entries = d.readCodedText(rows, math.MaxInt32)
	if entries.Type = t; len(d.rest) > 0 {
		d.fail("bytes are left over")
	}
	return vector.Vector{Type: t, Len: rows, Dict: entries, Codes: d.codes}, d.err
}

// IsListed reports whether a block of text stores each row's value, and has no NULL.
func IsListed(block []byte) bool {
	return len(block) > 1 && block[0] == noNulls && block[1] != codedText
}

// DecodeListed returns such a block of one or more rows without copying it. That is valid until
// the next call, and while block is.
func (d *Decoder) DecodeListed(t types.Type, block []byte, rows int) (vector.Vector, error) {
	d.reader = reader{rest: block[2:]}
	listed := d.readListedText(block[1], rows, math.MaxInt32)
	if listed.Type = t; len(d.rest) > 0 {
		d.fail("bytes are left over")
	}
	return listed, d.err
}

const tooMuchText = "its text does not fit in a column of 2 GiB"

// readListedText returns a view, of at most room bytes, that is valid until the next call. It is
// empty after a failure.
func (d *Decoder) readListedText(head byte, n, room int) vector.Vector {
	d.offsets = vector.Sized(d.offsets, n+1)
	ends, size := d.offsets[1:], 0
	d.offsets[0] = 0
	for i, length := range d.readScratch(n) {
		if uint64(length) > uint64(room-size) {
			d.fail(tooMuchText)
			break
		}
		size += int(length)
		ends[i] = int32(size)
	}
	var text []byte
	switch head {
	case plainText:
		text = d.take(size)
	case compressedText:
		text = d.decompress(d.take(d.count(len(d.rest))), size)
	default:
		d.fail("unknown layout of text")
	}
	if d.err != nil {
		return vector.Vector{}
	}
	return vector.Vector{Len: n, Data: text, Offsets: d.offsets}
}

func (d *Decoder) decompress(compressed []byte, size int) []byte {
	if claimed, err := s2.DecodedLen(compressed); err != nil || claimed != size {
		d.fail("its text is not as long as its lengths say")
		return nil
	}
	d.text = vector.Sized(d.text, size)
	text, err := s2.Decode(d.text, compressed)
	if err != nil {
		d.fail("its text does not decompress")
	}
	return text
}
