package function

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"freshet/exec/function/picture"
	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

var formats = []*Function{
	{
		Name: "to_char", Description: "A time, an interval or a number as text, in a format.",
		Example: "to_char(timestamp '2024-03-01 15:04', 'Dy FMDD Mon HH24:MI')", Gives: "Fri 1 Mar 15:04", readsZone: true,
		overloads: []overload{
			takes(timestamptz, text).gives(text, formatTimestamps), takes(timestamp, text).gives(text, formatTimestamps).exactly(),
			takes(interval, text).gives(text, formatIntervals), takes(timeOfDay, text).gives(text, formatIntervals),
			takes(numeric, text).gives(text, formatNumbers), takes(float8, text).gives(text, formatNumbers),
		},
	},
	{
		Name: "to_timestamp", Description: "The instant that many seconds after 1970 began, or that text gives in a format.",
		Example: "to_timestamp('05 Dec 2024', 'DD Mon YYYY')", Gives: "2024-12-05 00:00:00+00",
		overloads: []overload{
			takes(float8).gives(timestamptz, shared(kernel.Unary(microsOfSeconds))),
			takes(text, text).gives(timestamptz, readTimestamps).byZone(),
		},
	},
	{
		Name: "to_date", Description: "The date that text gives in a format.", Example: "to_date('05/12/24', 'DD/MM/YY')", Gives: "2024-12-05",
		overloads: []overload{takes(text, text).gives(date, func(call) kernel.Func {
			return readingTimes(func(r picture.Reading) (int32, error) { return checkDate(r.Days, true) })
		})},
	},
	{
		Name: "to_number", Description: "The number that text gives in a format.", Example: "to_number('12,454.8-', '99G999D9S')", Gives: "-12454.8",
		overloads: []overload{takes(text, text).gives(numeric, readNumbers).derived(always(readNumber)).tightened(formattedType)},
	},
}

func formatTimestamps(c call) kernel.Func {
	zone, perSecond := c.zoneOf(c.Args[0]), c.Args[0].TicksPerSecond()
	var m picture.Moment
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		format := picture.CompileTime(settings.Text(1))
		// Times come nearly in order, so most rows have the text of the row before.
		grain, shown, text := format.Grain(), reading{clock: -1}, []byte{}
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			at := read(r.Int(0), perSecond, zone)
			if grain > 0 {
				at.clock, at.nanos = int64(uint32(at.clock)/grain*grain), 0
			}
			if at == shown {
				return append(dst, text...), nil
			}
			m.SetDays(at.days)
			if m.Seconds, m.Nanos, m.Offset = at.clock, at.nanos, at.offset; isInstant(c.Args[0]) {
				m.Zone = zone.Name()
			}
			shown, text = at, format.Append(text[:0], &m)
			return append(dst, text...), nil
		}), nil
	})
}

func formatIntervals(c call) kernel.Func {
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		format := picture.CompileTime(settings.Text(1))
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			var span types.IntervalValue
			if c.Args[0] == types.Interval {
				span = kernel.Get[types.IntervalValue](r, 0)
			} else {
				span.Micros = r.Int(0)
			}
			return format.Append(dst, &picture.Moment{
				Year: int64(span.Months / 12), Month: int64(span.Months % 12), Day: int64(span.Days), IsInterval: true,
				Seconds: span.Micros / calendar.MicrosPerSecond, Nanos: span.Micros % calendar.MicrosPerSecond * int64(time.Microsecond),
			}), nil
		}), format.FitsIntervals()
	})
}

func readingTimes[T types.Fixed](finish func(picture.Reading) (T, error)) kernel.Func {
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		format := picture.CompileTime(settings.Text(1))
		return kernel.EachRow(func(r kernel.Row) (result T, _ error) {
			reading, err := format.Read(r.Text(0))
			if err != nil {
				return result, err
			}
			return finish(reading)
		}), nil
	})
}

func readTimestamps(c call) kernel.Func {
	zone := calendar.NewZone(c.location)
	return readingTimes(func(r picture.Reading) (int64, error) {
		micros, ok := calendar.Join(r.Days, calendar.MicrosPerDay, r.Micros-r.Offset*calendar.MicrosPerSecond)
		if ok && !r.HasOffset {
			micros, ok = zone.FromWall(micros, calendar.MicrosPerSecond)
		}
		return checkTimestamp(micros, ok)
	})
}

