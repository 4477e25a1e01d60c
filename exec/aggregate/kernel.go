package aggregate

import (
	"unsafe"

	"freshet/internal/int128"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// kernel is what one kind of state must implement. Every method loops over a vector of rows or
// groups, so that the cost of the call is shared. The zero state is the one of no rows.
type kernel interface {
	grow(n int)
	reset()
	clear(groups []uint32)
	// add adds row i of in to groups[i].
	add(groups []uint32, in *input)
	// merge goes through the pairs in order, so that merging neighbours is a running scan.
	merge(groups []uint32, from kernel, sources []uint32)
	finish(dst *vector.Vector, groups []uint32) error
	encode(fields []*vector.Vector, groups []uint32)
	// decode sets the states, which are empty, to the rows of flat fields.
	decode(fields []*vector.Vector) error
	footprint() int64
}

// runAdder is a kernel that is faster on runs. None is empty.
type runAdder interface {
	addRuns(groups, ends []uint32, in *input)
}

// slider is a kernel that can itself set state i to row i and the width-1 rows before it, within
// each partition. It may decline, and then changes nothing.
type slider interface {
	slide(ends []uint32, width int, in *input) (done bool)
}

// negator is a kernel whose states, once negated, take their rows back when merged.
type negator interface{ negate() }

// input is flat arguments, with only the rows that count.
type input struct {
	args     []*vector.Vector
	ordered  bool
	position int64
}

// shortRun is the length below which a plain loop beats the call to a vector kernel.
const shortRun = 16

// array is the states of a kernel. Its encoding suits states made of 8-byte words, each field
// taking the next one or two.
type array[S any] struct{ states []S }

func (a *array[S]) grow(n int) { a.states = grown(a.states, n) }
func (a *array[S]) reset()     { a.states = a.states[:0] }

func (a *array[S]) clear(groups []uint32) {
	for _, g := range groups {
		clear(a.states[g : g+1])
	}
}

func (a *array[S]) footprint() int64 { return footprintOf(a.states) }

func (a *array[S]) words() (words []uint64, stride int) {
	stride = int(unsafe.Sizeof(*new(S)) / 8)
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(a.states))), len(a.states)*stride), stride
}

func (a *array[S]) encode(fields []*vector.Vector, groups []uint32) {
	words, stride := a.words()
	at := 0
	for _, field := range fields {
		out, width := vector.Extend[uint64](field, len(groups)), field.Type.Width()/8
		for word := range width {
			for i, g := range groups {
				out[i*width+word] = words[int(g)*stride+at]
			}
			at++
		}
	}
}

func (a *array[S]) decode(fields []*vector.Vector) error {
	words, stride := a.words()
	at := 0
	for _, field := range fields {
		values, width := vector.Values[uint64](field), field.Type.Width()/8
		for word := range width {
			for i := range a.states {
				words[i*stride+at] = values[i*width+word]
			}
			at++
		}
	}
	return nil
}

// grown extends a slice to n elements with zeros. It doubles, where append would copy a large
// slice far more often.
func grown[T any](s []T, n int) []T {
	if n > cap(s) {
		larger := make([]T, n, max(n, 2*cap(s)))
		copy(larger, s)
		return larger
	}
	clear(s[len(s):n])
	return s[:n]
}

func footprintOf[T any](s []T) int64 { return int64(cap(s)) * int64(unsafe.Sizeof(*new(T))) }

// setNull marks the i-th of the last n rows of dst.
func setNull(dst *vector.Vector, n, i int) { dst.NullFlags()[dst.Len-n+i] = true }

// asFloats returns a flat vector's numbers, decimals without their point.
func asFloats(v *vector.Vector, scratch *[]float64) []float64 {
	if v.Type == types.Float64 {
		return vector.Values[float64](v)
	}
	*scratch = vector.Sized(*scratch, v.Len)
	switch v.Type.Physical() {
	case types.PhysInt16:
		widen(*scratch, vector.Values[int16](v))
	case types.PhysInt32:
		widen(*scratch, vector.Values[int32](v))
	case types.PhysInt64:
		widen(*scratch, vector.Values[int64](v))
	case types.PhysFloat32:
		widen(*scratch, vector.Values[float32](v))
	default:
		for i, x := range vector.Values[types.Int128](v) {
			(*scratch)[i] = int128.ToFloat(x)
		}
	}
	return *scratch
}

func widen[T types.Number](dst []float64, values []T) {
	for i, x := range values {
		dst[i] = float64(x)
	}
}
