package encoding

import (
	"encoding/binary"
	"math/bits"

	"freshet/internal/simd"
	"freshet/internal/vector"
)

// A frame is
//
//	width, or'ed with patched | base | the low width bits of each value-base
//	if patched: outlier count | frame of gaps | frame of high parts
//
// An outlier is a value outside [base, base + 2^width). Its gap counts the values since the
// outlier before it. Its high part is (value-base) >> width, which cannot be zero and so is stored
// less one when positive: values just above and just below the frame then differ by one bit.
const (
	patched = 0x80
	// maxPatchDepth is how many levels of frames may have patches.
	maxPatchDepth = 2
	// patchHeaderBits is about what the count and the two inner frames' headers take.
	patchHeaderBits = 48
)

type frame struct {
	base     int64
	width    int
	outliers int
	// bits estimates the size of the packed values and the patches.
	bits int
}

type patches struct{ gaps, highs []int64 }

func (p *patches) resize(n int) { p.gaps, p.highs = vector.Sized(p.gaps, n), vector.Sized(p.highs, n) }

// enclose returns the narrowest frame that has no outliers.
func enclose(values []int64) frame {
	lo, hi := simd.MinMax(values)
	return enclosing(lo, hi, len(values))
}

func enclosing(lo, hi int64, n int) frame {
	width := bits.Len64(uint64(hi - lo))
	return frame{base: lo, width: width, bits: n * width}
}

// fit returns about the smallest frame for values. It centres ever wider windows on the bulk of a
// sample, and counts the values that each leaves out.
func (e *Encoder) fit(values []int64, depth int) frame {
	n := len(values)
	lo, hi := simd.MinMax(values)
	whole := enclosing(lo, hi, n)
	if depth == maxPatchDepth || whole.bits <= 2*patchHeaderBits {
		return whole
	}
	centre, spread := bulk(values)
	window := func(width int) frame {
		if width >= whole.width {
			return whole
		}
		reach, toCentre := uint64(1)<<width-1, uint64(centre-lo)
		base := lo + int64(min(toCentre-min(toCentre, reach/2), uint64(hi-lo)-reach))
		return frame{base: base, width: width, outliers: simd.Count(e.outside(values, base, width))}
	}
	best := whole
	for narrow := window(bits.Len64(spread)); n*narrow.width < best.bits; {
		// An outlier costs its gap and a bit or two, and up to the whole width if it lies far out.
		wider := window(narrow.width + 1)
		narrow.bits = n*narrow.width + patchHeaderBits +
			narrow.outliers*(bits.Len(uint(n/narrow.outliers))+3) +
			wider.outliers*(whole.width-narrow.width)
		if narrow.bits < best.bits {
			best = narrow
		}
		narrow = wider
	}
	return best
}

func (e *Encoder) outside(values []int64, base int64, width int) []uint64 {
	e.mask = vector.Sized(e.mask, simd.MaskWords(len(values)))
	simd.Outside(e.mask, values, base, width)
	return e.mask
}

func (e *Encoder) appendFitted(dst []byte, values []int64, depth int) []byte {
	return e.appendFrame(dst, values, e.fit(values, depth), depth)
}

func (e *Encoder) appendFrame(dst []byte, values []int64, f frame, depth int) []byte {
	head := len(dst)
	dst = binary.AppendVarint(append(dst, byte(f.width)), f.base)
	dst = simd.Pack(dst, values, f.base, f.width)
	if f.outliers == 0 {
		return dst
	}
	dst[head] |= patched
	p := &e.patches[depth]
	p.resize(f.outliers)
	found, next := 0, 0
	for i, word := range e.outside(values, f.base, f.width) {
		for ; word != 0; word &= word - 1 {
			at := 64*i + bits.TrailingZeros64(word)
			high := (values[at] - f.base) >> (f.width & 63)
			p.gaps[found], p.highs[found] = int64(at-next), high-1-high>>63
			found, next = found+1, at+1
		}
	}
	dst = binary.AppendUvarint(dst, uint64(f.outliers))
	return e.appendFitted(e.appendFitted(dst, p.gaps, depth+1), p.highs, depth+1)
}

func (d *Decoder) readFrame(values []int64, depth int) {
	head := d.byte()
	width, base := int(head&^patched), d.varint()
	if width > 64 || head&patched != 0 && (width == 64 || depth == maxPatchDepth) {
		d.fail("unknown layout of a frame")
	}
	// Unpack is given the bytes that follow too, which lets it load whole vectors to the end.
	packed := d.rest
	if d.take(simd.PackedSize(len(values), width)); d.err != nil {
		return
	}
	simd.Unpack(values, packed, base, width)
	if head&patched == 0 {
		return
	}
	p := &d.patches[depth]
	p.resize(d.count(len(values)))
	d.readFrame(p.gaps, depth+1)
	d.readFrame(p.highs, depth+1)
	next, highs := uint64(0), p.highs[:len(p.gaps)]
	for i, gap := range p.gaps {
		at := next + uint64(gap)
		if at >= uint64(len(values)) {
			d.fail("a patch lies outside its frame")
			return
		}
		values[at] += (highs[i] + 1 + highs[i]>>63) << (width & 63)
		next = at + 1
	}
}
