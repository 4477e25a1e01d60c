package arrowconv

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"freshet/internal/jsonb"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

func (c *column) decodeBytes(dataType arrow.DataType, data arrow.ArrayData) (err error) {
	switch dataType.ID() {
	case arrow.STRING, arrow.BINARY:
		c.Offsets, err = offsetsOf[int32](data)
		c.Data = bufferOf(data, 2)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		err = c.narrowOffsets(data)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		err = c.gatherViews(data)
	default:
		err = c.spaceOffsets(dataType.(*arrow.FixedSizeBinaryType).ByteWidth, data)
	}
	if err != nil || c.Type == types.Bytes {
		return err
	}
	if err := c.checkUTF8(); err != nil || c.Type != types.JSON {
		return err
	}
	return c.checkJSON()
}

func (c *column) checkJSON() error {
	for row := range c.Len {
		if c.IsNull(row) {
			continue
		}
		if err := jsonb.Validate(c.Bytes(row)); err != nil {
			return sqlerr.New(sqlerr.InvalidText, "row %d: %w", row+1, err)
		}
	}
	return nil
}

// offsetsOf returns offsets that ascend and stay inside the array's bytes.
func offsetsOf[T int32 | int64](data arrow.ArrayData) ([]T, error) {
	offsets, err := valuesOf[T](data, data.Len()+1)
	if err != nil {
		return nil, err
	}
	// Offsets that are not negative cannot overflow when subtracted, so one sign tells all.
	var signs T
	previous, rest := T(0), offsets
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d := rest[0], rest[1], rest[2], rest[3]
		signs |= a | b | c | d | (a - previous) | (b - a) | (c - b) | (d - c)
		previous = d
	}
	for _, offset := range rest {
		signs |= offset | (offset - previous)
		previous = offset
	}
	if size := len(bufferOf(data, 2)); signs < 0 || int64(previous) > int64(size) {
		return nil, malformed("its offsets do not ascend within its %d bytes", size)
	}
	return offsets, nil
}

func (c *column) narrowOffsets(data arrow.ArrayData) error {
	wide, err := offsetsOf[int64](data)
	if err != nil {
		return err
	}
	c.Data = bufferOf(data, 2)[wide[0]:wide[c.Len]]
	c.scratch.Offsets = vector.Sized(c.scratch.Offsets, len(wide))
	for i, offset := range wide {
		c.scratch.Offsets[i] = int32(offset - wide[0])
	}
	c.Offsets = c.scratch.Offsets
	return checkBytes(len(c.Data))
}

func (c *column) spaceOffsets(width int, data arrow.ArrayData) error {
	bytes, first := bufferOf(data, 1), data.Offset()
	if width < 0 || len(bytes) < (first+c.Len)*width {
		return malformed("a buffer of %d bytes is too short for %d values of %d bytes", len(bytes), c.Len, width)
	}
	c.Data = bytes[first*width:][:c.Len*width]
	for row := range c.Len {
		c.scratch.Offsets = append(c.scratch.Offsets, int32((row+1)*width))
	}
	c.Offsets = c.scratch.Offsets
	return checkBytes(len(c.Data))
}

// gatherViews copies the values together. A view is a length and then either the value, or a
// prefix of four bytes, a buffer's number and an offset in it.
func (c *column) gatherViews(data arrow.ArrayData) error {
	const inlineBytes, firstDataBuffer = 12, 2
	views, err := valuesOf[[16]byte](data, c.Len)
	if err != nil {
		return err
	}
	for row := range views {
		view := views[row][:]
		value, length := view[4:], int(binary.LittleEndian.Uint32(view))
		if c.IsNull(row) {
			length = 0
		}
		if length > inlineBytes {
			value = bufferOf(data, firstDataBuffer+int(binary.LittleEndian.Uint32(view[8:])))
			value = value[min(len(value), int(binary.LittleEndian.Uint32(view[12:]))):]
		}
		if length > len(value) {
			return malformed("the view of row %d points outside its buffers", row+1)
		}
		if err := checkBytes(len(c.scratch.Data) + length); err != nil {
			return err
		}
		c.scratch.AppendBytes(value[:length])
	}
	c.Data, c.Offsets = c.scratch.Data, c.scratch.Offsets
	return nil
}

func checkBytes(size int) error {
	if size <= MaxBatchBytes {
		return nil
	}
	return sqlerr.New(sqlerr.LimitExceeded, "a batch expands to more than the limit of %d MiB", MaxBatchBytes>>20).
		WithHint("send smaller batches")
}

// checkUTF8 looks at values one by one only when the column is not all ASCII.
func (c *column) checkUTF8() error {
	if isASCII(c.Data[c.Offsets[0]:c.Offsets[c.Len]]) {
		return nil
	}
	for row := range c.Len {
		if value := c.Bytes(row); !utf8.Valid(value) && !c.IsNull(row) {
			return sqlerr.New(sqlerr.InvalidEncoding, "row %d: %.40q is not valid UTF-8", row+1, value)
		}
	}
	return nil
}

func isASCII(text []byte) bool {
	var seen uint64
	word := binary.LittleEndian
	for ; len(text) >= 32; text = text[32:] {
		seen |= word.Uint64(text) | word.Uint64(text[8:]) | word.Uint64(text[16:]) | word.Uint64(text[24:])
	}
	for _, b := range text {
		seen |= uint64(b)
	}
	return seen&0x8080808080808080 == 0
}
