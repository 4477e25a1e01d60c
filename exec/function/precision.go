package function

import (
	"freshet/internal/calendar"
	"freshet/internal/int128"
	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

var precisions = []*Function{{
	Name: "round_seconds", Description: "A time with so many decimals of a second, which is what a cast to timestamp(p) gives.",
	Example: "timestamp '2024-03-01 10:20:30.56'::timestamp(1)", Gives: "2024-03-01 10:20:30.6",
	overloads: []overload{
		takes(timestamptz, bigint).gives(timestamptz, roundSeconds(millennium)),
		takes(timestamp, bigint).gives(timestamp, roundSeconds(millennium)),
		takes(timeOfDay, bigint).gives(timeOfDay, roundSeconds(0)).exactly(),
	},
}}

// millennium is the second that starts the year 2000, from which PostgreSQL rounds halves away.
const millennium = 10_957 * calendar.SecondsPerDay

func roundSeconds(origin int64) builder {
	return func(c call) kernel.Func {
		kept := int64(6)
		if c.Args[0].Precision == 9 {
			kept = 9
		}
		zero := origin * powerOfTen(kept)
		return kernel.Binary(func(ticks, digits int64) (int64, error) {
			unit := powerOfTen(kept - min(max(digits, 0), kept))
			_, over := calendar.Split(ticks, unit)
			rounded := ticks - over
			up := 2*over > unit || 2*over == unit && ticks > zero
			if up {
				rounded += unit
			}
			if up != (rounded > ticks) {
				return 0, sqlerr.New(sqlerr.DatetimeOverflow, "timestamp out of range")
			}
			return rounded, nil
		})
	}
}

func powerOfTen(exponent int64) int64 { return int64(int128.Pow10(int(exponent)).Lo) }
