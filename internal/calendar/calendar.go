// Package calendar is arithmetic on dates, times and time zones, in the proleptic Gregorian
// calendar. Days and seconds count from 1970, and the year before 1 is 0. A function that can
// overflow also returns whether its result is right.
package calendar

import (
	"time"

	"freshet/internal/int128"
)

// Lengths of time. A month has 30 days only where an interval has to be measured.
const (
	SecondsPerDay   = 86_400
	DaysPerMonth    = 30
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// Split divides by a positive unit, rounding down, so that the rest is never negative.
func Split(value, unit int64) (whole, rest int64) {
	whole, rest = value/unit, value%unit
	return whole + rest>>63, rest + unit&(rest>>63)
}

// Bucket numbers the spans of a positive width, with span 0 starting at 0.
func Bucket(value, width int64) int64 {
	whole, _ := Split(value, width)
	return whole
}

// Join returns whole*unit + rest.
func Join(whole, unit, rest int64) (int64, bool) {
	sum, _ := int128.Add(int128.Mul64(whole, unit), int128.FromInt64(rest))
	return int128.ToInt64(sum)
}

// GCD returns the greatest common divisor of a positive a and any b.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// Midnight returns the start of a day, in UTC.
func Midnight(days int64) time.Time { return time.Unix(days*SecondsPerDay, 0).UTC() }

// Days numbers a date. As in time.Date, a month or day out of range carries over.
func Days(year, month, day int) int64 {
	// A year that starts in March ends with its leap day, and the calendar repeats every 400 years.
	const daysPerCycle, marchOfYearZero = 146_097, -719_468
	carried, sinceMarch := Split(int64(month)-3, 12)
	cycles, years := Split(int64(year)+carried, 400)
	return marchOfYearZero + cycles*daysPerCycle + 365*years + years/4 - years/100 + (153*sinceMarch+2)/5 + int64(day) - 1
}

// JulianEpoch is the Julian day of 1970-01-01.
const JulianEpoch = 2_440_588

// WithoutYearZero turns a count in which 0 comes before 1 into one in which -1 does.
func WithoutYearZero(count int64) int64 { return count + (count-1)>>63 }

// MonthLength returns the days in a month.
func MonthLength(year, month int) int { return int(Days(year, month+1, 1) - Days(year, month, 1)) }

// IsDate reports whether the month and the day exist.
func IsDate(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= MonthLength(year, month))
}

// AddMonths keeps the day of the month, or takes the last day of a month that is too short.
func AddMonths(days int64, months int) int64 {
	year, month, day := Midnight(days).Date()
	if months += int(month); day > 28 {
		day = min(day, MonthLength(year, months))
	}
	return Days(year, months, day)
}