func formatNumbers(c call) kernel.Func {
	var digits []byte
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		format, err := picture.CompileNumber(settings.Text(1))
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			if c.Args[0] == types.Float64 {
				digits = appendFloatDigits(digits[:0], kernel.Get[float64](r, 0), format)
			} else {
				digits = appendDecimalDigits(digits[:0], decimalAt(r, 0), int(c.Args[0].Scale), format)
			}
			unsigned, negative := bytes.CutPrefix(digits, []byte{'-'})
			switch {
			case !format.Scientific:
				return format.Append(dst, unsigned, negative), nil
			case !negative:
				dst = append(dst, ' ')
			}
			return append(dst, digits...), nil
		}), err
	})
}

// appendFloatDigits shows no decimals past the 15 digits that a float is sure of.
func appendFloatDigits(dst []byte, x float64, format *picture.Number) []byte {
	const sureDigits = 15
	switch x *= math.Pow10(format.Shift); {
	case math.IsNaN(x):
		return append(dst, "NaN"...)
	case x < -math.MaxFloat64:
		return append(dst, "-Infinity"...)
	case x > math.MaxFloat64:
		return append(dst, "Infinity"...)
	case format.Scientific:
		return strconv.AppendFloat(dst, x, 'e', format.Decimals, 64)
	}
	whole := 1
	for whole < sureDigits && math.Abs(x) >= math.Pow10(whole) {
		whole++
	}
	return strconv.AppendFloat(dst, x, 'f', min(format.Decimals, sureDigits-whole), 64)
}

func appendDecimalDigits(dst []byte, value int128.Int, scale int, format *picture.Number) []byte {
	exponent := 0
	if format.Scientific && int128.Sign(value) != 0 {
		length := 1
		for !int128.Fits(value, length) && length < types.MaxDecimalDigits {
			length++
		}
		exponent, scale = length-1-scale, length-1
	}
	wanted := format.Decimals + format.Shift
	kept := min(scale, wanted)
	value, _ = int128.Rescale(value, scale, kept)
	if format.Shift > 0 {
		kept, wanted = 0, wanted-kept
	}
	if dst = int128.AppendDecimal(dst, value, kept); kept == 0 && format.Decimals > 0 {
		dst = append(dst, '.')
	}
	for ; kept < wanted && (format.Shift == 0 || int128.Sign(value) != 0); kept++ {
		dst = append(dst, '0')
	}
	if !format.Scientific {
		return dst
	}
	if dst = append(dst, 'e', "+-"[-(exponent>>63)]); max(exponent, -exponent) < 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(max(exponent, -exponent)), 10)
}

// readNumber is to_number's result where the format is not a constant.
var readNumber = types.Decimal(types.MaxDecimalDigits, openScale)

func formattedType(_ *Resolved, constants kernel.Row) types.Type {
	format, err := picture.CompileNumber(constants.Text(1))
	if err != nil {
		return readNumber
	}
	// The point's place may hold a digit too.
	return decimalType(format.Whole+format.Decimals+1, min(format.Decimals+format.Shift, openScale))
}

func readNumbers(call) kernel.Func {
	var digits []byte
	return configured(0, func(settings kernel.Row) (kernel.Func, error) {
		format, err := picture.CompileNumber(settings.Text(1))
		if err == nil && (format.Roman || format.Scientific || format.Decimals+format.Shift > openScale) {
			err = sqlerr.Unsupported("to_number with RN, EEEE or more than %d decimals", openScale)
		}
		return kernel.EachRow(func(r kernel.Row) (int128.Int, error) {
			var negative bool
			digits, negative = format.AppendDigits(digits[:0], r.Text(0))
			return decimalOfDigits(digits, negative, openScale-format.Shift, r.Text(0))
		}), err
	})
}

func decimalOfDigits(digits []byte, negative bool, scale int, source string) (value int128.Int, err error) {
	if len(bytes.Trim(digits, ".")) == 0 {
		return value, sqlerr.New(sqlerr.InvalidText, "the text %.100q has no number where the format expects one", source)
	}
	_, decimals, _ := bytes.Cut(digits, []byte{'.'})
	fits := true
	for _, digit := range digits {
		if digit != '.' {
			fits = fits && int128.Fits(value, types.MaxDecimalDigits-1)
			value, _ = int128.Mul(value, int128.Pow10(1))
			value, _ = int128.Add(value, int128.FromInt64(int64(digit-'0')))
		}
	}
	value, ok := int128.Rescale(value, len(decimals), scale)
	if !ok || !fits || !int128.Fits(value, types.MaxDecimalDigits) {
		return value, outOfRange(readNumber)
	}
	if negative {
		value, _ = int128.Neg(value)
	}
	return value, nil
}
