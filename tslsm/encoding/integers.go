package encoding

import (
	"encoding/binary"
	"math/bits"

	"freshet/internal/simd"
	"freshet/internal/vector"
)

// A list of one or more integers is a sequence, or a dictionary of two:
//
//	flags | if stepped: origin, step | if differenced: first | frame
//	coded | entry count | sequence of entries | sequence of codes
//
// Run lengths need no form of their own: the differences within runs are a frame of width zero,
// whose patches give each run's length and value.
const (
	stepped     = 1 << iota // each value is origin + step * what follows
	differenced             // the frame holds the difference from each value to the next
	coded
)

func (e *Encoder) appendIntegers(dst []byte, values []int64) []byte {
	start := len(dst)
	dst = e.appendSequence(dst, values)
	split := len(dst)
	if e.quick || !dictionaryMayPay(values, split-start) || !e.distinct.find(values, len(values)/4) {
		return dst
	}
	dst = binary.AppendUvarint(append(dst, coded), uint64(len(e.distinct.values)))
	dst = e.appendSequence(dst, e.distinct.values)
	dst = e.appendSequence(dst, e.distinct.codes)
	return keepShorter(dst, start, split)
}

// dictionaryMayPay judges, by the repeats in a sample, whether codes could save a quarter of size.
func dictionaryMayPay(values []int64, size int) bool {
	n := len(values)
	if n < 2*sampleSize || 8*size < 3*n {
		return false
	}
	var room [sampleSize]int64
	sample, repeats := sortedSample(&room, values), 0
	for i, v := range sample[1:] {
		if v == sample[i] {
			repeats++
		}
	}
	if repeats < 2 {
		return false
	}
	entries := (sampleSize - repeats) * sampleSize / (2 * repeats)
	return n*bits.Len(uint(entries))/8+entries*size/n < size*3/4
}

func (e *Encoder) appendSequence(dst []byte, values []int64) []byte {
	flags := len(dst)
	dst = append(dst, 0)
	if origin, step := e.divideByStep(values); step > 1 {
		dst[flags] |= stepped
		dst = binary.AppendUvarint(binary.AppendVarint(dst, origin), step)
		values = e.quotients
	}
	if e.quick {
		return e.appendFrame(dst, values, enclose(values), 0)
	}
	best := e.fit(values, 0)
	if best.bits > 0 {
		e.deltas = vector.Sized(e.deltas, len(values)-1)
		simd.Deltas(e.deltas, values)
		if ofDeltas := e.fit(e.deltas, 0); ofDeltas.bits+varintBits(ofDeltas.base) < best.bits {
			dst[flags] |= differenced
			dst = binary.AppendVarint(dst, values[0])
			values, best = e.deltas, ofDeltas
		}
	}
	return e.appendFrame(dst, values, best, 0)
}

func varintBits(v int64) int { return (bits.Len64(magnitude(v))/7 + 1) * 8 }

func magnitude(v int64) uint64 { return uint64(max(v, -v)) }

// divideByStep finds the widest step that leads from the least value to all others. If it returns
// one above 1, e.quotients holds each value's number of steps.
func (e *Encoder) divideByStep(values []int64) (origin int64, step uint64) {
	var room [sampleSize]int64
	for _, v := range sample(&room, values) {
		if step = gcd(step, distance(v, values[0])); step == 1 {
			return 0, 1
		}
	}
	origin, greatest := simd.MinMax(values)
	step = gcd(step, uint64(greatest-origin))
	e.quotients = vector.Sized(e.quotients, len(values))
	// Each pass that fails at least halves the step.
	for step > 1 && len(values)*(bits.Len64(step)-1) > varintBits(int64(step))+8 {
		divided := simd.DivideExactly(e.quotients, values, origin, step)
		if divided == len(values) {
			return origin, step
		}
		step = gcd(step, uint64(values[divided]-origin))
	}
	return 0, 1
}

func distance(a, b int64) uint64 { return uint64(max(a, b) - min(a, b)) }

func gcd(a, b uint64) uint64 {
	for a != 0 {
		a, b = b%a, a
	}
	return b
}

func (d *Decoder) readIntegers(values []int64) {
	flags := d.byte()
	if flags != coded {
		d.readSequence(values, flags)
		return
	}
	d.entries = vector.Sized(d.entries, d.count(len(values)))
	d.readSequence(d.entries, d.byte())
	d.readSequence(values, d.byte())
	entries := d.entries
	for i, code := range values {
		if uint64(code) >= uint64(len(entries)) {
			d.fail("a dictionary code is out of range")
			return
		}
		values[i] = entries[code]
	}
}

func (d *Decoder) readSequence(values []int64, flags byte) {
	if flags > stepped|differenced || len(values) == 0 {
		d.fail("unknown layout of integers")
		return
	}
	var origin, step int64
	if flags&stepped != 0 {
		origin, step = d.varint(), int64(d.uvarint())
	}
	if flags&differenced != 0 {
		values[0] = d.varint()
		d.readFrame(values[1:], 0)
		simd.PrefixSum(values[1:], values[0])
	} else {
		d.readFrame(values, 0)
	}
	if flags&stepped != 0 {
		simd.MultiplyAdd(values, step, origin)
	}
}
