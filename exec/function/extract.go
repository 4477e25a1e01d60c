package function

import (
	"math"
	"strings"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// reading is a timestamp as a wall clock shows it.
type reading struct {
	days, clock   int64 // clock counts seconds from midnight
	nanos, offset int64
}

func read(ticks, perSecond int64, zone *calendar.Zone) (r reading) {
	var second int64
	// Constant divisors compile to multiplications.
	if perSecond == calendar.MicrosPerSecond {
		second, r.nanos = calendar.Split(ticks, calendar.MicrosPerSecond)
		r.nanos *= 1000
	} else {
		second, r.nanos = calendar.Split(ticks, 1e9)
	}
	r.offset = zone.Offset(second)
	r.days, r.clock = calendar.Split(second+r.offset, calendar.SecondsPerDay)
	return r
}

func (r reading) date() time.Time { return calendar.Midnight(r.days) }

// micros counts from midnight.
func (r reading) micros() int64 { return r.clock*calendar.MicrosPerSecond + r.nanos/1000 }

func yearsBy(size, first int64) func(reading) int64 {
	return func(r reading) int64 {
		count, _ := calendar.Split(int64(r.date().Year())-first, size)
		if first == 0 {
			return count
		}
		return calendar.WithoutYearZero(count + 1)
	}
}

// wholeFields holds the fields that are whole numbers, by their plain names.
var wholeFields = map[string]func(reading) int64{
	"minute":     func(r reading) int64 { return r.clock / 60 % 60 },
	"hour":       func(r reading) int64 { return r.clock / 3600 },
	"day":        func(r reading) int64 { return int64(r.date().Day()) },
	"month":      func(r reading) int64 { return int64(r.date().Month()) },
	"quarter":    func(r reading) int64 { return int64(r.date().Month()+2) / 3 },
	"year":       yearsBy(1, 1),
	"decade":     yearsBy(10, 0),
	"century":    yearsBy(100, 1),
	"millennium": yearsBy(1000, 1),
	"dow":        func(r reading) int64 { return int64(r.date().Weekday()) },
	"isodow":     func(r reading) int64 { return int64(r.date().Weekday()+6)%7 + 1 },
	"doy":        func(r reading) int64 { return int64(r.date().YearDay()) },
	"week": func(r reading) int64 {
		_, week := r.date().ISOWeek()
		return int64(week)
	},
	"isoyear": func(r reading) int64 {
		year, _ := r.date().ISOWeek()
		return calendar.WithoutYearZero(int64(year))
	},
	"timezone":        func(r reading) int64 { return r.offset },
	"timezone_hour":   func(r reading) int64 { return r.offset / 3600 },
	"timezone_minute": func(r reading) int64 { return r.offset / 60 % 60 },
}

// fieldName returns a field's plain name, and its length in microseconds if it is a second or less.
func fieldName(written string) (name string, micros int64) {
	unit, ok := calendar.ParseUnit(written)
	switch {
	case !ok:
		return strings.ToLower(written), 0
	case unit <= calendar.Second:
		return unit.String(), unit.Length().Micros
	}
	return unit.String(), 0
}

func extractFromTimestamp(c call) kernel.Func {
	t, isTimeOfDay := c.Args[1], c.Args[1] == types.Time
	if isTimeOfDay {
		t = types.Timestamp
	}
	zone, perSecond := c.zoneOf(t), t.TicksPerSecond()
	return configured(1, func(r kernel.Row) (kernel.Func, error) {
		name, micros := fieldName(r.Text(0))
		field := wholeFields[name]
		switch {
		case name == "epoch":
			return kernel.Unary(func(ticks int64) (float64, error) {
				return int128.DecimalToFloat(int128.FromInt64(ticks), int(t.Precision)), nil
			}), nil
		case micros > 0:
			return kernel.Unary(func(ticks int64) (float64, error) {
				at := read(ticks, perSecond, zone)
				return float64(at.clock%60*1e9+at.nanos) / float64(micros*1000), nil
			}), nil
		case isTimeOfDay && name == "hour":
			return kernel.Unary(func(micros int64) (float64, error) { return float64(micros / calendar.MicrosPerHour), nil }), nil
		case isTimeOfDay && name != "minute":
			return nil, unknownUnit(r.Text(0), types.Time)
		case name == "julian":
			return kernel.Unary(func(ticks int64) (float64, error) {
				at := read(ticks, perSecond, zone)
				return float64(at.days+calendar.JulianEpoch) + float64(at.micros())/calendar.MicrosPerDay, nil
			}), nil
		case field == nil, strings.HasPrefix(name, "timezone") && !isInstant(t):
			return nil, unknownUnit(r.Text(0), t)
		}
		if name == "minute" || name == "hour" || strings.HasPrefix(name, "timezone") {
			return kernel.Unary(func(ticks int64) (float64, error) { return float64(field(read(ticks, perSecond, zone))), nil }), nil
		}
		return fieldOfDays(field, perSecond, zone), nil
	})
}

// fieldOfDays reads the calendar once for each run of rows on one day.
func fieldOfDays(field func(reading) int64, perSecond int64, zone *calendar.Zone) kernel.Func {
	return func(out *vector.Vector, args []*vector.Vector, rows int) error {
		ticks, mask := kernel.Values[int64](args[0])
		results := vector.Extend[float64](out, rows)
		day, value := int64(math.MinInt64), 0.0
		for i := range results {
			if at := read(ticks[i&mask], perSecond, zone); at.days != day {
				day, value = at.days, float64(field(at))
			}
			results[i] = value
		}
		return nil
	}
}

var intervalFields = map[string]func(types.IntervalValue) float64{
	"minute":     func(v types.IntervalValue) float64 { return float64(v.Micros / calendar.MicrosPerMinute % 60) },
	"hour":       func(v types.IntervalValue) float64 { return float64(v.Micros / calendar.MicrosPerHour) },
	"day":        func(v types.IntervalValue) float64 { return float64(v.Days) },
	"week":       func(v types.IntervalValue) float64 { return float64(v.Days / 7) },
	"month":      func(v types.IntervalValue) float64 { return float64(v.Months % 12) },
	"quarter":    func(v types.IntervalValue) float64 { return float64(v.Months%12/3 + (v.Months>>31 | 1)) },
	"year":       func(v types.IntervalValue) float64 { return float64(v.Months / 12) },
	"decade":     func(v types.IntervalValue) float64 { return float64(v.Months / 120) },
	"century":    func(v types.IntervalValue) float64 { return float64(v.Months / 1200) },
	"millennium": func(v types.IntervalValue) float64 { return float64(v.Months / 12000) },
	"epoch": func(v types.IntervalValue) float64 {
		const secondsPerYear = 365.25 * calendar.SecondsPerDay
		days := int64(v.Months%12)*calendar.DaysPerMonth + int64(v.Days)
		seconds := int64(v.Months/12)*secondsPerYear + days*calendar.SecondsPerDay
		micros, _ := int128.Add(int128.Mul64(seconds, calendar.MicrosPerSecond), int128.FromInt64(v.Micros))
		return int128.DecimalToFloat(micros, 6)
	},
}

func extractFromInterval(call) kernel.Func {
	return configured(1, func(r kernel.Row) (kernel.Func, error) {
		name, micros := fieldName(r.Text(0))
		field := intervalFields[name]
		if micros > 0 {
			field = func(v types.IntervalValue) float64 {
				return float64(v.Micros%calendar.MicrosPerMinute) / float64(micros)
			}
		}
		if field == nil {
			return nil, unknownUnit(r.Text(0), types.Interval)
		}
		return kernel.Unary(func(v types.IntervalValue) (float64, error) { return field(v), nil }), nil
	})
}
