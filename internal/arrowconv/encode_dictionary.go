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

	present, codes []uint32
}

func newTextDictionary() *textDictionary {
	return &textDictionary{ids: keymap.New([]types.Type{types.Text}), replacedLen: -1}
}

func (d *textDictionary) appendCodes(dst, text *vector.Vector) {
	first, keys := dst.Len, []*vector.Vector{text}
	codes := vector.Extend[uint32](dst, text.Len)
	if !text.MayHaveNulls() {
		d.codes = d.ids.Insert(keys, text.Len, nil, d.codes)
		copy(codes, d.codes)
		return
	}
	clear(codes)
	d.present = d.present[:0]
	nulls := dst.NullFlags()[first:]
	for row := range nulls {
		if nulls[row] = text.IsNull(row); !nulls[row] {
			d.present = append(d.present, uint32(row))
		}
	}
	if len(d.present) > 0 {
		d.codes = d.ids.Insert(keys, text.Len, d.present, d.codes)
		for i, row := range d.present {
			codes[row] = d.codes[i]
		}
	}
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
