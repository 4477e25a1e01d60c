package vector

import (
	"encoding/binary"
	"math"
	"slices"

	"freshet/internal/halt"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

// Reset makes v an empty flat vector of type t, keeping its buffers.
func (v *Vector) Reset(t types.Type) {
	*v = Vector{Type: t, Data: v.Data[:0], Offsets: v.Offsets[:0], Nulls: v.Nulls[:0]}
	if t.Width() == 0 {
		v.Offsets = append(v.Offsets, 0)
	}
}

// Reserve makes room for n more rows, not counting the bytes of text.
func (v *Vector) Reserve(n int) {
	if width := v.Type.Width(); width > 0 {
		v.reserveData(n * width)
	} else {
		v.Offsets = slices.Grow(v.Offsets, n)
	}
}

// reserveData doubles, where append would grow a large buffer by a quarter and copy it far more
// often. An empty one has nothing to copy. Sizes are multiples of 16, which the allocator aligns
// for every value type.
func (v *Vector) reserveData(n int) {
	if need := len(v.Data) + n; need > cap(v.Data) {
		more := cap(v.Data)
		if len(v.Data) == 0 {
			more /= 8
		}
		grown := make([]byte, len(v.Data), (max(need, cap(v.Data)+more)+15)&^15)
		copy(grown, v.Data)
		v.Data = grown
	}
}

func (v *Vector) extendData(n int) []byte {
	v.reserveData(n)
	at := len(v.Data)
	v.Data = v.Data[:at+n]
	return v.Data[at:]
}

// Extend adds n rows that are not NULL to a fixed-width vector, and returns their values, which
// are arbitrary until the caller sets them.
func Extend[T types.Fixed](v *Vector, n int) []T {
	added := v.extendData(n * v.Type.Width())
	v.addValid(n)
	return Cast[T](added)
}

// Append adds values to a fixed-width vector.
func Append[T types.Fixed](v *Vector, values ...T) { copy(Extend[T](v, len(values)), values) }

// AppendWord is Append for one value of eight bytes, given as its bits.
func (v *Vector) AppendWord(bits uint64) {
	binary.NativeEndian.PutUint64(v.extendData(8), bits)
	v.addValid(1)
}

// AppendBytes adds a value to a vector of text or bytes.
func (v *Vector) AppendBytes(value []byte) {
	copy(v.extendText(len(value)), value)
	v.Offsets = append(v.Offsets, int32(len(v.Data)))
	v.addValid(1)
}

// AppendRaw adds a value of any type, as Raw gives it.
func (v *Vector) AppendRaw(value []byte) {
	if v.Type.Width() == 0 {
		v.AppendBytes(value)
	} else {
		copy(Extend[byte](v, 1), value)
	}
}

func (v *Vector) extendText(n int) []byte {
	if len(v.Data)+n > math.MaxInt32 {
		panic(sqlerr.New(sqlerr.LimitExceeded, "a column held in memory passed the limit of 2 GiB of text"))
	}
	return v.extendData(n)
}

// AppendNulls adds n NULLs.
func (v *Vector) AppendNulls(n int) {
	if width := v.Type.Width(); width > 0 {
		clear(v.extendData(n * width))
	} else {
		for range n {
			v.Offsets = append(v.Offsets, int32(len(v.Data)))
		}
	}
	flags := v.addFlags(n)
	for i := range flags {
		flags[i] = true
	}
}

// NullFlags returns a flag for each row of a flat vector, for its owner to set.
func (v *Vector) NullFlags() []bool {
	if len(v.Nulls) == 0 {
		v.Nulls = append(v.Nulls, make([]bool, v.Len)...)
	}
	return v.Nulls
}

// addValid counts n new rows that are not NULL.
func (v *Vector) addValid(n int) {
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, make([]bool, n)...)
	}
	v.Len += n
}

// addFlags counts n new rows and returns their null flags.
func (v *Vector) addFlags(n int) []bool {
	v.Nulls = append(v.NullFlags(), make([]bool, n)...)
	v.Len += n
	return v.Nulls[v.Len-n:]
}

