// Package vector holds columns of values, the currency of every engine.
//
// Values, text offsets and dictionary codes lie as Arrow lays them, so the doors wrap them
// without copying. Booleans and null flags take a byte per row instead of a bit: they can then
// be sliced at any row and moved by the same loops as every other type.
//
// A vector belongs to whoever built it, and only its owner may Reset or append to it. Appending
// never changes the rows already there, so a Slice taken earlier may be read concurrently.
package vector

import (
	"unsafe"

	"freshet/internal/types"
)

// Vector is a column of Len values in one of three forms:
//
//   - flat: one stored value per row;
//   - constant: Const is set, and the one stored value stands for every row;
//   - dictionary: Dict is set, and row i is row Codes[i] of that flat vector, NULLs included.
//
// The value stored under a NULL is arbitrary, and kernels must not fail on it.
type Vector struct {
	Type types.Type
	Len  int
	// Data holds the fixed-width values, or the bytes that Offsets points into.
	Data []byte
	// Offsets has one entry more than there are stored values; it need not start at 0.
	Offsets []int32
	// Nulls has a flag per stored value, or is empty when none is NULL.
	Nulls []bool

	Const bool
	Dict  *Vector
	Codes []uint32
}

// New returns an empty flat vector.
func New(t types.Type) *Vector {
	v := new(Vector)
	v.Reset(t)
	return v
}

// Of returns a flat vector that shares values.
func Of[T types.Fixed](t types.Type, values ...T) *Vector {
	return &Vector{Type: t, Len: len(values), Data: Cast[byte](values)}
}

// Null returns a flat vector whose one row is NULL.
func Null(t types.Type) *Vector {
	v := New(t)
	v.AppendNulls(1)
	return v
}

// OfStrings returns a flat vector of text or bytes.
func OfStrings(t types.Type, values ...string) *Vector {
	v := New(t)
	for _, value := range values {
		v.AppendBytes([]byte(value))
	}
	return v
}

// Cast views a slice's memory as another element type. The memory must be aligned for To.
func Cast[To, From types.Fixed](values []From) []To {
	var from From
	var to To
	length := uintptr(len(values)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if length == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), length)
}

// Values views the stored values of a flat or constant vector of fixed width.
func Values[T types.Fixed](v *Vector) []T { return Cast[T](v.Data) }

// Bytes returns stored value i of a flat or constant vector of text or bytes.
func (v *Vector) Bytes(i int) []byte { return v.Data[v.Offsets[i]:v.Offsets[i+1]] }

// Raw is Bytes for any type. A value of fixed width comes as it lies in memory.
func (v *Vector) Raw(i int) []byte {
	if width := v.Type.Width(); width > 0 {
		return v.Data[i*width:][:width]
	}
	return v.Bytes(i)
}

// IsFlat reports whether v stores one value per row.
func (v *Vector) IsFlat() bool { return !v.Const && v.Dict == nil }

// Locate returns the vector that stores a row's value, and its index there.
func (v *Vector) Locate(row int) (*Vector, int) {
	switch {
	case v.Dict != nil:
		return v.Dict, int(v.Codes[row])
	case v.Const:
		return v, 0
	}
	return v, row
}

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool {
	stored, i := v.Locate(row)
	return len(stored.Nulls) > 0 && stored.Nulls[i]
}

// MayHaveNulls is false when no row is NULL.
func (v *Vector) MayHaveNulls() bool {
	return len(v.Nulls) > 0 || v.Dict != nil && len(v.Dict.Nulls) > 0
}

// Slice returns a view of rows [lo, hi).
func (v *Vector) Slice(lo, hi int) Vector {
	view := Vector{Type: v.Type, Len: hi - lo}
	switch {
	case v.Dict != nil:
		view.Dict, view.Codes = v.Dict, v.Codes[lo:hi:hi]
		return view
	case v.Const:
		view.Const = true
		lo, hi = 0, 1
	}
	if width := v.Type.Width(); width > 0 {
		view.Data = v.Data[lo*width : hi*width : hi*width]
	} else {
		view.Offsets = v.Offsets[lo : hi+1 : hi+1]
		view.Data = v.Data[:v.Offsets[hi]:v.Offsets[hi]]
	}
	if len(v.Nulls) > 0 {
		view.Nulls = v.Nulls[lo:hi:hi]
	}
	return view
}

// Repeat returns a constant view that holds one of v's rows n times.
func (v *Vector) Repeat(row, n int) Vector {
	stored, i := v.Locate(row)
	view := stored.Slice(i, i+1)
	view.Const, view.Len = true, n
	return view
}

// Flat returns v if it is flat, and otherwise expands it into scratch.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.IsFlat() {
		return v
	}
	scratch.Reset(v.Type)
	scratch.AppendRange(v, 0, v.Len)
	return scratch
}

// Clone returns a flat copy that shares nothing with v.
func (v *Vector) Clone() *Vector {
	clone := New(v.Type)
	clone.AppendRange(v, 0, v.Len)
	return clone
}

// Footprint is the memory that v's own buffers take.
func (v *Vector) Footprint() int64 {
	return int64(cap(v.Data) + cap(v.Nulls) + 4*cap(v.Offsets) + 4*cap(v.Codes))
}
