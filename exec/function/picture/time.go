// Package picture writes and reads times and numbers by the format strings of to_char,
// to_timestamp and to_number. A format is compiled once, and is then safe for concurrent use.
package picture

import (
	"strings"

	"freshet/internal/calendar"
	"freshet/internal/sqlerr"
)

// field is a number that a time has. One field serves several patterns.
type field uint8

const (
	noField field = iota
	year
	isoYear
	century
	era // 1 for BC
	quarter
	month
	weekOfYear
	weekOfMonth
	isoWeek
	day
	dayOfYear
	isoDayOfYear
	weekday // Sunday is 1
	isoWeekday
	julian
	hour
	hour12
	meridiem // 1 for PM
	minute
	second
	secondOfDay
	fraction
	offset
	offsetHours
	offsetMinutes
	zoneName
	fieldCount
)

// pattern says how a field is spelled: as a name from a list, or else with some digits.
type pattern struct {
	field  field
	digits int
	// names are padded to digits. The first stands for the value first.
	names []string
	first int64
}

var patterns = func() map[string]pattern {
	all := map[string]pattern{}
	for name, p := range map[string]pattern{
		"Y,YYY": {field: year, digits: groupedYear}, "YYYY": {field: year, digits: 4}, "YYY": {field: year, digits: 3},
		"YY": {field: year, digits: 2}, "Y": {field: year, digits: 1}, "CC": {field: century, digits: 2},
		"IYYY": {field: isoYear, digits: 4}, "IYY": {field: isoYear, digits: 3}, "IY": {field: isoYear, digits: 2}, "I": {field: isoYear, digits: 1},
		"Q": {field: quarter, digits: 1}, "MM": {field: month, digits: 2},
		"WW": {field: weekOfYear, digits: 2}, "W": {field: weekOfMonth, digits: 1}, "IW": {field: isoWeek, digits: 2},
		"DD": {field: day, digits: 2}, "DDD": {field: dayOfYear, digits: 3}, "IDDD": {field: isoDayOfYear, digits: 3},
		"D": {field: weekday, digits: 1}, "ID": {field: isoWeekday, digits: 1}, "J": {field: julian},
		"HH24": {field: hour, digits: 2}, "HH12": {field: hour12, digits: 2}, "HH": {field: hour12, digits: 2},
		"MI": {field: minute, digits: 2}, "SS": {field: second, digits: 2}, "SSSS": {field: secondOfDay}, "SSSSS": {field: secondOfDay},
		"MS": {field: fraction, digits: 3}, "US": {field: fraction, digits: 6},
		"OF": {field: offset}, "TZH": {field: offsetHours, digits: 2}, "TZM": {field: offsetMinutes, digits: 2}, "TZ": {field: zoneName},
	} {
		all[name], all[strings.ToLower(name)] = p, p
	}
	for digits := 1; digits <= 9; digits++ {
		p, suffix := pattern{field: fraction, digits: digits}, string(rune('0'+digits))
		all["FF"+suffix], all["ff"+suffix] = p, p
	}
	named := func(spellings string, f field, width int, first int64, names string) {
		for spelling := range strings.FieldsSeq(spellings) {
			for _, recase := range []func(string) string{strings.Clone, strings.ToUpper, strings.ToLower} {
				all[recase(spelling)] = pattern{f, width, strings.Fields(recase(names)), first}
			}
		}
	}
	named("Month", month, 9, 1, "January February March April May June July August September October November December")
	named("Mon", month, 3, 1, "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
	named("RM", month, 4, 1, "I II III IV V VI VII VIII IX X XI XII")
	named("Day", weekday, 9, 1, "Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	named("Dy", weekday, 3, 1, "Sun Mon Tue Wed Thu Fri Sat")
	named("AM PM", meridiem, 0, 0, "AM PM")
	named("A.M. P.M.", meridiem, 0, 0, "A.M. P.M.")
	named("AD BC", era, 0, 0, "AD BC")
	named("A.D. B.C.", era, 0, 0, "A.D. B.C.")
	return all
}()

// groupedYear stands in the digits of Y,YYY.
const groupedYear = 5

// step is some plain text and then, unless the format ends there, a pattern.
type step struct {
	text string
	pattern
	lower    bool
	unpadded bool
	ordinal  string // TH, th or nothing
}

// Time is a compiled format for times and intervals.
type Time struct {
	steps []step
	exact bool // FX: spaces and separators count in the input
}

func cutModifier(format, modifier string) (rest string, found bool) {
	if rest, found = strings.CutPrefix(format, modifier); found {
		return rest, true
	}
	return strings.CutPrefix(format, strings.ToLower(modifier))
}

// cutPlain takes one byte that is no pattern, or text in double quotes.
func cutPlain(plain []byte, format string) (_ []byte, rest string) {
	if strings.HasPrefix(format, `\"`) {
		return append(plain, '"'), format[2:]
	}
	if format[0] != '"' {
		return append(plain, format[0]), format[1:]
	}
	for i := 1; i < len(format); i++ {
		if format[i] == '"' {
			return plain, format[i+1:]
		}
		if format[i] == '\\' && i+1 < len(format) {
			i++
		}
		plain = append(plain, format[i])
	}
	return plain, ""
}

// CompileTime reads a format. Whatever is no pattern is plain text.
func CompileTime(format string) *Time {
	const longestPattern = 5
	var t Time
	var plain []byte
	for format != "" {
		var s step
		if rest, found := cutModifier(format, "FX"); found {
			format, t.exact = rest, true
			continue
		}
		if format, s.unpadded = cutModifier(format, "FM"); !s.unpadded {
			var translated bool
			format, translated = cutModifier(format, "TM")
			s.unpadded = translated && patterns[format[:min(3, len(format))]].names != nil
		}
		length := min(longestPattern, len(format))
		for ; length > 0 && s.field == noField; length-- {
			s.pattern = patterns[format[:length]]
		}
		if s.field == noField {
			if format != "" {
				plain, format = cutPlain(plain, format)
			}
			continue
		}
		s.text, s.lower, format, plain = string(plain), format[0] >= 'a', format[length+1:], plain[:0]
		if rest, found := cutModifier(format, "TH"); found {
			s.ordinal, format = strings.Clone(format[:2]), rest
		}
		t.steps = append(t.steps, s)
	}
	t.steps = append(t.steps, step{text: string(plain)})
	return &t
}

// FitsIntervals returns the error for a format that needs a day of the calendar, or a time zone.
func (t *Time) FitsIntervals() error {
	for _, s := range t.steps {
		switch s.field {
		case noField, year, quarter, day, hour, hour12, meridiem, minute, second, secondOfDay, fraction:
		default:
			if s.field != month || s.names != nil {
				return sqlerr.New(sqlerr.InvalidDatetime, "the format has a pattern that needs a date, which an interval or a time of day lacks")
			}
		}
	}
	return nil
}

// Moment is what a format shows. Of an interval, the parts may be negative and the hours past 23.
type Moment struct {
	// Days counts from 1970. Year has no 0: -1 is 1 BC.
	Days, Year, Month, Day int64
	Seconds, Nanos         int64
	Offset                 int64
	Zone                   string
	IsInterval             bool
}

// SetDays sets the date. It costs nothing while the day stays the same.
func (m *Moment) SetDays(days int64) {
	if days != m.Days || m.Month == 0 {
		y, mon, d := calendar.Midnight(days).Date()
		m.Days, m.Year, m.Month, m.Day = days, calendar.WithoutYearZero(int64(y)), int64(mon), int64(d)
	}
}
