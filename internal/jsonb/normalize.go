package jsonb

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

// Limits of JSONB. They keep the time to normalize a value, and its size, in proportion to its text.
const (
	MaxDepth    = 256
	MaxExponent = 400
)

// Normalizer turns JSON into JSONB. The zero value is ready, and keeps its buffers between calls.
type Normalizer struct {
	rest []byte
	err  error
	// members and names are stacks, with an entry for each member of the objects that are open.
	members []member
	names   []byte
	scratch []byte
}

// member locates a key's text in names, and `"key": value` in the output.
type member struct{ nameStart, nameEnd, start, end int }

// Append adds the normal form of text that is valid JSON.
func (n *Normalizer) Append(dst, text []byte) ([]byte, error) {
	n.rest, n.err, n.members, n.names = skipSpace(text), nil, n.members[:0], n.names[:0]
	dst = n.value(dst, 0)
	return dst, n.err
}

func (n *Normalizer) fail(err error) { n.rest, n.err = nil, err }

func (n *Normalizer) value(dst []byte, depth int) []byte {
	kind := KindOf(n.rest)
	switch {
	case len(n.rest) == 0:
		return dst
	case kind >= Array && depth == MaxDepth:
		n.fail(sqlerr.New(sqlerr.LimitExceeded, "a jsonb value nests deeper than the limit of %d levels", MaxDepth))
		return dst
	case kind == Array:
		return n.array(dst, depth+1)
	case kind == Object:
		return n.object(dst, depth+1)
	}
	var scalar []byte
	scalar, n.rest = cutValue(n.rest)
	switch {
	case kind == Number:
		return n.number(dst, scalar)
	case kind == String && bytes.IndexByte(scalar, '\\') >= 0:
		n.scratch = AppendUnquoted(n.scratch[:0], scalar)
		return AppendQuoted(dst, n.scratch)
	}
	return append(dst, scalar...)
}

func (n *Normalizer) array(dst []byte, depth int) []byte {
	dst = append(dst, '[')
	start := len(dst)
	for n.rest = skipMark(n.rest); hasItem(n.rest); n.rest = skipComma(n.rest) {
		dst = n.value(separate(dst, start), depth)
	}
	n.rest = skipMark(n.rest)
	return append(dst, ']')
}

// separate adds a comma unless the list that begins at start is still empty.
func separate(dst []byte, start int) []byte {
	if len(dst) > start {
		return append(dst, ", "...)
	}
	return dst
}

// object writes the members as they come, and moves them only if their keys do not ascend.
func (n *Normalizer) object(dst []byte, depth int) []byte {
	dst = append(dst, '{')
	start, first, firstName, ascends := len(dst), len(n.members), len(n.names), true
	for n.rest = skipMark(n.rest); hasItem(n.rest); n.rest = skipComma(n.rest) {
		key, rest := cutValue(n.rest)
		dst = separate(dst, start)
		m := member{nameStart: len(n.names), start: len(dst)}
		n.names, n.rest = AppendUnquoted(n.names, key), skipMark(rest)
		// Every escape is longer than what it stands for, and a key with none is normal as it is.
		if m.nameEnd = len(n.names); m.nameEnd-m.nameStart == len(inside(key)) {
			dst = append(dst, key...)
		} else {
			dst = AppendQuoted(dst, n.names[m.nameStart:])
		}
		dst = n.value(append(dst, ": "...), depth)
		m.end = len(dst)
		ascends = ascends && (len(n.members) == first || n.order(n.members[len(n.members)-1], m) < 0)
		n.members = append(n.members, m)
	}
	if members := n.members[first:]; !ascends {
		slices.SortFunc(members, func(a, b member) int { return cmp.Or(n.order(a, b), a.start-b.start) })
		n.scratch, dst = append(n.scratch[:0], dst[start:]...), dst[:start]
		for i, m := range members {
			if i+1 == len(members) || n.order(m, members[i+1]) != 0 {
				dst = append(separate(dst, start), n.scratch[m.start-start:m.end-start]...)
			}
		}
	}
	n.rest, n.members, n.names = skipMark(n.rest), n.members[:first], n.names[:firstName]
	return append(dst, '}')
}

func (n *Normalizer) order(a, b member) int {
	x, y := n.names[a.nameStart:a.nameEnd], n.names[b.nameStart:b.nameEnd]
	if len(x) != len(y) {
		return len(x) - len(y)
	}
	return bytes.Compare(x, y)
}

// number writes the exponent out, keeps the decimals that remain, and takes the sign off zero.
func (n *Normalizer) number(dst, text []byte) []byte {
	mantissa, exponent := text, 0
	for i, c := range text {
		if c|0x20 != 'e' {
			continue
		}
		var err error
		if exponent, err = strconv.Atoi(string(text[i+1:])); err != nil || exponent < -MaxExponent || exponent > MaxExponent {
			n.fail(sqlerr.New(sqlerr.OutOfRange, "the exponent of %.100s is past jsonb's limit of %d", text, MaxExponent))
			return dst
		}
		mantissa = text[:i]
	}
	if len(dst) > kernel.MaxTextBytes {
		n.fail(kernel.ErrTooMuchText)
	}
	mantissa, negative := bytes.CutPrefix(mantissa, []byte{'-'})
	if negative && len(bytes.TrimLeft(mantissa, "0.")) > 0 {
		dst = append(dst, '-')
	}
	if exponent == 0 {
		return append(dst, mantissa...)
	}
	whole, fraction, _ := bytes.Cut(mantissa, []byte{'.'})
	// The zeros in front make room to move the point left, and those behind to move it right.
	n.scratch = append(append(n.scratch[:0], zeros[:1+max(-exponent, 0)]...), whole...)
	point := len(n.scratch) + exponent
	n.scratch = append(append(n.scratch, fraction...), zeros[:max(exponent-len(fraction), 0)]...)
	digits := n.scratch
	dst = append(append(dst, bytes.TrimLeft(digits[:point-1], "0")...), digits[point-1])
	if point < len(digits) {
		dst = append(append(dst, '.'), digits[point:]...)
	}
	return dst
}

var zeros = bytes.Repeat([]byte{'0'}, MaxExponent+1)
