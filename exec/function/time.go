package function

import (
	"math"
	"strings"
	"time"

	"freshet/internal/calendar"
	"freshet/internal/convert"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
)

var times = []*Function{
	{
		Name: "extract", Aliases: []string{"date_part", "datepart"},
		Description: "A field: any unit of date_trunc, or epoch, dow, isodow, doy, isoyear, julian, timezone, timezone_hour or timezone_minute.",
		Example:     "extract(hour FROM timestamp '2024-03-01 10:20')", Gives: "10", readsZone: true,
		overloads: []overload{
			takes(text, timestamptz).gives(float8, extractFromTimestamp),
			takes(text, timestamp).gives(float8, extractFromTimestamp),
			takes(text, timeOfDay).gives(float8, extractFromTimestamp).exactly(),
			takes(text, interval).gives(float8, extractFromInterval),
		},
	},
	{
		Name: "timezone", Description: "The wall clock in a zone at an instant, or the instant at which it shows a timestamp. An interval is an offset from UTC.",
		Example: "timestamptz '2024-07-01 12:00Z' AT TIME ZONE 'Europe/Berlin'", Gives: "2024-07-01 14:00:00",
		overloads: []overload{
			takes(text, timestamptz).gives(timestamp, atTimeZone), takes(text, timestamp).gives(timestamptz, atTimeZone).exactly(),
			takes(interval, timestamptz).gives(timestamp, atTimeZone), takes(interval, timestamp).gives(timestamptz, atTimeZone).exactly(),
			takes(timestamptz).gives(timestamp, casting).byZone(), takes(timestamp).gives(timestamptz, casting).exactly().byZone(),
		},
	},
	{
		Name: "date", Description: "The day of a timestamp.", Example: "date(timestamp '2024-03-01 10:20')", Gives: "2024-03-01", readsZone: true,
		overloads: []overload{takes(timestamp).gives(date, casting), takes(timestamptz).gives(date, casting), takes(text).gives(date, casting)},
	},
	shiftingInZone("date_add", "plus", "2024-04-01 11:00:00+00", 1),
	shiftingInZone("date_subtract", "less", "2024-02-01 12:00:00+00", -1),
	{
		Name: "make_date", Description: "The date of a year, month and day.", Parameters: []string{"year", "month", "day"},
		Example: "make_date(2024, 2, 29)", Gives: "2024-02-29",
		overloads: []overload{takes(bigint, bigint, bigint).gives(date, shared(kernel.EachRow(makeDate)))},
	},
	{
		Name: "make_time", Description: "The time of an hour, minute and second.", Parameters: []string{"hour", "min", "sec"},
		Example: "make_time(8, 15, 23.5)", Gives: "08:15:23.5",
		overloads: []overload{takes(bigint, bigint, float8).gives(timeOfDay, shared(kernel.EachRow(func(r kernel.Row) (int64, error) { return makeTime(r, 0) })))},
	},
	{
		Name: "make_timestamp", Description: "The timestamp of a year, month, day, hour, minute and second.",
		Example: "make_timestamp(2024, 2, 29, 8, 15, 23.5)", Gives: "2024-02-29 08:15:23.5",
		overloads: []overload{takes(bigint, bigint, bigint, bigint, bigint, float8).gives(timestamp, shared(kernel.EachRow(makeTimestamp)))},
	},
	{
		Name: "make_timestamptz", Description: "The instant at which the session's wall clock, or a named zone's, shows those parts.",
		Example: "make_timestamptz(2024, 2, 29, 8, 15, 0, 'Asia/Tokyo')", Gives: "2024-02-28 23:15:00+00",
		overloads: takes(bigint, bigint, bigint, bigint, bigint, float8, text).gives(timestamptz, makeInstants).byZone().lastOptional(),
	},
	{
		Name: "overlaps", Description: "Whether two periods share a moment. Each is a start and an end that it stops short of, or a start and a length.",
		Example: "(date '2024-01-01', date '2024-02-01') OVERLAPS (date '2024-01-31', date '2024-03-01')", Gives: "t", seesNulls: true,
		overloads: []overload{overlapping(timestamptz), overlapping(timestamp), overlapping(timeOfDay)},
	},
}

func casting(c call) kernel.Func { return convert.NewRunner(c.Args[0], c.Result, c.location).Func }

func atTimeZone(c call) kernel.Func {
	return configured(1, func(r kernel.Row) (_ kernel.Func, err error) {
		var location *time.Location
		if c.Args[0] == types.Interval {
			location, err = zoneOfOffset(kernel.Get[types.IntervalValue](r, 0))
		} else {
			location, err = calendar.LoadZoneOrOffset(r.Text(0))
		}
		return convert.NewRunner(c.Args[1], c.Result, location).Func, err
	})
}

func zoneOfOffset(offset types.IntervalValue) (*time.Location, error) {
	seconds := offset.Micros / calendar.MicrosPerSecond
	if offset.Months != 0 || offset.Days != 0 || magnitude(seconds) >= calendar.SecondsPerDay {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the offset of a time zone must be less than a day")
	}
	return time.FixedZone("", int(seconds)), nil
}

