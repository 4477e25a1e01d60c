package parquetscan

import (
	"encoding/binary"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"freshet/internal/calendar"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// decode returns n stored values as a flat vector that shares nothing with data.
func (l *leaf) decode(kind format.Encoding, data []byte, n int, as types.Type) (*vector.Vector, error) {
	if n == 0 {
		return vector.New(as), nil
	}
	decimal, isDecimal := l.LogicalType.Value.(*format.DecimalType)
	if isDecimal && (as.Kind != types.KindDecimal || decimal.Scale != int32(as.Scale)) {
		return nil, l.mismatch(as)
	}
	values, err := l.decodeAll(parquet.LookupEncoding(kind), data, as)
	switch {
	case err != nil:
		return nil, err
	case values == nil:
		return nil, l.mismatch(as)
	case n < 0 || values.Len < n:
		return nil, errShortPage
	}
	view := values.Slice(0, n)
	return &view, nil
}

func (l *leaf) mismatch(as types.Type) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "field %q is stored as %s %s, which cannot be read as %s", l.owner.Name, l.Type.V, &l.LogicalType, as)
}

// decodeAll returns nil if the stored type cannot be read as the wanted one.
func (l *leaf) decodeAll(from encoding.Encoding, data []byte, as types.Type) (*vector.Vector, error) {
	switch l.Type.V {
	case format.Boolean:
		packed, err := from.DecodeBoolean(nil, data)
		return fromBits(packed, as), err
	case format.Int32:
		numbers, err := from.DecodeInt32(nil, data)
		return fromIntegers(numbers, as, l.tick()), err
	case format.Int64:
		numbers, err := from.DecodeInt64(nil, data)
		return fromIntegers(numbers, as, l.tick()), err
	case format.Int96:
		instants, err := from.DecodeInt96(nil, data)
		return fromInstants(instants, as), err
	case format.Float:
		numbers, err := from.DecodeFloat(nil, data)
		return fromFloats(numbers, as), err
	case format.Double:
		numbers, err := from.DecodeDouble(nil, data)
		return fromFloats(numbers, as), err
	case format.ByteArray:
		text, offsets, err := from.DecodeByteArray(nil, data, nil)
		if err != nil || len(offsets) == 0 {
			return nil, errors.Join(errShortPage, err)
		}
		return fromBytes(text, vector.Cast[int32](offsets), as)
	}
	width := int(l.TypeLength.V)
	text, err := from.DecodeFixedLenByteArray(nil, data, width)
	if err != nil {
		return nil, err
	}
	offsets := make([]int32, len(text)/width+1)
	for i := range offsets {
		offsets[i] = int32(i * width)
	}
	return fromBytes(text, offsets, as)
}

// tick is the unit of a stored time or timestamp, and otherwise 0.
func (l *leaf) tick() time.Duration {
	var unit format.TimeUnitValue
	switch t := l.LogicalType.Value.(type) {
	case *format.TimestampType:
		unit = t.Unit.Value
	case *format.TimeType:
		unit = t.Unit.Value
	}
	switch old := l.ConvertedType; {
	case unit != nil:
		return unit.Duration()
	case old.Valid && (old.V == deprecated.TimestampMillis || old.V == deprecated.TimeMillis):
		return time.Millisecond
	case old.Valid && (old.V == deprecated.TimestampMicros || old.V == deprecated.TimeMicros):
		return time.Microsecond
	}
	return 0
}

func tickOf(t types.Type) time.Duration {
	if t.IsTimestamp() {
		return time.Second / time.Duration(t.TicksPerSecond())
	}
	return time.Microsecond
}

func fromBits(packed []byte, as types.Type) *vector.Vector {
	if as.Kind != types.KindBool {
		return nil
	}
	flags := make([]bool, 8*len(packed))
	for i := range flags {
		flags[i] = packed[i/8]>>(i%8)&1 != 0
	}
	return vector.Of(as, flags...)
}

