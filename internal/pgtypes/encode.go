package pgtypes

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"freshet/internal/array"
	"freshet/internal/calendar"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// PostgreSQL counts from 2000, and keeps the two ends of each range for the infinities.
const (
	epochDays   = 10_957
	epochMicros = epochDays * calendar.MicrosPerDay
)

const (
	jsonbFormat = 1
	// quietNaN is the one that PostgreSQL sends. Go's has a payload.
	quietNaN = 0x7FF8 << 48
	// NullLength stands in place of the length of a NULL.
	NullLength = math.MaxUint32
)

var network = binary.BigEndian

// AppendRow writes a row as DataRow and binary COPY both have it: the number of values, and each
// after its length. inBinary has a flag for each column.
func AppendRow(dst []byte, rows *vector.Batch, row int, inBinary []bool, zone *time.Location) (_ []byte, err error) {
	dst = network.AppendUint16(dst, uint16(len(inBinary)))
	for i, isBinary := range inBinary {
		if dst, err = appendValue(dst, rows.Cols[i], row, isBinary, zone); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func appendValue(dst []byte, v *vector.Vector, row int, inBinary bool, zone *time.Location) (_ []byte, err error) {
	if dst = network.AppendUint32(dst, NullLength); v.IsNull(row) {
		return dst, nil
	}
	start := len(dst)
	if !inBinary {
		dst = convert.AppendText(dst, v, row, zone)
	} else if dst, err = appendBinary(dst, v, row); err != nil {
		return nil, err
	}
	network.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, nil
}

func appendBinary(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	v, i := v.Locate(row)
	switch v.Type.Kind {
	case types.KindBool:
		return append(dst, v.Data[i]), nil
	case types.KindInt16:
		return network.AppendUint16(dst, vector.Values[uint16](v)[i]), nil
	case types.KindInt32, types.KindFloat32:
		return network.AppendUint32(dst, vector.Values[uint32](v)[i]), nil
	case types.KindFloat64:
		value := vector.Values[float64](v)[i]
		if math.IsNaN(value) {
			return network.AppendUint64(dst, quietNaN), nil
		}
		return network.AppendUint64(dst, math.Float64bits(value)), nil
	case types.KindInt64, types.KindTime:
		return network.AppendUint64(dst, vector.Values[uint64](v)[i]), nil
	case types.KindDecimal:
		spelt := convert.AppendText(dst, v, i, nil)
		return appendNumeric(spelt[:len(dst)], spelt[len(dst):]), nil
	case types.KindDate:
		days := vector.Values[int32](v)[i]
		return network.AppendUint32(dst, uint32(days-epochDays)), checkSendable(days > math.MinInt32+epochDays, v.Type)
	case types.KindTimestamp, types.KindTimestampTZ:
		micros, _ := calendar.Split(vector.Values[int64](v)[i], v.Type.TicksPerSecond()/calendar.MicrosPerSecond)
		return network.AppendUint64(dst, uint64(micros-epochMicros)), checkSendable(micros > math.MinInt64+epochMicros, v.Type)
	case types.KindInterval:
		span := vector.Values[types.IntervalValue](v)[i]
		dst = network.AppendUint64(dst, uint64(span.Micros))
		return network.AppendUint32(network.AppendUint32(dst, uint32(span.Days)), uint32(span.Months)), nil
	case types.KindUUID:
		return types.AppendUUID(dst, vector.Values[types.Int128](v)[i]), nil
	case types.KindArray:
		return appendArray(dst, v, i)
	case types.KindJSONB:
		dst = append(dst, jsonbFormat)
	}
	return append(dst, v.Bytes(i)...), nil
}

func checkSendable(fits bool, t types.Type) error {
	if fits {
		return nil
	}
	return sqlerr.New(sqlerr.DatetimeOverflow, "a value of type %s is too early for the binary format", t)
}

// appendArray writes words of four bytes, and then the elements as a row has its values:
//
//	dimensions, whether any element is NULL, their OID, and unless it is empty: length, lower bound
func appendArray(dst []byte, v *vector.Vector, i int) (_ []byte, err error) {
	elements := vector.New(v.Type.Element())
	array.Unpack(elements, v.Bytes(i))
	header := [...]uint32{1, 0, Of(elements.Type).OID, uint32(elements.Len), 1}
	for _, isNull := range elements.Nulls {
		if isNull {
			header[1] = 1
		}
	}
	words := header[:]
	if elements.Len == 0 {
		header[0], words = 0, header[:3]
	}
	for _, word := range words {
		dst = network.AppendUint32(dst, word)
	}
	for at := 0; at < elements.Len && err == nil; at++ {
		dst, err = appendValue(dst, elements, at, true, nil)
	}
	return dst, err
}

// HaveSameForms reports whether a client that expects one list of fields would read the other's rows rightly.
func HaveSameForms(a, b []types.Field) bool {
	return slices.EqualFunc(a, b, func(a, b types.Field) bool { return a.Name == b.Name && Of(a.Type).Values == Of(b.Type).Values })
}
