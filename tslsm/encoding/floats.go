package encoding

import (
	"math"
	"math/bits"
	"unsafe"

	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Most measured floats were short decimals first, so they are stored as integers over a power of
// ten. A correction to the bits of each quotient makes that exact for every value: it is zero for
// a short decimal, a few units for a sum of them, and an outlier for a NaN.
//
//	exponent, or'ed with corrected | integers | if corrected: frame of corrections
//	rawBits                        | integers: the bits of each value
const (
	corrected = 0x40
	rawBits   = 0x80
	// maxExponent gives the largest power of ten that a float64 holds exactly.
	maxExponent = 22
)

// bitsOfFloat is the integer type as wide as the float that it accompanies.
type bitsOfFloat interface{ int32 | int64 }

func appendFloats[F types.Float, B bitsOfFloat](e *Encoder, dst []byte, values []F) []byte {
	start := len(dst)
	if exponent, ok := chooseExponent(values); ok {
		scaled := e.scratch(len(values))
		e.corrections = vector.Sized(e.corrections, len(values))
		if simd.Scale(scaled, e.corrections, values, math.Pow10(exponent)) {
			return e.appendIntegers(append(dst, byte(exponent)), scaled)
		}
		dst = e.appendIntegers(append(dst, byte(exponent)|corrected), scaled)
		split := len(dst)
		dst = e.appendFitted(dst, e.corrections, 0)
		// Corrections above a byte a value say that the values may not be decimals after all.
		if e.quick || len(dst)-split <= len(values) {
			return dst
		}
	}
	split := len(dst)
	dst = appendWidened(e, append(dst, rawBits), vector.Cast[B](values))
	if split == start {
		return dst
	}
	return keepShorter(dst, start, split)
}

// chooseExponent returns the power of ten that takes a sample to the fewest bits, if that is
// clearly fewer than the floats have.
func chooseExponent[F types.Float](values []F) (best int, ok bool) {
	const correctionOverheadBits = 4
	var room [sampleSize]F
	var scaled, corrections [sampleSize]int64
	sampled := sample(&room, values)
	n := len(sampled)
	fewest := n * 6 * int(unsafe.Sizeof(room[0]))
	for exponent := range maxExponent + 1 {
		exact := simd.Scale(scaled[:n], corrections[:n], sampled, math.Pow10(exponent))
		scaledBits, correctionBits := 0, 0
		for i := range n {
			scaledBits += bits.Len64(magnitude(scaled[i]))
			if corrections[i] != 0 {
				correctionBits += bits.Len64(magnitude(corrections[i])) + correctionOverheadBits
			}
		}
		if scaledBits+correctionBits < fewest {
			best, ok, fewest = exponent, true, scaledBits+correctionBits
		}
		if exact || scaledBits >= fewest {
			break
		}
	}
	return best, ok
}

func readFloats[F types.Float, B bitsOfFloat](d *Decoder, values []F) {
	head, valueBits := d.byte(), vector.Cast[B](values)
	if head == rawBits {
		readNarrowed(d, valueBits)
		return
	}
	exponent := int(head &^ corrected)
	if exponent > maxExponent {
		d.fail("unknown layout of floats")
		return
	}
	integers := d.readScratch(len(values))
	simd.Unscale(values, integers, math.Pow10(exponent))
	if head&corrected != 0 {
		d.readFrame(integers, 0)
		for i, correction := range integers {
			valueBits[i] += B(correction)
		}
	}
}
