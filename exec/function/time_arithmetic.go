package function

import (
	"slices"

	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/plan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var timeAdditions = slices.Concat(
	commuting(takes(timestamp, interval).gives(timestamp, shiftTimestamps(1)).in(plan.URNFreshet)),
	commuting(takes(timestamptz, interval).gives(timestamptz, shiftTimestamps(1)).in(plan.URNFreshet)),
	commuting(takes(date, bigint).gives(date, shiftDates(1)).in(plan.URNFreshet)),
	commuting(takes(timeOfDay, interval).gives(timeOfDay, shiftTimes(1)).exactly().in(plan.URNFreshet)),
	commuting(takes(date, timeOfDay).gives(timestamp, shared(kernel.Binary(atTimeOfDay))).exactly().in(plan.URNFreshet)),
	[]overload{takes(interval, interval).gives(interval, addIntervals(1)).in(plan.URNFreshet)},
)

var timeSubtractions = ownExtension([]overload{
	takes(timestamp, interval).gives(timestamp, shiftTimestamps(-1)),
	takes(timestamptz, interval).gives(timestamptz, shiftTimestamps(-1)),
	takes(date, bigint).gives(date, shiftDates(-1)),
	takes(interval, interval).gives(interval, addIntervals(-1)),
	takes(date, date).gives(integer, shared(subtractIntegers[int32])),
	takes(timestamp, timestamp).gives(interval, elapsed),
	takes(timestamptz, timestamptz).gives(interval, elapsed),
	takes(timeOfDay, interval).gives(timeOfDay, shiftTimes(-1)).exactly(),
	takes(timeOfDay, timeOfDay).gives(interval, shared(kernel.Binary(func(a, b int64) (types.IntervalValue, error) {
		return types.IntervalValue{Micros: a - b}, nil
	}))),
})

// commuting returns o, and o with its two arguments the other way round.
func commuting(o overload) []overload {
	swapped := o
	swapped.params = []param{o.params[1], o.params[0]}
	swapped.build = func(c call) kernel.Func {
		f, pair := o.build(c), make([]*vector.Vector, 2)
		return func(out *vector.Vector, args []*vector.Vector, rows int) error {
			pair[0], pair[1] = args[1], args[0]
			return f(out, pair, rows)
		}
	}
	return []overload{o, swapped}
}

var (
	errTimestampRange = sqlerr.New(sqlerr.DatetimeOverflow, "timestamp out of range")
	errDateRange      = sqlerr.New(sqlerr.DatetimeOverflow, "date out of range")
	errIntervalRange  = sqlerr.New(sqlerr.DatetimeOverflow, "interval out of range")
)

func checkTimestamp(ticks int64, ok bool) (int64, error) {
	if !ok {
		return 0, errTimestampRange
	}
	return ticks, nil
}

func checkDate(days int64, ok bool) (int32, error) {
	if !ok || days != int64(int32(days)) {
		return 0, errDateRange
	}
	return int32(days), nil
}

func checkInterval(span types.IntervalValue, ok bool) (types.IntervalValue, error) {
	if !ok {
		return span, errIntervalRange
	}
	return span, nil
}

func shiftTimestamps(sign int64) builder {
	return func(c call) kernel.Func {
		zone, perSecond := c.zoneOf(c.Result), c.Result.TicksPerSecond()
		return kernel.Binary(func(ticks int64, span types.IntervalValue) (int64, error) {
			return checkTimestamp(zone.Shift(ticks, perSecond, span, sign))
		})
	}
}

func shiftDates(sign int64) builder {
	return shared(kernel.Binary(func(day int32, days int64) (int32, error) {
		return checkDate(calendar.Join(days, sign, int64(day)))
	}))
}

// shiftTimes wraps around midnight.
func shiftTimes(sign int64) builder {
	return shared(kernel.Binary(func(micros int64, span types.IntervalValue) (int64, error) {
		_, micros = calendar.Split(micros+sign*(span.Micros%calendar.MicrosPerDay), calendar.MicrosPerDay)
		return micros, nil
	}))
}

func addIntervals(sign int64) builder {
	return shared(kernel.Binary(func(a, b types.IntervalValue) (types.IntervalValue, error) {
		return checkInterval(calendar.AddIntervals(a, b, sign))
	}))
}

func negateInterval(span types.IntervalValue) (types.IntervalValue, error) {
	return checkInterval(calendar.AddIntervals(types.IntervalValue{}, span, -1))
}

func multiplyInterval(span types.IntervalValue, by float64) (types.IntervalValue, error) {
	return checkInterval(calendar.FractionalInterval(float64(span.Months)*by, float64(span.Days)*by, float64(span.Micros)*by))
}

func divideInterval(span types.IntervalValue, by float64) (types.IntervalValue, error) {
	if by == 0 {
		return span, errDivisionByZero
	}
	return checkInterval(calendar.FractionalInterval(float64(span.Months)/by, float64(span.Days)/by, float64(span.Micros)/by))
}

// elapsed gives whole 24-hour spans as days, as PostgreSQL does.
func elapsed(c call) kernel.Func {
	perMicro := c.Args[0].TicksPerSecond() / calendar.MicrosPerSecond
	return kernel.Binary(func(a, b int64) (types.IntervalValue, error) {
		difference, _ := int128.Sub(int128.FromInt64(a), int128.FromInt64(b))
		if perMicro > 1 {
			difference, _ = int128.Div(difference, int128.FromInt64(perMicro))
		}
		micros, ok := int128.ToInt64(difference)
		return checkInterval(types.IntervalValue{Days: int32(micros / calendar.MicrosPerDay), Micros: micros % calendar.MicrosPerDay}, ok)
	})
}
