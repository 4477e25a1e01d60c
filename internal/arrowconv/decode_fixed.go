package arrowconv

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

const millisPerDay = 24 * 60 * 60 * 1000

func (c *column) decodeFixed(dataType arrow.DataType, data arrow.ArrayData) error {
	switch dataType.ID() {
	case arrow.BOOL:
		values, err := unpackBits(vector.Extend[bool](&c.scratch, c.Len), data, 1, true)
		c.Data = vector.Cast[byte](values)
		return err
	case arrow.INT16:
		return share[int16](c, data)
	case arrow.INT32, arrow.FLOAT32, arrow.DATE32:
		return share[int32](c, data)
	case arrow.INT64, arrow.FLOAT64:
		return share[int64](c, data)
	case arrow.INT8:
		return convertValues(c, data, widen[int8, int16])
	case arrow.UINT8:
		return convertValues(c, data, widen[uint8, int16])
	case arrow.UINT16:
		return convertValues(c, data, widen[uint16, int32])
	case arrow.UINT32:
		return convertValues(c, data, widen[uint32, int64])
	case arrow.UINT64:
		return convertValues(c, data, func(x uint64) (types.Int128, bool) { return types.Int128{Lo: x}, true })
	case arrow.FLOAT16:
		return convertValues(c, data, func(x float16.Num) (float32, bool) { return x.Float32(), true })
	case arrow.DECIMAL32:
		return convertDecimal(c, data, func(x int32) (types.Int128, bool) { return int128.FromInt64(int64(x)), true })
	case arrow.DECIMAL64:
		return convertDecimal(c, data, func(x int64) (types.Int128, bool) { return int128.FromInt64(x), true })
	case arrow.DECIMAL128:
		return convertDecimal(c, data, func(x types.Int128) (types.Int128, bool) { return x, true })
	case arrow.DECIMAL256:
		return convertDecimal(c, data, func(x [4]int64) (types.Int128, bool) {
			return types.Int128{Lo: uint64(x[0]), Hi: x[1]}, x[2] == x[1]>>63 && x[3] == x[2]
		})
	case arrow.DATE64:
		return convertValues(c, data, func(millis int64) (int32, bool) {
			days := int32(millis / millisPerDay)
			return days, int64(days)*millisPerDay == millis
		})
	case arrow.TIME32:
		return convertClock[int32](c, data, dataType.(*arrow.Time32Type).Unit)
	case arrow.TIME64:
		return convertClock[int64](c, data, dataType.(*arrow.Time64Type).Unit)
	case arrow.FIXED_SIZE_BINARY:
		return convertValues(c, data, func(x [16]byte) (types.Int128, bool) { return types.UUIDOf(x[:]), true })
	case arrow.TIMESTAMP:
		unit := dataType.(*arrow.TimestampType).Unit
		if unit >= arrow.Microsecond {
			return share[int64](c, data)
		}
		return convertValues(c, data, microsOf(unit))
	}
	return c.decodeInterval(dataType, data)
}

func (c *column) decodeInterval(dataType arrow.DataType, data arrow.ArrayData) error {
	switch dataType := dataType.(type) {
	case *arrow.DurationType:
		toMicros := microsOf(dataType.Unit)
		return convertValues(c, data, func(x int64) (types.IntervalValue, bool) {
			micros, ok := toMicros(x)
			return types.IntervalValue{Micros: micros}, ok
		})
	case *arrow.MonthIntervalType:
		return convertValues(c, data, func(months int32) (types.IntervalValue, bool) {
			return types.IntervalValue{Months: months}, true
		})
	case *arrow.DayTimeIntervalType:
		return convertValues(c, data, func(x arrow.DayTimeInterval) (types.IntervalValue, bool) {
			return types.IntervalValue{Days: x.Days, Micros: int64(x.Milliseconds) * 1000}, true
		})
	}
	return convertValues(c, data, func(x arrow.MonthDayNanoInterval) (types.IntervalValue, bool) {
		return types.IntervalValue{Months: x.Months, Days: x.Days, Micros: x.Nanoseconds / 1000}, x.Nanoseconds%1000 == 0
	})
}

func share[T types.Fixed](c *column, data arrow.ArrayData) error {
	values, err := valuesOf[T](data, c.Len)
	c.Data = vector.Cast[byte](values)
	return err
}

// convertValues maps each value through exact, which reports whether it lost nothing.
func convertValues[From any, To types.Fixed](c *column, data arrow.ArrayData, exact func(From) (To, bool)) error {
	values, err := valuesOf[From](data, c.Len)
	if err != nil {
		return err
	}
	converted := vector.Extend[To](&c.scratch, c.Len)
	for row, value := range values {
		var ok bool
		if converted[row], ok = exact(value); !ok && !c.IsNull(row) {
			return sqlerr.New(sqlerr.OutOfRange, "row %d: the %s value %v does not fit %s exactly", row+1, data.DataType(), value, c.Type)
		}
	}
	c.Data = c.scratch.Data
	return nil
}

func widen[From int8 | uint8 | uint16 | uint32, To types.Integer](x From) (To, bool) {
	return To(x), true
}

// convertDecimal checks the declared precision, on which the kernels rely to rule out overflow.
func convertDecimal[From any](c *column, data arrow.ArrayData, unscaled func(From) (types.Int128, bool)) error {
	digits := int(c.Type.Precision)
	if c.Type.Physical() == types.PhysInt128 {
		return convertValues(c, data, func(x From) (types.Int128, bool) {
			wide, ok := unscaled(x)
			return wide, ok && int128.Fits(wide, digits)
		})
	}
	limit := int64(int128.Pow10(digits).Lo)
	return convertValues(c, data, func(x From) (int64, bool) {
		wide, ok := unscaled(x)
		short := int64(wide.Lo)
		return short, ok && wide.Hi == short>>63 && -limit < short && short < limit
	})
}

func convertClock[From int32 | int64](c *column, data arrow.ArrayData, unit arrow.TimeUnit) error {
	toMicros := microsOf(unit)
	return convertValues(c, data, func(x From) (int64, bool) {
		micros, ok := toMicros(int64(x))
		return micros, ok && micros >= 0 && micros <= calendar.MicrosPerDay
	})
}

func microsOf(unit arrow.TimeUnit) func(int64) (int64, bool) {
	if unit == arrow.Nanosecond {
		return func(nanos int64) (int64, bool) { return nanos / 1000, nanos%1000 == 0 }
	}
	factor := int64(unit.Multiplier() / time.Microsecond)
	limit := math.MaxInt64 / factor
	return func(x int64) (int64, bool) { return x * factor, -limit <= x && x <= limit }
}
