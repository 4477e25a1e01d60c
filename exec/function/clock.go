package function

import (
	"time"

	"freshet/internal/convert"
	"freshet/internal/kernel"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var clocks = []*Function{
	clock("now", timestamptz, "When the statement began.", "now()", "current_timestamp", "transaction_timestamp", "statement_timestamp"),
	clock("localtimestamp", timestamp, "When the statement began, on the session's wall clock.", "localtimestamp"),
	clock("localtime", timeOfDay, "The time of day at which the statement began, on the session's wall clock.", "localtime"),
	clock("current_date", date, "The day on which the statement began, in the session's time zone.", "current_date"),
	{
		Name: "clock_timestamp", Description: "The server's clock, read again for each row.", Example: "clock_timestamp()", volatile: true,
		overloads: []overload{takes().gives(timestamptz, shared(kernel.EachRow(func(kernel.Row) (int64, error) { return time.Now().UnixMicro(), nil })))},
	},
	{
		Name: "timeofday", Description: "clock_timestamp, as text.", Example: "timeofday()", volatile: true,
		overloads: []overload{takes().gives(text, func(c call) kernel.Func {
			location := c.zoneOf(types.TimestampTZ).Location()
			return kernel.EachText(func(dst []byte, _ kernel.Row) ([]byte, error) {
				return time.Now().In(location).AppendFormat(dst, "Mon Jan 02 15:04:05.000000 2006 MST"), nil
			})
		})},
	},
}

func clock(name string, result param, description, example string, aliases ...string) *Function {
	build := func(c call) kernel.Func {
		now := []*vector.Vector{new(vector.Of(types.TimestampTZ, c.now.UnixMicro()).Repeat(0, 1))}
		cast := convert.NewRunner(types.TimestampTZ, c.Result, c.location).Func
		return func(out *vector.Vector, _ []*vector.Vector, rows int) error { return cast(out, now, rows) }
	}
	return &Function{
		Name: name, Aliases: aliases, Description: description, Example: example,
		overloads: []overload{takes().gives(result, build).byClock()},
	}
}
