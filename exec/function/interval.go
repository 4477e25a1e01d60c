package function

import (
	"cmp"
	"math"

	"freshet/internal/calendar"
	"freshet/internal/kernel"
	"freshet/internal/types"
)

var intervals = []*Function{
	{
		Name: "age", Description: "The first time less the second, in years, months and days of the calendar. With one time, from it to the start of today.",
		Example: "age(timestamp '2024-03-01', timestamp '1990-06-15')", Gives: "33 years 8 mons 16 days", readsZone: true,
		overloads: []overload{
			takes(timestamptz, timestamptz).gives(interval, ages), takes(timestamp, timestamp).gives(interval, ages),
			takes(timestamptz).gives(interval, agesToday).byClock(), takes(timestamp).gives(interval, agesToday).byClock(),
		},
	},
	justifying("justify_hours", "With each 24 hours as a day.", "justify_hours(interval '50 hours')", "2 days 02:00:00", justifyHours),
	justifying("justify_days", "With each 30 days as a month.", "justify_days(interval '65 days')", "2 mons 5 days", justifyDays),
	justifying("justify_interval", "With hours as days and days as months, all of one sign.", "justify_interval(interval '1 month -1 hour')", "29 days 23:00:00",
		func(span wideInterval) wideInterval {
			span = justifyHours(wideInterval{days: span.months*calendar.DaysPerMonth + span.days, micros: span.micros})
			return justifyDays(span)
		}),
	{
		Name: "make_interval", Description: "The interval of those parts, of which any may be left out.",
		Parameters: []string{"years", "months", "weeks", "days", "hours", "mins", "secs"},
		Example:    "make_interval(0, 1, 0, 10)", Gives: "1 mon 10 days",
		overloads: takes(bigint, bigint, bigint, bigint, bigint, bigint, float8).gives(interval, shared(kernel.EachRow(makeInterval))).optionalFrom(0),
	},
}

// wideInterval is an interval whose parts cannot overflow while they are carried.
type wideInterval struct{ months, days, micros int64 }

func justifying(name, description, example, gives string, f func(wideInterval) wideInterval) *Function {
	each := kernel.Unary(func(v types.IntervalValue) (types.IntervalValue, error) {
		span := f(wideInterval{int64(v.Months), int64(v.Days), v.Micros})
		return checkInterval(calendar.NewInterval(span.months, span.days, span.micros))
	})
	return &Function{Name: name, Description: description, Example: example, Gives: gives, overloads: []overload{uniform(interval, 1, each)}}
}

// carry moves whole units from small to large, and leaves the two with one sign.
func carry(large, small, unit int64) (int64, int64) {
	large, small = large+small/unit, small%unit
	switch {
	case large > 0 && small < 0:
		return large - 1, small + unit
	case large < 0 && small > 0:
		return large + 1, small - unit
	}
	return large, small
}

func justifyHours(span wideInterval) wideInterval {
	span.days, span.micros = carry(span.days, span.micros, calendar.MicrosPerDay)
	return span
}

func justifyDays(span wideInterval) wideInterval {
	span.months, span.days = carry(span.months, span.days, calendar.DaysPerMonth)
	return span
}

func makeInterval(r kernel.Row) (types.IntervalValue, error) {
	part := func(arg int) int64 { return valueOr[int64](r, arg, 0) }
	fraction := math.RoundToEven(valueOr(r, 6, 0.0) * calendar.MicrosPerSecond)
	months, monthsFit := calendar.Join(part(0), 12, part(1))
	days, daysFit := calendar.Join(part(2), 7, part(3))
	minutes, minutesFit := calendar.Join(part(4), 60, part(5))
	micros, microsFit := calendar.Join(minutes, calendar.MicrosPerMinute, int64(fraction))
	span, ok := calendar.NewInterval(months, days, micros)
	return checkInterval(span, ok && monthsFit && daysFit && minutesFit && microsFit && math.Abs(fraction) < 0x1p63)
}

func ages(c call) kernel.Func {
	// Each argument has its own zone, which remembers the offset it last found.
	aZone, bZone, perSecond := c.zoneOf(c.Args[0]), c.zoneOf(c.Args[0]), c.Args[0].TicksPerSecond()
	return kernel.Binary(func(a, b int64) (types.IntervalValue, error) {
		return age(read(a, perSecond, aZone), read(b, perSecond, bZone), cmp.Compare(a, b))
	})
}

func agesToday(c call) kernel.Func {
	zone, perSecond := c.zoneOf(c.Args[0]), c.Args[0].TicksPerSecond()
	today := reading{days: read(c.now.UnixMicro(), calendar.MicrosPerSecond, calendar.NewZone(c.location)).days}
	return kernel.Unary(func(ticks int64) (types.IntervalValue, error) {
		then := read(ticks, perSecond, zone)
		return age(today, then, cmp.Or(cmp.Compare(today.days, then.days), cmp.Compare(0, then.micros())))
	})
}

// age subtracts field by field. A month that is borrowed has the length of the earlier date's.
func age(later, earlier reading, order int) (types.IntervalValue, error) {
	sign := int64(1)
	if order < 0 {
		later, earlier, sign = earlier, later, -1
	}
	toYear, toMonth, toDay := later.date().Date()
	fromYear, fromMonth, fromDay := earlier.date().Date()
	months := int64(toYear-fromYear)*12 + int64(toMonth-fromMonth)
	borrowed, micros := calendar.Split(later.micros()-earlier.micros(), calendar.MicrosPerDay)
	days := int64(toDay-fromDay) + borrowed
	if days < 0 {
		months, days = months-1, days+int64(calendar.MonthLength(fromYear, int(fromMonth)))
	}
	return checkInterval(calendar.NewInterval(sign*months, sign*days, sign*micros))
}

func truncateIntervals(call) kernel.Func {
	return configured(1, func(r kernel.Row) (kernel.Func, error) {
		unit, ok := calendar.ParseUnit(r.Text(0))
		if !ok || unit == calendar.Week {
			return nil, unknownUnit(r.Text(0), types.Interval)
		}
		length := unit.Length()
		return kernel.Unary(func(span types.IntervalValue) (types.IntervalValue, error) {
			switch {
			case length.Months > 0:
				span = types.IntervalValue{Months: span.Months - span.Months%length.Months}
			case length.Days > 0:
				span.Micros = 0
			default:
				span.Micros -= span.Micros % length.Micros
			}
			return span, nil
		}), nil
	})
}