// converted shares the numbers' memory if they have the wanted type already.
func converted[To, From types.Number](numbers []From) []To {
	if same, ok := any(numbers).([]To); ok {
		return same
	}
	result := make([]To, len(numbers))
	for i, number := range numbers {
		result[i] = To(number)
	}
	return result
}

func fromIntegers[T int32 | int64](numbers []T, as types.Type, tick time.Duration) *vector.Vector {
	switch physical := as.Physical(); {
	case physical == types.PhysInt16:
		return vector.Of(as, converted[int16](numbers)...)
	case physical == types.PhysInt32:
		return vector.Of(as, converted[int32](numbers)...)
	case physical == types.PhysInt64:
		return vector.Of(as, rescaled(converted[int64](numbers), tick, tickOf(as))...)
	case as.Kind == types.KindDecimal:
		wide := make([]types.Int128, len(numbers))
		for i, number := range numbers {
			wide[i] = types.Int128{Lo: uint64(number), Hi: int64(number) >> 63}
		}
		return vector.Of(as, wide...)
	}
	return nil
}

// rescaled changes the unit of some times in place, rounding down. A unit of 0 is no time.
func rescaled(times []int64, from, to time.Duration) []int64 {
	if from == 0 || from == to {
		return times
	}
	for i, t := range times {
		if ratio := int64(to / from); from > to {
			times[i] = t * int64(from/to)
		} else {
			times[i], _ = calendar.Split(t, ratio)
		}
	}
	return times
}

// fromInstants reads INT96: the nanoseconds since midnight, and then the Julian day.
func fromInstants(instants []deprecated.Int96, as types.Type) *vector.Vector {
	if !as.IsTimestamp() {
		return nil
	}
	times := make([]int64, len(instants))
	for i, instant := range instants {
		times[i] = (int64(int32(instant[2]))-calendar.JulianEpoch)*calendar.SecondsPerDay*as.TicksPerSecond() + instant.Int64()/int64(tickOf(as))
	}
	return vector.Of(as, times...)
}

func fromFloats[T types.Float](numbers []T, as types.Type) *vector.Vector {
	switch as.Kind {
	case types.KindFloat32:
		return vector.Of(as, converted[float32](numbers)...)
	case types.KindFloat64:
		return vector.Of(as, converted[float64](numbers)...)
	}
	return nil
}

func fromBytes(text []byte, offsets []int32, as types.Type) (*vector.Vector, error) {
	stored := &vector.Vector{Type: as, Len: len(offsets) - 1, Data: text, Offsets: offsets}
	switch {
	case as.Kind == types.KindBytes:
		return stored, nil
	case as.Kind == types.KindDecimal || as.Kind == types.KindUUID:
		return FromBigEndian(stored, as)
	case !utf8.Valid(text):
		return nil, errors.New("a string is not UTF-8")
	case as.Physical() == types.PhysBytes:
		return stored, nil
	}
	// Types that Iceberg lacks are stored as their text.
	parsed := vector.New(as)
	stored.Type = types.Text
	return parsed, convert.Cast(parsed, stored, nil, time.UTC)
}

// FromBigEndian reads decimals or UUIDs from their bytes, as Parquet and Iceberg both store them.
func FromBigEndian(stored *vector.Vector, as types.Type) (*vector.Vector, error) {
	values := vector.New(as)
	for i := range stored.Len {
		var wide [16]byte
		value := stored.Bytes(i)
		if len(value) == 0 || len(value) > len(wide) {
			return nil, errors.New("a decimal or UUID does not have from 1 to 16 bytes")
		}
		for at := range len(wide) - len(value) {
			wide[at] = byte(int8(value[0]) >> 7)
		}
		copy(wide[len(wide)-len(value):], value)
		high, low := binary.BigEndian.Uint64(wide[:]), binary.BigEndian.Uint64(wide[8:])
		switch {
		case as.Kind == types.KindUUID:
			vector.Append(values, types.UUIDOfHalves(high, low))
		case as.Physical() == types.PhysInt64:
			vector.Append(values, int64(low))
		default:
			vector.Append(values, types.Int128{Lo: low, Hi: int64(high)})
		}
	}
	return values, nil
}
