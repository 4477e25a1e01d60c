package pgtypes

import (
	"bytes"
	"math"
	"unicode/utf8"

	"freshet/internal/array"
	"freshet/internal/calendar"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// Carrier is the type into which Decode reads. It is text where convert has still to settle a
// number's digits or to check JSON.
func (t *Type) Carrier() types.Type {
	switch {
	case t.ElementOID != 0:
		return types.ArrayOf(byOID[t.ElementOID].Carrier())
	case t.Values.Kind == types.KindDecimal, t.Values.IsJSON():
		return types.Text
	}
	return t.Values
}

func malformed(t types.Type) error {
	return sqlerr.New(sqlerr.InvalidBinary, "the bytes are not the binary form of a value of type %s", t.BareName())
}

// IsText reports whether bytes are UTF-8 with no zero, at which a client in C would cut them short.
func IsText(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }

// CheckText refuses what is not IsText.
func CheckText(text []byte) error {
	if IsText(text) {
		return nil
	}
	cause := "is not UTF-8"
	if bytes.IndexByte(text, 0) >= 0 {
		cause = "has a zero byte, as UTF-16 does"
	}
	return sqlerr.New(sqlerr.InvalidEncoding, "%.40q %s", text, cause).WithHint("convert the text to UTF-8, which is the one encoding here")
}

// Decode adds a value in binary form to a vector of the Carrier.
func (t *Type) Decode(to *vector.Vector, data []byte) (err error) {
	if t.Values.Width() > 0 && t.Length > 0 && len(data) != int(t.Length) {
		return malformed(t.Values)
	}
	switch t.Values.Kind {
	case types.KindBool:
		vector.Append(to, data[0] != 0)
	case types.KindInt16:
		vector.Append(to, network.Uint16(data))
	case types.KindInt32, types.KindFloat32:
		vector.Append(to, network.Uint32(data))
	case types.KindInt64, types.KindFloat64:
		if t.OID == oidOID {
			vector.Append(to, int64(network.Uint32(data)))
		} else {
			vector.Append(to, network.Uint64(data))
		}
	case types.KindDecimal:
		var room [maxGroups*groupDigits + maxDecimalsRead + 2]byte
		spelt, err := spellNumeric(room[:0], data)
		to.AppendBytes(spelt)
		return err
	case types.KindDate:
		days := int32(network.Uint32(data))
		vector.Append(to, days+epochDays)
		return t.checkTime(days == math.MinInt32 || days == math.MaxInt32, days <= math.MaxInt32-epochDays)
	case types.KindTimestamp, types.KindTimestampTZ:
		micros := int64(network.Uint64(data))
		vector.Append(to, micros+epochMicros)
		return t.checkTime(micros == math.MinInt64 || micros == math.MaxInt64, micros <= math.MaxInt64-epochMicros)
	case types.KindTime:
		vector.Append(to, network.Uint64(data))
		return t.checkTime(false, network.Uint64(data) <= calendar.MicrosPerDay)
	case types.KindInterval:
		span := types.IntervalValue{Micros: int64(network.Uint64(data)), Days: int32(network.Uint32(data[8:])), Months: int32(network.Uint32(data[12:]))}
		vector.Append(to, span)
		return t.checkTime(span == endlessFuture || span == endlessPast, true)
	case types.KindUUID:
		vector.Append(to, types.UUIDOf(data))
	case types.KindArray:
		return t.decodeArray(to, data)
	case types.KindBytes:
		to.AppendBytes(data)
	case types.KindJSONB:
		if len(data) == 0 || data[0] != jsonbFormat {
			return malformed(t.Values)
		}
		data = data[1:]
		fallthrough
	default:
		to.AppendBytes(data)
		return CheckText(data)
	}
	return nil
}

var (
	endlessFuture = types.IntervalValue{Months: math.MaxInt32, Days: math.MaxInt32, Micros: math.MaxInt64}
	endlessPast   = types.IntervalValue{Months: math.MinInt32, Days: math.MinInt32, Micros: math.MinInt64}
)

func (t *Type) checkTime(infinite, fits bool) error {
	switch {
	case infinite:
		return sqlerr.Unsupported("infinity in type %s", t.Values)
	case !fits:
		return sqlerr.New(sqlerr.DatetimeOverflow, "a value is out of range for type %s", t.Values)
	}
	return nil
}

// decodeArray reads what appendArray writes.
func (t *Type) decodeArray(to *vector.Vector, data []byte) error {
	const emptyHeader, header = 12, 20
	if len(data) < emptyHeader {
		return malformed(t.Values)
	}
	dimensions, element := network.Uint32(data), byOID[network.Uint32(data[8:])]
	var count uint32
	switch {
	case element == nil || element.Values != t.Values.Element() || dimensions == 1 && len(data) < header:
		return malformed(t.Values)
	case dimensions > 1:
		return sqlerr.Unsupported("an array of several dimensions").WithHint("use jsonb")
	case dimensions == 0:
		data = data[emptyHeader:]
	case network.Uint32(data[16:]) != 1 && len(data) > header:
		return sqlerr.Unsupported("an array with bounds of its own").WithHint("arrays start at 1")
	default:
		count, data = network.Uint32(data[12:]), data[header:]
	}
	elements := vector.New(element.Carrier())
	for range count {
		value, rest, whole := CutValue(data)
		if data = rest; !whole {
			return malformed(t.Values)
		}
		if value == nil {
			elements.AppendNulls(1)
		} else if err := element.Decode(elements, value); err != nil {
			return err
		}
	}
	if len(data) > 0 {
		return malformed(t.Values)
	}
	to.AppendBytes(array.Pack(nil, elements, 0, elements.Len))
	return nil
}

// CutValue takes a value, which is nil for NULL, and its length off the front of a row or an
// array. It reports whether all of it was there.
func CutValue(data []byte) (value, rest []byte, whole bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	switch length, rest := network.Uint32(data), data[4:]; {
	case length == NullLength:
		return nil, rest, true
	case int(length) <= len(rest):
		return rest[:length], rest[length:], true
	}
	return nil, nil, false
}
