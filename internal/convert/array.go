package convert

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"freshet/internal/array"
	"freshet/internal/kernel"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const arraySpaces = " \t\n\r\v\f"

// toArray splits each text or array into its elements, casts those of all rows at once, and
// packs them again.
func (c cast) toArray() kernel.Func {
	each := cast{from: types.Text, to: c.to.Element(), zone: c.zone, storing: c.storing}
	if c.from.IsArray() {
		each.from = c.from.Element()
	}
	runner, elements := each.runner(), new(vector.Vector)
	var ends []int
	var buffer []byte
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		elements.Reset(each.from)
		ends = ends[:0]
		for row := range rows {
			var failed fault
			if r := (kernel.Row{Args: args, Index: row}); c.from.IsArray() {
				array.Unpack(elements, r.Bytes(0))
			} else if buffer, failed = parseArray(elements, r.Text(0), buffer); failed != none {
				return c.blame(failed, args, row)
			}
			ends = append(ends, elements.Len)
		}
		converted, err := runner.Run([]*vector.Vector{elements}, elements.Len, nil)
		if failure, ok := errors.AsType[*RowError](err); ok {
			row, _ := slices.BinarySearch(ends, failure.Row+1)
			return kernel.Blame(row, failure.Err)
		} else if err != nil {
			return err
		}
		start := 0
		for _, end := range ends {
			buffer, start = array.Pack(buffer[:0], converted, start, end), end
			out.AppendBytes(buffer)
		}
		return nil
	}
}

// parseArray adds the elements of {1, "two", NULL} to a vector of text. It returns its buffer.
func parseArray(elements *vector.Vector, text string, buffer []byte) ([]byte, fault) {
	s := scanner{rest: strings.Trim(text, arraySpaces)}
	if strings.HasPrefix(s.rest, "[") && strings.Contains(s.rest, "]={") {
		return buffer, hasBounds
	}
	s.expect('{')
	for first := true; s.failed == none; first = false {
		if s.rest = strings.TrimLeft(s.rest, arraySpaces); first && s.take('}') {
			break
		}
		var isNull bool
		if buffer, isNull = s.element(buffer[:0]); isNull {
			elements.AppendNulls(1)
		} else {
			elements.AppendBytes(buffer)
		}
		if s.rest = strings.TrimLeft(s.rest, arraySpaces); s.take('}') {
			break
		}
		s.expect(',')
	}
	if s.rest != "" {
		s.fail(malformed)
	}
	return buffer, s.failed
}

// element reads up to a closing quote, or else up to a comma or a brace, less the space before it.
func (s *scanner) element(dst []byte) (text []byte, isNull bool) {
	if s.take('{') {
		s.fail(nested)
	}
	quoted, escaped, kept := s.take('"'), false, 0
	for s.rest != "" {
		c := s.rest[0]
		if c == '"' || !quoted && (c == ',' || c == '}' || c == '{') {
			break
		}
		if s.rest = s.rest[1:]; c == '\\' && s.rest != "" {
			dst, s.rest, escaped = append(dst, s.rest[0]), s.rest[1:], true
			kept = len(dst)
		} else if dst = append(dst, c); quoted || strings.IndexByte(arraySpaces, c) < 0 {
			kept = len(dst)
		}
	}
	if quoted {
		s.expect('"')
	} else if kept == 0 {
		s.fail(malformed)
	}
	return dst[:kept], !quoted && !escaped && spellsNull(dst[:kept])
}

func spellsNull(text []byte) bool { return bytes.EqualFold(text, []byte("NULL")) }

// unpacked is an array's elements, with room to spell one.
type unpacked struct {
	vector.Vector
	text []byte
}

var unpackedArrays = sync.Pool{New: func() any { return new(unpacked) }}

func unpack(v *vector.Vector, i int) *unpacked {
	elements := unpackedArrays.Get().(*unpacked)
	elements.Reset(v.Type.Element())
	array.Unpack(&elements.Vector, v.Bytes(i))
	return elements
}

func appendArray(dst []byte, v *vector.Vector, i int, zone *time.Location) []byte {
	elements := unpack(v, i)
	defer unpackedArrays.Put(elements)
	dst = append(dst, '{')
	for at := range elements.Len {
		if at > 0 {
			dst = append(dst, ',')
		}
		if elements.IsNull(at) {
			dst = append(dst, "NULL"...)
			continue
		}
		elements.text = AppendText(elements.text[:0], &elements.Vector, at, zone)
		dst = appendElement(dst, elements.text)
	}
	return append(dst, '}')
}

func appendElement(dst, text []byte) []byte {
	if len(text) > 0 && !bytes.ContainsAny(text, `{},"\`+arraySpaces) && !spellsNull(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
