package arrowconv

import (
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// idleVectors lets a result that is waiting, such as a quiet subscription, hold no buffers.
var idleVectors = sync.Pool{New: func() any { return new(vector.Vector) }}

// pendingColumn is one column of the batch that an Encoder is filling.
type pendingColumn struct {
	// values is flat, and nil while there are no rows. With a dictionary it holds the codes.
	values *vector.Vector
	// repetitive is set once the engine has handed over text in a form that repeats values.
	repetitive bool
	dictionary *textDictionary
	// elements holds those of the arrays in values, from wrap until clear.
	elements *pendingColumn
}

func idleVector(t types.Type) *vector.Vector {
	v := idleVectors.Get().(*vector.Vector)
	v.Reset(t)
	return v
}

// add returns the bytes that the column now has waiting.
func (c *pendingColumn) add(v *vector.Vector, lo, hi int) int {
	if c.dictionary != nil {
		if c.values == nil {
			c.values = idleVector(types.Int32)
		}
		part := v.Slice(lo, hi)
		c.dictionary.appendCodes(c.values, &part)
		return len(c.values.Data) + c.dictionary.unsentBytes()
	}
	if c.values == nil {
		c.values = idleVector(v.Type)
	}
	c.values.AppendRange(v, lo, hi)
	size := c.values.Len * arrowWidth(v.Type)
	if v.Type.Width() == 0 {
		size += len(c.values.Data)
		c.repetitive = c.repetitive || v.Type.Kind == types.KindText && !v.IsFlat()
	}
	return size
}

// arrowWidth is the bytes that a value takes in Arrow, apart from its text.
func arrowWidth(t types.Type) int {
	switch {
	case t.Kind == types.KindDecimal:
		return arrow.Decimal128SizeBytes
	case t.Width() == 0:
		return arrow.Int32SizeBytes
	}
	return t.Width()
}

// tryDictionary turns the waiting text into codes if that at least halves the number of values.
func (c *pendingColumn) tryDictionary() bool {
	if !c.repetitive {
		return false
	}
	coded := pendingColumn{dictionary: newTextDictionary()}
	coded.add(c.values, 0, c.values.Len)
	if 2*coded.dictionary.ids.Len() > c.values.Len {
		coded.clear()
		return false
	}
	c.clear()
	*c = coded
	return true
}

func (c *pendingColumn) clear() {
	// A buffer that one long value has grown would stay as large in whichever column took it next.
	if c.values != nil && len(c.values.Data) <= 2*MessageBytes {
		idleVectors.Put(c.values)
	}
	c.values = nil
	if c.elements != nil {
		c.elements.clear()
		c.elements = nil
	}
}

// wrap views the waiting rows as an array, which is valid until clear.
func (c *pendingColumn) wrap(field arrow.Field) (arrow.ArrayData, error) {
	v := c.values
	if v == nil {
		return emptyData(field.Type), nil
	}
	if v.Type == types.Null {
		return array.NewData(field.Type, v.Len, []*memory.Buffer{nil}, nil, v.Len, 0), nil
	}
	layout, err := layOut(v, field.Name)
	if err != nil {
		return nil, err
	}
	buffers := append(make([]*memory.Buffer, 0, 3), nil)
	if layout.Validity != nil {
		buffers[0] = memory.NewBufferBytes(layout.Validity)
	}
	if v.Type.IsArray() {
		return c.wrapList(field, buffers[0], layout.Nulls)
	}
	if layout.Offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(layout.Offsets))
	}
	if buffers = append(buffers, memory.NewBufferBytes(layout.Values)); c.dictionary != nil {
		return array.NewDataWithDictionary(field.Type, v.Len, buffers, layout.Nulls, 0, c.dictionary.wrap()), nil
	}
	return array.NewData(field.Type, v.Len, buffers, nil, layout.Nulls, 0), nil
}

// Layout is the buffers of a column as Arrow has them. Offsets is nil if its values have one width.
type Layout struct {
	Nulls                     int
	Validity, Offsets, Values []byte
}

// isPlain reports whether a Layout is all there is to the waiting rows.
func (c *pendingColumn) isPlain() bool {
	return c.values != nil && c.dictionary == nil && c.values.Type != types.Null && !c.values.Type.IsArray()
}

// layOut may rewrite a flat vector in place.
func layOut(v *vector.Vector, name string) (layout Layout, err error) {
	if layout.Values = v.Data; len(v.Nulls) > 0 {
		layout.Validity, layout.Nulls = packBits(v.Nulls, false)
	}
	switch {
	case v.Type == types.UUID:
		for i, value := range vector.Values[types.Int128](v) {
			types.AppendUUID(v.Data[:i*v.Type.Width()], value)
		}
	case v.Type == types.Time:
		if hasEndOfDay(v) {
			return layout, sqlerr.New(sqlerr.OutOfRange, "column %q has the time 24:00, which Arrow cannot hold", name).
				WithHint("cast it to text")
		}
	case v.Type.Width() == 0:
		layout.Offsets = vector.Cast[byte](v.Offsets)
	case v.Type.Kind == types.KindBool:
		layout.Values, _ = packBits(vector.Values[bool](v), true)
	case v.Type.Kind == types.KindDecimal && v.Type.Physical() == types.PhysInt64:
		wide := make([]types.Int128, v.Len)
		for i, short := range vector.Values[int64](v) {
			wide[i] = int128.FromInt64(short)
		}
		layout.Values = vector.Cast[byte](wide)
	case v.Type.Kind == types.KindInterval:
		if !intervalsToNanos(v) {
			return layout, sqlerr.New(sqlerr.OutOfRange, "column %q has an interval of more hours than Arrow can hold", name).
				WithHint("cast it to text")
		}
	}
	return layout, nil
}

func emptyData(t arrow.DataType) arrow.ArrayData {
	var children []arrow.ArrayData
	if list, ok := t.(*arrow.ListType); ok {
		children = append(children, emptyData(list.Elem()))
	}
	return array.NewData(t, 0, make([]*memory.Buffer, len(t.Layout().Buffers)), children, 0, 0)
}

func hasEndOfDay(v *vector.Vector) bool {
	for row, micros := range vector.Values[int64](v) {
		if micros == calendar.MicrosPerDay && !v.IsNull(row) {
			return true
		}
	}
	return false
}

func bufferOver[T types.Fixed](values []T) *memory.Buffer {
	return memory.NewBufferBytes(vector.Cast[byte](values))
}

// packBits sets the bit of each flag that equals want, and counts the others.
func packBits(flags []bool, want bool) (bitmap []byte, unset int) {
	bits := make([]byte, (len(flags)+7)/8)
	for i, flag := range flags {
		var bit byte
		if flag == want {
			bit = 1
		}
		bits[i/8] |= bit << (i % 8)
		unset += int(1 - bit)
	}
	return bits, unset
}

// intervalsToNanos rewrites v in place as Arrow's intervals, which differ only in their unit.
func intervalsToNanos(v *vector.Vector) bool {
	const limit = math.MaxInt64 / 1000
	intervals := vector.Values[types.IntervalValue](v)
	for row := range intervals {
		micros := &intervals[row].Micros
		if (*micros > limit || *micros < -limit) && !v.IsNull(row) {
			return false
		}
		*micros *= 1000
	}
	return true
}