// zoneReader finds the zone that a row's argument names, or the session's if there is no such argument.
func (c call) zoneReader(arg int, load func(string) (*time.Location, error)) func(kernel.Row) (*calendar.Zone, error) {
	session, zones := calendar.NewZone(c.location), map[string]*calendar.Zone{}
	return func(r kernel.Row) (*calendar.Zone, error) {
		if arg >= len(r.Args) {
			return session, nil
		}
		if zone, ok := zones[r.Text(arg)]; ok {
			return zone, nil
		}
		location, err := load(r.Text(arg))
		if err != nil {
			return nil, err
		}
		zone := calendar.NewZone(location)
		zones[string(r.Bytes(arg))] = zone
		return zone, nil
	}
}

func shiftingInZone(name, operation, gives string, sign int64) *Function {
	build := func(c call) kernel.Func {
		zoneAt, perSecond := c.zoneReader(2, calendar.LoadZoneOrOffset), c.Result.TicksPerSecond()
		return kernel.EachRow(func(r kernel.Row) (int64, error) {
			zone, err := zoneAt(r)
			if err != nil {
				return 0, err
			}
			return checkTimestamp(zone.Shift(r.Int(0), perSecond, kernel.Get[types.IntervalValue](r, 1), sign))
		})
	}
	return &Function{
		Name: name, Description: "An instant " + operation + " an interval, whose days and months go by a named zone's wall clock.",
		Example: name + "(timestamptz '2024-03-01 12:00Z', '1 month', 'Europe/Berlin')", Gives: gives, readsZone: true,
		overloads: takes(timestamptz, interval, text).gives(timestamptz, build).lastOptional(),
	}
}

func microsOfSeconds(seconds float64) (int64, error) {
	whole := math.Trunc(seconds)
	micros, ok := calendar.Join(int64(whole), calendar.MicrosPerSecond, int64(math.RoundToEven((seconds-whole)*calendar.MicrosPerSecond)))
	return checkTimestamp(micros, ok && math.Abs(whole) < 1<<62)
}

func makeDate(r kernel.Row) (int32, error) {
	year, month, day := int(r.Int(0)), int(r.Int(1)), int(r.Int(2))
	counted := year
	if year < 0 {
		counted++ // -1 is 1 BC
	}
	if year == 0 || year != int(int32(year)) || !calendar.IsDate(counted, month, day) {
		return 0, sqlerr.New(sqlerr.DatetimeOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	}
	return checkDate(calendar.Days(counted, month, day), true)
}

// makeTime reads an hour, a minute and a second, from the argument first on.
func makeTime(r kernel.Row, first int) (int64, error) {
	hour, minute, second := r.Int(first), r.Int(first+1), kernel.Get[float64](r, first+2)
	micros := hour*calendar.MicrosPerHour + minute*calendar.MicrosPerMinute + int64(math.RoundToEven(second*calendar.MicrosPerSecond))
	if valid := uint64(hour) <= 24 && uint64(minute) < 60 && second >= 0 && second <= 60; !valid || micros > calendar.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, second)
	}
	return micros, nil
}

func makeTimestamp(r kernel.Row) (int64, error) {
	days, err := makeDate(r)
	if err != nil {
		return 0, err
	}
	micros, err := makeTime(r, 3)
	if err != nil {
		return 0, err
	}
	return atTimeOfDay(days, micros)
}

func atTimeOfDay(days int32, micros int64) (int64, error) {
	return checkTimestamp(calendar.Join(int64(days), calendar.MicrosPerDay, micros))
}

func makeInstants(c call) kernel.Func {
	zoneAt := c.zoneReader(6, func(name string) (*time.Location, error) {
		// Here a bare offset counts eastward, as in a timestamp's text.
		if rest, east := strings.CutPrefix(name, "+"); east {
			name = "-" + rest
		} else if rest, west := strings.CutPrefix(name, "-"); west {
			name = "+" + rest
		}
		return calendar.LoadZoneOrOffset(name)
	})
	return kernel.EachRow(func(r kernel.Row) (int64, error) {
		wall, err := makeTimestamp(r)
		if err != nil {
			return 0, err
		}
		zone, err := zoneAt(r)
		if err != nil {
			return 0, err
		}
		return checkTimestamp(zone.FromWall(wall, calendar.MicrosPerSecond))
	})
}

func overlapping(p param) overload {
	return takes(p, p, p, p).gives(boolean, shared(kernel.EachNullable(overlaps)))
}

// period has its ends in order. With just one of them, that is the start and the end is unknown.
type period struct {
	start, end int64
	ends       int
}

func periodAt(r kernel.Row, arg int) period {
	a, b := r.Int(arg), r.Int(arg+1)
	switch aNull, bNull := isNullArg(r, arg), isNullArg(r, arg+1); {
	case aNull && bNull:
		return period{}
	case aNull:
		return period{start: b, ends: 1}
	case bNull:
		return period{start: a, ends: 1}
	}
	return period{min(a, b), max(a, b), 2}
}

func overlaps(r kernel.Row) (result, known bool, _ error) {
	first, second := periodAt(r, 0), periodAt(r, 2)
	if first.start > second.start {
		first, second = second, first
	}
	if first.start != second.start && first.ends == 2 && second.ends > 0 && second.start < first.end {
		return true, true, nil
	}
	return first.start == second.start, first.ends+second.ends == 4, nil
}
