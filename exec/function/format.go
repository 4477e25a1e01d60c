package function

import "freshet/internal/kernel"

var formats = []*Function{
	{
		Name: "to_char", Description: "A time in a [format](#formats).",
		Example: "to_char(timestamp '2024-03-01 15:04', 'Dy FMDD Mon HH24:MI')", Gives: "Fri 1 Mar 15:04", readsZone: true,
		overloads: []overload{takes(timestamptz, text).gives(text, toChar), takes(timestamp, text).gives(text, toChar)},
	},
	{
		Name: "to_timestamp", Description: "The instant that many seconds after 1970 began.",
		Example: "to_timestamp(1700000000.5)", Gives: "2023-11-14 22:13:20.5+00",
		overloads: []overload{takes(float8).gives(timestamptz, shared(kernel.Unary(microsOfSeconds)))},
	},
}
