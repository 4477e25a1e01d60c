package lakehouse

import (
	"encoding/binary"
	"time"

	"github.com/parquet-go/parquet-go"

	"freshet/internal/array"
	"freshet/internal/calendar"
	"freshet/internal/convert"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// boxer turns the picked rows of a column into a field's Parquet values.
type boxer struct {
	field
	picked vector.Vector
	values []parquet.Value
	bytes  []byte

	elements vector.Vector
	listed   []parquet.Value
}

// boxRows sets each value's levels, for a field that is optional or required.
func (b *boxer) boxRows(optional bool) []parquet.Value {
	if b.sourceType.IsArray() {
		return b.boxLists(optional)
	}
	values := b.box(&b.picked)
	for i := 0; optional && i < len(values); i++ {
		if b.picked.IsNull(i) {
			values[i] = parquet.NullValue()
		} else {
			values[i] = values[i].Level(0, 1, 0)
		}
	}
	return values
}

// boxLists gives a value for each element, and one for each list that is empty or NULL. Its
// definition level rises by one for a list that could have been NULL, an element, and a value in that.
func (b *boxer) boxLists(optional bool) []parquet.Value {
	lists, empty := &b.picked, 0
	if optional {
		empty = 1
	}
	b.elements.Reset(b.sourceType.Element())
	for row := range lists.Len {
		if !lists.IsNull(row) {
			array.Unpack(&b.elements, lists.Bytes(row))
		}
	}
	values, layout, next := b.box(&b.elements), array.LayoutOf(b.elements.Type), 0
	b.listed = b.listed[:0]
	for row := range lists.Len {
		length := layout.Len(lists.Bytes(row))
		switch {
		case lists.IsNull(row):
			b.listed, length = append(b.listed, parquet.NullValue()), 0
		case length == 0:
			b.listed = append(b.listed, parquet.NullValue().Level(0, empty, 0))
		}
		for at := range length {
			value, level := values[next], empty+2
			if b.elements.IsNull(next) {
				value, level = parquet.NullValue(), empty+1
			}
			b.listed, next = append(b.listed, value.Level(min(at, 1), level, 0)), next+1
		}
	}
	return b.listed
}

// box returns arbitrary values for NULLs.
func (b *boxer) box(v *vector.Vector) []parquet.Value {
	b.values, b.bytes = vector.Sized(b.values, v.Len), b.bytes[:0]
	values, t := b.values, v.Type
	if b.spelt() {
		return b.boxTexts(values, v)
	}
	switch t.Physical() {
	case types.PhysBool:
		for i, x := range vector.Values[bool](v) {
			values[i] = parquet.BooleanValue(x)
		}
	case types.PhysInt16:
		boxInt32s(values, vector.Values[int16](v))
	case types.PhysInt32:
		boxInt32s(values, vector.Values[int32](v))
	case types.PhysInt64:
		b.boxInt64s(values, vector.Values[int64](v))
	case types.PhysFloat32:
		for i, x := range vector.Values[float32](v) {
			values[i] = parquet.FloatValue(x)
		}
	case types.PhysFloat64:
		for i, x := range vector.Values[float64](v) {
			values[i] = parquet.DoubleValue(x)
		}
	case types.PhysInt128:
		width := parquetLeaf(b.leafType()).Type().Length()
		for i, x := range vector.Values[types.Int128](v) {
			if t == types.UUID {
				b.bytes = types.AppendUUID(b.bytes, x)
			} else {
				b.bytes = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b.bytes, uint64(x.Hi)), x.Lo)
			}
			values[i] = parquet.FixedLenByteArrayValue(b.bytes[len(b.bytes)-width:])
		}
	case types.PhysBytes:
		for i := range values {
			values[i] = parquet.ByteArrayValue(v.Bytes(i))
		}
	}
	return values
}

func (b *boxer) boxTexts(values []parquet.Value, v *vector.Vector) []parquet.Value {
	for i := range values {
		if start := len(b.bytes); !v.IsNull(i) {
			b.bytes = convert.AppendText(b.bytes, v, i, time.UTC)
			values[i] = parquet.ByteArrayValue(b.bytes[start:])
		}
	}
	return values
}

func boxInt32s[T types.Integer](values []parquet.Value, numbers []T) {
	for i, x := range numbers {
		values[i] = parquet.Int32Value(int32(x))
	}
}

// boxInt64s changes numbers, which are the boxer's own copy.
func (b *boxer) boxInt64s(values []parquet.Value, numbers []int64) {
	if hasNanos(b.sourceType) {
		for i, nanos := range numbers {
			micros, rest := calendar.Split(nanos, 1000)
			if numbers[i] = micros; b.remainder {
				numbers[i] = rest
			}
		}
	}
	if parquetLeaf(b.leafType()).Type().Kind() == parquet.Int32 {
		boxInt32s(values, numbers)
		return
	}
	for i, x := range numbers {
		values[i] = parquet.Int64Value(x)
	}
}
