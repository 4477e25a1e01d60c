package arrowconv

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"freshet/internal/keymap"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var textDictionaryType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}

// maxDictionaryBytes bounds what is sent again when a dictionary grows. Past it, the next batch
// starts a new one.
const maxDictionaryBytes = MessageBytes / 8

// textDictionary numbers the values of one column across batches. Its values are distinct and
// never NULL, as pandas needs its categories to be.
type textDictionary struct {
	ids *keymap.Map
	// sent is the array that the last batch used. The IPC writer sends it only when it changes.
	sent      *array.Data
	sentBytes int
	// replacedLen is the length of the dictionary that this one took over from, if any.
	replacedLen int

	starts, present, codes []uint32
}

func newTextDictionary() *textDictionary {
	return &textDictionary{ids: keymap.New([]types.Type{types.Text}), replacedLen: -1}
}

// appendCodes looks up each run once: a series' tags come in long ones.
func (d *textDictionary) appendCodes(dst, text *vector.Vector) {
	d.starts = runStarts(text, d.starts)
	d.present = d.present[:0]
	for _, row := range d.starts {
		if !text.IsNull(int(row)) {
			d.present = append(d.present, row)
		}
	}
	if len(d.present) > 0 {
		d.codes = d.ids.Insert([]*vector.Vector{text}, text.Len, d.present, d.codes)
	}
	d.starts = append(d.starts, uint32(text.Len))
	first, next := dst.Len, 0
	codes := vector.Extend[uint32](dst, text.Len)
	for i, start := range d.starts[:len(d.starts)-1] {
		if end := d.starts[i+1]; next < len(d.present) && d.present[next] == start {
			fill(codes[start:end], d.codes[next])
			next++
		} else {
			clear(codes[start:end])
			fill(dst.NullFlags()[first:][start:end], true)
		}
	}
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}

// runStarts lists the rows that v's form does not show to repeat the one before.
func runStarts(v *vector.Vector, out []uint32) []uint32 {
	if v.IsFlat() {
		return vector.Iota(out, 0, v.Len)
	}
	out = append(out[:0], 0)
	for row := 1; row < len(v.Codes); row++ {
		if v.Codes[row] != v.Codes[row-1] {
			out = append(out, uint32(row))
		}
	}
	return out
}

func (d *textDictionary) bytes() int {
	return len(d.ids.Keys()[0].Data) + d.ids.Len()*arrow.Int32SizeBytes
}

func (d *textDictionary) unsentBytes() int { return d.bytes() - d.sentBytes }

// wrap returns the values of the codes given out since the last call.
func (d *textDictionary) wrap() *array.Data {
	// The IPC writer takes a dictionary of unchanged length for the old one if they differ only by
	// trailing zero bytes, so a replacement gets an unused value rather than that length.
	for filler := 0; d.sent == nil && d.ids.Len() == d.replacedLen; filler++ {
		d.ids.Insert([]*vector.Vector{vector.OfStrings(types.Text, strconv.Itoa(filler))}, 1, nil, nil)
	}
	if values := d.ids.Keys()[0]; d.sent == nil || d.sent.Len() != values.Len {
		buffers := []*memory.Buffer{nil, bufferOver(values.Offsets), bufferOver(values.Data)}
		d.sent, d.sentBytes = array.NewData(arrow.BinaryTypes.String, values.Len, buffers, nil, 0, 0), d.bytes()
	}
	sent := d.sent
	if d.sentBytes > maxDictionaryBytes {
		*d = *newTextDictionary()
		d.replacedLen = sent.Len()
	}
	return sent
}
