// Package encoding packs a column of values into a block of bytes, in a form chosen for that
// block and made to be decoded quickly.
//
// Every type is reduced to lists of integers, and every list ends in a frame: bit-packed
// distances from a base, with the outliers patched in afterwards. A block does not hold its type,
// its row count or a checksum; the file around it does. docs/formats/blocks.md has the format.
//
// An Encoder or Decoder holds only scratch memory, and serves one goroutine at a time.
package encoding

import (
	"freshet/internal/types"
	"freshet/internal/vector"
)

// A block is
//
//	noNulls   | values of every row
//	someNulls | integers: 1 for each NULL row, else 0 | values of the other rows
const (
	noNulls   = 0
	someNulls = 1
)

// Encoder writes blocks. The zero value is ready.
type Encoder struct {
	// quick skips every search for a smaller form.
	quick bool

	present, flat vector.Vector
	rows, codes   []uint32
	integers      []int64
	corrections   []int64
	quotients     []int64
	deltas        []int64
	mask          []uint64
	patches       [maxPatchDepth]patches
	distinct      distinct
	entries       vector.Vector
	textCodes     []int64
	compressed    []byte
}

// Append appends v, which may have any form, as the smallest block that the encoder can find.
func (e *Encoder) Append(dst []byte, v *vector.Vector) []byte {
	e.quick = false
	return e.appendBlock(dst, v)
}

// AppendQuick appends v as a block that is packed in a few passes, for bytes that are short-lived.
func (e *Encoder) AppendQuick(dst []byte, v *vector.Vector) []byte {
	e.quick = true
	return e.appendBlock(dst, v)
}

func (e *Encoder) appendBlock(dst []byte, v *vector.Vector) []byte {
	if !e.findNulls(v) {
		return e.appendValues(append(dst, noNulls), v)
	}
	dst = e.appendIntegers(append(dst, someNulls), e.integers)
	return e.appendValues(dst, e.presentRows(v))
}

func (e *Encoder) appendValues(dst []byte, v *vector.Vector) []byte {
	if v.Len == 0 {
		return dst
	}
	physical := v.Type.Physical()
	if physical == types.PhysBytes {
		return e.appendText(dst, v)
	}
	v = v.Flat(&e.flat)
	switch physical {
	case types.PhysBool:
		return appendWidened(e, dst, vector.Values[uint8](v))
	case types.PhysInt16:
		return appendWidened(e, dst, vector.Values[int16](v))
	case types.PhysInt32:
		return appendWidened(e, dst, vector.Values[int32](v))
	case types.PhysInt64:
		return appendWidened(e, dst, vector.Values[int64](v))
	case types.PhysFloat32:
		return appendFloats[float32, int32](e, dst, vector.Values[float32](v))
	case types.PhysFloat64:
		return appendFloats[float64, int64](e, dst, vector.Values[float64](v))
	case types.PhysInt128:
		return e.appendInt128s(dst, vector.Values[types.Int128](v))
	default:
		return e.appendIntervals(dst, vector.Values[types.IntervalValue](v))
	}
}

// keepShorter keeps the shorter of two forms of the same values, dst[start:split] and dst[split:].
func keepShorter(dst []byte, start, split int) []byte {
	if len(dst)-split >= split-start {
		return dst[:split]
	}
	return append(dst[:start], dst[split:]...)
}

// Decoder reads blocks. The zero value is ready.
type Decoder struct {
	reader

	nulls    []int64
	integers []int64
	entries  []int64
	patches  [maxPatchDepth]patches
	offsets  []int32
	codes    []uint32
	text     []byte
}

// Footprint is the scratch memory that grows with the rows and their text.
func (d *Decoder) Footprint() int64 {
	words := cap(d.nulls) + cap(d.integers) + cap(d.entries) + 2*cap(d.patches[0].gaps)
	return int64(cap(d.text) + 8*words + 4*(cap(d.offsets)+cap(d.codes)))
}

// Decode appends the rows of a whole block to the flat dst, whose type must be the one encoded.
// Bytes that are not such a block give ErrMalformed and leave dst as it was.
func (d *Decoder) Decode(dst *vector.Vector, block []byte, rows int) error {
	before := *dst
	d.reader = reader{rest: block}
	switch d.byte() {
	case noNulls:
		d.readValues(dst, rows)
	case someNulls:
		d.readWithNulls(dst, rows)
	default:
		d.fail("unknown layout of NULLs")
	}
	if len(d.rest) > 0 {
		d.fail("bytes are left over")
	}
	if d.err != nil {
		*dst = before
	}
	return d.err
}

func (d *Decoder) readValues(dst *vector.Vector, rows int) {
	if rows == 0 {
		return
	}
	switch dst.Type.Physical() {
	case types.PhysBytes:
		d.readText(dst, rows)
	case types.PhysBool:
		d.readBools(vector.Extend[bool](dst, rows))
	case types.PhysInt16:
		readNarrowed(d, vector.Extend[int16](dst, rows))
	case types.PhysInt32:
		readNarrowed(d, vector.Extend[int32](dst, rows))
	case types.PhysInt64:
		readNarrowed(d, vector.Extend[int64](dst, rows))
	case types.PhysFloat32:
		readFloats[float32, int32](d, vector.Extend[float32](dst, rows))
	case types.PhysFloat64:
		readFloats[float64, int64](d, vector.Extend[float64](dst, rows))
	case types.PhysInt128:
		d.readInt128s(vector.Extend[types.Int128](dst, rows))
	default:
		d.readIntervals(vector.Extend[types.IntervalValue](dst, rows))
	}
}
