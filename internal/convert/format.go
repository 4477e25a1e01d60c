package convert

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// AppendText spells a value that is not NULL as PostgreSQL does. v has any form.
func AppendText(dst []byte, v *vector.Vector, row int, zone *time.Location) []byte {
	v, i := v.Locate(row)
	switch v.Type.Kind {
	case types.KindBool:
		if vector.Values[bool](v)[i] {
			return append(dst, 't')
		}
		return append(dst, 'f')
	case types.KindInt16:
		return strconv.AppendInt(dst, int64(vector.Values[int16](v)[i]), 10)
	case types.KindInt32:
		return strconv.AppendInt(dst, int64(vector.Values[int32](v)[i]), 10)
	case types.KindInt64:
		return strconv.AppendInt(dst, vector.Values[int64](v)[i], 10)
	case types.KindFloat32:
		return appendFloat(dst, float64(vector.Values[float32](v)[i]), 32, 1e6)
	case types.KindFloat64:
		return appendFloat(dst, vector.Values[float64](v)[i], 64, 1e15)
	case types.KindDecimal:
		if v.Type.Physical() == types.PhysInt64 {
			return int128.AppendDecimal(dst, int128.FromInt64(vector.Values[int64](v)[i]), int(v.Type.Scale))
		}
		return int128.AppendDecimal(dst, vector.Values[int128.Int](v)[i], int(v.Type.Scale))
	case types.KindText, types.KindJSON, types.KindJSONB:
		return append(dst, v.Bytes(i)...)
	case types.KindBytes:
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes(i))
	case types.KindDate:
		date := calendar.Midnight(int64(vector.Values[int32](v)[i]))
		return appendEra(appendDate(dst, date), date)
	case types.KindTimestamp, types.KindTimestampTZ:
		return appendTimestamp(dst, vector.Values[int64](v)[i], v.Type, zone)
	case types.KindInterval:
		return appendInterval(dst, vector.Values[types.IntervalValue](v)[i])
	case types.KindTime:
		micros := vector.Values[uint64](v)[i]
		return appendClock(dst, micros/calendar.MicrosPerSecond, micros%calendar.MicrosPerSecond, 6)
	case types.KindUUID:
		return appendUUID(dst, vector.Values[types.Int128](v)[i])
	case types.KindArray:
		return appendArray(dst, v, i, zone)
	}
	return dst
}

// appendFloat uses the fewest digits that read back as the same float.
func appendFloat(dst []byte, value float64, bits int, plainBelow float64) []byte {
	least := 1e-4
	if bits == 32 {
		least = float64(float32(least))
	}
	switch size := math.Abs(value); {
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	case size >= plainBelow, size < least && size != 0:
		return strconv.AppendFloat(dst, value, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, value, 'f', -1, bits)
}

// appendPadded writes at least that many digits.
func appendPadded(dst []byte, value uint64, digits int) []byte {
	for ; digits > 1 && value < int128.Pow10(digits-1).Lo; digits-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, value, 10)
}

func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	dst = append(appendPadded(dst, uint64(max(year, 1-year)), 4), '-')
	dst = append(appendPadded(dst, uint64(month), 2), '-')
	return appendPadded(dst, uint64(day), 2)
}

func appendEra(dst []byte, t time.Time) []byte {
	if t.Year() <= 0 {
		return append(dst, " BC"...)
	}
	return dst
}

func appendClock(dst []byte, seconds, fraction uint64, fractionDigits int) []byte {
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = appendPadded(dst, seconds%60, 2)
	if fraction == 0 {
		return dst
	}
	return bytes.TrimRight(appendPadded(append(dst, '.'), fraction, fractionDigits), "0")
}

func appendTimestamp(dst []byte, ticks int64, t types.Type, zone *time.Location) []byte {
	second, fraction := calendar.Split(ticks, t.TicksPerSecond())
	offset := 0
	if t.Kind == types.KindTimestampTZ && zone != nil {
		_, offset = time.Unix(second, 0).In(zone).Zone()
	}
	days, clock := calendar.Split(second+int64(offset), calendar.SecondsPerDay)
	date := calendar.Midnight(days)
	dst = appendClock(append(appendDate(dst, date), ' '), uint64(clock), uint64(fraction), int(t.Precision))
	if t.Kind == types.KindTimestampTZ {
		sign := byte('+')
		if offset < 0 {
			sign, offset = '-', -offset
		}
		dst = appendClock(append(dst, sign), uint64(offset), 0, 0)
		dst = bytes.TrimSuffix(bytes.TrimSuffix(dst, []byte(":00")), []byte(":00"))
	}
	return appendEra(dst, date)
}

func appendInterval(dst []byte, span types.IntervalValue) []byte {
	start, afterNegative := len(dst), false
	begin := func(value int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && value > 0 {
			dst = append(dst, '+')
		}
		afterNegative = value < 0
	}
	units := [...]string{" year", " mon", " day"}
	for i, count := range [...]int32{span.Months / 12, span.Months % 12, span.Days} {
		if count == 0 {
			continue
		}
		begin(int64(count))
		if dst = append(strconv.AppendInt(dst, int64(count), 10), units[i]...); count != 1 {
			dst = append(dst, 's')
		}
	}
	if span.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(span.Micros)
	micros := uint64(span.Micros)
	if span.Micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	return appendClock(dst, micros/calendar.MicrosPerSecond, micros%calendar.MicrosPerSecond, 6)
}
