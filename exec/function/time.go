package function

import (
	"math"

	"freshet/internal/calendar"
	"freshet/internal/convert"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var times = []*Function{
	{
		Name: "extract", Aliases: []string{"date_part"},
		Description: "A field: any unit of date_trunc, or epoch, dow, isodow, doy, isoyear, timezone, timezone_hour or timezone_minute.",
		Example:     "extract(hour FROM timestamp '2024-03-01 10:20')", Gives: "10", readsZone: true,
		overloads: []overload{
			takes(text, timestamptz).gives(float8, extractFromTimestamp),
			takes(text, timestamp).gives(float8, extractFromTimestamp),
			takes(text, interval).gives(float8, extractFromInterval),
		},
	},
	clock("now", timestamptz, "When the statement began.", "now()", "current_timestamp", "transaction_timestamp", "statement_timestamp"),
	clock("localtimestamp", timestamp, "When the statement began, on the session's wall clock.", "localtimestamp"),
	clock("current_date", date, "The day on which the statement began, in the session's time zone.", "current_date"),
	{
		Name: "timezone", Description: "The wall clock in a zone at an instant, or the instant at which it shows a timestamp.",
		Example: "timestamptz '2024-07-01 12:00Z' AT TIME ZONE 'Europe/Berlin'", Gives: "2024-07-01 14:00:00",
		overloads: []overload{takes(text, timestamptz).gives(timestamp, atTimeZone), takes(text, timestamp).gives(timestamptz, atTimeZone).exactly()},
	},
	{
		Name: "date", Description: "The day of a timestamp.", Example: "date(timestamp '2024-03-01 10:20')", Gives: "2024-03-01", readsZone: true,
		overloads: []overload{takes(timestamp).gives(date, casting), takes(timestamptz).gives(date, casting), takes(text).gives(date, casting)},
	},
	{
		Name: "to_timestamp", Description: "The instant that many seconds after 1970 began.",
		Example: "to_timestamp(1700000000.5)", Gives: "2023-11-14 22:13:20.5+00",
		overloads: []overload{takes(float8).gives(timestamptz, shared(kernel.Unary(microsOfSeconds)))},
	},
	{
		Name: "make_date", Description: "The date of a year, month and day.", Example: "make_date(2024, 2, 29)", Gives: "2024-02-29",
		overloads: []overload{takes(bigint, bigint, bigint).gives(date, shared(kernel.EachRow(makeDate)))},
	},
	{
		Name: "make_timestamp", Description: "The timestamp of a year, month, day, hour, minute and second.",
		Example: "make_timestamp(2024, 2, 29, 8, 15, 23.5)", Gives: "2024-02-29 08:15:23.5",
		overloads: []overload{takes(bigint, bigint, bigint, bigint, bigint, float8).gives(timestamp, shared(kernel.EachRow(makeTimestamp)))},
	},
	{
		Name: "to_char",
		Description: "A timestamp in a format of YYYY, YY, IYYY, Q, MM, Month, Mon, IW, DDD, DD, D, ID, Day, Dy, HH24, HH12, HH, MI, SS, MS, US, " +
			`AM and OF. FM before a field drops its padding, and double quotes keep text as it is.`,
		Example: "to_char(timestamp '2024-03-01 15:04', 'Dy FMDD Mon HH24:MI')", Gives: "Fri 1 Mar 15:04", readsZone: true,
		overloads: []overload{takes(timestamptz, text).gives(text, toChar), takes(timestamp, text).gives(text, toChar)},
	},
}

func clock(name string, result param, description, example string, aliases ...string) *Function {
	build := func(c call) kernel.Func {
		now := []*vector.Vector{new(vector.Of(types.TimestampTZ, c.now.UnixMicro()).Repeat(0, 1))}
		cast := convert.NewRunner(types.TimestampTZ, c.Result, c.location).Func
		return func(out *vector.Vector, _ []*vector.Vector, rows int) error { return cast(out, now, rows) }
	}
	return &Function{
		Name: name, Aliases: aliases, Description: description, Example: example, readsClock: true,
		overloads: []overload{takes().gives(result, build)},
	}
}

func casting(c call) kernel.Func { return convert.NewRunner(c.Args[0], c.Result, c.location).Func }

func atTimeZone(c call) kernel.Func {
	return configured(1, func(r kernel.Row) (kernel.Func, error) {
		location, err := calendar.LoadZone(r.Text(0))
		return convert.NewRunner(c.Args[1], c.Result, location).Func, err
	})
}

func microsOfSeconds(seconds float64) (int64, error) {
	whole, fraction := math.Modf(seconds)
	micros, ok := calendar.Join(int64(whole), calendar.MicrosPerSecond, int64(math.RoundToEven(fraction*calendar.MicrosPerSecond)))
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

func makeTimestamp(r kernel.Row) (int64, error) {
	days, err := makeDate(r)
	if err != nil {
		return 0, err
	}
	hour, minute, second := r.Int(3), r.Int(4), kernel.Get[float64](r, 5)
	micros := hour*calendar.MicrosPerHour + minute*calendar.MicrosPerMinute + int64(math.RoundToEven(second*calendar.MicrosPerSecond))
	if valid := uint64(hour) <= 24 && uint64(minute) < 60 && second >= 0 && second <= 60; !valid || micros > calendar.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, second)
	}
	return checkTimestamp(calendar.Join(int64(days), calendar.MicrosPerDay, micros))
}