// AppendRange adds rows [lo, hi) of src, which may have any form.
func (v *Vector) AppendRange(src *Vector, lo, hi int) {
	switch {
	case lo == hi:
		return
	case src.Dict != nil:
		v.gather(src.Dict, src.Codes[lo:hi])
		return
	case src.Const:
		v.appendRepeated(src, hi-lo)
		return
	}
	if width := v.Type.Width(); width > 0 {
		copy(v.extendData((hi-lo)*width), src.Data[lo*width:hi*width])
	} else {
		text := src.Data[src.Offsets[lo]:src.Offsets[hi]]
		shift := int32(len(v.Data)) - src.Offsets[lo]
		copy(v.extendText(len(text)), text)
		for _, end := range src.Offsets[lo+1 : hi+1] {
			v.Offsets = append(v.Offsets, end+shift)
		}
	}
	if len(src.Nulls) > 0 {
		copy(v.addFlags(hi-lo), src.Nulls[lo:hi])
	} else {
		v.addValid(hi - lo)
	}
}

// AppendRows adds the listed rows of src, which may have any form.
func (v *Vector) AppendRows(src *Vector, rows []uint32) {
	switch {
	case src.Const:
		v.appendRepeated(src, len(rows))
	case src.Dict != nil:
		var codes [512]uint32
		for part := range slices.Chunk(rows, len(codes)) {
			Gather(codes[:], src.Codes, part)
			v.gather(src.Dict, codes[:len(part)])
		}
	default:
		v.gather(src, rows)
	}
}

var firstRows [512]uint32

func (v *Vector) appendRepeated(src *Vector, n int) {
	v.Reserve(n)
	for ; n > 0; n -= len(firstRows) {
		v.gather(src, firstRows[:min(n, len(firstRows))])
	}
}

// gather adds the listed stored values of src.
func (v *Vector) gather(src *Vector, rows []uint32) {
	width := v.Type.Width()
	added := v.extendData(len(rows) * width)
	switch width {
	case 0:
		v.gatherText(src, rows)
	case 1:
		Gather(added, src.Data, rows)
	case 2:
		Gather(Cast[uint16](added), Values[uint16](src), rows)
	case 4:
		Gather(Cast[uint32](added), Values[uint32](src), rows)
	case 8:
		Gather(Cast[uint64](added), Values[uint64](src), rows)
	default:
		Gather(Cast[types.Int128](added), Values[types.Int128](src), rows)
	}
	if len(src.Nulls) > 0 {
		Gather(v.addFlags(len(rows)), src.Nulls, rows)
	} else {
		v.addValid(len(rows))
	}
}

func (v *Vector) gatherText(src *Vector, rows []uint32) {
	end := len(v.Data)
	v.extendText(src.storedBytes(rows) + shortText)
	v.Data = v.Data[:len(v.Data)-shortText]
	v.Offsets = slices.Grow(v.Offsets, len(rows))[:len(v.Offsets)+len(rows)]
	from, to, ends := src.Data, v.Data[:len(v.Data)+shortText], v.Offsets[len(v.Offsets)-len(rows):]
	for i, row := range rows {
		lo, hi := int(src.Offsets[row]), int(src.Offsets[row+1])
		if hi-lo <= shortText && lo+shortText <= len(from) {
			*(*[shortText]byte)(to[end:]) = [shortText]byte(from[lo:])
		} else {
			copy(to[end:], from[lo:hi])
		}
		end += hi - lo
		ends[i] = int32(end)
	}
}

// shortText is the size of the one move that copies any short value. What it writes past the value
// lies past the vector's end, or is written again by the next.
const shortText = 16

// Gather sets dst[i] to src[rows[i]].
func Gather[T any](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// Sized returns a slice of n arbitrary elements, in buffer's memory if it has room.
func Sized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

// Iota returns the row numbers [lo, hi), in buffer's memory if it has room.
func Iota(buffer []uint32, lo, hi int) []uint32 {
	rows := Sized(buffer, hi-lo)
	for i := range rows {
		rows[i] = uint32(lo + i)
	}
	return rows
}

// GrowAhead makes room in a large vector that is nearly full, in steps that a cancellation can end.
func (v *Vector) GrowAhead(w *halt.Watch) {
	v.Data, v.Nulls = halt.GrowAhead(w, v.Data), halt.GrowAhead(w, v.Nulls)
	v.Offsets, v.Codes = halt.GrowAhead(w, v.Offsets), halt.GrowAhead(w, v.Codes)
}
